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
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import IO

import h5py
import numpy as np
import pandas as pd

from ewasmi.io.files import atomic
from ewasmi.io.ids import check_ids
from ewasmi.io.matrix import Matrix, slices
from ewasmi.io.sites import VERSION

_BUCKET_VALUES = 16_000_000
_MOST_BUCKETS = 128
_COPIED_VALUES = 250_000  # Few enough to stay in the cache.


def site_order(ids: Sequence[str] | np.ndarray | pd.Index) -> np.ndarray:
    """The positions of ids, sorted by a fixed hash of their text: the same sequence from any input order."""
    return np.argsort(_hashes(ids), kind="stable")


def _hashes(ids: Sequence[str] | np.ndarray | pd.Index) -> np.ndarray:
    return pd.util.hash_array(np.asarray(ids, dtype=object), hash_key="0123456789123456", categorize=False)


def write_store(matrix: Matrix, path: Path, source_checksum: str) -> None:
    """Write a matrix as a store.

    Its rows are dealt into temporary files by the range of their hash. Each file in turn is then sorted
    into the store and removed, so little more disk space is needed than the store's own.
    """
    width = len(matrix.samples)
    count = min(matrix.estimated_sites * width // _BUCKET_VALUES + 1, _MOST_BUCKETS)
    with atomic(path) as temporary, ExitStack() as stack:
        buckets = [stack.enter_context(tempfile.TemporaryFile(dir=path.parent)) for _ in range(count)]
        sites: list[str] = []
        hashes = []
        for ids, values in matrix.blocks(path.parent):
            sites += ids
            hashes.append(_hashes(ids))
            places = _bucket_of(hashes[-1], count)
            for at, bucket in enumerate(buckets):
                bucket.write(np.ascontiguousarray(values[places == at], dtype=np.float64).data)
        check_ids(sites, "site", matrix.source)
        hashed = np.concatenate(hashes)
        places = _bucket_of(hashed, count)
        with h5py.File(temporary, "w", locking=False) as store:
            store.attrs.update(format="ewasmi store", version=VERSION, checksum=source_checksum)
            store["sites"] = np.array([site.encode() for site in sites])
            store["samples"] = np.array([sample.encode() for sample in matrix.samples])
            store["input_row"] = np.argsort(hashed, kind="stable").astype(np.int64)
            stored = store.create_dataset("values", (len(sites), width), dtype=np.float64)
            start = 0
            for at, bucket in enumerate(buckets):
                order = np.argsort(hashed[places == at], kind="stable")
                with bucket:
                    _copy_rows(bucket, order, stored, start)
                start += len(order)


def _bucket_of(hashes: np.ndarray, count: int) -> np.ndarray:
    """Cut the range of 64-bit hashes into equal parts."""
    return (hashes >> 32) * count >> 32


def _copy_rows(bucket: IO[bytes], order: np.ndarray, stored: h5py.Dataset, start: int) -> None:
    if not len(order):
        return
    bucket.flush()
    rows = np.memmap(bucket, np.float64, "r", shape=(len(order), stored.shape[1]))
    for part in slices(len(rows), rows.shape[1], _COPIED_VALUES):
        stored[start + part.start : start + part.stop] = rows[order[part]]
