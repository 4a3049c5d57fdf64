"""Methylation as the predictor of a binary, a continuous and a survival outcome."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from accuracy import public_cohort
from scipy import special

import ewasmi
from hard.figures import (
    Data,
    Figure,
    Rng,
    both,
    coverage,
    excess,
    first,
    masked,
    matrix,
    nulls,
    repeats,
    table,
)

MODELS = {"Logistic": "ill", "Linear": "weight", "Cox": "Surv(days, dead)"}


def _study(rng: Rng) -> Data:
    """1,000 people. The first site and BMI raise the risk, and BMI also moves the next 10 sites."""
    age, bmi = rng.normal(size=(2, 1000))
    values = nulls("gse42861", 40, table(1000), rng)
    values[:11] += 0.6 * bmi
    risk = 0.3 * age + 0.7 * bmi + 0.3 * (values[0] - values[0].mean())
    days, end = rng.exponential(np.exp(-risk)), rng.exponential(0.5, 1000)
    ill, weight = rng.random(1000) < special.expit(risk - 1), risk + rng.normal(size=1000)
    people = table(
        1000, age=age, bmi=bmi, ill=1 * ill, weight=weight, days=np.minimum(days, end), dead=1 * (days < end)
    )
    return matrix(values, people), people


def predictor(rng: Rng, share: float) -> Iterator[Figure]:
    for label, left in MODELS.items():
        model, studies = f"{left} ~ methylation + age + bmi", [_study(rng) for _ in repeats(600, share)]
        full = pd.concat(ewasmi.analyse(betas[:1], people, model=model) for betas, people in studies)
        gappy = (
            (betas, masked(people, "bmi", special.expit(people["age"] - 0.75), rng))
            for betas, people in studies
        )
        pair = both(gappy, rng, model=model)
        z = [(own := first(one, 10, 1))["methylation_estimate"] / own["methylation_se"] for one in pair]
        yield Figure(f"{label}: confounded nulls' mean z", *(one.mean() for one in z), -0.2, 0.2)
        yield Figure(
            f"{label}: other nulls below 0.05",
            *(excess(first(one, 29, 11), 0.05) for one in pair),
            0.85,
            1.15,
        )
        ratios = (
            first(one, 1)["methylation_estimate"].mean() / full["methylation_estimate"].mean() for one in pair
        )
        yield Figure(f"{label}: estimate over the full data's", *ratios, 0.95, 1.05)
        yield Figure(
            f"{label}: coverage", *(coverage(first(one, 1), "methylation", 0.3) for one in pair), 0.93
        )


def few_events(rng: Rng, share: float) -> Iterator[Figure]:
    """The people of tcga_breast, of whom 16 lack their stage, and its sites shuffled."""
    people = public_cohort("tcga_breast")[1]

    def study() -> Data:
        ill = 1 * (rng.permutation(len(people)) < 0.05 * len(people))
        return matrix(nulls("tcga_breast", 25_000, people, rng), people), people.assign(ill=ill)

    for label, left in {"34 deaths": "Surv(days, dead)", "5% cases": "ill"}.items():
        pair = both(
            (study() for _ in repeats(40, share)),
            rng,
            model=f"{left} ~ methylation + age_diagnosis + ER_status + stage",
        )
        yield Figure(f"{label}: nulls, in millions", *(one["p"].count() / 1e6 for one in pair))
        yield Figure(
            f"{label}, `tails: normal`: p < 1e-5, over expected",
            *(excess(one, 1e-5, "p_normal") for one in pair),
        )
        yield Figure(f"{label}: p < 1e-3, over expected", *(excess(one, 1e-3) for one in pair))
        yield Figure(f"{label}: p < 1e-5, over expected", *(excess(one, 1e-5) for one in pair), high=2)


PARTS = {one.__name__: one for one in (predictor, few_events)}
