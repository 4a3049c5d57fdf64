"""Writing results: tables that pandas, R and spreadsheets all read as they were meant, and records."""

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
from xopen import xopen

from ewasmi import __version__
from ewasmi.io.cells import NUMBER
from ewasmi.io.files import atomic

_ROWS_AT_ONCE = 20_000


def write_table(frame: pd.DataFrame, path: Path, delimiter: str = "\t") -> None:
    """Write the columns, not the index, atomically and reproducibly; gzipped if the name ends in `.gz`.

    Floats keep every digit and missing is `NA`. Text that a spreadsheet would run as a formula gets a
    leading apostrophe.
    """
    with atomic(path) as temporary, xopen(temporary, "wb", compresslevel=1, threads=0) as file:
        names = _text(pa.array(map(str, frame.columns), pa.string()), delimiter)
        file.write((delimiter.join(names.to_pylist()) + "\n").encode())
        for start in range(0, len(frame), _ROWS_AT_ONCE):
            rows = frame.iloc[start : start + _ROWS_AT_ONCE]
            cells = [_cells(column, delimiter).fill_null("NA") for _, column in rows.items()]
            lines = pc.binary_join_element_wise(*cells, delimiter)
            file.write(("\n".join(lines.to_pylist()) + "\n").encode())


def _cells(column: pd.Series, delimiter: str) -> pa.Array:
    if column.dtype.kind == "b":
        return pc.if_else(pa.array(column), "TRUE", "FALSE")
    if column.dtype.kind in "fiu":
        return pa.array(column).cast(pa.string())
    return _text(pa.array(column.astype("string[pyarrow]")).cast(pa.string()), delimiter)


def _text(text: pa.Array, delimiter: str) -> pa.Array:
    formula = pc.match_substring_regex(text, r"^\s*[=+@-].")
    formula = pc.and_not(formula, pc.match_substring_regex(text, f"^{NUMBER}$"))
    text = pc.if_else(formula, pc.binary_join_element_wise("'", text, ""), text)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(text, f'["\r\n{delimiter}]'), quoted, text)


def versions() -> dict[str, str]:
    """The versions of what computes the results, for a run's record."""
    libraries = {name: version(name) for name in ("numpy", "scipy", "pandas", "h5py")}
    return {"ewasmi": __version__, "python": platform.python_version()} | libraries


def write_json(record: Mapping[str, Any], path: Path) -> None:
    """Write a run's record atomically."""
    with atomic(path) as temporary:
        temporary.write_text(json.dumps(_plain(record), indent=2, ensure_ascii=False) + "\n", "utf-8")


def _plain(value: Any) -> Any:
    """A value as strict JSON holds it, which has no NaN."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, Path) else value
