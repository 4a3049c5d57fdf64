"""The working files of a simulation study. Each holds one record, and perhaps some numbers beside it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py

from ewasmi.io.formats import DamagedFileError, creating, decoding, open_file
from ewasmi.io.records import read_record, write_record

KIND, VERSION = "simulation record", 1


def save(path: Path, record: Any, **sizes: int) -> None:
    with creating(path, KIND, VERSION) as file:
        file.attrs.update(sizes)
        write_record(file, record)


def load(path: Path) -> Any:
    with _opened(path) as file:
        return read_record(file)


def load_size(path: Path, name: str) -> int:
    with _opened(path) as file:
        return int(file.attrs[name])


@contextmanager
def _opened(path: Path) -> Iterator[h5py.File]:
    """A damaged file is removed, so that the next run makes it again."""
    try:
        with open_file(path, KIND, VERSION) as file, decoding(path):
            yield file
    except DamagedFileError:
        path.unlink(missing_ok=True)
        raise
