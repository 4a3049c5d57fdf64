"""Writing the store: the matrix in one form, whatever the file that it came from.

The root has the attributes `format`, `version` and `checksum`, and four data sets. All but the first
have their CRC-32 in the attribute `crc`:

values
    float64 (sites, samples) in the input's order, in uncompressed chunks of whole rows.
checks
    For each row of `values`, its `row_checks`.
sites, samples
    The ids of the rows and of the columns, as fixed-length UTF-8.
"""

import math
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import h5py
import numpy as np

from ewasmi.io.files import atomic
from ewasmi.io.formats import mark
from ewasmi.io.ids import check_ids
from ewasmi.io.matrix import Matrix
from ewasmi.io.sites import VERSION, row_checks

_CHUNK_VALUES = 1_000_000


def write_store(matrix: Matrix, path: Path, source_checksum: str) -> None:
    """Write a matrix as a store, in one pass. A second thread writes each block while the next is read."""
    width, expected = len(matrix.samples), max(matrix.estimated_sites, 1)
    chunk = math.ceil(expected / math.ceil(expected * width / _CHUNK_VALUES))
    sites: list[str] = []

    def blocks() -> Iterator[np.ndarray]:
        for ids, values in matrix.blocks(path.parent):
            sites.extend(ids)
            yield values

    # From this version of the format on, HDF5 checksums its own headers. A chunk cache would only add a copy.
    with (
        atomic(path) as temporary,
        h5py.File(temporary, "w", locking=False, libver=("v110", "v110"), rdcc_nbytes=0) as store,
        ThreadPoolExecutor(1) as writer,
    ):
        mark(store, "store", VERSION)
        store.attrs["checksum"] = np.bytes_(source_checksum)
        stored = store.create_dataset(
            "values", (0, width), np.float64, maxshape=(None, width), chunks=(chunk, width), fill_time="never"
        )
        checks = list(writer.map(lambda values: _append(stored, values), blocks(), buffersize=2))
        check_ids(sites, "site", matrix.source)
        lists = {
            "sites": np.array([site.encode() for site in sites]),
            "samples": np.array([sample.encode() for sample in matrix.samples]),
            "checks": np.concatenate(checks),
        }
        for name, array in lists.items():
            store.create_dataset(name, data=array).attrs["crc"] = zlib.crc32(array)


def _append(stored: h5py.Dataset, values: np.ndarray) -> np.ndarray:
    """Add (sites, samples) values to the end of the data set, and return their (sites,) `row_checks`."""
    values, start = np.ascontiguousarray(values, np.float64), len(stored)
    stored.resize(start + len(values), axis=0)
    stored[start:] = values
    return row_checks(values, np.arange(start, len(stored)))
