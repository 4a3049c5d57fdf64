"""Levy's adjustment, which estimates what a treated reading would have been without treatment."""

import numpy as np

from ewasmi.longitudinal.design import standard_design


def adjust_residuals(residuals: np.ndarray, treated: np.ndarray) -> np.ndarray:
    """Raise each treated residual to the mean of itself and all the adjusted residuals above it.

    In descending order the treated k-th becomes (r_k + S_(k-1)) / k, where S sums the adjusted values
    (Levy et al. 2000, as GenABEL's `npsubtreated` defines it). At a tie the untreated rank first, and
    the treated share the mean of their adjusted values, so that the order of the rows does not count.

    Parameters
    ----------
    residuals : (n,)
    treated : (n,) bool
    """
    level = -residuals.round(8)
    order = np.lexsort((treated, level))
    ranked, raised = residuals[order], treated[order]
    rank = np.arange(1, len(order) + 1)
    # S_k = growth_k S_(k-1) + gain_k is linear, so cumulative products solve it.
    growth = np.cumprod(1 + raised / rank)
    sums = growth * np.cumsum(np.where(raised, ranked / rank, ranked) / growth)
    values = ((ranked + np.append(0, sums[:-1])) / rank)[raised]
    tie = np.unique(level[order][raised], return_inverse=True)[1]
    adjusted = residuals.copy()
    adjusted[order[raised]] = (np.bincount(tie, values) / np.bincount(tie))[tie]
    return adjusted


def untreated_pressure(sbp: np.ndarray, treated: np.ndarray, age: np.ndarray, sex: np.ndarray) -> np.ndarray:
    """Return the (n,) pressures with the treated ones raised by `adjust_residuals`.

    The residuals are those from a cubic in age, within each sex.
    """
    adjusted = sbp.copy()
    for level in np.unique(sex):
        rows = sex == level
        powers = (age[rows] - age[rows].mean())[:, None] ** np.arange(1, 4)
        design = standard_design(powers, np.ones(len(powers), bool))
        residuals = sbp[rows] - design @ np.linalg.lstsq(design, sbp[rows])[0]
        adjusted[rows] += adjust_residuals(residuals, treated[rows] == 1) - residuals
    return adjusted
