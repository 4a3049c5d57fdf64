"""Reading the store, whose layout `ewasmi.io.store` describes. This needs numpy and h5py alone."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import h5py
import numpy as np

from ewasmi.io.formats import open_file

VERSION = 1


class Store:
    def __init__(self, file: h5py.File) -> None:
        self._file, self._values = file, file["values"]
        self.checksum: str = file.attrs["checksum"]
        """Of the file that it was made from."""

    @cached_property
    def sites(self) -> list[str]:
        """The ids, in input order."""
        return [site.decode() for site in self._file["sites"][()].tolist()]

    @cached_property
    def samples(self) -> list[str]:
        return [sample.decode() for sample in self._file["samples"][()].tolist()]

    @cached_property
    def input_row(self) -> np.ndarray:
        """For each row of the store, its position in `sites`."""
        return self._file["input_row"][()]

    def read(self, rows: np.ndarray) -> np.ndarray:
        """These rows, in any order, as a new (rows, samples) array."""
        if not len(rows):
            return np.empty((0, self._values.shape[1]))
        first, stop = int(rows.min()), int(rows.max()) + 1
        if stop - first > 4 * len(rows):
            wanted, places = np.unique(rows, return_inverse=True)
            return self._values[wanted][places]
        slab = self._values[first:stop]
        return slab if (np.diff(rows) == 1).all() else slab[rows - first]


@contextmanager
def open_store(path: Path) -> Iterator[Store]:
    with open_file(path, "store", VERSION) as file:
        yield Store(file)
