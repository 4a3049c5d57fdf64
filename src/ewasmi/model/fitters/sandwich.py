"""Heteroscedasticity-consistent (sandwich) standard errors, HC0 to HC3 (MacKinnon and White 1985)."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ewasmi.model.fitters.protocol import Batch, Errors
from ewasmi.model.stack import Factor
from ewasmi.stats.linalg import cross

_LEAST_SHARE = 0.8
"""The floor on a sandwich variance, as a share of what a common residual variance would give."""


@dataclass(frozen=True)
class Estimating:
    """The estimating equations X' W psi(residuals) = 0 of some sites, at their solution."""

    batch: Batch
    factor: Factor
    """The factored X' W X."""
    levers: np.ndarray
    """(terms, rows, sites or 1) the change in each estimate for a unit change in a row's pull."""
    pulls: np.ndarray
    """(rows, sites) psi: the residuals, which are clipped in a robust fit."""
    weights: np.ndarray | float = 1.0
    """(rows, 1) the weights of weighted least squares, or 1."""

    @property
    def influence(self) -> np.ndarray:
        """The (terms, incomplete rows, sites) amount that each completion adds to the estimate."""
        complete = self.batch.stack.complete
        return self.levers[:, complete:] * self.pulls[complete:]


class Robust(Protocol):
    """A way to get standard errors from the residuals themselves."""

    def of(self, equations: Estimating) -> Errors:
        """Return each site's covariance and degrees of freedom."""


@dataclass(frozen=True)
class Sandwich:
    """Sandwich errors for independent samples."""

    kind: str
    """HC0 to HC3."""
    floored: bool
    """Whether to give a floor on the covariance, as `Errors.least`. A rare level's sandwich variance rests on
    a few residuals, and is often far too small."""

    def of(self, equations: Estimating) -> Errors:
        batch, levers = equations.batch, equations.levers
        df = np.maximum(batch.counts - equations.factor.rank, 1)
        squares = batch.weights * equations.pulls**2
        common = _LEAST_SHARE * squares.sum(axis=0) / df
        if self.kind == "HC1":
            squares *= batch.counts / df
        elif self.kind != "HC0":
            shrinkage = np.maximum(1 - equations.weights * equations.factor.leverage(batch.stack), 1e-8)
            # An unlikely completion can have a leverage near 1, though it has almost no weight in the fit.
            shrinkage[batch.stack.complete :] = np.maximum(shrinkage[batch.stack.complete :], 0.25)
            squares /= shrinkage if self.kind == "HC2" else shrinkage * shrinkage
        floor = cross(levers * batch.weights, levers) * common[:, None, None] if self.floored else None
        return Errors(cross(levers * squares, levers), df[:, None], floor)
