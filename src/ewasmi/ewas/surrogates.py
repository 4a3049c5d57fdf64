"""Surrogate variables (Leek and Storey 2007) for everyone, whether or not their exposure is known.

1. The loadings come from the residuals of those whose exposure is known, with the exposure in the model.
2. Sites whose effect lies far from what their loadings explain are set aside, again and again: the exposure
   itself moves them.
3. Each sample's scores are the weighted regression of its other sites on their loadings.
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
"""A random subset of this size fixes the scores as well as a whole array does."""
MOST_AUTO = 50
_OUTLYING, _ROUNDS = 3.5, 10


def most_auto(samples: int) -> int:
    return max(min(samples // 10, MOST_AUTO), 1)


def surrogate_variables(sites: Sites, covariates: Covariates, count: int | None) -> np.ndarray:
    """(variables, samples) standardised. Without a `count`, as many as stand out from noise."""
    sites, known = (
        replace(sites, rows=sites.rows[:: -(-len(sites.rows) // MOST_SITES)]),
        covariates.exposure_known,
    )
    tested, confounders = (
        covariates.tested_columns(),
        covariates.varying[: len(covariates.varying) - covariates.exposure_columns],
    )
    confounders = np.concatenate([covariates.fixed, np.nan_to_num(standardised(confounders))])
    everyone, narrow = orthonormal(covariates.fixed), orthonormal(confounders[:, known])
    basis = orthonormal(np.concatenate([narrow, tested[:, known]]))

    def values() -> Iterator[np.ndarray]:
        return (filled(block.values, block.present, everyone) for _, block in sites.blocks())

    def residuals(rows: np.ndarray) -> np.ndarray:
        left = rows.compress(known, axis=1)
        left -= left @ basis.T @ basis
        return left / np.sqrt(np.maximum(np.vecdot(left, left) / known.sum(), 1e-3))[:, None]

    most = count or most_auto(int(known.sum()))
    factors, distinct = leading_components(map(residuals, values()), len(sites.rows), int(known.sum()), most)
    if count and (len(factors) < count or len(sites.rows) < 5 * count):
        raise InputError(f"surrogate_variables: these sites and samples cannot give {count}. Ask for fewer.")
    if not len(factors := factors[: count or min(distinct, len(sites.rows) // 5)] / np.sqrt(known.sum())):
        return covariates.fixed[:0]

    design, parts = np.concatenate([basis, factors]), []
    for rows in values():
        products = (rows := rows.compress(known, axis=1)) @ design.T
        left = (np.vecdot(rows, rows) - np.vecdot(products, products)) / max(known.sum() - len(design), 1)
        parts.append(
            np.column_stack([products[:, len(narrow) :], np.ones(len(rows))])
            / np.sqrt(left.clip(0.01))[:, None]
        )
    effects, loadings, scales = np.split(np.concatenate(parts), [len(basis) - len(narrow), -1], axis=1)
    weights = loadings * (scales * _unaffected(effects, loadings)[:, None])
    products, start = np.zeros((len(factors), len(known))), 0
    for rows in values():
        products += weights[start : (start := start + len(rows))].T @ rows
    return standardised(np.linalg.lstsq(weights.T @ (loadings / scales), products)[0])


def _unaffected(effects: np.ndarray, loadings: np.ndarray) -> np.ndarray:
    """(sites,) whether the (sites, terms) z statistics are what the (sites, factors) loadings explain."""
    kept = np.ones(len(effects), bool)
    for _ in range(_ROUNDS):
        left = np.abs(effects - loadings @ np.linalg.lstsq(loadings[kept], effects[kept])[0])
        kept = (left <= _OUTLYING * np.maximum(np.median(left, axis=0) / 0.6745, 1)).all(axis=1)
    return kept
