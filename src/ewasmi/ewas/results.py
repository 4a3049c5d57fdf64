"""Pooling the bins' moments into the results table."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ewasmi.config.analysis import Settings
from ewasmi.model.contrasts import contrast_weights
from ewasmi.stats.moderation import variance_prior
from ewasmi.stats.moments import EXCLUDED, FITTED, NOTES, UNLIMITED, variances
from ewasmi.stats.pooling import JOINT_TESTS, rubin
from ewasmi.stats.tails import benjamini_hochberg, f_tail, t_multiplier

WALD_IMPUTATIONS = 25
"""The imputations for each term that `joint_test: auto` needs to choose the Wald test. With fewer, the
between-imputation covariance is too noisy to invert, and it chooses D1."""
_POOLED_BYTES = 4_000_000
"""The size of the moments that are pooled at once."""


@dataclass(frozen=True)
class Results:
    table: pd.DataFrame
    """One row for each site of the store, in its order."""
    tested: int
    """The number of sites that have a result."""
    threshold: float
    """The Bonferroni threshold for p."""
    joint_test: str
    facts: dict[str, Any]
    """Further entries for `run.json`: the prior of the variances, if they are moderated."""


def pool(
    moments: np.ndarray,
    rows: np.ndarray,
    sites: int,
    terms: tuple[str, ...],
    imputations: int,
    settings: Settings,
) -> Results:
    """Return the results table, from Rubin's rules, the joint test and the corrections for multiple testing.

    Parameters
    ----------
    rows
        The table's row for each of the moments.
    sites
        The number of rows in the table. Those not in `rows` are marked as excluded.
    """
    test: str = settings.joint_test
    if imputations == 1 or test == "auto":
        single = imputations == 1 or len(terms) == 1
        test = "wald" if single or imputations >= WALD_IMPUTATIONS * len(terms) else "D1"
    fitted = np.flatnonzero(moments["note"] == FITTED)
    facts = {}
    weights = np.concatenate([np.eye(len(terms)), contrast_weights(settings.contrasts, terms)])
    contrasts = dict(zip([*terms, *settings.contrasts], weights, strict=True))
    if settings.moderated:
        df = moments["df"][fitted, 0]
        prior = variance_prior(moments["variance"][fitted], df)
        facts["variance_prior"] = {"variance": prior[0], "df": prior[1]}
    columns: dict[str, np.ndarray] = {}
    step = max(_POOLED_BYTES // moments.itemsize, 1)
    for start in range(0, max(len(fitted), 1), step):
        some = fitted[start : start + step]
        chunk = moments[some].view(np.recarray)
        if settings.moderated:
            _moderate(chunk, *prior, df.sum())
        for name, values in _statistics(chunk, contrasts, imputations, test).items():
            if name not in columns:
                columns[name] = np.full(sites, np.nan)
            columns[name][rows[some]] = values

    p = columns.pop("p")
    fdr = np.full(sites, np.nan)
    fdr[rows[fitted]] = benjamini_hochberg(p[rows[fitted]])
    tests = len(fitted) if settings.bonferroni_tests == "auto" else settings.bonferroni_tests
    threshold = settings.alpha / max(tests, 1)
    n = np.zeros(sites, int)
    n_observed = np.zeros(sites, int)
    note = np.full(sites, EXCLUDED)
    n[rows], n_observed[rows], note[rows] = moments["n"], moments["n_observed"], moments["note"]
    first = {
        "n": n,
        "n_observed": n_observed,
        "p": p,
        "neg_log10_p": columns.pop("neg_log10_p"),
        "fdr": fdr,
        "significant": p < threshold,
    }
    last = {"refined": np.zeros(sites, bool), "note": pd.array(NOTES, dtype="str").take(note)}
    return Results(pd.DataFrame(first | columns | last, copy=False), len(fitted), threshold, test, facts)


def _moderate(moments: np.recarray, variance: float, df: float, most_df: float) -> None:
    """Replace each site's residual variance by its posterior value, in place (Smyth 2004, section 3).

    `variance` and `df` are the prior's. The total degrees of freedom are capped at `most_df`.
    """
    residual_df = moments.df[:, 0]
    ratio = (residual_df + df * variance / moments.variance) / (residual_df + df)
    moments.within *= ratio[:, None, None]
    moments.between *= ratio[:, None, None]
    moments.wald /= ratio
    moments.root_wald_variance /= ratio
    moments.df = np.minimum(moments.df + df, most_df)


def _statistics(
    moments: np.recarray, contrasts: dict[str, np.ndarray], imputations: int, test: str
) -> dict[str, np.ndarray]:
    """Return the (sites,) columns of the results table that hold estimates and tests, by name.

    Each standard error is divided by its test's `credit`, so that the interval agrees with the corrected
    p-value.
    """
    columns: dict[str, np.ndarray] = {}
    weights = np.array(list(contrasts.values()))
    terms = moments.estimate.shape[1]
    within = variances(weights, moments.within)
    between = variances(weights, moments.between)
    for at, name in enumerate(contrasts):
        pooled = rubin(
            moments.estimate @ weights[at], within[:, at], between[:, at], imputations, moments.df[:, at]
        )
        se = pooled.se / moments.credit[:, at]
        tail = f_tail((pooled.estimate / se) ** 2, 1, pooled.df)
        margin = t_multiplier(pooled.df) * se
        columns |= {
            f"{name}_estimate": pooled.estimate,
            f"{name}_se": se,
            f"{name}_ci_low": pooled.estimate - margin,
            f"{name}_ci_high": pooled.estimate + margin,
            f"{name}_p": tail[0],
            f"{name}_df": np.where(pooled.df > UNLIMITED / 1000, np.inf, pooled.df),
            f"{name}_fmi": pooled.fmi,
            f"{name}_mc_error": np.sqrt(moments.chance[:, at]),
        }
        if at == 0:  # The Wald test of one term is that term's t test.
            statistic = pooled.estimate**2 / pooled.total
            df = pooled.df
            joint = tail
    credit = moments.credit[:, -1]
    if terms > 1 or test != "wald":
        statistic, df = JOINT_TESTS[test](moments, imputations)
        joint = f_tail(statistic * credit**2, terms, df)
    normal, corrected = joint[0].copy(), credit < 1
    normal[corrected] = f_tail(statistic[corrected], terms, df[corrected])[0]
    return {"p": joint[0], "neg_log10_p": joint[1]} | columns | {"p_normal": normal}
