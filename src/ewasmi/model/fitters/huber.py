"""Huber's regression, with the median absolute residual as its scale: what `MASS::rlm` converges to."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ewasmi.model.fitters.protocol import Batch, Fit
from ewasmi.model.fitters.sandwich import Estimating, Robust
from ewasmi.stats.moments import EXACT, FITTED, NOT_CONVERGED, notes

_BEND = 1.345 / 0.6745
"""In median absolute residuals."""
_STEP = 1.2
"""About 1 over the share of residuals inside the bend, which makes each step nearly Newton's."""
TOLERANCE, IMPUTED_TOLERANCE = 2e-4, 2e-2
"""The size of the last step, in about standard errors."""
_MOST_STEPS = 2000


def bends(sizes: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """(sites,) where the loss turns linear, from (sites, samples) absolute residuals with 0 at the gaps."""
    ordered, sites = np.sort(sizes, axis=1), np.arange(len(sizes))
    middle = sizes.shape[1] - (counts.astype(int) + 1) / 2
    return (
        (ordered[sites, np.floor(middle).astype(int)] + ordered[sites, np.ceil(middle).astype(int)])
        * _BEND
        / 2
    )


def clipped(residuals: np.ndarray, bend: np.ndarray) -> np.ndarray:
    """Huber's psi, for (..., sites) residuals."""
    pulls = np.minimum(residuals, bend)
    return np.maximum(pulls, -bend, out=pulls)


def inliers(pulls: np.ndarray, residuals: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """(sites,) how many of the (samples, sites) residuals are not clipped; at least 1."""
    return np.maximum(counts - np.count_nonzero(pulls != residuals, axis=0), 1)


def converge(
    batch: Batch, start: np.ndarray, inverse: np.ndarray, tolerance: float, penalty: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The (p, sites) coefficients, the (sites,) bends, and whether each fit is still moving.

    Each step is least squares on the clipped residuals, through one (p, p) `inverse` of X' X for all sites.
    """
    stack, complete = batch.stack, batch.stack.complete
    coefficients, active = start.copy(), np.arange(start.shape[1])
    found, moving = np.zeros(len(active)), np.zeros(len(active), bool)
    values, weighted = stack.spread(batch.values), batch.present is not None or complete < len(batch.values)
    for steps in range(_MOST_STEPS, 0, -1):
        residuals = stack.predict(now := coefficients[:, active])
        np.subtract(values, residuals, out=residuals)
        sizes = np.abs(residuals)
        if weighted:
            sizes *= batch.weights
        found[active] = bend = bends(stack.collect(sizes).T.copy(), batch.counts)
        pulls = clipped(residuals, bend)
        if weighted:
            pulls *= batch.weights
        scores = stack.score(pulls) if penalty is None else stack.score(pulls) - penalty @ now
        step = inverse @ scores
        coefficients[:, active] += step * (_STEP if steps > _MOST_STEPS - 50 else 1)
        size = np.sqrt(np.abs(np.einsum("ps,ps->s", step, scores)))
        going = (size > tolerance * bend) & (bend * bend > EXACT)
        if steps == 1 or not going.any():
            moving[active] = going & (size > 0.01 * bend)
            break
        if not going.all():
            active, batch, values = active[going], batch.of(going), values.compress(going, axis=1)
    return coefficients, found, moving


@dataclass(frozen=True)
class Huber:
    terms: int
    errors: Robust
    power: ClassVar[int] = 1

    def fit(self, batch: Batch) -> Fit:
        stack, k, complete = batch.stack, self.terms, batch.stack.complete
        values = stack.spread(batch.values)
        plain = stack.products(batch.present, batch.chances).factor()
        start = plain.solve(stack.score(values * batch.weights))
        tolerance = IMPUTED_TOLERANCE if stack.incomplete.shapes else TOLERANCE
        coefficients, bend, moving = converge(batch, start, stack.inverse, tolerance)

        residuals = values - stack.predict(coefficients)
        pulls = clipped(residuals, bend)
        # Only the inliers curve the loss. The others keep a trace of weight, so that no column is lost.
        curvature = batch.weights * np.where(pulls == residuals, 1, 1e-7)
        factor = stack.products(stack.collect(curvature), curvature[complete:]).factor()
        equations = Estimating(batch, plain, stack.predict(factor.last(k)), pulls)
        estimable = plain.kept[:, -k:].all(axis=1) & factor.kept[:, -k:].all(axis=1)
        note = notes(batch.counts - plain.rank, estimable, bend * bend <= EXACT)
        note[moving & (note == FITTED)] = NOT_CONVERGED
        return Fit(coefficients[-k:].T, self.errors.of(equations), equations.influence, note)
