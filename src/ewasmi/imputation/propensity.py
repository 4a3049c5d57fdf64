"""Propensity-score imputation by the approximate Bayesian bootstrap (Lavori, Dawson and Shera 1995)."""

import numpy as np

from ewasmi.stats.multinomial import fit_multinomial, probabilities

GROUPS = 5
# A normal prior of SD 10 on standardised predictors: next to no shrinkage, but finite under separation.
PRECISION = 0.01


def draw_propensity(
    design_observed: np.ndarray,
    y: np.ndarray,
    design_missing: np.ndarray,
    draws: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Draw each missing value from observed ones that were about as likely to be missing.

    A logistic model of missingness cuts the rows into five equal groups. In each, the observed values
    are resampled, and the imputations drawn from that resample. A group with fewer than two observed
    values joins the nearest group that has them.

    Parameters
    ----------
    design_observed : (n, p)
        An intercept and standardised predictors.
    y : (n,)
    design_missing : (missing, p)

    Returns
    -------
    (draws, missing)
    """
    design = np.concatenate([design_observed, design_missing])
    missing = np.arange(len(design)) >= len(y)
    fit = fit_multinomial(design, np.column_stack([~missing, missing]).astype(float), PRECISION)
    score = probabilities(design, fit.coefficients)[:, 1].round(12)
    group = np.searchsorted(np.quantile(score, np.arange(1, GROUPS) / GROUPS), score)
    usable = np.flatnonzero(np.bincount(group[~missing], minlength=GROUPS) >= 2)
    group = np.abs(group[:, None] - usable).argmin(axis=1) if len(usable) else np.zeros_like(group)

    imputed = np.empty((draws, len(design_missing)))
    for label in np.unique(group[missing]):
        donors, takers = y[group[~missing] == label], group[missing] == label
        resample = rng.choice(donors, (draws, len(donors)))
        picks = rng.integers(len(donors), size=(draws, takers.sum()))
        imputed[:, takers] = np.take_along_axis(resample, picks, axis=1)
    return imputed
