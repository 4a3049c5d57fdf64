"""`imputer: bayesian`, which draws each variable from its posterior predictive distribution.

It is the default imputer of the paper's methods. All that it needs of the observed rows is their
cross-products. Those of the sites and the complete covariates never change, so they are factored once for
each target. Those of the incomplete variables are kept up to date over all rows, and a target's missing rows
are subtracted when it is drawn.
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
    """Each target's conditional distribution, for several groups of sites at once.

    Parameters
    ----------
    constant
        (groups, 1, columns, samples) the complete covariates, and then the group's sites.
    state
        (groups, chains, columns, samples) all the targets' current columns, which `update` changes.
    """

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
        """Write a target's new (groups, chains, width, missing) columns into the state and its products."""
        span, rows = self.model.spans[index], self.model.targets[index].missing
        before = self.state.take(rows, axis=-1)
        after, change = before.copy(), columns - before[..., span, :]
        self.state[..., span, rows] = after[..., span, :] = columns
        self.cross[..., span, :] += change @ self.blocks[index][0].mT
        self.gram += after @ after.mT - before @ before.mT

    def draw(self, index: int, draws: int, rng: Random) -> np.ndarray:
        """Return (groups, chains, missing, draws) values of one target, given the others' current values."""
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
    """Clip the missing rows' orthonormal coordinates to [-1, 1], in place, and return them.

    No observed row can lie outside that range, so this limits the extrapolation for an outlier.
    """
    return np.clip(whitened, -1, 1, out=whitened)


def _beyond(
    whitened: np.ndarray, rows: np.ndarray, cross: np.ndarray, gram: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Extend an orthonormal basis with the incomplete variables' columns.

    Parameters
    ----------
    whitened
        (..., p, missing) the missing rows' coordinates in the basis.
    rows
        (..., c, missing) the incomplete variables' columns in those rows.
    cross, gram
        (..., c, p) and (..., c, c) those columns' products with the basis and with each other, over the
        observed rows.

    Returns
    -------
    factor, inverse
        (..., c, c) the Cholesky factor of their residual cross-product, and its inverse.
    coordinates
        (..., c, missing) the missing rows' coordinates on the new axes.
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
    """Return (..., missing, draws) values of a continuous target, by Bayesian linear regression.

    The arrays are as in `_beyond`, with the target's column last.
    """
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
    """Return (..., levels - 1, missing, draws) draws of each level's log-odds against the first.

    They are the base model's log-odds plus the sites' log-likelihood ratio, from `discriminant.py`. The
    arrays are as in `_beyond`, and the first `fixed` axes of the basis span the complete covariates.
    """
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
