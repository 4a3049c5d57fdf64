"""Building an analysis's cohort from the sample tables and the settings."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from ewasmi.cohort.clusters import filled_within
from ewasmi.cohort.cohort import Cohort, Variable
from ewasmi.cohort.matching import Matched, match_samples
from ewasmi.cohort.names import find_column, find_level, id_keys
from ewasmi.cohort.subsets import described, filled, keep, meets
from ewasmi.cohort.variables import find_spec, take_variable
from ewasmi.config.analysis import Analysis
from ewasmi.config.variables import VariableSpec
from ewasmi.errors import InputError, listing
from ewasmi.ewas.exclusions import listed_ids
from ewasmi.io.cells import as_text
from ewasmi.model.formula import parse, variables_of


def assemble(
    tables: dict[str, pd.DataFrame], matrix_ids: Sequence[str], sample_id: list[str], analysis: Analysis
) -> Cohort:
    """Return the cohort: the samples that match the matrix and are in the subset and the stratum.

    A sample is also left out if it lacks the outcome, its cluster, or a variable with `impute: false`.
    """
    matched = match_samples(tables, matrix_ids, sample_id, listed_ids(analysis.exclude_samples))
    spec = parse(analysis.model, analysis.exposure)
    for name in analysis.variables.keys() - {*spec.variables, *analysis.auxiliary}:
        if not analysis.variables[name].column:  # A misspelt name would leave its variable undeclared.
            find_column(matched.sources, name, "variables: " + " or ".join(matched.id_columns))
    if spec.cluster and analysis.pedigree:
        raise InputError(f"A model has one random effect. Remove `pedigree`, or (1 | {spec.cluster}).")
    clusters = _clusters(matched, spec.cluster, analysis) if spec.cluster else None

    @cache
    def take(name: str) -> Variable:
        variable = named_variable(matched, name, analysis, name in spec.categorical)
        return variable if clusters is None or name in spec.outcome else filled_within(variable, clusters)

    auxiliary = [name for name in dict.fromkeys(analysis.auxiliary) if name not in spec.variables]
    variables = tuple(map(take, spec.variables))
    auxiliary_variables = tuple(map(take, auxiliary))
    cohort = Cohort(
        tuple(matched.table.index),
        matched.columns,
        variables,
        auxiliary_variables,
        spec.exposure,
        matched.left_out,
        tuple(variables_of(spec.tested)),
        clusters,
    )
    dropped = _unwanted(analysis, take)
    for name in spec.variables:
        if (
            name in spec.outcome
            or not (find_spec(matched, name, analysis.variables) or VariableSpec()).impute
        ):
            dropped[f"{name} is missing"] = take(name).missing
    if clusters is not None:
        dropped[f"{spec.cluster} is missing"] = clusters < 0
    whole = keep(cohort, dropped) if dropped else cohort
    if analysis.stratum:
        by = named_variable(matched, analysis.stratum[0], analysis, True)
        cohort = keep(cohort, _other_strata(by, analysis.stratum[1], spec.exposure) | dropped)
        _check_levels(cohort, whole, analysis.stratum)
        whole = cohort
    return replace(whole, families=_families(whole, analysis)) if analysis.pedigree else whole


def named_variable(matched: Matched, name: str, analysis: Analysis, categorical: bool = False) -> Variable:
    """Return the variable of this name, typed as the settings declare it and with any `fill` applied.

    With `categorical`, a variable that has no declared type is read as nominal.
    """

    def declared(name: str, categorical: bool = False) -> tuple[Variable, VariableSpec]:
        spec = find_spec(matched, name, analysis.variables) or VariableSpec()
        if categorical and not spec.type:
            spec = spec.model_copy(update={"type": "nominal"})
        return take_variable(matched, name, spec), spec

    variable, spec = declared(name, categorical)
    return filled(variable, spec.fill, lambda other: declared(other)[0]) if spec.fill else variable


def _clusters(matched: Matched, name: str, analysis: Analysis) -> np.ndarray:
    """Return the (samples,) index of each sample's cluster, or -1 where it is missing.

    The column's values are compared as ids, so they are not typed as a variable's are.
    """
    spec = find_spec(matched, name, analysis.variables) or VariableSpec()
    text = as_text(
        matched.table[find_column(matched.sources, spec.column or name, " or ".join(matched.id_columns))]
    )
    keys = id_keys(text)
    return pd.factorize(keys.mask(keys.isin(["", *id_keys(pd.Series(spec.missing))])))[0]


def _unwanted(analysis: Analysis, take: Callable[[str], Variable]) -> dict[str, np.ndarray]:
    """Return a (samples,) mask for each reason that a sample can be outside the subset."""
    masks = {}
    for name, condition in analysis.subset.items():
        masks[f"{name} is missing"] = take(name).missing
        outside = ~meets(take(name), condition, "subset")
        masks[f"outside the subset where {described(name, condition)}"] = outside
    return masks


def _other_strata(by: Variable, level: str, exposure: str) -> dict[str, np.ndarray]:
    """Return a (samples,) mask for each reason that a sample can be outside this level of `by`."""
    at = find_level(by.levels, level, f"strata: {by.name!r}")
    if by.name == exposure:
        raise InputError(f"strata: {by.name!r} is the exposure, and cannot be tested within its own levels.")
    return {f"{by.name} is not {level}": (by.values != at) & ~by.missing, f"{by.name} is missing": by.missing}


def _check_levels(stratum: Cohort, whole: Cohort, which: tuple[str, str]) -> None:
    """Stop if the stratum lacks a level of a tested variable, since the strata could not then be compared."""
    for in_stratum, everyone in zip(stratum.variables, whole.variables, strict=True):
        absent = [level for level in everyone.levels if level not in in_stratum.levels]
        if absent and in_stratum.name in whole.tested and in_stratum.name != which[0]:
            raise InputError(
                f"Where {which[0]} is {which[1]}, nobody has {in_stratum.name} {listing(absent)}. "
                "Merge that level with another, or leave this stratum out."
            )


def _families(cohort: Cohort, analysis: Analysis) -> tuple[tuple[np.ndarray, np.ndarray], ...]:
    """Read the pedigree, and return the members and the relationship matrices for each size of family.

    The members are (families, size) indices of samples, and the matrices are (families, size, size).
    """
    from ewasmi.cohort.kinship import relationships  # scipy's graphs are slow to import.
    from ewasmi.cohort.pedigree import read_pedigree

    assert analysis.pedigree
    pedigree = read_pedigree(analysis.pedigree, analysis.pedigree_columns)
    if pedigree.by_family:
        raise InputError(
            f"{analysis.pedigree}: its ids repeat between families. Give everyone their sample's id."
        )
    positions = pedigree.locate(pd.Index(id_keys(pd.Series(cohort.ids))), f"pedigree: {analysis.pedigree}")
    return tuple((group.members, group.relationship) for group in relationships(pedigree, positions))
