"""One variance component: y ~ N(X b, total x (share x A + (1 - share) x I)), for many traits at once.

In the eigenvectors of A the covariance is diagonal, so each likelihood is one weighted regression
(Thompson and Shaw 1990), and one decomposition a family serves every trait on the same people.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ewasmi.stats.linalg import ridge_whitener

_MOST_STEPS = 80


@dataclass(frozen=True)
class Spectrum:
    """The eigendecomposition of a block-diagonal matrix, with the blocks of one size stacked."""

    members: tuple[np.ndarray, ...]
    """Each (blocks, size): the rows of each block."""
    vectors: tuple[np.ndarray, ...]
    """Each (blocks, size, size)."""
    values: np.ndarray
    """(n,) in the order of `rotate`'s rows."""

    @classmethod
    def of(cls, blocks: Iterable[tuple[np.ndarray, np.ndarray]]) -> Self:
        """From pairs of (blocks, size) members and (blocks, size, size) matrices."""
        members, matrices = zip(*(pair for pair in blocks if len(pair[0])), strict=True)
        values, vectors = zip(*map(np.linalg.eigh, matrices), strict=True)
        return cls(members, vectors, np.concatenate([one.ravel() for one in values]).clip(min=0))

    def rotate(self, columns: np.ndarray) -> np.ndarray:
        """(n, ...) columns in the eigenvectors' coordinates."""
        flat = columns.reshape(len(columns), -1)
        parts = (vectors.mT @ flat[rows] for rows, vectors in zip(self.members, self.vectors, strict=True))
        return np.concatenate([part.reshape(-1, flat.shape[1]) for part in parts]).reshape(columns.shape)

    def back(self, rotated: np.ndarray, power: int = 1) -> np.ndarray:
        """The inverse of `rotate`. With power 2, the diagonal of the matrix that has these eigenvalues."""
        flat, start = rotated.reshape(len(rotated), -1), 0
        columns = np.empty(flat.shape)
        for rows, vectors in zip(self.members, self.vectors, strict=True):
            columns[rows] = vectors**power @ flat[start : (start := start + rows.size)].reshape(
                *rows.shape, -1
            )
        return columns.reshape(rotated.shape)


@dataclass(frozen=True)
class Profile:
    """The likelihood of each rotated trait at its share, profiled over b and the total variance."""

    values: np.ndarray
    """(n,) the eigenvalues."""
    design: np.ndarray
    """(traits or 1, p, n) rows of about unit length."""
    traits: np.ndarray
    """(traits, n)"""
    share: np.ndarray
    """(traits,)"""
    restricted: bool = True

    @cached_property
    def variance(self) -> np.ndarray:
        """(traits, n) over the total."""
        return 1 + self.share[:, None] * (self.values - 1)

    @cached_property
    def whitened(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The weighted design's (traits, p, p) whitener and (traits, p, n) basis; the residuals; the rank."""
        weights = 1 / np.sqrt(self.variance)
        design, traits = self.design * weights[:, None], self.traits * weights
        root, rank = ridge_whitener(design @ design.mT)
        basis = root @ design
        return root, basis, traits - np.vecmat(np.matvec(basis, traits), basis), rank

    @property
    def df(self) -> np.ndarray:
        return len(self.values) - self.restricted * self.whitened[3]

    @property
    def total(self) -> np.ndarray:
        """(traits,) the best total variance."""
        residuals = self.whitened[2]
        return np.maximum(np.vecdot(residuals, residuals), 1e-100) / np.maximum(self.df, 1)

    @property
    def deviance(self) -> np.ndarray:
        """(traits,) minus twice the log-likelihood, up to a constant."""
        fixed = -2 * np.log(np.einsum("sii->si", self.whitened[0])).sum(axis=1)
        return self.df * np.log(self.total) + np.log(self.variance).sum(axis=1) + self.restricted * fixed

    @property
    def slopes(self) -> np.ndarray:
        """(traits, 2, n) the log variance's derivatives in the two components, for a total of 1."""
        return np.stack([self.values, np.ones_like(self.values)]) / self.variance[:, None]

    @cached_property
    def leverage(self) -> np.ndarray:
        """(traits, n), which only the restricted likelihood counts."""
        basis = self.whitened[1]
        return np.einsum("spn,spn->sn", basis, basis) * self.restricted

    def information(self) -> np.ndarray:
        """(traits, 2, 2) the expected information on the components, for a total of 1 (Harville 1977)."""
        slopes, basis = self.slopes, self.whitened[1]
        expected = (slopes * (0.5 - self.leverage)[:, None]) @ slopes.mT
        if self.restricted:
            inner = np.stack([(basis * slope[:, None]) @ basis.mT for slope in slopes.swapaxes(0, 1)], axis=1)
            expected += np.einsum("siab,sjab->sij", inner, inner) / 2
        return expected

    def at(self, share: np.ndarray, traits: np.ndarray | slice = slice(None)) -> Profile:
        design = self.design if len(self.design) == 1 else self.design[traits]
        return Profile(self.values, design, self.traits[traits], share, self.restricted)

    def best(self, tolerance: float, lowest: float = 0.0, highest: float = 1 - 1e-6) -> Profile:
        """At the peak, to this many standard errors: Fisher scoring from here, held within a bracket."""
        shares, active, now = self.share.copy(), np.arange(len(self.share)), self
        low, high = np.full((2, len(shares)), np.nan)
        for steps in range(_MOST_STEPS):
            room, slope = 1 - now.leverage, (self.values - 1) / now.variance
            mean = np.vecdot(room, slope) / np.maximum(now.df, 1)
            slope -= mean[:, None]
            spread = np.maximum(np.vecdot(room * slope, slope), 1e-12)
            step = np.vecdot(now.whitened[2] ** 2, slope) / now.total / spread
            low, high = np.where(step > 0, now.share, low), np.where(step > 0, high, now.share)
            # The step is linear in the two components, and their sum moves with it.
            share = np.clip(now.share + step / np.maximum(1 - step * mean, 0.1), lowest, highest)
            lost = (share < low) | (share > high) | (steps > 8 and np.isfinite(low + high))
            shares[active] = share = np.where(lost, (low + high) / 2, share)
            if not (going := np.abs(share - now.share) * np.sqrt(spread / 2) > tolerance).any():
                break
            active, low, high, now = active[going], low[going], high[going], now.at(share[going], going)
        return self.at(shares)
