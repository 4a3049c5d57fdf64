"""Least squares for many sites in many imputed data sets, from cross-products.

The data sets differ only in a few columns of the incomplete rows, so all the regressions together take one
matrix product and some small solves. For a site with missing values, those samples' contributions are
subtracted from the cross-products. A group is a set of sites that share their imputed data sets.
"""

from dataclasses import dataclass, fields

import numpy as np

from ewasmi.stats.linalg import WORKING_VALUES, whitener
from ewasmi.stats.moments import EXACT, notes


@dataclass(frozen=True)
class Fits:
    """The estimates of the exposure's terms in every imputed data set, for the sites of all the groups."""

    estimate: np.ndarray
    """(sites, terms, imputations)"""
    within: np.ndarray
    """(sites, terms, terms) the estimates' covariance, averaged over the data sets."""
    wald: np.ndarray
    """(sites, imputations) the joint Wald statistics."""
    variance: np.ndarray
    """(sites,) the mean residual variance."""
    df: np.ndarray
    """(sites,) the residual degrees of freedom."""
    note: np.ndarray
    """(sites,) an index into NOTES."""


@dataclass(frozen=True)
class Design:
    """The design matrices of all the imputed data sets, for each of several groups of sites."""

    basis: np.ndarray
    """(f, samples) orthonormal rows that span the intercept and the complete confounders."""
    known: np.ndarray
    """(c, samples) the other columns, the exposure's last; 0 in the incomplete rows."""
    rows: np.ndarray
    """(rows,) the indices of the incomplete samples."""
    imputed: np.ndarray
    """(groups, c, rows, imputations) the values of those c columns in the incomplete samples."""
    terms: int
    """How many columns are the exposure's."""

    def products(self, rows: np.ndarray) -> np.ndarray:
        """Return the (groups, c, s, imputations) products of the c completed columns with s other vectors.

        `rows` holds the vectors, as (groups or 1, s, samples).
        """
        products = rows.take(self.rows, axis=-1)[:, None] @ self.imputed
        products += (self.known @ rows.mT)[..., None]
        return products


@dataclass(frozen=True)
class _Sums:
    """The cross-products of the completed columns x, the basis b and the sites y.

    Every field has the group as its first axis, before the axes that are given here.
    """

    xx: np.ndarray
    """(c, c, imputations)"""
    xb: np.ndarray
    """(c, f, imputations)"""
    xy: np.ndarray
    """(c, sites, imputations)"""
    yb: np.ndarray
    """(sites, f)"""
    yy: np.ndarray
    """(sites,)"""
    free: np.ndarray
    """The number of samples less the rank of the basis."""


