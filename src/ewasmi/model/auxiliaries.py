"""Leaving out the incomplete auxiliaries that would add nothing, or stop the chains from mixing."""

from dataclasses import replace

import numpy as np

from ewasmi.cohort.cohort import Variable
from ewasmi.model.covariates import Covariates, scaled
from ewasmi.stats.linalg import orthonormal

_DETERMINED = 0.02
"""The share of its variance that the other variables leave, below which they determine an auxiliary."""


def with_useful_auxiliaries(covariates: Covariates) -> Covariates:
    """Without those, each of which is counted among the fallbacks."""
    kept, incomplete = list(covariates.auxiliary), ~covariates.complete
    for variable in reversed(covariates.auxiliary):
        if not (variable.missing & incomplete).any():
            continue
        others = [one for one in (*covariates.incomplete, *kept) if one is not variable and one.missing.any()]
        if _is_determined(variable, np.concatenate([covariates.predictors(), *map(scaled, others)])):
            reason = "is determined by the other variables"
        elif variable.missing[incomplete].all():
            reason = "is missing wherever the model has gaps"
        else:
            continue
        covariates.fallbacks[f"the auxiliary {variable.name} {reason}, and was left out"] += 1
        kept = [one for one in kept if one is not variable]
    return replace(covariates, auxiliary=tuple(kept))


def _is_determined(variable: Variable, others: np.ndarray) -> bool:
    """Whether (columns, samples) others determine any combination of its columns, where all are known."""
    rows = ~variable.missing & ~np.isnan(others).any(axis=0)
    if rows.sum() < len(others) + len(variable.levels) + 10:
        return False
    basis, own = (
        orthonormal(others[:, rows]),
        orthonormal(np.concatenate([others[:1], scaled(variable)])[:, rows])[1:],
    )
    explained = np.linalg.svdvals(own @ basis.T).max(initial=0) ** 2
    return bool((1 - explained) * rows.sum() / (rows.sum() - len(basis)) < _DETERMINED)
