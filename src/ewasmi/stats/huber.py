"""Huber's regression on orthonormal designs. The first axis is the design, and the second its sites."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

HUBER_K = 1.345
_NORMAL_MAD = 0.6745
_STEP = 1.2
"""About 1 over the share of residuals inside the bend, which makes each step nearly Newton's."""
_TOLERANCE = 2e-4
"""The size of the last step, in about standard errors."""
_MOST_STEPS = 2000


@dataclass(frozen=True)
class HuberFit:
    change: np.ndarray
    """(designs, sites, p) in the coefficients."""
    residuals: np.ndarray
    bend: np.ndarray
    """(designs, sites) the residual beyond which a sample pulls no harder."""
    moving: np.ndarray
    """(designs, sites) whether the fit has not converged."""

    @cached_property
    def pulls(self) -> np.ndarray:
        """The residuals, held within the bend."""
        return np.minimum(np.maximum(self.residuals, -self.bend[..., None]), self.bend[..., None])


def huber(units: np.ndarray, residuals: np.ndarray, present: np.ndarray, floor: np.ndarray) -> HuberFit:
    """Move from these residuals to the fit that `MASS::rlm` converges to: Huber's psi, with the MAD as scale.

    Each step is least squares on the clipped residuals, so the design is never factored again. Single
    precision serves, as only the change from the start is found here.

    Parameters
    ----------
    units
        (designs, p, samples)
    residuals
        (designs, sites, samples); 0 for the samples that a design lacks.
    present
        (designs, samples)
    floor
        (designs, sites) the sum of squares that is rounding error.
    """
    (designs, sites, samples), p = residuals.shape, units.shape[1]
    units, current = units.astype(np.float32), residuals.reshape(-1, samples).astype(np.float32)
    # Half the samples that a design lacks count as huge, so that every site's median has the same rank.
    counts, half = present.sum(axis=1, keepdims=True), samples // 2
    padding = np.float32(1e15) * (~present & ((~present).cumsum(axis=1) > half - counts // 2))
    odd, least = (counts % 2 == 1).repeat(sites), np.sqrt(floor / np.maximum(counts, 1)).ravel()
    final, change, bends = (np.zeros((len(current), *size), np.float32) for size in ([samples], [p], []))
    active, moving = np.arange(len(current)), np.zeros(len(current), bool)
    # Settled sites keep their places in the products, so that no design's rounding depends on the others.
    laid_out, padded = current, padding.any()
    places: slice | np.ndarray = slice(None)
    for steps in range(_MOST_STEPS, 0, -1):
        sizes = np.abs(current)
        if padded:
            sizes += padding[active // sites]
        sizes.partition(half, axis=1)
        upper = sizes[:, half]
        bend = (upper + np.where(odd, upper, sizes[:, :half].max(axis=1))) * (HUBER_K / _NORMAL_MAD / 2)
        pulls = np.minimum(np.maximum(current, -bend[:, None], out=sizes), bend[:, None], out=sizes)
        if len(pulls) < len(laid_out):
            laid_out[places] = pulls
        else:
            laid_out = pulls
        step = _STEP * (laid_out.reshape(-1, sites, samples) @ units.mT)
        current -= (step @ units).reshape(-1, samples)[places]
        step = step.reshape(-1, p)[places]
        change[active] += step
        size = np.sqrt(np.vecdot(step, step))
        going = (size > _TOLERANCE * bend) & (bend > least)
        if steps == 1:
            moving[active], going[:] = going & (size > 0.01 * bend), False
        if not going.all():
            final[active], bends[active] = current, bend
            if not going.any():
                break
            active, current, odd, least = active[going], current[going], odd[going], least[going]
            design, site = np.divmod(np.arange(len(laid_out))[places][going], sites)
            live = np.bincount(design, minlength=len(units)) > 0
            if not live.all():
                units, laid_out = units[live], laid_out[: live.sum() * sites]
            places = (live.cumsum()[design] - 1) * sites + site if len(site) < len(laid_out) else slice(None)
    return HuberFit(*(a.reshape(designs, sites, *a.shape[1:]) for a in (change, final, bends, moving)))


def through_inliers(units: np.ndarray, fit: HuberFit, to_terms: np.ndarray) -> np.ndarray:
    """(designs, sites, k, k) the HC0 covariance of `to_terms` (designs, k, k) times the last coefficients."""
    (designs, sites, samples), p, k = fit.residuals.shape, units.shape[1], to_terms.shape[-1]
    # Only the inliers curve the loss. As the units are orthonormal, the few outliers are taken from I.
    fits, outliers = np.divmod(np.flatnonzero(fit.pulls != fit.residuals), samples)
    by_sample, outliers = np.ascontiguousarray(units.mT).reshape(-1, p), fits // sites * samples + outliers
    bounds = fits.searchsorted(np.arange(designs * sites + 1)).tolist()
    each_fit = (by_sample.take(outliers[start:stop], axis=0) for start, stop in pairwise(bounds))
    lost = np.array([rows.T.dot(rows) for rows in each_fit])
    bread = (1 + 1e-10) * np.eye(p) - lost.reshape(designs, sites, p, p)
    influence = np.linalg.solve(bread, (np.eye(p)[:, -k:] @ to_terms.mT).reshape(designs, 1, p, k))
    # Every sample pulls on the fit.
    pulled = (influence.mT.reshape(designs, -1, p) @ units).reshape(designs, sites, k, samples)
    pulled *= fit.pulls[:, :, None]
    return np.vecdot(pulled[:, :, None], pulled[:, :, :, None])
