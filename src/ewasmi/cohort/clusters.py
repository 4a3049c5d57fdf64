"""Samples that belong together: a person's visits, a family, a chip."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ewasmi.cohort.cohort import Variable

_CONVINCING = 3
"""A variable counts as constant within clusters only if chance alone would have given at least this many
differences within them."""


def is_constant_within(variable: Variable, clusters: np.ndarray) -> bool:
    """Return whether the variable is a property of the cluster, as a person's sex is of their samples.

    `clusters` is (samples,), each sample's cluster from 0, or negative if it has none.
    """
    seen = pd.Series(variable.values)[~variable.missing & (clusters >= 0)]
    groups = seen.groupby(clusters[seen.index])
    differing = 1 - (seen.value_counts(normalize=True) ** 2).sum()
    return bool(groups.nunique().max() == 1 and (groups.size() - 1).sum() * differing >= _CONVINCING)


def filled_within(variable: Variable, clusters: np.ndarray) -> Variable:
    """Return the variable with gaps filled from the cluster's other samples, if it is constant there."""
    if not variable.missing.any() or not is_constant_within(variable, clusters):
        return variable
    return replace(
        variable, values=pd.Series(variable.values).groupby(clusters).transform("first").to_numpy()
    )


def members_by_size(clusters: np.ndarray) -> list[np.ndarray]:
    """Return, for each size of cluster, the (clusters, size) indices of their samples."""
    order = np.argsort(clusters, kind="stable")
    sizes = np.bincount(clusters)[clusters[order]]
    return [order[sizes == size].reshape(-1, size) for size in np.unique(sizes)]