def least_squares(design: Design, values: np.ndarray, present: np.ndarray) -> Fits:
    """Fit every site in every data set of its group.

    Parameters
    ----------
    values
        (groups, sites, samples) centred; 0 where missing.
    present
        (groups, sites, samples) false where missing.

    Returns
    -------
    Fits
        Its first axis has length groups * sites, with one group's sites after another's.
    """
    (groups, sites, samples), (c, _, imputations) = values.shape, design.imputed.shape[1:]
    sums = _Sums(
        np.einsum("girm,gjrm->gijm", design.imputed, design.imputed)
        + (design.known @ design.known.T)[..., None],
        design.products(design.basis[None]),
        design.products(values),
        values @ design.basis.T,
        np.vecdot(values, values),
        np.full(groups, samples - len(design.basis)),
    )
    squares = np.einsum("giim->gmi", sums.xx)
    fits = _solve(sums, squares, design.terms)
    if present.all():
        return fits

    # Sites with similar numbers of missing values are refitted together, since each is padded to the most.
    absent, width = ~present.reshape(-1, samples), len(design.basis) + c
    sizes = np.frexp(np.count_nonzero(absent, axis=1))[1]
    for size in np.unique(sizes[sizes > 0]).tolist():
        alike, most = np.flatnonzero(sizes == size), min(2**size - 1, samples)
        step = max(WORKING_VALUES // ((width + most) * (width + c * imputations)), 1)
        for some in np.split(alike, range(step, len(alike), step)):
            group, site = np.divmod(some, sites)
            refitted = _solve(_without(absent[some], sums, group, site, design), squares[group], design.terms)
            for field in fields(Fits):
                getattr(fits, field.name)[some] = getattr(refitted, field.name)
    return fits


def _without(absent: np.ndarray, sums: _Sums, group: np.ndarray, site: np.ndarray, design: Design) -> _Sums:
    """Return some sites' cross-products with their missing samples taken out.

    `absent` is (sites, samples), and `group` and `site` give each one's place in `sums`. In the result each
    site is a group of its own, and the basis is orthonormal over its remaining samples.
    """
    f = len(design.basis)
    at, real = _listed(absent)
    lacking = np.concatenate([design.basis, design.known]).T[at] * real[..., None]
    lost = lacking.mT @ lacking
    at, real = _listed(absent[:, design.rows])
    imputed = (design.imputed[group[:, None], :, at] * real[..., None, None]).swapaxes(1, 2)
    xx = sums.xx[group] - lost[:, f:, f:, None] - np.einsum("girm,gjrm->gijm", imputed, imputed)
    xb = sums.xb[group] - lost[:, f:, :f, None] - design.basis.T[design.rows[at]].mT[:, None] @ imputed
    root, kept = whitener(np.eye(f) - lost[:, :f, :f], 1.0)
    root = np.ascontiguousarray(root)
    return _Sums(
        xx,
        root[:, None] @ xb,
        sums.xy[group, :, site, None],
        sums.yb[group, site, None] @ root.mT,
        sums.yy[group, site, None],
        absent.shape[1] - absent.sum(axis=1) - kept.sum(axis=1),
    )


def _listed(marked: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the column indices that are true in each row of a mask, padded to one length.

    Returns
    -------
    indices, real
        Each (rows, largest count). `real` is false for the padding.
    """
    counts = np.count_nonzero(marked, axis=1)
    real = np.arange(counts.max()) < counts[:, None]
    at = np.zeros(real.shape, int)
    at[real] = np.flatnonzero(marked) % max(marked.shape[1], 1)
    return at, real


def _solve(sums: _Sums, squares: np.ndarray, k: int) -> Fits:
    """Solve the normal equations, and return the fits of the last `k` columns.

    `squares` is (groups, imputations, c), the columns' sums of squares, against which aliasing is judged.
    """
    groups, _, sites, imputations = sums.xy.shape
    gram = sums.xx - np.einsum("gifm,gjfm->gijm", sums.xb, sums.xb)
    root, kept = whitener(gram.transpose(0, 3, 1, 2), squares)
    root = root.transpose(0, 2, 3, 1)

    scores = np.einsum("gijm,gjsm->gism", root, sums.xy - sums.yb[:, None] @ sums.xb)
    error = (sums.yy - np.vecdot(sums.yb, sums.yb))[..., None] - np.einsum("gism,gism->gsm", scores, scores)
    exact = error.min(axis=-1) <= EXACT * sums.yy
    error[exact] = 1.0
    df = sums.free[:, None] - kept.sum(axis=-1)
    variance = np.divide(error, np.maximum(df, 1.0)[:, None], out=error)

    # The root is triangular and the exposure last, so its estimates need only the last scores.
    root, scores = root[:, -k:, -k:], scores[:, -k:]
    unscaled = np.ascontiguousarray(np.einsum("glim,gljm->gijm", root, root)).reshape(groups, k * k, -1)
    df, estimable = df.min(axis=-1, keepdims=True), np.asarray(kept[..., -k:].all(axis=(1, 2)))
    return Fits(
        estimate=np.einsum("glim,glsm->igsm", root, scores)
        .transpose(1, 2, 0, 3)
        .reshape(groups * sites, k, -1),
        within=(variance @ unscaled.mT).reshape(-1, k, k) / imputations,
        wald=(np.einsum("gism,gism->gsm", scores, scores) / variance).reshape(groups * sites, -1),
        variance=variance.mean(axis=-1).ravel(),
        df=df.repeat(sites),
        note=notes(df, estimable[:, None], exact).ravel(),
    )
