"""Which of an EWAS's counts and statistics may be shown, so that none reveals a small group of people.

The counts are offered to an `Audit` in order of their use to a reader, and each is shown unless it would,
with the earlier ones, give away a small group. This module needs numpy alone.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from ewasmi.cohort.cohort import Cohort, Variable
from ewasmi.downstream.audit import Audit, small_groups

GROUPS = ("all", "complete", "incomplete")
MOST_PATTERNS = 12
_MOST_PAIRED = 100
"""Of each variable's small cells, the unions of pairs are protected for only this many, the smallest."""

Cell = tuple[str, ...]
"""The name of one count or statistic, such as ("size", group), ("level", group, variable, level) or
("left_out", reason)."""


@dataclass(frozen=True)
class Disclosure:
    """The counts and statistics that one analysis must hide. The default hides nothing."""

    min_cell: int = 0
    hidden: tuple[Cell, ...] = ()

    def shows(self, *cell: str) -> bool:
        return cell not in self.hidden

    def is_small(self, count: int) -> bool:
        return 0 < count < self.min_cell

    def rare_levels(self, variable: Variable, among: np.ndarray | slice = slice(None)) -> list[str]:
        """Return the levels that some, but fewer than `min_cell`, of the samples `among` have."""
        values = variable.values[among]
        return [level for at, level in enumerate(variable.levels) if self.is_small((values == at).sum())]


def groups_of(cohort: Cohort) -> dict[str, np.ndarray]:
    """Return a (samples,) mask for each column of Table 1: all samples, the complete and the incomplete."""
    return dict(zip(GROUPS, (np.ones(len(cohort.ids), bool), cohort.complete, ~cohort.complete), strict=True))


def patterns_of(cohort: Cohort, min_cell: int) -> dict[str, np.ndarray]:
    """Return a (samples,) mask for each common pattern of missingness, by its name, and one for the rest."""
    variables = (*cohort.variables, *cohort.auxiliary)
    absent = np.transpose([variable.missing for variable in variables])
    patterns, pattern, counts = np.unique(absent, axis=0, return_inverse=True, return_counts=True)
    common = [at for at in np.argsort(-counts, kind="stable")[:MOST_PATTERNS] if counts[at] >= min_cell]
    found = {
        ", ".join(one.name for one, lacked in zip(variables, patterns[at], strict=True) if lacked)
        or "nothing": pattern == at
        for at in common
    }
    return found | ({"other patterns": rest} if (rest := ~np.isin(pattern, common)).any() else {})


def decide(
    cohorts: Mapping[str, Cohort], min_cell: int, unimputed: Collection[str] = ()
) -> dict[str, Disclosure]:
    """Return what each of a run's analyses must hide, under the same keys as `cohorts`.

    An analysis's sample size is in its results, so it is taken as known. For the analyses named in
    `unimputed`, that size is the number of complete cases.
    """
    everyone = [
        *(one.ids for one in cohorts.values()),
        *(i for c in cohorts.values() for i in c.left_out.values()),
    ]
    place = {name: at for at, name in enumerate(dict.fromkeys(name for ids in everyone for name in ids))}
    tables = {folder: _Table(cohort, place, min_cell) for folder, cohort in cohorts.items()}
    small = _sensitive(list(tables.values()), min_cell)
    known = {name: table.groups["complete" if name in unimputed else "all"] for name, table in tables.items()}
    # The first audit cannot protect a group whose size the known counts already reveal. The second starts
    # with no known counts, so that it still protects that group's other statistics.
    sizes = [Audit(small, known.values()), Audit(small)]
    columns = Audit(small)
    hidden: dict[str, list[Cell]] = {folder: [] for folder in cohorts}

    def admits(people: np.ndarray, audits: Iterable[Audit] = sizes) -> bool:
        return all(audit.admits(people) for audit in audits)

    # A column of Table 1 is shown whole or not at all, since even its zeros would tell of a small group.
    largest_first = sorted(tables, key=lambda folder: -known[folder].sum())
    open_tables = [name for name in largest_first if columns.admits(known[name]) and admits(known[name])]
    if len(open_tables) == len(tables):  # Both audits now hold the same counts, so one is enough.
        sizes.pop()
    topics: dict[Cell, list[tuple[str, Cell, np.ndarray]]] = {}
    family = _families(tables.values())
    for group, folder in product(GROUPS, largest_first):
        people = tables[folder].groups[group]
        if folder in open_tables and columns.admits(people) and admits(people):
            for cell, counted in tables[folder].cells(group):
                topic = {"missing": (), "level": (family[cell[2]],), "mean": (cell[2],)}[cell[0]]
                topics.setdefault((cell[0], *topic), []).append((folder, cell, counted))
        else:
            hidden[folder].append(("column", group))
            hidden[folder] += [("size", group)] * (not np.array_equal(people, known[folder]))
    for folder, table in tables.items():
        for cell, people in table.others.items():
            if folder in open_tables and not 0 < people.sum() < min_cell:
                topics.setdefault(("others",), []).append((folder, cell, people))
            else:
                hidden[folder].append(cell)

    # The counts of missing values are audited together with the sizes. Each further topic, such as one
    # variable's levels, is audited against a copy of that audit. Means are audited on their own.
    for topic in sorted(topics, key=lambda topic: topic != ("missing",)):
        audits = [Audit(small)] if topic[0] == "mean" else sizes if topic[0] == "missing" else deepcopy(sizes)
        for folder, cell, people in topics[topic]:
            hidden[folder] += [cell] * (not admits(people, audits))
    return {folder: Disclosure(min_cell, tuple(cells)) for folder, cells in hidden.items()}


