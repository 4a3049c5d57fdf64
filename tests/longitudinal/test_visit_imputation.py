"""The imputation methods, against exact posteriors and masked readings."""

import numpy as np
import pandas as pd
import pytest

from ewasmi import InputError
from ewasmi.config.base import validate
from ewasmi.config.longitudinal import LongitudinalConfig
from ewasmi.imputation.propensity import draw_propensity
from ewasmi.longitudinal.analysis import analyse_method, load
from ewasmi.longitudinal.mixed_model import MixedModel
from ewasmi.longitudinal.pooled import pool_components
from ewasmi.longitudinal.stepwise import impute_stepwise, plan_steps
from ewasmi.longitudinal.study import Study
from ewasmi.stats.variance_components import Families

SIBLINGS = np.full((3, 3), 0.5) + np.eye(3) / 2


@pytest.fixture(scope="module")
def mixed():
    """Eight sibships with one to three readings a person, and the dense covariance of those readings."""
    rng = np.random.default_rng(2)
    person = np.repeat(np.arange(24), rng.integers(1, 4, 24))
    design = np.column_stack([np.ones(len(person)), rng.normal(size=len(person))])

    def covariance(h, rho, people=person):
        effects = rho * (h * np.kron(np.eye(8), SIBLINGS) + (1 - h) * np.eye(24))
        return effects[np.ix_(people, people)] + (1 - rho) * np.eye(len(people))

    y = design @ [5, 1] + 3 * np.linalg.cholesky(covariance(0.6, 0.6)) @ rng.normal(size=len(person))
    families = [Families(np.arange(24).reshape(8, 3), np.tile(SIBLINGS, (8, 1, 1)))]
    return MixedModel(families, person, design, y), covariance, person, design, y


def generalised(variance, design, y):
    precision = np.linalg.inv(variance)
    cross = design.T @ precision @ design
    coefficients = np.linalg.solve(cross, design.T @ precision @ y)
    rest = y - design @ coefficients
    return precision, cross, coefficients, rest @ precision @ rest


def test_the_chain_samples_the_dense_posterior(mixed):
    model, covariance, _, design, y = mixed
    grid = np.stack(np.meshgrid(*[np.arange(0.02, 1, 0.04)] * 2), axis=-1).reshape(-1, 2)
    exact = []
    for shares in grid:
        precision, cross, _, squares = generalised(covariance(*shares), design, y)
        exact.append(np.log(np.linalg.det(precision) / np.linalg.det(cross)) - (len(y) - 2) * np.log(squares))
    exact = np.array(exact) / 2
    assert np.ptp([model.log_posterior(shares) for shares in grid] - exact) < 1e-8

    weights = np.exp(exact - exact.max())
    rng, chain = np.random.default_rng(1), [np.array([0.5, 0.5])]
    for _ in range(1500):
        chain.append(model.move(chain[-1], 1, rng))
    np.testing.assert_allclose(np.mean(chain, axis=0), np.average(grid, 0, weights), atol=0.025)
    np.testing.assert_allclose(np.var(chain, axis=0), np.diag(np.cov(grid.T, aweights=weights)), rtol=0.2)


def test_draws_have_the_kriging_mean_and_covariance(mixed):
    model, covariance, person, design, y = mixed
    gaps, new, n = np.array([0, 0, 1, 9]), np.array([[1, 0], [1, 3], [1, -1], [1, 0.5]]), len(y)
    joint = covariance(0.7, 0.6, np.append(person, gaps))
    precision, cross, coefficients, squares = generalised(joint[:n, :n], design, y)
    gain = joint[n:, :n] @ precision
    rest = new - gain @ design
    spread = (
        (joint[n:, n:] - gain @ joint[:n, n:] + rest @ np.linalg.solve(cross, rest.T)) * squares / (n - 4)
    )

    rng = np.random.default_rng(1)
    draws = np.array([model.predict(np.array([0.7, 0.6]), gaps, new, rng) for _ in range(4000)])
    standard = np.linalg.solve(np.linalg.cholesky(spread), (draws - gain @ y - rest @ coefficients).T)
    np.testing.assert_allclose(standard.mean(axis=1), 0, atol=0.06)
    np.testing.assert_allclose(np.cov(standard), np.eye(4), atol=0.07)


