"""What every regression is given, and what it gives back."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Protocol

import numpy as np

from ewasmi.model.stack import Stack
from ewasmi.stats.moments import blank, root_statistics


@dataclass(frozen=True)
class Batch:
    """Some sites, with the samples in the order of their stack."""

    stack: Stack
    values: np.ndarray
    """(samples, sites) standardised; 0 where missing."""
    present: np.ndarray | None
    """(samples, sites) 1 or 0; None if no value is missing."""
    chances: np.ndarray
    """(incomplete rows, sites or 1) of each completion; 0 for a sample that a site lacks."""

    @cached_property
    def counts(self) -> np.ndarray:
        """(sites or 1,) the samples with a value."""
        return np.array([len(self.values)]) if self.present is None else self.present.sum(axis=0)

    @cached_property
    def weights(self) -> np.ndarray:
        """(rows, sites or 1) of every row of the stack."""
        complete, sites = self.stack.complete, self.chances if self.present is None else self.present
        weights = np.empty((len(self.stack.columns), sites.shape[1]))
        weights[:complete] = 1 if self.present is None else self.present[:complete]
        weights[complete:] = self.chances
        return weights

    def of(self, sites: np.ndarray) -> Batch:
        """The sites of this mask."""
        present = None if self.present is None else self.present.compress(sites, axis=1)
        chances = self.chances if self.chances.shape[1] == 1 else self.chances.compress(sites, axis=1)
        return Batch(self.stack, self.values.compress(sites, axis=1), present, chances)


@dataclass(frozen=True)
class Errors:
    """The uncertainty that complete data would leave."""

    covariance: np.ndarray
    """(sites, terms, terms)"""
    df: np.ndarray
    """(sites or 1, tests or 1)"""
    least: np.ndarray | None = None
    """A covariance below which this one is not believed."""


@dataclass(frozen=True)
class Fit:
    estimate: np.ndarray
    """(sites, terms)"""
    errors: Errors
    influence: np.ndarray
    """(terms, incomplete rows, sites) what each completion adds to the estimate, if it is the one drawn."""
    note: np.ndarray
    """(sites,) an index into NOTES."""
    variance: np.ndarray | float = 0.0
    """(sites,) of the residuals, for plain least squares."""

    def moments(self, contrasts: np.ndarray, between: np.ndarray | float) -> np.ndarray:
        """The sites' records, given the (sites, terms, terms) covariance between imputations."""
        moments, errors = blank(len(self.estimate), contrasts), self.errors
        moments["estimate"], moments["within"], moments["between"] = self.estimate, errors.covariance, between
        moments["df"], moments["variance"], moments["note"] = errors.df, self.variance, self.note
        if errors.least is not None:
            own, most = (
                root_statistics(contrasts, self.estimate, one + between)
                for one in (errors.covariance, errors.least)
            )
            np.divide(most, own, out=moments["credit"], where=(most < own) & (most > 0))
        return moments


class Fitter(Protocol):
    power: ClassVar[int]
    """Of methylation's unit in a coefficient: 1 if it is the outcome, and -1 if it is the predictor."""

    def fit(self, batch: Batch) -> Fit: ...
