"""The imputation model that all bins share under the paper's methods. An array's last axis is the sample."""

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
        """The number of columns that it has as a predictor."""
        return max(self.levels - 1, 1)

    @cached_property
    def missing(self) -> np.ndarray:
        """The indices of the samples that lack it."""
        return np.flatnonzero(np.isnan(self.values))

    @cached_property
    def observed(self) -> np.ndarray:
        """The indices of the samples that have it."""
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
        """Turn (..., rows) values into (..., width, rows) indicators, or standardise them if continuous."""
        if self.levels:
            return (values[..., None, :] == np.arange(1, self.levels)[:, None]).astype(float)
        return (values[..., None, :] - self.centre) / self.scale


@dataclass(frozen=True)
class ImputationModel:
    """The targets, their complete predictors and the chains' settings. Each bin adds its own sites."""

    fixed: np.ndarray
    """(columns, samples) the intercept, then the complete predictors, centred and of about unit scale."""
    targets: tuple[Target, ...]
    imputer: str
    imputations: int
    thinning: int
    """Sweeps for each data set that is kept."""

    @property
    def burn_in(self) -> int:
        """The number of sweeps to discard: few, since the chains start from the base model's draws."""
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
        """For each target, the indices of the other targets' columns, followed by those of its own."""
        total = self.spans[-1].stop
        return [np.r_[: span.start, span.stop : total, span] for span in self.spans]

    def completed(self, values: list[np.ndarray]) -> np.ndarray:
        """Return all the targets' (data sets, columns, samples) columns, with the gaps filled.

        `values` holds each target's (missing, data sets) imputed values.
        """
        columns = np.concatenate([target.columns for target in self.targets])
        columns = np.repeat(columns[None], values[0].shape[1], axis=0)
        for target, span, filled in zip(self.targets, self.spans, values, strict=True):
            columns[:, span, target.missing] = target.encode(filled.T)
        return columns

    @cached_property
    def start(self) -> np.ndarray:
        """All the targets' (chains, columns, samples) columns at the start of the chains."""
        return self.completed([target.starts for target in self.targets])
