"""Reading and checking a pedigree."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ewasmi.cohort.names import FAMILY_NAMES, ID_NAMES, id_keys, select_columns, within_family
from ewasmi.errors import InputError, listing
from ewasmi.io.cells import as_text, check_cells
from ewasmi.io.ids import columns_named, plain_name
from ewasmi.io.tables import read_table
from ewasmi.io.text import open_lines, table_lines

COLUMNS = {
    "id": (*ID_NAMES, "ego", "animal"),
    "father": ("fa", "fatherid", "dad", "dadid", "pat", "patid", "paternalid", "sire"),
    "mother": ("mo", "motherid", "mom", "momid", "mum", "mat", "matid", "maternalid", "dam"),
    "family": FAMILY_NAMES,
    "mztwin": ("mz", "mztwinid"),
}
PLINK_ENDINGS = {".fam", ".tfam", ".ped"}
PLINK_COLUMNS = ["family", "id", "father", "mother"]
NOBODY = ("", "0", "-9", "-1", "na", ".", "-", "?", "unknown")
_PLINK_START = 1000
_IDENTICAL = ("true", "yes", "mz", "monozygotic", "identical")
_NOT_IDENTICAL = ("false", "no", "none", "dz", "dzos", "dzss", "uz", "dizygotic", "fraternal", "singleton")


@dataclass(frozen=True)
class Pedigree:
    """People sorted by key, with every parent among them."""

    keys: pd.Index
    parents: np.ndarray
    """(people, 2): the positions of father and mother, or -1."""
    genome: np.ndarray
    """(people,): a person's own position, or that of the first of a set of identical twins."""
    generation: np.ndarray
    """(people,): larger than either parent's."""
    by_family: bool
    """Whether ids repeat between families, so that keys hold the family too."""
    unlisted: int
    """The number of parents who had no row, and were added as founders."""

    def locate(self, keys: pd.Index, source: str) -> np.ndarray:
        """Return each key's position, or -1. If most are absent, stop: it is probably the wrong pedigree."""
        positions = self.keys.get_indexer(keys)
        absent = keys[positions < 0]
        if 2 * len(absent) > len(keys):
            raise InputError(
                f"{source}: {len(absent):,} of {len(keys):,} people are not in the pedigree, such as "
                f"{listing(absent, 3)}; its ids look like {listing(self.keys[:3])}. Use the same ids in "
                "both, and list people without relatives in the pedigree with empty parents."
            )
        return positions


def read_pedigree(path: Path, columns: Mapping[Any, str]) -> Pedigree:
    """Read a table with a header, or one of PLINK's without. SOLAR's `.ped` has one, and PLINK's has none."""
    if not columns and PLINK_ENDINGS.intersection(suffix.lower() for suffix in path.suffixes):
        # PLINK divides at any blanks, and may put millions of genotypes after a person's six fields.
        with open_lines(path) as (lines, _):
            starts = {number: line[:_PLINK_START] for number, line in table_lines(lines) if line.strip()}
        top = {
            plain_name(word) for line in starts.values() for word in re.split(r"[\t,;|]", line) + line.split()
        }
        if top.isdisjoint(["father", *COLUMNS["father"]]):
            fields = [line.replace('"', "").split()[:6] for line in starts.values()]
            if set(map(len, fields)) == {6}:
                table = pd.DataFrame([cells[:4] for cells in fields], list(starts), PLINK_COLUMNS)
            else:
                table = read_table(path, names=PLINK_COLUMNS)
            return build_pedigree(table, str(path), {})
    return build_pedigree(read_table(path), str(path), columns)


def build_pedigree(table: pd.DataFrame, source: str, columns: Mapping[str, str]) -> Pedigree:
    """Check a table of people and their parents, in any order. Its index names the rows in messages."""
    found = select_columns(table, COLUMNS, columns, ["id", "father", "mother"], source, "pedigree_columns")
    for column in found.values():
        check_cells(as_text(column), source, are_names=True)
    if "mztwin" not in found and (zygosity := columns_named(list(map(str, table.columns)), "zygosity")):
        found["mztwin"] = _zygosity(table[zygosity[0]], source)
    people = pd.DataFrame({role: id_keys(column) for role, column in found.items()})
    people = people.reindex(columns=list(COLUMNS), fill_value="").assign(row=table.index)
    people = people.reset_index(drop=True).astype(object)
    _check_ids(people, source)
    links = ["father", "mother", "mztwin"]
    people[links] = people[links].mask(people[links].isin(NOBODY), "")

    by_family = bool(people["id"].duplicated().any())
    listed = set(people["id"])
    for role in ("id", "father", "mother"):
        # Two families may each have an unlisted father "1", and he does not make them one family.
        shared = people.groupby(role)["family"].transform("nunique") > 1
        local = (by_family | (shared & ~people[role].isin(listed))) & (people[role] != "")
        people[role] = people[role].mask(local, within_family(people["family"], people[role]))
    both = sorted((set(people["father"]) & set(people["mother"])) - {""})
    if both:
        raise InputError(
            f"{source}: {listing(both)} appears both as a father and as a mother. Correct the rows "
            f"that name them: {listing(people['row'][people[['father', 'mother']].isin(both).any(axis=1)])}."
        )

    keys = pd.Index(sorted({*people["id"], *people["father"], *people["mother"]} - {""}), dtype=object)
    people["position"] = keys.get_indexer(pd.Index(people["id"]))
    parents = np.full((len(keys), 2), -1)
    for side, role in enumerate(["father", "mother"]):
        parents[people["position"], side] = keys.get_indexer(pd.Index(people[role]))
    genome = _genomes(people, len(keys), source)
    generation = _generations(keys, parents, source)
    return Pedigree(keys, parents, genome, generation, by_family, len(keys) - len(people))


