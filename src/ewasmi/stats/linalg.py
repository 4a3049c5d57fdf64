"""Factoring stacks of cross-product matrices. The last two axes are the matrix."""

import numpy as np

WORKING_VALUES = 500_000
"""Sites that each need arrays of their own are fitted in turns, of about this many values."""
_ALIASED = 1e-9
"""A column is aliased when the columns before it leave less than this share of its sum of squares."""


def diagonal(matrices: np.ndarray) -> np.ndarray:
    """A writable view of each matrix's diagonal."""
    return np.einsum("...ii->...i", matrices)


def cholesky_and_inverse(gram: np.ndarray, ridge: float | np.ndarray = 0.0) -> tuple[np.ndarray, np.ndarray]:
    """The lower factor L of `gram + ridge * I`, and its inverse.

    numpy has no triangular solver, and its general one costs several times more than this: the factor
    of [[G, I], [I, c I]], for any large enough c, holds the transposed inverse of L below L.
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
    """The lower triangular W for which W X is an orthonormal basis, given X X' of any rank.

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
    size = gram.shape[-1]
    floor = _ALIASED * np.broadcast_to(diagonal(gram) if squares is None else squares, gram.shape[:-1])
    # Gram-Schmidt with the stack as the inner axis. LAPACK would pay more for each call than for its work.
    stack = gram.reshape(-1, size, size).transpose(1, 2, 0)
    count = stack.shape[-1]
    # einsum would sum a lone matrix in another order, and no result may depend on its batch.
    gram = stack.repeat(2, axis=-1) if count == 1 else np.ascontiguousarray(stack)
    root, kept = np.zeros(gram.shape), np.empty(gram.shape[1:], bool)
    for at, least in enumerate(floor.reshape(-1, size).T):
        along = np.einsum("ijs,js->is", root[:at, :at], gram[at, :at])
        left = gram[at, at] - np.einsum("is,is->s", along, along)
        kept[at] = left > least
        root[at, at] = scale = kept[at] / np.sqrt(np.maximum(left, 1e-300))
        root[at, :at] = np.einsum("is,ijs->js", along, root[:at, :at]) * -scale
    return root.transpose(2, 0, 1)[:count].reshape(*floor.shape, size), kept.T[:count].reshape(floor.shape)


def quadratic_form(vectors: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    """v' M^-1 v, for (..., k) vectors and (..., k, k) covariances; NaN where M is singular."""
    root, kept = whitener(matrices)
    whitened = np.einsum("...ij,...j->...i", root, vectors)
    return np.where(kept.all(axis=-1), np.vecdot(whitened, whitened), np.nan)


def standardised(rows: np.ndarray) -> np.ndarray:
    """Each row with mean 0 and mean square 1. A constant row becomes 0, and NaN stays."""
    centred = rows - np.nanmax(rows, axis=-1, keepdims=True)  # So that a constant row is exactly 0.
    centred -= np.nanmean(centred, axis=-1, keepdims=True)
    spread = np.nanstd(centred, axis=-1, keepdims=True)
    return centred / np.where(spread > 0, spread, 1)


def orthonormal(rows: np.ndarray) -> np.ndarray:
    """Orthonormal rows that span the same space as these, each row's part in order, without the aliased."""
    return np.linalg.qr(rows[whitener(rows @ rows.T)[1]].T)[0].T.copy()
