"""Matrices in delimited text, GEO series matrices among them."""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from ewasmi.config.inputs import MatrixOptions
from ewasmi.errors import InputError
from ewasmi.io import geo
from ewasmi.io.cells import EITHER_MARK, MISSING, NUMBER, decimal_marks, matches
from ewasmi.io.ids import check_count
from ewasmi.io.layout import Layout, find_layout, row_id
from ewasmi.io.matrix import Block, Matrix
from ewasmi.io.tables import is_remark
from ewasmi.io.text import (
    Header,
    Line,
    UnreadableError,
    find_delimiter,
    find_header,
    open_lines,
    peek,
    split,
    table_lines,
)

_BATCH_CHARACTERS = 8_000_000
"""With smaller batches, the threads spend longer waiting for the GIL."""
_ESTIMATE_BYTES = 8_000_000
_THREADS = 2
"""More would wait for the lines, which one thread reads."""
_GAPS = sorted(MISSING | {"none"})
_BLANKS = " \t\N{NO-BREAK SPACE}\N{ZERO WIDTH SPACE}"
_ONE_COLUMN = (
    csv.ReadOptions(column_names=["cell"], use_threads=False, block_size=1 << 17),
    csv.ParseOptions(quote_char=False, ignore_empty_lines=False),
    csv.ConvertOptions(
        default_column_type=pa.float64(),
        null_values=[spell(word) for word in _GAPS for spell in (str, str.upper, str.title)],
    ),
)


