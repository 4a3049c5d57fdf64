"""The mark that each of our HDF5 files carries, so that none is read as something it is not."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import h5py

from ewasmi.errors import InputError
from ewasmi.io.files import atomic


class DamagedFileError(InputError):
    """A working file that cannot be used. The next run makes it again."""

    def __init__(self, path: Path, cause: object) -> None:
        super().__init__(f"{path} is missing or damaged ({cause}). Run the same command again to remake it.")


@contextmanager
def creating(path: Path, kind: str, version: int) -> Iterator[h5py.File]:
    """Write a small file. It is built in memory, so that a full disk is an ordinary error."""
    with h5py.File.in_memory() as file:
        file.attrs.update(format=f"ewasmi {kind}", version=version)
        yield file
        file.flush()
        with atomic(path) as temporary:
            temporary.write_bytes(file.id.get_file_image())


def open_file(path: Path, kind: str, version: int) -> h5py.File:
    """Open a file of this kind and version. HDF5 itself notices one that was cut short."""
    with decoding(path):
        file = h5py.File(path, "r", locking=False)
        if (file.attrs.get("format"), file.attrs.get("version")) != (f"ewasmi {kind}", version):
            file.close()
            raise DamagedFileError(path, f"it is not a {kind} of format version {version}")
        return file


@contextmanager
def decoding(path: Path) -> Iterator[None]:
    """Blame the file for what h5py raises at a failed checksum or a broken index."""
    try:
        yield
    except (OSError, KeyError, RuntimeError) as error:
        raise DamagedFileError(path, error) from None
