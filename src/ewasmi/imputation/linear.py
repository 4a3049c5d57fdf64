"""Imputing a continuous variable by Bayesian linear regression (Rubin 1987, section 5.3)."""

import numpy as np

from ewasmi.imputation.streams import Random, draw_indices
from ewasmi.stats.linalg import whitener

DONORS = 5


def draw_posterior(
    features: np.ndarray,
    coefficients: np.ndarray,
    residual_squares: np.ndarray,
    df: float | np.ndarray,
    draws: int,
    rng: Random,
) -> tuple[np.ndarray, np.ndarray]:
    """Draw the parameters of a regression on predictors that are orthonormal over the observed rows.

    Parameters
    ----------
    features
        (..., p, missing) the rows to impute, in that basis.
    coefficients
        (..., p) the least squares fit.
    residual_squares, df
        (...) of that fit.

    Returns
    -------
    The rows' means (..., missing, draws) and the residual standard deviation (..., 1, draws).
    """
    chi_square = rng.chisquare(np.asarray(df)[..., None, None], (*residual_squares.shape, 1, draws))
    sigma = np.sqrt(residual_squares[..., None, None] / chi_square)
    drawn = coefficients[..., None] + sigma * rng.standard_normal((*coefficients.shape, draws))
    return features.mT @ drawn, sigma


def draw_linear(
    design_observed: np.ndarray,
    y: np.ndarray,
    design_missing: np.ndarray,
    draws: int,
    rng: Random,
) -> np.ndarray:
    """Return (..., draws, missing) values from the posterior predictive distribution.

    The designs are (..., rows, p), with their intercept, and `y` is (observed rows,). Aliased columns are
    left out.
    """
    _, means, sigma = _fit_and_draw(design_observed, y, design_missing, draws, rng)
    return (means + sigma * rng.standard_normal(means.shape)).mT


def draw_matched(
    design_observed: np.ndarray,
    y: np.ndarray,
    design_missing: np.ndarray,
    draws: int,
    rng: Random,
) -> np.ndarray:
    """Return (..., draws, missing) values by predictive mean matching, with the arguments of `draw_linear`.

    Each is the observed value of one of the DONORS rows whose predictions are nearest the missing row's.
    """
    fitted, means, _ = _fit_and_draw(design_observed, y, design_missing, draws, rng)
    donors = min(DONORS, len(y))
    values, picks = np.empty(means.shape), draw_indices(donors, means.shape, rng)
    # Ties are broken at random, so that rows with equal predictions take turns as donors.
    orders = np.lexsort((rng.random(fitted.shape), fitted))
    for index in np.ndindex(fitted.shape[:-1]):
        ranked = fitted[index][orders[index]]
        # The nearest donors are a run of the sorted predictions, which moves on at these midpoints.
        first = np.searchsorted((ranked[:-donors] + ranked[donors:]) / 2, means[index])
        values[index] = y[orders[index][first + picks[index]]]
    return values.mT


def _fit_and_draw(
    design_observed: np.ndarray,
    y: np.ndarray,
    design_missing: np.ndarray,
    draws: int,
    rng: Random,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the (..., observed rows) fitted values, and then the two results of `draw_posterior`."""
    root, kept = whitener(design_observed.mT @ design_observed)
    coefficients = np.matvec(root, np.vecmat(y, design_observed))
    fitted = np.matvec(design_observed, np.vecmat(coefficients, root))
    squares = np.asarray(((y - fitted) ** 2).sum(axis=-1))
    df = np.maximum(y.shape[-1] - kept.sum(axis=-1), 1)
    return fitted, *draw_posterior(root @ design_missing.mT, coefficients, squares, df, draws, rng)
