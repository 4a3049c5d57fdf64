"""The job that decides, for all of a run's analyses together, what may be shown of their people."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ewasmi.config.analysis import UNIMPUTED
from ewasmi.downstream.disclosure import decide
from ewasmi.io.plans import read_plan
from ewasmi.io.studies import load, save
from ewasmi.workflow.run import EwasRun, Run


def disclose(settings: Mapping[str, Any], path: Path) -> None:
    """Write each analysis's `Disclosure` to `path`, by the analysis's folder."""
    with Run.making(settings, path) as (run, temporary):
        cohorts = {
            folder: read_plan(run.output / name, "cohort")[1]
            if isinstance(run, EwasRun)
            else load(run.output / name, "cohort")
            for folder, name in run.plans.items()
        }
        unimputed = [folder for folder, keys in run.resolved.items() if keys["method"] in UNIMPUTED]
        save(temporary, decide(cohorts, run.config.min_cell, unimputed))
