"""Finding the column of each sample table that holds the matrix's ids, however they are spelled."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ewasmi.cohort.names import find_column
from ewasmi.errors import InputError, listing
from ewasmi.io.cells import as_text, check_cells
from ewasmi.io.ids import is_id_name, plain_name, r_name, spelled_out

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
"""The ways to respell the two sides' ids before comparing them, which are tried in turn: unchanged, with R's
changes to either side, and ignoring case."""


@dataclass(frozen=True)
class Link:
    """One way to match a table's rows to the matrix's samples, by one column of ids."""

    name: str
    """The id column's name."""
    ids: list[str]
    """Each row's id; empty where it has none."""
    columns: np.ndarray
    """Each row's column in the matrix; -1 where it has none."""

    @property
    def found(self) -> int:
        """The number of the matrix's samples that it matches."""
        return len(np.unique(self.columns[self.columns >= 0]))


def link_tables(
    tables: dict[str, pd.DataFrame], matrix_ids: list[str], sample_id: str | list[str]
) -> dict[str, Link]:
    """Return the best link of each table to the matrix, by file name.

    A table that has none of the matrix's ids may be linked through an id column that it shares with one that
    does.
    """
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
        if link := _best([Link(name, ids, locate(ids, matrix_ids)) for name, ids in columns.items()], file):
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
                + near_miss(matrix_ids, columns.get(likely, []))
            )
        links[file] = link
    return links


def _texts(column: pd.Series) -> list[str]:
    return as_text(column).fillna("").tolist()


def _is_measured(column: pd.Series) -> bool:
    """Return whether most of the first values have many decimals, so that the column need not be tried."""
    first = column.iloc[:50].dropna().astype(str)
    return bool(first.str.fullmatch(r"-?\d*\.\d{3,}[1-9](?:[eE]-\d+)?").sum() > len(first) / 2)


def _candidates(table: pd.DataFrame, wanted: str, file: str) -> dict[str, list[str]]:
    """Return the text of each column that may hold the ids, and of Illumina's chip and position joined."""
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


def locate(ids: Sequence[str], targets: Sequence[str]) -> np.ndarray:
    """Return each id's (ids,) index among the targets, or -1.

    A looser spelling counts only if it fits exactly one target that is not yet matched.
    """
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


def _best(links: list[Link], file: str) -> Link | None:
    """Return the link that matches the most samples, or None if none matches any.

    If another matches almost as many but pairs them differently, raise an InputError rather than guess.
    """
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
    columns: dict[str, list[str]], direct: dict[str, Link], tables: dict[str, pd.DataFrame]
) -> list[Link]:
    """Return a table's possible links through id columns that it shares with tables already linked.

    For example, a table of phenotypes may share a person's id with the laboratory's sample sheet.
    """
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
            rows = locate(columns[name], theirs)
            links.append(Link(name, columns[name], np.append(link.columns[measured], -1)[rows]))
    return links


def near_miss(absent: Sequence[str], ids: Sequence[str]) -> str:
    """Return a hint for a message, if an absent id differs from another only in punctuation or zeros."""
    loose = {plain_name(name).lstrip("x0"): name for name in ids if name}
    for name in absent:
        if other := loose.get(plain_name(name).lstrip("x0")):
            return f" If {name!r} is the table's {other!r}, spell them alike."
    return ""
