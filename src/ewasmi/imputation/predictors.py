"""Preparing sites as predictors for an imputation model. A site's own regression uses it unchanged."""

import numpy as np

from ewasmi.imputation.model import ImputationModel

BOUNDS = {"bayesian": 2.5, "polyreg": 1e9}
"""For each imputer, the residual SDs at which a site is clipped. The paper's imputer does not clip."""
_FILLING_PASSES = 4


def filled(values: np.ndarray, present: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Return the (..., sites, samples) values with each gap filled by regression, in a few steps of EM.

    The predictors are the orthonormal rows of `basis`, which is (columns, samples). The site's mean would not
    do: where sex or batch splits a site into two groups, the mean is an outlier in both.
    """
    if present.all():
        return values
    gaps, values = np.flatnonzero(~present), values.copy()
    sites, samples = np.divmod(gaps, values.shape[-1])
    at_gaps = basis.T[samples]
    for _ in range(_FILLING_PASSES):
        values.put(gaps, np.vecdot((values @ basis.T).reshape(-1, len(basis))[sites], at_gaps))
    return values


def as_predictors(model: ImputationModel, values: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Return the (..., sites, samples) values with gaps filled, and residuals from the covariates clipped.

    A linear model takes an outlier as strong evidence for whichever level has a mean on its side. Once that
    level is imputed, the outlier reinforces the chance difference in the site's own regression, and a site
    with no effect can pass any threshold.
    """
    counts = values.shape[-1] if present.all() else np.maximum(np.count_nonzero(present, axis=-1), 1)
    values = filled(values, present, model.basis)
    fitted = (values @ model.basis.T) @ model.basis
    residuals = values - fitted
    bounds = BOUNDS[model.imputer] * np.sqrt(np.vecdot(residuals, residuals) / counts)[..., None]
    fitted += np.minimum(np.maximum(residuals, -bounds, out=residuals), bounds, out=residuals)
    return fitted
