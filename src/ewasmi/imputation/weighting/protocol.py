"""What a model of a site, given the covariates, offers to the imputation and to the tail correction."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ewasmi.model.fitters.protocol import Batch


@dataclass(frozen=True)
class Evidence:
    """What some sites say of the completions. Arrays are (incomplete rows, sites) unless stated."""

    loss: np.ndarray
    """Minus the log-likelihood."""
    pulls: np.ndarray
    """The log-likelihood's slope in a row's mean."""
    stiffness: np.ndarray
    """(incomplete samples or 1, sites) how fast a pull falls as its unit's means rise."""
    unexplained: np.ndarray
    """(sites,) the variance that the gaps add to an incomplete sample."""
    root: np.ndarray
    """Of the coefficients' covariance R' R: (sites, p, p), or (sites, p) if it is diagonal."""
    room: np.ndarray
    """(sites or 1,) the variance of a residual over that of its error, since the fit has seen it."""
    linear: Callable[[], tuple[np.ndarray, np.ndarray]] | None = None
    """The estimate of `LinearTest` and its (sites, terms, terms) covariance, where they are cheap to know."""


@dataclass(frozen=True)
class LinearTest:
    """An estimate of the exposure's effects that is linear in the site, so that its null law is known."""

    estimate: np.ndarray
    """(sites, terms)"""
    fitted: np.ndarray
    """(sites, terms, samples) its weights on the whitened site."""
    weights: np.ndarray
    """The same, with any part that lies outside the site's model."""
    residuals: np.ndarray
    """(sites, samples) whitened; 0 at the gaps."""
    counts: np.ndarray
    """(sites,) the residuals that are not gaps."""
    df: np.ndarray
    """(sites,)"""
    complete: int
    """The first samples, this many, were whitened by one variance, and the others by another."""


class SiteModel(Protocol):
    def evidence(self, batch: Batch) -> Evidence: ...

    def linear_test(self, batch: Batch) -> LinearTest: ...
