"""The imputers' draws against brute force and closed forms."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import signal, special, stats

from ewasmi.imputation.base import fit_base, new_target
from ewasmi.imputation.categories import draw_categories
from ewasmi.imputation.chains import impute
from ewasmi.imputation.convergence import autocorrelation, r_hat
from ewasmi.imputation.linear import draw_linear, draw_matched

DRAWS = 20_000


def target(values, levels=0, ordered=False):
    return new_target("x", levels, ordered, values, np.zeros(max(levels - 1, 1)))


def brute_force(fixed, sites, levels, known, base, rng):
    """(missing, draws) levels, from a whole Wishart matrix and matrix normal for each draw."""
    count, q = len(base) + 1, len(sites)
    x, y = np.c_[fixed.T, np.eye(count)[levels][:, 1:]][known], sites.T[known]
    fit = np.linalg.lstsq(x, y)[0]
    scale = np.linalg.inv((y - x @ fit).T @ (y - x @ fit))
    precision = stats.wishart(len(x) - x.shape[1], scale).rvs(DRAWS, rng).reshape(-1, q, q)
    root = np.linalg.cholesky(precision)
    noise = np.linalg.cholesky(np.linalg.inv(x.T @ x)) @ rng.standard_normal((DRAWS, *fit.shape))
    coefficients = fit + noise @ np.linalg.inv(root)
    logs = np.zeros((count, DRAWS, (~known).sum()))
    logs[1:] = base[..., rng.integers(base.shape[-1], size=DRAWS)].mT @ fixed[:, ~known]
    for level in range(count):
        means = np.c_[fixed.T, np.tile(np.eye(count)[level, 1:], (len(levels), 1))][~known] @ coefficients
        logs[level] -= (((sites.T[~known] - means) @ root) ** 2).sum(axis=-1) / 2
    return (logs + rng.gumbel(size=logs.shape)).argmax(axis=0).T


@pytest.mark.parametrize(("count", "q"), [(2, 1), (3, 1), (3, 2), (2, 8), (3, 8), (4, 3), (3, 15)])
def test_discriminant_draws_equal_a_full_wishart(count, q):
    rng = np.random.default_rng(count * q)
    levels, known = np.arange(80) % 7 % count, np.arange(80) < 60
    fixed = np.array([np.ones(80), rng.standard_normal(80) + 0.5 * levels])
    sites = rng.normal(0, 0.6, (q, count))[:, levels] + rng.standard_normal((q, 80)) + rng.standard_normal(80)
    sites += fixed[1]
    model = fit_base(fixed, [target(np.where(known, levels, np.nan), count)], "bayesian", DRAWS, rng)
    [[ours]] = impute(model, sites[None], rng)
    theirs = brute_force(fixed, sites, levels, known, model.targets[0].base, rng)
    # The parameters' uncertainty shows in how the rows' draws covary, and so in sums over the rows.
    weights = np.r_[np.ones((1, 20)), fixed[1:, ~known], sites[:, ~known]]
    for level in range(count):
        assert_allclose((ours == level).mean(axis=1), (theirs == level).mean(axis=1), atol=0.02)
        assert_allclose(
            (weights @ (ours == level)).var(axis=1), (weights @ (theirs == level)).var(axis=1), 0.07
        )


def regression_case(rng):
    design = np.c_[np.ones(40), rng.standard_normal((40, 3))]
    return design, design @ [5, 1, -2, 0] + rng.standard_normal(40)


@pytest.mark.parametrize("through_the_model", [False, True])
def test_continuous_draws_follow_the_posterior_predictive_distribution(through_the_model):
    rng = np.random.default_rng(1)
    design, y = regression_case(rng)
    known, missing = design[:30], design[30:]
    if through_the_model:
        model = fit_base(design.T[:2], [target(np.r_[y[:30], [np.nan] * 10])], "bayesian", DRAWS, rng)
        [[draws]] = impute(model, design.T[None, 2:], rng)
    else:
        draws = draw_linear(known, y[:30], missing, DRAWS, rng).T
    fit, [squares], *_ = np.linalg.lstsq(known, y[:30])
    covariance = squares / (26 - 2) * (np.eye(10) + missing @ np.linalg.solve(known.T @ known, missing.T))
    assert_allclose(draws.mean(axis=1), missing @ fit, atol=0.03)
    assert_allclose(np.cov(draws), covariance, atol=0.04 * covariance.max())


def test_matching_draws_from_the_five_nearest_donors():
    x = np.arange(30.0) ** 1.5
    draws = draw_matched(
        np.c_[np.ones(30), x], 2 * x, np.c_[np.ones(3), [-4, 50, 999]], 200, np.random.default_rng(1)
    )
    for wanted, drawn in zip([-4, 50, 999], draws.T, strict=True):
        assert set(drawn) == set(2 * x[np.argsort(np.abs(x - wanted))[:5]])


def test_categories_follow_their_odds_however_extreme():
    log_odds = np.array([[0.5, -2, 300, -300, 200], [-1, 1, 0, -300, 201]])
    draws = draw_categories(log_odds[..., None].astype(np.float32), DRAWS, np.random.default_rng(1))
    shares = [(draws == level).mean(axis=1) for level in range(3)]
    assert_allclose(shares, special.softmax(np.r_[np.zeros((1, 5)), log_odds], axis=0), atol=0.012)


def test_an_ordinal_variables_slopes_rise_in_equal_steps():
    rng = np.random.default_rng(1)
    x = rng.standard_normal(3000)
    levels = (np.outer(0.6 * x, range(4)) + rng.gumbel(size=(3000, 4))).argmax(axis=1)
    values = np.where(np.arange(3000) < 2900, levels, np.nan)
    base = (
        fit_base(np.array([np.ones(3000), x]), [target(values, 4, True)], "bayesian", 5, rng).targets[0].base
    )
    assert_allclose(base[:, 1], np.outer([1, 2, 3], base[0, 1]), atol=0.02)
    assert base[0, 1].mean() == pytest.approx(0.6, abs=0.06)


@pytest.mark.parametrize("imputer", ["bayesian", "polyreg"])
def test_chains_restore_a_strong_correlation_and_are_thinned_for_it(imputer):
    rng = np.random.default_rng(1)
    pair = rng.multivariate_normal([0, 0], [[1, 0.95], [0.95, 1]], 1000).T
    pair[0, :400], pair[1, 100:500] = np.nan, np.nan
    model = fit_base(np.ones((1, 1000)), [target(values) for values in pair], imputer, 100, rng)
    [first], [second] = impute(model, rng.standard_normal((1, 2, 1000)), rng)
    assert np.corrcoef(first[100:].ravel(), second[:300].ravel())[0, 1] == pytest.approx(0.95, abs=0.015)
    assert model.thinning > 4 and autocorrelation(model.targets[0], first, model.chains) < 0.35
    assert r_hat(model.targets[0], first, model.chains) < 1.15


def test_the_diagnostics_find_chains_that_have_not_mixed():
    rng, own = np.random.default_rng(1), target(np.array([-1.0, 1, np.nan]))
    slow = signal.lfilter([1], [1, -0.7], rng.standard_normal((200, 300, 4)), axis=1).reshape(200, -1)
    assert autocorrelation(own, slow, 4) == pytest.approx(0.7, abs=0.02)
    assert r_hat(own, slow, 4) < 1.05 < 2 < r_hat(own, slow + np.resize([0, 0, 0, 1], 1200), 4)
