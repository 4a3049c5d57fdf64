"""Huber's regression, with the median absolute residual as its scale: what `MASS::rlm` converges to."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ewasmi.model.fitters.protocol import Batch, Fit
from ewasmi.model.fitters.sandwich import Estimating, Robust
from ewasmi.stats.moments import EXACT, FITTED, NOT_CONVERGED, notes

_BEND = 1.345 / 0.6745
"""The point at which the loss turns from quadratic to linear, in median absolute residuals."""
_STEP = 1.2
"""Steps are lengthened by about 1 over the share of unclipped residuals, which makes them nearly Newton's."""
TOLERANCE, IMPUTED_TOLERANCE = 2e-4, 2e-2
"""A fit stops at a step of roughly this many standard errors. The second applies with imputed values."""
_MOST_STEPS = 2000


def bends(sizes: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return each site's (sites,) clipping point, which is 1.345 times its MAD scale.

    Parameters
    ----------
    sizes
        (sites, samples) absolute residuals; 0 where the site has no value.
    counts
        (sites or 1,) the number of samples with a value.
    """
    ordered, sites = np.sort(sizes, axis=1), np.arange(len(sizes))
    middle = sizes.shape[1] - (counts.astype(int) + 1) / 2
    below, above = ordered[sites, np.floor(middle).astype(int)], ordered[sites, np.ceil(middle).astype(int)]
    return (below + above) * _BEND / 2


def clipped(residuals: np.ndarray, bend: np.ndarray) -> np.ndarray:
    """Return Huber's psi: the (..., sites) residuals, clipped to within the (sites,) `bend` of zero."""
    pulls = np.minimum(residuals, bend)
    return np.maximum(pulls, -bend, out=pulls)


def inliers(pulls: np.ndarray, residuals: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return the (sites,) number of unclipped residuals, or 1 if there is none.

    `residuals` is (samples, sites), and `pulls` is the same after `clipped`.
    """
    return np.maximum(counts - np.count_nonzero(pulls != residuals, axis=0), 1)


def converge(
    batch: Batch, start: np.ndarray, inverse: np.ndarray, tolerance: float, penalty: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Iterate every site's fit until its steps are below the tolerance.

    Each step is a least squares fit to the clipped residuals, so one matrix serves all sites and steps.

    Parameters
    ----------
    start
        (p, sites) the coefficients to begin from.
    inverse
        (p, p) the inverse of X' X.
    penalty
        (p, p) a ridge penalty, if any.

    Returns
    -------
    coefficients
        (p, sites)
    bends
        (sites,) the last clipping points.
    unconverged
        (sites,) true where the fit ran out of steps.
    """
    stack, complete = batch.stack, batch.stack.complete
    coefficients, active = start.copy(), np.arange(start.shape[1])
    last_bends, unconverged = np.zeros(len(active)), np.zeros(len(active), bool)
    values, weighted = stack.spread(batch.values), batch.present is not None or complete < len(batch.values)
    for steps in range(_MOST_STEPS, 0, -1):
        residuals = stack.predict(now := coefficients[:, active])
        np.subtract(values, residuals, out=residuals)
        sizes = np.abs(residuals)
        if weighted:
            sizes *= batch.weights
        last_bends[active] = bend = bends(stack.collect(sizes).T.copy(), batch.counts)
        pulls = clipped(residuals, bend)
        if weighted:
            pulls *= batch.weights
        scores = stack.score(pulls) if penalty is None else stack.score(pulls) - penalty @ now
        step = inverse @ scores
        coefficients[:, active] += step * (_STEP if steps > _MOST_STEPS - 50 else 1)
        size = np.sqrt(np.abs(np.einsum("ps,ps->s", step, scores)))
        going = (size > tolerance * bend) & (bend * bend > EXACT)
        if steps == 1 or not going.any():
            unconverged[active] = going & (size > 0.01 * bend)
            break
        if not going.all():
            active, batch, values = active[going], batch.of(going), values.compress(going, axis=1)
    return coefficients, last_bends, unconverged


@dataclass(frozen=True)
class Huber:
    """The `Fitter` for `regression: robust`. The last `terms` columns of the design are the exposure's."""

    terms: int
    errors: Robust
    power: ClassVar[int] = 1

    def fit(self, batch: Batch) -> Fit:
        stack, k, complete = batch.stack, self.terms, batch.stack.complete
        values = stack.spread(batch.values)
        ordinary = stack.products(batch.present, batch.chances).factor()
        start = ordinary.solve(stack.score(values * batch.weights))
        tolerance = IMPUTED_TOLERANCE if stack.incomplete.shapes else TOLERANCE
        coefficients, bend, unconverged = converge(batch, start, stack.inverse, tolerance)

        residuals = values - stack.predict(coefficients)
        pulls = clipped(residuals, bend)
        # The loss has no curvature at a clipped residual. A tiny weight there keeps the design's full rank.
        curvature = batch.weights * np.where(pulls == residuals, 1, 1e-7)
        factor = stack.products(stack.collect(curvature), curvature[complete:]).factor()
        equations = Estimating(batch, ordinary, stack.predict(factor.last(k)), pulls)
        estimable = ordinary.kept[:, -k:].all(axis=1) & factor.kept[:, -k:].all(axis=1)
        note = notes(batch.counts - ordinary.rank, estimable, bend * bend <= EXACT)
        note[unconverged & (note == FITTED)] = NOT_CONVERGED
        return Fit(coefficients[-k:].T, self.errors.of(equations), equations.influence, note)
