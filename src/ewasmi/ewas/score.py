"""A genome-wide methylation predictor of an incomplete variable, cross-fitted over ten folds.

Each fold is predicted by ridge regression on the sites that the other folds' observed rows rank highest.
The number of sites and the penalty are chosen by cross-validation among those other folds. So no sample's
score has seen its own value, in the screening, the tuning or the fit. That takes a ranking for each of the 55
ways to leave one or two folds out, and a single pass over the matrix gives them all.
"""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
from scipy.linalg import solve_triangular

from ewasmi.cohort.cohort import Variable
from ewasmi.ewas.sites import Block, Sites
from ewasmi.imputation.predictors import filled
from ewasmi.model.covariates import scaled
from ewasmi.stats.linalg import orthonormal, whitener

FOLDS = 10
SIZES = (2, 5, 10, 20, 40, 80, 160)
PENALTIES = np.array([0.1, 0.5, 2.5])
"""For each training row."""
CLIP = 5
"""Standardised values are held within this, so that one outlier cannot select a site or swing a score."""
SIGNAL = 3.5
"""The z statistic of the out-of-fold correlation that a score needs. Cross-fitting widens its null spread."""
_LEFT_OUT = list(combinations_with_replacement(range(FOLDS), 2))


@dataclass(frozen=True)
class Score:
    columns: np.ndarray
    """(up to the variable's width, samples), standardised. A level with no signal has none."""
    out_of_fold_r2: float
    """The share of what the covariates leave that it predicts, for the best-predicted level."""
    sites: int
    """The median number in a fold's predictor."""


@dataclass(frozen=True)
class _Contrast:
    """One column of a variable. Adjusted for the others, a level's is its contrast with the reference."""

    folds: np.ndarray
    observed: np.ndarray
    adjusters: np.ndarray
    """(columns, samples) the complete covariates, and the variable's other columns."""
    values: np.ndarray

    def training(self, left_out: tuple[int, int]) -> np.ndarray:
        return self.observed & (self.folds != left_out[0]) & (self.folds != left_out[1])

    def residuals(self, rows: np.ndarray, training: np.ndarray) -> np.ndarray:
        """What a regression on the adjusters, fitted to the training rows, leaves in every sample."""
        known = self.adjusters * training
        root, _ = whitener(known @ known.T)
        return rows - (rows @ known.T @ root.T @ root) @ self.adjusters


def cross_fitted_scores(
    sites: Sites,
    fixed: np.ndarray,
    variables: list[Variable],
    groups: np.ndarray | None,
    rng: np.random.Generator,
) -> list[Score]:
    """The score of each variable, given the (columns, samples) complete covariates.

    Samples of one of the (samples,) `groups` share a fold.
    """
    contrasts = [_contrasts(variable, fixed, groups, rng) for variable in variables]
    weights = [
        contrast.residuals(contrast.values, training) * training
        for own in contrasts
        for contrast in own
        for training in map(contrast.training, _LEFT_OUT)
    ]
    basis = orthonormal(fixed)
    rankings = iter(_screen(sites, basis, np.array(weights)).reshape(-1, len(_LEFT_OUT), _most(sites)))
    scores = []
    for own in contrasts:
        fits = [_predict(sites, basis, contrast, next(rankings)) for contrast in own]
        columns = [column for column, r, _ in fits if r * np.sqrt(own[0].observed.sum()) > SIGNAL]
        _, best, size = max(fits, key=lambda fit: fit[1])
        scores.append(Score(np.reshape(columns, (-1, fixed.shape[1])), max(best, 0.0) ** 2, size))
    return scores


def _most(sites: Sites) -> int:
    return min(SIZES[-1], len(sites.rows))


def _contrasts(
    variable: Variable, fixed: np.ndarray, groups: np.ndarray | None, rng: np.random.Generator
) -> list[_Contrast]:
    # Observed and missing rows are each dealt evenly. The folds must not depend on the values.
    groups = np.arange(len(variable.values)) if groups is None else groups
    seen = np.bincount(groups, ~variable.missing)
    folds = np.empty(len(seen), int)
    folds[np.lexsort((rng.random(len(folds)), -seen))] = np.arange(len(folds)) % FOLDS
    folds = folds[groups]
    own = np.nan_to_num(scaled(variable))
    return [
        _Contrast(folds, ~variable.missing, np.concatenate([fixed, np.delete(own, at, axis=0)]), own[at])
        for at in range(len(own))
    ]


