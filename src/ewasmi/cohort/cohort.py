"""The people in an analysis and what is known of them."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Variable:
    """One typed column of the sample table."""

    name: str
    kind: str
    """continuous, binary, ordinal or nominal."""
    levels: tuple[str, ...]
    """The categories, reference first; empty for a continuous variable."""
    values: np.ndarray
    """(samples,) floats: the value, or the index of the level; NaN where missing."""
    notes: tuple[str, ...] = ()
    """Warnings about declarations that had no effect, such as a missing code that nobody has."""

    @property
    def missing(self) -> np.ndarray:
        return np.isnan(self.values)


@dataclass(frozen=True)
class Cohort:
    """The samples of one analysis, sorted by id, before any is dropped for a missing covariate."""

    ids: tuple[str, ...]
    columns: np.ndarray
    """(samples,) each sample's column in the matrix."""
    variables: tuple[Variable, ...]
    """The variables of the model."""
    auxiliary: tuple[Variable, ...]
    exposure: str
    """What is tested, for a heading."""
    left_out: dict[str, tuple[str, ...]]
    """The ids that are not analysed, under a phrase that gives the reason."""
    tested: tuple[str, ...] = ()
    """The exposure's variables."""
    clusters: np.ndarray | None = None
    """(samples,) each one's cluster, from 0, where the model has a random intercept."""
    families: tuple[tuple[np.ndarray, np.ndarray], ...] = ()
    """With a pedigree, a pair for each size of family: the (families, size) indices of the samples, and twice
    their (families, size, size) kinship matrices."""

    @property
    def complete(self) -> np.ndarray:
        """(samples,) whether every variable of the model is known."""
        return ~np.any([variable.missing for variable in self.variables], axis=0)

    @property
    def groups(self) -> np.ndarray | None:
        """(samples,) each one's cluster or family, from 0; None if the samples are unrelated."""
        if not self.families:
            return self.clusters
        groups = np.empty(len(self.ids), int)
        for members, _ in self.families:
            groups[members] = members[:, :1]
        return np.unique(groups, return_inverse=True)[1]
