"""The output of `ewasmi status`, which changes no file."""

import re
import shlex
from collections.abc import Iterator, Mapping
from itertools import groupby
from pathlib import Path
from typing import Any

from ewasmi.errors import DamagedFileError
from ewasmi.io.partials import find
from ewasmi.io.plans import read_plan
from ewasmi.io.seals import is_sealed
from ewasmi.workflow.folder import PREVIOUS, holds, is_running, latest_run
from ewasmi.workflow.job import STOPPED, logged_reason
from ewasmi.workflow.ledger import read_ledger
from ewasmi.workflow.run import EwasRun, Run, SimulationRun, keys_in
from ewasmi.workflow.schedule import survey
from ewasmi.workflow.simulation_schedule import StudySchedule

_MOST_LINES = 30


def describe(run: Run, overrides: Mapping[str, Any]) -> str:
    """Return the text that says which work is done, failed or pending, and what the output folder holds."""
    output = run.output
    running = is_running(output)
    finished = holds(output, run.whole_key, run.checksum)
    lines = []
    for folder in run.resolved:
        progress: list[str] = []
        if isinstance(run, EwasRun) and (not finished or (output / run.plans[folder]).exists()):
            progress += _bins(run, folder, running)
        elif isinstance(run, SimulationRun) and not finished:
            progress += _repeats(StudySchedule(run, folder), running)
        lines += [f"{folder}: {line}" if folder and not at else line for at, line in enumerate(progress)]
    if finished and not running:
        return "\n".join([*lines, f"The results are up to date, in {output}."])
    keys = run.keys()
    for log in sorted(output.glob("logs/*.log")):
        if keys_in(log.name) & keys and (text := logged_reason(log)):
            lines.append(f"Failed: {text} (log: {log})")
    lines.append("A run is in progress." if running else _standing(run))
    if (latest := latest_run(output))["key"] != run.whole_key and latest["overrides"] not in ({}, overrides):
        words = shlex.join(f"{key}={value}" for key, value in latest["overrides"].items())
        lines.append(f"The latest run had `--config {words}`. Add that to see how it stands.")
    return "\n".join(lines)


def _standing(run: Run) -> str:
    """Return what to say of an output folder that does not hold all of this run's results."""
    ledger = read_ledger(run.output)
    if not ledger.files:
        return "There are no results for this config yet. `ewasmi run` does only what is missing."
    if ledger.key == run.whole_key:
        return f"A result in {run.output} is missing or altered. `ewasmi run` restores it."
    return (
        f"The results in {run.output} are those of other settings, inputs or code. "
        f"`ewasmi run` does only what is missing, and keeps them in {PREVIOUS}/."
    )


def _bins(run: EwasRun, folder: str, running: bool) -> Iterator[str]:
    """Yield a line that counts one analysis's bins by state, and lines for the failed and pending ones."""
    output = run.config.output
    try:
        [outline] = read_plan(output / run.plans[folder])
    except DamagedFileError:
        yield "The bins are pending: they are not yet planned for this config and these inputs."
        return
    done, damaged = survey(output / folder / "bins", outline.fingerprint)
    failed: dict[int, str] = {}
    logs = find(output / "logs/jobs" / folder / "bins", outline.fingerprint, ".log")
    for bins, log in sorted(logs, key=lambda found: found[1].stat().st_mtime_ns):
        text = logged_reason(log)
        reasons = dict(re.findall(r"^bin (\d+): (.*)", text, re.MULTILINE))
        for index in set(bins) - done:
            failed[index] = f"{reasons.get(str(index), text or STOPPED)} (log: {log})"
            if running and not text:
                del failed[index]
    for path, bins in damaged.items():
        failed |= dict.fromkeys(set(bins) - done, f"{path} is damaged")
    pending = set(range(outline.bins)) - done - set(failed)
    yield f"{outline.bins:,} bins: {len(done):,} done, {len(failed):,} failed, {len(pending):,} pending."
    states = dict.fromkeys(pending, "pending") | {index: f"failed: {why}" for index, why in failed.items()}
    runs = [(state, list(group)) for state, group in groupby(range(outline.bins), states.get) if state]
    runs.sort(key=lambda found: found[0] == "pending")
    for state, run_of_bins in runs[:_MOST_LINES]:
        first, last = run_of_bins[0], run_of_bins[-1]
        yield f"  bin {first} {state}" if first == last else f"  bins {first}-{last} {state}"
    if len(runs) > _MOST_LINES:
        yield f"  and {len(runs) - _MOST_LINES:,} more runs of bins; logs are in {Path(output, 'logs/jobs')}"


def _repeats(schedule: StudySchedule, running: bool) -> list[str]:
    """Return a line that counts one study's jobs by state, and lines for the failed ones."""
    output = schedule.config.output
    if not is_sealed(schedule.study):
        return ["The repeats are pending: the study is not yet set up for this config and these inputs."]
    jobs = [Path(name) for names in schedule.files().values() for name in names]
    absent = [job for job in jobs if not is_sealed(output / job)]
    logs = (output / "logs/jobs" / job.relative_to("work").with_suffix(".log") for job in absent)
    failed = [
        f"  repeats {log.stem} failed: {text or STOPPED} (log: {log})"
        for log in logs
        if log.exists() and ((text := logged_reason(log)) or not running)
    ]
    done, pending = len(jobs) - len(absent), len(absent) - len(failed)
    counts = f"{len(jobs):,} jobs of repeats: {done:,} done, {len(failed):,} failed, {pending:,} pending."
    return [counts, *failed[:_MOST_LINES]]
