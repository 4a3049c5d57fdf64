"""Matrices in delimited text, GEO series matrices among them."""

import re
from collections.abc import Iterator, Sequence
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
    """Turns lines into ids and numbers."""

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
                names = [cells[at] for at in places]
                inner = "." if delimiter == "," and self.decimal_commas else "?"
                text = delimiter.join(cell.replace(delimiter, inner) for cell in cells[first:stop])
            else:
                continue
            if not all(names):
                raise InputError(f"{self.grid.path}, line {line[0]}: no id. Name the row or remove it.")
            yield line, row_id(names), text

    def _block(self, batch: list[Line]) -> Block | None:
        if not (rows := list(self.rows(batch))):
            return None
        lines, ids, texts = zip(*rows, strict=True)
        content = self.grid.delimiter.join(["", *texts, ""]).encode().replace(b'"', b"")
        breaks = np.flatnonzero(np.frombuffer(content, np.uint8) == ord(self.grid.delimiter))
        content = content.replace(b",", b".") if self.decimal_commas else content
        places = self.layout.columns - self.layout.columns.min()
        wanted = np.tile(np.bincount(places) > 0, len(ids))
        values, done = _plain_numbers(content, breaks, wanted)
        if len(rest := np.flatnonzero(wanted & ~done)):
            cells = pa.LargeStringArray.from_buffers(len(wanted), *map(pa.py_buffer, (breaks, content)))
            text = pc.utf8_slice_codeunits(cells.take(rest), 1)
            row, place = np.divmod(rest, places.max() + 1)
            values[rest] = self._untidy(text, row, place + self.layout.columns.min(), lines, ids)
        table = values.reshape(len(ids), -1)
        in_order = (np.diff(places) == 1).all()
        return list(ids), self.layout.screen(table if in_order else table.take(places, axis=1))

    def _untidy(
        self, text: pa.Array, rows: np.ndarray, columns: np.ndarray, lines: Sequence[Line], ids: Sequence[str]
    ) -> np.ndarray:
        """(cells,) the numbers or gaps in the cells at these rows and columns."""
        if len(p_columns := self.layout.columns[len(self.layout.names) :]):
            text = pc.if_else(np.isin(columns, p_columns), pc.ascii_ltrim(text, "< "), text)  # <1E-16
        text = pc.replace_substring(pc.utf8_lower(pc.utf8_trim(text, _BLANKS)), "\N{MINUS SIGN}", "-")
        text = pc.if_else(pc.is_in(text, pa.array(_GAPS)), None, text)
        with suppress(pa.ArrowInvalid):
            return text.cast(pa.float64()).to_numpy(zero_copy_only=False)
        at = pc.index(pc.match_substring_regex(text, f"^(?:{NUMBER}|[+-]?inf(?:inity)?)$"), False).as_py()
        line, column = lines[rows[at]], columns[at]
        raise InputError(
            f"{self.grid.path}, line {line[0]} ({ids[rows[at]]!r}), column "
            f"{self.grid.header.names[column]!r}: {self.grid.cells(line)[column][:40]!r} is not a number. "
            "Correct it, or write NA."
        )


def _plain_numbers(content: bytes, breaks: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(cells,) the values of the cells between delimiters at `breaks`, and which of the wanted were read.

    Those are the cells that begin and end with a digit, perhaps after a minus. Each delimiter becomes a
    leading zero, so that pyarrow casts them where they lie, in two thirds of the time of its CSV reader.
    """
    characters, starts = np.frombuffer(bytearray(content), np.uint8), breaks[:-1]
    first, last = characters[1:].take(starts), characters.take(breaks[1:] - 1)
    signed = starts[first == ord("-")]
    first[first == ord("-")] = characters[2:].take(signed)
    plain = wanted & (first - ord("0") <= 9) & (last - ord("0") <= 9)
    characters[starts] = ord("0")
    characters[signed], characters[1:][signed] = b"-0"
    buffers = map(pa.py_buffer, (breaks, characters, np.packbits(plain, bitorder="little")))
    with suppress(pa.ArrowInvalid):
        parsed = pa.LargeStringArray.from_buffers(len(plain), *buffers).cast(pa.float64())
        return np.frombuffer(parsed.buffers()[1], float, len(plain)), plain
    return np.empty(len(plain)), np.zeros_like(plain)


def _unquoted(cell: str) -> str:
    quoted = len(cell) > 1 and cell[0] == cell[-1] == '"'
    return cell[1:-1].replace('""', '"').strip() if quoted else cell
