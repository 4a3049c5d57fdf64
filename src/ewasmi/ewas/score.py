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
"""The numbers of sites from which cross-validation chooses."""
PENALTIES = np.array([0.1, 0.5, 2.5])
"""The ridge penalties from which it chooses. Each is multiplied by the number of training samples."""
CLIP = 5
"""Standardised values are clipped at this size, so that one outlier cannot select a site or swing a score."""
SIGNAL = 3.5
"""A score is used only if the z statistic of its out-of-fold correlation exceeds this. It is high because
cross-fitting widens the statistic's null distribution."""
_LEFT_OUT = list(combinations_with_replacement(range(FOLDS), 2))
"""Each pair of folds that is left out of a fit. A pair of equal folds leaves out one."""


@dataclass(frozen=True)
class Score:
    """The methylation score of one variable."""

    columns: np.ndarray
    """(columns, samples) standardised. Each of the variable's columns that can be predicted gives one."""
    out_of_fold_r2: float
    """The squared partial correlation with the variable, given the covariates, for the best-predicted
    level."""
    sites: int
    """The median, over the folds, of the number of sites that predict that level."""


@dataclass(frozen=True)
class _Contrast:
    """One column of a variable, which is to be predicted.

    A level's indicator is adjusted for the other levels', which makes it a contrast with the reference level.
    """

    folds: np.ndarray
    """(samples,) each sample's fold."""
    observed: np.ndarray
    """(samples,) whether the sample has the variable."""
    adjusters: np.ndarray
    """(columns, samples) the complete covariates, and the variable's other columns."""
    values: np.ndarray
    """(samples,) the centred column, with 0 where it is missing."""

    def training(self, left_out: tuple[int, int]) -> np.ndarray:
        """Return a (samples,) mask of those that have the variable and are in neither of these folds."""
        return self.observed & (self.folds != left_out[0]) & (self.folds != left_out[1])

    def residuals(self, rows: np.ndarray, training: np.ndarray) -> np.ndarray:
        """Regress (rows, samples) values on the adjusters, and return the residuals of every sample.

        Only the samples of the `training` mask are used in the fit.
        """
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
    """Return the score of each variable.

    Parameters
    ----------
    fixed
        (columns, samples) the complete covariates.
    groups
        (samples,) each sample's cluster or family, if any. The samples of a group share a fold.
    """
    contrasts = [_contrasts(variable, fixed, groups, rng) for variable in variables]
    weights = [
        contrast.residuals(contrast.values, training) * training
        for of_variable in contrasts
        for contrast in of_variable
        for training in map(contrast.training, _LEFT_OUT)
    ]
    basis = orthonormal(fixed)
    rankings = iter(_screen(sites, basis, np.array(weights)).reshape(-1, len(_LEFT_OUT), _most(sites)))
    scores = []
    for of_variable in contrasts:
        fits = [_predict(sites, basis, contrast, next(rankings)) for contrast in of_variable]
        columns = [column for column, r, _ in fits if r * np.sqrt(of_variable[0].observed.sum()) > SIGNAL]
        _, best, size = max(fits, key=lambda fit: fit[1])
        scores.append(Score(np.reshape(columns, (-1, fixed.shape[1])), max(best, 0.0) ** 2, size))
    return scores


def _most(sites: Sites) -> int:
    """Return the largest number of sites that a score can use."""
    return min(SIZES[-1], len(sites.rows))


def _contrasts(
    variable: Variable, fixed: np.ndarray, groups: np.ndarray | None, rng: np.random.Generator
) -> list[_Contrast]:
    """Assign the samples to folds, and return a `_Contrast` for each of the variable's columns."""
    # Samples with and without the variable are each spread evenly. The folds must not depend on its values.
    groups = np.arange(len(variable.values)) if groups is None else groups
    seen = np.bincount(groups, ~variable.missing)
    folds = np.empty(len(seen), int)
    folds[np.lexsort((rng.random(len(folds)), -seen))] = np.arange(len(folds)) % FOLDS
    folds = folds[groups]
    coded = np.nan_to_num(scaled(variable))
    return [
        _Contrast(folds, ~variable.missing, np.concatenate([fixed, np.delete(coded, at, axis=0)]), coded[at])
        for at in range(len(coded))
    ]


def _clipped(block: Block, basis: np.ndarray) -> np.ndarray:
    """Return the block's (sites, samples) values as float32, with gaps filled and outliers clipped."""
    single = filled(block.values, block.present, basis).astype(np.float32)
    return np.clip(single, -CLIP, CLIP, out=single)


def _screen(sites: Sites, basis: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Rank the sites by their partial correlation with each row of the (rankings, samples) `weights`.

    Returns the store's rows of the best sites, as a (rankings, `_most`) array with the best first. The sites
    are adjusted for the orthonormal rows of `basis`.
    """
    most = _most(sites)
    both = np.concatenate([basis, weights]).astype(np.float32)
    # Each ranking's best sites so far. The partition below keeps the weakest of them in the first column.
    best, rows = np.full((len(weights), most), -1, np.float32), np.zeros((len(weights), most), int)
    for block_rows, block in sites.blocks():
        values = _clipped(block, basis)
        products = np.square(both @ values.T)
        left = np.einsum("sn,sn->s", values, values) - products[: len(basis)].sum(axis=0)
        # The floor keeps out the sites that the covariates determine, whose residuals are rounding error.
        strengths = products[len(basis) :] / np.maximum(left, 0.01 * values.shape[1])
        # After the first blocks, few sites enter any ranking.
        entering = np.flatnonzero((strengths > best[:, :1]).any(axis=0))
        if len(entering):
            joined = np.hstack([best, strengths[:, entering]])
            kept = np.argpartition(joined, len(entering), axis=1)[:, len(entering) :]
            offered = np.broadcast_to(block_rows[entering], (len(rows), len(entering)))
            best, rows = (
                np.take_along_axis(one, kept, axis=1) for one in (joined, np.hstack([rows, offered]))
            )
    return np.take_along_axis(rows, np.argsort(-best, axis=1, kind="stable"), axis=1)


def _predict(
    sites: Sites, basis: np.ndarray, contrast: _Contrast, ranking: np.ndarray
) -> tuple[np.ndarray, float, int]:
    """Predict one column out of fold, from the (55, sites) `ranking` that `_screen` gives for it.

    Returns
    -------
    The (samples,) standardised score, its partial correlation with the observed values, and the median number
    of sites in a fold's predictor. The last two are 0 if the correlation is undefined.
    """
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
