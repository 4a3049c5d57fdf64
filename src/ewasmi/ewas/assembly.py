"""From the sample tables and an analysis's settings to its cohort."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ewasmi.cohort.cohort import Cohort, Variable
from ewasmi.cohort.matching import Matched, find_column, match_samples
from ewasmi.cohort.variables import take_variable
from ewasmi.config.analysis import Analysis
from ewasmi.config.variables import VariableSpec
from ewasmi.errors import InputError, listing, suggestion
from ewasmi.ewas.exclusions import listed_ids
from ewasmi.model.formula import parse


def assemble(
    tables: dict[str, pd.DataFrame], matrix_ids: Sequence[str], sample_id: list[str], analysis: Analysis
) -> Cohort:
    """Match the samples, type the variables and keep the analysis's stratum."""
    matched = match_samples(tables, matrix_ids, sample_id, listed_ids(analysis.exclude_samples))
    formula = parse(analysis.model)
    if analysis.exposure not in formula.variables:
        raise InputError(
            f"The exposure {analysis.exposure!r} is not in the model {analysis.model!r}. Add it there. "
            + suggestion(analysis.exposure, formula.variables)
        )
    for name in analysis.variables.keys() - {*formula.variables, *analysis.auxiliary}:
        if not analysis.variables[name].column:  # A misspelt name would leave its variable undeclared.
            find_column(matched.sources, name, "variables: " + " or ".join(matched.id_columns))

    def take(name: str) -> Variable:
        return named_variable(matched, name, analysis, name in formula.categorical)

    auxiliary = [name for name in dict.fromkeys(analysis.auxiliary) if name not in formula.variables]
    cohort = Cohort(
        tuple(matched.table.index),
        matched.columns,
        tuple(map(take, formula.variables)),
        tuple(map(take, auxiliary)),
        analysis.exposure,
        matched.left_out,
    )
    if analysis.stratum:
        cohort = _within(
            cohort, named_variable(matched, analysis.stratum[0], analysis, True), analysis.stratum[1]
        )
    return cohort


def named_variable(matched: Matched, name: str, analysis: Analysis, categorical: bool = False) -> Variable:
    """A variable as the settings declare it, under their spelling of its name."""
    spec = analysis.variables.get(name)
    for declared, other in analysis.variables.items():
        if spec is None and declared.casefold() == name.casefold():
            spec = other
    if categorical and not (spec and spec.type):
        spec = (spec or VariableSpec()).model_copy(update={"type": "nominal"})
    return take_variable(matched, name, spec)


def _within(cohort: Cohort, by: Variable, level: str) -> Cohort:
    levels = [name.casefold() for name in by.levels]
    if level.casefold() not in levels:
        raise InputError(f"strata: {by.name!r} has no level {level!r}. {suggestion(level, by.levels)}")
    if by.name == cohort.exposure:
        raise InputError(f"strata: {by.name!r} is the exposure, and cannot be tested within its own levels.")
    kept, ids = by.values == levels.index(level.casefold()), np.array(cohort.ids, dtype=object)
    left_out = {
        f"{by.name} is not {level}": ids[~kept & ~by.missing],
        f"{by.name} is missing": ids[by.missing],
    }

    def restrict(variable: Variable) -> Variable:
        values = variable.values[kept]
        if not variable.levels:
            return replace(variable, values=values)
        held = np.unique(values[~np.isnan(values)])
        if variable.name == cohort.exposure and len(held) < len(variable.levels):
            absent = [name for at, name in enumerate(variable.levels) if at not in held]
            raise InputError(
                f"Where {by.name} is {level}, nobody has {variable.name} {listing(absent)}. "
                "Merge that level with another, or leave this stratum out."
            )
        recoded = np.where(np.isnan(values), np.nan, np.searchsorted(held, values))
        return replace(variable, levels=tuple(variable.levels[int(at)] for at in held), values=recoded)

    return Cohort(
        tuple(ids[kept]),
        cohort.columns[kept],
        tuple(map(restrict, cohort.variables)),
        tuple(map(restrict, cohort.auxiliary)),
        cohort.exposure,
        cohort.left_out | {reason: tuple(names) for reason, names in left_out.items() if len(names)},
    )
