"""The jobs of the longitudinal analysis: one for each method, and one that pools them."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import pandas as pd

from ewasmi.config.base import validate
from ewasmi.config.longitudinal import LongitudinalConfig
from ewasmi.longitudinal.analysis import MethodResult, analyse_method, load
from ewasmi.longitudinal.outputs import write_outputs
from ewasmi.workflow.folder import publishing


def run_method(settings: Mapping[str, Any], method: str, folder: Path) -> None:
    """Analyse the study by one method, and save its tables in a folder."""
    config = validate(LongitudinalConfig, settings, "config")
    result = analyse_method(load(config, method), method, config)
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in vars(result).items():
        table.to_parquet(folder / f"{name}.parquet")


def gather(settings: Mapping[str, Any], folders: Sequence[Path], stamp: Path) -> None:
    """Write the results from the folders of `config.compared()`, and then the stamp."""
    config = validate(LongitudinalConfig, settings, "config")
    with publishing(stamp):
        write_outputs(config.output, config, zip(config.compared(), map(_read, folders), strict=True))


def _read(folder: Path) -> MethodResult:
    return MethodResult(
        *(pd.read_parquet(folder / f"{field.name}.parquet") for field in fields(MethodResult))
    )
