"""The jobs of the longitudinal analysis: one for each method, and one that pools them."""

from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import pandas as pd

from ewasmi.io.seals import bundling, scratch, unbundle
from ewasmi.longitudinal.analysis import MethodResult, analyse_method, load
from ewasmi.workflow.run import Run


def run_method(settings: Mapping[str, Any], method: str, path: Path) -> None:
    """Analyse the study by one method, and save its tables."""
    with Run.making(settings, path) as (run, temporary), bundling(temporary) as folder:
        for name, table in vars(analyse_method(load(run.config, method), method, run.config)).items():
            table.to_parquet(folder / f"{name}.parquet")


def gather(settings: Mapping[str, Any], path: Path) -> None:
    """Pool the methods' tables, and write the results."""
    from ewasmi.longitudinal.outputs import write_outputs  # The other jobs need not wait for matplotlib.

    with Run.making(settings, path) as (run, temporary), bundling(temporary) as folder:
        results = ((method, _read(run.output / name)) for method, name in run.plans.items())
        write_outputs(folder, run.config, results, run.provenance(""))


def _read(path: Path) -> MethodResult:
    """Return the tables that `run_method` saved in this archive."""
    with scratch(path.parent) as folder:
        unbundle(path, folder)
        return MethodResult(
            *(pd.read_parquet(folder / f"{one.name}.parquet") for one in fields(MethodResult))
        )
