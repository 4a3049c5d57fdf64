"""Matrices with typed columns: Parquet, which is streamed, and files that are read whole."""

from collections.abc import Callable, Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ewasmi.config.inputs import MatrixOptions
from ewasmi.io import endings, packages
from ewasmi.io.cells import cell_text
from ewasmi.io.ids import check_count, check_ids
from ewasmi.io.layout import Layout, find_layout
from ewasmi.io.matrix import Block, Matrix, slices
from ewasmi.io.tables import numbers, read_table
from ewasmi.io.text import readable

_PREVIEW_CELLS = 100_000


def open_frame_matrix(path: Path, options: MatrixOptions, known: set[str]) -> Matrix:
    """Read a file of R, Excel, Stata or SPSS, all at once."""
    if path.suffix.lower() in endings.SPREADSHEETS:
        frame = read_table(path)
    else:
        frame = packages.read_frame(path, options.object, prefer_matrix=True)
    layout = _layout(frame, options, known, path)
    return _by_columns(lambda columns: frame.iloc[:, columns], layout, path)


def open_parquet_matrix(path: Path, options: MatrixOptions, known: set[str]) -> Matrix:
    """Stream a Parquet file a few columns at a time, since each open column holds megabytes."""
    with readable(path, "Parquet", pa.ArrowException, OSError):
        file = pq.ParquetFile(path, buffer_size=1 << 16, pre_buffer=False)
        schema, rows = file.schema_arrow, file.metadata.num_rows
        check_count(rows, "site", str(path))
        # pandas stores its index after the columns.
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        names = sorted(schema.names, key=lambda name: name not in index)
        batches = (
            islice(file.iter_batches(_preview_rows(len(names)), columns=names[part], use_threads=False), 1)
            for part in slices(len(names), rows)
        )
        tops = [batch.to_pandas(ignore_metadata=True) for batch in chain.from_iterable(batches)]

    def take(columns: np.ndarray) -> pd.DataFrame:
        with readable(path, "Parquet", pa.ArrowException, OSError):
            table = file.read([names[at] for at in columns], use_threads=False)
            return table.to_pandas(ignore_metadata=True)

    layout = _layout(pd.concat(tops, axis=1) if tops else pd.DataFrame(), options, known, path)
    return _by_columns(take, layout, path)


def _preview_rows(columns: int) -> int:
    return max(3, _PREVIEW_CELLS // max(columns, 1))


def _layout(frame: pd.DataFrame, options: MatrixOptions, known: set[str], path: Path) -> Layout:
    top = frame.iloc[: _preview_rows(frame.shape[1])].to_numpy(dtype=object)
    preview = [list(map(cell_text, row)) for row in top]
    return find_layout(list(map(cell_text, frame.columns)), preview, options, known, str(path))


def _by_columns(take: Callable[[np.ndarray], pd.DataFrame], layout: Layout, path: Path) -> Matrix:
    """The matrix whose columns at some places `take` gives."""
    ids = list(map(cell_text, take(np.array([layout.id_column])).iloc[:, 0]))

    def read() -> Iterator[Block]:
        for part in slices(len(layout.names), len(ids)):
            some = layout[part]
            cells = take(some.columns)
            if all(dtype.kind in "fiu" for dtype in cells.dtypes):
                values = cells.to_numpy(dtype=float, na_value=np.nan)
            else:
                values = np.column_stack([numbers(column, str(path)) for _, column in cells.items()])
            yield some.names, some.screen(values).T

    check_ids(layout.names if layout.transposed else ids, "site", str(path))
    if layout.transposed:
        return Matrix(str(path), ids, len(layout.names), read)
    return Matrix(str(path), layout.names, len(ids), read, ids)
