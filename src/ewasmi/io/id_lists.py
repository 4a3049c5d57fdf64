"""Reading lists of site or sample ids: one on each line, all on one line, or a column of a table."""

import re
from itertools import chain, islice
from pathlib import Path

import pandas as pd

from ewasmi.errors import InputError, listing
from ewasmi.io import endings
from ewasmi.io.cells import is_data, matches
from ewasmi.io.files import require_file
from ewasmi.io.ids import PROBE, is_id_name, is_unnamed
from ewasmi.io.tables import open_rows, read_table
from ewasmi.io.text import HEAD_LINES


def read_ids(path: Path) -> list[str]:
    """Return the distinct ids of a list, with or without a header, or of a table's id column."""
    return list(dict.fromkeys(read_id_table(path).iloc[:, 0].dropna()))


def read_id_table(path: Path) -> pd.DataFrame:
    """Return a file of ids as a table, with the ids in its first column and any other columns after it."""
    require_file(path, may_be_empty=True)
    if path.stat().st_size == 0:
        return pd.DataFrame({"id": []})
    if endings.ending(path) not in endings.FRAMES and (ids := _plain_list(path)) is not None:
        return pd.DataFrame({"id": ids})
    table = read_table(path)
    table.insert(0, "", table[_id_column(table, path)])
    return table


def _plain_list(path: Path) -> list[str] | None:
    """Return the ids of a file that has no header or only one column, or None for any other table."""
    with open_rows(path) as (rows, delimiter, _):
        head = [cells for _, cells in islice(rows, HEAD_LINES)]
        if not head:
            return []
        single = 2 * sum(not any(cells[1:]) for cells in head) > len(head)
        probe_first = any(re.fullmatch(PROBE, cell) for cell in head[0])
        if not (single or probe_first or len(head) == 1 or (delimiter == " " and not _has_header(head))):
            return None
        filled = [list(filter(None, cells)) for cells in chain(head, (cells for _, cells in rows))]
    if probes := [cell for cell in chain(*filled) if re.fullmatch(PROBE, cell)] if not single else []:
        return probes
    if delimiter == " ":
        ids = [" ".join(cells) for cells in filled]
    else:
        ids = filled[0] if len(filled) == 1 else [cells[0] for cells in filled]
    if len(filled) == 1 and is_id_name(ids[0]):  # Only a header.
        return []
    # `x` is the header that R gives a vector.
    start = max((at + 1 for at, cell in enumerate(ids[:5]) if is_id_name(cell) or cell == "x"), default=0)
    return ids[start:]


def _has_header(rows: list[list[str]]) -> bool:
    """Return whether rows that were split at spaces are a table, and not ids such as `Sample 1`."""
    numbered_by_r = len(rows[0]) < len(rows[-1]) and all(cells[0].isdigit() for cells in rows[1:])
    naming = [
        cells
        for cells in rows[:5]
        if any(map(is_id_name, cells)) and not any(map(is_data, cells)) and not is_id_name("".join(cells))
    ]
    return not rows[0][0] or numbered_by_r or len(naming) == 1


def _id_column(table: pd.DataFrame, path: Path) -> str:
    """Return the name of the column of ids. Stop if there is no single candidate.

    It is the first column of probes, or else the one that is named as ids are, or else the only named one.
    """
    probes = [name for name in table if 2 * matches(table[name], PROBE).sum() > len(table)]
    named = [name for name in table.columns if not is_unnamed(name)]
    choices = probes[:1] or [name for name in named if is_id_name(name)] or named
    if len(choices) != 1:
        raise InputError(
            f"{path}: the ids could be in any of the columns {listing(choices or table.columns)}. "
            "Save the ids alone, one on each line."
        )
    return str(choices[0])
