"""Removing from an analysis's results the statistics that come from fewer than `min_cell` people."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ewasmi.cohort.cohort import Cohort
from ewasmi.downstream.disclosure import Disclosure
from ewasmi.ewas.outcome import Outcome

NOTE = "withheld by min_cell"
_STATISTICS = "(estimate|se|ci_low|ci_high|p|df|fmi|mc_error)"
_NOT_FIGURES = ("chromosome", "position", "gene", "significant", "refined", "note")


def sendable(outcome: Outcome, disclosure: Disclosure) -> Outcome:
    """Return the outcome as it may be sent. A table that loses nothing is the same object, not a copy."""
    cohort, terms = outcome.cohort, outcome.terms
    analysed = cohort.complete if outcome.record["samples"] < len(cohort.ids) else slice(None)
    rare = _rare_terms(outcome, disclosure, analysed)
    results = _table(outcome.results, rare, cohort, disclosure)
    complete_case = outcome.complete_case
    if complete_case is not None and disclosure.shows("column", "complete"):
        complete_case = _table(complete_case, rare, cohort, disclosure)
        if also := set(_rare_terms(outcome, disclosure, cohort.complete)) - set(rare):
            complete_case = complete_case.assign(**dict.fromkeys(_columns(complete_case, also), np.nan))
    else:  # It differs from some other table by a few people.
        complete_case = None
    kept = tuple(term for term in terms if term not in rare)
    return replace(outcome, results=results, complete_case=complete_case, terms=kept)


def blanked(table: pd.DataFrame, rows: np.ndarray | bool = True) -> pd.DataFrame:
    """Return a results table in which the sites of the mask `rows` have a note and no statistics."""
    hide = np.broadcast_to(rows, len(table))
    figures = {
        name: (column.astype("Int64") if column.dtype.kind == "i" else column).mask(hide)
        for name, column in table.items()
        if name not in _NOT_FIGURES
    }
    changed = figures | {"significant": table["significant"] & ~hide, "note": table["note"].mask(hide, NOTE)}
    return table.assign(**{str(name): column for name, column in changed.items()})


def rare_terms(
    cohort: Cohort, terms: Sequence[str], disclosure: Disclosure, among: np.ndarray | slice = slice(None)
) -> list[str]:
    """Return the terms that involve a rare level. If a variable's reference is rare, all its terms do."""
    named = []
    for variable in cohort.variables:
        if rare := disclosure.rare_levels(variable, among):
            named += [
                f"{variable.name}_{level}"
                for level in (variable.levels if variable.levels[0] in rare else rare)
            ]
    pattern = re.compile(rf"(^|:)({'|'.join(map(re.escape, named)) or '(?!)'})($|:)")
    return [term for term in terms if pattern.search(term)]


def _rare_terms(outcome: Outcome, disclosure: Disclosure, among: np.ndarray | slice) -> list[str]:
    """Return the outcome's `rare_terms`, and the contrasts that use one of them."""
    terms = rare_terms(outcome.cohort, outcome.terms, disclosure, among)
    contrasts = outcome.record["config"].get("contrasts", {})
    return terms + [name for name, sum_of in contrasts.items() if any(term in sum_of for term in terms)]


def _columns(table: pd.DataFrame, terms: set[str] | list[str]) -> list[str]:
    """Return the names of the table's columns that hold these terms' statistics."""
    return [
        str(name)
        for name in table
        if any(re.fullmatch(f"{re.escape(t)}_{_STATISTICS}", str(name)) for t in terms)
    ]


def _table(table: pd.DataFrame, rare: list[str], cohort: Cohort, disclosure: Disclosure) -> pd.DataFrame:
    """Return a results table without the rare terms' columns, small counts, or sites with too few values."""
    if rare:
        table = table.drop(columns=_columns(table, rare))
    n = table["n"].to_numpy()
    if "n_observed" in table and (imputed := n - table["n_observed"].to_numpy()).any():
        hide = (imputed > 0) & (imputed < disclosure.min_cell)
        hide |= not _shows_imputed(cohort, disclosure)
        hide |= (n > imputed) & (n - imputed < disclosure.min_cell)
        if hide.any():
            table = table.assign(n_observed=table["n_observed"].astype("Int64").mask(hide))
    few = (n > 0) & (n < disclosure.min_cell)
    return blanked(table, few) if few.any() else table


def _shows_imputed(cohort: Cohort, disclosure: Disclosure) -> bool:
    """Return whether Table 1 gives the number of people who lack the exposure."""
    gappy = [one.name for one in cohort.variables if one.missing.any()]
    tested = [name for name in gappy if name in cohort.tested] or gappy
    if len(tested) > 1:
        return disclosure.shows("size", "incomplete")
    return disclosure.shows("column", "all") and disclosure.shows("missing", "all", *tested)
