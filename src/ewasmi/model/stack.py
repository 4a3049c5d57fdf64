"""A design in which each incomplete sample has several rows: one for each way to complete it.

A regression on these rows, each weighted by its chance, is what the mean of endless imputations converges to
(Kim 2011; Beesley and Taylor 2021). Here and in the fitters, the last axis of an array is the site.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ewasmi.stats.linalg import diagonal, ridge_whitener, weighted_gram, whitener

type Shape = tuple[int, int, int]
"""Units, completions of each, and samples in each. A unit is one sample, or a person's samples."""
_NARROW = 16
"""A wider basis is multiplied once for each sample, and not once for each of its completions."""


@dataclass(frozen=True)
class Stack:
    basis: np.ndarray
    """(samples, f) orthonormal columns that span the intercept and the complete confounders."""
    columns: np.ndarray
    """(rows, c) the other columns, the exposure's last."""
    shapes: tuple[Shape, ...]
    """Of each group of rows, in order. The first holds the complete samples."""
    prior: np.ndarray
    """(rows, 1) each row's chance before any site is seen."""

    @property
    def complete(self) -> int:
        return self.shapes[0][0]

    @property
    def width(self) -> int:
        return self.basis.shape[1] + self.columns.shape[1]

    @cached_property
    def incomplete(self) -> Stack:
        """The same without its first group."""
        rest = slice(self.complete, None)
        return Stack(self.basis[rest], self.columns[rest], self.shapes[1:], self.prior[rest])

    @cached_property
    def means(self) -> np.ndarray:
        """(f + c, samples) the design, with each gap at its prior mean."""
        return np.concatenate([self.basis.T, self.sums(self.prior)[..., 0].T])

    @cached_property
    def inverse(self) -> np.ndarray:
        """(f + c, f + c) of X' W X, for the prior chances."""
        [root] = self.products(None, self.incomplete.prior).factor().whitener().transpose(2, 0, 1)
        return root.T @ root

    @cached_property
    def sample(self) -> np.ndarray:
        """(rows,) the sample of each row."""
        sample = np.empty((len(self.columns), 1), int)
        for rows, own in zip(
            self.by_unit(sample), self.by_sample(np.arange(len(self.basis))[:, None]), strict=True
        ):
            rows[:] = own
        return sample[:, 0]

    @cached_property
    def unit_sizes(self) -> np.ndarray:
        """(samples, 1) how many samples are in each one's unit."""
        units, _, sizes = np.array(self.shapes, int).reshape(-1, 3).T
        return sizes.repeat(units * sizes)[:, None]

    def by_unit(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        """Views of (..., rows, sites), each (..., units, completions, samples of a unit, sites)."""
        return _views(rows, self.shapes)

    def by_sample(self, samples: np.ndarray) -> Iterator[np.ndarray]:
        """Views of (..., samples, sites) that match those of `by_unit`."""
        return _views(samples, tuple((units, 1, size) for units, _, size in self.shapes))

    def spread(self, samples: np.ndarray) -> np.ndarray:
        """(..., rows, sites) with each sample's value in all its rows."""
        return samples.take(self.sample, axis=-2)

    def collect(self, rows: np.ndarray) -> np.ndarray:
        """(..., samples, sites) the sum of each sample's rows."""
        if len(self.columns) == len(self.basis):
            return rows
        samples = np.empty((*rows.shape[:-2], len(self.basis), rows.shape[-1]))
        for own, total in zip(self.by_unit(rows), self.by_sample(samples), strict=True):
            own.sum(axis=-3, keepdims=True, out=total)
        return samples

    def join(self, rows: np.ndarray) -> np.ndarray:
        """Give each of (..., rows, sites) the sum over its unit's samples, in place."""
        for own in self.by_unit(rows):
            if own.shape[-2] > 1:
                own[:] = own.sum(axis=-2, keepdims=True)
        return rows

    @cached_property
    def _design(self) -> np.ndarray:
        return np.hstack([self.spread(self.basis), self.columns])

    def predict(self, coefficients: np.ndarray) -> np.ndarray:
        """(..., rows, sites) from (..., f + c, sites)."""
        f = self.basis.shape[1]
        if f <= _NARROW or len(self.columns) == len(self.basis):
            return self._design @ coefficients
        fixed = self.basis @ coefficients[..., :f, :]
        rows = _product(self.columns, coefficients[..., f:, :])
        for own, shared in zip(self.by_unit(rows), self.by_sample(fixed), strict=True):
            own += shared
        return rows

    def score(self, rows: np.ndarray) -> np.ndarray:
        """(..., f + c, sites) the products of the design's columns with (..., rows, sites)."""
        return np.concatenate([self.basis.T @ self.collect(rows), self.columns.T @ rows], axis=-2)

    def sums(self, weights: np.ndarray) -> np.ndarray:
        """(samples, c, sites) each sample's sum of `columns`, with these (rows, sites) weights."""
        sums, start = np.empty((len(self.basis), self.columns.shape[1], weights.shape[1])), 0
        for columns, own in zip(self.by_unit(self.columns), self.by_unit(weights), strict=True):
            units, _, size, _ = own.shape
            out = sums[start : (start := start + units * size)].reshape(units, size, *sums.shape[1:])
            _product(columns.transpose(0, 2, 3, 1), own.swapaxes(1, 2), out)
        return sums

    @cached_property
    def known(self) -> np.ndarray:
        """(f + c, samples) the design, with 0 for `columns` in the incomplete samples."""
        known = np.zeros((self.width, len(self.basis)))
        f, complete = self.basis.shape[1], self.complete
        known[:f], known[f:, :complete] = self.basis.T, self.columns[:complete].T
        return known

    @cached_property
    def _known_gram(self) -> np.ndarray:
        return (self.known @ self.known.T)[None]

    @cached_property
    def _by_column(self) -> tuple[np.ndarray, np.ndarray]:
        return self.columns.T.copy(), np.abs(self.columns.T) @ np.abs(self.columns) > 0

    def gram(self, weights: np.ndarray) -> np.ndarray:
        """(sites, c, c) the weighted cross-products of `columns`."""
        return weighted_gram(self._by_column[0], weights, self._by_column[1])

    def products(self, totals: np.ndarray | None, weights: np.ndarray) -> Products:
        """X' W X, for each sample's total weight (None if all are 1), and the incomplete rows' weights."""
        known, f, part = self._known_gram, self.basis.shape[1], self.incomplete
        if totals is not None:
            changed = (totals != 1).any(axis=1)
            if changed.mean() < 0.8:
                known = known + weighted_gram(self.known[:, changed], totals[changed] - 1)
            else:
                known = weighted_gram(self.known, totals)
        mixed, varying = known[:, :f, f:], known[:, f:, f:]
        if part.shapes:
            sums = part.sums(weights)
            mixed = mixed + (part.basis.T @ sums.reshape(len(sums), -1)).reshape(
                f, *sums.shape[1:]
            ).transpose(2, 0, 1)
            varying = varying + part.gram(weights)
        return Products(None if totals is None else known[:, :f, :f], mixed, varying)


def _views(rows: np.ndarray, shapes: tuple[Shape, ...]) -> Iterator[np.ndarray]:
    start = 0
    for shape in shapes:
        own = rows[..., start : (start := start + shape[0] * shape[1] * shape[2]), :]
        yield own.reshape(*rows.shape[:-2], *shape, rows.shape[-1])


def _product(left: np.ndarray, right: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """The matrix product. numpy's own is slow where the shared axis has length 1."""
    return np.multiply(left, right, out=out) if left.shape[-1] == 1 else np.matmul(left, right, out=out)


@dataclass(frozen=True)
class Products:
    """The blocks of X' W X. The first axis is the site, or has length 1 if all sites share them."""

    fixed: np.ndarray | None
    """(sites, f, f); None for the identity."""
    mixed: np.ndarray
    """(sites, f, c)"""
    varying: np.ndarray
    """(sites, c, c)"""

    def factor(self) -> Factor:
        first, rank, mixed = None, np.array([self.mixed.shape[1]]), self.mixed
        if self.fixed is not None:
            first, rank = ridge_whitener(self.fixed)
            mixed = first @ mixed
        left = self.varying - np.ascontiguousarray(mixed.mT) @ mixed
        root, kept = whitener(left, diagonal(self.varying) + 1e-3)
        return Factor(first, mixed, root, kept, rank + kept.sum(axis=1))


@dataclass(frozen=True)
class Factor:
    """The inverse of X' W X, by blocks. Aliased columns get a coefficient of 0."""

    first: np.ndarray | None
    """(sites, f, f) the whitener of the basis, if it needs one."""
    mixed: np.ndarray
    """(sites, f, c) the products of the whitened basis and the other columns."""
    root: np.ndarray
    """(sites, c, c) the whitener of what the basis leaves of those."""
    kept: np.ndarray
    """(sites, c)"""
    rank: np.ndarray

    def solve(self, scores: np.ndarray) -> np.ndarray:
        """(f + c, sites) coefficients, from X' W y."""
        fixed, rest = np.split(scores.T, [self.mixed.shape[1]], axis=1)
        if self.first is not None:
            fixed = np.matvec(self.first, fixed)
        whitened = np.einsum("sij,sj->si", self.root, rest - np.einsum("sf,sfc->sc", fixed, self.mixed))
        return self._coefficients(np.einsum("si,sij->sj", whitened, self.root)[:, None], fixed[:, None])[0]

    def last(self, count: int) -> np.ndarray:
        """(count, f + c, sites) the last rows of the inverse."""
        return self._coefficients(
            np.einsum("sli,slj->sij", self.root[:, -count:, -count:], self.root[:, -count:])
        )

    def whitener(self) -> np.ndarray:
        """(f + c, f + c, sites) R, for which R' R is the inverse."""
        sites, f, c = self.mixed.shape
        first = np.zeros((sites, f, f + c))
        first[..., :f] = np.eye(f) if self.first is None else self.first
        return np.concatenate([first.transpose(1, 2, 0), self._coefficients(self.root)])

    def leverage(self, stack: Stack) -> np.ndarray:
        """(rows, sites) x' (X' W X)^-1 x."""
        if self.first is None:
            fixed = np.vecdot(stack.basis, stack.basis)[:, None]
        else:
            fixed = sum(np.square(stack.basis @ row.T) for row in self.first.swapaxes(0, 1))
        return sum(
            (np.square(stack.predict(row)) for row in self._coefficients(self.root)), stack.spread(fixed)
        )

    def _coefficients(self, slopes: np.ndarray, fixed: np.ndarray | float = 0.0) -> np.ndarray:
        fixed = fixed - slopes @ self.mixed.mT
        both = np.concatenate([fixed if self.first is None else fixed @ self.first, slopes], axis=2)
        return np.ascontiguousarray(both.transpose(1, 2, 0))
