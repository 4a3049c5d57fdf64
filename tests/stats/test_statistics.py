"""The array functions against published values, scipy and statsmodels."""

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import integrate, special, stats

from ewasmi.stats.linalg import (
    cholesky_and_inverse,
    orthonormal,
    quadratic_form,
    running_sums,
    standardised,
    weighted_gram,
    whitener,
)
from ewasmi.stats.moments import average, blank
from ewasmi.stats.multinomial import fit_multinomial, probabilities
from ewasmi.stats.pooling import d1, d2, imputations_needed, rubin, wald
from ewasmi.stats.tails import SMALLEST_P, benjamini_hochberg, f_tail, inflation, t_multiplier

SEEDS = st.integers(0, 10**6)


def moments_of(estimates, within, walds, df):
    contrasts = np.eye(len(within))
    moments = blank(1, contrasts)
    average(moments, np.array([estimates]), np.array([walds]), contrasts)
    moments["within"], moments["df"] = within, df
    return moments.view(np.recarray)


def test_d2_equals_the_worked_example_of_mice_and_mitml():
    statistic, df = d2(moments_of(np.zeros((2, 5)), np.eye(2), [24.0, 31, 28, 36, 22], 100), 5)
    assert_allclose(
        [statistic, df, f_tail(statistic, 2, df)[0]], [[10.24614], [43.24134], [2.278128e-4]], 1e-6
    )


@given(SEEDS, st.integers(1, 4), st.integers(5, 60))
def test_the_wald_test_follows_its_formula(seed, k, m):
    rng = np.random.default_rng(seed)
    estimates, within = rng.normal(1, 0.5, (k, m)), np.atleast_2d(np.cov(rng.standard_normal((k, 20))))
    between, mean = (1 + 1 / m) * np.atleast_2d(np.cov(estimates)), estimates.mean(axis=1)
    inverse = np.linalg.inv(within + between)
    share = np.trace(between @ inverse) / k
    expected = mean @ inverse @ mean / k, 1 / (share**2 / (k * (m - 1)) + 1 / (80 * (1 - share)))
    assert_allclose(np.ravel(wald(moments_of(estimates, within, np.ones(m), 80), m)), expected)


@pytest.mark.parametrize("test", [wald, d1, d2])
@pytest.mark.parametrize("m", [2, 3, 100])
def test_identical_imputations_give_the_ordinary_statistic(test, m):
    statistic, df = test(moments_of(np.full((2, m), 3.0), np.eye(2), np.full(m, 18.0), 200), m)
    assert_allclose(statistic, 9, rtol=1e-5)
    assert 190 < df[0] < np.inf


def test_rubins_rules_in_large_samples_and_with_one_data_set():
    pooled = rubin(1.0, 4.0, 1.0, 4, np.inf)
    assert_allclose([pooled.total, pooled.df], [5.25, 3 * (1 + 4 / 1.25) ** 2])
    single = rubin(1.0, 4.0, 0.0, 1, 30)
    assert (single.se, single.df, single.fmi) == (2, 30, 0)


def test_the_quadratic_rule():
    assert [imputations_needed(fmi) for fmi in (0, 0.25, 0.5)] == [1, 14, 51]


@pytest.mark.parametrize(("terms", "df"), [(1, 300), (2, 460), (5, 5000), (1, 50_000), (9, 200_000)])
def test_tiny_p_values_keep_their_size_and_order(terms, df):
    statistic = np.geomspace(1, 1e6, 25)
    p, neg_log10 = f_tail(statistic, terms, np.full(25, df))
    assert p.min() == SMALLEST_P and (np.diff(neg_log10) > 0).all()
    for value, found in zip(statistic[12:], neg_log10[12:], strict=True):
        density = stats.f(terms, df).logpdf
        width = 1e-3 * value / (density(value) - density(1.001 * value))
        area, _ = integrate.quad(
            lambda t, f, x, w: np.exp(f(x + w * t) - f(x)), 0, 60, (density, value, width)
        )
        assert found == pytest.approx(-(density(value) + np.log(area * width)) / np.log(10), abs=1e-4)


def test_lambda_is_the_ratio_of_median_chi_squares():
    assert inflation(stats.chi2.sf(1.2 * stats.chi2.ppf([0.1, 0.5, 0.9], 1), 1)) == pytest.approx(1.2)


