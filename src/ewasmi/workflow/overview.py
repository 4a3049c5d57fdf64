"""The few lines that sum up a finished run, and that `check` and it share between analyses."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path

from ewasmi.errors import listing
from ewasmi.workflow.folder import PREVIOUS
from ewasmi.workflow.run import Run

_FIGURES = {
    "samples": "samples",
    "people": "people",
    "complete_cases": "complete cases",
    "tested": "sites tested",
    "lambda": "lambda",
    "significant": "hits",
    "complete_found": "hits in the complete data",
}


def overview(run: Run) -> list[str]:
    """Each analysis's main figures, the warnings, and where to look next; nothing if the run is not whole."""
    if not (run.output / run.published).exists():
        return []
    folders = list(run.resolved)
    records = {name: json.loads((run.output / name / "private/run.json").read_bytes()) for name in folders}
    keys = [key for key in _FIGURES if key in records[folders[0]]]
    rows = [[name, *(_number(record[key]) for key in keys)] for name, record in records.items()]
    lines = aligned([["", *(_FIGURES[key] for key in keys)], *rows])
    for method, (h2, se) in records[folders[0]].get("heritability", {}).items():
        lines.append(f"Heritability by {method}: {_number(h2)} (SE {_number(se)})")
    lines += once(
        {name: [f"Warning: {text}" for text in records[name].get("warnings", [])] for name in folders}
    )
    lines.append(f"Report: {Path(run.output, folders[0] if len(folders) == 1 else '*', 'report.html')}")
    if (run.output / PREVIOUS).exists():
        lines.append(f"Earlier results: {run.output / PREVIOUS}")
    return lines


def aligned(rows: list[list[str]]) -> list[str]:
    """A table's lines: names to the left, and figures to the right."""
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return [
        "  ".join([name.ljust(first)] * bool(first) + list(map(str.rjust, cells, widths, strict=True)))
        for name, *cells in rows
    ]


def once(lines: Mapping[str, Iterable[str]]) -> list[str]:
    """The distinct lines of some analyses. One that they do not all share is followed by their names."""
    holders: dict[str, dict[str, None]] = {}
    for name, own in lines.items():
        for line in own:
            holders.setdefault(line, {})[name] = None
    return [
        line + f" (for {listing(names, 3)})" * (len(names) < len(lines)) for line, names in holders.items()
    ]


def _number(value: float | None) -> str:
    return "-" if value is None else f"{value:,}" if isinstance(value, int) else f"{value:.3f}"
