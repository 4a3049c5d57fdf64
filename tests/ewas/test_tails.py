"""Small p-values where the exposure is rare and the sites are skewed."""

import numpy as np
import pandas as pd
import pytest
from ewas.studies import TERMS, analyse, study
from numpy.testing import assert_allclose
from scipy import stats

import ewasmi
from ewasmi.stats.saddlepoint import tail_factor


@pytest.mark.parametrize(("exposed", "gaps"), [(4, 0), (12, 0), (12, 100)])
def test_the_saddlepoint_gives_the_tail_of_resampled_sums(exposed, gaps):
    rng = np.random.default_rng(1)
    residuals = stats.zscore(rng.lognormal(size=300))
    weights = stats.zscore(np.arange(300) < exposed) / np.sqrt(300)
    # The exposed are given large values, so that the sum is far out.
    order = np.argsort(-residuals)
    residuals = residuals[
        np.r_[order[2 : 2 + exposed // 2], rng.permutation(np.delete(order, range(2, 2 + exposed // 2)))]
    ]
    s = weights @ residuals
    sums = np.concatenate([rng.choice(residuals, (20_000, 300)) @ weights for _ in range(5)])
    [factor] = tail_factor(
        np.pad(weights, (0, gaps))[None], np.pad(residuals, (0, gaps))[None], np.array([300])
    )
    assert stats.norm.sf(s) < (sums >= s).mean() / 20
    assert stats.norm.sf(s * factor) == pytest.approx((sums >= s).mean(), rel=0.4)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"method": "complete_case"},
        {"method": "random_bins", "imputations": 10},
        {"method": "ipw"},
        {"regression": "sandwich", "sandwich": "HC0"},
        {"regression": "robust"},
        {"model": "x ~ methylation + age", "exposure": ""},
        {"model": "Surv(days, x) ~ methylation + age", "exposure": ""},
        {"model": "age + x + (1 | pair)"},
    ],
)
def test_a_rare_exposure_gives_no_excess_of_small_p_values(settings):
    rng = np.random.default_rng(1)
    columns = {"x": 1.0 * (np.arange(200) % 25 == 0), "age": rng.normal(size=200), "days": rng.random(200)}
    people = pd.DataFrame(columns | {"pair": np.arange(200) // 2}, [f"S{at}" for at in range(200)])
    people.iloc[1::4, 1 if "~" in settings.get("model", "") else 0] = np.nan
    betas = pd.DataFrame(
        rng.lognormal(0, 1.2, (10_000, 200)), [f"cg{at}" for at in range(10_000)], people.index
    )
    results = ewasmi.analyse(betas, people, **{"model": "age + x", "exposure": "x"} | settings)
    assert (results["p"] < 5e-4).sum() < 12
    if settings.keys() <= {"method"}:
        assert (results["p_normal"] < 5e-4).sum() > 25


@pytest.mark.parametrize("regression", ["least_squares", "robust"])
def test_errors_intervals_and_p_values_agree_and_p_normal_is_uncorrected(regression):
    betas, people = study(sites=300, smoking=0.3)
    settings = {"regression": regression, "contrasts": {"quit": "smoking_current - smoking_former"}}
    corrected, normal = (
        analyse(np.exp(betas), people, **settings, tails=one) for one in ("corrected", "normal")
    )
    assert_allclose(corrected["p_normal"], normal["p"], rtol=1e-9)
    assert (corrected["p"] >= normal["p"] * (1 - 1e-9)).all() and (corrected["p"] > 1.2 * normal["p"]).any()
    for term in [*TERMS, "quit"]:
        estimate, se, high, p, df = (
            corrected[f"{term}_{name}"] for name in ("estimate", "se", "ci_high", "p", "df")
        )
        assert_allclose(estimate, normal[f"{term}_estimate"], rtol=1e-9)
        assert_allclose(p, 2 * stats.t.sf(np.abs(estimate / se), df), rtol=1e-8)
        assert_allclose(high, estimate + stats.t.ppf(0.975, df) * se, rtol=1e-8)


def test_p_rises_smoothly_as_an_effect_fades():
    rng = np.random.default_rng(2)
    people = pd.DataFrame({"x": 1.0 * (np.arange(200) < 8)}, [f"S{at}" for at in range(200)])
    values = (
        2
        + rng.lognormal(size=200)
        + np.outer(np.linspace(0, 6, 600), people["x"] * rng.exponential(size=200))
    )
    results = ewasmi.analyse(pd.DataFrame(values, range(600), people.index), people, model="x", exposure="x")
    steps = np.diff(results["neg_log10_p"][results["p"] < 0.05])
    assert results["p"].min() < 1e-3 and steps.min() > -1e-3 and steps.max() < 0.1
