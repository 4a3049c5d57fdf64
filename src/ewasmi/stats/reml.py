"""ML and REML for a linear model with one variance component, for many traits at once.

    y ~ N(X b, total * (share * A + (1 - share) * I))

A is the relatedness matrix, and `share` is the heritability or the intraclass correlation. A trait is any
outcome, such as a site. In the coordinates of A's eigenvectors the covariance is diagonal, so each likelihood
takes one weighted regression (Thompson and Shaw 1990). One decomposition of each family serves every trait
that is measured on the same people.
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
    """For each size of block, the (blocks, size) indices of the blocks' rows."""
    vectors: tuple[np.ndarray, ...]
    """For each size of block, the (blocks, size, size) eigenvectors."""
    values: np.ndarray
    """(n,) the eigenvalues, in the order of `rotate`'s rows."""

    @classmethod
    def of(cls, blocks: Iterable[tuple[np.ndarray, np.ndarray]]) -> Self:
        """Decompose blocks that are given as pairs of (blocks, size) rows and (blocks, size, size) values."""
        members, matrices = zip(*(pair for pair in blocks if len(pair[0])), strict=True)
        values, vectors = zip(*map(np.linalg.eigh, matrices), strict=True)
        return cls(members, vectors, np.concatenate([one.ravel() for one in values]).clip(min=0))

    def rotate(self, columns: np.ndarray) -> np.ndarray:
        """Return U' times the (n, ...) columns, in the same shape, where U holds the eigenvectors."""
        flat = columns.reshape(len(columns), -1)
        parts = (vectors.mT @ flat[rows] for rows, vectors in zip(self.members, self.vectors, strict=True))
        return np.concatenate([part.reshape(-1, flat.shape[1]) for part in parts]).reshape(columns.shape)

    def back(self, rotated: np.ndarray, power: int = 1) -> np.ndarray:
        """Return U times the (n, ...) columns, which undoes `rotate`.

        With `power=2`, return instead the diagonal of U diag(column) U' for each column.
        """
        flat, start = rotated.reshape(len(rotated), -1), 0
        columns = np.empty(flat.shape)
        for rows, vectors in zip(self.members, self.vectors, strict=True):
            blocks = flat[start : (start := start + rows.size)].reshape(*rows.shape, -1)
            columns[rows] = vectors**power @ blocks
        return columns.reshape(rotated.shape)


@dataclass(frozen=True)
class Profile:
    """Each trait's likelihood at a given `share`, maximised over b and the total variance.

    `design` and `traits` have already been through `Spectrum.rotate`.
    """

    values: np.ndarray
    """(n,) the eigenvalues of A."""
    design: np.ndarray
    """(traits or 1, p, n) the predictors, each of about unit length."""
    traits: np.ndarray
    """(traits, n)"""
    share: np.ndarray
    """(traits,) the share of the total variance that belongs to A."""
    restricted: bool = True
    """True for REML, and false for ML."""

    @cached_property
    def variance(self) -> np.ndarray:
        """The (traits, n) variance of each rotated observation, relative to the total variance."""
        return 1 + self.share[:, None] * (self.values - 1)

    @cached_property
    def whitened(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The weighted least squares fit, with each observation divided by the root of its `variance`.

        Returns
        -------
        root
            (traits, p, p) R, where R' R is the inverse of X' W X.
        basis
            (traits, p, n) orthonormal rows that span the weighted design.
        residuals
            (traits, n) the weighted residuals.
        rank
            (traits,) the design's rank.
        """
        weights = 1 / np.sqrt(self.variance)
        design, traits = self.design * weights[:, None], self.traits * weights
        root, rank = ridge_whitener(design @ design.mT)
        basis = root @ design
        return root, basis, traits - np.vecmat(np.matvec(basis, traits), basis), rank

    @property
    def df(self) -> np.ndarray:
        """The (traits,) divisor of the residual sum of squares: n for ML, and n less the rank for REML."""
        return len(self.values) - self.restricted * self.whitened[3]

    @property
    def total(self) -> np.ndarray:
        """The (traits,) estimate of the total variance."""
        residuals = self.whitened[2]
        return np.maximum(np.vecdot(residuals, residuals), 1e-100) / np.maximum(self.df, 1)

    @property
    def deviance(self) -> np.ndarray:
        """The (traits,) value of minus twice the log-likelihood, up to a constant."""
        fixed = -2 * np.log(np.einsum("sii->si", self.whitened[0])).sum(axis=1)
        return self.df * np.log(self.total) + np.log(self.variance).sum(axis=1) + self.restricted * fixed

    @property
    def slopes(self) -> np.ndarray:
        """The (traits, 2, n) derivatives of log `variance` with respect to the two variance components."""
        return np.stack([self.values, np.ones_like(self.values)]) / self.variance[:, None]

    @cached_property
    def leverage(self) -> np.ndarray:
        """The (traits, n) diagonal of the weighted hat matrix for REML, and zeros for ML."""
        basis = self.whitened[1]
        return np.einsum("spn,spn->sn", basis, basis) * self.restricted

    def information(self) -> np.ndarray:
        """Return the (traits, 2, 2) expected information on the two components (Harville 1977).

        It is for a total variance of 1, with A's component first.
        """
        slopes, basis = self.slopes, self.whitened[1]
        expected = (slopes * (0.5 - self.leverage)[:, None]) @ slopes.mT
        if self.restricted:
            inner = np.stack([(basis * slope[:, None]) @ basis.mT for slope in slopes.swapaxes(0, 1)], axis=1)
            expected += np.einsum("siab,sjab->sij", inner, inner) / 2
        return expected

    def at(self, share: np.ndarray, traits: np.ndarray | slice = slice(None)) -> Profile:
        """Return the profile of these traits at other shares."""
        design = self.design if len(self.design) == 1 else self.design[traits]
        return Profile(self.values, design, self.traits[traits], share, self.restricted)

    def best(self, tolerance: float, lowest: float = 0.0, highest: float = 1 - 1e-6) -> Profile:
        """Return the profile at each trait's maximum between `lowest` and `highest`.

        The search is Fisher scoring from the present shares, and falls back on bisection. It stops at a step
        of less than `tolerance` standard errors.
        """
        shares, active, now = self.share.copy(), np.arange(len(self.share)), self
        low, high = np.full((2, len(shares)), np.nan)
        for steps in range(_MOST_STEPS):
            unfitted, slope = 1 - now.leverage, (self.values - 1) / now.variance
            mean = np.vecdot(unfitted, slope) / np.maximum(now.df, 1)
            slope -= mean[:, None]
            information = np.maximum(np.vecdot(unfitted * slope, slope), 1e-12)
            step = np.vecdot(now.whitened[2] ** 2, slope) / now.total / information
            low, high = np.where(step > 0, now.share, low), np.where(step > 0, high, now.share)
            # The step is linear in the two components, and their sum moves with it.
            share = np.clip(now.share + step / np.maximum(1 - step * mean, 0.1), lowest, highest)
            bisect = (share < low) | (share > high) | (steps > 8 and np.isfinite(low + high))
            shares[active] = share = np.where(bisect, (low + high) / 2, share)
            if not (going := np.abs(share - now.share) * np.sqrt(information / 2) > tolerance).any():
                break
            active, low, high, now = active[going], low[going], high[going], now.at(share[going], going)
        return self.at(shares)
