"""Sites as predictors in an imputation model. Their own regressions always use them as they are."""

import numpy as np

from ewasmi.imputation.model import ImputationModel

BOUNDS = {"bayesian": 2.5, "polyreg": 1e9}
"""In residual standard deviations. The paper's imputer has no bound."""
_FILLING_PASSES = 4


def filled(values: np.ndarray, present: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """(..., sites, samples) with each gap at its fit on these orthonormal rows, by a few steps of EM.

    The mean would not do: at a site that sex or batch dominates, it is an outlier for everyone.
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
    """(..., sites, samples) with the gaps filled and the outliers drawn in, relative to the covariates' fit.

    A linear model takes an outlier for proof of whichever level leans its way. Imputed so, the outlier then
    confirms that chance effect in the site's own regression, and a null site can pass any threshold.
    """
    counts = values.shape[-1] if present.all() else np.maximum(np.count_nonzero(present, axis=-1), 1)
    values = filled(values, present, model.basis)
    fitted = (values @ model.basis.T) @ model.basis
    residuals = values - fitted
    bounds = BOUNDS[model.imputer] * np.sqrt(np.vecdot(residuals, residuals) / counts)[..., None]
    fitted += np.minimum(np.maximum(residuals, -bounds, out=residuals), bounds, out=residuals)
    return fitted
