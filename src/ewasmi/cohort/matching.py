"""Matching the rows of the sample tables to the columns of the matrix, by id and never by order."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ewasmi.cohort.linking import Link, link_tables, locate, near_miss
from ewasmi.errors import InputError, listing
from ewasmi.io.cells import as_text
from ewasmi.io.codings import Coding, origin
from ewasmi.io.ids import NO_VALUES, check_ids, r_name, spelled_out


@dataclass(frozen=True)
class Matched:
    """The sample tables, joined and lined up with the matrix."""

    table: pd.DataFrame
    """The tables joined, indexed by sample id as text, and sorted by it."""
    columns: np.ndarray
    """(samples,) each row's column in the matrix."""
    left_out: dict[str, tuple[str, ...]]
    """The ids that are not analysed, under a phrase that gives the reason."""
    sources: dict[str, str]
    """The file that each column came from."""
    id_columns: dict[str, str]
    """The column of each file that holds the ids."""
    codings: dict[str, Coding] = field(default_factory=dict)
    """The levels and labels that the files give their columns."""


def match_samples(
    tables: dict[str, pd.DataFrame],
    matrix_ids: Sequence[str],
    sample_id: str | list[str],
    excluded: Collection[str] = (),
) -> Matched:
    """Join the sample tables, with one row for each column of the matrix that is analysed.

    Parameters
    ----------
    tables
        By file name. A sample that one table lacks and another has gets missing values for its columns.
    matrix_ids
        The matrix's sample names, in its order. One that ends with NO_VALUES is matched, and left out.
    sample_id
        `auto`, a column's name, or one of these for each table.
    excluded
        Ids to leave out, as the matrix or a table spells them.
    """
    empty = {at for at, name in enumerate(matrix_ids) if name.endswith(NO_VALUES)}
    matrix_ids = [name.removesuffix(NO_VALUES) for name in matrix_ids]
    check_ids(matrix_ids, "sample", "The matrix")
    links = link_tables(tables, matrix_ids, sample_id)
    dropped = _excluded_columns(set(excluded), matrix_ids, links)
    ids: dict[int, str] = {}
    for file, link in links.items():
        _check_unique(file, tables[file], link, dropped, excluded)
        for name, column in zip(link.ids, link.columns.tolist(), strict=True):
            if column >= 0 and column not in dropped:
                # Of two spellings, keep the one that R has not changed.
                changed = spelled_out(matrix_ids[column]) == r_name(spelled_out(name))
                ids.setdefault(column, spelled_out(name if changed else matrix_ids[column]))
    if absent := [name for at, name in enumerate(matrix_ids) if at not in ids and at not in dropped]:
        raise InputError(
            f"{len(absent):,} of the matrix's {len(matrix_ids):,} samples have no row in "
            f"{' or '.join(tables)}: {listing(absent)}. Add their rows, or list them under `exclude_samples`."
            + near_miss(absent, [name for link in links.values() for name in link.ids])
        )
    ids = {at: name for at, name in ids.items() if at not in empty}
    if not ids:
        raise InputError("`exclude_samples` leaves no sample to analyse. Shorten the list.")
    columns = np.array(sorted(ids, key=ids.__getitem__), dtype=np.int64)
    table, sources, codings = _join(tables, links, columns)
    table.index = pd.Index([ids[column] for column in columns.tolist()])
    unmeasured = {
        name or f"row {row} of {file}"
        for file, link in links.items()
        for row, name, column in zip(tables[file].index, link.ids, link.columns, strict=True)
        if column < 0
    }
    left_out = {
        "listed in exclude_samples": {matrix_ids[at] for at in dropped},
        "no methylation data": unmeasured | {matrix_ids[at] for at in empty - dropped},
    }
    return Matched(
        table,
        columns,
        {reason: tuple(sorted(names)) for reason, names in left_out.items() if names},
        sources,
        {file: link.name for file, link in links.items()},
        codings,
    )


def _excluded_columns(excluded: set[str], matrix_ids: list[str], links: dict[str, Link]) -> set[int]:
    """Return the matrix's columns for the excluded ids, which the matrix or any table may spell."""
    columns = set(locate(list(excluded), matrix_ids).tolist()) - {-1}
    in_tables = [
        int(column)
        for link in links.values()
        for name, column in zip(link.ids, link.columns, strict=True)
        if name in excluded
    ]
    if excluded and not columns and not in_tables:
        raise InputError(
            f"None of the ids in `exclude_samples` ({listing(sorted(excluded), 3)}) is a sample's. "
            f"Spell them as the matrix does ({listing(matrix_ids, 3)}), or remove the key."
        )
    return columns | set(in_tables) - {-1}


def _check_unique(
    file: str, table: pd.DataFrame, link: Link, dropped: set[int], excluded: Collection[str]
) -> None:
    """Raise an InputError if a table has two rows for an id that is not excluded."""
    rows: dict[int | str, list[int]] = {}
    for row, (name, column) in enumerate(zip(link.ids, link.columns.tolist(), strict=True)):
        if name and column not in dropped and name not in excluded:
            rows.setdefault(column if column >= 0 else name, []).append(row)
    if repeated := [group for group in rows.values() if len(group) > 1]:
        raise InputError(
            f"{file} has duplicate ids in the column {link.name!r}: "
            f"{listing(link.ids[g[0]] for g in repeated)}. The first is in rows "
            f"{' and '.join(map(str, table.index[repeated[0][:2]]))}. Keep one row for each."
        )


def _join(
    tables: dict[str, pd.DataFrame], links: dict[str, Link], columns: np.ndarray
) -> tuple[pd.DataFrame, dict[str, str], dict[str, Coding]]:
    """The joined table, and each column's file and coding.

    Columns of one name merge where they agree. Where they differ, each is kept as `name (file)`.
    """
    versions: dict[str, dict[str, pd.Series]] = {}
    for file, link in links.items():
        used = np.isin(link.columns, columns)
        rows = tables[file][used].set_axis(link.columns[used]).reindex(columns)
        for name, column in rows.items():
            versions.setdefault(str(name), {})[file] = column
    joined, sources, codings = {}, {}, {}
    for name, by_file in versions.items():
        coding_in = {file: origin(tables[file]).codings.get(name, Coding()) for file in by_file}
        codings[name] = max(coding_in.values(), key=lambda coding: coding != Coding())
        if len(by_file) == 1:
            ((sources[name], joined[name]),) = by_file.items()
            continue
        texts = pd.DataFrame({file: as_text(column) for file, column in by_file.items()})
        if (texts.nunique(axis=1) <= 1).all():
            joined[name], sources[name] = texts.bfill(axis=1).iloc[:, 0], " and ".join(by_file)
        else:
            for file, column in by_file.items():
                key = f"{name} ({file.rpartition('/')[2]})"
                key = f"{name} ({file})" if key in joined else key
                joined[key], sources[key], codings[key] = column, file, coding_in[file]
    return pd.DataFrame(joined), sources, codings
