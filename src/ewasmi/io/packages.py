"""The files of Excel, R, Stata, SPSS and Arrow, each read whole by its library."""

import warnings
from pathlib import Path
from typing import Any

import pandas as pd

from ewasmi.errors import InputError, listing, suggestion
from ewasmi.io.cells import cell_text
from ewasmi.io.endings import PARQUET, R_FILES
from ewasmi.io.text import HEAD_LINES, Row, find_header, readable


def sheet_rows(path: Path) -> list[Row]:
    """The rows of a workbook's longest sheet, unless another has the same columns."""
    from python_calamine import CalamineError, CalamineWorkbook

    sheets = {}
    with readable(path, "a workbook", CalamineError, OSError), CalamineWorkbook.from_path(path) as book:
        for name in book.sheet_names:
            cells = book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            rows = [(number, list(map(cell_text, row))) for number, row in enumerate(cells, 1)]
            if rows := [row for row in rows if any(row[1])]:
                sheets[name] = rows
    if not sheets:
        return []
    names = {
        name: set(find_header(rows[:HEAD_LINES], str(path)).names) - {""} for name, rows in sheets.items()
    }
    longest = max(sheets, key=lambda name: (len(names[name]) > 1, len(sheets[name])))
    alike = [name for name in sheets if 2 * len(names[name] & names[longest]) > len(names[longest])]
    if len(alike) > 1:
        raise InputError(f"{path}: the sheets {listing(alike)} have the same columns. Save one on its own.")
    return sheets[longest]


def read_frame(path: Path, name: str | None = None, prefer_matrix: bool = False) -> pd.DataFrame:
    """A file's data frame, with labels in place of codes and any row names as the first column."""
    suffix = path.suffix.lower()
    if suffix in R_FILES:
        frame = _r_frame(path, name, prefer_matrix)
    elif suffix in PARQUET:
        with readable(path, "Parquet", ValueError, OSError):
            frame = pd.read_parquet(path)
    else:
        import pyreadstat

        read: Any = pyreadstat.read_dta if suffix == ".dta" else pyreadstat.read_sav
        with readable(path, "Stata or SPSS data", pyreadstat.ReadstatError, pyreadstat.PyreadstatError):
            frame, _ = read(str(path), apply_value_formats=True, formats_as_category=False)
    if isinstance(frame.index, pd.RangeIndex) and frame.index.name is None:
        return frame
    return frame.reset_index(names=[level or "" for level in frame.index.names], allow_duplicates=True)


def _r_frame(path: Path, name: str | None, prefer_matrix: bool) -> pd.DataFrame:
    import rdata

    # The parser raises whatever a damaged file happens to provoke, and warns of each class it does not know.
    with readable(path, "R data", Exception), warnings.catch_warnings(action="ignore"):
        single = path.suffix.lower() == ".rds"
        content: Any = (rdata.read_rds if single else rdata.read_rda)(path, default_encoding="utf-8")
    objects = content if isinstance(content, dict) else {path.stem: content}
    frames = {str(key): value for key, value in objects.items() if isinstance(value, pd.DataFrame)}
    matrices = {
        str(key): value.to_pandas().rename_axis(index=None, columns=None)
        for key, value in objects.items()
        if len(getattr(value, "coords", ())) == 2
    }
    found = frames | matrices
    if not found:
        raise InputError(
            f"{path} holds no data frame, and no matrix with row and column names. "
            "In R, save the plain object, as in saveRDS(getBeta(x), 'betas.rds')."
        )
    if name is not None:
        if name not in found:
            raise InputError(f"{path} has no matrix or data frame {name!r}. {suggestion(name, found)}")
        return found[name]
    choices = (matrices if prefer_matrix else frames) or found
    if len(choices) > 1:
        remedy = "Name one with the key `object`." if prefer_matrix else "Save one on its own with saveRDS."
        raise InputError(f"{path} holds {listing(choices)}. {remedy}")
    return next(iter(choices.values()))