class _Table:
    """One analysis's sets of people, as masks over the people of all the analyses."""

    def __init__(self, cohort: Cohort, place: Mapping[str, int], min_cell: int) -> None:
        def mask(ids: Iterable[str]) -> np.ndarray:
            return np.bincount(np.array([place[name] for name in ids], int), minlength=len(place)) > 0

        rows = np.array([place[name] for name in cohort.ids])

        def spread(flags: np.ndarray) -> np.ndarray:
            return np.bincount(rows[flags], minlength=len(place)) > 0

        self.groups = {name: spread(flags) for name, flags in groups_of(cohort).items()}
        patterns = patterns_of(cohort, min_cell)
        self.others = {("pattern", name): spread(flags) for name, flags in patterns.items()}
        self.others |= {("left_out", reason): mask(ids) for reason, ids in cohort.left_out.items()}
        self.parts: dict[str, dict[Cell, np.ndarray]] = {}
        """Each variable's masks: those who lack it, and then each level's people or all who have a value."""
        for variable in (*cohort.variables, *cohort.auxiliary):
            levels: dict[Cell, np.ndarray] = {
                ("level", name): spread(variable.values == at) for at, name in enumerate(variable.levels)
            }
            ordered = sorted(levels.items(), key=lambda item: -item[1].sum())
            rest = ordered or [(("mean",), spread(~variable.missing))]
            self.parts[variable.name] = dict([(("missing",), spread(variable.missing)), *rest])

    def cells(self, group: str) -> Iterator[tuple[Cell, np.ndarray]]:
        """Yield the name and the (people,) mask of each cell in one column of Table 1."""
        for name, parts in self.parts.items():
            for (kind, *level), people in parts.items():
                yield (kind, group, name, *level), people & self.groups[group]


def _families(tables: Iterable[_Table]) -> dict[str, str]:
    """Return a label for each variable, which it shares with any whose levels merge or split its own.

    Such variables' counts can be subtracted from each other, so they are audited together.
    """
    levels: dict[str, np.ndarray] = {}
    for table in tables:
        for name, parts in table.parts.items():
            if name not in levels:
                levels[name] = np.array([people for cell, people in parts.items() if cell[0] == "level"])
    family = {name: name for name in levels}
    for one, other in combinations([name for name, found in levels.items() if len(found) > 1], 2):
        meets = levels[one] @ levels[other].T
        if meets.sum(axis=0).max() == 1 or meets.sum(axis=1).max() == 1:
            family = {
                name: family[one] if found == family[other] else found for name, found in family.items()
            }
    return family


def _sensitive(tables: Sequence[_Table], min_cell: int) -> set[tuple[int, ...]]:
    """Return the people of every small group that must be protected.

    These are the tables' own small cells, the same cells within the difference between two groups, and small
    unions of cells.
    """
    groups = _distinct(people for table in tables for people in table.groups.values())
    parts = _distinct(people for table in tables for one in table.parts.values() for people in one.values())
    # Label each person by the set of groups that they are in.
    alike = np.unique(groups, axis=1, return_inverse=True)[1].ravel()
    derived = _distinct([*groups, *_remainders(groups), *(alike == at for at in range(alike.max() + 1))])
    others = [people for table in tables for people in table.others.values()]
    small = small_groups([*derived, *others], min_cell)
    sizes = derived.astype(np.float32) @ parts.T.astype(np.float32)
    cells = np.argwhere((sizes > 0) & (sizes < min_cell))
    small |= small_groups((derived[group] & parts[part] for group, part in cells), min_cell)
    # Subtracting the shown cells from a total gives a sum of small cells. So protect the union of a
    # variable's small cells in each column, and the union of any two of them.
    cells_of: dict[str, set[tuple[int, ...]]] = {}
    for table in tables:
        for people, (name, one) in product(table.groups.values(), table.parts.items()):
            found = small_groups((part & people for part in one.values()), min_cell)
            small |= _unions([found], min_cell)
            cells_of.setdefault(name, set()).update(found)
    for found in cells_of.values():
        smallest = sorted(found, key=lambda cell: (len(cell), cell))[:_MOST_PAIRED]
        small |= _unions(combinations(smallest, 2), min_cell)
    return small


def _unions(sets: Iterable[Iterable[tuple[int, ...]]], min_cell: int) -> set[tuple[int, ...]]:
    """Return the union of each set of groups, if it has some people but fewer than `min_cell`."""
    unions = ({person for group in groups for person in group} for groups in sets)
    return {tuple(sorted(people)) for people in unions if 0 < len(people) < min_cell}


def _remainders(groups: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the (people,) masks that are left when nested groups are subtracted from a group.

    From each of the (groups, people) masks it takes one that lies within it, and then each further one that
    fits into what is left, such as the other strata.
    """
    numbers, sizes = groups.astype(np.float32), groups.sum(axis=1)
    shared = numbers @ numbers.T
    within = (shared == sizes) & (sizes > 0) & (sizes < sizes[:, None])
    for outer, inner in np.argwhere(within):
        rest, fitting = groups[outer], within[outer]
        while fitting.any():
            rest, fitting = rest & ~groups[inner], fitting & (shared[inner] == 0)
            yield rest
            inner = np.argmax(sizes * fitting)


def _distinct(masks: Iterable[np.ndarray]) -> np.ndarray:
    """Return the distinct masks, as a (masks, people) array."""
    return np.array(list({mask.tobytes(): mask for mask in masks}.values()))
