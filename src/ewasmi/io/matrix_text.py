"""Matrices in delimited text, GEO series matrices among them."""

import re
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ewasmi.config.inputs import MatrixOptions
from ewasmi.errors import InputError
from ewasmi.io import geo
from ewasmi.io.cells import EITHER_MARK, NotANumber, decimal_marks, matches, to_floats
from ewasmi.io.ids import check_count, check_ids
from ewasmi.io.layout import Layout, find_layout
from ewasmi.io.matrix import Block, Matrix
from ewasmi.io.tables import is_remark
from ewasmi.io.text import Header, Line, find_delimiter, find_header, open_lines, peek, split, table_lines

_BATCH_CHARACTERS = 8_000_000
"""With smaller batches, the threads spend longer waiting for the GIL."""
_ESTIMATE_BYTES = 8_000_000
_THREADS = 2
"""More would wait for the lines, which one thread reads."""


def open_text_matrix(path: Path, options: MatrixOptions, known: set[str]) -> Matrix:
    """Read the top of a file, and all of its first column if its rows are samples."""
    with _matrix_lines(path) as (lines, raw):
        head, lines = peek(lines)
        delimiter = find_delimiter(head)
        rows = list(split(head, delimiter))
        header = find_header(rows, str(path))
        grid = _Grid(path, delimiter, header)
        preview = [cells for line in head if line[0] > header.line and (cells := grid.cells(line))]
        layout = find_layout(header.names, preview, options, known, str(path))
        reader = _Reader(grid, layout, _has_decimal_commas(preview, layout, path))
        if layout.transposed:
            check_ids(layout.names, "site", str(path))
            batches = _in_threads(lambda batch: reader.ids(*grid.cut(batch)), grid.batches(lines))
            samples = list(chain.from_iterable(batches))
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


def _in_threads[T](work: Callable[[list[Line]], T], batches: Iterator[list[Line]]) -> Iterator[T]:
    """As `Executor.map`, which would read the whole file ahead."""
    with ThreadPoolExecutor(_THREADS) as threads:
        started: deque[Future[T]] = deque()
        for batch in batches:
            started.append(threads.submit(work, batch))
            if len(started) > 2 * _THREADS:
                yield started.popleft().result()
        yield from map(Future.result, started)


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
    """Cuts the lines under the header into cells."""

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
            raise InputError(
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

    def cut(self, batch: list[Line]) -> tuple[list[Line], pa.LargeStringArray]:
        """The lines of data, and all their cells, row after row, each with the `0` that `to_floats` needs."""
        texts = [text if text.endswith("\n") else text + "\n" for _, text in batch]
        characters, breaks, widths = self._join(texts)
        # A line of another width has a delimiter inside quotes, is padded, or is not a row of data.
        irregular = (widths != len(self.header.names)) | [self._needs_care(text) for text in texts]
        if irregular.any():
            for at in np.flatnonzero(irregular):
                # The text holds no NUL, so that can stand for a delimiter inside a cell.
                cells = (cell.strip().replace(self.delimiter, "\0") for cell in self.cells(batch[at]))
                texts[at] = "".join(cell + self.delimiter for cell in cells)
            batch = [line for line, text in zip(batch, texts, strict=True) if text]
            characters, breaks, _ = self._join(texts)
            characters[characters == 0] = ord(self.delimiter)
        offsets = pa.py_buffer(breaks)
        return batch, pa.LargeStringArray.from_buffers(len(breaks) - 1, offsets, pa.py_buffer(characters))

    def _join(self, texts: list[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The lines' bytes with `0` for each break between cells, the breaks' places, and the widths."""
        lines = [b"\n", *map(str.encode, texts)]
        characters = np.frombuffer(bytearray().join(lines), np.uint8)
        ends = np.cumsum(list(map(len, lines))) - 1
        characters[ends] = ord(self.delimiter)
        breaks = np.flatnonzero(characters == ord(self.delimiter))
        characters[breaks] = ord("0")
        return characters, breaks, np.diff(breaks.searchsorted(ends))

    def _needs_care(self, text: str) -> bool:
        if self.delimiter == " " and ("  " in text or "\t" in text or text[0] == " " or text[-2] == " "):
            return True
        first = text[: text.find(self.delimiter)]
        if first.count(" ") > 1 or first.strip('" ') == self.header.names[0]:  # A footnote, or the header.
            return True
        return '"' in text and self.delimiter in "".join(text.split('"')[1::2])


@dataclass(frozen=True)
class _Reader:
    """Turns cells into ids and numbers."""

    grid: _Grid
    layout: Layout
    decimal_commas: bool

    def ids(self, lines: list[Line], cells: pa.LargeStringArray) -> list[str]:
        places = np.arange(self.layout.id_column, len(cells), len(self.grid.header.names))
        ids = [_unquoted(cell[1:].strip()) for cell in cells.take(places).to_pylist()]
        if not all(ids):
            raise InputError(
                f"{self.grid.path}, line {lines[ids.index('')][0]}: no id. Name the row or remove it."
            )
        return ids

    def read(self) -> Iterator[Block]:
        with _matrix_lines(self.grid.path) as (lines, _):
            yield from filter(None, _in_threads(self._block, self.grid.batches(lines)))

    def _block(self, batch: list[Line]) -> Block | None:
        lines, cells = self.grid.cut(batch)
        if not lines:
            return None
        values, detection = np.split(self.layout.columns, [len(self.layout.names)])
        ids = self.ids(lines, cells)
        text = pc.replace_substring(cells, ",", ".") if self.decimal_commas else cells
        block = self._numbers(lines, text, values)
        if detection.size:
            p = self._numbers(lines, pc.replace_substring(text, "<", ""), detection)  # <1E-16
            block = self.layout.screen(np.hstack([block, p]))
        return ids, block

    def _numbers(self, lines: list[Line], cells: pa.LargeStringArray, columns: np.ndarray) -> np.ndarray:
        names = self.grid.header.names
        wanted = np.zeros(len(names), dtype=bool)
        wanted[columns] = True
        try:
            values = to_floats(cells, np.tile(wanted, len(lines))).reshape(len(lines), -1)
        except NotANumber as error:
            row, column = divmod(error.position, len(names))
            typed = self.grid.cells(lines[row]) or names
            raise InputError(
                f"{self.grid.path}, line {lines[row][0]} ({typed[self.layout.id_column]!r}), "
                f"column {names[column]!r}: {typed[column][:40]!r} is not a number. Correct it, or write NA."
            ) from None
        adjacent = (np.diff(columns) == 1).all()
        return values[:, columns[0] : columns[-1] + 1] if adjacent else values.take(columns, axis=1)


def _unquoted(cell: str) -> str:
    quoted = len(cell) > 1 and cell[0] == cell[-1] == '"'
    return cell[1:-1].replace('""', '"').strip() if quoted else cell
