"""Pooling the bins' moments into the results table."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from ewasmi.config.analysis import Settings
from ewasmi.stats.linalg import diagonal
from ewasmi.stats.moments import EXCLUDED, FITTED, NOTES
from ewasmi.stats.pooling import JOINT_TESTS, rubin
from ewasmi.stats.tails import benjamini_hochberg, f_tail

WALD_IMPUTATIONS = 25
"""For each term. With fewer, the between covariance is too rough to invert, and D1 is the default."""
_POOLED_AT_ONCE = 20_000


@dataclass(frozen=True)
class Results:
    table: pd.DataFrame
    """One row for each site of the store, in its order."""
    tested: int
    threshold: float
    joint_test: str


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
    fitted = np.flatnonzero(moments["note"] == FITTED)
    columns: dict[str, np.ndarray] = {}
    for start in range(0, max(len(fitted), 1), _POOLED_AT_ONCE):
        some = fitted[start : start + _POOLED_AT_ONCE]
        for name, values in _statistics(moments[some].view(np.recarray), terms, imputations, test).items():
            if name not in columns:
                columns[name] = np.full(sites, np.nan)
            columns[name][rows[some]] = values

    p = columns.pop("p")
    fdr = np.full(sites, np.nan)
    fdr[rows[fitted]] = benjamini_hochberg(p[rows[fitted]])
    tests = len(fitted) if settings.bonferroni_tests == "auto" else settings.bonferroni_tests
    threshold = settings.alpha / max(tests, 1)
    n, note, refined = np.zeros(sites, int), np.full(sites, EXCLUDED), np.zeros(sites, bool)
    n[rows], note[rows], refined[rows] = moments["n"], moments["note"], moments["refined"]
    first = {
        "n": n,
        "p": p,
        "neg_log10_p": columns.pop("neg_log10_p"),
        "fdr": fdr,
        "significant": p < threshold,
    }
    last = {"refined": refined, "note": pd.array(NOTES, dtype="str").take(note)}
    return Results(pd.DataFrame(first | columns | last, copy=False), len(fitted), threshold, test)


def _statistics(
    moments: np.recarray, terms: tuple[str, ...], imputations: int, test: str
) -> dict[str, np.ndarray]:
    columns: dict[str, np.ndarray] = {}
    for at, term in enumerate(terms):
        between = diagonal(moments.between)[:, at]
        pooled = rubin(
            moments.estimate[:, at], diagonal(moments.within)[:, at], between, imputations, moments.df
        )
        tail = f_tail(pooled.estimate**2 / pooled.total, 1, pooled.df)
        margin = special.stdtrit(pooled.df, 0.975) * pooled.se
        columns |= {
            f"{term}_estimate": pooled.estimate,
            f"{term}_se": pooled.se,
            f"{term}_ci_low": pooled.estimate - margin,
            f"{term}_ci_high": pooled.estimate + margin,
            f"{term}_p": tail[0],
            f"{term}_df": pooled.df,
            f"{term}_fmi": pooled.fmi,
            f"{term}_mc_error": np.sqrt(between / imputations),
        }
    # The Wald test of one term is that term's t test.
    if len(terms) > 1 or test != "wald":
        statistic, df = JOINT_TESTS[test](moments, imputations)
        tail = f_tail(statistic, len(terms), df)
    return {"p": tail[0], "neg_log10_p": tail[1]} | columns
