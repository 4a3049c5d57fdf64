"""P-values, and what is made of many of them."""

import numpy as np
from scipy import special

SMALLEST_P = 1e-300
"""A smaller p-value is given as this, and exactly as its logarithm."""


def f_tail(statistic: np.ndarray, terms: int, df: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The upper tail of F(terms, df), no smaller than SMALLEST_P, and minus its exact decimal logarithm."""
    p = np.maximum(special.fdtrc(terms, df, statistic), SMALLEST_P)
    neg_log10 = 0.0 - np.log10(p)
    if (deep := p == SMALLEST_P).any():
        # The incomplete beta function as a hypergeometric series, whose terms here fall several hundredfold.
        a, b, odds = df[deep] / 2, terms / 2, terms * statistic[deep] / df[deep]
        series = 1 - (1 - b) / ((a + 1) * odds) * (1 - (2 - b) / ((a + 2) * odds))
        log_p = -a * np.log1p(odds) - (b - 1) * np.log1p(1 / odds) + np.log(series / a) - special.betaln(a, b)
        neg_log10[deep] = -log_p / np.log(10)
    return p, neg_log10


def benjamini_hochberg(p: np.ndarray) -> np.ndarray:
    """Return the false discovery rate of each p-value (Benjamini and Hochberg 1995).

    scipy has this, in a module that takes longer to import than the whole array takes to sort.
    """
    order, rates = np.argsort(-p), np.empty(len(p))
    rates[order] = np.minimum.accumulate(p[order] * len(p) / np.arange(len(p), 0, -1))
    return rates


def inflation(p: np.ndarray) -> float:
    """Lambda: the median p-value as a chi-square with one degree of freedom, over the null's."""
    return float(special.chdtri(1, np.median(p)) / special.chdtri(1, 0.5)) if len(p) else float("nan")
