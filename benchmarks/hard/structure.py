"""Hidden factors, repeated samples, families and a few large clusters."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from accuracy import public_cohort

from hard.figures import (
    Data,
    Figure,
    Rng,
    both,
    effect,
    excess,
    first,
    lambda_of,
    masked,
    matrix,
    nulls,
    recovered,
    repeats,
    table,
)


def hidden_study(rng: Rng, size: float, affected: int) -> Data:
    """The sites of tcga_breast. The exposure goes with their leading components, and moves some."""
    values = public_cohort("tcga_breast")[0].dropna().to_numpy()
    values = rng.permutation(values - values.mean(axis=1, keepdims=True))
    values /= values.std(axis=1, keepdims=True)
    count = values.shape[1]
    factors = np.linalg.svd(values, full_matrices=False)[2][:5] * np.sqrt(count)
    x = 0.6 * rng.choice([-1, 1], 5) @ factors / np.sqrt(5) + 0.8 * rng.normal(size=count)
    values[:affected] += size * x
    people = table(count, x=x, age=rng.normal(size=count))
    return matrix(values, people), masked(people, "x", 0.25, rng)


def surrogates(rng: Rng, share: float) -> Iterator[Figure]:
    settings = {"model": "age + x", "exposure": "x", "surrogate_variables": 20}
    pair = both((hidden_study(rng, 0.3, 100) for _ in repeats(10, share)), rng, **settings)
    null = [first(one, 10_000, 100) for one in pair]
    yield Figure("Lambda", *map(lambda_of, null), 0.9, 1.1)
    yield Figure("Nulls below 1e-3, over expected", *(excess(one, 1e-3) for one in null), high=1.8)
    ours, theirs = ((first(one, 100)["p"] < 1e-7).mean() for one in pair)
    yield Figure("Power at 1e-7", ours, theirs, low=1.3 * theirs)
    pair = both((hidden_study(rng, 1.0, 900) for _ in repeats(4, share)), rng, **settings)
    yield Figure(
        "A leading exposure: estimate over truth",
        *(recovered(first(one, 900), "x", 1) for one in pair),
        0.9,
        1.1,
    )


def _judged(
    study: Callable[[], Data], rounds: range, size: float, rng: Rng, **settings: Any
) -> Iterator[Figure]:
    pair = both((study() for _ in rounds), rng, exposure="x", **settings)
    label, null = settings.get("regression", "mixed"), [first(one, 1900, 100) for one in pair]
    yield Figure(f"{label}: lambda", *map(lambda_of, null), 0.93, 1.07)
    yield Figure(f"{label}: nulls below 0.05, over expected", *(excess(one, 0.05) for one in null), high=1.15)
    yield Figure(f"{label}: nulls below 1e-3, over expected", *(excess(one, 1e-3) for one in null), high=1.5)
    yield from effect(label, [first(one, 100) for one in pair], "x", size)


def _related(people: pd.DataFrame, shared: np.ndarray, size: float, rng: Rng) -> pd.DataFrame:
    """2,000 real sites, each with its own share, up to 0.9, of this (sites, people) shared variation."""
    shares = rng.uniform(0, 0.9, (2000, 1))
    values = np.sqrt(shares) * shared + np.sqrt(1 - shares) * nulls("gse42861", 2000, people, rng)
    values[:100] += size * people["x"].to_numpy()
    return matrix(values, people)


def _clustered(sizes: np.ndarray, size: float, rng: Rng) -> Data:
    """The exposure belongs to the cluster, and 30% of the clusters lack it."""
    cluster, count = np.repeat(np.arange(len(sizes)), sizes), sizes.sum()
    people = table(count, x=rng.normal(size=len(sizes))[cluster], age=rng.normal(size=count), person=cluster)
    betas = _related(people, nulls("gse42861", 2000, people, rng)[:, cluster], size, rng)
    return betas, masked(people, "x", 1.0 * (rng.permutation(len(sizes)) < 0.3 * len(sizes))[cluster], rng)


def pairs(rng: Rng, share: float) -> Iterator[Figure]:
    for regression in ({}, {"regression": "sandwich"}, {"regression": "robust"}):
        study, model = lambda: _clustered(np.full(250, 2), 0.15, rng), "age + x + (1 | person)"
        yield from _judged(study, repeats(20, share), 0.15, rng, model=model, **regression)


def few_clusters(rng: Rng, share: float) -> Iterator[Figure]:
    for regression in ({}, {"regression": "sandwich"}):
        study, model = lambda: _clustered(rng.integers(4, 40, 17), 0.4, rng), "age + x + (1 | person)"
        yield from _judged(study, repeats(80, share), 0.4, rng, model=model, **regression)


def families(rng: Rng, share: float) -> Iterator[Figure]:
    """100 couples with three children each, and a heritable exposure."""
    ids, place = table(500).index.to_numpy(), np.arange(500)
    father, mother = (np.where(place % 5 > 1, ids[place // 5 * 5 + parent], "") for parent in (0, 1))
    within = np.full((5, 5), 0.5) + np.eye(5) / 2
    within[0, 1] = within[1, 0] = 0
    root = np.kron(np.eye(100), np.linalg.cholesky(within).T)

    def study() -> Data:
        people = table(
            500, x=0.7 * (rng.normal(size=500) @ root + rng.normal(size=500)), age=rng.normal(size=500)
        )
        return _related(people, nulls("gse42861", 2000, people, rng) @ root, 0.15, rng), masked(
            people, "x", 0.3, rng
        )

    with tempfile.TemporaryDirectory() as folder:
        pd.DataFrame({"id": ids, "father": father, "mother": mother}).to_csv(
            path := Path(folder, "pedigree.csv"), index=False
        )
        yield from _judged(study, repeats(20, share), 0.15, rng, model="age + x", pedigree=path)


PARTS = {one.__name__: one for one in (surrogates, pairs, few_clusters, families)}
