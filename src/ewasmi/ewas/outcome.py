"""A finished analysis, as the output files and the report need it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ewasmi.cohort.cohort import Cohort
from ewasmi.config.analysis import Settings
from ewasmi.ewas.bins import BINS, Plan, analyse_bins, generator, impute_bin, read_bins
from ewasmi.ewas.cautions import warnings_of
from ewasmi.ewas.planning import Planned
from ewasmi.ewas.results import Results, pool
from ewasmi.ewas.sites import Reader
from ewasmi.ewas.sizing import SHARED_BLOCK, bin_bounds
from ewasmi.imputation import convergence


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
    """The first bin's (imputations, missing samples) draws of each variable, coded as its values are."""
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
    if compare and planned.complete_case:
        unimputed = _without_imputation(planned)
        complete_case = pooled(analyse_bins(unimputed, read), unimputed).table
    imputed, mixing = _first_imputations(planned.plan, read)
    record = planned.summary(moments, results, sites, input_row) | {"convergence": mixing}
    notes = [note for one in (*planned.cohort.variables, *planned.cohort.auxiliary) for note in one.notes]
    record["warnings"] = warnings_of(record, settings, bool(imputed)) + notes
    return Outcome(results.table, complete_case, planned.terms, planned.cohort, imputed, record)


def _without_imputation(planned: Planned) -> Plan:
    assert planned.complete_case
    rows = np.sort(planned.plan.rows)
    return replace(
        planned.plan,
        rows=rows,
        bounds=bin_bounds(len(rows), SHARED_BLOCK),
        regression=planned.complete_case,
        imputation=None,
        shared=(),
        alone=False,
        refine_above=None,
    )


def _first_imputations(plan: Plan, read: Reader) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """The first bin's draws of each variable, and how well their chains mixed."""
    if not (model := plan.imputation):
        return {}, {}
    [(_, block)] = read_bins(plan, read, range(1))
    draws = impute_bin(plan, 0, block[:1] if plan.alone else block, generator(plan.seed, BINS, 0))
    imputed, mixing = {}, {}
    for target, [values] in zip(model.targets, draws, strict=True):
        imputed[target.name] = values.T
        if len(model.targets) > 1:
            mixing[target.name] = {
                "r_hat": convergence.r_hat(target, values, model.chains),
                "autocorrelation": convergence.autocorrelation(target, values, model.chains),
            }
    return imputed, mixing
