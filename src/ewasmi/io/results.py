"""Writing results: tables that pandas, R and spreadsheets all read correctly, and JSON records."""

import json
import math
import platform
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv
from xopen import xopen

from ewasmi import __version__
from ewasmi.io.cells import NUMBER
from ewasmi.io.files import atomic


def write_table(frame: pd.DataFrame, path: Path, delimiter: str = "\t") -> None:
    """Write the columns, not the index, atomically and reproducibly; gzipped if the name ends in `.gz`.

    Floats keep every digit and missing is `NA`. Text that a spreadsheet would run as a formula gets a
    leading apostrophe.
    """
    names = _defused(pa.array(map(str, frame.columns), pa.string()))
    table = pa.table([_cells(column) for _, column in frame.items()], names.to_pylist())
    texts = [column for column in table.columns if column.type == pa.string()]

    def quoting(*texts: pa.Array) -> str:
        # pyarrow quotes all text or none, and METAL takes a quote as part of an id.
        needed = any(pc.any(pc.match_substring_regex(text, f'["\r\n{delimiter}]')).as_py() for text in texts)
        return "needed" if needed else "none"

    options = csv.WriteOptions(
        delimiter=delimiter,
        null_string="NA",
        quoting_style=quoting(*texts),
        quoting_header=quoting(names),
        batch_size=20_000,  # Each batch waits for the GIL, which the report may hold.
    )
    with atomic(path) as temporary, xopen(temporary, "wb", compresslevel=1, threads=0) as file:
        csv.write_csv(table, file, options)


def _cells(column: pd.Series) -> pa.Array:
    if column.dtype.kind == "b":
        return pc.if_else(pa.array(column), "TRUE", "FALSE")
    if column.dtype.kind in "fiu":
        return pa.array(column)
    return _defused(pa.array(column.astype("string[pyarrow]")).cast(pa.string()))


def _defused(text: pa.Array) -> pa.Array:
    """Return the text with an apostrophe before each cell that a spreadsheet would run as a formula."""
    formula = pc.match_substring_regex(text, r"^\s*[=+@-].")
    formula = pc.and_not(formula, pc.match_substring_regex(text, f"^{NUMBER}$"))
    return pc.if_else(formula, pc.binary_join_element_wise("'", text, ""), text)


def versions() -> dict[str, str]:
    """Return the versions of ewasmi, Python and the numerical libraries, for `run.json`."""
    libraries = {name: version(name) for name in ("numpy", "scipy", "pandas", "h5py")}
    return {"ewasmi": __version__, "python": platform.python_version()} | libraries


def write_json(record: Mapping[str, Any], path: Path) -> None:
    """Write a run's record atomically."""
    with atomic(path) as temporary:
        temporary.write_text(json.dumps(_plain(record), indent=2, ensure_ascii=False) + "\n", "utf-8")


def _plain(value: Any) -> Any:
    """Return the value in the types of strict JSON, with None for NaN and infinity."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, Path) else value
