"""Regressions whose errors come from each sample's residual: sandwich, weighted and Huber fits."""

import numpy as np

from ewasmi.stats.least_squares import EXACT, Design, notes
from ewasmi.stats.linalg import diagonal, quadratic_form, whitener
from ewasmi.stats.moments import FITTED, NOT_CONVERGED, Fits

HUBER_K = 1.345
_NORMAL_MAD = 0.6745
_STEP = 1.2
"""About 1 over the share of residuals inside the bend, which makes each step nearly Newton's."""
_TOLERANCE = 1e-5
"""In standard errors."""
_MOST_STEPS = 2000
_LEVERAGE_POWERS = {"HC0": 0, "HC1": 0, "HC2": 0.5, "HC3": 1}


def sandwich(
    design: Design, values: np.ndarray, present: np.ndarray | None, kind: str, weights: np.ndarray
) -> Fits:
    """Fit every site in every data set, as `least_squares` does.

    Parameters
    ----------
    kind
        HC0 to HC3 for least squares, or `huber` for Huber's regression with HC0 errors.
    weights
        (samples,) of the least squares.
    """
    k, samples = design.terms, values.shape[-1]
    scales = np.sqrt(weights) * (np.ones((1, samples)) if present is None else present)
    counts = np.count_nonzero(scales, axis=1)
    y = values.reshape(-1, samples) * scales
    floor = EXACT * np.vecdot(y, y)
    basis = design.basis * scales[:, None]
    root, kept = whitener(basis @ basis.mT, weights.mean())
    basis, free = root @ basis, counts - kept.sum(axis=1)

    columns = np.repeat(design.known[None], len(design.imputed), axis=0)
    units = np.empty((max(len(basis), len(columns)), basis.shape[1] + columns.shape[1], samples))
    units[:, : basis.shape[1]] = basis
    estimates, covariances = [], []
    df, estimable, (exact, unsettled) = free, np.ones(len(y), bool), np.zeros((2, len(y)), bool)
    start = y
    for imputed in np.moveaxis(design.imputed, -1, 0):
        columns[..., design.rows] = imputed
        rest = columns * scales[:, None]
        squares = np.vecdot(rest, rest)
        rest -= (rest @ basis.mT) @ basis
        root, kept = whitener(rest @ rest.mT, squares)
        units[:, basis.shape[1] :] = root @ rest
        df, estimable = np.minimum(df, free - kept.sum(axis=1)), estimable & kept[:, -k:].all(axis=1)

        residuals = y - np.vecmat(np.matvec(units, start), units)
        if kind == "huber":
            bend, moving = _huber(units, residuals, scales, counts, floor)
            start = y - residuals  # The next data set differs in a few rows, so it starts from this fit.
            pulls = np.clip(residuals, -bend, bend)
            influence = _through_inliers(units, np.abs(residuals) <= bend, k)
            exact, unsettled = exact | (bend[:, 0] ** 2 * counts <= floor), unsettled | moving
        else:
            room = np.maximum(1 - np.einsum("gpn,gpn->gn", units, units), 1e-8)
            pulls, influence = residuals / room ** _LEVERAGE_POWERS[kind], units[:, -k:]
            exact |= np.vecdot(residuals, residuals) <= floor
        to_terms = root[:, -k:, -k:].mT
        estimates.append(np.matvec(to_terms, np.matvec(units[:, -k:], y - residuals)))
        spread = (to_terms @ influence) * pulls[:, None]
        covariances.append(spread @ spread.mT)

    estimate, covariance = np.stack(estimates, axis=1), np.stack(covariances, axis=1)
    if kind == "HC1":
        covariance *= (counts / np.maximum(df, 1))[:, None, None, None]
    wald = quadratic_form(estimate, covariance)
    note = notes(df, estimable, exact | np.isnan(wald).any(axis=1))
    note[unsettled & (note == FITTED)] = NOT_CONVERGED
    return Fits(estimate.mT, covariance.mean(axis=1), np.nan_to_num(wald), np.broadcast_to(df, len(y)), note)


def _huber(
    units: np.ndarray, residuals: np.ndarray, scales: np.ndarray, counts: np.ndarray, floor: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Move residuals, in place, to the fit that `MASS::rlm` converges to: Huber's psi with the MAD as scale.

    Each step is least squares on the clipped residuals (Huber and Ronchetti 2009, section 7.8), so the
    design is never factored again. Returns each site's bend (sites, 1), and whether it is still moving.
    """
    sites, samples = residuals.shape
    bends, moving = np.empty((sites, 1)), np.zeros(sites, bool)
    # A sample that a site lacks has a residual of 0, and sorts first.
    middle = np.broadcast_to(samples - counts[:, None] + (counts[:, None] - [1, 0]) // 2, (sites, 2))
    middle = np.minimum(middle, samples - 1)
    active, current = np.arange(sites), residuals.copy()
    for _ in range(_MOST_STEPS):
        sizes = np.abs(current)
        sizes.sort(axis=1)
        bend = np.take_along_axis(sizes, middle, axis=1).sum(axis=1, keepdims=True) * (
            HUBER_K / _NORMAL_MAD / 2
        )
        step = np.matvec(units, np.minimum(np.maximum(current, -bend, out=sizes), bend, out=sizes))
        size = np.vecdot(step, step)
        going = (size > (_TOLERANCE * bend[:, 0]) ** 2) & (bend[:, 0] ** 2 * samples > floor)
        current -= np.vecmat(_STEP * step, units)
        if not going.all():
            residuals[active], bends[active] = current, bend
            if not going.any():
                return bends, moving
            active, current, middle, floor, bend, size = (
                kept[going] for kept in (active, current, middle, floor, bend, size)
            )
            units = units[going] if len(units) > 1 else units
    residuals[active], bends[active], moving[active] = current, bend, size > (0.01 * bend[:, 0]) ** 2
    return bends, moving


def _through_inliers(units: np.ndarray, inliers: np.ndarray, terms: int) -> np.ndarray:
    """(sites, terms, samples) the samples' influence on the last coefficients. Only inliers curve the fit."""
    bread = (units * inliers[:, None]) @ units.mT
    diagonal(bread)[...] += 1e-10
    return np.linalg.solve(bread, np.eye(bread.shape[-1])[:, -terms:]).mT @ units
