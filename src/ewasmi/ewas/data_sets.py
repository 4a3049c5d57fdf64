"""Fitting sites in imputed data sets that were drawn one by one."""

from dataclasses import dataclass, replace

import numpy as np

from ewasmi.ewas.sites import Block
from ewasmi.ewas.turns import Turns
from ewasmi.model.fitters.least_squares import LeastSquares
from ewasmi.model.fitters.protocol import Fitter
from ewasmi.model.stack import Stack
from ewasmi.stats.least_squares import Design, least_squares
from ewasmi.stats.linalg import quadratic_form
from ewasmi.stats.moments import average, blank


@dataclass(frozen=True)
class Gap:
    """Where one target's imputations go in the design."""

    target: int
    column: int
    levels: int
    centre: float
    positions: np.ndarray
    """Its missing samples, as positions among the incomplete ones."""


@dataclass(frozen=True)
class DataSets:
    samples: np.ndarray
    """The cohort's samples, the complete ones first."""
    basis: np.ndarray
    """(f, samples) orthonormal rows that span the intercept and the complete confounders."""
    known: np.ndarray
    """(c, samples) the other columns, the exposure's last; 0 in the incomplete samples."""
    partial: np.ndarray
    """(c, incomplete samples) what is known of them there."""
    gaps: tuple[Gap, ...]
    fitter: Fitter

    def fit(self, block: Block, imputations: list[np.ndarray], contrasts: np.ndarray) -> np.ndarray:
        """Each site's moments, given each target's (groups, missing, imputations) values.

        The sites are that many groups of one size, in order.
        """
        imputed, moments = self._fill(imputations), blank(len(block.unit), contrasts)
        if not isinstance(self.fitter, LeastSquares) or self.fitter.errors:
            for own, sites in zip(imputed, np.arange(len(moments)).reshape(len(imputed), -1), strict=True):
                self._one_step_each(own, block, sites[block.unit[sites] > 0], contrasts, moments)
            return moments
        rows = np.arange(len(self.samples) - self.partial.shape[1], len(self.samples))
        values, present = (
            one.take(self.samples, axis=1).reshape(len(imputed), -1, len(self.samples))
            for one in (block.values, block.present)
        )
        fits = least_squares(
            Design(self.basis, self.known, rows, imputed, contrasts.shape[1]), values, present
        )
        average(moments, fits.estimate, fits.wald, contrasts)
        moments["within"], moments["df"], moments["variance"] = fits.within, fits.df[:, None], fits.variance
        moments["note"] = fits.note
        return moments

    def _one_step_each(
        self, imputed: np.ndarray, block: Block, sites: np.ndarray, contrasts: np.ndarray, moments: np.ndarray
    ) -> None:
        """Fit all the data sets at once, and take one Newton step from there to each."""
        (c, rows, count), k = imputed.shape, contrasts.shape[1]
        complete = len(self.samples) - rows
        columns = np.concatenate([self.known.T[:complete], imputed.reshape(c, -1).T])
        prior = np.r_[np.ones(complete), np.full(rows * count, 1 / count)][:, None]
        stack = Stack(self.basis.T, columns, ((complete, 1, 1), (rows, count, 1)), prior)
        for some, batch in Turns(self.samples, stack, k * len(columns), 0).of(block, sites):
            fit = self.fitter.fit(batch)
            moves = (
                (fit.influence * (batch.chances > 0))
                .reshape(k, rows, count, -1)
                .sum(axis=1)
                .transpose(2, 0, 1)
            )
            estimates = fit.estimate[..., None] + moves - moves.mean(axis=2, keepdims=True)
            own = blank(len(some), contrasts)
            average(
                own,
                estimates,
                np.nan_to_num(quadratic_form(estimates.mT, fit.errors.covariance[:, None])),
                contrasts,
            )
            whole = replace(fit, estimate=own["estimate"]).moments(contrasts, own["between"])
            for name in ("chance", "wald", "root_wald_variance"):
                whole[name] = own[name]
            moments[some] = whole

    def _fill(self, imputations: list[np.ndarray]) -> np.ndarray:
        """(groups, c, incomplete samples, imputations)"""
        groups, _, count = imputations[0].shape
        imputed = np.empty((groups, *self.partial.shape, count))
        imputed[:] = self.partial[..., None]
        for gap in self.gaps:
            values = imputations[gap.target][:, None]
            drawn = values == np.arange(1, gap.levels)[:, None, None] if gap.levels else values - gap.centre
            where = slice(None) if len(gap.positions) == self.partial.shape[1] else gap.positions
            imputed[:, gap.column : gap.column + drawn.shape[1], where] = drawn
        return imputed
