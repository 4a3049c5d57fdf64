"""Refusing to impute a variable in a group where nobody has it, which only extrapolation could do."""

from collections.abc import Mapping

import numpy as np

from ewasmi.config.variables import VariableSpec
from ewasmi.errors import InputError
from ewasmi.io.ids import columns_named
from ewasmi.model.covariates import Covariates

_BY_CHANCE = 1e-4
"""A group with no observed value is refused if gaps at random would give one less often than this."""


def check_observed_in_groups(covariates: Covariates, specs: Mapping[str, VariableSpec]) -> None:
    """Raise an InputError if an incomplete variable is missing in a whole group, beyond chance.

    The groups are the levels of the model's other variables, and of the auxiliaries.
    """
    for variable in covariates.incomplete:
        if any(specs[key].impute == "everywhere" for key in columns_named(specs, variable.name)):
            continue
        for by in (*covariates.cohort.variables, *covariates.auxiliary):
            if not by.levels or by is variable:
                continue
            level, lacking = by.values[~by.missing].astype(int), variable.missing[~by.missing]
            sizes, seen = np.bincount(level), np.bincount(level, ~lacking)
            for at in np.flatnonzero((seen == 0) & (len(sizes) * lacking.mean() ** sizes < _BY_CHANCE)):
                raise InputError(
                    f"{variable.name!r} is missing in all {sizes[at]:,} samples whose {by.name} is "
                    f"{by.levels[at]}, so imputing it there would be guesswork. If the question was skipped, "
                    f"give its value: `variables: {{{variable.name}: {{fill: {{value: ..., where: "
                    f'{{{by.name}: "{by.levels[at]}"}}}}}}}}`. Or leave them out with `impute: false`, or '
                    "take them to be like the others with `impute: everywhere`."
                )
