"""The jobs of a simulation study: one sets it up, many run its repeats, and one gathers them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ewasmi.io.seals import bundling
from ewasmi.io.sites import open_store
from ewasmi.io.studies import load, save
from ewasmi.simulation.illustration import illustrate
from ewasmi.simulation.repeats import run_repeats
from ewasmi.simulation.study import set_up
from ewasmi.simulation.summary import summarise
from ewasmi.workflow.inputs import sample_tables
from ewasmi.workflow.run import SimulationRun
from ewasmi.workflow.simulation_schedule import StudySchedule


def study(settings: Mapping[str, Any], folder: str, path: Path) -> None:
    """Check a study, and analyse its complete data."""
    with (
        SimulationRun.making(settings, path) as (run, temporary),
        open_store(run.output / run.store) as store,
    ):
        config = run.studies[folder]
        made = set_up(config, sample_tables(config), store)
        save(
            temporary,
            made,
            cohort=made.cohort,
            shape=(len(made.rows) + config.null_sites, len(store.samples)),
        )


def repeats(settings: Mapping[str, Any], folder: str, key: str, numbers: range, path: Path) -> None:
    """Run some repeats of the row that has this key."""
    with (
        SimulationRun.making(settings, path) as (run, temporary),
        open_store(run.output / run.store) as store,
    ):
        made = load(run.output / run.plans[folder])
        save(temporary, run_repeats(run.studies[folder], made, store.read, run.rows[folder][key], numbers))


def illustration(seed: int, count: int, path: Path) -> None:
    """Run `count` repeats of the illustration, and save them."""
    save(path, illustrate(seed, count))


def gather(settings: Mapping[str, Any], folder: str, path: Path) -> None:
    """Write a study's tables and its report."""
    from ewasmi.simulation.outputs import write_outputs  # The other jobs need not wait for matplotlib.

    with SimulationRun.making(settings, path) as (run, temporary), bundling(temporary) as place:
        results = [
            (run.rows[folder][key], [load(run.output / name) for name in names])
            for key, names in StudySchedule(run, folder).files().items()
        ]
        summary = summarise(results, next((load(run.output / name) for name in run.illustration), None))
        made = load(run.output / run.plans[folder])
        disclosure = load(run.output / run.disclosure)[folder]
        write_outputs(place, run.studies[folder], made, summary, run.provenance(folder), disclosure)
