"""Joint draws of the incomplete variables from the covariate model, by chained equations.

Many independent chains run side by side, and share one fitted model for each variable. The tested site plays
no part, so this is done once for an analysis.

The variables are ordered from the most complete to the least. If a sample lacks a variable and all the later
ones (a monotone pattern), the value is drawn given the earlier variables alone. That is exact, and needs no
iteration. Any other missing value is drawn given all the other variables, sweep after sweep, until the draws
no longer depend on the starting values.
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
"""The number of chains whose imputed predictors are used when a variable's model is fitted."""
_FEWEST_SWEEPS, MOST_SWEEPS = 4, 200
_VALUES_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class Unknown:
    """An incomplete variable, with its complete predictors. The other incomplete ones also predict it."""

    variable: Variable
    scale: Callable[[np.ndarray], np.ndarray]
    """The transformation, such as a logarithm, on which a continuous variable is modelled."""
    units: np.ndarray
    """(samples,) each sample's unit, numbered from 0. The samples of a unit share one value. A unit is a
    cluster if the variable is constant within clusters, and otherwise a single sample."""
    predictors: np.ndarray
    """(p, samples) the complete predictors, with the intercept first."""
    groups: np.ndarray
    """(p,) each predictor's penalty group; see `Training.groups`."""

    @cached_property
    def first(self) -> np.ndarray:
        """The (units,) index of each unit's first sample."""
        return np.unique(self.units, return_index=True)[1]

    def conditional(self) -> Conditional:
        """Return a new, unfitted model of the kind that suits this variable."""
        observed = self.variable.values[~self.variable.missing]
        return Levels(len(self.variable.levels)) if self.variable.levels else Numbers(observed, self.scale)

    def encode(self, values: np.ndarray) -> np.ndarray:
        """Turn (..., rows) values into (..., width, rows) centred columns, to predict other variables."""
        centre, spread = self._standard
        return (self._columns(values) - centre) / spread

    def _columns(self, values: np.ndarray) -> np.ndarray:
        if levels := len(self.variable.levels):
            return indicators(values, levels, first=int(levels == 2))
        return self.scale(values)[..., None, :]

    @cached_property
    def _standard(self) -> tuple[np.ndarray, float]:
        """The (width, 1) means of the observed columns, and their SD, which is taken as 1 for indicators."""
        seen = self._columns(self.variable.values[~self.variable.missing])
        return seen.mean(axis=1, keepdims=True), 1.0 if self.variable.levels else float(seen.std())


