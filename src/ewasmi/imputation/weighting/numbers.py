"""A continuous variable: its mean from a ridge regression, and its shape from its own observed values.

A value is g(centre + spread x e), where e is standard normal and g takes normal scores to the variable's
quantiles. Each row's centre gives it exactly the regression's mean, and the spread gives the rows its
residual variance. So a dose keeps its zeros and its skew, and its imputed mean is linear, as the analysis
assumes.
"""

from collections.abc import Callable

import numpy as np
from scipy import special

from ewasmi.imputation.weighting.conditional import Training, likelier_penalties

NODES = np.linspace(-4.8, 4.8, 17)
_CHANCES = special.softmax(-(NODES**2) / 2)
_CENTRES = np.linspace(-5, 6, 221)
_BEYOND = np.geomspace(0.1, 12, 24)
"""Normal scores past the most extreme observed value, at which g has knots."""
_WEAK = 1e-3


class Numbers:
    def __init__(self, observed: np.ndarray, scale: Callable[[np.ndarray], np.ndarray]) -> None:
        """The regression predicts `scale` of the variable: a rising function, such as the logarithm."""
        scores, knots = _quantile_function(np.sort(observed))
        with np.errstate(all="ignore"):
            usable = np.isfinite(scale(knots))
        self.scores, self.knots, self.scale = scores[usable], knots[usable], scale
        self.coefficients, self.means, self.spread = np.empty(0), np.empty(0), 1.0

    def fit(self, training: Training) -> None:
        design, weights, values = training.design, training.weights, self.scale(training.values)
        count, centre = weights.sum(), np.average(values, weights=weights)
        gram, products = (design.T * weights) @ design, design.T @ (weights * (values - centre))
        squares, penalties = weights @ (values - centre) ** 2, np.where(training.groups, 10, _WEAK)
        for _ in range(20):
            inverse = np.linalg.inv(gram + np.diag(penalties))
            slopes, used = inverse @ products, 1 - penalties * np.diag(inverse)
            left = max(squares - slopes @ (2 * products - gram @ slopes), 1e-10 * squares)
            variance = left / max(count - used.sum(), 1)
            penalties = likelier_penalties(training.groups, used, slopes**2 / variance, _WEAK)
        self.coefficients = slopes + centre * (np.arange(len(slopes)) == 0)
        # A new row also has the coefficients' error.
        fitted, variance, low, high = (
            design @ self.coefficients,
            variance * (1 + used.sum() / count),
            1e-4,
            1.5,
        )
        for _ in range(14):
            self.spread = np.sqrt(low * high)
            table = self.scale(self._values(_CENTRES[:, None], NODES))
            self.means = table @ _CHANCES
            own = np.interp(fitted, self.means, (table - self.means[:, None]) ** 2 @ _CHANCES)
            low, high = (self.spread, high) if weights @ own < count * variance else (low, self.spread)

    def _values(self, centres: np.ndarray, errors: np.ndarray) -> np.ndarray:
        return np.interp(centres + self.spread * errors, self.scores, self.knots)

    def _centres(self, design: np.ndarray) -> np.ndarray:
        return np.interp(design @ self.coefficients, self.means, _CENTRES)

    def grid(self, design: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._values(self._centres(design)[:, None], NODES), np.tile(_CHANCES, (len(design), 1))

    def draw(self, design: np.ndarray, points: np.ndarray) -> np.ndarray:
        return self._values(self._centres(design), special.ndtri(points))


def _quantile_function(ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Normal scores and their values, carried on past the observed range, since extremes do go missing.

    A variable that is never negative stays so, and a fraction or a percentage stays below its whole.
    """
    scores, outer = special.ndtri((np.arange(len(ordered)) + 0.5) / len(ordered)), max(len(ordered) // 10, 1)
    floor = 0 if ordered[0] >= 0 else -np.inf
    ceiling = min((whole for whole in (1, 100) if floor == 0 and ordered[-1] <= whole), default=np.inf)

    def tail(last: float, inner: float, bound: float) -> np.ndarray:
        steps = _BEYOND / (scores[outer] - scores[0])
        if np.isinf(bound):
            return last + (last - inner) * steps
        return bound + (last - bound) * ((last - bound) / (inner - bound) if last != bound else 1) ** steps

    lower, upper = tail(ordered[0], ordered[outer], floor), tail(ordered[-1], ordered[-1 - outer], ceiling)
    return np.r_[scores[0] - _BEYOND[::-1], scores, scores[-1] + _BEYOND], np.r_[lower[::-1], ordered, upper]
