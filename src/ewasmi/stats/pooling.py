"""Rubin's rules, and the tests of several terms at once that go with them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ewasmi.stats.linalg import quadratic_form, whitener
from ewasmi.stats.moments import UNLIMITED, Moments

Test = tuple[np.ndarray, np.ndarray]
"""The (sites,) F statistics, and their denominator degrees of freedom."""


@dataclass(frozen=True)
class Pooled:
    """The result of Rubin's rules. Every array has the shape of the estimates."""

    estimate: np.ndarray
    total: np.ndarray
    """The total variance."""
    se: np.ndarray
    relative_increase: np.ndarray
    """The relative increase in variance that is due to the missing values, (1 + 1/m) B / W."""
    df: np.ndarray
    fmi: np.ndarray
    """The fraction of missing information."""


def total_variance(within: np.ndarray, between: np.ndarray, imputations: int) -> np.ndarray:
    """Return Rubin's total variance for m imputations, T = W + (1 + 1/m) B."""
    return within + (1 + 1 / imputations) * between


def rubin(
    estimate: ArrayLike, within: ArrayLike, between: ArrayLike, imputations: int, complete_df: ArrayLike
) -> Pooled:
    """Pool scalar estimates, with the degrees of freedom of Barnard and Rubin (1999).

    `complete_df` may be infinite. One data set means that nothing was imputed, and keeps `complete_df`.
    """
    estimate, within, between, complete_df = np.broadcast_arrays(estimate, within, between, complete_df)
    total = total_variance(within, between, imputations)
    with np.errstate(divide="ignore", invalid="ignore"):
        increase = (1 + 1 / imputations) * between / within
        share = (1 + 1 / imputations) * between / total
        if imputations == 1:
            df, fmi = complete_df.astype(float), share
        else:
            observed = _adjusted(complete_df) * (1 - share)
            df = 1 / (share**2 / (imputations - 1) + 1 / observed)
            fmi = share + (1 - share) * 2 / (df + 3)
    return Pooled(estimate, total, np.sqrt(total), increase, df, fmi)


def wald(moments: Moments, imputations: int) -> Test:
    """Return the Wald test on the total covariance, F = b' T^-1 b / k.

    Unlike D1, it lets the terms differ in their fractions of missing information.
    """
    k, m = moments.estimate.shape[1], imputations
    total = total_variance(moments.within, moments.between, m)
    statistic = quadratic_form(moments.estimate, total) / k
    if m == 1:
        return statistic, moments.df[:, -1]
    share = mean_ratio(moments.between, total, m)
    return statistic, 1 / (share**2 / (k * (m - 1)) + 1 / (moments.df[:, -1] * (1 - share)))


def d1(moments: Moments, imputations: int) -> Test:
    """Return the D1 test (Li, Raghunathan and Rubin 1991), with the degrees of freedom of Reiter (2007)."""
    k, m = moments.estimate.shape[1], imputations
    r = mean_ratio(moments.between, moments.within, m)
    statistic = quadratic_form(moments.estimate, moments.within) / (k * (1 + r))
    t, v = k * (m - 1), _adjusted(moments.df[:, -1])
    # Reiter's expansion needs t > 4 and c2 > 0. Elsewhere, combine the two sources as Barnard and Rubin do.
    df = 1 / (2 * (r / (1 + r)) ** 2 / (t * (1 + 1 / k)) + (1 + r) / v)
    if t > 4:
        a = r * t / (t - 2)
        valid = v > 4 * (1 + a)
        c1, c2 = (np.where(valid, v - times * (1 + a), 1.0) for times in (2, 4))
        series = (
            c1 / ((1 + a) ** 2 * c2)
            + 8 * c1 / ((1 + a) * c2**2)
            + 4 / ((1 + a) * c2)
            + 4 / (c1 * c2)
            + 16 * c1 / c2**3
            + 8 / c2**2
        )
        df = np.where(valid, 4 + 1 / (1 / c2 + a**2 * series / (t - 4)), df)
    return statistic, df


def d2(moments: Moments, imputations: int) -> Test:
    """Return the D2 test of Li, Meng, Raghunathan and Rubin (1991), which pools the Wald statistics."""
    k, m = moments.estimate.shape[1], imputations
    mean, variance = moments.wald, moments.root_wald_variance
    if m == UNLIMITED:
        # No data sets were drawn. Take their estimates as normal with covariance B, and find the variance of
        # the Wald statistic's square root by the delta method.
        root, _ = whitener(moments.within)
        centre = np.matvec(root, moments.estimate)
        spread = root @ moments.between @ root.mT
        mean = np.vecdot(centre, centre) + np.trace(spread, axis1=1, axis2=2)
        variance = (np.vecdot(centre, np.matvec(spread, centre)) + (spread**2).sum(axis=(1, 2)) / 2) / mean
    r = np.maximum((1 + 1 / m) * variance, 1e-6)  # Keeps the degrees of freedom finite.
    statistic = np.maximum(mean / k - r * (m + 1) / (m - 1), 0) / (1 + r)
    return statistic, np.minimum(k ** (-3 / m) * (m - 1) * (1 + 1 / r) ** 2, UNLIMITED)


JOINT_TESTS = {"wald": wald, "D1": d1, "D2": d2}


def imputations_needed(fmi: float, variation: float = 0.05) -> int:
    """Return how many imputations give a standard error this coefficient of `variation` between seeds.

    This is the quadratic rule of von Hippel (2020).
    """
    return int(np.ceil(1 + (fmi / variation) ** 2 / 2))


def _adjusted(complete_df: np.ndarray) -> np.ndarray:
    """Return v (v + 1) / (v + 3) for v complete-data degrees of freedom (Barnard and Rubin 1999)."""
    return complete_df * (1 - 2 / (complete_df + 3))


def mean_ratio(between: np.ndarray, other: np.ndarray, imputations: int) -> np.ndarray:
    """Return the (sites,) (1 + 1/m) trace(B M^-1) / k, where B and M are (sites, k, k) and M is `other`.

    If M is the within-imputation covariance, this is the mean relative increase in variance. If M is the
    total covariance, it is the mean share of the variance that is due to the missing values.
    """
    root, _ = whitener(other)
    return (1 + 1 / imputations) * np.einsum("sij,sjk,sik->s", root, between, root) / between.shape[-1]
