"""Empirical Bayes variances, as in limma (Smyth 2004, section 6.2)."""

import numpy as np
from scipy import optimize, special

from ewasmi.stats.moments import UNLIMITED


def variance_prior(variances: np.ndarray, df: np.ndarray) -> tuple[float, float]:
    """Estimate the prior of the sites' residual variances, by matching the moments of their logarithms.

    Parameters
    ----------
    variances, df
        (sites,) each site's residual variance, and its degrees of freedom.

    Returns
    -------
    variance, df
        The prior's scale and degrees of freedom. These are `UNLIMITED` if the variances differ no more than
        chance would make them, and 0 with fewer than two sites.
    """
    if len(variances) < 2:
        return 1.0, 0.0
    variances = np.maximum(variances, 1e-5 * np.median(variances))
    logs = np.log(variances) - special.digamma(df / 2) + np.log(df / 2)
    distinct, counts = np.unique(df, return_counts=True)
    excess = logs.var(ddof=1) - np.average(special.polygamma(1, distinct / 2), weights=counts)
    if excess <= 2 / UNLIMITED:
        return float(variances.mean()), UNLIMITED
    half_df = np.exp(
        optimize.brentq(lambda log: special.polygamma(1, np.exp(log)) - excess, -20, 25, xtol=1e-13)
    )
    return float(np.exp(logs.mean() + special.digamma(half_df)) / half_df), float(2 * half_df)
