"""The moments: the record kept of each site, which has all that Rubin's rules and the joint tests need."""

from functools import cache

import numpy as np

from ewasmi.stats.linalg import quadratic_form

NOTES = (
    "",
    "constant",
    "too few values",
    "the exposure cannot be estimated from the samples with a value",
    "no residual variation",
    "listed in exclude_sites",
    "the robust fit did not converge",
    "below min_call_rate",
    "no finite estimate: the site separates the outcome, or the fit did not converge",
)
"""The reasons for which a site has no result. Its `note` is an index into these, named below."""
FITTED, CONSTANT, TOO_FEW, NOT_ESTIMABLE, EXACT_FIT, EXCLUDED, NOT_CONVERGED, LOW_CALL_RATE, SEPARATED = (
    range(len(NOTES))
)
EXACT = 1e-12
"""Residuals with less than this share of the sum of squares are rounding error."""
UNLIMITED = 10**9
"""Stands for infinity, as a number of imputations or of degrees of freedom."""

Moments = np.recarray
"""One record for each site, with the fields of `layout`. If a site has a note, its statistics mean
nothing."""


@cache
def layout(terms: int, tests: int) -> np.dtype:
    """Return the dtype of one site's record. Its tests are the terms, any contrasts, and the joint test."""
    return np.dtype(
        [
            ("estimate", "<f8", (terms,)),
            ("within", "<f8", (terms, terms)),
            ("between", "<f8", (terms, terms)),
            ("chance", "<f8", (tests - 1,)),  # The Monte Carlo variance.
            ("df", "<f8", (tests,)),  # The degrees of freedom that complete data would give.
            ("credit", "<f8", (tests,)),  # The factor by which the tail correction multiplies t.
            ("wald", "<f8"),  # The mean of the data sets' Wald statistics, for D2.
            ("root_wald_variance", "<f8"),  # The variance of their square roots, for D2.
            ("variance", "<f8"),  # The residual variance.
            ("n", "<i4"),
            ("n_observed", "<i4"),
            ("note", "u1"),
        ],
        align=True,
    )


def blank(sites: int, contrasts: np.ndarray) -> np.ndarray:
    """Return (sites,) moments of 0, with a `credit` of 1. `contrasts` is (terms and contrasts, terms)."""
    moments = np.zeros(sites, layout(contrasts.shape[1], len(contrasts) + 1))
    moments["credit"] = 1
    return moments


def notes(df: np.ndarray, estimable: np.ndarray, exact: np.ndarray) -> np.ndarray:
    """Return each site's (sites,) note: its first reason for having no result, or `FITTED` if it has none."""
    return np.where(df < 1, TOO_FEW, np.where(estimable, np.where(exact, EXACT_FIT, FITTED), NOT_ESTIMABLE))


def variances(contrasts: np.ndarray, covariances: np.ndarray) -> np.ndarray:
    """Return the (sites, contrasts) variances c' V c, from each site's (terms, terms) covariance V."""
    products = (contrasts[:, None] * contrasts[:, :, None]).reshape(len(contrasts), -1)
    return covariances.reshape(-1, products.shape[1]) @ products.T


def root_statistics(contrasts: np.ndarray, estimate: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """Return the (sites, tests) |t| of each contrast, and last the square root of the joint Wald statistic.

    A statistic that is not finite, as when its variance is 0, is given as 0.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        each = (estimate @ contrasts.T) ** 2 / variances(contrasts, covariance)
        roots = np.sqrt(np.column_stack([each, quadratic_form(estimate, covariance)]))
    return np.where(np.isfinite(roots), roots, 0)


def average(moments: np.ndarray, estimates: np.ndarray, wald: np.ndarray, contrasts: np.ndarray) -> None:
    """Fill in the means and variances over the imputed data sets, in place.

    `estimates` is (sites, terms, imputations), and `wald` holds the (sites, imputations) Wald statistics.
    """
    imputations = estimates.shape[-1]
    moments["estimate"] = mean = estimates.sum(axis=-1) / imputations
    deviations = estimates - mean[..., None]
    moments["between"] = np.vecdot(deviations[:, None], deviations[:, :, None]) / (imputations - 1)
    moments["chance"] = variances(contrasts, moments["between"]) / imputations
    moments["wald"] = wald.sum(axis=-1) / imputations
    roots = np.sqrt(wald)
    roots -= roots.sum(axis=-1, keepdims=True) / imputations
    moments["root_wald_variance"] = np.vecdot(roots, roots) / (imputations - 1)


def rescale(moments: np.ndarray, unit: np.ndarray) -> None:
    """Multiply each site's estimates by its (sites,) `unit`, and its variances by the square, in place."""
    square = unit * unit
    moments["estimate"] *= unit[:, None]
    moments["within"] *= square[:, None, None]
    moments["between"] *= square[:, None, None]
    moments["chance"] *= square[:, None]
    moments["variance"] *= square
