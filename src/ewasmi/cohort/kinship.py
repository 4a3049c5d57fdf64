"""The relationship matrix of a pedigree, one dense block a family."""

from collections import defaultdict

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ewasmi.cohort.pedigree import Pedigree
from ewasmi.errors import InputError
from ewasmi.stats.variance_components import Families

LARGEST_FAMILY = 12_000


def unrelated(members: np.ndarray) -> Families:
    """People who are each a family of their own."""
    return Families(members[:, None], np.ones((len(members), 1, 1)))


def relationships(pedigree: Pedigree, positions: np.ndarray) -> list[Families]:
    """Twice the kinship among some people of a pedigree.

    Parameters
    ----------
    positions : (n,)
        Their positions in the pedigree; -1 is someone unrelated to all. `Families.members` indexes this.
    """
    # Identical twins are one node, so their children come out as half siblings.
    genome = np.append(pedigree.genome, -1)
    parents, nodes = genome[pedigree.parents], genome[positions]
    needed = _with_ancestors(parents, nodes[nodes >= 0])
    child, side = np.nonzero(needed[:, None] & (parents >= 0))
    links = sparse.coo_array((np.ones(len(child)), (child, parents[child, side])), shape=(len(needed),) * 2)
    family = connected_components(links, directed=False)[1]

    elders_first = np.flatnonzero(needed)[np.argsort(pedigree.generation[needed], kind="stable")]
    listed = np.flatnonzero(nodes >= 0)
    local = np.full(len(genome), -1)
    by_size = defaultdict(list)
    for lineage, members in zip(
        _split(elders_first, family[elders_first]), _split(listed, family[nodes[listed]]), strict=True
    ):
        if len(lineage) > LARGEST_FAMILY:
            raise InputError(
                f"The family of {pedigree.keys[lineage[0]]!r} joins {len(lineage):,} people, and the limit "
                f"is {LARGEST_FAMILY:,}. If one id stands for every unknown parent, replace it with 0; "
                "otherwise drop the earliest generations."
            )
        local[lineage] = np.arange(len(lineage))
        matrix = _tabulate(local[parents[lineage]], pedigree.generation[lineage])
        by_size[len(members)].append((members, matrix[np.ix_(local[nodes[members]], local[nodes[members]])]))
    groups = [Families(*map(np.stack, zip(*blocks, strict=True))) for _, blocks in sorted(by_size.items())]
    return [*groups, unrelated(np.flatnonzero(nodes < 0))]


def _split(items: np.ndarray, labels: np.ndarray) -> list[np.ndarray]:
    """The items of each label, in the labels' order."""
    order = np.argsort(labels, kind="stable")
    return np.split(items[order], np.unique(labels[order], return_index=True)[1])[1:]


def _with_ancestors(parents: np.ndarray, people: np.ndarray) -> np.ndarray:
    """Return a mask over the pedigree of these people and all their ancestors."""
    needed = np.zeros(len(parents), bool)
    while len(people):
        needed[people] = True
        people = np.unique(parents[people])
        people = people[(people >= 0) & ~needed[people]]
    return needed


def _tabulate(parents: np.ndarray, generation: np.ndarray) -> np.ndarray:
    """Return twice the kinship matrix, by Henderson's (1976) tabular method, a generation at a time.

    A[i, j] is the mean of A[father, j] and A[mother, j], and A[i, i] = 1 + A[father, mother] / 2. `parents`
    is (people, 2), sorted by generation. The result is (people + 1, people + 1): an unknown parent is -1,
    which indexes a last row and column of zeros.
    """
    size = len(parents)
    matrix = np.zeros((size + 1, size + 1))
    starts = np.unique(generation, return_index=True)[1]
    for start, stop in zip(starts, [*starts[1:], size], strict=True):
        father, mother = parents[start:stop].T
        new = slice(start, stop)
        matrix[new, :start] = (matrix[father, :start] + matrix[mother, :start]) / 2
        matrix[:start, new] = matrix[new, :start].T
        matrix[new, new] = (matrix[father, new] + matrix[mother, new]) / 2
        np.fill_diagonal(matrix[new, new], 1 + matrix[father, mother] / 2)
    return matrix