def open_text_matrix(path: Path, options: MatrixOptions, known: set[str]) -> Matrix:
    """Read the top of a file, and all of its first column if its rows are samples."""
    with _matrix_lines(path) as (lines, raw):
        head, lines = peek(lines)
        delimiter = find_delimiter(head)
        header = find_header(list(split(head, delimiter)), str(path))
        grid = _Grid(path, delimiter, header)
        preview = [cells for line in head if line[0] > header.line and (cells := grid.cells(line))]
        layout = find_layout(header.names, preview, options, known, str(path))
        reader = _Reader(grid, layout, _has_decimal_commas(preview, layout, path))
        if layout.transposed:
            samples = [row[1] for batch in grid.batches(lines) for row in reader.rows(batch)]
            return Matrix(str(path), samples, len(layout.names), reader.read, layout.names)
        count = 0
        for number, line in lines:
            count += number > header.line and len(line) > len(header.names)
            if count > len(head) and raw.tell() > _ESTIMATE_BYTES:
                count = round(count * path.stat().st_size / raw.tell())
                break
    check_count(count // 2, "site", str(path))  # Halved, as it is only an estimate.
    return Matrix(str(path), layout.names, count, reader.read)


@contextmanager
def _matrix_lines(path: Path) -> Iterator[tuple[Iterator[Line], IO[bytes]]]:
    with open_lines(path) as (lines, raw):
        head, lines = peek(lines)
        yield geo.matrix_lines(lines, str(path)) if geo.is_series_matrix(head) else table_lines(lines), raw


def _has_decimal_commas(preview: list[list[str]], layout: Layout, path: Path) -> bool:
    sample = islice((cells[at] for cells in preview for at in layout.columns), 20_000)
    text = pd.Series(list(sample), dtype="string[pyarrow]")
    marks = decimal_marks(text)
    unclear = text[matches(text, EITHER_MARK) & text.str.contains(",").to_numpy(dtype=bool)]
    if len(unclear) and marks != {","}:
        raise InputError(
            f"{path}: {unclear.iloc[0]!r} may have a decimal comma or a thousands separator. "
            "Save the matrix with neither."
        )
    return "," in marks


@dataclass(frozen=True)
class _Grid:
    """The lines under the header."""

    path: Path
    delimiter: str
    header: Header

    def cells(self, line: Line) -> list[str]:
        """One line's cells, as many as the header has; none if the line holds no data."""
        names = self.header.names
        cells = next(split([line], self.delimiter), (0, []))[1]
        if not cells or cells == names or is_remark(cells, len(names)):
            return []
        if any(cells[len(names) :]) or any(names[len(cells) :]):
            raise UnreadableError(
                f"{self.path}, line {line[0]} (which begins {cells[0][:40]!r}): {len(cells):,} cells, but "
                f"there are {len(names):,} columns. Write NA for a missing value, or copy the file again if "
                "it is cut short."
            )
        return (cells + [""] * (len(names) - len(cells)))[: len(names)]

    def batches(self, lines: Iterator[Line]) -> Iterator[list[Line]]:
        batch: list[Line] = []
        size = 0
        blank = re.compile(rf'[\s"{self.delimiter}]*$')
        for line in lines:
            if line[0] > self.header.line and not blank.match(line[1]):
                batch.append(line)
                size += len(line[1])
            if size > _BATCH_CHARACTERS:
                yield batch
                batch, size = [], 0
        if batch:
            yield batch

    def is_regular(self, text: str) -> bool:
        """Whether a line is a row of data that each delimiter divides."""
        if text.count(self.delimiter) != len(self.header.names) - 1:
            return False
        if self.delimiter == " " and ("  " in text or "\t" in text or text[0] == " " or text[-1] == " "):
            return False
        first = text[: text.find(self.delimiter)]
        if first.count(" ") > 1 or first.strip('" ') == self.header.names[0]:  # A footnote, or the header.
            return False
        return '"' not in text or self.delimiter not in "".join(text.split('"')[1::2])


@dataclass(frozen=True)
class _Reader:
    """Turns lines into ids and numbers.

    pyarrow is given each cell on a line of its own. One long column parses faster than a column for each
    sample, and a line of half a million sites costs no more than short ones.
    """

    grid: _Grid
    layout: Layout
    decimal_commas: bool

    def read(self) -> Iterator[Block]:
        with _matrix_lines(self.grid.path) as (lines, _), ThreadPoolExecutor(_THREADS) as threads:
            yield from filter(
                None, threads.map(self._block, self.grid.batches(lines), buffersize=_THREADS + 1)
            )

    def rows(self, batch: list[Line]) -> Iterator[tuple[Line, str, str]]:
        """Each line of data, its id, and its text from the first column of numbers to the last."""
        delimiter, places = self.grid.delimiter, self.layout.id_columns
        first, stop = int(self.layout.columns.min()), int(self.layout.columns.max()) + 1
        after, reach = len(self.grid.header.names) - stop, max(places) + 1
        for line in batch:
            if self.grid.is_regular(text := line[1].removesuffix("\n")):
                cells = text.split(delimiter, reach)
                names = [_unquoted(cells[at].strip()) for at in places]
                text = cells[-1] if first == reach else text.split(delimiter, first)[-1]
                text = text.rsplit(delimiter, after)[0]
            elif cells := self.grid.cells(line):
                names, text = [cells[at] for at in places], "\n".join(cells[first:stop])
                text = text.replace(delimiter, "." if delimiter == "," and self.decimal_commas else "?")
            else:
                continue
            if not all(names):
                raise InputError(f"{self.grid.path}, line {line[0]}: no id. Name the row or remove it.")
            yield line, row_id(names), text

    def _block(self, batch: list[Line]) -> Block | None:
        if not (rows := list(self.rows(batch))):
            return None
        lines, ids, texts = zip(*rows, strict=True)
        content = np.frombuffer("\n".join([*texts, ""]).encode().replace(b'"', b""), np.uint8)
        content = _replaced(content, self.grid.delimiter, "\n")
        content = _replaced(content, ",", ".") if self.decimal_commas else content
        wanted = self.layout.columns - self.layout.columns.min()
        with suppress(pa.ArrowInvalid):
            cells = csv.read_csv(pa.py_buffer(content), *_ONE_COLUMN)[0].to_numpy().reshape(len(ids), -1)
            in_order = (np.diff(wanted) == 1).all()
            return list(ids), self.layout.screen(cells if in_order else cells.take(wanted, axis=1))
        text = pc.split_pattern(
            pa.array([content[:-1].tobytes().decode()], pa.large_string()), "\n"
        ).flatten()
        places = np.arange(0, len(text), wanted.max() + 1)[:, None] + wanted
        return list(ids), self.layout.screen(self._untidy(text.take(places.ravel()), lines, ids))

    def _untidy(self, text: pa.Array, lines: tuple[Line, ...], ids: tuple[str, ...]) -> np.ndarray:
        """(lines, layout's columns) the numbers in cells that pyarrow does not take as they are."""
        columns = self.layout.columns
        if len(columns) > len(self.layout.names):
            is_p = np.tile(np.arange(len(columns)) >= len(self.layout.names), len(lines))
            text = pc.if_else(is_p, pc.ascii_ltrim(text, "< "), text)  # <1E-16
        with suppress(pa.ArrowInvalid):
            gaps = pc.is_in(text, pa.array(_ONE_COLUMN[2].null_values))
            return _floats(pc.if_else(gaps, None, text)).reshape(len(lines), -1)
        text = pc.replace_substring(pc.utf8_lower(pc.utf8_trim(text, _BLANKS)), "\N{MINUS SIGN}", "-")
        text = pc.if_else(pc.is_in(text, pa.array(_GAPS)), None, text)
        with suppress(pa.ArrowInvalid):
            return _floats(text).reshape(len(lines), -1)
        fits = pc.match_substring_regex(text, f"^(?:{NUMBER}|[+-]?inf(?:inity)?)$")
        row, place = divmod(pc.index(fits, False).as_py(), len(columns))
        typed, name = self.grid.cells(lines[row])[columns[place]], self.grid.header.names[columns[place]]
        raise InputError(
            f"{self.grid.path}, line {lines[row][0]} ({ids[row]!r}), column {name!r}: "
            f"{typed[:40]!r} is not a number. Correct it, or write NA."
        )


def _replaced(characters: np.ndarray, old: str, new: str) -> np.ndarray:
    """Bytes with one character for another, in a quarter of the time of `bytes.replace`."""
    changes = (characters == ord(old)).view(np.uint8)
    changes *= ord(old) ^ ord(new)
    return np.bitwise_xor(changes, characters, out=changes)


def _floats(text: pa.Array) -> np.ndarray:
    return text.cast(pa.float64()).to_numpy(zero_copy_only=False)


def _unquoted(cell: str) -> str:
    quoted = len(cell) > 1 and cell[0] == cell[-1] == '"'
    return cell[1:-1].replace('""', '"').strip() if quoted else cell
