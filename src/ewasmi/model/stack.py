"""A design matrix in which each incomplete sample has several rows: one for each way to complete it.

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
    """The design X, whose f + c columns are those of `basis` and then those of `columns`.

    The rows are sorted into groups of one `Shape`, so that a group reshapes to an array with an axis for the
    completions. The columns that no gap touches are kept once for each sample, and not once for each row.
    """

    basis: np.ndarray
    """(samples, f) orthonormal columns that span the intercept and the complete confounders."""
    columns: np.ndarray
    """(rows, c) the other columns, the exposure's last."""
    shapes: tuple[Shape, ...]
    """The shape of each group of rows, in order. The first group holds the complete samples."""
    prior: np.ndarray
    """(rows, 1) each row's chance before any site is seen."""

    @property
    def complete(self) -> int:
        """The number of complete samples, which have the first rows."""
        return self.shapes[0][0]

    @property
    def width(self) -> int:
        """The number of columns, f + c."""
        return self.basis.shape[1] + self.columns.shape[1]

    @cached_property
    def incomplete(self) -> Stack:
        """The stack of the incomplete samples alone."""
        rest = slice(self.complete, None)
        return Stack(self.basis[rest], self.columns[rest], self.shapes[1:], self.prior[rest])

    @cached_property
    def means(self) -> np.ndarray:
        """The (f + c, samples) design, with each gap at its prior mean."""
        return np.concatenate([self.basis.T, self.sums(self.prior)[..., 0].T])

    @cached_property
    def inverse(self) -> np.ndarray:
        """The (f + c, f + c) inverse of X' W X, with the prior chances as the weights W."""
        [root] = self.products(None, self.incomplete.prior).factor().whitener().transpose(2, 0, 1)
        return root.T @ root

    @cached_property
    def sample(self) -> np.ndarray:
        """The (rows,) index of each row's sample."""
        sample = np.empty((len(self.columns), 1), int)
        for rows, own in zip(
            self.by_unit(sample), self.by_sample(np.arange(len(self.basis))[:, None]), strict=True
        ):
            rows[:] = own
        return sample[:, 0]

    @cached_property
    def unit_sizes(self) -> np.ndarray:
        """The (samples, 1) number of samples in each sample's unit."""
        units, _, sizes = np.array(self.shapes, int).reshape(-1, 3).T
        return sizes.repeat(units * sizes)[:, None]

    def by_unit(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        """Yield each group of (..., rows, sites) as a view, (..., units, completions, samples, sites)."""
        return _views(rows, self.shapes)

    def by_sample(self, samples: np.ndarray) -> Iterator[np.ndarray]:
        """Yield each group of (..., samples, sites) as a view, which broadcasts against `by_unit`'s."""
        return _views(samples, tuple((units, 1, size) for units, _, size in self.shapes))

    def spread(self, samples: np.ndarray) -> np.ndarray:
        """Repeat each of the (..., samples, sites) values in its sample's rows. Return (..., rows, sites)."""
        return samples.take(self.sample, axis=-2)

    def collect(self, rows: np.ndarray) -> np.ndarray:
        """Sum the (..., rows, sites) values over each sample's rows. Return (..., samples, sites)."""
        if len(self.columns) == len(self.basis):
            return rows
        samples = np.empty((*rows.shape[:-2], len(self.basis), rows.shape[-1]))
        for own, total in zip(self.by_unit(rows), self.by_sample(samples), strict=True):
            own.sum(axis=-3, keepdims=True, out=total)
        return samples

    def join(self, rows: np.ndarray) -> np.ndarray:
        """Replace each (..., rows, sites) value by the sum over its unit's samples, and return them."""
        for own in self.by_unit(rows):
            if own.shape[-2] > 1:
                own[:] = own.sum(axis=-2, keepdims=True)
        return rows

    @cached_property
    def _design(self) -> np.ndarray:
        """The whole (rows, f + c) design."""
        return np.hstack([self.spread(self.basis), self.columns])

    def predict(self, coefficients: np.ndarray) -> np.ndarray:
        """Return the (..., rows, sites) fitted values X b, for (..., f + c, sites) coefficients."""
        f = self.basis.shape[1]
        if f <= _NARROW or len(self.columns) == len(self.basis):
            return self._design @ coefficients
        fixed = self.basis @ coefficients[..., :f, :]
        rows = _product(self.columns, coefficients[..., f:, :])
        for own, shared in zip(self.by_unit(rows), self.by_sample(fixed), strict=True):
            own += shared
        return rows

    def score(self, rows: np.ndarray) -> np.ndarray:
        """Return the (..., f + c, sites) products X' v, for (..., rows, sites) values v."""
        return np.concatenate([self.basis.T @ self.collect(rows), self.columns.T @ rows], axis=-2)

    def sums(self, weights: np.ndarray) -> np.ndarray:
        """Return the (samples, c, sites) sums of `columns` in each sample, with (rows, sites) weights."""
        sums, start = np.empty((len(self.basis), self.columns.shape[1], weights.shape[1])), 0
        for columns, own in zip(self.by_unit(self.columns), self.by_unit(weights), strict=True):
            units, _, size, _ = own.shape
            out = sums[start : (start := start + units * size)].reshape(units, size, *sums.shape[1:])
            _product(columns.transpose(0, 2, 3, 1), own.swapaxes(1, 2), out)
        return sums

    @cached_property
    def known(self) -> np.ndarray:
        """The (f + c, samples) design, with 0 for `columns` in the incomplete samples."""
        known = np.zeros((self.width, len(self.basis)))
        f, complete = self.basis.shape[1], self.complete
        known[:f], known[f:, :complete] = self.basis.T, self.columns[:complete].T
        return known

    @cached_property
    def _known_gram(self) -> np.ndarray:
        return (self.known @ self.known.T)[None]

    @cached_property
    def _by_column(self) -> tuple[np.ndarray, np.ndarray]:
        """The (c, rows) `columns`, and (c, c) whether two of them are ever nonzero together."""
        return self.columns.T.copy(), np.abs(self.columns.T) @ np.abs(self.columns) > 0

    def gram(self, weights: np.ndarray) -> np.ndarray:
        """Return the (sites, c, c) cross-products of `columns`, with these (rows, sites) weights."""
        return weighted_gram(self._by_column[0], weights, self._by_column[1])

    def products(self, totals: np.ndarray | None, weights: np.ndarray) -> Products:
        """Return each site's X' W X.

        Parameters
        ----------
        totals
            (samples, sites or 1) the sum of each sample's weights; None if all are 1.
        weights
            (incomplete rows, sites or 1)
        """
        known, f, part = self._known_gram, self.basis.shape[1], self.incomplete
        if totals is not None:
            changed = (totals != 1).any(axis=1)
            if changed.mean() < 0.8:  # Updating the shared matrix is then the less work.
                known = known + weighted_gram(self.known[:, changed], totals[changed] - 1)
            else:
                known = weighted_gram(self.known, totals)
        mixed, varying = known[:, :f, f:], known[:, f:, f:]
        if part.shapes:
            sums = part.sums(weights)
            added = part.basis.T @ sums.reshape(len(sums), -1)
            mixed = mixed + added.reshape(f, *sums.shape[1:]).transpose(2, 0, 1)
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
        """Return the inverse in factored form, by sweeping the basis out of the other columns."""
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
    """(sites, c) false for an aliased column."""
    rank: np.ndarray
    """(sites,) of X' W X."""

    def solve(self, scores: np.ndarray) -> np.ndarray:
        """Return the (f + c, sites) coefficients, from the (f + c, sites) products X' W y."""
        fixed, rest = np.split(scores.T, [self.mixed.shape[1]], axis=1)
        if self.first is not None:
            fixed = np.matvec(self.first, fixed)
        whitened = np.einsum("sij,sj->si", self.root, rest - np.einsum("sf,sfc->sc", fixed, self.mixed))
        return self._coefficients(np.einsum("si,sij->sj", whitened, self.root)[:, None], fixed[:, None])[0]

    def last(self, count: int) -> np.ndarray:
        """Return the last `count` rows of the inverse, as (count, f + c, sites)."""
        return self._coefficients(
            np.einsum("sli,slj->sij", self.root[:, -count:, -count:], self.root[:, -count:])
        )

    def whitener(self) -> np.ndarray:
        """Return the (f + c, f + c, sites) matrices R for which R' R is the inverse."""
        sites, f, c = self.mixed.shape
        first = np.zeros((sites, f, f + c))
        first[..., :f] = np.eye(f) if self.first is None else self.first
        return np.concatenate([first.transpose(1, 2, 0), self._coefficients(self.root)])

    def leverage(self, stack: Stack) -> np.ndarray:
        """Return the (rows, sites) leverages x' (X' W X)^-1 x."""
        if self.first is None:
            fixed = np.vecdot(stack.basis, stack.basis)[:, None]
        else:
            fixed = sum(np.square(stack.basis @ row.T) for row in self.first.swapaxes(0, 1))
        return sum(
            (np.square(stack.predict(row)) for row in self._coefficients(self.root)), stack.spread(fixed)
        )

    def _coefficients(self, slopes: np.ndarray, fixed: np.ndarray | float = 0.0) -> np.ndarray:
        """Back-substitute for the basis, and return (d, f + c, sites) whole vectors of coefficients.

        `slopes` (sites, d, c) are the other columns', and `fixed` (sites, d, f) the whitened basis's X' W y.
        """
        fixed = fixed - slopes @ self.mixed.mT
        both = np.concatenate([fixed if self.first is None else fixed @ self.first, slopes], axis=2)
        return np.ascontiguousarray(both.transpose(1, 2, 0))
