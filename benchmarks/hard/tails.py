"""Rare and skewed exposures, many chips, heavy missingness, and auxiliaries that the model determines."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd
from accuracy import PAPER, public_cohort

import ewasmi
from hard.figures import Data, Figure, Rng, both, effect, excess, first, masked, matrix, nulls, repeats, table

CELLS = ["CD4T", "CD8T", "Mono", "Bcell", "NK", "Eos"]


def _rare_or_skewed(rng: Rng, sites: int, rounds: range) -> Iterator[Data]:
    cohorts = {"gse42861": 600, "tcga_breast": 300}.items()
    for _, (name, count), rare, gappy in product(rounds, cohorts, (True, False), ("x", "age")):
        dose = rng.gamma(0.7, size=count) * (rng.random(count) < 0.4)
        x = 1.0 * (rng.permutation(count) < 12) if rare else dose
        people = table(count, x=x, age=rng.normal(size=count), sex=rng.choice(["f", "m"], count))
        yield matrix(nulls(name, sites, people, rng), people), masked(people, gappy, 0.25, rng)


def far_tail(rng: Rng, share: float) -> Iterator[Figure]:
    settings = {"model": "age + sex + x", "exposure": "x"}
    pair = both(_rare_or_skewed(rng, 25_000, repeats(8, share)), rng, **settings)
    yield Figure("Nulls, in millions", *(len(one) / 1e6 for one in pair))
    yield Figure("`tails: normal`: p < 1e-5, over expected", *(excess(one, 1e-5, "p_normal") for one in pair))
    for label, one in zip(("", " (complete cases)"), pair, strict=True):
        yield Figure(f"p < 1e-3, over expected{label}", excess(one, 1e-3), low=0.5)
        yield Figure(f"p < 1e-5, over expected{label}", excess(one, 1e-5), high=1.5)
        yield Figure(f"Count below 1e-7{label}", (one["p"] < 1e-7).sum(), high=2)
    for regression in ("sandwich", "robust"):
        pair = both(_rare_or_skewed(rng, 12_500, repeats(3, share)), rng, **settings, regression=regression)
        yield Figure(f"`{regression}`: p < 0.05, over expected", *(excess(one, 0.05) for one in pair))
        yield Figure(f"`{regression}`: p < 1e-4, over expected", *(excess(one, 1e-4) for one in pair), high=2)


def papers_tail(rng: Rng, share: float) -> Iterator[Figure]:
    for method in ("separate", "random_bins", "pca", "ipw"):
        studies = _rare_or_skewed(rng, 12_500, repeats(1, share))
        runs = [ewasmi.analyse(*one, model="age + sex + x", exposure="x", method=method) for one in studies]
        yield Figure(f"`{method}`: p < 1e-4, over expected", excess(pd.concat(runs), 1e-4), high=2)


def real_hits(rng: Rng, share: float) -> Iterator[Figure]:
    normal, corrected = (
        ewasmi.analyse(*public_cohort("gse50660"), **PAPER, tails=one) for one in ("normal", "corrected")
    )
    yield Figure("Hits with `tails: normal`", normal["significant"].sum())
    yield Figure("Those kept", (normal["significant"] & corrected["significant"]).sum(), low=66)


def chips(rng: Rng, share: float) -> Iterator[Figure]:
    betas, people = public_cohort("gse42861")
    settings = {"model": "ra + age + sex + factor(sentrix_id)", "exposure": "ra", "bonferroni_tests": 482_739}
    full, rounds = ewasmi.analyse(betas, people, **settings), repeats(60, share)
    pair = both(((betas, masked(people, "ra", 0.35, rng)) for _ in rounds), rng, **settings)
    truth = full.filter(like="_estimate").iloc[:, 0][full["significant"]]
    ours, theirs = (
        (one.filter(like="_estimate").iloc[:, 0].groupby("site").mean() / truth).mean() for one in pair
    )
    yield Figure("Hits' estimates over the full data's", ours, theirs, theirs - 0.03, theirs + 0.03)
    ours, theirs = (one["significant"].sum() / len(rounds) for one in pair)
    yield Figure("Hits", ours, theirs, low=theirs)


def sparse(rng: Rng, share: float) -> Iterator[Figure]:
    """660 people, of whom 80% lack the exposure. It moves 100 real sites among 2,000."""

    def study(levels: int, size: float) -> Data:
        age = rng.normal(size=660)
        x = 0.3 * age + 0.95 * rng.normal(size=660)
        x = np.searchsorted(np.quantile(x, [0.5, 0.8][: levels - 1]), x) if levels else x
        people = table(
            660, x=np.take(["a", "b", "c"], x) if levels else x, age=age, sex=rng.choice(["f", "m"], 660)
        )
        values = nulls("gse42861", 2000, people, rng) + 0.2 * age
        values[:100] += size * x
        return matrix(values, people), masked(people, "x", 0.8, rng)

    for label, levels, size, term in [
        ("Continuous", 0, 0.2, "x"),
        ("Binary", 2, 0.4, "x_b"),
        ("Three levels", 3, 0.25, "x_c"),
    ]:
        declared = {"x": {"levels": [*"abc"[:levels]]}} if levels else {}
        studies = (study(levels, size) for _ in repeats(40, share))
        pair = both(studies, rng, model="age + sex + x", exposure="x", variables=declared)
        yield from effect(label, [first(one, 100) for one in pair], term, size * max(levels - 1, 1))
        yield Figure(
            f"{label}: nulls below 0.05", *(excess(first(one, 1900, 100), 0.05) for one in pair), 0.85, 1.15
        )


def mixing(rng: Rng, share: float) -> Iterator[Figure]:
    """An auxiliary that the model's variables determine, with the same gaps."""
    betas, people = public_cohort("gse42861")
    people = people.assign(x=rng.permutation(people["ra"]), born=2005 - people["age"])
    cases = {
        "Cell fractions": ([*CELLS, "Neu"], ["age", "sex", *CELLS], "x"),
        "Birth year": (["age", "born"], ["sex"], "age"),
    }
    for label, (gappy, confounders, exposure) in cases.items():
        lost = people.copy()
        lost.loc[rng.random(len(people)) < 0.31, gappy] = np.nan
        settings, furthest = {"model": " + ".join([*confounders, exposure]), "exposure": exposure}, 0.0
        for imputations in (5, 20, 100):
            helped, plain = (
                ewasmi.analyse(betas, lost, **settings, imputations=imputations, auxiliary=names)
                for names in (gappy[-1:], [])
            )
            furthest = max(furthest, (helped["neg_log10_p"] - plain["neg_log10_p"]).abs().max())
        yield Figure(f"{label}: largest change of log10 p that the auxiliary makes", furthest, high=1e-9)
        full = ewasmi.analyse(betas, people, **settings, bonferroni_tests=482_739)
        if exposure == "x":
            yield Figure(
                f"{label}: hits for a shuffled exposure",
                (helped["p"] < full.attrs["threshold"]).sum(),
                high=0,
            )


PARTS = {one.__name__: one for one in (far_tail, papers_tail, real_hits, chips, sparse, mixing)}
