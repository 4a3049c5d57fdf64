"""Fitting a block of sites in the imputed data sets."""

from dataclasses import dataclass

import numpy as np

from ewasmi.ewas.sites import Block
from ewasmi.stats.least_squares import Design, least_squares
from ewasmi.stats.moments import CONSTANT, TOO_FEW, blank, summarise
from ewasmi.stats.sandwich import sandwich

WORKING_VALUES = 1_000_000
"""Sites that each need arrays of their own are fitted in turns, of about this many values."""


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
        """Each site's moments, given each target's (1 or sites, missing, imputations) values."""
        values, present, imputed = block.values, block.present, self._fill(imputations)
        if len(self.samples) < values.shape[1]:
            values, present = values.take(self.samples, axis=1), present.take(self.samples, axis=1)
        whole = present.all(axis=1)
        moments = blank(len(values), self.terms)
        shared = len(imputed) == 1
        per_site = (len(self.basis) + len(self.known)) * (
            values.shape[1] + len(self.known) * imputed.shape[-1]
        )
        turn = max(WORKING_VALUES // per_site, 1)
        for gappy, sites in enumerate(np.flatnonzero(which) for which in (whole, ~whole)):
            together = shared and not gappy
            step = len(values) if together and self.kind == "least_squares" else turn
            for start in range(0, len(sites), step):
                some = slice(None) if len(values) == len(sites) <= step else sites[start : start + step]
                design = Design(
                    self.basis, self.known, self.rows, imputed if shared else imputed[some], self.terms
                )
                inputs = design, values[some][None] if together else values[some][:, None]
                has = present[some] if gappy else None
                if self.kind == "least_squares":
                    moments[some] = summarise(least_squares(*inputs, has), block.unit[some])
                else:
                    moments[some] = summarise(
                        sandwich(*inputs, has, self.kind, self.weights), block.unit[some]
                    )
        moments["n"] = values.shape[1] if whole.all() else present.sum(axis=1)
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