def _check_ids(people: pd.DataFrame, source: str) -> None:
    if people.empty:
        raise InputError(f"{source}: lists nobody. Give one row a person, with id, father and mother.")
    nameless = people[people["id"].isin(NOBODY)]
    if len(nameless):
        raise InputError(
            f"{source}, row {nameless['row'].iloc[0]}: the id is {nameless['id'].iloc[0]!r}, which in a "
            "pedigree means nobody. Give this person an id, or delete the row."
        )
    repeated = people[people.duplicated(["family", "id"], keep=False)]
    if len(repeated):
        first = repeated["id"].iloc[0]
        raise InputError(
            f"{source}: {first!r} is listed more than once, in rows "
            f"{listing(repeated['row'][repeated['id'] == first])}. Keep one row a person."
        )


def _zygosity(column: pd.Series, source: str) -> pd.Series:
    """Check and return a column of zygosities. They must be words, since numbers would be ambiguous."""
    words = id_keys(column)
    if len(unclear := words[~words.isin([*NOBODY, *_IDENTICAL, *_NOT_IDENTICAL])]):
        raise InputError(
            f"{source}, row {unclear.index[0]}: the zygosity {unclear.iloc[0]!r} is unclear. Write MZ or DZ."
        )
    return column


def _twins(people: pd.DataFrame, source: str) -> pd.DataFrame:
    """Return the identical twins' rows, with an `mztwin` label that is unique to each set in a family."""
    twins = people[~people["mztwin"].isin(["", *_NOT_IDENTICAL])]
    labels = set(twins["mztwin"])
    flags = labels <= {"1", "t", "f", "y", "n"} and len(twins) > 3
    if not (flags or labels & {*_IDENTICAL}):
        return twins
    twins = twins[~twins["mztwin"].isin(["f", "n"])]
    # The column says who is an identical twin, and not whose, so the parents must tell.
    sibships = twins.groupby(["family", "father", "mother"])
    if len(crowded := twins[sibships["id"].transform("size") > 3]):
        raise InputError(
            f"{source}: {listing(crowded['id'])} are all marked as identical twins, and may be several pairs "
            f"(rows {listing(crowded['row'])}). Give each set of twins its own label."
        )
    return twins.assign(mztwin=sibships.ngroup())


def _genomes(people: pd.DataFrame, count: int, source: str) -> np.ndarray:
    """Return `Pedigree.genome`, in which identical twins share one position."""
    twins = _twins(people, source)
    sets = twins.groupby(["family", "mztwin"])
    mixed = twins[(sets["father"].transform("nunique") > 1) | (sets["mother"].transform("nunique") > 1)]
    if len(mixed):
        raise InputError(
            f"{source}: {listing(mixed['id'])} share an identical-twin label but not their parents "
            f"(rows {listing(mixed['row'])}). Give each set of twins its own label, and others none or 0."
        )
    genome = np.arange(count)
    genome[twins["position"]] = sets["position"].transform("min")
    return genome


def _generations(keys: pd.Index, parents: np.ndarray, source: str) -> np.ndarray:
    """Return each person's (people,) generation, which is 0 for a founder. Stop at a cycle."""
    known = {child: [parent for parent in pair if parent >= 0] for child, pair in enumerate(parents.tolist())}
    generation = [0] * len(keys)
    try:
        for child in TopologicalSorter(known).static_order():
            generation[child] = max((generation[parent] + 1 for parent in known[child]), default=0)
    except CycleError as error:
        cycle = keys[error.args[1]]
        raise InputError(
            f"{source}: {cycle[0]!r} is their own ancestor. In {listing(cycle, 12)}, each is a parent "
            "of the next. Correct one of those links."
        ) from None
    return np.array(generation)
