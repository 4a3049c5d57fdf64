"""GEO series matrix files, which hold the sample table above the matrix."""

import re
from collections.abc import Iterator

from ewasmi.errors import InputError
from ewasmi.io.text import Line, Row, UnreadableError

_BEGIN = "!series_matrix_table_begin"
_END = "!series_matrix_table_end"


def is_series_matrix(head: list[Line]) -> bool:
    """Return whether a file's first lines are those of a series matrix."""
    return any(line.lstrip('"').startswith(("!Series_", "!Sample_")) for _, line in head)


def matrix_lines(lines: Iterator[Line], source: str) -> Iterator[Line]:
    """Yield the lines between the matrix's begin and end markers. Stop if the end marker is absent."""
    for _, line in lines:
        if line.startswith(_BEGIN):
            break
    for number, line in lines:
        if line.startswith(_END):
            return
        yield number, line
    raise UnreadableError(f"{source} ends before the line {_END}, so it is cut short. Download it again.")


def sample_rows(lines: Iterator[Line], source: str) -> list[Row]:
    """Return the sample table: a row of column names, and then a row for each sample, numbered from 1.

    A characteristic's column is chosen by the name before its colon, and not by its line. That is because GEO
    moves a sample's later characteristics up if it lacks one.
    """
    fields: list[list[str]] = []
    for _, line in lines:
        # GEO puts quotes round each cell, and does not double those inside it.
        cells = [cell.strip().removeprefix('"').removesuffix('"').strip() for cell in line.split("\t")]
        if cells[0] == _BEGIN:
            break
        if cells[0].startswith("!Sample_"):
            fields.append([cells[0].removeprefix("!Sample_"), *cells[1:]])
    accessions = next(
        (list(filter(None, cells[1:])) for cells in fields if cells[0] == "geo_accession"), None
    )
    if not accessions:
        raise InputError(f"{source} has no line !Sample_geo_accession. Download it again.")
    columns = {"geo_accession": accessions}
    # The characteristics come first, so that if a name is used twice, theirs has no number added.
    for field, *values in sorted(fields, key=lambda cells: not cells[0].startswith("characteristics")):
        if field == "geo_accession":
            continue
        for sample, value in enumerate(values[: len(accessions)]):
            name = field
            if field.startswith("characteristics") and ":" in value:
                name, _, value = value.partition(": " if ": " in value else ":")
            if value:
                _file(columns, name.strip(), sample, value.strip())
    columns = _merged(columns)
    rows = zip(*columns.values(), strict=True)
    return [(0, list(columns)), *((number, list(row)) for number, row in enumerate(rows, 1))]


def _merged(columns: dict[str, list[str]]) -> dict[str, list[str]]:
    """Return the columns with pairs such as `Age` and `age` joined, unless a sample's two values differ."""
    merged: dict[str, list[str]] = {}
    first: dict[str, str] = {}
    for name, values in columns.items():
        kept = first.setdefault(re.sub(r"[\s_.]|-(?=\w)", "", name.casefold()), name)
        pairs = list(zip(merged.get(kept, values), values, strict=True))
        if all(old == new or not (old and new) for old, new in pairs):
            merged[kept] = [old or new for old, new in pairs]
        else:
            merged[name] = values
    return merged


def _file(columns: dict[str, list[str]], name: str, sample: int, value: str) -> None:
    """Put a value in the column of its name or, if the sample has one there, in `name_2` and so on."""
    key, repeat = name, 1
    while columns.setdefault(key, [""] * len(columns["geo_accession"]))[sample]:
        repeat += 1
        key = f"{name}_{repeat}"
    columns[key][sample] = value
