"""Whether showing a count would let a reader work out the size of a small group of people.

A count is the sum of a vector that has a 1 for each of its people. Whatever can be worked out by adding and
subtracting the shown counts therefore lies in the span of their vectors. A new count is safe unless it would
bring a small group's vector into that span.
"""

from collections.abc import Iterable

import numpy as np

_ZERO = 1e-7


class Audit:
    """A record of the counts shown so far, which judges each new one.

    Parameters
    ----------
    small
        For each group whose size must stay secret, the indices of its people.
    known
        The (people,) vectors of counts that are shown in any case.
    """

    def __init__(self, small: Iterable[tuple[int, ...]], known: Iterable[np.ndarray] = ()) -> None:
        groups = list(small)
        self._members = np.array([person for group in groups for person in group], int)
        self._group = np.repeat(np.arange(len(groups)), [len(group) for group in groups]).astype(int)
        self._distance = np.array([len(group) for group in groups], float)
        """The squared distance of each small group's vector from the span of the counts shown."""
        self._basis: np.ndarray | None = None
        self._rank = 0
        self._answers: dict[bytes, bool] = {}
        for vector in known:
            self.admits(vector, anyway=True)

    def admits(self, vector: np.ndarray, anyway: bool = False) -> bool:
        """Return whether the count with this (people,) vector may be shown, and if so record it as shown.

        With `anyway`, it is recorded whatever it reveals.
        """
        if len(self._distance) and (name := vector.tobytes()) not in self._answers:
            self._answers[name] = self._add(vector.astype(float), anyway)
        return not len(self._distance) or self._answers[name]

    def _add(self, vector: np.ndarray, anyway: bool) -> bool:
        """Extend the orthonormal basis by the vector and return True, unless that reveals a small group."""
        if self._basis is None:
            self._basis = np.empty((len(vector), 16))
        basis, people = self._basis[:, : self._rank], np.flatnonzero(vector)
        along = vector[people] @ basis[people]
        if vector @ vector - along @ along < _ZERO:
            return True
        vector -= basis @ along
        distance = self._distance - np.bincount(self._group, vector[self._members]) ** 2 / (vector @ vector)
        if not anyway and ((distance < _ZERO) & (self._distance >= _ZERO)).any():
            return False
        vector -= basis @ (vector @ basis)  # This removes the first pass's rounding.
        if self._rank == self._basis.shape[1]:
            self._basis = np.hstack([self._basis, self._basis])
        self._basis[:, self._rank], self._distance = vector / np.linalg.norm(vector), distance
        self._rank += 1
        return True


def small_groups(vectors: Iterable[np.ndarray], min_cell: int) -> set[tuple[int, ...]]:
    """Return the people's indices for each (people,) mask that has some, but fewer than `min_cell`."""
    return {tuple(np.flatnonzero(mask).tolist()) for mask in vectors if 0 < np.count_nonzero(mask) < min_cell}