def _clipped(block: Block, basis: np.ndarray) -> np.ndarray:
    single = filled(block.values, block.present, basis).astype(np.float32)
    return np.clip(single, -CLIP, CLIP, out=single)


def _screen(sites: Sites, basis: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each row of weights, the store's rows of the sites most correlated with it, the best first."""
    most, both = _most(sites), np.concatenate([basis, weights]).astype(np.float32)
    strengths, rows = [np.empty((len(weights), 0), np.float32)], [np.empty((len(weights), 0), int)]
    last = sites.rows.max()
    for block_rows, block in sites.blocks():
        values = _clipped(block, basis)
        products = both @ values.T
        left = np.einsum("sn,sn->s", values, values) - (products[: len(basis)] ** 2).sum(axis=0)
        # The floor keeps out the sites that the covariates determine, whose residuals are rounding error.
        strengths.append(products[len(basis) :] ** 2 / np.maximum(left, 0.01 * values.shape[1]))
        rows.append(np.broadcast_to(block_rows, strengths[-1].shape))
        if sum(part.shape[1] for part in rows) > 40 * most or block_rows[-1] == last:
            joined = np.concatenate(strengths, axis=1)
            best = np.argpartition(joined, -most, axis=1)[:, -most:]
            strengths = [np.take_along_axis(joined, best, axis=1)]
            rows = [np.take_along_axis(np.concatenate(rows, axis=1), best, axis=1)]
    return np.take_along_axis(rows[0], np.argsort(-strengths[0], axis=1, kind="stable"), axis=1)


def _predict(
    sites: Sites, basis: np.ndarray, contrast: _Contrast, ranking: np.ndarray
) -> tuple[np.ndarray, float, int]:
    """The standardised out-of-fold score, its partial correlation with the truth, and its median size."""
    rows, ranking = np.unique(ranking, return_inverse=True)
    candidates = np.concatenate(
        [_clipped(sites.take(rows[start : start + 500]), basis) for start in range(0, len(rows), 500)]
    )
    sizes = np.unique(np.minimum(SIZES, ranking.shape[1]))
    errors = np.zeros((FOLDS, len(PENALTIES), len(sizes)))
    predictions = {}
    for left_out, ranked in zip(_LEFT_OUT, ranking, strict=True):
        training = contrast.training(left_out)
        chosen = candidates[ranked]
        residuals = contrast.residuals(np.concatenate([chosen, contrast.values[None]]), training)
        known = residuals[:, training]
        gram = known @ known.T
        ridges = PENALTIES[:, None, None] * max(training.sum(), 1) * np.eye(len(chosen))
        factors = np.linalg.cholesky(gram[:-1, :-1] + ridges)
        slopes = np.array([_nested_slopes(factor, gram[-1, :-1], sizes) for factor in factors])
        if left_out[0] == left_out[1]:
            predictions[left_out[0]] = slopes @ (chosen - chosen @ basis.T @ basis)
            continue
        for outer, inner in (left_out, left_out[::-1]):
            held = residuals[:, contrast.observed & (contrast.folds == inner)]
            errors[outer] += ((slopes @ held[:-1] - held[-1]) ** 2).sum(axis=-1)

    score, used = np.zeros(len(contrast.folds)), []
    for fold, error in enumerate(errors):
        best = np.unravel_index(error.argmin(), error.shape)
        np.copyto(score, predictions[fold][best], where=contrast.folds == fold)
        used.append(sizes[best[1]])
    pair = contrast.residuals(np.array([score, contrast.values]), contrast.observed)[:, contrast.observed]
    norms = np.linalg.norm(pair, axis=1).prod()
    if norms < 1e-9:
        return score, 0.0, 0
    return (score - score.mean()) / score.std(), float(pair[0] @ pair[1] / norms), int(np.median(used))


def _nested_slopes(factor: np.ndarray, products: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return the (sizes, sites) slopes of a regression on each number of leading sites, padded with zeros.

    `factor` is the lower Cholesky factor of all the sites' cross-products. Its leading block is that of the
    leading sites, so one factor serves every size. `products` (sites,) are those with the outcome.
    """
    whitened = solve_triangular(factor, products, lower=True, check_finite=False)
    leading = whitened[:, None] * (np.arange(len(whitened))[:, None] < sizes)
    return solve_triangular(factor, leading, trans="T", lower=True, check_finite=False).T
