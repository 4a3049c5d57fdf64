"""Small generated studies, and R's frozen results, for the tests of the engine."""

from pathlib import Path

import numpy as np
import pandas as pd

import ewasmi
from ewasmi.config.analysis import Analysis
from ewasmi.config.models import without_idle
from ewasmi.ewas.assembly import assemble
from ewasmi.ewas.planning import make_plan

HABITS = ["never", "former", "current"]
TERMS = ["smoking_former", "smoking_current"]
SMOKING = {
    "model": "age + sex + smoking",
    "exposure": "smoking",
    "variables": {"smoking": {"levels": HABITS}},
}


def frozen(name):
    return pd.read_csv(Path(__file__).parents[1] / "reference" / "frozen" / f"{name}.csv")


def frozen_cohort(*incomplete):
    """The betas and the people of tests/reference/engine.R, with gaps in these variables."""
    people = frozen("people").set_index("id")
    people[list(incomplete)] = frozen("masked").set_index("id")[list(incomplete)]
    betas = people.filter(like="cg")
    return betas.T, people.drop(columns=betas.columns)


def study(samples=150, sites=30, effects=(1.2, 0.9, 0.6), seed=0, **missing):
    """Sites of unit noise. The first rise by `effects` for each step of smoking, and by a tenth for BMI.

    The keywords are the shares of variables that are missing completely at random.
    """
    rng = np.random.default_rng(seed)
    dose = rng.permutation(np.arange(samples) % 5 // 2)
    people = pd.DataFrame(
        {
            "age": rng.normal(50, 8, samples),
            "sex": rng.permutation(np.resize(["female", "male"], samples)),
            "smoking": np.take(HABITS, dose),
            "bmi": 25 + 2 * dose + rng.normal(0, 3, samples),
            "drinks": np.where(rng.random(samples) < 0.3 + 0.2 * dose, "yes", "no"),
            "cotinine": dose + rng.normal(0, 0.2, samples),
        },
        [f"S{at:04d}" for at in range(samples)],
    )
    values = rng.standard_normal((sites, samples)) + 0.02 * people["age"].to_numpy()
    values[: len(effects)] += np.outer(effects, dose + people["bmi"] / 10)[:sites]
    for name, share in missing.items():
        people[name] = people[name].mask(rng.permutation(samples) < share * samples)
    return pd.DataFrame(values, [f"cg{at:04d}" for at in range(sites)], people.index), people


def analyse(betas, people, **settings):
    return ewasmi.analyse(betas, people, **SMOKING | settings)


def uncorrected(betas, people, **settings):
    return analyse(betas, people, tails="normal", **settings)


def plan_of(betas, people, **settings):
    """The plan, with the sites in the order given, and its reader."""
    analysis, read = Analysis(**SMOKING | settings), betas.to_numpy().__getitem__
    cohort = assemble({"samples": people.reset_index()}, list(betas.columns), ["auto"], analysis)
    return make_plan(cohort, read, np.arange(len(betas)), analysis).plan, read


def design(people, *confounders):
    """An intercept, age, sex, these variables and smoking's terms."""
    smoking = [(people["smoking"] == level).mask(people["smoking"].isna()) for level in HABITS[1:]]
    parts = [np.ones(len(people)), people["age"], people["sex"] == "male", *confounders, *smoking]
    return np.column_stack([np.asarray(part, float) for part in parts])


def of_terms(results, name):
    return results[[f"{term}_{name}" for term in TERMS]].to_numpy(float)


def draws_of(betas, people, **settings):
    """Each variable's (imputations, missing samples) values."""
    plan, read = plan_of(betas, people, **settings)
    return plan.engine.shown(plan, read)[0]


def usable(**settings):
    """Without the keys that the method has no use for."""
    return without_idle(settings)