@given(SEEDS, st.integers(1, 30))
def test_factoring_equals_numpy(seed, size):
    rng = np.random.default_rng(seed)
    rows = rng.standard_normal((3, size, 50)) * 10 ** rng.uniform(-5, 5, (size, 1))
    gram, vectors = rows @ rows.mT, rows[..., 0]
    factor, inverse = cholesky_and_inverse(gram)
    assert_allclose(factor, np.linalg.cholesky(gram), rtol=1e-6)
    assert_allclose(inverse @ gram @ inverse.mT, np.tile(np.eye(size), (3, 1, 1)), atol=1e-9)
    assert_allclose(quadratic_form(vectors, gram), (np.linalg.qr(rows.mT)[0][:, 0] ** 2).sum(axis=-1))


@given(SEEDS)
def test_aliased_columns_are_left_out(seed):
    rows = np.random.default_rng(seed).standard_normal((6, 40))
    rows[2], rows[4] = rows[0] - 3 * rows[1], 0
    root, kept = whitener(rows @ rows.T)
    assert kept.tolist() == [True, True, False, True, False, True]
    assert_allclose((root @ rows) @ (root @ rows).T, np.diag(kept), atol=1e-8)
    assert_allclose(rows @ orthonormal(rows).T @ orthonormal(rows), rows, atol=1e-10)
    assert np.isnan(quadratic_form(rows[:, 0], rows @ rows.T))


@given(SEEDS, st.integers(0, 70))
def test_running_sums_equal_numpys(seed, count):
    values = np.random.default_rng(seed).normal(size=(count, 2, 3))
    assert_allclose(running_sums(values.copy()), values.cumsum(axis=0), atol=1e-12)
    assert_allclose(running_sums(values.copy()[::-1]), values[::-1].cumsum(axis=0), atol=1e-12)


@pytest.mark.parametrize("samples", [0, 7, 30_000])
def test_weighted_cross_products_equal_numpys(samples):
    rng = np.random.default_rng(1)
    rows, weights = rng.normal(size=(6, samples)), rng.random((samples, 3))
    assert_allclose(weighted_gram(rows, weights), np.einsum("in,jn,ns->sij", rows, rows, weights), atol=1e-9)


def test_the_t_multiplier_equals_scipys():
    df = np.r_[np.geomspace(0.3, 1e9, 500), 10, np.inf, np.nan]
    assert_allclose(t_multiplier(df), stats.t.ppf(0.975, df), rtol=1e-12)


@given(st.lists(st.sampled_from([1e-300, 1e-7, 0.01, 0.5, 1.0]) | st.floats(0, 1), min_size=1))
def test_false_discovery_rates_equal_scipys(p):
    assert_allclose(benjamini_hochberg(np.array(p)), stats.false_discovery_control(p), atol=1e-305)


def test_standardising_keeps_gaps_and_zeroes_constants():
    assert_allclose(standardised(np.array([[1, np.nan, 3], [0.1, 0.1, 0.1]])), [[-1, np.nan, 1], [0, 0, 0]])


@given(SEEDS, st.integers(2, 4))
def test_the_multinomial_fit_equals_statsmodels(seed, levels):
    rng = np.random.default_rng(seed)
    design = sm.add_constant(rng.standard_normal((300, 3)))
    chosen = (design @ rng.normal(0, 0.7, (4, levels)) + rng.gumbel(size=(300, levels))).argmax(axis=1)
    expected = sm.MNLogit(chosen, design).fit(disp=0)
    fit = fit_multinomial(design, np.eye(levels)[chosen], 1e-10)
    assert_allclose(probabilities(design, fit.coefficients), expected.predict(), atol=1e-4)
    assert_allclose(np.sqrt(np.diag(np.linalg.inv(fit.information))), expected.bse.T.ravel(), rtol=0.01)
    assert fit.log_posterior == pytest.approx(expected.llf)


def test_a_prior_keeps_a_separated_fit_finite():
    x = np.linspace(-1, 1, 20)
    [[slope]] = fit_multinomial(x[:, None], np.c_[x < 0, x > 0].astype(float), 0.01).coefficients
    assert x @ ((x > 0) - special.expit(slope * x)) == pytest.approx(0.01 * slope, rel=1e-3)
