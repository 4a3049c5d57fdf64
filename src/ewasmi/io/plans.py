"""The plan's file. A bin job reads its group `plans`. The gather job also reads `cohort` and `context`."""

import json
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

from ewasmi.io.files import digest
from ewasmi.io.formats import creating, open_file
from ewasmi.io.records import read_record, write_record

VERSION = 3


@dataclass(frozen=True)
class Outline:
    """What the workflow needs to lay out the jobs."""

    fingerprint: str
    """A key of everything that decides the bins' results."""
    code: str
    """The key of the code that made the plan."""
    bins: int
    sites: int
    site_bytes: int
    """The size of a site's moments, in all the plans."""
    estimates: int
    """The number of terms and contrasts that the results table reports."""
    seconds: float
    """The rough CPU time of all the bins."""


def write_plan(path: Path, planned: Any, depends_on: list[Any], **outline: Any) -> None:
    """Write a `Planned`, and an `Outline` that has these fields and a fingerprint.

    The fingerprint covers the plans' content and `depends_on`, which is all else that decides the bins'
    results.
    """
    context = {field.name: getattr(planned, field.name) for field in fields(planned)}
    with creating(path, "plan", VERSION) as file:
        fingerprint = digest(write_record(file.create_group("plans"), context.pop("plans")), depends_on)
        write_record(file.create_group("cohort"), context.pop("cohort"))
        write_record(file.create_group("context"), context)
        file.attrs["outline"] = json.dumps(asdict(Outline(fingerprint, **outline)))


def read_plan(path: Path, *groups: str) -> tuple[Any, ...]:
    """Return the file's `Outline`, followed by the record of each group that is asked for."""
    with open_file(path, "plan", VERSION) as file:
        return Outline(**json.loads(file.attrs["outline"])), *(read_record(file[name]) for name in groups)
