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
from ewasmi.downstream.outputs import write_outputs
from ewasmi.errors import InputError
from ewasmi.ewas.bins import Plan
from ewasmi.ewas.outcome import Outcome, conclude
from ewasmi.ewas.planning import Planned
from ewasmi.io.partials import find, read_partial
from ewasmi.io.plans import read_plan
from ewasmi.io.sites import open_store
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
        moments = collect(Path(folder, "bins"), outline.fingerprint, plan)
        outcome = conclude(planned, moments, store.read, pd.Index(store.sites), store.input_row, analysis)
    inputs = {str(source): run.checksum(local_path(config, source)) for source in config.samples}
    others = [*config.input_files(), config.manifest, config.published_hits]
    inputs |= {str(path): run.checksum(path) for path in others if path}
    versions = {name: version(name) for name in ("numpy", "scipy", "pandas", "h5py")}
    record = {
        "config": run.resolved(folder),
        "versions": {"ewasmi": __version__, "python": platform.python_version()} | versions,
        "inputs": {str(config.methylation): store.checksum} | inputs,
        "fingerprint": outline.fingerprint,
    }
    return replace(outcome, record=record | outcome.record)


def collect(folder: Path, fingerprint: str, plan: Plan) -> np.ndarray:
    """Every site's moments. Files may overlap, since a bin's result does not depend on its job."""
    moments, absent = plan.blank(), np.ones(plan.bins, bool)
    for bins, path in find(folder, fingerprint):
        moments[plan.bounds[bins.start] : plan.bounds[bins.stop]] = read_partial(path)
        absent[bins.start : bins.stop] = False
    if absent.any():
        raise InputError(
            f"{absent.sum():,} of {plan.bins:,} bins have no result in {folder.absolute()}, the first being "
            f"bin {absent.argmax()}. Run the same command again."
        )
    return moments
