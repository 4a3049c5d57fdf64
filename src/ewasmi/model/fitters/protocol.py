"""The interface of a regression: a `Fitter` takes a `Batch` of sites and returns a `Fit`."""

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
    """(samples, sites) the standardised values, with 0 where one is missing."""
    present: np.ndarray | None
    """(samples, sites) 1 where there is a value and 0 elsewhere, or None if no value is missing."""
    chances: np.ndarray
    """(incomplete rows, sites or 1) each completion's probability, or 0 if the site lacks that sample."""

    @cached_property
    def counts(self) -> np.ndarray:
        """The (sites or 1,) number of samples that have a value."""
        return np.array([len(self.values)]) if self.present is None else self.present.sum(axis=0)

    @cached_property
    def weights(self) -> np.ndarray:
        """The (rows, sites or 1) weight of each row: its probability, or 0 if the site lacks its sample."""
        complete = self.stack.complete
        sites = self.chances if self.present is None else self.present
        weights = np.empty((len(self.stack.columns), sites.shape[1]))
        weights[:complete] = 1 if self.present is None else self.present[:complete]
        weights[complete:] = self.chances
        return weights

    def of(self, sites: np.ndarray) -> Batch:
        """Return the batch of the sites that this (sites,) mask selects."""
        present = None if self.present is None else self.present.compress(sites, axis=1)
        chances = self.chances if self.chances.shape[1] == 1 else self.chances.compress(sites, axis=1)
        return Batch(self.stack, self.values.compress(sites, axis=1), present, chances)


@dataclass(frozen=True)
class Errors:
    """The within-imputation covariance and degrees of freedom, which are those of complete data."""

    covariance: np.ndarray
    """(sites, terms, terms)"""
    df: np.ndarray
    """(sites or 1, tests or 1) the degrees of freedom."""
    least: np.ndarray | None = None
    """(sites, terms, terms) a floor on the covariance, if any. No test may be more significant than it would
    be with this covariance."""


@dataclass(frozen=True)
class Fit:
    """The regressions of a batch's sites."""

    estimate: np.ndarray
    """(sites, terms)"""
    errors: Errors
    influence: np.ndarray
    """(terms, incomplete rows, sites) what each completion adds to the estimate, if it is the one drawn."""
    note: np.ndarray
    """(sites,) an index into NOTES."""
    variance: np.ndarray | float = 0.0
    """(sites,) the residual variance, for ordinary least squares."""

    def moments(self, contrasts: np.ndarray, between: np.ndarray | float) -> np.ndarray:
        """Return the (sites,) moments, given the (sites, terms, terms) between-imputation covariance.

        Where `errors.least` gives a test a smaller statistic, the test's `credit` is lowered to match.
        """
        moments, errors = blank(len(self.estimate), contrasts), self.errors
        moments["estimate"], moments["within"], moments["between"] = self.estimate, errors.covariance, between
        moments["df"], moments["variance"], moments["note"] = errors.df, self.variance, self.note
        if errors.least is not None:
            statistic = root_statistics(contrasts, self.estimate, errors.covariance + between)
            most = root_statistics(contrasts, self.estimate, errors.least + between)
            np.divide(most, statistic, out=moments["credit"], where=(most < statistic) & (most > 0))
        return moments


class Fitter(Protocol):
    power: ClassVar[int]
    """The power of methylation's unit in a coefficient: 1 if it is the outcome, and -1 if it is a
    predictor."""

    def fit(self, batch: Batch) -> Fit:
        """Fit the regression to each of the batch's sites, with the rows weighted by `batch.weights`."""
