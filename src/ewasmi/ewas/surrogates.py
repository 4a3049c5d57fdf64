"""Surrogate variables (Leek and Storey 2007) for every sample, whether or not its exposure is known.

1. Among the samples whose exposure is known, each site is regressed on the model, including the exposure. The
   residuals' leading components give each site's loadings.
2. A site is set aside if its exposure effect lies far from what its loadings predict, since the exposure
   itself then affects it.
3. Each sample's surrogate variables are the coefficients of a weighted regression of its remaining sites on
   their loadings.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ewasmi.errors import InputError
from ewasmi.ewas.components import leading_components
from ewasmi.ewas.sites import Sites
from ewasmi.imputation.predictors import filled
from ewasmi.model.covariates import Covariates
from ewasmi.stats.linalg import orthonormal, standardised

MOST_SITES = 100_000
"""At most this many random sites are used. They determine the variables as well as a whole array does."""
MOST_AUTO = 50
_OUTLYING, _ROUNDS = 3.5, 10
"""A site is set aside beyond this many SDs, and the regression that finds such sites is fitted this often."""


def most_auto(samples: int) -> int:
    """Return the most surrogate variables that `auto` may choose for this number of samples."""
    return max(min(samples // 10, MOST_AUTO), 1)


def surrogate_variables(sites: Sites, covariates: Covariates, count: int | None) -> np.ndarray:
    """Return the (variables, samples) standardised surrogate variables.

    If `count` is None, there are as many as stand out from noise, which may be none.
    """
    stride = -(-len(sites.rows) // MOST_SITES)
    sites = replace(sites, rows=sites.rows[::stride])
    known = covariates.exposure_known
    tested = covariates.tested_columns()
    confounders = covariates.varying[: len(covariates.varying) - covariates.exposure_columns]
    confounders = np.concatenate([covariates.fixed, np.nan_to_num(standardised(confounders))])
    filling_basis = orthonormal(covariates.fixed)
    confounder_basis = orthonormal(confounders[:, known])
    basis = orthonormal(np.concatenate([confounder_basis, tested[:, known]]))

    def values() -> Iterator[np.ndarray]:
        """Yield (some sites, samples) blocks of standardised values, with their gaps filled."""
        return (filled(block.values, block.present, filling_basis) for _, block in sites.blocks())

    def residuals(rows: np.ndarray) -> np.ndarray:
        """Return the (sites, samples with a known exposure) residuals from the model, with mean square 1."""
        left = rows.compress(known, axis=1)
        left -= left @ basis.T @ basis
        return left / np.sqrt(np.maximum(np.vecdot(left, left) / known.sum(), 1e-3))[:, None]

    most = count or most_auto(int(known.sum()))
    factors, distinct = leading_components(map(residuals, values()), len(sites.rows), int(known.sum()), most)
    if count and (len(factors) < count or len(sites.rows) < 5 * count):
        raise InputError(f"surrogate_variables: these sites and samples cannot give {count}. Ask for fewer.")
    factors = factors[: count or min(distinct, len(sites.rows) // 5)] / np.sqrt(known.sum())
    if not len(factors):
        return covariates.fixed[:0]

    # For each site: its exposure effects, its loadings and 1, all divided by its residual SD.
    design, parts = np.concatenate([basis, factors]), []
    for rows in values():
        products = (rows := rows.compress(known, axis=1)) @ design.T
        left = (np.vecdot(rows, rows) - np.vecdot(products, products)) / max(known.sum() - len(design), 1)
        parts.append(
            np.column_stack([products[:, len(confounder_basis) :], np.ones(len(rows))])
            / np.sqrt(left.clip(0.01))[:, None]
        )
    effects, loadings, scales = np.split(
        np.concatenate(parts), [len(basis) - len(confounder_basis), -1], axis=1
    )
    weights = loadings * (scales * _unaffected(effects, loadings)[:, None])
    products, start = np.zeros((len(factors), len(known))), 0
    for rows in values():
        products += weights[start : (start := start + len(rows))].T @ rows
    return standardised(np.linalg.lstsq(weights.T @ (loadings / scales), products)[0])


def _unaffected(effects: np.ndarray, loadings: np.ndarray) -> np.ndarray:
    """Return a (sites,) mask of the sites whose exposure effects are close to what their loadings predict.

    `effects` holds (sites, terms) z statistics, and `loadings` is (sites, factors).
    """
    kept = np.ones(len(effects), bool)
    for _ in range(_ROUNDS):
        left = np.abs(effects - loadings @ np.linalg.lstsq(loadings[kept], effects[kept])[0])
        kept = (left <= _OUTLYING * np.maximum(np.median(left, axis=0) / 0.6745, 1)).all(axis=1)
    return kept
