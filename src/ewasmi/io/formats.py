"""Marking our HDF5 files with their kind and version, so that none is read as another format."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np

from ewasmi.errors import DamagedFileError
from ewasmi.io.seals import read_sealed, write_sealed


def mark(file: h5py.File, kind: str, version: int) -> None:
    """Record the file's kind and version in its attributes.

    The text has a fixed length, so HDF5 keeps it in the header, which it can check, and not in its heap.
    """
    file.attrs.update(format=np.bytes_(f"ewasmi {kind}"), version=version)


def check_mark(file: h5py.File, path: Path, kind: str, version: int) -> None:
    """Raise `DamagedFileError` unless the file is of this kind and version."""
    if (file.attrs.get("format"), file.attrs.get("version")) != (f"ewasmi {kind}".encode(), version):
        raise DamagedFileError(path, f"it is not a {kind} of format version {version}")


@contextmanager
def creating(path: Path, kind: str, version: int) -> Iterator[h5py.File]:
    """Yield a new HDF5 file, and write it to `path` with a seal (see `seals.py`) when the block ends.

    It is built in memory, so it must be small. A full disk is then an ordinary error, raised outside HDF5.
    """
    with h5py.File.in_memory() as file:
        mark(file, kind, version)
        yield file
        file.flush()
        write_sealed(path, file.id.get_file_image())


@contextmanager
def open_file(path: Path, kind: str, version: int) -> Iterator[h5py.File]:
    """Yield a file that `creating` wrote. Its seal is checked before HDF5 reads any of it."""
    with h5py.File.in_memory(read_sealed(path)) as file:
        check_mark(file, path, kind, version)
        yield file
