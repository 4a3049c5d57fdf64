"""Matching the rows of the sample tables to the columns of the matrix, by id and never by order."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ewasmi.cohort.names import find_column
from ewasmi.errors import InputError, listing
from ewasmi.io.cells import as_text, check_cells
from ewasmi.io.codings import Coding, origin
from ewasmi.io.ids import NO_VALUES, check_ids, is_id_name, plain_name, r_name, spelled_out

_CHIPS = {"sentrixid", "sentrixbarcode", "slide", "chip", "chipid", "beadchip", "barcode"}
_POSITIONS = {"sentrixposition", "array", "position", "chipposition"}
_SPELLINGS: list[tuple[Callable[[str], str], Callable[[str], str]]] = [
    (str, str),
    (r_name, str),
    (str, r_name),
    (spelled_out, spelled_out),
    (lambda name: r_name(spelled_out(name)), spelled_out),
    (str.casefold, str.casefold),
]
"""How the two sides' ids are compared, in turn: as they are, as R respells either, and in any case."""


@dataclass(frozen=True)
class Matched:
    table: pd.DataFrame
    """The tables joined, indexed by sample id as text, and sorted by it."""
    columns: np.ndarray
    """(samples,) each row's column in the matrix."""
    left_out: dict[str, tuple[str, ...]]
    """Ids, under a phrase that gives the reason."""
    sources: dict[str, str]
    """The file that each column came from."""
    id_columns: dict[str, str]
    """The column of each file that holds the ids."""
    codings: dict[str, Coding] = field(default_factory=dict)
    """The levels and labels that the files give their columns."""


@dataclass(frozen=True)
class _Link:
    """One way to tie a table to the matrix."""

    name: str
    ids: list[str]
    """Each row's id; empty where it has none."""
    columns: np.ndarray
    """Each row's column in the matrix; -1 where it has none."""

    @property
    def found(self) -> int:
        return len(np.unique(self.columns[self.columns >= 0]))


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
    links = _link_tables(tables, matrix_ids, sample_id)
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
            + _near_miss(absent, [name for link in links.values() for name in link.ids])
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


def _link_tables(
    tables: dict[str, pd.DataFrame], matrix_ids: list[str], sample_id: str | list[str]
) -> dict[str, _Link]:
    wanted = [sample_id] if isinstance(sample_id, str) else sample_id
    wanted = wanted * len(tables) if len(wanted) == 1 else wanted
    if len(wanted) != len(tables):
        raise InputError(
            f"`sample_id` names {len(wanted)} columns for {len(tables)} tables. Give one for each."
        )
    candidates = {
        file: _candidates(tables[file], name, file) for file, name in zip(tables, wanted, strict=True)
    }
    direct = {}
    for file, columns in candidates.items():
        if link := _best([_Link(name, ids, _locate(ids, matrix_ids)) for name, ids in columns.items()], file):
            direct[file] = link
    links = {}
    for file, columns in candidates.items():
        link = direct.get(file) or _best(_through_others(columns, direct, tables), file)
        for name, ids in columns.items():
            if name == link.name if link else is_id_name(name) or plain_name(name) in _CHIPS:
                chips = pd.Series(ids, tables[file].index, "string", name).str.partition("_")[0].rename(name)
                check_cells(chips, file, are_names=True)
        if link is None:
            likely = next((name for name in columns if is_id_name(name)), next(iter(columns), ""))
            raise InputError(
                f"No id in {file} matches a sample of the matrix. The matrix has {listing(matrix_ids, 3)}; "
                f"the column {likely!r} has {listing(columns.get(likely, []), 3)}. "
                "Make the ids agree, or check `sample_id` and the matrix's orientation."
                + _near_miss(matrix_ids, columns.get(likely, []))
            )
        links[file] = link
    return links


def _texts(column: pd.Series) -> list[str]:
    return as_text(column).fillna("").tolist()


def _is_measured(column: pd.Series) -> bool:
    """Whether most of its first values have many decimals, as no id has. Trying such columns is slow."""
    first = column.iloc[:50].dropna().astype(str)
    return bool(first.str.fullmatch(r"-?\d*\.\d{3,}[1-9](?:[eE]-\d+)?").sum() > len(first) / 2)


