"""The plan's file. A bin job reads its group `plan`, and the gather `context` too."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ewasmi.io.files import digest
from ewasmi.io.formats import creating, decoding, open_file
from ewasmi.io.records import read_record, write_record

VERSION = 1


@dataclass(frozen=True)
class Outline:
    """What the workflow needs to lay out the jobs."""

    fingerprint: str
    """Of all that decides the bins' results."""
    code: str
    bins: int
    sites: int
    terms: int
    seconds: float
    """The rough CPU time of all the bins."""


def write_plan(path: Path, plan: Any, context: Any, depends_on: list[Any], **outline: Any) -> None:
    """`depends_on` is what decides the bins' results beside the plan's own content."""
    with creating(path, "plan", VERSION) as file:
        fingerprint = digest(write_record(file.create_group("plan"), plan), depends_on)
        write_record(file.create_group("context"), context)
        file.attrs["outline"] = json.dumps(asdict(Outline(fingerprint, **outline)))


def read_plan(path: Path, *groups: str) -> tuple[Any, ...]:
    """The outline, and then the record of each group."""
    with open_file(path, "plan", VERSION) as file, decoding(path):
        return Outline(**json.loads(file.attrs["outline"])), *(read_record(file[name]) for name in groups)
