"""Regressions whose errors come from each sample's residual: sandwich, weighted and Huber fits."""

from collections.abc import Iterator
from dataclasses import fields, replace

import numpy as np

from ewasmi.stats.huber import huber, through_inliers
from ewasmi.stats.least_squares import EXACT, Design, notes
from ewasmi.stats.linalg import WORKING_VALUES, quadratic_form, whitener
from ewasmi.stats.moments import FITTED, NOT_CONVERGED, Fits

_LEVERAGE_POWERS = {"HC0": 0, "HC1": 0, "HC2": 0.5, "HC3": 1}


def sandwich(design: Design, values: np.ndarray, present: np.ndarray, kind: str, weights: np.ndarray) -> Fits:
    """Fit every site in every data set, as `least_squares` does.

    Parameters
    ----------
    kind
        HC0 to HC3 for least squares, or `huber` for Huber's regression with HC0 errors.
    weights
        (samples,) of the least squares.
    """
    (groups, sites, samples), width = values.shape, len(design.basis) + len(design.known)
    # A group's sites without gaps share a design, beside zeros for the others, which each have their own.
    shares = present.all(axis=-1) & (sites > 1)
    rows = np.arange(groups * sites).reshape(groups, sites)
    roots, parts, fitted = np.sqrt(weights), [], []

    def in_turns(items: np.ndarray, each: int) -> Iterator[np.ndarray]:
        step = max(WORKING_VALUES // (4 * each * samples), 1)
        return (items[start : start + step] for start in range(0, len(items), step))

    for group in in_turns(np.flatnonzero(shares.any(axis=1)), max(sites, width)):
        own, scales = values[group] * shares[group, :, None], np.tile(roots, (len(group), 1, 1))
        parts.append(_fit(replace(design, imputed=design.imputed[group]), own, scales, kind))
        fitted.append(np.where(shares[group], rows[group], rows.size).ravel())
    for apart in in_turns(rows[~shares], width):
        group, site = np.divmod(apart, sites)
        own, scales = values[group, site, None], roots * present[group, site, None]
        parts.append(_fit(replace(design, imputed=design.imputed[group]), own, scales, kind))
        fitted.append(apart)
    order = np.argsort(np.concatenate(fitted))[: rows.size]
    return Fits(*(np.concatenate([getattr(part, f.name) for part in parts])[order] for f in fields(Fits)))


def _fit(design: Design, values: np.ndarray, scales: np.ndarray, kind: str) -> Fits:
    """For (groups, sites, samples) values, and each group's (groups, 1, samples) root weights."""
    (groups, sites, samples), k, f = values.shape, design.terms, len(design.basis)
    counts, y = np.count_nonzero(scales, axis=-1), values * scales
    floor = EXACT * np.vecdot(y, y)
    basis = design.basis * scales
    root, kept = whitener(basis @ basis.mT, 1.0)
    basis, free = root @ basis, counts - kept.sum(axis=1, keepdims=True)

    columns = np.repeat(design.known[None], groups, axis=0)
    units = np.concatenate([basis, columns], axis=1)
    estimates, covariances = [], []
    df, estimable, (exact, unsettled) = free, np.ones((groups, 1), bool), np.zeros((2, groups, sites), bool)
    start = y
    for imputed in np.moveaxis(design.imputed, -1, 0):
        columns[..., design.rows] = imputed
        rest = columns * scales
        squares = np.vecdot(rest, rest)
        rest -= (rest @ basis.mT) @ basis
        root, kept = whitener(rest @ rest.mT, squares)
        units[:, f:] = root @ rest
        df = np.minimum(df, free - kept.sum(axis=1, keepdims=True))
        estimable &= kept[:, -k:].all(axis=1, keepdims=True)

        coefficients = start @ units.mT
        residuals = y - coefficients @ units
        to_terms = root[:, -k:, -k:].mT
        if kind == "huber":
            fit = huber(units, residuals, scales[:, 0] > 0, floor)
            coefficients += fit.change
            # Least squares on these gives this fit, and so nearly that of the next data set.
            start = y - (fit.residuals - fit.pulls)
            covariance = through_inliers(units, fit, to_terms)
            exact, unsettled = (
                exact | (np.square(fit.bend, dtype=float) * counts <= floor),
                unsettled | fit.moving,
            )
        else:
            room = np.maximum(1 - np.einsum("gpn,gpn->gn", units, units), 1e-8)
            influence = to_terms @ units[:, -k:] / room[:, None] ** _LEVERAGE_POWERS[kind]
            pairs = (influence[:, None] * influence[:, :, None]).reshape(groups, k * k, samples)
            residuals *= residuals
            covariance = (residuals @ pairs.mT).reshape(groups, sites, k, k)
            exact |= residuals.sum(axis=-1) <= floor
        estimates.append(coefficients[..., -k:] @ to_terms.mT)
        covariances.append(covariance)

    estimate = np.stack(estimates, axis=2).reshape(groups * sites, -1, k)
    covariance = np.stack(covariances, axis=2).reshape(groups * sites, -1, k, k)
    if kind == "HC1":
        covariance *= (counts / np.maximum(df, 1)).repeat(sites)[:, None, None, None]
    wald = quadratic_form(estimate, covariance)
    note = notes(df, estimable, exact | np.isnan(wald).any(axis=1).reshape(exact.shape))
    note[unsettled & (note == FITTED)] = NOT_CONVERGED
    return Fits(estimate.mT, covariance.mean(axis=1), np.nan_to_num(wald), df.repeat(sites), note.ravel())
