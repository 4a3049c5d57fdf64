"""Choosing the sites that predict a variable, by forward selection on BIC (Wu et al. 2016)."""

import numpy as np

from ewasmi.stats.linalg import whitener
from ewasmi.stats.multinomial import fit_multinomial

CANDIDATES = 100
"""The selection chooses from at most this many complete-case hits."""
_PRECISION = 1e-8
"""A ridge penalty that is just large enough to keep the coefficients finite when the levels are separated."""


def forward_selection(
    covariates: np.ndarray, candidates: np.ndarray, values: np.ndarray, levels: int, most: int
) -> list[int]:
    """Add the candidate that lowers BIC most, until none does or `most` are chosen.

    Parameters
    ----------
    covariates, candidates
        (columns, samples). The covariates include the intercept, and are in every model.
    values
        (samples,) the variable to predict: indices of its levels, or numbers if `levels` is 0.

    Returns
    -------
    The indices of the chosen candidates, in the order in which they were added.
    """
    penalty = max(levels - 1, 1) * np.log(len(values))
    chosen: list[int] = []
    design, remaining = covariates, list(range(len(candidates)))
    zeros = np.zeros((max(levels - 1, 1), len(design)))
    [deviance], [start] = _deviances(design[None], values, levels, zeros)
    while remaining and len(chosen) < most:
        designs = np.stack([np.concatenate([design, candidates[[at]]]) for at in remaining])
        deviances, fits = _deviances(designs, values, levels, np.pad(start, ((0, 0), (0, 1))))
        best = int(deviances.argmin())
        if deviances[best] + penalty >= deviance:
            break
        design, deviance, start = designs[best], deviances[best], fits[best]
        chosen.append(remaining.pop(best))
    return chosen


def _deviances(
    designs: np.ndarray, values: np.ndarray, levels: int, start: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fit each of the (designs, p, samples) designs, by multinomial regression or by least squares.

    Returns minus twice each log-likelihood, up to a constant, and the (designs, columns, p) coefficients.
    There is a column for each level but the first, or one for a continuous variable.
    """
    if levels:
        fit = fit_multinomial(designs.mT, np.eye(levels)[values.astype(int)], _PRECISION, start)
        return -2 * fit.log_posterior, fit.coefficients
    root, _ = whitener(designs @ designs.mT)
    centred = values - values.mean()
    slopes = np.vecmat(np.matvec(root, designs @ centred), root)
    squares = ((centred - np.vecmat(slopes, designs)) ** 2).sum(axis=-1)
    return len(values) * np.log(np.maximum(squares, 1e-300)), slopes[:, None]
