"""Leaving out the incomplete auxiliaries that would add nothing, or stop the chains from mixing."""

from dataclasses import replace

import numpy as np

from ewasmi.cohort.cohort import Variable
from ewasmi.model.covariates import Covariates, scaled
from ewasmi.stats.linalg import orthonormal

_DETERMINED = 0.02
"""An auxiliary counts as determined if the other variables leave less than this share of its variance."""


def with_useful_auxiliaries(covariates: Covariates) -> Covariates:
    """Return the covariates without the incomplete auxiliaries that cannot help.

    Those are the ones that the other variables determine, and the ones that every incomplete sample lacks.
    Each is recorded in `fallbacks`.
    """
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
    """Return whether the (columns, samples) `others` predict some combination of the variable's columns.

    The test is on their largest canonical correlation, in the samples that have them all.
    """
    rows = ~variable.missing & ~np.isnan(others).any(axis=0)
    if rows.sum() < len(others) + len(variable.levels) + 10:
        return False
    basis = orthonormal(others[:, rows])
    auxiliary = orthonormal(np.concatenate([others[:1], scaled(variable)])[:, rows])[1:]
    explained = np.linalg.svdvals(auxiliary @ basis.T).max(initial=0) ** 2
    return bool((1 - explained) * rows.sum() / (rows.sum() - len(basis)) < _DETERMINED)
