"""A finished analysis, as the output files and the report need it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ewasmi.cohort.cohort import Cohort
from ewasmi.config.analysis import Settings
from ewasmi.ewas.bins import Plan, analyse_bins
from ewasmi.ewas.cautions import warnings_of
from ewasmi.ewas.planning import Planned
from ewasmi.ewas.results import Results, pool
from ewasmi.ewas.sites import Reader


@dataclass(frozen=True)
class Outcome:
    results: pd.DataFrame
    """The results table, indexed by site, in input order."""
    complete_case: pd.DataFrame | None
    """The same table from the complete cases; None if `results` is that, or if they are too few."""
    terms: tuple[str, ...]
    """The exposure's terms, which begin the names of their columns."""
    cohort: Cohort
    imputed: dict[str, np.ndarray]
    """Some (imputations, missing samples) draws of each variable, coded as its values are."""
    record: dict[str, Any]
    """What `run.json` holds."""


def conclude(
    planned: Planned,
    moments: np.ndarray,
    read: Reader,
    sites: pd.Index,
    input_row: np.ndarray,
    settings: Settings,
    compare: bool = True,
) -> Outcome:
    """Pool the bins' moments, and with `compare` also analyse the complete cases.

    `sites` are the ids in input order, and `input_row` is the place among them of each of the store's rows.
    """

    def pooled(moments: np.ndarray, plan: Plan) -> Results:
        results = pool(moments, input_row[plan.rows], len(sites), planned.terms, plan.imputations, settings)
        results.table.index = sites.rename("site")
        return results

    results, complete_case = pooled(moments, planned.plan), None
    if compare and (unimputed := planned.complete_case):
        complete_case = pooled(analyse_bins(unimputed, read), unimputed).table
    imputed, mixing = planned.plan.engine.shown(planned.plan, read)
    record = planned.summary(moments, results, sites, input_row) | {"convergence": mixing}
    notes = [note for one in (*planned.cohort.variables, *planned.cohort.auxiliary) for note in one.notes]
    record["warnings"] = warnings_of(record, settings, bool(imputed)) + notes
    return Outcome(results.table, complete_case, planned.terms, planned.cohort, imputed, record)
