"""Sample tables, manifests and pedigrees, from any supported format."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from ewasmi.errors import InputError
from ewasmi.io import endings, geo
from ewasmi.io.cells import (
    EITHER_MARK,
    NUMBER,
    as_text,
    cell_text,
    check_cells,
    is_data,
    matches,
    place,
    with_decimal_points,
)
from ewasmi.io.codings import Coding, Origin, origin
from ewasmi.io.files import require_file
from ewasmi.io.frames import read_frame
from ewasmi.io.ids import is_summary, is_unnamed
from ewasmi.io.text import (
    HEAD_LINES,
    Header,
    Row,
    find_delimiter,
    find_header,
    open_lines,
    peek,
    split,
    table_lines,
)
from ewasmi.io.workbooks import sheet_rows

MAX_CELLS = 20_000_000
MAX_COLUMNS = 20_000
_BATCH_ROWS = 500
"""The rows that are converted at once. With more, the garbage collector's scans become slow."""


def read_table(
    path: Path,
    names: Sequence[str] | None = None,
    keep: Callable[[str], bool] | None = None,
    most_rows: int | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read a table as stripped text, with NA for missing and with decimal points.

    Parameters
    ----------
    path
        Delimited text, a GEO series matrix, or a file of Excel, R, Stata, SPSS, Parquet or AnnData.
    names
        The names of the first columns of a file that has no header. Later columns are dropped.
    keep
        Says, from its name, whether a column is wanted.
    most_rows
        Read no more rows than this.
    sheet
        A workbook's sheet, in place of its longest visible one.

    Returns
    -------
    pandas.DataFrame
        Indexed by each row's line in the file or, where the format has no lines, its number from 1.
        A column without a name is called `column 1`, after its place. `origin` gives the sheet or
        object that was read, and the columns' levels and labels.
    """
    require_file(path)
    if endings.ending(path) in endings.FRAMES:
        frame = read_frame(path).iloc[:most_rows]
        wanted = _wanted(list(map(cell_text, frame.columns)), keep, path)
        _check_size(len(frame) * len(wanted), path)
        frame.index = pd.RangeIndex(1, len(frame) + 1)
        columns = [(name, frame.iloc[:, at]) for at, name in wanted.items()]
        return _tidy(columns, frame.index, path, origin(frame))
    with open_rows(path, sheet) as (rows, delimiter, sheet):
        head = list(islice(rows, HEAD_LINES))
        if names is None:
            header = find_header(head, str(path))
            if 2 * sum(map(is_data, header.names)) > len(header.names) and is_data(header.names[0]):
                raise InputError(
                    f"{path}, line {header.line}: these are values. Add a row of column names above."
                )
        else:
            width = max([len(cells) for _, cells in head], default=0)
            header = Header(0, [*names, *[""] * (width - len(names))])
            keep = keep or names.__contains__
        body = _body(chain(head, rows), header, delimiter, path)
        return _collect(islice(body, most_rows), _wanted(header.names, keep, path), path, sheet)


@contextmanager
def open_rows(path: Path, sheet: str | None = None) -> Iterator[tuple[Iterator[Row], str | None, str]]:
    """Yield a file's rows, its delimiter (None unless it is delimited text) and its sheet's name, if any."""
    if endings.ending(path) in endings.SPREADSHEETS:
        rows, sheet = sheet_rows(path, sheet)
        yield iter(rows), None, sheet
        return
    with open_lines(path) as (lines, _):
        head, lines = peek(lines)
        if geo.is_series_matrix(head):
            yield iter(geo.sample_rows(lines, str(path))), None, ""
            return
        head, lines = peek(table_lines(lines))
        delimiter = find_delimiter(head)
        yield split(lines, delimiter), delimiter, ""


def _wanted(names: list[str], keep: Callable[[str], bool] | None, path: Path) -> dict[int, str]:
    """Return the names of the columns to keep, by their indices. Stop if there are too many columns."""
    if len(names) > MAX_COLUMNS:
        raise InputError(
            f"{path} has {len(names):,} columns, and the limit for a table is {MAX_COLUMNS:,}. "
            "Save the columns that you need."
        )
    named = {at: " ".join(name.split()) or f"column {at + 1}" for at, name in enumerate(names)}
    return {at: name for at, name in named.items() if keep is None or keep(name)}


def _body(rows: Iterator[Row], header: Header, delimiter: str | None, path: Path) -> Iterator[Row]:
    """Yield the rows of data, padded to the header's width, without remarks or final rows of totals."""
    width = len(header.names)
    held: list[Row] = []  # Rows of totals, which are data only if other rows follow.
    for line, cells in rows:
        if line <= header.line or cells == header.names or is_remark(cells, width):
            continue
        broken = [cell for cell in cells if "\n" in cell] if "\n" in "".join(cells) else ()
        if broken and delimiter and any(cell.count(delimiter) >= width - 1 for cell in broken):
            raise InputError(f"{path}, line {line}: a quote opens a cell and is not closed. Remove it.")
        if any(cells[width:]) or (delimiter == " " and len(cells) < width):
            raise InputError(
                f"{path}, line {line}: {len(cells)} cells, but there are {width} column names. "
                "Put quotes round text that holds the delimiter, and write NA for a missing value."
            )
        held.append((line, cells + [""] * (width - len(cells))))
        if not is_summary(cells[0]):
            yield from held
            held.clear()


def is_remark(cells: list[str], width: int) -> bool:
    """Return whether a row holds only a sentence in its first cell, as a footnote does."""
    return width > 1 and cells[0].count(" ") > 1 and "\n" not in cells[0] and not any(cells[1:])


def _check_size(count: int, path: Path) -> None:
    if count > MAX_CELLS:
        raise InputError(
            f"{path} has more than {MAX_CELLS:,} cells, the limit for a table. "
            "Save the columns that you need."
        )


def _collect(rows: Iterator[Row], wanted: dict[int, str], path: Path, sheet: str) -> pd.DataFrame:
    """Return the table of the rows' wanted columns, indexed by line number."""
    lines: list[int] = []
    chunks: dict[int, list[pa.Array]] = {at: [] for at in wanted}
    while batch := list(islice(rows, _BATCH_ROWS)):
        lines += [line for line, _ in batch]
        _check_size(len(lines) * len(wanted), path)
        for at in wanted:
            chunks[at].append(pa.array([cells[at] for _, cells in batch], pa.string()))
    index = pd.Index(lines, dtype="int64")
    columns = [
        (name, pd.Series(pa.chunked_array(chunks[at], pa.string()), index, "string[pyarrow]"))
        for at, name in wanted.items()
    ]
    return _tidy(columns, index, path, Origin(sheet and f"sheet {sheet!r}"))


def _tidy(columns: list[tuple[str, pd.Series]], index: pd.Index, path: Path, about: Origin) -> pd.DataFrame:
    """Return the columns as a table of text, with NA for missing and with decimal points.

    A column that repeats exactly is kept once, and one that is unnamed and empty is dropped.
    """
    if index.empty:
        raise InputError(f"{path} has no rows of data under its column names. Export it again.")
    table: dict[str, pd.Series] = {}
    for name, column in columns:
        text = as_text(column)
        if name in table and not text.equals(table[name]):
            raise InputError(f"{path} has two different columns named {name!r}. Rename or remove one.")
        if text.count() or not is_unnamed(name):
            table[name] = text
    # A categorical column is not rewritten, since its cells must match the levels in its coding.
    free = {name: text for name, text in table.items() if not about.codings.get(name, Coding()).levels}
    frame = pd.DataFrame(table | with_decimal_points(free), index=index)
    frame.attrs = {"origin": about}
    return frame


def numbers(column: pd.Series, source: str, remedy: str = "Correct it, or leave it empty.") -> np.ndarray:
    """Return a column as (cells,) floats, with NaN for missing. Stop at any other cell, naming its row."""
    text = as_text(column)
    fits = matches(text, NUMBER)
    values = pa.array(text.where(fits)).cast(pa.float64()).to_numpy(zero_copy_only=False).copy()
    wrong = text[text.notna().to_numpy() & ~np.isfinite(values)]
    if wrong.empty:
        return values
    check_cells(wrong, source, are_names=False)
    problem = f"is not a number. {remedy}"
    if re.fullmatch(EITHER_MARK, wrong.iloc[0]):
        problem = "may have a decimal comma or a thousands separator. Save the column with neither."
    others = f" {len(wrong) - 1:,} more cells of the column are not numbers." if len(wrong) > 1 else ""
    raise InputError(f"{source}, {place(wrong)}: {wrong.iloc[0]!r} {problem}{others}")
