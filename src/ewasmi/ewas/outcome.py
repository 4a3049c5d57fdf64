"""A finished analysis, as the output files and the report need it."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ewasmi.cohort.cohort import Cohort
from ewasmi.config.analysis import Settings
from ewasmi.ewas.bins import Plan
from ewasmi.ewas.cautions import warnings_of
from ewasmi.ewas.planning import Planned
from ewasmi.ewas.results import Results, pool
from ewasmi.ewas.sites import Reader


@dataclass(frozen=True)
class Outcome:
    results: pd.DataFrame
    """The results table, indexed by site, in input order."""
    complete_case: pd.DataFrame | None
    """The complete cases' results table. It is None if `results` is that table, or if they are too few."""
    terms: tuple[str, ...]
    """The exposure's terms, which begin the names of their columns."""
    cohort: Cohort
    imputed: dict[str, np.ndarray]
    """Some (imputations, missing samples) draws of each imputed variable, coded as its `values` are."""
    record: dict[str, Any]
    """What `run.json` holds."""


def conclude(
    planned: Planned, moments: list[np.ndarray], read: Reader, sites: pd.Index, settings: Settings
) -> Outcome:
    """Pool the bins' moments, and return the results tables with the content of `run.json`.

    Parameters
    ----------
    moments
        One array for each of `planned.plans`, in the order of that plan's `rows`.
    sites
        The id of each row of the store.
    """
    sites = sites.rename("site")

    def pooled(plan: Plan, moments: np.ndarray) -> Results:
        results = pool(moments, plan.rows, len(sites), planned.terms, plan.imputations, settings)
        results.table.index = sites
        return results

    with ThreadPoolExecutor() as threads:
        results, *compared = threads.map(pooled, planned.plans, moments)
    complete_case = compared[0].table if compared else None
    imputed, mixing = planned.plan.engine.shown(planned.plan, read)
    record = planned.summary(moments[0], results, sites) | {"convergence": mixing}
    notes = [note for one in (*planned.cohort.variables, *planned.cohort.auxiliary) for note in one.notes]
    record["warnings"] = warnings_of(record, settings, bool(imputed)) + notes
    return Outcome(results.table, complete_case, planned.terms, planned.cohort, imputed, record)
