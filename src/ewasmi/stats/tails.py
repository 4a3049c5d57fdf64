"""P-values from the F distribution, t intervals, the false discovery rate and the inflation factor."""

import numpy as np
from numpy.polynomial import Chebyshev
from scipy import special

SMALLEST_P = 1e-300
"""A smaller p-value is reported as this. Its logarithm is still reported in full."""
_T_POINT = Chebyshev.interpolate(lambda inverse: special.stdtrit(1 / inverse, 0.975), 8, [0, 0.1])


def f_tail(statistic: np.ndarray, terms: int, df: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the p-value of each F(terms, df) statistic, and its -log10.

    The p-value is at least `SMALLEST_P`, but the logarithm has no such limit.
    """
    p = np.maximum(special.fdtrc(terms, df, statistic), SMALLEST_P)
    neg_log10 = 0.0 - np.log10(p)
    if (deep := p == SMALLEST_P).any():
        # The incomplete beta function as a hypergeometric series, whose terms here fall several hundredfold.
        a = df[deep] / 2
        b = terms / 2
        odds = terms * statistic[deep] / df[deep]
        series = 1 - (1 - b) / ((a + 1) * odds) * (1 - (2 - b) / ((a + 2) * odds))
        log_p = -a * np.log1p(odds) - (b - 1) * np.log1p(1 / odds) + np.log(series / a) - special.betaln(a, b)
        neg_log10[deep] = -log_p / np.log(10)
    return p, neg_log10


def t_multiplier(df: np.ndarray) -> np.ndarray:
    """Return the 97.5% point of the t distribution on each of these degrees of freedom.

    From 10 on it is a polynomial in 1 / df to 13 digits, which takes a tenth of the time of scipy's search.
    """
    multipliers, few = _T_POINT(1 / np.maximum(df, 10)), df < 10
    multipliers[few] = special.stdtrit(df[few], 0.975)
    return multipliers


def benjamini_hochberg(p: np.ndarray) -> np.ndarray:
    """Return the false discovery rate of each p-value (Benjamini and Hochberg 1995).

    scipy has this, in a module that takes longer to import than the whole array takes to sort.
    """
    order, rates = np.argsort(-p), np.empty(len(p))
    rates[order] = np.minimum.accumulate(p[order] * len(p) / np.arange(len(p), 0, -1))
    return rates


def inflation(p: np.ndarray) -> float:
    """Return the genomic inflation factor, lambda, or NaN if there are no p-values.

    It is the chi-square (1 df) of the median p-value, divided by the median of that distribution.
    """
    return float(special.chdtri(1, np.median(p)) / special.chdtri(1, 0.5)) if len(p) else float("nan")
