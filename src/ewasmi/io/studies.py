"""Working files that hold a few named records: a simulation's studies and repeats, and disclosures."""

from pathlib import Path
from typing import Any

from ewasmi.io.formats import creating, open_file
from ewasmi.io.records import read_record, write_record

KIND, VERSION = "record", 2


def save(path: Path, record: Any, **others: Any) -> None:
    """Write a main record, and any others under their names.

    Each of the others can be loaded alone, without importing the libraries that the main record's classes
    need.
    """
    with creating(path, KIND, VERSION) as file:
        for name, value in {"record": record, **others}.items():
            write_record(file.create_group(name), value)


def load(path: Path, name: str = "record") -> Any:
    with open_file(path, KIND, VERSION) as file:
        return read_record(file[name])
