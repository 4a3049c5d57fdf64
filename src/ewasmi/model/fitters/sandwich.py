"""Standard errors that come from each sample's own residual (MacKinnon and White 1985)."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ewasmi.model.fitters.protocol import Batch, Errors
from ewasmi.model.stack import Factor
from ewasmi.stats.linalg import cross

_LEAST_SHARE = 0.8


@dataclass(frozen=True)
class Estimating:
    """The solved estimating equations of some sites."""

    batch: Batch
    factor: Factor
    """Of their derivative."""
    levers: np.ndarray
    """(terms, rows, sites or 1) how far a row's pull moves each estimate."""
    pulls: np.ndarray
    """(rows, sites) the residuals, clipped in a robust fit."""
    weights: np.ndarray | float = 1.0
    """(rows, 1) of weighted least squares."""

    @property
    def influence(self) -> np.ndarray:
        """As that of `Fit`."""
        complete = self.batch.stack.complete
        return self.levers[:, complete:] * self.pulls[complete:]


class Robust(Protocol):
    def of(self, equations: Estimating) -> Errors: ...


@dataclass(frozen=True)
class Sandwich:
    kind: str
    """HC0 to HC3."""
    floored: bool
    """Whether to hold the errors to most of what a common variance gives. Those of a rare level come from a
    few residuals, and are often far too small."""

    def of(self, equations: Estimating) -> Errors:
        batch, levers = equations.batch, equations.levers
        df = np.maximum(batch.counts - equations.factor.rank, 1)
        squares = batch.weights * equations.pulls**2
        common = _LEAST_SHARE * squares.sum(axis=0) / df
        if self.kind == "HC1":
            squares *= batch.counts / df
        elif self.kind != "HC0":
            room = np.maximum(1 - equations.weights * equations.factor.leverage(batch.stack), 1e-8)
            # An unlikely completion is far from the data, and is not among them either.
            room[batch.stack.complete :] = np.maximum(room[batch.stack.complete :], 0.25)
            squares /= room if self.kind == "HC2" else room * room
        least = cross(levers * batch.weights, levers) * common[:, None, None] if self.floored else None
        return Errors(cross(levers * squares, levers), df[:, None], least)
