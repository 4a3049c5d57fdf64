"""The design of each site's own model: the analysis's columns with each gap at its mean, and the auxiliaries.

A regression on it is consistent (regression calibration; Carroll et al. 2006, chapter 4), and is one matrix
product for all sites. Each incomplete variable also has an indicator of its gaps, which is off in prediction.
Both factors of the imputation then describe those who have the variable, as missing at random requires,
even where it is the site that drives the gaps.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ewasmi.model.stack import Stack
from ewasmi.stats.linalg import whitener


@dataclass(frozen=True)
class Calibration:
    design: np.ndarray
    """(samples, p) with design' design + penalty = I, and a diagonal product over the incomplete samples."""
    penalty: np.ndarray
    """(p, p) one sample's worth of prior, for slopes that the auxiliaries leave almost undetermined."""
    share: np.ndarray
    """(p, 1) that diagonal."""
    to_slopes: np.ndarray
    """(c, p) from the coefficients to the slopes of the columns of `completed`."""
    completed: Stack
    """The incomplete rows. Its basis is `design` without those columns and the indicators."""

    @property
    def complete(self) -> int:
        return len(self.design) - len(self.completed.basis)

    @cached_property
    def lift(self) -> np.ndarray:
        """(p + c, p) from the coefficients to those of `completed`."""
        return np.concatenate([np.eye(self.design.shape[1]), self.to_slopes])

    @cached_property
    def departures(self) -> np.ndarray:
        """(incomplete rows, c) of each completion from its sample's mean."""
        part = self.completed
        return part.columns - part.spread(part.collect(part.prior * part.columns))

    @cached_property
    def scatter(self) -> np.ndarray:
        """(c, c) the sum of the incomplete samples' covariances."""
        return self.departures.T @ (self.completed.prior * self.departures)

    def unexplained(self, coefficients: np.ndarray) -> np.ndarray:
        """(sites,) the variance that the gaps add to an incomplete sample, from (p, sites)."""
        slopes = self.to_slopes @ coefficients
        return np.einsum("cs,cs->s", self.scatter @ slopes, slopes) / max(len(self.completed.basis), 1)


def calibrate(stack: Stack, others: np.ndarray, gaps: np.ndarray) -> Calibration:
    """For a stack, with (columns, samples) of further complete predictors and of the gaps' indicators."""
    (samples, f), c, part = stack.basis.shape, stack.columns.shape[1], stack.incomplete
    rows = np.concatenate([stack.basis.T, others, gaps, stack.means[f:]])
    penalty, first = np.zeros((len(rows), len(rows))), len(rows) - c
    if part.shapes:
        products = stack.products(None, part.prior)
        penalty[first:, first:] = (products.varying[0] - products.mixed[0].T @ products.mixed[0]) / samples
    root, kept = whitener(rows @ rows.T + penalty)
    lacking = root[kept] @ rows[:, stack.complete :]
    share, turn = np.linalg.eigh(lacking @ lacking.T)
    root, rest = turn.T @ root[kept], slice(f + len(others))
    return Calibration(
        np.ascontiguousarray((root @ rows).T),
        root @ penalty @ root.T,
        share[:, None].clip(0, 1),
        root[:, first:].T.copy(),
        replace(part, basis=np.ascontiguousarray((root[:, rest] @ rows[rest, stack.complete :]).T)),
    )
