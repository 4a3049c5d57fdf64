"""How well the chains of one imputation run mixed."""

import math
from collections.abc import Mapping

import numpy as np

from ewasmi.errors import InputError, listing
from ewasmi.imputation.model import Target


def _by_chain(target: Target, values: np.ndarray, chains: int) -> np.ndarray:
    """(rounds, chains, width, missing) from (missing, imputations)."""
    rounds = values.shape[1] // chains
    return target.encode(values.T[: rounds * chains].reshape(rounds, chains, -1))


def autocorrelation(target: Target, values: np.ndarray, chains: int) -> float:
    """The correlation of a missing cell's successive draws, pooled over cells; NaN with one draw a chain."""
    draws = _by_chain(target, values, chains)
    if len(draws) < 2:
        return float("nan")
    spread = draws.var(axis=(0, 1), ddof=1).mean()
    return float(1 - (np.diff(draws, axis=0) ** 2).mean() / (2 * spread)) if spread > 0 else 0.0


def r_hat(target: Target, values: np.ndarray, chains: int) -> float:
    """Gelman and Rubin's ratio for the mean imputed value, or the worst level's share; NaN if too short."""
    means = _by_chain(target, values, chains).mean(axis=-1)
    if len(means) < 5:
        return float("nan")
    within, between = means.var(axis=0, ddof=1).mean(axis=0), means.mean(axis=0).var(axis=0, ddof=1)
    ratios = np.divide(between, within, out=np.full_like(within, 1 / len(means)), where=within > 0)
    return float(np.sqrt(1 - 1 / len(means) + ratios.max()))


def sweeps_to_forget(autocorrelations: Mapping[str, float], left: float, most: int) -> int:
    """The sweeps after which no variable has more autocorrelation than `left`. Stop if they pass `most`."""
    if stuck := [name for name, own in autocorrelations.items() if own > left ** (1 / most)]:
        raise InputError(
            f"The imputations of {listing(stuck)} do not mix, and {most} sweeps would not mend it: where "
            "they "
            "are missing together, each is almost determined by the others. Drop one of them, or give it "
            "`impute: false` under `variables`."
        )
    return math.ceil(math.log(left) / math.log(max(left, *autocorrelations.values())))
