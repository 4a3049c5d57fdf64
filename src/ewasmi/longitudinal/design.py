"""Design matrices that stay fittable when a visit has no treated person, or a study has one sex."""

import numpy as np

from ewasmi.stats.linalg import whitener


def independent_columns(design: np.ndarray) -> np.ndarray:
    """Return the indices of the columns of an (n, p) design that the earlier columns do not determine.

    The first column must be the intercept.
    """
    rows = (design - design[0]).T.astype(float)  # So that a constant column is exactly 0.
    rows -= rows.mean(axis=1, keepdims=True)
    rows[0] = 1
    return np.flatnonzero(whitener(rows @ rows.T)[1])


def standard_design(predictors: np.ndarray, fitted: np.ndarray) -> np.ndarray:
    """An intercept and standardised predictors, of full rank on the rows that a model is fitted to.

    Parameters
    ----------
    predictors : (n, p)
    fitted : (n,) bool
    """
    design = np.column_stack([np.ones(len(predictors)), predictors])
    design = design[:, independent_columns(design[fitted])]
    design[:, 1:] = (design[:, 1:] - design[fitted, 1:].mean(axis=0)) / design[fitted, 1:].std(axis=0)
    return design
