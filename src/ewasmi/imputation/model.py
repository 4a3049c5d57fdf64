"""What every bin's imputation has in common. Arrays have samples on their last axis."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ewasmi.stats.linalg import orthonormal


@dataclass(frozen=True)
class Target:
    """An incomplete variable."""

    name: str
    levels: int
    """0 for a continuous variable."""
    ordered: bool
    values: np.ndarray
    """(samples,) the value or the level's index; NaN where missing."""
    shift: np.ndarray
    """(width,) added to the imputed log-odds or mean, for a sensitivity analysis."""
    base: np.ndarray
    """(width, predictors, pool) draws of the log-odds of each level given the other covariates alone."""
    starts: np.ndarray
    """(missing, chains) values to begin the chains from."""

    @property
    def width(self) -> int:
        """The columns that it has as a predictor."""
        return max(self.levels - 1, 1)

    @cached_property
    def missing(self) -> np.ndarray:
        return np.flatnonzero(np.isnan(self.values))

    @cached_property
    def observed(self) -> np.ndarray:
        return np.flatnonzero(~np.isnan(self.values))

    @cached_property
    def centre(self) -> float:
        return float(self.values[self.observed].mean())

    @cached_property
    def scale(self) -> float:
        return float(self.values[self.observed].std())

    @cached_property
    def columns(self) -> np.ndarray:
        """(width, samples) the observed values as predictors, and 0 where missing."""
        return np.nan_to_num(self.encode(self.values))

    def encode(self, values: np.ndarray) -> np.ndarray:
        """(..., rows) values as (..., width, rows) predictors: indicators, or the standardised value."""
        if self.levels:
            return (values[..., None, :] == np.arange(1, self.levels)[:, None]).astype(float)
        return (values[..., None, :] - self.centre) / self.scale


@dataclass(frozen=True)
class ImputationModel:
    fixed: np.ndarray
    """(columns, samples) the intercept, then the complete predictors, centred and of about unit scale."""
    targets: tuple[Target, ...]
    imputer: str
    imputations: int
    thinning: int
    """Sweeps for each data set that is kept."""

    @property
    def burn_in(self) -> int:
        """Short, because the chains start from draws given the other covariates."""
        return 2 + 2 * self.thinning

    @property
    def chains(self) -> int:
        return self.targets[0].starts.shape[1]

    @cached_property
    def basis(self) -> np.ndarray:
        """Orthonormal rows that span `fixed`."""
        return orthonormal(self.fixed)

    @cached_property
    def spans(self) -> list[slice]:
        """Where each target's columns lie among those of all the targets."""
        ends = np.cumsum([target.width for target in self.targets]).tolist()
        return [slice(end - target.width, end) for target, end in zip(self.targets, ends, strict=True)]

    @cached_property
    def orders(self) -> list[np.ndarray]:
        """For each target, the other targets' columns and then its own."""
        total = self.spans[-1].stop
        return [np.r_[: span.start, span.stop : total, span] for span in self.spans]

    def completed(self, values: list[np.ndarray]) -> np.ndarray:
        """(data sets, columns, samples) of all the targets, given each one's (missing, data sets) values."""
        columns = np.concatenate([target.columns for target in self.targets])
        columns = np.repeat(columns[None], values[0].shape[1], axis=0)
        for target, span, filled in zip(self.targets, self.spans, values, strict=True):
            columns[:, span, target.missing] = target.encode(filled.T)
        return columns

    @cached_property
    def start(self) -> np.ndarray:
        return self.completed([target.starts for target in self.targets])
