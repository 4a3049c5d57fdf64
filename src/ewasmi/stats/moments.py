"""What is kept of each site's regressions: all that Rubin's rules and the joint tests need."""

from dataclasses import dataclass
from functools import cache

import numpy as np

NOTES = (
    "",
    "constant",
    "too few values",
    "the exposure cannot be estimated from the samples with a value",
    "no residual variation",
    "listed in exclude_sites",
    "the robust fit did not converge",
)
FITTED, CONSTANT, TOO_FEW, NOT_ESTIMABLE, EXACT_FIT, EXCLUDED, NOT_CONVERGED = range(len(NOTES))


@cache
def layout(terms: int) -> np.dtype:
    """The fields of one site, which are the attributes of `Moments`."""
    return np.dtype(
        [
            ("estimate", "<f8", (terms,)),
            ("within", "<f8", (terms, terms)),
            ("between", "<f8", (terms, terms)),
            ("wald", "<f8"),
            ("root_wald_variance", "<f8"),
            ("df", "<f8"),
            ("n", "<i4"),
            ("note", "u1"),
            ("refined", "?"),
        ]
    )


@dataclass(frozen=True)
class Fits:
    """The exposure's terms in every imputed data set."""

    estimate: np.ndarray
    """(sites, terms, imputations)"""
    within: np.ndarray
    """(sites, terms, terms) the mean of their covariance."""
    wald: np.ndarray
    """(sites, imputations) the joint Wald statistics."""
    df: np.ndarray
    """(sites,) the residual degrees of freedom."""
    note: np.ndarray
    """(sites,) an index into NOTES."""


Moments = np.recarray
"""One record a site, with the fields of `layout`. Those of a site with a note are zero."""


def blank(sites: int, terms: int) -> np.ndarray:
    """Moments to fill in."""
    return np.zeros(sites, layout(terms))


def summarise(fits: Fits, unit: np.ndarray) -> np.ndarray:
    """Average over the imputations, for outcomes that are `unit` (sites,) times those fitted."""
    sites, terms, imputations = fits.estimate.shape
    moments = blank(sites, terms)
    divisor = max(imputations - 1, 1)
    mean, square = fits.estimate.sum(axis=-1) / imputations, unit[:, None, None] ** 2
    deviations = fits.estimate - mean[..., None]
    moments["estimate"] = mean * unit[:, None]
    moments["between"] = np.vecdot(deviations[:, None], deviations[:, :, None]) * (square / divisor)
    moments["within"] = fits.within * square
    moments["wald"] = fits.wald.sum(axis=-1) / imputations
    roots = np.sqrt(fits.wald)
    roots -= roots.sum(axis=-1, keepdims=True) / imputations
    moments["root_wald_variance"] = np.vecdot(roots, roots) / divisor
    moments["df"] = fits.df
    if fits.note.any():
        moments[fits.note != FITTED] = blank(1, terms)
        moments["note"] = fits.note
    return moments
