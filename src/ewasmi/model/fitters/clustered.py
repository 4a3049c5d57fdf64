"""Cluster-robust errors that hold with few clusters.

Residuals are enlarged by (I - H)^-1/2 within each cluster (Bell and McCaffrey 2002). The bias that is left,
and Satterthwaite's degrees of freedom, are those of a random intercept with the site's own correlation
(Imbens and Kolesar 2016). Both are tabulated once, for the design with each gap at its mean.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ewasmi.model.fitters.protocol import Errors
from ewasmi.model.fitters.sandwich import Estimating
from ewasmi.stats.linalg import cross, orthonormal
from ewasmi.stats.reml import Spectrum

_SHARES = np.linspace(0, 1, 21) ** 2 * 0.999


@dataclass(frozen=True)
class Clustered:
    hat: Spectrum
    """Of the hat matrix's blocks."""
    scales: np.ndarray
    """(terms, shares) the true variance over the estimate's mean."""
    df: np.ndarray
    """(terms and contrasts, shares)"""

    @cached_property
    def _sizes(self) -> np.ndarray:
        return _totals(self.hat, np.ones((len(self.hat.values), 1)))

    def of(self, equations: Estimating) -> Errors:
        batch, stack, part = equations.batch, equations.batch.stack, equations.batch.stack.incomplete
        weighted = batch.weights * equations.pulls
        pulls, moves = stack.collect(weighted), stack.collect(weighted * equations.levers)
        added = _enlarged(self.hat, pulls) - pulls
        totals = _totals(self.hat, moves + stack.collect(batch.weights * equations.levers) * added)
        # Each completed data set also has its units' own departures from their means.
        own = part.join(equations.influence - part.spread(moves[:, stack.complete :]))
        covariance = cross(totals, totals) + cross(own * batch.chances / part.spread(part.unit_sizes), own)

        squares, sums = np.einsum("ns,ns->s", pulls, pulls) + 1e-100, _totals(self.hat, pulls)
        pairs = (self._sizes * (self._sizes - 1)).sum()
        share = ((sums**2).sum(axis=0) / squares - 1) * len(pulls) / pairs
        scales, df = (
            np.array([np.interp(share, _SHARES, row) for row in rows]).T for rows in (self.scales, self.df)
        )
        covariance *= np.sqrt(scales[:, None] * scales[:, :, None])
        return Errors(covariance, np.column_stack([df, 1 / (1 / df[:, : len(totals)]).mean(axis=1)]))


def clustered(members: list[np.ndarray], design: np.ndarray, contrasts: np.ndarray) -> Clustered:
    """For (clusters, size) members of each size, and a (p, samples) design whose last rows are tested."""
    basis, k = orthonormal(design).T, contrasts.shape[1]
    hat = Spectrum.of((rows, basis[rows] @ basis[rows].mT) for rows in members)
    levers = basis[:, -k:] @ np.linalg.pinv(design[-k:] @ basis[:, -k:]) @ contrasts.T
    totals, scales, dfs = _totals(hat, basis), [], []
    for lever, enlarged in zip(levers.T[..., None], _enlarged(hat, levers).T[..., None], strict=True):
        products, sums, squares = (_totals(hat, one) for one in (enlarged * basis, enlarged, enlarged**2))
        scale, df = [], []
        for share in _SHARES:
            # The clusters' sums have the covariance diag(own) + left right'.
            own = ((1 - share) * squares + share * sums**2)[:, 0]
            shared = (1 - share) * products + share * sums * totals
            inner = (1 - share) * products + share * products @ (totals.T @ totals)
            left, right = np.hstack([products, shared]), np.hstack([inner - shared, -products])
            mean = max(own.sum() + np.vdot(left, right), 1e-100)
            square = own @ own + 2 * own @ np.vecdot(left, right) + np.vdot(right.T @ left, left.T @ right)
            scale.append(((1 - share) * (lever**2).sum() + share * (_totals(hat, lever) ** 2).sum()) / mean)
            df.append(max(mean**2 / max(square, 1e-200), 1))
        scales.append(scale)
        dfs.append(df)
    return Clustered(hat, np.array(scales[:k]), np.array(dfs))


def _totals(hat: Spectrum, samples: np.ndarray) -> np.ndarray:
    """(..., clusters, sites) from (..., samples, sites)."""
    return np.concatenate([samples.take(rows, axis=-2).sum(axis=-2) for rows in hat.members], axis=-2)


def _enlarged(hat: Spectrum, columns: np.ndarray) -> np.ndarray:
    room = 1 - hat.values
    return hat.back(hat.rotate(columns) * ((room > 1e-6) / np.sqrt(np.maximum(room, 1e-6)))[:, None])