def _candidates(table: pd.DataFrame, wanted: str, file: str) -> dict[str, list[str]]:
    """The columns that may hold the ids, and Illumina's chip and position joined."""
    if table.columns.has_duplicates:
        raise InputError(
            f"{file} repeats the column {listing(table.columns[table.columns.duplicated()])}. Keep one."
        )
    columns = {str(name): column for name, column in table.items()}
    if wanted != "auto":
        name = find_column(columns, wanted, file)
        return {name: _texts(columns[name])}
    texts = {name: _texts(column) for name, column in columns.items() if not _is_measured(column)}
    for name in texts.copy():
        if plain_name(name) == "basename":
            texts[name] = [path.replace("\\", "/").rpartition("/")[2] for path in texts[name]]
        if plain_name(name) in _CHIPS:
            for position in (other for other in texts.copy() if plain_name(other) in _POSITIONS):
                pairs = zip(texts[name], texts[position], strict=True)
                texts[f"{name} + {position}"] = ["_".join(pair) if all(pair) else "" for pair in pairs]
    return texts


def _locate(ids: Sequence[str], targets: Sequence[str]) -> np.ndarray:
    """Each id's place among the targets, or -1. A looser spelling counts only if it fits one free target."""
    found = np.full(len(ids), -1, dtype=np.int64)
    for ours, theirs in _SPELLINGS:
        taken = set(found.tolist())
        place: dict[str, int] = {}
        for at, name in enumerate(targets):
            if name and at not in taken:
                key = theirs(name)
                place[key] = -1 if key in place else at
        for row in np.flatnonzero(found < 0).tolist() if place else ():
            found[row] = place.get(ours(ids[row]), -1) if ids[row] else -1
    return found


def _best(links: list[_Link], file: str) -> _Link | None:
    """The link that finds the most samples. A rival that would pair them differently is not guessed away."""
    # A column whose values repeat, such as age, matches numbered samples by chance.
    links = [link for link in links if link.found]
    links = [link for link in links if len(links) == 1 or 2 * len(set(link.ids)) > sum(map(bool, link.ids))]
    if not links:
        return None
    best = max(links, key=lambda link: (link.found, is_id_name(link.name)))
    for link in links:
        both = (link.columns >= 0) & (best.columns >= 0)
        if link.found >= 0.9 * best.found and (link.columns != best.columns)[both].any():
            raise InputError(
                f"{file}: the columns {best.name!r} and {link.name!r} both match the matrix's samples, "
                "in different ways. Name the right one with `sample_id`."
            )
    return best


def _through_others(
    columns: dict[str, list[str]], direct: dict[str, _Link], tables: dict[str, pd.DataFrame]
) -> list[_Link]:
    """Links by an id column shared with a matched table, as phenotypes share a name with a sample sheet."""
    links = []
    for file, link in direct.items():
        for name in (name for name in columns if name in tables[file]):
            if len(columns) > 1 and not (is_id_name(name) or name.lower().endswith("id")):
                continue
            measured = link.columns >= 0
            theirs = _texts(tables[file][name][measured])
            if repeated := [key for key, count in Counter(theirs).items() if key and count > 1]:
                raise InputError(
                    f"{file}: several samples have the same {name!r} ({listing(repeated)}), "
                    "which joins the tables. Keep one sample for each person."
                )
            rows = _locate(columns[name], theirs)
            links.append(_Link(name, columns[name], np.append(link.columns[measured], -1)[rows]))
    return links


def _excluded_columns(excluded: set[str], matrix_ids: list[str], links: dict[str, _Link]) -> set[int]:
    columns = set(_locate(list(excluded), matrix_ids).tolist()) - {-1}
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
    file: str, table: pd.DataFrame, link: _Link, dropped: set[int], excluded: Collection[str]
) -> None:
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


def _near_miss(absent: Sequence[str], ids: Sequence[str]) -> str:
    """A sentence on an id that differs only in punctuation or leading zeros, and may be another's."""
    loose = {plain_name(name).lstrip("x0"): name for name in ids if name}
    for name in absent:
        if other := loose.get(plain_name(name).lstrip("x0")):
            return f" If {name!r} is the table's {other!r}, spell them alike."
    return ""


def _join(
    tables: dict[str, pd.DataFrame], links: dict[str, _Link], columns: np.ndarray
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
        own = {file: origin(tables[file]).codings.get(name, Coding()) for file in by_file}
        codings[name] = max(own.values(), key=lambda coding: coding != Coding())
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
                joined[key], sources[key], codings[key] = column, file, own[file]
    return pd.DataFrame(joined), sources, codings
