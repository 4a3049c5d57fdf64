"""The distribution of one incomplete variable given other variables."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

WEAK, SHRUNK = 0, 1
"""The group of the predictors that keep a weak prior, and the first of those that are shrunk."""


@dataclass(frozen=True)
class Training:
    design: np.ndarray
    """(rows, p) an intercept, and predictors that are centred and of about unit scale."""
    groups: np.ndarray
    """(p,) the predictors of one group share a ridge penalty, which the marginal likelihood chooses."""
    values: np.ndarray
    """(rows,)"""
    weights: np.ndarray
    """(rows,) the rows of a sample, which are its completions, sum to 1."""


class Conditional(Protocol):
    def fit(self, training: Training) -> None: ...

    def grid(self, design: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(rows, nodes) values, and their chances, which stand for each row's whole distribution."""

    def draw(self, design: np.ndarray, points: np.ndarray) -> np.ndarray:
        """(rows,) the values at these quantiles."""


def likelier_penalties(groups: np.ndarray, used: np.ndarray, squares: np.ndarray, weak: float) -> np.ndarray:
    """(p,) the next ridge penalties (MacKay 1992): a group's parameters used, over their squares."""
    penalties = (np.bincount(groups, used) + 1e-3) / (np.bincount(groups, squares) + 1e-7)
    return np.where(groups == WEAK, weak, np.maximum(penalties, weak)[groups])
