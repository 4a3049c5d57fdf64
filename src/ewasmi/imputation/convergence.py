"""How well the chains of one imputation run mixed."""

import math
from collections.abc import Mapping

import numpy as np

from ewasmi.errors import InputError, listing
from ewasmi.imputation.model import Target


def _by_chain(target: Target, values: np.ndarray, chains: int) -> np.ndarray:
    """Rearrange (missing, imputations) values as (rounds, chains, width, missing) encoded columns."""
    rounds = values.shape[1] // chains
    return target.encode(values.T[: rounds * chains].reshape(rounds, chains, -1))


def autocorrelation(target: Target, values: np.ndarray, chains: int) -> float:
    """Return the lag-1 autocorrelation of (missing, imputations) values, pooled over the missing cells.

    It is NaN if each chain has only one draw.
    """
    draws = _by_chain(target, values, chains)
    if len(draws) < 2:
        return float("nan")
    spread = draws.var(axis=(0, 1), ddof=1).mean()
    return float(1 - (np.diff(draws, axis=0) ** 2).mean() / (2 * spread)) if spread > 0 else 0.0


def r_hat(target: Target, values: np.ndarray, chains: int) -> float:
    """Return Gelman and Rubin's R-hat for the mean of the (missing, imputations) values.

    For a categorical target it is the largest over the levels' shares. It is NaN with under 5 draws a chain.
    """
    means = _by_chain(target, values, chains).mean(axis=-1)
    if len(means) < 5:
        return float("nan")
    within, between = means.var(axis=0, ddof=1).mean(axis=0), means.mean(axis=0).var(axis=0, ddof=1)
    ratios = np.divide(between, within, out=np.full_like(within, 1 / len(means)), where=within > 0)
    return float(np.sqrt(1 - 1 / len(means) + ratios.max()))


def sweeps_to_forget(autocorrelations: Mapping[str, float], left: float, most: int) -> int:
    """Return the number of sweeps after which no variable's autocorrelation is above `left`.

    A lag-1 autocorrelation r is taken to fall to r^t in t sweeps. If more than `most` sweeps would be needed,
    an InputError names the variables.
    """
    if stuck := [name for name, lag_one in autocorrelations.items() if lag_one > left ** (1 / most)]:
        raise InputError(
            f"The imputations of {listing(stuck)} do not mix, and {most} sweeps would not mend it: where "
            "they are missing together, each is almost determined by the others. Drop one of them, or give "
            "it `impute: false` under `variables`."
        )
    return math.ceil(math.log(left) / math.log(max(left, *autocorrelations.values())))
