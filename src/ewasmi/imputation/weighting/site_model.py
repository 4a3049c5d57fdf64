"""The site model for unrelated samples: a linear regression on the design of `calibration.py`.

Under a normal likelihood, an outlying value would all but decide its sample's completion, and a null site
could then confirm its own chance effect. So the completions are weighted by Huber's loss, which bounds an
outlier's say. The loss is divided by E[psi(e) g(e)] / E[g'(e)], where psi is its derivative and g is the
analysis's own (the identity, for least squares). With that scale, the bound dilutes no effect.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ewasmi.imputation.weighting.calibration import Calibration
from ewasmi.imputation.weighting.protocol import Evidence, LinearTest
from ewasmi.model.fitters import huber
from ewasmi.model.fitters.protocol import Batch
from ewasmi.model.stack import Stack
from ewasmi.stats.linalg import ridge_whitener, weighted_gram
from ewasmi.stats.moments import EXACT

_BEND = 3
"""Where the loss turns linear, in residual SDs. A robust analysis uses its own bend instead."""
_POOLED = 4
"""The weight, in samples, with which a group's mean square is shrunk towards that of all samples."""


@dataclass(frozen=True)
class _Fit:
    """The site model, fitted to some sites. Arrays are (sites,) unless stated."""

    coefficients: np.ndarray
    """(p, sites)"""
    residuals: np.ndarray
    """(samples, sites) whitened; 0 at the gaps."""
    squares: np.ndarray
    """(2, sites) their sums of squares in the complete samples, and in the incomplete ones."""
    weight: np.ndarray
    """The weight of an incomplete sample. A complete one has 1."""
    root: np.ndarray
    """The whitener of X' W X, shaped as `Evidence.root`."""
    df: np.ndarray
    variance: np.ndarray
    """The residual variance of a complete sample."""
    bend: np.ndarray
    """The residual at which the loss turns linear."""


