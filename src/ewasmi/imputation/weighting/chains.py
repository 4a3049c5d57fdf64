"""Chained equations without any site: many independent chains, which share their fitted conditionals.

The variables are taken from the most complete to the least. A gap that only gaps follow is drawn from the
variables before it, which is exact, so variables that go missing together need no mixing at all. Any other
gap is drawn from all the other variables, sweep after sweep, until the chains forget where they began.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from ewasmi.cohort.cohort import Variable
from ewasmi.imputation.convergence import sweeps_to_forget
from ewasmi.imputation.weighting.conditional import WEAK, Conditional, Training
from ewasmi.imputation.weighting.levels import Levels
from ewasmi.imputation.weighting.numbers import Numbers
from ewasmi.stats.linalg import indicators

_FITTED_CHAINS = 4
_FEWEST_SWEEPS, MOST_SWEEPS = 4, 200
_VALUES_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class Unknown:
    """An incomplete variable, and what predicts it beside the other incomplete ones."""

    variable: Variable
    scale: Callable[[np.ndarray], np.ndarray]
    units: np.ndarray
    """(samples,) from 0. The samples of a unit share one value: they are a person's, or one sample."""
    predictors: np.ndarray
    """(p, samples) the intercept first."""
    groups: np.ndarray
    """(p,) as in `Training`."""

    @cached_property
    def first(self) -> np.ndarray:
        """(units,) the first sample of each."""
        return np.unique(self.units, return_index=True)[1]

    def conditional(self) -> Conditional:
        observed = self.variable.values[~self.variable.missing]
        return Levels(len(self.variable.levels)) if self.variable.levels else Numbers(observed, self.scale)

    def encode(self, values: np.ndarray) -> np.ndarray:
        """(..., width, rows) centred predictors, from (..., rows) values."""
        centre, spread = self._standard
        return (self._columns(values) - centre) / spread

    def _columns(self, values: np.ndarray) -> np.ndarray:
        if levels := len(self.variable.levels):
            return indicators(values, levels, first=int(levels == 2))
        return self.scale(values)[..., None, :]

    @cached_property
    def _standard(self) -> tuple[np.ndarray, float]:
        seen = self._columns(self.variable.values[~self.variable.missing])
        return seen.mean(axis=1, keepdims=True), 1.0 if self.variable.levels else float(seen.std())


class Chains:
    """Run on creation. `values` holds each variable's (chains, samples) completed values."""

    def __init__(
        self, unknowns: list[Unknown], count: int, rng: np.random.Generator, sweeps: int | None
    ) -> None:
        self.unknowns, self.rng = unknowns, rng
        self.values = [np.tile(one.variable.values, (count, 1)) for one in unknowns]
        self.gaps = np.array([one.variable.missing for one in unknowns])
        self.last = np.logical_and.accumulate(self.gaps[::-1])[::-1]
        """(variables, samples) the gaps that only gaps follow."""
        for at, one in enumerate(unknowns):
            self.last[at] = (np.bincount(one.units, ~self.last[at]) == 0)[one.units]
        self.models: dict[tuple[int, bool], Conditional] = {}
        self.autocorrelation = dict.fromkeys((one.variable.name for one in unknowns), 0.0)
        for at in range(len(unknowns)):
            self._redraw(at, self.gaps[at], True, refit=True)
        self.sweeps, wanted = 0, 0 if (self.gaps == self.last).all() else sweeps or _FEWEST_SWEEPS
        while self.sweeps < wanted:
            self.sweeps += 1
            self._sweep(refit=self.sweeps.bit_count() == 1)
            if self.sweeps == _FEWEST_SWEEPS and not sweeps:
                wanted = sweeps_to_forget(self.autocorrelation, 0.05, MOST_SWEEPS)

    def grid(self, at: int, units: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(units, nodes) values and chances of one variable, for units that lack nothing else."""
        last = at == len(self.unknowns) - 1
        return self.models[at, last].grid(self._design(at, last, units, slice(1))[0])

    def _sweep(self, refit: bool) -> None:
        for at, one in enumerate(self.unknowns):
            if (others := self.gaps[at] & ~self.last[at]).any():
                before = one.encode(self.values[at][:, others])
                self._redraw(at, others, False, refit)
                after = one.encode(self.values[at][:, others])
                spread = (before.var(axis=0) + after.var(axis=0)).sum()
                moved = (after - before).var(axis=0).sum()
                self.autocorrelation[one.variable.name] = float(1 - moved / spread) if spread > 1e-9 else 0.0
            if self.last[at].any():
                self._redraw(at, self.last[at], True, refit)

    def _redraw(self, at: int, samples: np.ndarray, in_order: bool, refit: bool) -> None:
        one, count = self.unknowns[at], len(self.values[at])
        if (at, in_order) not in self.models:
            self.models[at, in_order] = one.conditional()
        model = self.models[at, in_order]
        if refit:
            model.fit(self._training(at, in_order))
        units, place = np.unique(one.units[samples], return_inverse=True)
        # Each gap's draws cover its distribution evenly, which lessens their Monte Carlo error.
        ranks = self.rng.permuted(np.tile(np.arange(count)[:, None], len(units)), axis=0)
        points = (ranks + self.rng.uniform(1e-9, 1, ranks.shape)) / count
        width = len(one.predictors) + sum(len(other.variable.levels) + 1 for other in self.unknowns)
        step = max(_VALUES_AT_ONCE // (width * len(place)), 1)
        for chains in (slice(start, start + step) for start in range(0, count, step)):
            design = self._design(at, in_order, units, chains)
            drawn = model.draw(design.reshape(-1, design.shape[2]), points[chains].ravel())
            self.values[at][chains, samples] = drawn.reshape(len(design), -1)[:, place]

    def _training(self, at: int, in_order: bool) -> Training:
        """The units that have the variable. One that lacks a predictor stands for a few chains."""
        one = self.unknowns[at]
        units = np.flatnonzero(~self.gaps[at][one.first])
        design = self._design(at, in_order, units, slice(_FITTED_CHAINS))
        copies = np.where((design != design[0]).any(axis=(0, 2)), len(design), 1)
        chain, unit = np.nonzero(np.arange(len(design))[:, None] < copies)
        groups = np.r_[one.groups, np.full(design.shape[2] - len(one.groups), WEAK)]
        return Training(
            design[chain, unit], groups, one.variable.values[one.first[units[unit]]], 1 / copies[unit]
        )

    def _design(self, at: int, in_order: bool, units: np.ndarray, chains: slice) -> np.ndarray:
        """(chains, units, p) the predictors of one variable, averaged over each of these units."""
        one = self.unknowns[at]
        alone = len(one.first) == len(one.units)
        rows = one.first[units] if alone else np.flatnonzero(np.isin(one.units, units))
        others = [other for other in range(at if in_order else len(self.unknowns)) if other != at]
        parts = [self.unknowns[other].encode(self.values[other][chains, rows]) for other in others]
        shape = len(self.values[at][chains]), len(one.predictors), len(rows)
        design = np.concatenate([np.broadcast_to(one.predictors[:, rows], shape), *parts], axis=1).mT
        if alone:
            return design
        place = units.searchsorted(one.units[rows])
        mean = sparse.csr_array((1 / np.bincount(place)[place], (place, np.arange(len(rows)))))
        return np.array([mean @ own for own in design])
