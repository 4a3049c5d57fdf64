"""The interface of a site model, P(y | x, z), which the imputation and the tail correction both use."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ewasmi.model.fitters.protocol import Batch


@dataclass(frozen=True)
class Evidence:
    """The likelihood that some sites give each completion, and what the between-imputation variance needs."""

    loss: np.ndarray
    """(incomplete rows, sites) minus the log-likelihood."""
    pulls: np.ndarray
    """(incomplete rows, sites) the log-likelihood's derivative with respect to the row's fitted value."""
    stiffness: np.ndarray
    """(incomplete samples or 1, sites) the rate at which a pull falls as its unit's fitted values rise."""
    unexplained: np.ndarray
    """(sites,) the residual variance that the gaps add to an incomplete sample."""
    root: np.ndarray
    """R, where R'R is the coefficients' covariance. It is (sites, p, p), or (sites, p) if it is diagonal."""
    room: np.ndarray
    """(sites or 1,) the variance of a residual over that of the true error, which is below 1 because the
    model was fitted to the same samples."""
    linear: Callable[[], tuple[np.ndarray, np.ndarray]] | None = None
    """Returns `LinearTest.estimate` and its (sites, terms, terms) covariance, which bound the
    between-imputation variance. If it is None, there is no bound."""


@dataclass(frozen=True)
class LinearTest:
    """An estimate of the exposure's effects that is linear in the site, so its null distribution is known.

    To whiten a site is to transform it so that its errors are uncorrelated and have equal variance.
    """

    estimate: np.ndarray
    """(sites, terms)"""
    fitted: np.ndarray
    """(sites, terms, samples) the weights of the whitened site's values in the estimate."""
    weights: np.ndarray
    """`fitted`, plus any part of the analysis's own weights that the site model's design does not span."""
    residuals: np.ndarray
    """(sites, samples) the whitened residuals, with 0 where the site has no value."""
    counts: np.ndarray
    """(sites,) the number of residuals that are not missing."""
    df: np.ndarray
    """(sites,) the residual degrees of freedom."""
    complete: int
    """This many leading samples were whitened with one estimated variance, and the rest with another."""


class SiteModel(Protocol):
    def evidence(self, batch: Batch) -> Evidence:
        """Fit the model to the batch's sites, and return the likelihood of each completion."""

    def linear_test(self, batch: Batch) -> LinearTest:
        """Fit the model to the batch's sites, and return what the tail correction's second test needs."""
