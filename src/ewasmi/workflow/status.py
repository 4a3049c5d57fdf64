"""What `ewasmi status` says. It changes nothing."""

import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from ewasmi.io.formats import DamagedFileError
from ewasmi.io.partials import find
from ewasmi.io.plans import read_plan
from ewasmi.workflow.folder import is_running
from ewasmi.workflow.job import logged_reason
from ewasmi.workflow.run import EwasRun, Run
from ewasmi.workflow.schedule import survey
from ewasmi.workflow.simulation_schedule import StudySchedule

STOPPED = "its job stopped with no message: it was killed or cancelled, or ran out of time, memory or disk"
_MOST_LINES = 30


def describe(run: Run) -> str:
    output = run.config.output
    running = is_running(output)
    finished = all(
        (output / name).exists() for stamp, names in run.stamps.items() for name in [stamp, *names]
    )
    lines = []
    if isinstance(run, EwasRun):
        for folder in run.analyses:
            first, *rest = _bins(run, folder, running)
            lines += [f"{folder}: {first}" if folder else first, *rest]
    elif run.config.analysis == "simulation" and not finished:
        lines += _repeats(StudySchedule(run), running)
    if not finished:
        for log in sorted(output.glob("logs/*.log")):
            keys = re.findall("[0-9a-f]{16}", log.name)
            if (text := logged_reason(log)) and run.keys.issuperset(keys):
                lines.append(f"Failed: {text} (log: {log})")
    if running:
        lines.append("A run is in progress.")
    elif finished:
        lines.append(f"The results are up to date, in {output}.")
    else:
        lines.append("There are no results for this config yet. `ewasmi run` does only what is missing.")
    return "\n".join(lines)


def _bins(run: EwasRun, folder: str, running: bool) -> Iterator[str]:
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
        own = dict(re.findall(r"^bin (\d+): (.*)", text, re.MULTILINE))
        for index in set(bins) - done:
            failed[index] = f"{own.get(str(index), text or STOPPED)} (log: {log})"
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
    output = schedule.config.output
    if not (output / schedule.study).exists():
        return ["The repeats are pending: the study is not yet set up for this config and these inputs."]
    jobs = [Path(name) for names in schedule.files().values() for name in names]
    absent = [job for job in jobs if not (output / job).exists()]
    logs = (output / "logs/jobs" / job.relative_to("work").with_suffix(".log") for job in absent)
    failed = [
        f"  repeats {log.stem} failed: {text or STOPPED} (log: {log})"
        for log in logs
        if log.exists() and ((text := logged_reason(log)) or not running)
    ]
    done, pending = len(jobs) - len(absent), len(absent) - len(failed)
    counts = f"{len(jobs):,} jobs of repeats: {done:,} done, {len(failed):,} failed, {pending:,} pending."
    return [counts, *failed[:_MOST_LINES]]
