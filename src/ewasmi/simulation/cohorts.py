"""Generated cohorts whose true effects are known."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from ewasmi.simulation.mechanisms import paper_chances

SMOKING = ("never", "former", "current")
DOSE = np.array([0.0, 0.4, 1.0])
"""Each level's mean exposure to smoke. People vary about it, so that sites predict the level imperfectly."""
CELLS = {"granulocytes": 55, "cd4t": 16, "cd8t": 9, "monocytes": 8, "nk": 6, "b_cells": 6}
_BLOCK = 2_000


@dataclass(frozen=True)
class SyntheticCohort:
    complete: pd.DataFrame
    """The sample table with nothing missing, indexed by id."""
    masked: pd.DataFrame
    sites: int
    associated: int
    """How many sites smoking affects. It is independent of the others, given the covariates."""
    seed: int

    def blocks(self) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
        """Yield blocks of sites, each as (sites, samples) betas and their (sites, terms) true effects."""
        people, rng = self.complete, np.random.default_rng([self.seed, 1])
        dose = DOSE[people["smoking"].map(SMOKING.index).to_numpy(int)] + rng.normal(0, 0.22, len(people))
        shared = np.c_[people[list(CELLS)], people["age"], people["sex"] == "male"].astype(float)
        shared = (shared - shared.mean(axis=0)) / np.maximum(shared.std(axis=0), 1e-9)
        # A few very strong sites and a long tail of weak ones, in units of a site's noise.
        strength = np.zeros(self.sites)
        ranked = rng.choice(self.sites, self.associated, replace=False)
        strength[ranked] = 4.5 * np.arange(1, self.associated + 1) ** -0.27
        strength *= rng.choice([-1, 1], self.sites, p=[0.7, 0.3])
        for start in range(0, self.sites, _BLOCK):
            slope = strength[start : start + _BLOCK]
            count = len(slope)
            mode = rng.choice([-2.6, 0.0, 2.0], count, p=[0.4, 0.15, 0.45])
            mean = special.expit(mode + rng.normal(0, 0.6, count))
            # Small enough that no beta is clipped, which would bend the true effects.
            unit = np.minimum(mean, 1 - mean) * rng.uniform(0.04, 0.08, count)
            values = rng.standard_normal((count, len(people))) + np.outer(slope, dose)
            values += rng.normal(0, 0.12, (count, shared.shape[1])) @ shared.T
            ids = pd.Index([f"cg{at:08d}" for at in range(start, start + count)], name="site")
            betas = np.clip(mean[:, None] + unit[:, None] * values, 0, 1)
            terms = [f"smoking_{level}" for level in SMOKING[1:]]
            yield (
                pd.DataFrame(betas, ids, people.index),
                pd.DataFrame(np.outer(slope * unit, DOSE[1:]), ids, terms),
            )

    def in_memory(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """All the betas and all the true effects."""
        betas, effects = zip(*self.blocks(), strict=True)
        return pd.concat(betas), pd.concat(effects)


def smoking_cohort(sites: int = 2_000, samples: int = 464, seed: int = 1) -> SyntheticCohort:
    """People like those of Mills et al. 2019, with smoking masked by their MM1."""
    rng = np.random.default_rng([seed, 0])
    age, male = rng.normal(55.6, 6.7, samples).round().clip(35, 75), _levels(rng, samples, [0.295, 0.705])
    people = {
        "age": age.astype(int),
        "sex": np.take(["female", "male"], male),
        "smoking": np.take(SMOKING, _levels(rng, samples, [0.386, 0.567, 0.047], 0.4 * male + 0.02 * age)),
    }
    return _cohort(rng, people, {"smoking": paper_chances("MM1", age, male == 1)}, sites, seed)


def birth_cohort(sites: int = 2_000, samples: int = 974, seed: int = 1) -> SyntheticCohort:
    """Mothers, with the variables and the missing shares of the paper's ARIES analysis."""
    rng = np.random.default_rng([seed, 0])
    hardship = rng.standard_normal(samples)
    smoking = _levels(rng, samples, [0.55, 0.35, 0.10], 0.6 * hardship)

    def labels(names: list[str], shares: list[float], tendency: np.ndarray | float) -> np.ndarray:
        return np.take(names, _levels(rng, samples, shares, tendency))

    people = {
        "age": (47.5 - hardship + rng.normal(0, 4.2, samples)).round(1),
        "sex": np.full(samples, "female"),
        "smoking": np.take(SMOKING, smoking),
        "parity": labels(["none", "one", "more"], [0.46, 0.37, 0.17], 0.2 * hardship),
        "education": labels(["degree", "school", "basic"], [0.2, 0.62, 0.18], hardship),
        "tenure": labels(["owned", "rented"], [0.88, 0.12], hardship),
        "social_class": labels(["non_manual", "manual"], [0.8, 0.2], hardship),
        "batch": labels([f"plate_{at}" for at in "abcdefgh"], [1 / 8] * 8, 0.0),
        "birth_weight": (3490 - 70 * smoking + rng.normal(0, 480, samples)).round(),
        "alcohol": labels(["no", "yes"], [0.45, 0.55], 0.3 * smoking),
        "smoked_in_pregnancy": labels(["no", "yes"], [0.87, 0.13], 1.5 * smoking),
    }
    chances = dict.fromkeys(["parity", "education", "tenure", "social_class"], np.full(samples, 0.03))
    chances |= dict.fromkeys(["birth_weight", "alcohol", "smoked_in_pregnancy"], np.full(samples, 0.04))
    chances["smoking"] = special.expit(-0.65 - 0.08 * (people["age"] - 47.5))
    return _cohort(rng, people, chances, sites, seed)


COHORTS: dict[str, Callable[..., SyntheticCohort]] = {"smoking": smoking_cohort, "aries": birth_cohort}


def _levels(
    rng: np.random.Generator, samples: int, shares: list[float], tendency: np.ndarray | float = 0.0
) -> np.ndarray:
    """Level numbers in these shares, higher for people with a higher tendency."""
    ranks = np.argsort(np.argsort(tendency + rng.standard_normal(samples)))
    return np.searchsorted(np.cumsum(shares)[:-1], (ranks + 0.5) / samples)


def _cohort(
    rng: np.random.Generator,
    people: dict[str, np.ndarray],
    chances: dict[str, np.ndarray],
    sites: int,
    seed: int,
) -> SyntheticCohort:
    samples = len(people["age"])
    cells = rng.dirichlet(list(CELLS.values()), samples).round(4)
    ids = pd.Index([f"S{at + 1:05d}" for at in range(samples)], name="sample_id")
    complete = pd.DataFrame(people | dict(zip(CELLS, cells.T, strict=True)), ids)
    masked = complete.assign(
        **{name: complete[name].mask(rng.random(samples) < chance) for name, chance in chances.items()}
    )
    return SyntheticCohort(complete, masked, sites, min(sites // 10, 600), seed)