@dataclass(frozen=True)
class Unrelated:
    """A `SiteModel` with independent residuals. `unrelated` builds it."""

    calibration: Calibration
    robust: bool
    """Whether the analysis is Huber's regression."""
    to_estimate: np.ndarray
    """(terms, p) maps the coefficients to the analysis's estimate, to first order."""
    outside: np.ndarray
    """(terms, samples) the part of that estimate's weights which the design does not span."""

    def evidence(self, batch: Batch) -> Evidence:
        """Return each completion's loss at each site, with the derivatives for the between variance."""
        fit, calibration = self._fit(batch), self.calibration
        residuals, part = fit.residuals, calibration.completed
        # The loss's scale is estimated from all the residuals, whose spread the gaps widen.
        widened = fit.squares.sum(axis=0).clip(EXACT) / (fit.variance * fit.df)
        pulls = huber.clipped(residuals, fit.bend * np.sqrt(widened))
        if self.robust:
            inside = huber.inliers(pulls, residuals, batch.counts)
            scale = np.einsum("ns,ns->s", pulls, pulls).clip(EXACT) / inside
            error = direct = scale * batch.counts**2 / (inside * fit.df)
        else:
            scale = np.einsum("ns,ns->s", pulls, residuals).clip(EXACT) / batch.counts
            error, direct = fit.variance, self._mean_squares(fit.squares, batch)[0] * batch.counts / fit.df
        scale /= widened

        loss = part.predict(calibration.lift @ fit.coefficients)
        for rows, values in zip(
            part.by_unit(loss), part.by_sample(batch.values[calibration.complete :]), strict=True
        ):
            np.subtract(values, rows, out=rows)
        # Huber's loss of a residual e is psi (e - psi / 2). It is built in place.
        pulls = huber.clipped(loss, fit.bend)
        loss -= 0.5 * pulls
        pulls *= 1 / scale
        loss *= pulls
        root = (fit.root.T * np.sqrt(error)).T

        def linear() -> tuple[np.ndarray, np.ndarray]:
            # The complete samples' own variance owes nothing to the estimated effect.
            whitened = root[:, None] * self.to_estimate if root.ndim == 2 else self.to_estimate @ root.mT
            covariance = np.vecdot(whitened[:, None], whitened[:, :, None]) * (direct / error)[:, None, None]
            return (self.to_estimate @ fit.coefficients).T, covariance

        return Evidence(
            loss,
            pulls,
            1 / scale[None],
            calibration.unexplained(fit.coefficients),
            root,
            fit.df / batch.counts,
            linear,
        )

    def linear_test(self, batch: Batch) -> LinearTest:
        """Return the weighted least squares estimate of the exposure's effects, for the tail correction."""
        fit, calibration = self._fit(batch), self.calibration
        if fit.root.ndim == 2:
            solved = self.to_estimate * fit.root[:, None] ** 2
        else:
            solved = self.to_estimate @ fit.root.mT @ fit.root
        scales = np.ones(batch.values.shape) if batch.present is None else batch.present.copy()
        # Each kind of sample is scaled by its observed spread. The fitted weight depends on the estimated
        # effect, and would make a chance effect look stronger.
        residuals, first = fit.residuals, calibration.complete
        squares = self._squares(huber.clipped(residuals, fit.bend)) if self.robust else fit.squares
        whole, lacking = self._mean_squares(squares, batch)
        scales[first:] *= np.sqrt(fit.weight * lacking / whole)
        residuals[first:] *= np.sqrt(whole / lacking)
        fitted, outside = solved @ calibration.design.T * scales.T[:, None], self.outside * scales.T[:, None]
        counts, df, _ = np.broadcast_arrays(batch.counts, fit.df, fit.bend)
        return LinearTest(
            (self.to_estimate @ fit.coefficients).T, fitted, fitted + outside, residuals.T, counts, df, first
        )

    def _squares(self, residuals: np.ndarray) -> np.ndarray:
        """Return the (2, sites) sums of squares of the complete samples, and of the incomplete ones."""
        first = self.calibration.complete
        return np.array(
            [np.einsum("ns,ns->s", rows, rows) for rows in (residuals[:first], residuals[first:])]
        )

    def _mean_squares(self, squares: np.ndarray, batch: Batch) -> np.ndarray:
        """Return the (2, sites) means of those `_squares`, each shrunk a little towards their pool."""
        first = self.calibration.complete
        whole = np.array([first]) if batch.present is None else batch.present[:first].sum(axis=0)
        counts = np.array([whole, batch.counts - whole])
        return (squares + _POOLED * squares.sum(axis=0).clip(EXACT) / batch.counts) / (counts + _POOLED)

    @cached_property
    def _stack(self) -> Stack:
        """The design as a stack with no incomplete rows, which is the form that Huber's regression takes."""
        design = self.calibration.design
        return Stack(design, np.empty((len(design), 0)), ((len(design), 1, 1),), np.ones((len(design), 1)))

    def _fit(self, batch: Batch) -> _Fit:
        """Fit least squares, and again with less weight for the incomplete samples, whose gaps add variance.

        For a robust analysis, the second fit is Huber's regression.
        """
        calibration, values, counts = self.calibration, batch.values, batch.counts
        design, first, share = calibration.design, calibration.complete, calibration.share
        whole, lacking = design[:first].T @ values[:first], design[first:].T @ values[first:]
        incomplete, lost = np.array([len(values) - first]), None
        if batch.present is not None:
            absent = 1 - batch.present
            incomplete, gappy = batch.present[first:].sum(axis=0), np.flatnonzero(absent.any(axis=1))
            lost = [
                weighted_gram(design[rows].T, absent[rows])
                for rows in np.split(gappy, [gappy.searchsorted(first)])
            ]

        def solve(weight: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            """Return the coefficients, the whitener and the df, for this weight of the incomplete samples."""
            sizes, scores = 1 + share * (weight - 1), whole + weight * lacking
            if lost is None:
                return scores / sizes, 1 / np.sqrt(sizes.T), np.maximum(counts - len(share), 1)
            root, rank = ridge_whitener(
                sizes.T[:, None] * np.eye(len(share)) - lost[0] - weight[:, None, None] * lost[1]
            )
            return np.vecmat(np.matvec(root, scores.T), root).T, root, np.maximum(counts - rank, 1)

        weight = np.ones(values.shape[1])
        coefficients, root, df = solve(weight)
        left = np.einsum("ns,ns->s", values, values) - np.einsum("ps,ps->s", coefficients, whole + lacking)
        total, added = left.clip(EXACT) / df, calibration.unexplained(coefficients)
        variance = np.maximum(total - added * incomplete / counts, total / 20)
        if self.robust:
            plain = replace(batch, stack=self._stack, chances=np.empty((0, 1)))
            coefficients, bend, _ = huber.converge(
                plain, coefficients, np.eye(len(share)), huber.IMPUTED_TOLERANCE, calibration.penalty
            )
            bend = bend.clip(EXACT) * np.sqrt(variance / total)
        elif first < len(values):
            coefficients, root, _ = solve(weight := variance / (variance + added))
        residuals = design @ coefficients
        np.subtract(values, residuals, out=residuals)
        if batch.present is not None:
            residuals *= batch.present
        squares = self._squares(residuals)
        if self.robust:
            variance = squares.sum(axis=0) / df * variance / total + EXACT
            return _Fit(coefficients, residuals, squares, weight, root, df, variance, bend)
        # One scoring step of the likelihood in which the two kinds of sample differ by `added`.
        own = (squares[0] + weight**2 * squares[1]) * counts / df - weight**2 * incomplete * added
        variance = np.maximum(own / np.maximum(counts + (weight**2 - 1) * incomplete, 1e-9), variance / 20)
        residuals[first:] *= np.sqrt(weight)
        squares[1] *= weight
        return _Fit(coefficients, residuals, squares, weight, root, df, variance, _BEND * np.sqrt(variance))


def unrelated(calibration: Calibration, stack: Stack, levers: np.ndarray, robust: bool) -> Unrelated:
    """Build the site model for an analysis of `stack`.

    `levers` (terms, rows) are the weights of a null site's values in that analysis's estimate.
    """
    weighted = stack.prior * levers.T
    means, design = stack.collect(weighted), calibration.design
    # A completion's chance rises with its likeness to the site, which adds their covariance times the slopes.
    to_estimate = (
        means.T @ design + weighted[stack.complete :].T @ calibration.departures @ calibration.to_slopes
    )
    return Unrelated(calibration, robust, to_estimate, (means - design @ np.linalg.lstsq(design, means)[0]).T)