def test_propensity_draws_observed_values_from_the_same_fifth():
    rng = np.random.default_rng(1)
    x = rng.normal(size=4000)
    y, gap = x + rng.normal(0, 0.5, 4000), rng.random(4000) < 1 / (1 + np.exp(1 - x))
    design = np.column_stack([np.ones(4000), x])
    draws = draw_propensity(design[~gap], y[~gap], design[gap], 20, rng)
    fifth = pd.qcut(x, 5, labels=False)
    for label in range(5):
        donors = y[~gap & (fifth == label)]
        assert np.isin(draws[:, fifth[gap] == label], donors).all()
        assert draws[:, fifth[gap] == label].mean() == pytest.approx(donors.mean(), abs=0.05)


def test_propensity_adds_the_uncertainty_of_its_donors():
    y = np.random.default_rng(1).normal(size=50)
    draws = draw_propensity(np.ones((50, 1)), y, np.ones((50, 1)), 4000, np.random.default_rng(2))
    assert draws.mean(axis=1).var() == pytest.approx(y.var() * (1 + 49 / 50) / 50, rel=0.1)


def two_visits(people, gaps):
    rng = np.random.default_rng(1)
    visits = pd.DataFrame({"person": np.arange(people).repeat(2), "visit": [1, 2] * people, "cohort": "all"})
    visits[["age", "bmi", "sbp"]] = rng.normal(size=(2 * people, 3))
    visits["treated"] = rng.integers(2, size=2 * people).astype(float)
    visits.loc[(visits["visit"] == 2) & (visits["person"] < gaps), ["sbp", "treated"]] = np.nan
    return Study(visits, {}, {})


@pytest.mark.parametrize(("drawn", "share"), [(-0.2, 0), (0.3, 0.3), (1.4, 1)])
def test_treatment_is_drawn_first_and_made_binary_by_the_papers_rule(drawn, share):
    terms = []

    def draw(observed, y, missing, draws, rng):
        terms.append(observed.shape[1])
        return np.full((draws, len(missing)), drawn)

    study = two_visits(3000, 2000)
    treated = impute_stepwise(study, draw, 1, np.random.default_rng(1)).treated[0]
    assert terms == [5, 6]
    assert set(treated) == {0, 1}
    assert treated[study.visits["treated"].isna()].mean() == pytest.approx(share, abs=0.03)


def test_a_visit_with_too_few_donors_is_refused():
    with pytest.raises(InputError, match="Only 2 comparable people have 'treated' at visit 2"):
        plan_steps(two_visits(10, 8))


@pytest.mark.parametrize("method", ["propensity", "regression", "family"])
def test_masked_framingham_exams_are_recovered(shared_data, tmp_path, method):
    table = pd.read_csv(shared_data / "framingham/frmgham2.csv.gz", usecols=range(21))
    seen = table.groupby("RANDID")["PERIOD"].transform("size") == 3
    masked = seen & (table["PERIOD"] == 2) & (np.random.default_rng(1).random(len(table)) < 0.3)
    table[~masked].to_csv(tmp_path / "visits.csv", index=False)
    config = validate(LongitudinalConfig, {"visits": "visits.csv", "min_visits": 2}, "config", tmp_path)
    imputed = analyse_method(load(config), method, config).imputed
    second = imputed[(imputed["visit"] == 2) & imputed["id"].astype(int).isin(table["RANDID"][masked])]
    assert second["sbp_imputed"].all()
    # The masked mean itself has a standard error of 0.7 mmHg.
    assert second["sbp"].mean() == pytest.approx(table["SYSBP"][masked].mean(), abs=1.5)


@pytest.mark.parametrize(
    ("between", "within", "total", "increase"),
    [
        (0.89, 32.02, 33.01, 0.031),
        (1.15, 45.10, 46.37, 0.028),
        (0.33, 33.89, 34.25, 0.011),
        (0.42, 46.87, 47.33, 0.010),
        (2.34, 83.34, 85.91, 0.031),
        (3.66, 68.63, 72.66, 0.059),
        (0.69, 83.22, 83.98, 0.009),
        (1.42, 68.39, 69.95, 0.023),
    ],
)
def test_pooling_gives_tables_2_and_4_of_the_paper(between, within, total, increase):
    spread = np.arange(10) / np.arange(10).std(ddof=1) * np.sqrt(between)
    fits = pd.DataFrame({"polygenic": 20 + spread, "polygenic_se": np.sqrt(within)})
    pooled = pool_components(fits.assign(h2=0.3, h2_se=0.1, residual=1.0, residual_se=1.0, p=1e-9, n=2583))
    # Three figures rounded to two decimals: 0.005 x (1.1 + 1 + 1).
    assert pooled["polygenic_total"] == pytest.approx(total, abs=0.0155)
    assert round(pooled["polygenic_relative_increase"], 3) == increase
    assert pooled["p"] == pytest.approx(1e-9, rel=1e-6, abs=0)
