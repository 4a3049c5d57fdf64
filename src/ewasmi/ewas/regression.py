"""Fitting a block of sites in the imputed data sets."""

from dataclasses import dataclass

import numpy as np

from ewasmi.ewas.sites import Block
from ewasmi.stats.least_squares import Design, least_squares
from ewasmi.stats.moments import CONSTANT, TOO_FEW, summarise
from ewasmi.stats.sandwich import sandwich


@dataclass(frozen=True)
class Gap:
    """Where one target's imputations go in the design."""

    target: int
    column: int
    levels: int
    centre: float
    positions: np.ndarray
    """Its missing samples, as positions among the incomplete rows."""


@dataclass(frozen=True)
class Regression:
    """Each site's model. See `Design` for the arrays."""

    samples: np.ndarray
    """The samples that are used."""
    basis: np.ndarray
    known: np.ndarray
    rows: np.ndarray
    partial: np.ndarray
    """(c, rows) what is known in the incomplete rows."""
    gaps: tuple[Gap, ...]
    terms: int
    kind: str
    """`least_squares`, or a kind of `sandwich`."""
    weights: np.ndarray

    def fit(self, block: Block, imputations: list[np.ndarray]) -> np.ndarray:
        """Each site's moments, given each target's (groups, missing, imputations) values.

        The sites are that many groups of one size, in order.
        """
        values, present, imputed = block.values, block.present, self._fill(imputations)
        if len(self.samples) < values.shape[1]:
            values, present = values.take(self.samples, axis=1), present.take(self.samples, axis=1)
        design = Design(self.basis, self.known, self.rows, imputed, self.terms)
        grouped = values.reshape(len(imputed), -1, len(self.samples))
        if self.kind == "least_squares":
            fits = least_squares(design, grouped, present.reshape(grouped.shape))
        else:
            fits = sandwich(design, grouped, present.reshape(grouped.shape), self.kind, self.weights)
        moments = summarise(fits, block.unit)
        moments["n"] = values.shape[1] if present.all() else np.count_nonzero(present, axis=1)
        if not block.unit.all():
            moments["note"][block.unit == 0] = np.where(moments["n"] > 1, CONSTANT, TOO_FEW)[block.unit == 0]
        return moments

    def _fill(self, imputations: list[np.ndarray]) -> np.ndarray:
        """(groups, c, rows, imputations)"""
        groups, _, count = imputations[0].shape if imputations else (1, 0, 1)
        imputed = np.empty((groups, *self.partial.shape, count))
        imputed[:] = self.partial[..., None]
        for gap in self.gaps:
            values = imputations[gap.target][:, None]
            drawn = values == np.arange(1, gap.levels)[:, None, None] if gap.levels else values - gap.centre
            where = slice(None) if len(gap.positions) == len(self.rows) else gap.positions
            imputed[:, gap.column : gap.column + drawn.shape[1], where] = drawn
        return imputed
