"""The engine against the frozen output of tests/reference/engine.R."""

from dataclasses import replace

import numpy as np
import pytest
from ewas.studies import HABITS, SMOKING, TERMS, analyse, design, frozen, frozen_cohort, of_terms, plan_of
from numpy.testing import assert_allclose
from scipy import stats

from ewasmi.config.analysis import Settings
from ewasmi.ewas.bins import analyse_bins
from ewasmi.ewas.results import pool
from ewasmi.ewas.selection import forward_selection
from ewasmi.imputation.polyreg import augmented_fit
from ewasmi.stats.linalg import standardised
from ewasmi.stats.multinomial import probabilities

ADJUSTED = "age + sex + bmi + smoking"


def pooled(plan, read, **settings):
    moments, sites = analyse_bins(plan, read), len(plan.rows)
    return pool(moments, plan.rows, sites, TERMS, plan.imputations, Settings(**SMOKING, **settings)).table


@pytest.mark.parametrize("test", ["D1", "D2"])
def test_pooling_equals_mice_given_its_imputations(test):
    betas, people = frozen_cohort("smoking", "bmi")
    plan, read = plan_of(betas[:4], people, model=ADJUSTED, method="pca", imputations=7, tails="normal")
    given = {"smoking": frozen("imputed_smoking").map(HABITS.index), "bmi": frozen("imputed_bmi")}
    shared = tuple(given[target.name].to_numpy()[None] for target in plan.engine.model.targets)
    plan = replace(plan, engine=replace(plan.engine, values=shared))
    results, expected = pooled(plan, read, joint_test=test), frozen("pooled")
    for name in ("estimate", "se", "df", "fmi"):
        assert_allclose(of_terms(results, name).ravel(), expected[name], rtol=1e-8)
    assert_allclose(results["p"], expected[f"{test}_p"][::2], rtol=1e-7)


@pytest.mark.parametrize("kind", ["HC0", "HC1", "HC2", "HC3", "weighted", "huber"])
def test_sandwich_and_robust_fits_equal_r(kind):
    betas, people = frozen_cohort()
    betas.iloc[4, ::7] = np.nan
    settings = {
        "regression": "robust" if kind == "huber" else "sandwich",
        "sandwich": kind if "HC" in kind else None,
    }
    plan, read = plan_of(betas[:5], people, model=ADJUSTED, **settings, tails="normal")
    if kind == "weighted":
        fitter = replace(plan.engine.fitter, weights=1.0 + np.arange(1, 201)[:, None] % 3)
        plan = replace(plan, engine=replace(plan.engine, fitter=fitter))
    results, expected = pooled(plan, read), frozen("sandwich").query("kind == @kind")
    tolerance = 1e-4 if kind == "huber" else 1e-8
    assert_allclose(of_terms(results, "estimate").ravel(), expected["estimate"], rtol=tolerance)
    assert_allclose(of_terms(results, "se").ravel(), expected["se"], rtol=tolerance)
    p = stats.f.sf(expected["wald"][::2] / 2, 2, of_terms(results, "df")[:, 0])
    assert_allclose(results["neg_log10_p"], -np.log10(p), rtol=tolerance)


@pytest.mark.parametrize("rows", [40, 200])
def test_polyreg_probabilities_equal_r(rows):
    betas, people = frozen_cohort("smoking")
    predictors = np.c_[design(people)[:, :3], betas.T][:rows]
    levels = people["smoking"][:rows].map(HABITS.index, na_action="ignore").to_numpy(float)
    known = ~np.isnan(levels)
    predictors[:, 1:] = standardised(predictors.T[1:]).T
    fit = augmented_fit(predictors.T, np.flatnonzero(known), np.eye(3)[levels[known].astype(int)])
    expected = frozen("polyreg").query("rows == @rows")[HABITS]
    assert_allclose(probabilities(predictors[~known], fit), expected, atol=2e-4)


@pytest.mark.parametrize(("target", "rows", "expected"), frozen("selection").to_numpy()[:, :3].tolist())
def test_forward_selection_picks_the_sites_that_step_picks(target, rows, expected):
    betas, people = frozen_cohort()
    levels = {"smoking": HABITS, "drinks": ["no", "yes"], "bmi": []}[target]
    values = (people[target].map(levels.index) if levels else people[target]).to_numpy(float)[:rows]
    chosen = forward_selection(
        design(people)[:rows, :3].T, betas.to_numpy()[:, :rows], values, len(levels), 20
    )
    assert " ".join(betas.index[chosen]) == expected


def test_wu_selects_among_the_complete_case_hits_as_step_does():
    betas, people = frozen_cohort()
    people.loc[people.index[140:], "smoking"] = None
    with pytest.warns(UserWarning):
        results = analyse(
            betas, people, tails="normal", method="wu", selection_alpha=1, bonferroni_tests=1, imputations=2
        )
    expected = frozen("selection").query("target == 'smoking' and rows == 140")["sites"].item()
    assert results.attrs["selected_sites"] == expected.split()


@pytest.mark.parametrize(
    ("imputer", "incomplete"),
    [("polyreg", ["smoking", "drinks", "bmi", "weight"]), ("bayesian", ["bmi", "weight"])],
)
def test_chained_equations_agree_with_mice_within_monte_carlo_error(imputer, incomplete):
    betas, people = frozen_cohort(*incomplete)
    settings = {"model": "age + sex + drinks + bmi + smoking", "auxiliary": "weight", "imputations": 500}
    plan, read = plan_of(betas[:2], people, **settings, method="separate", imputer=imputer)
    ours = analyse_bins(plan, read)
    theirs = frozen("chained").query("imputer == @imputer and term != 'bmi'")
    error = np.sqrt(2 * theirs["b"] / 500)
    assert (np.abs(ours["estimate"].ravel() - theirs["estimate"]) < 3.5 * error).all()
    assert_allclose(np.diagonal(ours["within"], 0, 1, 2).ravel(), theirs["ubar"], rtol=0.015)
    assert_allclose(np.diagonal(ours["between"], 0, 1, 2).ravel(), theirs["b"], rtol=3.5 * np.sqrt(4 / 500))
