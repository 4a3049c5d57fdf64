"""Multinomial logistic regression by Newton's method, for a stack of problems at once."""

from dataclasses import dataclass

import numpy as np

_MOST_STEPS = 100
_MOST_HALVINGS = 30
_TOLERANCE = 1e-4
"""The Newton decrement at which one more step ends the fit, leaving an error of about its square."""


@dataclass(frozen=True)
class MultinomialFit:
    coefficients: np.ndarray
    """(..., levels - 1, p) the log-odds of each level against the first."""
    information: np.ndarray
    """(..., (levels - 1) p, (levels - 1) p) the posterior precision of the flattened coefficients."""
    log_posterior: np.ndarray
    """(...) the log-likelihood plus the log prior at the mode, without the prior's normalising constant."""


def probabilities(design: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    """Return the (..., n, levels) probabilities, for a (..., n, p) design and a fit's coefficients."""
    return np.exp(_log_probabilities(design, coefficients)).mT


def fit_multinomial(
    design: np.ndarray,
    counts: np.ndarray,
    precision: float | np.ndarray,
    start: np.ndarray | None = None,
) -> MultinomialFit:
    """Find the posterior mode under a normal prior with mean zero.

    Parameters
    ----------
    design
        (..., n, p), with its intercept.
    counts
        (..., n, levels) each row's weight in each level.
    precision
        Of the prior: one number, (p,) for each column, or a matrix over the flattened coefficients.
    start
        Coefficients to begin from.
    """
    k, p = counts.shape[-1] - 1, design.shape[-1]
    batch = np.broadcast_shapes(design.shape[:-2], counts.shape[:-2])
    prior = np.asarray(precision)
    if prior.ndim < 2:
        prior = np.diag(np.broadcast_to(prior, (k, p)).ravel())
    counts = np.ascontiguousarray(counts.mT)
    totals = counts.sum(axis=-2, keepdims=True)

    def evaluate(flat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        logs = _log_probabilities(design, flat.reshape(*batch, k, p))
        return logs, (counts * logs).sum(axis=(-2, -1)) - np.vecdot(flat @ prior, flat) / 2

    flat = np.broadcast_to(0.0 if start is None else start, (*batch, k, p)).reshape(*batch, k * p)
    logs, objective = evaluate(flat)
    going = np.ones(batch, bool)  # A problem that has converged rests, so that the others cannot change it.
    for _ in range(_MOST_STEPS):
        fitted = np.exp(logs[..., 1:, :])
        gradient = ((counts[..., 1:, :] - totals * fitted) @ design).reshape(flat.shape) - flat @ prior
        information = _information(design, fitted, totals) + prior
        step = np.linalg.solve(information, gradient[..., None])[..., 0] * going[..., None]
        going = np.vecdot(step, gradient) >= _TOLERANCE
        for _ in range(_MOST_HALVINGS):
            logs, reached = evaluate(flat + step)
            worse = reached < objective - 1e-9
            if not worse.any():
                break
            step = np.where(worse[..., None], step / 2, step)
        flat, objective = flat + step, reached
        if not going.any():
            break
    return MultinomialFit(flat.reshape(*batch, k, p), information, objective)


def _log_probabilities(design: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    """Return the (..., levels, n) log-probabilities, with the first level as the reference."""
    odds = coefficients @ design.mT
    odds = np.concatenate([np.zeros_like(odds[..., :1, :]), odds], axis=-2)
    odds -= odds.max(axis=-2, keepdims=True)
    return odds - np.log(np.exp(odds).sum(axis=-2, keepdims=True))


def _information(design: np.ndarray, fitted: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Return the (..., k p, k p) Fisher information, for the k levels after the reference.

    `fitted` is (..., k, n), their probabilities, and `totals` is (..., 1, n), each row's weight.
    """
    k, p = fitted.shape[-2], design.shape[-1]
    blocks = np.empty((*fitted.shape[:-2], k, p, k, p))
    for i in range(k):
        for j in range(i + 1):
            weights = totals[..., 0, :] * fitted[..., i, :] * ((i == j) - fitted[..., j, :])
            blocks[..., i, :, j, :] = blocks[..., j, :, i, :] = (design.mT * weights[..., None, :]) @ design
    return blocks.reshape(*fitted.shape[:-2], k * p, k * p)
