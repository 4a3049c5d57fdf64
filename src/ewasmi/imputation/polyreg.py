"""The paper's imputer: categories from one fitted multinomial model, and predictive mean matching."""

import numpy as np

from ewasmi.imputation.categories import draw_categories
from ewasmi.imputation.linear import draw_matched
from ewasmi.imputation.model import ImputationModel
from ewasmi.imputation.streams import Random
from ewasmi.stats.multinomial import fit_multinomial

_PRECISION = 1e-6
"""The prior precision of the coefficients, which is only enough to make aliased columns harmless."""


def augmented_fit(
    design: np.ndarray, observed: np.ndarray, levels: np.ndarray, start: np.ndarray | None = None
) -> np.ndarray:
    """Return the (..., levels - 1, 1 + p) coefficients of a multinomial logistic regression.

    They are kept finite by the pseudo-observations of White, Daniel and Royston (2010). Each of the p
    predictors adds two rows, in which it is half a standard deviation from its mean, within its range, and
    the others are at their means. Those rows count equally for every level, and have a total weight of p + 1.

    Parameters
    ----------
    design
        (..., 1 + p, samples), the intercept first.
    observed
        The indices of the samples to fit.
    levels
        (observed, levels) their indicators.
    start
        Coefficients to begin from.
    """
    p, count = design.shape[-2] - 1, levels.shape[1]
    mean, spread = design.mean(axis=-1, keepdims=True), design.std(axis=-1, ddof=1, keepdims=True)
    steps = np.tile(np.eye(p + 1)[:, 1:], 2) * np.repeat([0.5, -0.5], p)
    lowest, highest = design.min(axis=-1, keepdims=True), design.max(axis=-1, keepdims=True)
    rows = np.concatenate([design[..., observed], np.clip(mean + spread * steps, lowest, highest)], axis=-1)
    counts = np.concatenate([levels, np.full((2 * p, count), (p + 1) / (2 * max(p, 1) * count))])
    return fit_multinomial(rows.mT, counts, _PRECISION, start).coefficients


class Polyreg:
    """Each target's conditional distribution, for several groups of sites. The arguments are `Bayesian`'s."""

    def __init__(self, model: ImputationModel, constant: np.ndarray, state: np.ndarray) -> None:
        self.model, self.state = model, state
        self.constant = np.broadcast_to(constant, (*state.shape[:-2], *constant.shape[-2:]))
        self.fits: dict[int, np.ndarray] = {}

    def update(self, index: int, columns: np.ndarray) -> None:
        """Put a target's (groups, chains, width, missing) columns in the state."""
        self.state[..., self.model.spans[index], self.model.targets[index].missing] = columns

    def draw(self, index: int, draws: int, rng: Random) -> np.ndarray:
        """Return (groups, chains, missing, draws) values of one target, given the others' current values."""
        target = self.model.targets[index]
        others = self.state.take(self.model.orders[index][: -target.width], axis=-2)
        design = np.concatenate([self.constant, others], axis=-2)
        known, missing = target.values[target.observed], design[..., target.missing]
        if not target.levels:
            return (
                target.shift + draw_matched(design[..., target.observed].mT, known, missing.mT, draws, rng).mT
            )
        indicators = np.eye(target.levels)[known.astype(int)]
        self.fits[index] = augmented_fit(design, target.observed, indicators, self.fits.get(index))
        log_odds = self.fits[index] @ missing + target.shift[:, None]
        return draw_categories(log_odds[..., None].astype(np.float32), draws, rng)
