"""The job that pools one analysis's bins and writes its results."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ewasmi.downstream.outputs import write_outputs
from ewasmi.errors import InputError
from ewasmi.ewas.bins import Plan
from ewasmi.ewas.exclusions import note_chromosomes
from ewasmi.ewas.outcome import Outcome, conclude
from ewasmi.ewas.planning import Planned
from ewasmi.io.partials import find, read_partial
from ewasmi.io.plans import read_plan
from ewasmi.io.seals import bundling
from ewasmi.io.sites import open_store
from ewasmi.io.studies import load
from ewasmi.stats.moments import blank
from ewasmi.workflow.run import EwasRun


def gather(settings: Mapping[str, Any], folder: str, path: Path) -> None:
    """Write the results of the analysis in `folder`, as one archive at `path`."""
    with EwasRun.making(settings, path) as (run, temporary), bundling(temporary) as place:
        part = run.parts[folder]
        disclosure = load(run.output / run.disclosure)[folder]
        write_outputs(place, _outcome(run, folder), part.outputs, disclosure, part.name)


def _outcome(run: EwasRun, folder: str) -> Outcome:
    """Read one analysis's plans and bins, and return its pooled results."""
    analysis = run.parts[folder].analysis
    outline, plans, cohort, context = read_plan(run.output / run.plans[folder], "plans", "cohort", "context")
    planned = Planned(plans, cohort, **context)
    with open_store(run.output / run.store) as store:
        moments = collect(run.output / folder / "bins", outline.fingerprint, plans)
        outcome = conclude(planned, list(moments), store.read, pd.Index(store.sites), analysis)
    note_chromosomes([outcome.results, outcome.complete_case], analysis)
    record = run.provenance(folder) | {"fingerprint": outline.fingerprint} | outcome.record
    return replace(outcome, record=record)


def collect(folder: Path, fingerprint: str, plans: tuple[Plan, ...]) -> np.ndarray:
    """Return the (plans, sites) moments. Files may overlap, as a bin's result does not depend on its job."""
    plan = plans[0]
    moments = np.empty((len(plans), len(plan.rows)), blank(0, plan.contrasts).dtype)
    absent = np.ones(plan.bins, bool)
    for bins, path in find(folder, fingerprint):
        moments[:, plan.bounds[bins.start] : plan.bounds[bins.stop]] = read_partial(path)
        absent[bins.start : bins.stop] = False
    if absent.any():
        raise InputError(
            f"{absent.sum():,} of {plan.bins:,} bins have no result in {folder.absolute()}, the first being "
            f"bin {absent.argmax()}. Run the same command again."
        )
    return moments
