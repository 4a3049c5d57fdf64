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
"""A warning is given if the components explain at least this share of the exposure's variance."""


def hidden_columns(settings: Settings, samples: int) -> int:
    """Return the most columns that components and surrogate variables can add to the model."""
    wanted = settings.surrogate_variables
    return settings.principal_components + (most_auto(samples) if wanted == "auto" else wanted)


def with_hidden_structure(
    covariates: Covariates, sites: Sites, settings: Settings, findings: dict[str, Any]
) -> Covariates:
    """Return the covariates with any components and surrogate variables added as complete confounders.

    Their diagnostics are added to `findings`.
    """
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
    """Return a warning if the (components, samples) explain much of the exposure, or else an empty string.

    The measure is their largest squared canonical correlation with the exposure's columns, given the complete
    confounders. It is adjusted for the number of components, as an adjusted R^2 is.
    """
    known = covariates.exposure_known
    confounders = orthonormal(covariates.fixed[:, known])
    tested, hidden = (
        orthonormal(np.concatenate([confounders, rows[:, known]]))[len(confounders) :]
        for rows in (covariates.tested_columns(), components)
    )
    share = np.linalg.svdvals(tested @ hidden.T).max(initial=0) ** 2
    df = known.sum() - len(confounders)
    if (share := 1 - (1 - share) * df / max(df - len(hidden), 1)) < _ABSORBED:
        return ""
    return (
        f"The principal components hold {share:.0%} of the variance of {covariates.cohort.exposure}, and may "
        "absorb its effects. Use `surrogate_variables` in their place."
    )


def _explained(score: np.ndarray, variable: Variable) -> float:
    """Return the R^2 of a (samples,) surrogate variable on a variable, among the samples that have it."""
    rows = ~variable.missing
    basis = orthonormal(np.vstack([rows, columns(variable)])[:, rows])
    centred = score[rows] - score[rows].mean()
    return float(((basis @ centred) ** 2).sum() / (centred @ centred))
