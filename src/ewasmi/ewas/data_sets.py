"""Fitting each site's regression in every imputed data set, for the methods that draw data sets."""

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
    """The place in the design where one target's imputed values go."""

    target: int
    """The target's index in the imputation model."""
    column: int
    """The index of its first column among the c columns."""
    levels: int
    """Its number of levels, or 0 if it is continuous."""
    centre: float
    """The value that is subtracted from a continuous target to give its column."""
    positions: np.ndarray
    """The samples that lack it, as positions among the incomplete samples."""


@dataclass(frozen=True)
class DataSets:
    """The parts of the design that all the imputed data sets share."""

    samples: np.ndarray
    """(samples,) indices into the cohort, with the complete samples first."""
    basis: np.ndarray
    """(f, samples) orthonormal rows that span the intercept and the complete confounders."""
    known: np.ndarray
    """(c, samples) the other columns, with the exposure's last. They are 0 in the incomplete samples."""
    partial: np.ndarray
    """(c, incomplete samples) those columns in the incomplete samples, with 0 at the gaps."""
    gaps: tuple[Gap, ...]
    fitter: Fitter

    def fit(self, block: Block, imputations: list[np.ndarray], contrasts: np.ndarray) -> np.ndarray:
        """Fit the block's sites in every data set, and return their (sites,) moments.

        `imputations` holds a (groups, missing samples, imputations) array for each target. The block's sites
        are divided in order into that many groups of equal size, and each group has its own data sets.
        """
        imputed = self._fill(imputations)
        moments = blank(len(block.unit), contrasts)
        if not isinstance(self.fitter, LeastSquares) or self.fitter.errors:
            groups = np.arange(len(moments)).reshape(len(imputed), -1)
            for columns, sites in zip(imputed, groups, strict=True):
                self._one_step_each(columns, block, sites[block.unit[sites] > 0], contrasts, moments)
            return moments
        rows = np.arange(len(self.samples) - self.partial.shape[1], len(self.samples))
        values, present = (
            one.take(self.samples, axis=1).reshape(len(imputed), -1, len(self.samples))
            for one in (block.values, block.present)
        )
        design = Design(self.basis, self.known, rows, imputed, contrasts.shape[1])
        fits = least_squares(design, values, present)
        average(moments, fits.estimate, fits.wald, contrasts)
        moments["within"], moments["df"], moments["variance"] = fits.within, fits.df[:, None], fits.variance
        moments["note"] = fits.note
        return moments

    def _one_step_each(
        self, imputed: np.ndarray, block: Block, sites: np.ndarray, contrasts: np.ndarray, moments: np.ndarray
    ) -> None:
        """Fill in the `moments` of these sites, for a regression other than ordinary least squares.

        One regression is fitted to all the data sets, stacked with equal weights. Each data set's estimate is
        then one Newton step from that fit. `imputed` is (c, incomplete samples, imputations).
        """
        (c, rows, count), k = imputed.shape, contrasts.shape[1]
        complete = len(self.samples) - rows
        columns = np.concatenate([self.known.T[:complete], imputed.reshape(c, -1).T])
        prior = np.r_[np.ones(complete), np.full(rows * count, 1 / count)][:, None]
        stack = Stack(self.basis.T, columns, ((complete, 1, 1), (rows, count, 1)), prior)
        for some, batch in Turns(self.samples, stack, k * len(columns), 0).of(block, sites):
            fit = self.fitter.fit(batch)
            influence = (fit.influence * (batch.chances > 0)).reshape(k, rows, count, -1)
            moves = influence.sum(axis=1).transpose(2, 0, 1)
            estimates = fit.estimate[..., None] + moves - moves.mean(axis=2, keepdims=True)
            averaged = blank(len(some), contrasts)
            wald = np.nan_to_num(quadratic_form(estimates.mT, fit.errors.covariance[:, None]))
            average(averaged, estimates, wald, contrasts)
            combined = replace(fit, estimate=averaged["estimate"]).moments(contrasts, averaged["between"])
            for name in ("chance", "wald", "root_wald_variance"):
                combined[name] = averaged[name]
            moments[some] = combined

    def _fill(self, imputations: list[np.ndarray]) -> np.ndarray:
        """Return the (groups, c, incomplete samples, imputations) columns with their gaps filled in."""
        groups, _, count = imputations[0].shape
        imputed = np.empty((groups, *self.partial.shape, count))
        imputed[:] = self.partial[..., None]
        for gap in self.gaps:
            values = imputations[gap.target][:, None]
            drawn = values == np.arange(1, gap.levels)[:, None, None] if gap.levels else values - gap.centre
            where = slice(None) if len(gap.positions) == self.partial.shape[1] else gap.positions
            imputed[:, gap.column : gap.column + drawn.shape[1], where] = drawn
        return imputed
