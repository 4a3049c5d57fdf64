"""The last job of every run, which puts the analyses' results in the output folder as one set."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ewasmi.config.load import build_config
from ewasmi.config.outputs import SUMMARY_FILE
from ewasmi.errors import InputError
from ewasmi.io.plans import read_plan
from ewasmi.io.seals import scratch, unbundle
from ewasmi.workflow.folder import publishing
from ewasmi.workflow.run import CHANGED, EwasRun, new_run
from ewasmi.workflow.upkeep import tidy


def publish(settings: Mapping[str, Any], stamp: Path) -> None:
    """Unpack every analysis's archive into the output folder, and then create the empty file `stamp`.

    The analyses' rows of `summary.tsv` are joined into one table, and stale working files are removed.
    """
    run = new_run(build_config(settings))
    if stamp.name != Path(run.published).name:
        raise InputError(CHANGED)
    keys = run.keys()
    if isinstance(run, EwasRun):
        keys |= {read_plan(run.output / plan)[0].fingerprint for plan in run.plans.values()}
    with scratch(run.output) as fresh:
        summary: list[bytes] = []
        for folder, archive in run.done.items():
            unbundle(run.output / archive, fresh / folder)
            if (summary_file := fresh / folder / SUMMARY_FILE).exists():
                header, _, row = summary_file.read_bytes().partition(b"\n")
                summary += [row] if summary else [header, b"\n", row]
                summary_file.unlink()
        if summary:
            (fresh / SUMMARY_FILE).write_bytes(b"".join(summary))
        with publishing(run.output, run.whole_key, fresh):
            tidy(run.output, keys)
            stamp.touch()