class Chains:
    """The chains, which are run to the end on creation.

    Parameters
    ----------
    unknowns
        The incomplete variables, the most complete first.
    count
        The number of chains.
    sweeps
        The number of sweeps; None to choose it from the autocorrelation of the first few.

    Attributes
    ----------
    values
        For each variable, its (chains, samples) values with the gaps filled.
    gaps
        (variables, samples) true where a value is missing.
    autocorrelation
        For each variable, the correlation between its draws in the last two sweeps.
    sweeps
        The number of sweeps that were run; 0 if every pattern is monotone.
    """

    def __init__(
        self, unknowns: list[Unknown], count: int, rng: np.random.Generator, sweeps: int | None
    ) -> None:
        self.unknowns, self.rng = unknowns, rng
        self.values = [np.tile(unknown.variable.values, (count, 1)) for unknown in unknowns]
        self.gaps = np.array([unknown.variable.missing for unknown in unknowns])
        self.last = np.logical_and.accumulate(self.gaps[::-1])[::-1]
        """(variables, samples) the monotone gaps: the sample also lacks every later variable."""
        for at, unknown in enumerate(unknowns):
            self.last[at] = (np.bincount(unknown.units, ~self.last[at]) == 0)[unknown.units]
        self.models: dict[tuple[int, bool], Conditional] = {}
        self.autocorrelation = dict.fromkeys((unknown.variable.name for unknown in unknowns), 0.0)
        for at in range(len(unknowns)):
            self._redraw(at, self.gaps[at], True, refit=True)
        self.sweeps, wanted = 0, 0 if (self.gaps == self.last).all() else sweeps or _FEWEST_SWEEPS
        while self.sweeps < wanted:
            self.sweeps += 1
            self._sweep(refit=self.sweeps.bit_count() == 1)  # In sweeps 1, 2, 4, 8 and so on.
            if self.sweeps == _FEWEST_SWEEPS and not sweeps:
                wanted = sweeps_to_forget(self.autocorrelation, 0.05, MOST_SWEEPS)

    def grid(self, at: int, units: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the whole distribution of variable `at`, for units that lack no other variable.

        Returns
        -------
        values, probabilities
            Each (units, nodes).
        """
        last = at == len(self.unknowns) - 1
        return self.models[at, last].grid(self._design(at, last, units, slice(1))[0])

    def _sweep(self, refit: bool) -> None:
        """Redraw every missing value once, and record each variable's autocorrelation."""
        for at, unknown in enumerate(self.unknowns):
            if (iterated := self.gaps[at] & ~self.last[at]).any():
                before = unknown.encode(self.values[at][:, iterated])
                self._redraw(at, iterated, False, refit)
                after = unknown.encode(self.values[at][:, iterated])
                spread = (before.var(axis=0) + after.var(axis=0)).sum()
                moved = (after - before).var(axis=0).sum()
                correlation = float(1 - moved / spread) if spread > 1e-9 else 0.0
                self.autocorrelation[unknown.variable.name] = correlation
            if self.last[at].any():
                self._redraw(at, self.last[at], True, refit)

    def _redraw(self, at: int, samples: np.ndarray, monotone: bool, refit: bool) -> None:
        """Draw variable `at` anew in every chain, for the samples of a (samples,) mask.

        If `monotone`, only the earlier variables predict it. If `refit`, its model is first fitted again.
        """
        unknown, count = self.unknowns[at], len(self.values[at])
        if (at, monotone) not in self.models:
            self.models[at, monotone] = unknown.conditional()
        model = self.models[at, monotone]
        if refit:
            model.fit(self._training(at, monotone))
        units, place = np.unique(unknown.units[samples], return_inverse=True)
        # Each gap's draws are stratified over the chains, which lowers their Monte Carlo error.
        ranks = self.rng.permuted(np.tile(np.arange(count)[:, None], len(units)), axis=0)
        quantiles = (ranks + self.rng.uniform(1e-9, 1, ranks.shape)) / count
        width = len(unknown.predictors) + sum(len(other.variable.levels) + 1 for other in self.unknowns)
        step = max(_VALUES_AT_ONCE // (width * len(place)), 1)
        for chains in (slice(start, start + step) for start in range(0, count, step)):
            design = self._design(at, monotone, units, chains)
            drawn = model.draw(design.reshape(-1, design.shape[2]), quantiles[chains].ravel())
            self.values[at][chains, samples] = drawn.reshape(len(design), -1)[:, place]

    def _training(self, at: int, monotone: bool) -> Training:
        """Return the data to fit variable `at` to: the units in which it is observed.

        A unit with an imputed predictor appears once for each of a few chains, with weights that sum to 1.
        """
        unknown = self.unknowns[at]
        units = np.flatnonzero(~self.gaps[at][unknown.first])
        design = self._design(at, monotone, units, slice(_FITTED_CHAINS))
        copies = np.where((design != design[0]).any(axis=(0, 2)), len(design), 1)
        chain, unit = np.nonzero(np.arange(len(design))[:, None] < copies)
        groups = np.r_[unknown.groups, np.full(design.shape[2] - len(unknown.groups), WEAK)]
        return Training(
            design[chain, unit], groups, unknown.variable.values[unknown.first[units[unit]]], 1 / copies[unit]
        )

    def _design(self, at: int, monotone: bool, units: np.ndarray, chains: slice) -> np.ndarray:
        """Return the (chains, units, p) predictors of variable `at`, averaged over each unit's samples."""
        unknown = self.unknowns[at]
        single_samples = len(unknown.first) == len(unknown.units)
        rows = unknown.first[units] if single_samples else np.flatnonzero(np.isin(unknown.units, units))
        others = [other for other in range(at if monotone else len(self.unknowns)) if other != at]
        parts = [self.unknowns[other].encode(self.values[other][chains, rows]) for other in others]
        shape = len(self.values[at][chains]), len(unknown.predictors), len(rows)
        design = np.concatenate([np.broadcast_to(unknown.predictors[:, rows], shape), *parts], axis=1).mT
        if single_samples:
            return design
        place = units.searchsorted(unknown.units[rows])
        mean = sparse.csr_array((1 / np.bincount(place)[place], (place, np.arange(len(rows)))))
        return np.array([mean @ of_chain for of_chain in design])
