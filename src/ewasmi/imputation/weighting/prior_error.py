"""How far the covariate model's own estimation error can move an estimate: the B_x of docs/methods.md.

An error in the incomplete samples' prior means matters only along their weights in the estimate. For such
weights d of unit length, its variance is d' X_m (X_o' X_o)^-1 X_m' d times the variable's residual variance,
where X_o and X_m are the predictors of the samples that have the variable and of those that lack it. That is
the odds of a gap if gaps are completely random. It is several times more if, say, mostly cases have them.
"""

import numpy as np

from ewasmi.model.covariates import Covariates
from ewasmi.model.formula import variables_of
from ewasmi.model.stack import Stack
from ewasmi.stats.linalg import standardised


def prior_errors(
    covariates: Covariates, samples: np.ndarray, stack: Stack, levers: np.ndarray, others: np.ndarray
) -> np.ndarray:
    """Return (terms, incomplete samples) independent patterns of error in the prior means.

    Each is scaled to one standard error, in residual SDs. They are those of the variable with the largest,
    and are never smaller than completely random gaps would give.

    Parameters
    ----------
    samples
        The cohort's samples, in the order of the stack.
    levers
        (terms, rows) each row's weight in the estimate.
    others
        (columns, samples) the covariate model's predictors that are not in the stack.
    """
    roots = np.sqrt(stack.incomplete.unit_sizes)
    weights = stack.collect(stack.prior * levers.T)[stack.complete :] / roots
    directions, sizes, _ = np.linalg.svd(weights, full_matrices=False)
    directions = directions[:, sizes > 1e-9 * sizes[0]]
    f = stack.basis.shape[1]
    terms = [term for term, coding in covariates.codings.items() for _ in coding.names]
    covariances = []
    for variable in covariates.incomplete:
        usable = [variable.name not in variables_of([term]) for term in terms]
        rest = standardised(np.concatenate([stack.means[f:][usable], others]))
        design = np.concatenate([stack.basis.T * np.sqrt(len(samples)), rest])
        # The covariate model shrinks the confounders, and no others. Together they get a variance of 1.
        ridge = np.r_[1e-3, np.full(f - 1, f - 1), np.ones(len(rest))]
        covariances.append(_along(directions, design, ridge, variable.missing[samples]))
    variances, axes = np.linalg.eigh(max(covariances, key=np.trace))
    share = max(variable.missing.mean() for variable in covariates.incomplete)
    return ((directions * roots) @ axes * np.sqrt(np.maximum(variances, share / (1 - share)))).T.copy()


def _along(directions: np.ndarray, design: np.ndarray, ridge: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """Return the (k, k) covariance of one variable's errors along (incomplete samples, k) directions.

    `design` is (p, samples) with the incomplete samples last, and `missing` is (samples,). The directions are
    rescaled to unit length, on average, within the samples that lack the variable.
    """
    within = directions * missing[-len(directions) :, None]
    observed, products = design[:, ~missing], design[:, -len(directions) :] @ within
    covariance = products.T @ np.linalg.solve(observed @ observed.T + np.diag(ridge), products)
    return covariance * directions.shape[1] / (np.vdot(within, within) + 1e-100)
