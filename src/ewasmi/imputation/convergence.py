"""How well the chains of one imputation run mixed."""

import numpy as np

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
