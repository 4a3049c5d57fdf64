"""Writing the store: the matrix with its sites in a pseudo-random order, so that a random bin is one read.

The root has the attributes `format`, `version` and `checksum`, and five data sets. All but the first
have their CRC-32 in the attribute `crc`:

values
    float64 (sites, samples), contiguous, its rows sorted by `site_order`.
checks
    For each row of `values`, its `row_checks`.
sites
    The ids in input order, as fixed-length UTF-8.
input_row
    For each row of `values`, its position in the input.
samples
    The ids of the columns, as fixed-length UTF-8.
"""

import tempfile
import zlib
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import IO

import h5py
import numpy as np
import pandas as pd

from ewasmi.io.files import atomic
from ewasmi.io.formats import mark
from ewasmi.io.ids import check_ids
from ewasmi.io.matrix import Matrix, slices
from ewasmi.io.sites import VERSION, row_checks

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
        lists = {
            "sites": np.array([site.encode() for site in sites]),
            "samples": np.array([sample.encode() for sample in matrix.samples]),
            "input_row": np.argsort(hashed, kind="stable").astype(np.int64),
            "checks": np.empty(len(sites), np.uint64),
        }
        # From this version of the format on, HDF5 checksums its own headers.
        with h5py.File(temporary, "w", locking=False, libver=("v110", "v110")) as store:
            mark(store, "store", VERSION)
            store.attrs["checksum"] = np.bytes_(source_checksum)
            stored = store.create_dataset("values", (len(sites), width), dtype=np.float64)
            start = 0
            for at, bucket in enumerate(buckets):
                order = np.argsort(hashed[places == at], kind="stable")
                with bucket:
                    _copy_rows(bucket, order, stored, lists["checks"], start)
                start += len(order)
            for name, array in lists.items():
                store.create_dataset(name, data=array).attrs["crc"] = zlib.crc32(array)


def _bucket_of(hashes: np.ndarray, count: int) -> np.ndarray:
    """Cut the range of 64-bit hashes into equal parts."""
    return (hashes >> 32) * count >> 32


def _copy_rows(
    bucket: IO[bytes], order: np.ndarray, stored: h5py.Dataset, checks: np.ndarray, start: int
) -> None:
    if not len(order):
        return
    bucket.flush()
    rows = np.memmap(bucket, np.float64, "r", shape=(len(order), stored.shape[1]))
    for part in slices(len(rows), rows.shape[1], _COPIED_VALUES):
        values = np.asarray(rows[order[part]])
        places = np.arange(len(values)) + start + part.start
        stored[places[0] : places[-1] + 1] = values
        checks[places] = row_checks(values, places)
