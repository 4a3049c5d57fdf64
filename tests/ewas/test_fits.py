"""Each site's regression against statsmodels and plain numpy."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from ewas.studies import HABITS, SMOKING, analyse, design, of_terms, plan_of, study, uncorrected
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

import ewasmi
from ewasmi.ewas.bins import generator, read_bins
from ewasmi.stats.moments import rescale


def assert_equals_least_squares(results, values, predictors):
    for (_, row), site in zip(results.iterrows(), np.asarray(values), strict=True):
        fit = sm.OLS(site, predictors, missing="drop").fit()
        assert row["n"] == fit.nobs
        assert_allclose(row["p"], fit.f_test(np.eye(len(fit.params))[-2:]).pvalue, rtol=1e-6)
        low, high = fit.conf_int().T
        expected = {"estimate": fit.params, "se": fit.bse, "p": fit.pvalues, "ci_low": low, "ci_high": high}
        for name, column in expected.items():
            assert_allclose(of_terms(row, name), column[-2:], rtol=1e-6)
        assert_allclose(of_terms(row, "df"), fit.df_resid)


def with_gaps(betas, seed=1):
    shares = np.resize([0, 0.02, 0.4], len(betas))[:, None]
    return betas.mask(np.random.default_rng(seed).random(betas.shape) < shares)


@given(st.integers(60, 200), st.integers(0, 1000), st.floats(-8, 4), st.sampled_from([0, 0.3]))
def test_complete_cases_equal_statsmodels_with_missing_methylation(samples, seed, power, share):
    betas, people = study(samples, 3, seed=seed, smoking=share, bmi=share / 3)
    betas = (with_gaps(betas, seed) + 100) * 10**power
    results = uncorrected(betas, people, model="age + sex + bmi + smoking", method="complete_case")
    assert_equals_least_squares(results, betas, design(people, people["bmi"]))


@pytest.mark.parametrize("method", ["score_bins", "separate", "wu", "ipw"])
def test_with_nothing_missing_every_method_is_least_squares(method):
    betas, people = study(sites=4)
    assert_equals_least_squares(uncorrected(betas, people, method=method), betas, design(people))


def test_a_confounder_that_a_gappy_site_lacks_is_dropped_for_that_site():
    betas, people = study(sites=2)
    betas.loc["cg0000", people["sex"] == "male"] = np.nan
    assert_equals_least_squares(
        uncorrected(betas, people)[:1], betas[:1], np.delete(design(people), 2, axis=1)
    )


@pytest.mark.parametrize("regression", ["least_squares", "sandwich", "robust"])
@pytest.mark.parametrize("groups", [1, 6])
def test_gappy_sites_are_fitted_in_each_imputed_data_set(regression, groups):
    betas, people = study(400, 6, smoking=0.3, bmi=0.2)
    betas = with_gaps(betas)
    settings = {"model": "age + sex + bmi + smoking", "regression": regression, "imputations": 4}
    plan, read = plan_of(betas, people, **settings, method="random_bins")
    [(_, block)] = read_bins(plan, read, range(1))
    runs = [plan.engine.impute(plan, [0], block, generator(seed)) for seed in range(groups)]
    bmi, smoking = (np.concatenate(values) for values in zip(*runs, strict=True))
    moments = plan.engine.data_sets.fit(block, [bmi, smoking], plan.contrasts)
    rescale(moments, block.unit)
    for at, site in enumerate(betas.to_numpy()):
        estimates, covariances = [], []
        for copy in range(4):
            filled = people.copy()
            filled.loc[people["bmi"].isna(), "bmi"] = bmi[at % groups, :, copy]
            filled.loc[people["smoking"].isna(), "smoking"] = np.take(HABITS, smoking[at % groups, :, copy])
            known = ~np.isnan(site)
            estimate, covariance = fit_one(site[known], design(filled, filled["bmi"])[known], regression)
            estimates.append(estimate[-2:])
            covariances.append(covariance[-2:, -2:])
        # Least squares is exact. The others take one step to each data set, which must stay within a tenth
        # of a standard error.
        within, between = np.mean(covariances, axis=0), np.cov(np.transpose(estimates))
        se, tolerance = np.sqrt(np.diag(within + between)), 1e-8 if regression == "least_squares" else 0.1
        own = np.sqrt(np.diag(moments["within"][at] + moments["between"][at]))
        assert_allclose((moments["estimate"][at] - np.mean(estimates, axis=0)) / se, 0, atol=tolerance)
        assert_allclose(own, se, rtol=tolerance)
        assert moments["df"][at, 0] == known.sum() - 6


def fit_one(y, x, regression):
    if regression != "robust":
        fit = sm.OLS(y, x).fit(cov_type="HC3" if regression == "sandwich" else "nonrobust")
        return fit.params, fit.cov_params()
    fit = sm.RLM(y, x).fit(tol=1e-12, maxiter=500, conv="coefs")
    bend = 1.345 * fit.scale
    inliers = x[np.abs(fit.resid) <= bend]
    influence = np.linalg.solve(inliers.T @ inliers, x.T) * np.clip(fit.resid, -bend, bend)
    return fit.params, influence @ influence.T


@pytest.mark.parametrize(
    "terms",
    [
        "age * sex",
        "age + I(age**2)",
        "log(bmi) + sqrt(age)",
        "sex * drinks * age",
        "sex + sex:age + age",
        "1",
    ],
)
def test_derived_terms_equal_statsmodels(terms):
    betas, people = study(sites=1)
    formula = terms.replace("log", "np.log").replace("sqrt", "np.sqrt")
    fit = smf.ols(f"y ~ {formula} + cotinine", people.assign(y=betas.iloc[0])).fit()
    row = ewasmi.analyse(
        betas, people, model=f"{terms} + cotinine", exposure="cotinine", tails="normal"
    ).iloc[0]
    assert_allclose([row["cotinine_estimate"], row["p"]], [fit.params["cotinine"], fit.pvalues["cotinine"]])


def test_weighting_equals_weighted_least_squares_with_logistic_weights():
    betas, people = study(2000, 2)
    complete = np.random.default_rng(1).random(2000) < stats.logistic.cdf((55 - people["age"]) / 8)
    weights = 1 / sm.Logit(complete, design(people)[:, :3]).fit(disp=0).predict()[complete]
    results = uncorrected(betas, people.assign(smoking=people["smoking"].where(complete)), method="ipw")
    fit = sm.WLS(betas.iloc[0].to_numpy()[complete], design(people)[complete], weights).fit(cov_type="HC3")
    assert_allclose(of_terms(results, "estimate")[0], fit.params[-2:], rtol=1e-3)
    assert_allclose(of_terms(results, "se")[0], fit.bse[-2:], rtol=1e-2)
    assert results.attrs["largest_weight"] == pytest.approx(weights.max(), rel=0.02)


def test_principal_components_come_from_every_sample():
    betas, people = study(sites=40, smoking=0.3)
    components = np.linalg.svd(stats.zscore(betas.to_numpy(), axis=1))[2][:3]
    results = uncorrected(betas, people, principal_components=3, method="complete_case")
    assert_equals_least_squares(results[:4], betas[:4], design(people, *components))


def fenced(betas):
    low, high = (betas.quantile(share, axis=1) for share in (0.25, 0.75))
    return betas.mask(betas.lt(low - 3 * (high - low), axis=0) | betas.gt(high + 3 * (high - low), axis=0))


@pytest.mark.parametrize(
    ("settings", "prepare"),
    [
        ({"outliers": "iqr"}, fenced),
        (
            {"outliers": "winsorise", "winsorise_fraction": 0.05},
            lambda betas: betas.clip(betas.quantile(0.05, axis=1), betas.quantile(0.95, axis=1), axis=0),
        ),
        ({"scale": "standardised"}, lambda betas: ((betas.T - betas.T.mean()) / betas.T.std()).T),
        ({"scale": "m_value"}, lambda betas: np.log2(betas / (1 - betas))),
        ({"scale": "m_value", "outliers": "iqr"}, lambda betas: np.log2(fenced(betas) / (1 - fenced(betas)))),
    ],
)
def test_outliers_and_scales(settings, prepare):
    betas, people = study(sites=6, smoking=0.2)
    betas = 0.3 + with_gaps(betas) / 100
    betas.iloc[:, :3] = 0.9, 0.01, 0.8
    given = betas.copy()
    results = uncorrected(betas, people, method="complete_case", **settings)
    assert_equals_least_squares(results, prepare(betas), design(people))
    pd.testing.assert_frame_equal(betas, given)


def test_a_stratum_equals_its_samples_alone():
    betas, people = study(200, smoking=0.3)
    men = people.index[people["sex"] == "male"]
    within = analyse(betas, people, stratum=("sex", "Male"))
    pd.testing.assert_frame_equal(within, analyse(betas[men], people.loc[men], model="age + smoking"))
    assert within.attrs["fallbacks"]["sex is constant in these samples, and was left out"] == 1


def test_exclusions_equal_leaving_out():
    betas, people = study(smoking=0.3)
    results = analyse(betas, people, exclude_sites=["cg0001"], exclude_samples=["S0003"])
    expected = analyse(betas.drop(index="cg0001", columns="S0003"), people.drop(index="S0003"))
    pd.testing.assert_frame_equal(results.drop(index="cg0001"), expected)
    assert results.loc["cg0001", "note"] == "listed in exclude_sites"


def test_multiplicity_counts_the_sites_with_a_result():
    betas, people = study(smoking=0.3)
    betas.iloc[-1] = 0.5
    results = ewasmi.analyse(betas, people, **SMOKING, alpha=0.1)[:-1]
    assert_allclose(results["fdr"], stats.false_discovery_control(results["p"]))
    assert results.attrs["threshold"] == 0.1 / 29
    assert results["significant"].tolist() == (results["p"] < 0.1 / 29).tolist()
