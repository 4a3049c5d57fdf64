"""Drawing categories from their log-odds."""

import numpy as np

from ewasmi.imputation.streams import Random


def draw_categories(log_odds: np.ndarray, draws: int, rng: Random) -> np.ndarray:
    """Return (..., rows, draws) random level indices.

    `log_odds` is (..., levels - 1, rows, draws or 1), against level 0. It is float32, and is overwritten.
    """
    top = log_odds.max(axis=-3, initial=0)
    log_odds -= top[..., None, :, :]
    odds = np.exp(log_odds, out=log_odds)
    bounds = [np.exp(-top)]
    for level in range(odds.shape[-3]):
        bounds.append(bounds[-1] + odds[..., level, :, :])
    points = rng.random((*top.shape[:-1], draws), dtype=np.float32)
    points *= bounds.pop()
    levels = np.zeros(points.shape, dtype=np.int16)
    for bound in bounds:
        levels += points > bound
    return levels
