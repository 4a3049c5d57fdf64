"""Adjusting for hidden structure, by principal components or surrogate variables."""

from typing import Any

import numpy as np

from ewasmi.cohort.cohort import Variable
from ewasmi.config.analysis import Settings
from ewasmi.errors import InputError
from ewasmi.ewas.components import principal_components
from ewasmi.ewas.sites import Sites
from ewasmi.ewas.surrogates import most_auto, surrogate_variables
from ewasmi.model.covariates import Covariates, columns
from ewasmi.stats.linalg import orthonormal

_ABSORBED = 0.25
"""The share of the exposure's variance that components may take without a warning."""


def hidden_columns(settings: Settings, samples: int) -> int:
    """The most columns that these settings add to the model."""
    wanted = settings.surrogate_variables
    return settings.principal_components + (most_auto(samples) if wanted == "auto" else wanted)


def with_hidden_structure(
    covariates: Covariates, sites: Sites, settings: Settings, findings: dict[str, Any]
) -> Covariates:
    """With the components and surrogate variables as complete confounders. `findings` is added to."""
    if count := settings.principal_components:
        components, _ = principal_components(sites, count + 1)
        if len(components) <= count:
            raise InputError(f"principal_components: the matrix has only {len(components)}. Ask for fewer.")
        findings["absorption"] = absorption(covariates, components[:count])
        covariates = covariates.adjusted_for(components[:count])
    if wanted := settings.surrogate_variables:
        scores = surrogate_variables(sites, covariates, None if wanted == "auto" else wanted)
        findings["surrogate_variables"] = [
            {variable.name: _explained(score, variable) for variable in covariates.cohort.variables}
            for score in scores
        ]
        covariates = covariates.adjusted_for(scores)
    return covariates


def absorption(covariates: Covariates, components: np.ndarray) -> str:
    """A warning, if these (components, samples) hold much of what the confounders leave of the exposure."""
    known = covariates.exposure_known
    narrow = orthonormal(covariates.fixed[:, known])
    tested, hidden = (
        orthonormal(np.concatenate([narrow, rows[:, known]]))[len(narrow) :]
        for rows in (covariates.tested_columns(), components)
    )
    share, df = np.linalg.svdvals(tested @ hidden.T).max(initial=0) ** 2, known.sum() - len(narrow)
    if (share := 1 - (1 - share) * df / max(df - len(hidden), 1)) < _ABSORBED:
        return ""
    return (
        f"The principal components hold {share:.0%} of the variance of {covariates.cohort.exposure}, and may "
        "absorb its effects. Use `surrogate_variables` in their place."
    )


def _explained(score: np.ndarray, variable: Variable) -> float:
    """The R^2 of a (samples,) score on a variable, among those who have it."""
    rows = ~variable.missing
    basis, centred = (
        orthonormal(np.vstack([rows, columns(variable)])[:, rows]),
        score[rows] - score[rows].mean(),
    )
    return float(((basis @ centred) ** 2).sum() / (centred @ centred))
