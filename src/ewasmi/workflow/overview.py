"""The summary that is printed when a run ends, and the formatting that `ewasmi check` shares with it."""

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
    """Return lines with each analysis's main figures, the warnings and the report's path.

    There are none if the run's results have not been published.
    """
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
    """Return a table's lines, with the first column aligned left and the others aligned right."""
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return [
        "  ".join([name.ljust(first)] * bool(first) + list(map(str.rjust, cells, widths, strict=True)))
        for name, *cells in rows
    ]


def once(lines: Mapping[str, Iterable[str]]) -> list[str]:
    """Return the distinct lines of several analyses, given each analysis's lines by its name.

    A line that only some analyses have is followed by their names.
    """
    holders: dict[str, dict[str, None]] = {}
    for name, of_analysis in lines.items():
        for line in of_analysis:
            holders.setdefault(line, {})[name] = None
    return [
        line + f" (for {listing(names, 3)})" * (len(names) < len(lines)) for line, names in holders.items()
    ]


def _number(value: float | None) -> str:
    return "-" if value is None else f"{value:,}" if isinstance(value, int) else f"{value:.3f}"
