"""The default imputer: each variable drawn from its posterior predictive distribution.

All that it needs of the observed rows is their cross-products. Those of the sites and the complete
covariates never change, so they are factored once for each target. Those of the incomplete variables are kept
over all rows, and a target's missing rows are taken away.
"""

import numpy as np

from ewasmi.imputation.categories import draw_categories
from ewasmi.imputation.discriminant import draw_mean_errors, draw_ratios
from ewasmi.imputation.linear import draw_posterior
from ewasmi.imputation.model import ImputationModel, Target
from ewasmi.imputation.streams import Random, draw_indices
from ewasmi.stats.linalg import cholesky_and_inverse

_RIDGE = 1e-4
"""Added to sums of squares of about n, so that duplicate sites and unobserved levels do no harm."""


class Bayesian:
    """The conditionals of some groups of sites. Leading axes are the group and the chain."""

    def __init__(self, model: ImputationModel, constant: np.ndarray, state: np.ndarray) -> None:
        self.model, self.state = model, state
        gram = constant @ constant.mT
        self.blocks = []
        for target in model.targets:
            missing = constant.take(target.missing, axis=-1)
            _, root = cholesky_and_inverse(gram - missing @ missing.mT, _RIDGE)
            self.blocks.append((missing, root, _bounded(root @ missing)))
        self.cross, self.gram = state @ constant.mT, state @ state.mT

    def update(self, index: int, columns: np.ndarray) -> None:
        """Put a target's (groups, chains, width, missing) columns in the state."""
        span, rows = self.model.spans[index], self.model.targets[index].missing
        before = self.state.take(rows, axis=-1)
        after, change = before.copy(), columns - before[..., span, :]
        self.state[..., span, rows] = after[..., span, :] = columns
        self.cross[..., span, :] += change @ self.blocks[index][0].mT
        self.gram += after @ after.mT - before @ before.mT

    def draw(self, index: int, draws: int, rng: Random) -> np.ndarray:
        """(groups, chains, missing, draws) values of one target, given the state of the others."""
        target, order = self.model.targets[index], self.model.orders[index]
        missing, root, whitened = self.blocks[index]
        rows = self.state.take(target.missing, axis=-1).take(order, axis=-2)
        cross = (self.cross.take(order, axis=-2) - rows @ missing.mT) @ root.mT
        gram = self.gram.take(order, axis=-2).take(order, axis=-1) - rows @ rows.mT
        rows[..., -target.width :, :] = 0
        if target.levels:
            log_odds = _log_odds(
                target, missing, whitened, rows, cross, gram, len(self.model.fixed), draws, rng
            )
            return draw_categories(log_odds, draws, rng)
        return _normal_values(target, whitened, rows, cross, gram, draws, rng)


def _bounded(whitened: np.ndarray) -> np.ndarray:
    """No observed row can pass 1 on an orthonormal axis. Holding the others to that tames outliers."""
    return np.clip(whitened, -1, 1, out=whitened)


def _beyond(
    whitened: np.ndarray, rows: np.ndarray, cross: np.ndarray, gram: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Continue an orthonormal basis with the incomplete variables.

    Returns the factor of what is left of their cross-product, its inverse, and the missing rows' coordinates.
    """
    factor, inverse = cholesky_and_inverse(gram - cross @ cross.mT, _RIDGE)
    return factor, inverse, inverse @ (rows - cross @ whitened)


def _stack(parts: list[np.ndarray], dtype: type) -> np.ndarray:
    """Join along the last axis but one, giving each part the leading axes of the last."""
    *batch, _, width = parts[-1].shape
    stacked: np.ndarray = np.empty((*batch, sum(part.shape[-2] for part in parts), width), dtype)
    start = 0
    for part in parts:
        stacked[..., start : (start := start + part.shape[-2]), :] = part
    return stacked


def _normal_values(
    target: Target,
    whitened: np.ndarray,
    rows: np.ndarray,
    cross: np.ndarray,
    gram: np.ndarray,
    draws: int,
    rng: Random,
) -> np.ndarray:
    factor, _, others = _beyond(whitened, rows, cross, gram)
    features = _stack([whitened, _bounded(others[..., :-1, :])], np.float64)
    coefficients = np.concatenate([cross[..., -1, :], factor[..., -1, :-1]], axis=-1)
    df = len(target.observed) - coefficients.shape[-1]
    means, sigma = draw_posterior(features, coefficients, factor[..., -1, -1] ** 2, df, draws, rng)
    return target.centre + target.shift + target.scale * (means + sigma * rng.standard_normal(means.shape))


def _log_odds(
    target: Target,
    missing: np.ndarray,
    whitened: np.ndarray,
    rows: np.ndarray,
    cross: np.ndarray,
    gram: np.ndarray,
    fixed: int,
    draws: int,
    rng: Random,
) -> np.ndarray:
    """(..., levels - 1, missing, draws): the base model's, plus the sites' log-likelihood ratio."""
    k, columns = target.width, rows.shape[-2]
    factor, inverse, beyond = _beyond(whitened[..., :fixed, :], rows, cross[..., :fixed], gram)
    explained = inverse @ cross[..., fixed:]
    df = len(target.observed) - fixed - columns
    ratios = draw_ratios(explained, inverse[..., -k:, -k:].mT, df, draws, rng)
    errors = draw_mean_errors(ratios.distances, fixed + columns - k, rng)
    errors[..., fixed:, :] -= explained[..., None, :-k, :].astype(np.float32) @ ratios.weights
    picks = draw_indices(target.base.shape[-1], (*rows.shape[:-2], draws), rng)
    base = target.base[:, :, picks].transpose(2, 3, 0, 1, 4)
    base[..., 0, :] += target.shift[:, None] - np.einsum("...iid->...id", ratios.distances) / 2

    terms = [
        (missing[..., :fixed, :], base[..., :fixed, :]),
        (rows[..., :-k, :], base[..., fixed:, :]),
        (whitened[..., :fixed, :], errors[..., :fixed, :]),
        (_bounded(beyond[..., :-k, :]), errors[..., fixed:, :]),
        (whitened[..., fixed:, :], ratios.weights),
        (-factor[..., -k:, -k:] @ beyond[..., -k:, :], ratios.distances),
    ]
    features, coefficients = (_stack(list(parts), np.float32) for parts in zip(*terms, strict=True))
    return features.mT[..., None, :, :] @ coefficients
