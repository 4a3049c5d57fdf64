"""What is kept of each site's regressions: all that Rubin's rules and the joint tests need."""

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
FITTED, CONSTANT, TOO_FEW, NOT_ESTIMABLE, EXACT_FIT, EXCLUDED, NOT_CONVERGED, LOW_CALL_RATE, SEPARATED = (
    range(len(NOTES))
)
EXACT = 1e-12
"""Residuals with less than this share of the sum of squares are rounding error."""
UNLIMITED = 10**9
"""Stands for infinity, as a number of imputations or of degrees of freedom."""

Moments = np.recarray
"""One record a site, with the fields of `layout`. Those of a site with a note mean nothing."""


@cache
def layout(terms: int, tests: int) -> np.dtype:
    """The fields of one site. Its tests are the terms, then any contrasts, and last the joint test."""
    return np.dtype(
        [
            ("estimate", "<f8", (terms,)),
            ("within", "<f8", (terms, terms)),
            ("between", "<f8", (terms, terms)),
            ("chance", "<f8", (tests - 1,)),  # The Monte Carlo variance.
            ("df", "<f8", (tests,)),  # With complete data.
            ("credit", "<f8", (tests,)),  # The corrected statistic's root over the uncorrected one's.
            ("wald", "<f8"),
            ("root_wald_variance", "<f8"),
            ("variance", "<f8"),  # Of the residuals.
            ("n", "<i4"),
            ("n_observed", "<i4"),
            ("note", "u1"),
        ],
        align=True,
    )


def blank(sites: int, contrasts: np.ndarray) -> np.ndarray:
    """Moments to fill in, for the (terms and contrasts, terms) weights of what is reported."""
    moments = np.zeros(sites, layout(contrasts.shape[1], len(contrasts) + 1))
    moments["credit"] = 1
    return moments


def notes(df: np.ndarray, estimable: np.ndarray, exact: np.ndarray) -> np.ndarray:
    """The first reason that each site has for giving no result."""
    return np.where(df < 1, TOO_FEW, np.where(estimable, np.where(exact, EXACT_FIT, FITTED), NOT_ESTIMABLE))


def variances(contrasts: np.ndarray, covariances: np.ndarray) -> np.ndarray:
    """Return the (sites, contrasts) variances c' V c, from each site's (terms, terms) covariance V."""
    products = (contrasts[:, None] * contrasts[:, :, None]).reshape(len(contrasts), -1)
    return covariances.reshape(-1, products.shape[1]) @ products.T


def root_statistics(contrasts: np.ndarray, estimate: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """(sites, tests) each |t|, and last the root of the joint Wald statistic; 0 without a variance."""
    with np.errstate(divide="ignore", invalid="ignore"):
        each = (estimate @ contrasts.T) ** 2 / variances(contrasts, covariance)
        roots = np.sqrt(np.column_stack([each, quadratic_form(estimate, covariance)]))
    return np.where(np.isfinite(roots), roots, 0)


def average(moments: np.ndarray, estimates: np.ndarray, wald: np.ndarray, contrasts: np.ndarray) -> None:
    """Fill in what comes from each data set's (sites, terms, imputations) estimates and Wald statistics."""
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
    """Multiply each site's coefficients by its (sites,) unit, in place."""
    square = unit * unit
    moments["estimate"] *= unit[:, None]
    moments["within"] *= square[:, None, None]
    moments["between"] *= square[:, None, None]
    moments["chance"] *= square[:, None]
    moments["variance"] *= square
