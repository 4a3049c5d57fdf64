"""Factoring stacks of cross-product matrices. The last two axes are the matrix."""

import math

import numpy as np

WORKING_VALUES = 500_000
"""Sites that each need their own working arrays are fitted in groups that hold about this many values."""
RIDGE = 1e-10
"""Added to sums of squares of about 1, so that a column which a site's gaps have emptied does no harm."""
_PAIR_VALUES = 150_000
"""The products of pairs of columns that are formed at once."""
_ALIASED = 1e-9
"""A column is aliased when the columns before it leave less than this share of its sum of squares."""


def diagonal(matrices: np.ndarray) -> np.ndarray:
    """Return a writable (..., p) view of the diagonal of each (..., p, p) matrix."""
    return np.einsum("...ii->...i", matrices)


def cholesky_and_inverse(gram: np.ndarray, ridge: float | np.ndarray = 0.0) -> tuple[np.ndarray, np.ndarray]:
    """Return the lower Cholesky factor L of `gram + ridge * I`, and its inverse. Both are (..., p, p).

    numpy has no triangular solver, and its general solver is several times slower than the method used here.
    For a large enough c, the factor of [[G, I], [I, c I]] holds the transposed inverse of L in the block
    below L.
    """
    size = gram.shape[-1]
    bordered = np.zeros((*gram.shape[:-2], 2 * size, 2 * size))
    bordered[..., :size, :size] = gram
    on_diagonal = diagonal(bordered)
    on_diagonal[..., :size] += ridge
    on_diagonal[..., size:] = 1e200
    diagonal(bordered[..., size:, :size])[...] = 1.0
    factor = np.linalg.cholesky(bordered)
    return factor[..., :size, :size], factor[..., size:, :size].mT


def whitener(gram: np.ndarray, squares: np.ndarray | float | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Return the lower triangular W for which W X has orthonormal rows, given X X' of any rank.

    Parameters
    ----------
    gram
        (..., p, p)
    squares
        (..., p) the sums of squares that rounding errors are relative to; by default, the diagonal.

    Returns
    -------
    W, with a row of zeros for each aliased column, and (..., p) whether each column is kept.
    """
    if not (size := gram.shape[-1]):
        return gram, np.empty(gram.shape[:-1], bool)
    floor = _ALIASED * np.broadcast_to(diagonal(gram) if squares is None else squares, gram.shape[:-1])
    # Gram-Schmidt on all the matrices at once. They are so small that LAPACK's overhead would dominate.
    stack = gram.reshape(-1, size, size).transpose(1, 2, 0)
    gram = np.ascontiguousarray(stack)
    root, kept = np.zeros(gram.shape), np.empty(gram.shape[1:], bool)
    for at, least in enumerate(floor.reshape(-1, size).T):
        along = np.einsum("ijs,js->is", root[:at, :at], gram[at, :at])
        left = gram[at, at] - np.einsum("is,is->s", along, along)
        kept[at] = left > least
        root[at, at] = scale = kept[at] / np.sqrt(np.maximum(left, 1e-300))
        root[at, :at] = np.einsum("is,ijs->js", along, root[:at, :at]) * -scale
    return root.transpose(2, 0, 1).reshape(*floor.shape, size), kept.T.reshape(floor.shape)


def ridge_whitener(gram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a (..., p, p) whitener of `gram + RIDGE * I`, and the (...) rank of `gram`.

    This uses LAPACK, so it suits many columns better than `whitener` does. They must be of about unit length.
    """
    root = cholesky_and_inverse(gram, RIDGE)[1]
    return root, gram.shape[-1] - np.rint(RIDGE * np.einsum("...ij,...ij->...", root, root))


def weighted_gram(rows: np.ndarray, weights: np.ndarray, overlap: np.ndarray | None = None) -> np.ndarray:
    """Return each site's (sites, p, p) X W X', for (p, n) rows X and (n, sites) weights.

    `overlap` (p, p) may mark the pairs of rows whose product is not zero. The other pairs are then skipped.
    """
    gram = np.zeros((len(rows), len(rows), weights.shape[1]))
    pairs = np.argwhere(np.tril(np.ones(gram.shape[:2], bool) if overlap is None else overlap))
    step = max(_PAIR_VALUES // max(rows.shape[1], 1), 8)
    for start in range(0, len(pairs), step):
        first, second = pairs[start : start + step].T
        products = rows[first]
        products *= rows[second]
        gram[first, second] = gram[second, first] = products @ weights
    return gram.transpose(2, 0, 1)


def cross(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return each site's (sites, k, k) cross-products of two (k, n, sites) arrays, summed over n."""
    if len(left) <= 3:
        return np.einsum("ins,jns->sij", left, right)
    return np.ascontiguousarray(left.transpose(2, 0, 1)) @ np.ascontiguousarray(right.transpose(2, 1, 0))


def running_sums(values: np.ndarray) -> np.ndarray:
    """Replace (n, ...) values by their cumulative sums along the first axis, and return them.

    `numpy.cumsum` would add one number at a time. This adds whole slices, in about 2 sqrt(n) calls: within
    blocks of sqrt(n) first, and then from each block to the next.
    """
    step = math.isqrt(len(values)) + 1
    for at in range(1, step):
        later = values[at::step]
        later += values[at - 1 :: step][: len(later)]
    for start in range(step, len(values), step):
        values[start : start + step] += values[start - 1]
    return values


def quadratic_form(vectors: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    """Return the (...) v' M^-1 v for (..., k) vectors and (..., k, k) matrices, or NaN if M is singular."""
    root, kept = whitener(matrices)
    whitened = np.einsum("...ij,...j->...i", root, vectors)
    return np.where(kept.all(axis=-1), np.vecdot(whitened, whitened), np.nan)


def indicators(values: np.ndarray, levels: int, first: int = 1) -> np.ndarray:
    """Return (..., levels - first, rows) indicator columns for (..., rows) indices of levels.

    There is one for each level from `first` on. A missing value is NaN in all of them.
    """
    values = values[..., None, :]
    return np.where(np.isnan(values), np.nan, values == np.arange(first, levels)[:, None])


def standardised(rows: np.ndarray) -> np.ndarray:
    """Return the rows scaled to mean 0 and mean square 1. A constant row becomes 0, and NaN stays NaN."""
    centred = rows - np.nanmax(rows, axis=-1, keepdims=True)  # So that a constant row is exactly 0.
    centred -= np.nanmean(centred, axis=-1, keepdims=True)
    spread = np.nanstd(centred, axis=-1, keepdims=True)
    return centred / np.where(spread > 0, spread, 1)


def orthonormal(rows: np.ndarray) -> np.ndarray:
    """Return (rank, n) orthonormal rows that span the same space as the (p, n) rows.

    The order is kept, as in Gram-Schmidt, and a row that is aliased with those before it is dropped.
    """
    return np.linalg.qr(rows[whitener(rows @ rows.T)[1]].T)[0].T.copy()
