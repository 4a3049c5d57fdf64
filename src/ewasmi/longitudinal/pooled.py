"""Rubin's rules over one method's data sets. A method with one data set has no between variance."""

import numpy as np
import pandas as pd
from scipy import special

from ewasmi.stats.pooling import Pooled, rubin
from ewasmi.stats.tails import SMALLEST_P

COMPONENTS = ("h2", "polygenic", "residual")


def _pool(estimates: np.ndarray, errors: np.ndarray, df: float) -> tuple[Pooled, float, float]:
    """The pooled estimate, and the between and within variances."""
    count = len(estimates)
    between = float(np.var(estimates, ddof=1)) if count > 1 else 0.0
    within = float(np.mean(errors**2))
    return rubin(estimates.mean(), within, between, count, df), between, within


def pool_components(fits: pd.DataFrame) -> dict[str, float]:
    """One row of `variance_components.tsv`, from each data set's fit.

    The one-sided p-values are pooled as normal scores of unit variance, which leaves that
    of a single data set as it is.
    """
    estimates: dict[str, float] = {}
    variances: dict[str, float] = {}
    for name in COMPONENTS:
        pooled, between, within = _pool(fits[name].to_numpy(), fits[f"{name}_se"].to_numpy(), np.inf)
        estimates |= {name: float(pooled.estimate), f"{name}_se": float(pooled.se)}
        variances |= {
            f"{name}_between": between,
            f"{name}_within": within,
            f"{name}_total": float(pooled.total),
            f"{name}_relative_increase": float(pooled.relative_increase),
        }
    score = _pool(special.ndtri(fits["p"].to_numpy()), np.ones(len(fits)), np.inf)[0]
    p = max(float(special.stdtr(score.df, score.estimate / score.se)), SMALLEST_P)
    return {**estimates, "p": p, "n": int(fits["n"].iloc[0]), "data_sets": len(fits), **variances}


def pool_coefficients(fits: pd.DataFrame) -> pd.DataFrame:
    """One row a term of the trait model."""
    rows = []
    for term, group in fits.groupby("term", sort=False):
        pooled = _pool(group["estimate"].to_numpy(), group["se"].to_numpy(), group["df"].iloc[0])[0]
        margin = special.stdtrit(pooled.df, 0.975) * pooled.se
        values = {
            "estimate": pooled.estimate,
            "se": pooled.se,
            "ci_low": pooled.estimate - margin,
            "ci_high": pooled.estimate + margin,
            "df": pooled.df,
            "fmi": pooled.fmi,
        }
        rows.append({"term": term} | {name: float(value) for name, value in values.items()})
    return pd.DataFrame(rows)
