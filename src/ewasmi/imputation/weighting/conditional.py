"""What the chained equations need from a model of one incomplete variable given other variables."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

WEAK, SHRUNK = 0, 1
"""Penalty groups. WEAK keeps a fixed, weak prior. The data choose the penalties of SHRUNK, which holds the
confounders, and of every higher group."""


@dataclass(frozen=True)
class Training:
    """The rows in which a variable is observed, to which its model is fitted."""

    design: np.ndarray
    """(rows, p) an intercept, and predictors that are centred and of about unit scale."""
    groups: np.ndarray
    """(p,) each predictor's penalty group. The predictors of a group share one ridge penalty."""
    values: np.ndarray
    """(rows,) the observed value, or the index of the level."""
    weights: np.ndarray
    """(rows,) a sample with imputed predictors has several rows, whose weights sum to 1."""


class Conditional(Protocol):
    def fit(self, training: Training) -> None:
        """Fit the model, or fit it again after the other variables' imputed values have changed."""

    def grid(self, design: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's distribution as (rows, nodes) values and (rows, nodes) probabilities.

        `design` is (rows, p), with the columns of `Training.design`.
        """

    def draw(self, design: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Return the (rows,) values that lie at the (rows,) quantiles `points` of each row's distribution."""


def likelier_penalties(groups: np.ndarray, used: np.ndarray, squares: np.ndarray, weak: float) -> np.ndarray:
    """Return the (p,) ridge penalties after one step towards the marginal likelihood's maximum.

    A group's penalty is its effective number of parameters over its sum of squared coefficients
    (MacKay 1992).

    Parameters
    ----------
    groups
        (p,) each predictor's penalty group.
    used
        (p,) each predictor's effective number of parameters.
    squares
        (p,) each predictor's squared coefficients, relative to any residual variance.
    weak
        The penalty of the group WEAK, and the lowest that any other may have.
    """
    penalties = (np.bincount(groups, used) + 1e-3) / (np.bincount(groups, squares) + 1e-7)
    return np.where(groups == WEAK, weak, np.maximum(penalties, weak)[groups])
