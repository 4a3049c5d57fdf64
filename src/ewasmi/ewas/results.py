"""Pooling the bins' moments into the results table."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ewasmi.config.analysis import Settings
from ewasmi.model.contrasts import contrast_weights
from ewasmi.stats.moderation import variance_prior
from ewasmi.stats.moments import EXCLUDED, FITTED, NOTES, UNLIMITED, variances
from ewasmi.stats.pooling import JOINT_TESTS, rubin
from ewasmi.stats.tails import benjamini_hochberg, f_tail

WALD_IMPUTATIONS = 25
"""For each term. With fewer, the between covariance is too rough to invert, and D1 is the default."""
_POOLED_BYTES = 4_000_000
"""The size of the moments that are pooled at once."""


@dataclass(frozen=True)
class Results:
    table: pd.DataFrame
    """One row for each site of the store, in its order."""
    tested: int
    threshold: float
    joint_test: str
    facts: dict[str, Any]
    """Whatever else `run.json` says of the pooling."""


def pool(
    moments: np.ndarray,
    rows: np.ndarray,
    sites: int,
    terms: tuple[str, ...],
    imputations: int,
    settings: Settings,
) -> Results:
    """Apply Rubin's rules, the joint test, Bonferroni and the false discovery rate.

    Parameters
    ----------
    rows
        The table's row for each of the moments. The others of its `sites` rows are excluded sites.
    """
    test: str = settings.joint_test
    if imputations == 1 or test == "auto":
        single = imputations == 1 or len(terms) == 1
        test = "wald" if single or imputations >= WALD_IMPUTATIONS * len(terms) else "D1"
    fitted, facts = np.flatnonzero(moments["note"] == FITTED), {}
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
        own = moments[some].view(np.recarray)
        if settings.moderated:
            _moderate(own, *prior, df.sum())
        for name, values in _statistics(own, contrasts, imputations, test).items():
            if name not in columns:
                columns[name] = np.full(sites, np.nan)
            columns[name][rows[some]] = values

    p = columns.pop("p")
    fdr = np.full(sites, np.nan)
    fdr[rows[fitted]] = benjamini_hochberg(p[rows[fitted]])
    tests = len(fitted) if settings.bonferroni_tests == "auto" else settings.bonferroni_tests
    threshold = settings.alpha / max(tests, 1)
    n, n_observed, note = np.zeros(sites, int), np.zeros(sites, int), np.full(sites, EXCLUDED)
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
    """Put each site's posterior variance in the place of its own (Smyth 2004, section 3)."""
    own = moments.df[:, 0]
    ratio = (own + df * variance / moments.variance) / (own + df)
    moments.within *= ratio[:, None, None]
    moments.between *= ratio[:, None, None]
    moments.wald /= ratio
    moments.root_wald_variance /= ratio
    moments.df = np.minimum(moments.df + df, most_df)


def _statistics(
    moments: np.recarray, contrasts: dict[str, np.ndarray], imputations: int, test: str
) -> dict[str, np.ndarray]:
    """A test's standard error is divided by its `credit`, so that its interval and its p-value agree."""
    columns: dict[str, np.ndarray] = {}
    weights, terms = np.array(list(contrasts.values())), moments.estimate.shape[1]
    within, between = variances(weights, moments.within), variances(weights, moments.between)
    for at, name in enumerate(contrasts):
        pooled = rubin(
            moments.estimate @ weights[at], within[:, at], between[:, at], imputations, moments.df[:, at]
        )
        se = pooled.se / moments.credit[:, at]
        tail, margin = (
            f_tail((pooled.estimate / se) ** 2, 1, pooled.df),
            special.stdtrit(pooled.df, 0.975) * se,
        )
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
            statistic, df, joint = pooled.estimate**2 / pooled.total, pooled.df, tail
    credit = moments.credit[:, -1]
    if terms > 1 or test != "wald":
        statistic, df = JOINT_TESTS[test](moments, imputations)
        joint = f_tail(statistic * credit**2, terms, df)
    normal, corrected = joint[0].copy(), credit < 1
    normal[corrected] = f_tail(statistic[corrected], terms, df[corrected])[0]
    return {"p": joint[0], "neg_log10_p": joint[1]} | columns | {"p_normal": normal}
