"""The far tail of a weighted sum of skewed residuals, by the saddlepoint (Barndorff-Nielsen 1986).

With w of unit length and r standardised, s = sum w_i r_i has, when r is resampled, the cumulant function

    K(t) = sum_i log mean_j exp(t w_i r_j)

and s is as rare as the normal deviate z* = W + log(V / W) / W, where K'(t) = s, W^2 = 2 (t s - K(t)) and
V^2 = t^2 K''(t). Dey et al. (2017) test rare genetic variants in the same way.
"""

import numpy as np

_BINS_A_SIDE = 16
"""For speed, the sorted w and r are each replaced by the means of this many bins on either side of the
median. The bins hold single values at the extremes, and grow towards the middle."""
_MOST_STEPS = 50


def tail_factor(weights: np.ndarray, residuals: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return the (tests,) factor min(z* / s, 1), which corrects a test statistic for skewness.

    Parameters
    ----------
    weights, residuals
        (tests, n) w and r, on any scale. Both are 0 for a sample that a test lacks.
    counts
        (tests,) the number of samples that each test has.
    """
    n, gaps = weights.shape[1], weights.shape[1] - counts
    weights = weights / np.maximum(np.linalg.norm(weights, axis=1, keepdims=True), 1e-150)
    residuals = residuals / np.sqrt(np.maximum(np.vecdot(residuals, residuals) / counts, 1e-300))[:, None]
    s = np.vecdot(weights, residuals)
    weights, s = weights * np.sign(s)[:, None], np.maximum(np.abs(s), 1)

    half = np.rint(np.geomspace(4, n // 2 + 4, _BINS_A_SIDE + 1) - 4).astype(int)
    half = np.minimum(np.maximum(half, np.arange(len(half))), n // 2)
    edges = np.unique(np.r_[half, n - half])
    sizes = np.diff(edges).astype(float)
    w, r = (
        np.add.reduceat(np.sort(rows, axis=1), edges[:-1], axis=1) / sizes for rows in (weights, residuals)
    )
    # The variance of s that the binning loses is added back as a normal term.
    normal = np.maximum(1 - (w**2 @ sizes) * (r**2 @ sizes) / counts, 1e-3)
    powers = sizes[:, None] * r[..., None] ** np.arange(3)
    furthest = np.maximum(w * r[:, :1], w * r[:, -1:])
    products = w[:, :, None] * r[:, None] - furthest[..., None]

    # Solve K'(t) = s by Newton's method, within a bracket. `value`, `slope` and `curve` are K, K' and K''.
    factor, active = np.ones(len(s)), np.arange(len(s))
    t, low, high = s.copy(), np.zeros(len(s)), np.full(len(s), np.inf)
    for _ in range(_MOST_STEPS):
        sums = np.exp(t[:, None, None] * products[active]) @ powers[active]
        top = t[:, None] * furthest[active]
        mass = np.maximum(sums[..., 0] - gaps[active, None] * np.exp(-top), 1e-9)
        mean, active_w, rest = sums[..., 1] / mass, w[active], normal[active]
        value = (np.log(mass / counts[active, None]) + top) @ sizes + rest * t**2 / 2
        slope = np.maximum((active_w * mean) @ sizes + rest * t, 1e-9)
        curve = (active_w**2 * np.maximum(sums[..., 2] / mass - mean**2, 0)) @ sizes + rest
        root = np.sqrt(np.maximum(2 * (t * slope - value), 1e-12))
        factor[active] = (root + np.log(t * np.sqrt(curve) / root) / root) / slope

        miss = np.log(s[active] / slope)
        low, high = np.where(miss > 0, t, low), np.where(miss > 0, high, t)
        t = np.minimum(t + miss * slope / curve, 3 * t)
        t = np.where((t > low) & (t < high), t, (low + high) / 2)
        if not (going := np.abs(miss) > 1e-3).any():
            break
        active, t, low, high = active[going], t[going], low[going], high[going]
    return np.clip(factor, 0, 1)
