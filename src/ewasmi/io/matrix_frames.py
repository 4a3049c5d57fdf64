"""Matrices with typed columns: Parquet, which is streamed, and files that are read whole."""

from collections.abc import Iterator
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
from ewasmi.io.matrix import BLOCK_VALUES, Block, Matrix, slices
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
    if layout.transposed:
        return _by_columns(frame, layout, path)

    def read(_: Path | None) -> Iterator[Block]:
        for part in slices(len(frame), frame.shape[1]):
            yield _block(frame.iloc[part], layout, path)

    return Matrix(str(path), layout.names, len(frame), read)


def open_parquet_matrix(path: Path, options: MatrixOptions, known: set[str]) -> Matrix:
    """Stream a Parquet file by rows, or read it whole if its rows are samples."""

    def frames(cells: int) -> Iterator[pd.DataFrame]:
        with (
            readable(path, "Parquet", pa.ArrowException, OSError),
            pq.ParquetFile(path, buffer_size=1 << 16, pre_buffer=False) as file,
        ):
            size = max(3, cells // len(file.schema_arrow))
            # pandas stores its index after the columns.
            index = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
            names = file.schema_arrow.names
            order = sorted(range(len(names)), key=lambda at: names[at] not in index)
            for batch in file.iter_batches(size, use_threads=False):
                yield batch.select(order).to_pandas(ignore_metadata=True)

    layout = _layout(next(frames(_PREVIEW_CELLS), pd.DataFrame()), options, known, path)
    if layout.transposed:
        return _by_columns(pd.concat(frames(BLOCK_VALUES)), layout, path)
    sites = pq.read_metadata(path).num_rows
    check_count(sites, "site", str(path))
    return Matrix(
        str(path),
        layout.names,
        sites,
        lambda _: (_block(frame, layout, path) for frame in frames(BLOCK_VALUES)),
    )


def _layout(frame: pd.DataFrame, options: MatrixOptions, known: set[str], path: Path) -> Layout:
    top = frame.iloc[: max(3, _PREVIEW_CELLS // max(frame.shape[1], 1))].to_numpy(dtype=object)
    preview = [list(map(cell_text, row)) for row in top]
    return find_layout(list(map(cell_text, frame.columns)), preview, options, known, str(path))


def _block(frame: pd.DataFrame, layout: Layout, path: Path) -> Block:
    ids = list(map(cell_text, frame.iloc[:, layout.id_column]))
    cells = frame.iloc[:, layout.columns]
    if all(dtype.kind in "fiu" for dtype in cells.dtypes):
        values = cells.to_numpy(dtype=float, na_value=np.nan)
    else:
        values = np.column_stack([numbers(column, str(path)) for _, column in cells.items()])
    return ids, layout.screen(values)


def _by_columns(frame: pd.DataFrame, layout: Layout, path: Path) -> Matrix:
    check_ids(layout.names, "site", str(path))
    samples, values = _block(frame, layout, path)

    def read(_: Path | None) -> Iterator[Block]:
        for part in slices(len(layout.names), len(samples)):
            yield layout.names[part], values[:, part].T

    return Matrix(str(path), samples, len(layout.names), read)
