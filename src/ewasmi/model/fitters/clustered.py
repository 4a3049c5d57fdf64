"""Cluster-robust (CR2) standard errors that stay valid with few clusters.

Each cluster's residuals are multiplied by (I - H)^-1/2, where H is its block of the hat matrix
(Bell and McCaffrey 2002). The variance's remaining bias and its Satterthwaite degrees of freedom are worked
out under a random intercept, at the site's own intraclass correlation (Imbens and Kolesar 2016). Both are
tabulated once over a grid of correlations, for the design with each missing value at its mean.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ewasmi.model.fitters.protocol import Errors
from ewasmi.model.fitters.sandwich import Estimating
from ewasmi.stats.linalg import cross, orthonormal
from ewasmi.stats.reml import Spectrum

_SHARES = np.linspace(0, 1, 21) ** 2 * 0.999
"""The grid of intraclass correlations."""


@dataclass(frozen=True)
class Clustered:
    """Cluster-robust errors for one design. `clustered` builds it."""

    hat: Spectrum
    """The eigendecomposition of each cluster's block of the hat matrix."""
    scales: np.ndarray
    """(terms, correlations) the true variance over the expected CR2 variance, which corrects its bias."""
    df: np.ndarray
    """(terms and contrasts, correlations) Satterthwaite's degrees of freedom."""

    @cached_property
    def _sizes(self) -> np.ndarray:
        """The (clusters, 1) number of samples in each cluster."""
        return _totals(self.hat, np.ones((len(self.hat.values), 1)))

    def of(self, equations: Estimating) -> Errors:
        """Return each site's (sites, terms, terms) covariance and (sites, tests) degrees of freedom.

        The site's intraclass correlation is a moment estimate from its residuals. The joint test takes the
        harmonic mean of the terms' degrees of freedom.
        """
        batch, stack, part = equations.batch, equations.batch.stack, equations.batch.stack.incomplete
        weighted = batch.weights * equations.pulls
        pulls, influence = stack.collect(weighted), stack.collect(weighted * equations.levers)
        added = _enlarged(self.hat, pulls) - pulls
        totals = _totals(self.hat, influence + stack.collect(batch.weights * equations.levers) * added)
        # In any one completed data set, each unit's influence also departs from its mean.
        departures = part.join(equations.influence - part.spread(influence[:, stack.complete :]))
        expected = departures * batch.chances / part.spread(part.unit_sizes)
        covariance = cross(totals, totals) + cross(expected, departures)

        squares, sums = np.einsum("ns,ns->s", pulls, pulls) + 1e-100, _totals(self.hat, pulls)
        pairs = (self._sizes * (self._sizes - 1)).sum()
        correlation = ((sums**2).sum(axis=0) / squares - 1) * len(pulls) / pairs
        scales, df = (
            np.array([np.interp(correlation, _SHARES, row) for row in rows]).T
            for rows in (self.scales, self.df)
        )
        covariance *= np.sqrt(scales[:, None] * scales[:, :, None])
        return Errors(covariance, np.column_stack([df, 1 / (1 / df[:, : len(totals)]).mean(axis=1)]))


def clustered(members: list[np.ndarray], design: np.ndarray, contrasts: np.ndarray) -> Clustered:
    """Tabulate the bias and the degrees of freedom of CR2 for one design.

    Parameters
    ----------
    members
        For each size of cluster, the (clusters, size) indices of their samples.
    design
        (p, samples), with the exposure's columns last.
    contrasts
        (terms and contrasts, terms) the weights of each reported estimate.
    """
    basis, k = orthonormal(design).T, contrasts.shape[1]
    hat = Spectrum.of((rows, basis[rows] @ basis[rows].mT) for rows in members)
    levers = basis[:, -k:] @ np.linalg.pinv(design[-k:] @ basis[:, -k:]) @ contrasts.T
    totals, scales, dfs = _totals(hat, basis), [], []
    for lever, enlarged in zip(levers.T[..., None], _enlarged(hat, levers).T[..., None], strict=True):
        products, sums, squares = (_totals(hat, one) for one in (enlarged * basis, enlarged, enlarged**2))
        scale, df = [], []
        for correlation in _SHARES:
            # The clusters' sums have the covariance diag(on_diagonal) + left right'.
            on_diagonal = ((1 - correlation) * squares + correlation * sums**2)[:, 0]
            shared = (1 - correlation) * products + correlation * sums * totals
            inner = (1 - correlation) * products + correlation * products @ (totals.T @ totals)
            left, right = np.hstack([products, shared]), np.hstack([inner - shared, -products])
            mean = max(on_diagonal.sum() + np.vdot(left, right), 1e-100)
            square = (
                on_diagonal @ on_diagonal
                + 2 * on_diagonal @ np.vecdot(left, right)
                + np.vdot(right.T @ left, left.T @ right)
            )
            true = (1 - correlation) * (lever**2).sum() + correlation * (_totals(hat, lever) ** 2).sum()
            scale.append(true / mean)
            df.append(max(mean**2 / max(square, 1e-200), 1))
        scales.append(scale)
        dfs.append(df)
    return Clustered(hat, np.array(scales[:k]), np.array(dfs))


def _totals(hat: Spectrum, samples: np.ndarray) -> np.ndarray:
    """Sum (..., samples, sites) values within each cluster, and return (..., clusters, sites)."""
    return np.concatenate([samples.take(rows, axis=-2).sum(axis=-2) for rows in hat.members], axis=-2)


def _enlarged(hat: Spectrum, columns: np.ndarray) -> np.ndarray:
    """Return (I - H)^-1/2 times the (samples, sites) columns, with 0 in any direction of leverage 1."""
    unfitted = 1 - hat.values
    return hat.back(hat.rotate(columns) * ((unfitted > 1e-6) / np.sqrt(np.maximum(unfitted, 1e-6)))[:, None])
