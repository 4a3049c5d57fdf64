"""The model of a continuous variable: a ridge regression for its mean, with the observed values' shape.

A value is g(centre + spread * e), where e is standard normal and g maps normal scores to the variable's
observed quantiles. Each row's centre is chosen so that its mean is exactly the regression's prediction. The
spread is chosen so that the rows' average variance is the regression's residual variance. So a dose keeps its
zeros and its skewness, while its imputed mean is linear in the predictors, as the analysis assumes.
"""

from collections.abc import Callable

import numpy as np
from scipy import special

from ewasmi.imputation.weighting.conditional import Training, likelier_penalties

NODES = np.linspace(-4.8, 4.8, 17)
"""The values of e that make up a row's grid."""
_CHANCES = special.softmax(-(NODES**2) / 2)
_CENTRES = np.linspace(-5, 6, 221)
"""The centres at which the mean is tabulated, so that interpolation finds the centre for any mean."""
_BEYOND = np.geomspace(0.1, 12, 24)
"""The distances beyond the most extreme observed normal score at which g has further knots."""
_WEAK = 1e-3


class Numbers:
    """A `Conditional` for a continuous variable.

    Parameters
    ----------
    observed
        (n,) its observed values.
    scale
        An increasing function, such as the logarithm. The regression predicts the mean of `scale(value)`.
    """

    def __init__(self, observed: np.ndarray, scale: Callable[[np.ndarray], np.ndarray]) -> None:
        scores, knots = _quantile_function(np.sort(observed))
        with np.errstate(all="ignore"):
            usable = np.isfinite(scale(knots))
        self.scores, self.knots, self.scale = scores[usable], knots[usable], scale
        self.coefficients, self.means, self.spread = np.empty(0), np.empty(0), 1.0

    def fit(self, training: Training) -> None:
        """Fit the regression and its penalties, and then find the spread by bisection."""
        design, weights, values = training.design, training.weights, self.scale(training.values)
        count, centre = weights.sum(), np.average(values, weights=weights)
        gram, products = (design.T * weights) @ design, design.T @ (weights * (values - centre))
        squares, penalties = weights @ (values - centre) ** 2, np.where(training.groups, 10, _WEAK)
        for _ in range(20):
            inverse = np.linalg.inv(gram + np.diag(penalties))
            slopes, effective = inverse @ products, 1 - penalties * np.diag(inverse)
            residual_squares = max(squares - slopes @ (2 * products - gram @ slopes), 1e-10 * squares)
            variance = residual_squares / max(count - effective.sum(), 1)
            penalties = likelier_penalties(training.groups, effective, slopes**2 / variance, _WEAK)
        self.coefficients = slopes + centre * (np.arange(len(slopes)) == 0)
        fitted = design @ self.coefficients
        variance *= 1 + effective.sum() / count  # A prediction also has the coefficients' error.
        low, high = 1e-4, 1.5
        for _ in range(14):
            self.spread = np.sqrt(low * high)
            table = self.scale(self._values(_CENTRES[:, None], NODES))
            self.means = table @ _CHANCES
            row_variances = np.interp(fitted, self.means, (table - self.means[:, None]) ** 2 @ _CHANCES)
            too_narrow = weights @ row_variances < count * variance
            low, high = (self.spread, high) if too_narrow else (low, self.spread)

    def _values(self, centres: np.ndarray, errors: np.ndarray) -> np.ndarray:
        """Return g(centres + spread * errors), with the arguments broadcast together."""
        return np.interp(centres + self.spread * errors, self.scores, self.knots)

    def _centres(self, design: np.ndarray) -> np.ndarray:
        """Return the (rows,) centres that give each row its predicted mean."""
        return np.interp(design @ self.coefficients, self.means, _CENTRES)

    def grid(self, design: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._values(self._centres(design)[:, None], NODES), np.tile(_CHANCES, (len(design), 1))

    def draw(self, design: np.ndarray, points: np.ndarray) -> np.ndarray:
        return self._values(self._centres(design), special.ndtri(points))


def _quantile_function(ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the knots of g, as rising normal scores and their values, from the sorted observed values.

    The knots extend past the observed range, since extreme values do go missing. A variable that is never
    negative stays so, a fraction stays below 1, and a percentage below 100.
    """
    scores, outer = special.ndtri((np.arange(len(ordered)) + 0.5) / len(ordered)), max(len(ordered) // 10, 1)
    floor = 0 if ordered[0] >= 0 else -np.inf
    ceiling = min((whole for whole in (1, 100) if floor == 0 and ordered[-1] <= whole), default=np.inf)

    def tail(last: float, inner: float, bound: float) -> np.ndarray:
        """Extrapolate beyond `last`: linearly, or geometrically towards a finite `bound`."""
        steps = _BEYOND / (scores[outer] - scores[0])
        if np.isinf(bound):
            return last + (last - inner) * steps
        return bound + (last - bound) * ((last - bound) / (inner - bound) if last != bound else 1) ** steps

    lower, upper = tail(ordered[0], ordered[outer], floor), tail(ordered[-1], ordered[-1 - outer], ceiling)
    return np.r_[scores[0] - _BEYOND[::-1], scores, scores[-1] + _BEYOND], np.r_[lower[::-1], ordered, upper]
