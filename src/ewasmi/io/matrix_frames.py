"""Matrices with typed columns: Parquet, which is streamed, and files that are read whole."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ewasmi.config.inputs import MatrixOptions
from ewasmi.io import endings
from ewasmi.io.cells import cell_text
from ewasmi.io.codings import origin
from ewasmi.io.frames import only_numbers_rows, read_frame
from ewasmi.io.ids import check_count
from ewasmi.io.layout import Layout, find_layout, row_id
from ewasmi.io.matrix import Block, Matrix, slices
from ewasmi.io.tables import numbers, read_table
from ewasmi.io.text import readable

_PREVIEW_CELLS = 100_000


def open_frame_matrix(path: Path, options: MatrixOptions, known: set[str]) -> Matrix:
    """Return the matrix of an R, Excel, Stata or SPSS file, which is read into memory whole."""
    if endings.ending(path) in endings.SPREADSHEETS:
        frame = read_table(path, sheet=options.object)
    else:
        frame = read_frame(path, options.object, prefer_matrix=True)
        frame.index = pd.RangeIndex(1, len(frame) + 1)
    layout = _layout(frame, options, known, path)
    matrix = _by_columns(lambda columns: frame.iloc[:, columns], layout, path)
    if sites := matrix.sites:

        def by_rows() -> Iterator[Block]:
            for part in slices(len(frame), len(layout.columns)):
                yield sites[part], layout.screen(_floats(frame.iloc[part, layout.columns], path))

        matrix = replace(matrix, read=by_rows, sites=None)
    return replace(matrix, part=origin(frame).part)


def open_parquet_matrix(path: Path, options: MatrixOptions, known: set[str]) -> Matrix:
    """Return a Parquet file's matrix, read a few columns at a time, as each open one takes megabytes."""
    with readable(path, "Parquet", pa.ArrowException, OSError):
        file = pq.ParquetFile(path, buffer_size=1 << 16, pre_buffer=False)
        schema, rows = file.schema_arrow, file.metadata.num_rows
        check_count(rows, "site", str(path))
        # pandas stores its index after the columns or, if it is a range, in the metadata alone.
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        names = sorted(schema.names, key=lambda name: name not in index)
        batches = (
            islice(file.iter_batches(_preview_rows(len(names)), columns=names[part], use_threads=False), 1)
            for part in slices(len(names), rows)
        )
        tops = [batch.to_pandas(ignore_metadata=True) for batch in chain.from_iterable(batches)]
    top = pd.concat(tops, axis=1) if tops else pd.DataFrame()
    spans = [
        pd.RangeIndex(span["start"], span["stop"], span["step"], name=span["name"])
        for span in index
        if isinstance(span, dict)
    ]
    has_ids = any(dtype.kind != "f" for dtype in top.dtypes)
    spans = [span for span in spans if len(span) == rows and not (has_ids and only_numbers_rows(span))]
    if spans:
        top.insert(0, spans[0].name or "", spans[0][: len(top)], allow_duplicates=True)

    def take(columns: np.ndarray) -> pd.DataFrame:
        if spans and columns[0] == 0:
            return spans[0].to_frame()
        with readable(path, "Parquet", pa.ArrowException, OSError):
            table = file.read([names[at - len(spans)] for at in columns], use_threads=False)
            return table.to_pandas(ignore_metadata=True)

    return _by_columns(take, _layout(top, options, known, path), path)


def _preview_rows(columns: int) -> int:
    return max(3, _PREVIEW_CELLS // max(columns, 1))


def _layout(frame: pd.DataFrame, options: MatrixOptions, known: set[str], path: Path) -> Layout:
    top = frame.iloc[: _preview_rows(frame.shape[1])].to_numpy(dtype=object)
    preview = [list(map(cell_text, row)) for row in top]
    return find_layout(list(map(cell_text, frame.columns)), preview, options, known, str(path))


def _floats(cells: pd.DataFrame, path: Path) -> np.ndarray:
    """Return the cells as a (rows, columns) array of floats. Stop at a cell that is not a number."""
    if all(dtype.kind in "fiu" for dtype in cells.dtypes):
        return cells.to_numpy(dtype=float, na_value=np.nan)
    return np.column_stack([numbers(column, str(path)) for _, column in cells.items()])


def _by_columns(take: Callable[[np.ndarray], pd.DataFrame], layout: Layout, path: Path) -> Matrix:
    """Return a matrix that is read a few columns at a time. `take` returns the columns at given indices."""
    parts = [map(cell_text, take(np.array([at])).iloc[:, 0].tolist()) for at in layout.id_columns]
    ids = list(map(row_id, zip(*parts, strict=True)))

    def read() -> Iterator[Block]:
        for part in slices(len(layout.names), len(ids)):
            some = layout[part]
            yield some.names, some.screen(_floats(take(some.columns), path)).T

    if layout.transposed:
        return Matrix(str(path), ids, len(layout.names), read)
    return Matrix(str(path), layout.names, len(ids), read, ids)
