"""The design matrix of the site model, P(y | x, z).

It holds the analysis's columns, with each missing value replaced by its mean under the covariate model, and
the auxiliary predictors. A regression on it is consistent (regression calibration; Carroll et al. 2006,
chapter 4), and takes one matrix product for all sites.

It also holds an indicator of each variable's gaps, which is set to 0 in prediction. The covariate model and
the site model then both describe the samples that have the variable, as missing at random requires, even
where the gaps depend on the site.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ewasmi.model.stack import Stack
from ewasmi.stats.linalg import whitener


@dataclass(frozen=True)
class Calibration:
    """The site model's design. It has p columns, and c of the analysis's columns vary by completion."""

    design: np.ndarray
    """(samples, p) scaled so that design' design + penalty = I, and rotated so that the incomplete samples'
    part of that cross-product is diagonal."""
    penalty: np.ndarray
    """(p, p) a ridge prior worth one sample, for slopes that the auxiliaries leave almost undetermined."""
    share: np.ndarray
    """(p, 1) the diagonal of the incomplete samples' cross-product: their share of each coordinate."""
    to_slopes: np.ndarray
    """(c, p) maps coefficients of `design` to the slopes of `completed.columns`."""
    completed: Stack
    """The incomplete samples' completions. Its `basis` is the part of their rows of `design` that comes from
    complete predictors, without the indicators of gaps."""

    @property
    def complete(self) -> int:
        """The number of complete samples, which come first."""
        return len(self.design) - len(self.completed.basis)

    @cached_property
    def lift(self) -> np.ndarray:
        """The (p + c, p) map from coefficients of `design` to those that `completed.predict` takes."""
        return np.concatenate([np.eye(self.design.shape[1]), self.to_slopes])

    @cached_property
    def departures(self) -> np.ndarray:
        """The (incomplete rows, c) difference between each completion's columns and its sample's mean."""
        part = self.completed
        return part.columns - part.spread(part.collect(part.prior * part.columns))

    @cached_property
    def scatter(self) -> np.ndarray:
        """The (c, c) prior covariance of a sample's columns, summed over the incomplete samples."""
        return self.departures.T @ (self.completed.prior * self.departures)

    def unexplained(self, coefficients: np.ndarray) -> np.ndarray:
        """Return the (sites,) residual variance that the gaps add to an average incomplete sample.

        `coefficients` is (p, sites), in the coordinates of `design`.
        """
        slopes = self.to_slopes @ coefficients
        return np.einsum("cs,cs->s", self.scatter @ slopes, slopes) / max(len(self.completed.basis), 1)


def calibrate(stack: Stack, others: np.ndarray, gaps: np.ndarray) -> Calibration:
    """Build the site model's design.

    Parameters
    ----------
    stack
        The analysis's design, with a row for each completion.
    others
        (columns, samples) further complete predictors, such as the auxiliaries and the scores.
    gaps
        (incomplete variables, samples) true where the variable is missing.
    """
    (samples, f), c, part = stack.basis.shape, stack.columns.shape[1], stack.incomplete
    rows = np.concatenate([stack.basis.T, others, gaps, stack.means[f:]])
    penalty, first = np.zeros((len(rows), len(rows))), len(rows) - c
    if part.shapes:
        products = stack.products(None, part.prior)
        penalty[first:, first:] = (products.varying[0] - products.mixed[0].T @ products.mixed[0]) / samples
    root, kept = whitener(rows @ rows.T + penalty)
    incomplete = root[kept] @ rows[:, stack.complete :]
    share, rotation = np.linalg.eigh(incomplete @ incomplete.T)
    root, rest = rotation.T @ root[kept], slice(f + len(others))
    return Calibration(
        np.ascontiguousarray((root @ rows).T),
        root @ penalty @ root.T,
        share[:, None].clip(0, 1),
        root[:, first:].T.copy(),
        replace(part, basis=np.ascontiguousarray((root[:, rest] @ rows[rest, stack.complete :]).T)),
    )
