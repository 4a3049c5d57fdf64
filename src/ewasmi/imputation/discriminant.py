"""Posterior draws of the log-likelihood ratios between levels, under a multivariate normal model of sites.

The sites y are regressed on the covariates a and on the indicators of the target's k other levels. With
precision P and level effects G, level l's log-likelihood ratio against the reference is

    w_l' (y - m(a)) + (M x(a))_l - M_ll / 2,    where w = P G' and M = G P G',

m(a) and x(a) being the regressions of the sites and of the indicators on a alone. P is Wishart and the
coefficients are matrix normal. Only w and M are needed, and in coordinates where the residual cross-product
is I and the fitted effects span the first axes, they take a Bartlett factor of size 2k and 2k normal vectors,
not a factor for all q sites. Each has its exact distribution. Their joint one is exact for k = 1, and
otherwise off by the order of two nearly scalar k x k factors, a relative 1 / sqrt(q df).
"""

from dataclasses import dataclass

import numpy as np

from ewasmi.imputation.streams import Random
from ewasmi.stats.linalg import cholesky_and_inverse, diagonal


@dataclass(frozen=True)
class Ratios:
    """Posterior draws of w and M, as this module's docstring defines them."""

    weights: np.ndarray
    """(..., k, q, draws) w, in the coordinates that the sites were given in."""
    distances: np.ndarray
    """(..., k, k, draws) M."""


def draw_ratios(explained: np.ndarray, effect_root: np.ndarray, df: int, draws: int, rng: Random) -> Ratios:
    """Draw w and M for sites that are orthonormal over the observed rows.

    Parameters
    ----------
    explained
        (..., c, q) the sites' products with orthonormal predictors, the last k of which span the levels.
        The residual cross-product is I minus the cross-product of this.
    effect_root
        (..., k, k) turns those k predictors' coefficients into the levels' effects.
    df
        The residual degrees of freedom.
    """
    batch, (c, q), k = explained.shape[:-2], explained.shape[-2:], effect_root.shape[-1]
    lead = min(k, q)

    # I + explained' stretch is a square root of the inverse residual cross-product.
    factor, inverse = cholesky_and_inverse(np.eye(c) - explained @ explained.mT)
    stretch = inverse.mT @ np.linalg.solve(np.eye(c) + factor, explained)
    effects = effect_root @ explained[..., -k:, :]
    axes, lengths = np.linalg.qr((effects + effects @ explained.mT @ stretch).mT)

    # Single precision is far finer than the draws' own spread.
    explained, stretch, axes, lengths, effect_root = (
        array.astype(np.float32) for array in (explained, stretch, axes, lengths, effect_root)
    )
    bartlett = _bartlett(lead + k, df, batch, draws, rng).astype(np.float32)
    mixing = _times(np.concatenate([lengths.mT, effect_root], axis=-1), bartlett)
    leading = mixing[..., :lead, :]
    noise = rng.standard_normal((*batch, lead + k, q, draws), np.float32)
    noise -= axes[..., None, :, :] @ (axes.mT[..., None, :, :] @ noise)

    weights = np.einsum("...ijd,...jqd->...iqd", mixing, noise)
    weights += axes[..., None, :, :] @ _outer(leading, bartlett[..., :lead, :lead, :])
    weights += explained.mT[..., None, :, :] @ (stretch[..., None, :, :] @ weights)
    trailing = _times(effect_root, noise[..., lead:, :, :])
    return Ratios(weights, _outer(leading, leading) + _outer(trailing, trailing))


def draw_mean_errors(distances: np.ndarray, predictors: int, rng: Random) -> np.ndarray:
    """Return (..., k, predictors, draws) draws of what the error in m(a) adds to the ratios' coefficients.

    The covariates are orthonormal, so each one's k errors have the covariance M, which `distances` holds.
    """
    covariance = np.moveaxis(distances, -1, -3).astype(float)
    # M is singular when there are fewer sites than levels.
    diagonal(covariance)[...] = diagonal(covariance) * (1 + 1e-5) + 1e-12
    root = np.moveaxis(np.linalg.cholesky(covariance), -3, -1).astype(np.float32, order="C")
    noise = rng.standard_normal((*distances.shape[:-2], predictors, distances.shape[-1]), np.float32)
    return np.einsum("...ijd,...jpd->...ipd", root, noise)


def _bartlett(size: int, df: int, batch: tuple[int, ...], draws: int, rng: Random) -> np.ndarray:
    """Return (..., size, size, draws) lower Cholesky factors of draws from Wishart(df, I)."""
    normals, below = rng.standard_normal((*batch, size, size, draws)), np.tri(size, k=-1)
    # Each row's chi-square has one more degree of freedom than the next's. The normals above supply them.
    squares = rng.chisquare(df - size + 1, (*batch, size, draws))
    squares += np.einsum("...ijd,...ijd,ji->...id", normals, normals, below)
    factors = normals * below[..., None]
    np.sqrt(squares, out=np.einsum("...iid->...id", factors))
    return factors


def _times(matrix: np.ndarray, drawn: np.ndarray) -> np.ndarray:
    """Return the (..., i, l, draws) products of a (..., i, j) matrix with (..., j, l, draws) matrices."""
    *batch, inner, columns, draws = drawn.shape
    product = matrix @ drawn.reshape(*batch, inner, columns * draws)
    return product.reshape(*product.shape[:-1], columns, draws)


def _outer(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return the (..., i, j, draws) products L R', for (..., i, l, draws) L and (..., j, l, draws) R."""
    return np.einsum("...ild,...jld->...ijd", left, right)
