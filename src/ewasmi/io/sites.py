"""Reading the store, whose layout `ewasmi.io.store` describes. This needs numpy and h5py alone."""

import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import h5py
import numpy as np

from ewasmi.errors import DamagedFileError
from ewasmi.io.formats import check_mark

VERSION = 3
_VERIFIED_VALUES = 250_000  # Few enough to stay in the cache.


def row_checks(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return the (rows,) checksums of the (rows, samples) values, which are these rows of the store.

    A checksum is the sum of the row's 64-bit words and of its number from 1, so a row that has been zeroed
    along with its checksum does not pass.
    """
    return values.view(np.uint64).sum(axis=1) + (rows + 1).astype(np.uint64)


class Store:
    """An open store. All that is read is checked, and any damage raises `DamagedFileError`."""

    def __init__(self, path: Path, file: h5py.File) -> None:
        self._path, self._file, self._values = path, file, file["values"]
        self.shape: tuple[int, int] = self._values.shape
        """The numbers of sites and of samples."""
        self.checksum: str = file.attrs["checksum"].decode()
        """The checksum of the matrix file from which the store was made."""

    @cached_property
    def sites(self) -> list[str]:
        """The ids of the rows, which are in the input's order."""
        return [site.decode() for site in self._whole("sites").tolist()]

    @cached_property
    def samples(self) -> list[str]:
        return [sample.decode() for sample in self._whole("samples").tolist()]

    def read(self, rows: np.ndarray) -> np.ndarray:
        """Return these rows, given in any order, as a new (rows, samples) array.

        Each run of adjacent rows is one system call. HDF5's own selection of scattered rows is ten times
        slower, and the paper's methods read random bins.
        """
        values = np.empty((len(rows), self.shape[1]))
        if not len(rows):
            return values
        with _decoding(self._path):
            chunks, within = np.divmod(rows, self._values.chunks[0])
            starts = self._chunk_starts[chunks] + within * values[0].nbytes
            handle = self._file.id.get_vfd_handle()
            cuts = np.flatnonzero(np.diff(starts) != values[0].nbytes) + 1
            for first, stop in pairwise([0, *cuts.tolist(), len(rows)]):
                os.preadv(handle, [values[first:stop]], starts[first])
        if (row_checks(values, rows) != self._checks[rows]).any():
            raise DamagedFileError(self._path, "a site's values have changed")
        return values

    def verify(self) -> None:
        """Read the whole store, so that any damage raises `DamagedFileError`."""
        for name in ("sites", "samples"):
            self._whole(name)
        rows, samples = self.shape
        for some in np.array_split(np.arange(rows), rows * samples // _VERIFIED_VALUES + 1):
            self.read(some)

    @cached_property
    def _chunk_starts(self) -> np.ndarray:
        """The (chunks,) byte offset in the file at which each chunk of `values` begins."""
        found: list[h5py.h5d.StoreInfo] = []
        self._values.id.chunk_iter(found.append)
        return np.array([chunk.byte_offset for chunk in sorted(found)])

    @cached_property
    def _checks(self) -> np.ndarray:
        return self._whole("checks")

    def _whole(self, name: str) -> np.ndarray:
        """Return a whole data set, after checking its CRC-32."""
        with _decoding(self._path):
            array, crc = self._file[name][()], self._file[name].attrs["crc"]
        if zlib.crc32(array) != crc:
            raise DamagedFileError(self._path, f"the checksum of its {name} is wrong")
        return array


@contextmanager
def open_store(path: Path) -> Iterator[Store]:
    with _decoding(path):
        file = h5py.File(path, "r", driver="sec2", locking=False)  # `read` needs a plain file handle.
    with file:
        with _decoding(path):
            check_mark(file, path, "store", VERSION)
            store = Store(path, file)
        yield store


@contextmanager
def _decoding(path: Path) -> Iterator[None]:
    """Turn the errors that h5py raises at a broken header into `DamagedFileError`."""
    try:
        yield
    except (OSError, KeyError, RuntimeError) as error:
        raise DamagedFileError(path, error) from None
