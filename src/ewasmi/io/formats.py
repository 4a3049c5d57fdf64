"""The mark that each of our HDF5 files carries, so that none is read as something it is not."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np

from ewasmi.errors import DamagedFileError
from ewasmi.io.seals import read_sealed, write_sealed


def mark(file: h5py.File, kind: str, version: int) -> None:
    """Text of fixed length lies in the header, where HDF5 can check it, and not in its unchecked heap."""
    file.attrs.update(format=np.bytes_(f"ewasmi {kind}"), version=version)


def check_mark(file: h5py.File, path: Path, kind: str, version: int) -> None:
    if (file.attrs.get("format"), file.attrs.get("version")) != (f"ewasmi {kind}".encode(), version):
        raise DamagedFileError(path, f"it is not a {kind} of format version {version}")


@contextmanager
def creating(path: Path, kind: str, version: int) -> Iterator[h5py.File]:
    """Write a small, sealed file. It is built in memory, so that a full disk is an ordinary error."""
    with h5py.File.in_memory() as file:
        mark(file, kind, version)
        yield file
        file.flush()
        write_sealed(path, file.id.get_file_image())


@contextmanager
def open_file(path: Path, kind: str, version: int) -> Iterator[h5py.File]:
    """Open what `creating` wrote. HDF5 sees none of it before its seal has been checked."""
    with h5py.File.in_memory(read_sealed(path)) as file:
        check_mark(file, path, kind, version)
        yield file
