"""Table 1: each variable among all samples, the complete cases and the rest."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ewasmi.cohort.cohort import Cohort, Variable
from ewasmi.downstream.disclosure import Disclosure, groups_of

RARE = "(rare levels)"
_COLUMNS = ["variable", "level", "group", "n", "missing", "count", "percent", "mean", "sd"]


def descriptives(cohort: Cohort, disclosure: Disclosure) -> pd.DataFrame:
    """Return Table 1, with a row for each variable, level and group. What `disclosure` hides is missing."""
    rows = []
    for variable in (*cohort.variables, *cohort.auxiliary):
        for group, people in groups_of(cohort).items():
            size = {"n": people.sum()} if disclosure.shows("size", group) else {}
            for level, figures in _figures(variable, group, people, disclosure):
                shown = figures if disclosure.shows("column", group) else {}
                rows.append({"variable": variable.name, "level": level, "group": group} | size | shown)
    table = pd.DataFrame(rows).reindex(columns=_COLUMNS)
    return table.astype({"level": "string", "n": "Int64", "missing": "Int64", "count": "Int64"})


def _figures(
    variable: Variable, group: str, people: np.ndarray, disclosure: Disclosure
) -> Iterator[tuple[str | None, dict[str, Any]]]:
    """Yield each level's name, or None for a continuous variable, and the statistics that may be shown."""

    def shows(kind: str, count: int, *level: str) -> bool:
        return disclosure.shows(kind, group, variable.name, *level) and not disclosure.is_small(count)

    values = variable.values[people & ~variable.missing]
    lacking = (people & variable.missing).sum()
    missing = {"missing": lacking} if shows("missing", lacking) else {}
    if not variable.levels:
        moments = {"mean": pd.Series(values).mean(), "sd": pd.Series(values).std()}
        yield None, missing | (moments if shows("mean", len(values)) else {})
    rare = disclosure.rare_levels(variable)
    for at, level in enumerate(variable.levels):
        if level not in rare:
            count = (values == at).sum()
            # A percentage would give away its denominator.
            share = {"percent": 100 * count / len(values)} if missing and len(values) else {}
            yield level, missing | ({"count": count} | share if shows("level", count, level) else {})
    if rare:
        yield RARE, missing
