"""The jobs of a simulation study: one sets it up, many run its repeats, and one gathers them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ewasmi.errors import InputError
from ewasmi.io.results import versions
from ewasmi.io.sites import open_store
from ewasmi.io.studies import load, save
from ewasmi.simulation.illustration import illustrate
from ewasmi.simulation.repeats import run_repeats
from ewasmi.simulation.study import set_up
from ewasmi.simulation.summary import summarise
from ewasmi.workflow.folder import publishing, withdrawn
from ewasmi.workflow.inputs import sample_tables
from ewasmi.workflow.run import Run, local_path
from ewasmi.workflow.simulation_schedule import StudySchedule


def study(settings: Mapping[str, Any], path: Path) -> None:
    """Check the study, and analyse the complete data."""
    run = Run.of(settings)
    run.confirm(path, StudySchedule(run).study)
    with open_store(Path(run.store)) as store:
        made = set_up(run.config, sample_tables(run.config), store)
        samples = len(store.samples)
    run.confirm(path, StudySchedule(Run(run.config)).study)
    with withdrawn(Path(f"work/done-{run.whole_key}")):
        save(path, made, sites=len(made.rows) + run.config.null_sites, samples=samples)


def repeats(settings: Mapping[str, Any], key: str, numbers: range, path: Path) -> None:
    """Run some repeats of the row that has this key."""
    run = Run.of(settings)
    schedule = StudySchedule(run)
    if key not in schedule.rows:
        raise InputError("An input or the code changed during the run. Run the same command again.")
    made = load(Path(schedule.study))
    with open_store(Path(run.store)) as store:
        save(path, run_repeats(run.config, made, store.read, schedule.rows[key], numbers))


def illustration(seed: int, count: int, path: Path) -> None:
    save(path, illustrate(seed, count))


def gather(settings: Mapping[str, Any], stamp: Path) -> None:
    """Write the tables and the report, and then the stamp."""
    from ewasmi.simulation.outputs import write_outputs  # The other jobs need not wait for matplotlib.

    run = Run.of(settings)
    run.confirm(stamp, f"work/done-{run.whole_key}")
    config, schedule = run.config, StudySchedule(run)
    results = [
        (schedule.rows[key], [load(Path(name)) for name in names]) for key, names in schedule.files().items()
    ]
    summary = summarise(results, next((load(Path(name)) for name in schedule.illustration), None))
    sources = [*config.sources(), *config.input_files()]
    inputs = {str(source): run.checksum(local_path(config, source)) for source in sources}
    with publishing(stamp):
        write_outputs(
            Path(), config, load(Path(schedule.study)), summary, {"versions": versions(), "inputs": inputs}
        )
