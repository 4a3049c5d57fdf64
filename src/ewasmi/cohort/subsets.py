"""Choosing the samples of an analysis, and filling the gaps that are not really missing."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from ewasmi.cohort.cohort import Cohort, Variable
from ewasmi.cohort.names import find_level
from ewasmi.config.variables import Condition, Fill
from ewasmi.errors import InputError, listing


def meets(variable: Variable, condition: Condition, key: str) -> np.ndarray:
    """Return a (samples,) mask of those who meet the condition; false where the variable is missing."""
    bounded = condition.min is not None or condition.max is not None
    if condition.levels and variable.levels and not bounded:
        where = f"{key}: {variable.name!r}"
        return np.isin(variable.values, [find_level(variable.levels, one, where) for one in condition.levels])
    if bounded and not variable.levels and not condition.levels:
        return variable.values == np.clip(variable.values, condition.min, condition.max)
    form = f"levels from {listing(variable.levels)}" if variable.levels else "a `min`, a `max` or both"
    raise InputError(f"{key}: a condition on {variable.name!r} must give {form}.")


def described(name: str, condition: Condition) -> str:
    """Return the condition in words, such as `site is north or east` or `age is at least 18`."""
    bounds = {"at least": condition.min, "at most": condition.max}
    wanted = " and ".join(f"{words} {bound:g}" for words, bound in bounds.items() if bound is not None)
    return f"{name} is {wanted or ' or '.join(condition.levels)}"


def filled(variable: Variable, fill: Fill, take: Callable[[str], Variable]) -> Variable:
    """Return the variable with `fill.value` in the gaps of those who meet `fill.where`.

    If that value is a new level, it is added. `take` gives any other variable by its name.
    """
    key, gaps = f"variables: {variable.name}: fill", variable.missing
    for name, condition in fill.where.items():
        gaps = gaps & meets(take(name), condition, key)
    if not variable.levels:
        try:
            return replace(variable, values=np.where(gaps, float(fill.value), variable.values))
        except ValueError:
            raise InputError(f"{key}: {variable.name} holds numbers, and {fill.value!r} is none.") from None
    try:
        level = find_level(variable.levels, fill.value, key)
    except InputError:
        level, kind = len(variable.levels), "nominal" if gaps.any() else variable.kind
        variable = replace(variable, kind=kind, levels=(*variable.levels, fill.value)[: level + gaps.any()])
    return replace(variable, values=np.where(gaps, level, variable.values))


def keep(cohort: Cohort, dropped: Mapping[str, np.ndarray]) -> Cohort:
    """Return the cohort without some samples, and without any level that is then empty.

    `dropped` has a (samples,) mask for each reason. A sample is listed in `left_out` under its first reason.
    """
    kept, ids, left_out = np.ones(len(cohort.ids), bool), np.array(cohort.ids, object), dict(cohort.left_out)
    for reason, mask in dropped.items():
        if (mask & kept).any():
            left_out[reason] = tuple(ids[mask & kept])
            kept &= ~mask
            if not kept.any():
                raise InputError(f"No sample is left to analyse: for the last of them, {reason}.")

    def restrict(variable: Variable) -> Variable:
        values = variable.values[kept]
        if not variable.levels:
            return replace(variable, values=values)
        held = np.unique(values[~np.isnan(values)])
        recoded = np.where(np.isnan(values), np.nan, np.searchsorted(held, values))
        return replace(variable, levels=tuple(variable.levels[int(at)] for at in held), values=recoded)

    return replace(
        cohort,
        ids=tuple(ids[kept]),
        columns=cohort.columns[kept],
        variables=tuple(map(restrict, cohort.variables)),
        auxiliary=tuple(map(restrict, cohort.auxiliary)),
        left_out=left_out,
        clusters=None
        if cohort.clusters is None
        else np.unique(cohort.clusters[kept], return_inverse=True)[1],
    )
