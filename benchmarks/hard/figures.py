"""What the hard cohorts share: their data, their analyses and their measures."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from accuracy import public_cohort

import ewasmi
from ewasmi.stats.tails import inflation

Rng = np.random.Generator
Data = tuple[pd.DataFrame, pd.DataFrame]


@dataclass(frozen=True)
class Figure:
    measure: str
    value: float
    beside: float | None = None
    """The complete cases' value."""
    low: float = -np.inf
    high: float = np.inf

    @property
    def met(self) -> bool:
        return bool(self.low <= self.value <= self.high)

    @property
    def target(self) -> str:
        low, high = (f"{bound:.3g}" if np.isfinite(bound) else "" for bound in (self.low, self.high))
        return (
            f"{low} to {high}" if low and high else f"at least {low}" if low else high and f"at most {high}"
        )

    def cells(self) -> list[str]:
        return [
            self.measure,
            *("" if one is None else f"{one:.3g}" for one in (self.value, self.beside)),
            self.target,
        ]


def repeats(count: int, share: float) -> range:
    return range(max(round(count * share), 1))


def matrix(values: np.ndarray, people: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(values, pd.Index(range(len(values))).map("site{}".format), people.index)


def table(count: int, **columns: Any) -> pd.DataFrame:
    return pd.DataFrame(columns, [f"S{at:05d}" for at in range(count)])


def nulls(name: str, sites: int, people: pd.DataFrame, rng: Rng) -> np.ndarray:
    """(sites, people) real sites, each shuffled across the people, with SD 1."""
    real = public_cohort(name)[0].dropna().to_numpy()
    real = np.tile(real, -(-len(people) // real.shape[1]))
    values = rng.permuted(real[rng.integers(len(real), size=sites)], axis=1)[:, : len(people)]
    return (values - values.mean(axis=1, keepdims=True)) / values.std(axis=1, keepdims=True)


def masked(people: pd.DataFrame, name: str, chance: float | np.ndarray, rng: Rng) -> pd.DataFrame:
    return people.assign(**{name: people[name].mask(rng.random(len(people)) < chance)})


def both(studies: Iterable[Data], rng: Rng, **settings: Any) -> list[pd.DataFrame]:
    """The results of all these studies by the default method, and by complete cases."""
    runs = [
        [
            ewasmi.analyse(*study, **settings, method=method, seed=seed)
            for method in ("score_bins", "complete_case")
        ]
        for study in studies
        for seed in [int(rng.integers(2**31))]
    ]
    return [pd.concat(own) for own in zip(*runs, strict=True)]


def first(results: pd.DataFrame, count: int, after: int = 0) -> pd.DataFrame:
    """The rows of each study's first `count` sites, after those that are passed over."""
    return results[results.index.isin([f"site{at}" for at in range(after, after + count)])]


def excess(results: pd.DataFrame, level: float, column: str = "p") -> float:
    """The count of p-values below a level, over that expected."""
    return float((results[column].dropna() < level).mean() / level)


def lambda_of(results: pd.DataFrame) -> float:
    return inflation(results["p"].dropna().to_numpy())


def recovered(results: pd.DataFrame, term: str, truth: float | np.ndarray) -> float:
    return float((results[f"{term}_estimate"] / truth).mean())


def coverage(results: pd.DataFrame, term: str, truth: float | np.ndarray) -> float:
    return float(((results[f"{term}_ci_low"] <= truth) & (truth <= results[f"{term}_ci_high"])).mean())


def effect(
    label: str, pair: list[pd.DataFrame], term: str, truth: float, covered: float = 0.93
) -> list[Figure]:
    """The bias and the coverage of a true effect."""
    return [
        Figure(f"{label}: estimate over truth", *(recovered(one, term, truth) for one in pair), 0.95, 1.05),
        Figure(f"{label}: coverage", *(coverage(one, term, truth) for one in pair), covered),
    ]
