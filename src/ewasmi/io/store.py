"""Writing the store: the matrix with its sites in a pseudo-random order, so that a random bin is one read.

The root has the attributes `format`, `version` and `checksum`, and four data sets:

values
    float64 (sites, samples), contiguous, its rows sorted by `site_order`.
sites
    The ids in input order, as fixed-length UTF-8.
input_row
    For each row of `values`, its position in the input.
samples
    The ids of the columns, as fixed-length UTF-8.
"""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import h5py
import numpy as np
import pandas as pd

from ewasmi.io.files import atomic
from ewasmi.io.ids import check_ids
from ewasmi.io.matrix import BLOCK_VALUES, Block, Matrix, check_finite, slices

__all__ = ["FORMAT", "VERSION", "check_finite", "check_ids", "site_order", "write_store"]

FORMAT = "ewasmi store"
VERSION = 1


def site_order(ids: Sequence[str] | np.ndarray | pd.Index) -> np.ndarray:
    """The positions of ids, sorted by a fixed hash of their text: the same sequence from any input order."""
    hashes = pd.util.hash_array(np.asarray(ids, dtype=object), hash_key="0123456789123456", categorize=False)
    return np.argsort(hashes, kind="stable")


def write_store(matrix: Matrix, path: Path, source_checksum: str) -> None:
    """Write a matrix as a store, by an external merge sort that needs its size again in free disk space."""
    width = len(matrix.samples)
    with atomic(path) as temporary, tempfile.TemporaryFile(dir=path.parent) as spool:
        sites: list[str] = []
        spooled = []
        for ids, values in _runs(matrix.blocks(path.parent)):
            order = site_order(ids)
            spool.write(values.take(order, axis=0).data)
            spooled.append(len(sites) + np.argsort(order))
            sites += ids
        check_ids(sites, "site", matrix.source)
        input_row = site_order(sites)
        spool_row = np.concatenate(spooled)[input_row]
        with h5py.File(temporary, "w", locking=False) as store:
            store.attrs.update(format=FORMAT, version=VERSION, checksum=source_checksum)
            store["sites"] = np.array([site.encode() for site in sites])
            store["samples"] = np.array([sample.encode() for sample in matrix.samples])
            store["input_row"] = input_row.astype(np.int64)
            stored = store.create_dataset("values", (len(sites), width), dtype=np.float64)
            for slab in slices(len(sites), width):
                stored[slab] = _read_rows(spool, spool_row[slab], width)


def _runs(blocks: Iterator[Block]) -> Iterator[Block]:
    """Join small blocks, so that the merge reads long stretches."""
    ids: list[str] = []
    parts: list[np.ndarray] = []
    for block_ids, values in blocks:
        ids += block_ids
        parts.append(values)
        if len(ids) * values.shape[1] >= BLOCK_VALUES:
            yield ids, np.concatenate(parts)
            ids, parts = [], []
    if ids:
        yield ids, np.concatenate(parts)


def _read_rows(spool: BinaryIO, rows: np.ndarray, width: int) -> np.ndarray:
    """Read rows of the spool. Those of a slab are one stretch of each run, as both are sorted by the hash."""
    ascending = np.sort(rows)
    values = np.empty((len(rows), width))
    breaks = np.flatnonzero(np.diff(ascending) > 1) + 1
    for first, stretch in zip(ascending[[0, *breaks]], np.split(values, breaks), strict=True):
        spool.seek(int(first) * width * values.itemsize)
        spool.readinto(stretch)  # type: ignore[attr-defined]
    return values[np.searchsorted(ascending, rows)]
