"""Least squares for many sites in many imputed data sets, from cross-products.

The complete confounders are projected out once. The data sets then differ only in a few columns of the
incomplete rows, so all the regressions together are one matrix product and some small solves.
"""

from dataclasses import dataclass

import numpy as np

from ewasmi.stats.linalg import whitener
from ewasmi.stats.moments import EXACT_FIT, FITTED, NOT_ESTIMABLE, TOO_FEW, Fits

EXACT = 1e-13
"""Residuals with less than this share of the sum of squares are rounding error."""


@dataclass(frozen=True)
class Design:
    """The design matrices of all the imputed data sets, for one group of sites or for each of several."""

    basis: np.ndarray
    """(f, samples) orthonormal rows that span the intercept and the complete confounders."""
    known: np.ndarray
    """(c, samples) the other columns, the exposure's last; 0 in the incomplete rows."""
    rows: np.ndarray
    """The incomplete rows."""
    imputed: np.ndarray
    """(groups or 1, c, rows, imputations) those columns in those rows."""
    terms: int
    """How many columns are the exposure's."""


def notes(df: np.ndarray, estimable: np.ndarray, exact: np.ndarray) -> np.ndarray:
    """The first reason that each site has for giving no result."""
    return np.where(df < 1, TOO_FEW, np.where(estimable, np.where(exact, EXACT_FIT, FITTED), NOT_ESTIMABLE))


def least_squares(design: Design, values: np.ndarray, present: np.ndarray | None) -> Fits:
    """Fit every site in every data set.

    Parameters
    ----------
    values
        (groups, sites, samples), centred; 0 where missing.
    present
        (groups, samples) the samples that each group's sites have, or None if they have all.
    """
    (groups, sites, samples), k, imputed = values.shape, design.terms, design.imputed
    basis, fixed = design.basis[None], len(design.basis)
    gram = np.einsum("girm,gjrm->gijm", imputed, imputed) + (design.known @ design.known.T)[..., None]
    squares = np.einsum("giim->gmi", gram)
    free = np.full(groups, samples - fixed)
    if present is not None:
        basis = basis * present[:, None]
        root, kept = whitener(basis @ basis.mT, 1.0)
        basis, free = root @ basis, present.sum(axis=1) - kept.sum(axis=1)
        gram = gram - _of_absent_rows(design, present)

    both = np.empty((groups, fixed + sites, samples))
    both[:, :fixed] = basis
    residuals = np.subtract(values, (values @ basis.mT) @ basis, out=both[:, fixed:])
    products = both.take(design.rows, axis=-1)[:, None] @ imputed
    products += (design.known @ both.mT)[..., None]
    gram = gram - np.einsum("gifm,gjfm->gijm", products[:, :, :fixed], products[:, :, :fixed])
    root, kept = whitener(gram.transpose(0, 3, 1, 2), squares)
    root = np.ascontiguousarray(root.transpose(0, 2, 3, 1))

    scores = np.einsum("gijm,gjsm->gism", root, products[:, :, fixed:])
    explained = np.einsum("gism,gism->gsm", scores, scores)
    error = np.vecdot(residuals, residuals)[..., None] - explained
    exact = error.min(axis=-1) <= EXACT * np.vecdot(values, values)
    error[exact] = 1.0
    df = free[:, None] - kept.sum(axis=-1)
    variance = np.divide(error, np.maximum(df, 1)[:, None], out=error)

    # The root is triangular and the exposure last, so its estimates need only the last scores.
    root, scores = root[:, -k:, -k:], scores[:, -k:]
    unscaled = np.einsum("glim,gljm->gmij", root, root).reshape(groups, -1, k * k)
    df = df.min(axis=-1, keepdims=True)
    return Fits(
        estimate=np.einsum("glim,glsm->gsim", root, scores).reshape(groups * sites, k, -1),
        within=(variance @ unscaled).reshape(-1, k, k) / variance.shape[-1],
        wald=(np.einsum("gism,gism->gsm", scores, scores) / variance).reshape(groups * sites, -1),
        df=df.repeat(sites),
        note=notes(df, np.c_[kept[..., -k:].all(axis=(1, 2))], exact).ravel(),
    )


def _of_absent_rows(design: Design, present: np.ndarray) -> np.ndarray:
    """(groups, c, c, imputations) what the rows that each group lacks add to the columns' cross-product."""
    absent = ~present[:, design.rows]
    first = np.argsort(~absent, axis=1, kind="stable")[:, : absent.sum(axis=1).max()]
    groups = np.arange(len(present))[:, None]
    rows = design.imputed[groups % len(design.imputed), :, first] * absent[groups, first][..., None, None]
    known = (design.known * ~present[:, None]) @ design.known.T
    return np.einsum("grim,grjm->gijm", rows, rows) + known[..., None]
