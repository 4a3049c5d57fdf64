"""The job that pools one analysis's bins and writes its results."""

import platform
from collections.abc import Mapping
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ewasmi import __version__
from ewasmi.errors import InputError
from ewasmi.ewas.bins import BINS, Plan, analyse_bins, generator, impute_bin, read_bins
from ewasmi.ewas.outcome import Outcome
from ewasmi.ewas.outputs import write_outputs
from ewasmi.ewas.planning import Planned
from ewasmi.ewas.results import Results, pool
from ewasmi.ewas.sites import Reader
from ewasmi.ewas.sizing import SHARED_BLOCK, bin_bounds
from ewasmi.imputation import convergence
from ewasmi.io.partials import find, read_partial
from ewasmi.io.plans import read_plan
from ewasmi.io.sites import open_store
from ewasmi.stats.moments import blank
from ewasmi.workflow.folder import publishing
from ewasmi.workflow.run import EwasRun, local_path


def gather(settings: Mapping[str, Any], folder: str, stamp: Path) -> None:
    run = EwasRun.of(settings)
    run.confirm(stamp, run.done[folder])
    outcome = _outcome(run, folder)
    with publishing(stamp):
        write_outputs(Path(folder), outcome, run.config)


def _outcome(run: EwasRun, folder: str) -> Outcome:
    config, analysis = run.config, run.analyses[folder]
    outline, plan, context = read_plan(Path(run.plans[folder]), "plan", "context")
    planned = Planned(plan, **context)
    with open_store(Path(run.store)) as store:
        sites, order = pd.Index(store.sites, name="site"), store.input_row

        def pooled(moments: np.ndarray, plan: Plan) -> Results:
            results = pool(moments, order[plan.rows], len(sites), planned.terms, plan.imputations, analysis)
            results.table.index = sites
            return results

        moments = collect(Path(folder, "bins"), outline.fingerprint, plan)
        results = pooled(moments, plan)
        summary = planned.summary(moments, results, sites, order)
        complete_case = None
        if planned.complete_case:
            unimputed = _without_imputation(planned)
            complete_case = pooled(analyse_bins(unimputed, store.read), unimputed).table
        imputed, mixing = _first_imputations(plan, store.read)
    inputs = {str(source): run.checksum(local_path(config, source)) for source in config.samples}
    others = [*config.input_files(), config.manifest, config.published_hits]
    inputs |= {str(path): run.checksum(path) for path in others if path}
    versions = {name: version(name) for name in ("numpy", "scipy", "pandas", "h5py")}
    record = {
        "config": run.resolved(folder),
        "versions": {"ewasmi": __version__, "python": platform.python_version()} | versions,
        "inputs": {str(config.methylation): store.checksum} | inputs,
        "fingerprint": outline.fingerprint,
        **summary,
        "convergence": mixing,
    }
    return Outcome(results.table, complete_case, planned.terms, planned.cohort, imputed, record)


def collect(folder: Path, fingerprint: str, plan: Plan) -> np.ndarray:
    """Every site's moments. Files may overlap, since a bin's result does not depend on its job."""
    moments, absent = blank(len(plan.rows), plan.regression.terms), np.ones(plan.bins, bool)
    for bins, path in find(folder, fingerprint):
        moments[plan.bounds[bins.start] : plan.bounds[bins.stop]] = read_partial(path)
        absent[bins.start : bins.stop] = False
    if absent.any():
        raise InputError(
            f"{absent.sum():,} of {plan.bins:,} bins have no result in {folder.absolute()}, the first being "
            f"bin {absent.argmax()}. Run the same command again."
        )
    return moments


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
