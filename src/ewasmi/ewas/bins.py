"""The work of a bin: impute, fit and summarise. This and what it imports need numpy alone."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ewasmi.ewas.own_gain import OwnGain
from ewasmi.ewas.regression import WORKING_VALUES, Regression
from ewasmi.ewas.sites import BLOCK_VALUES, Block, Preparation, Reader
from ewasmi.imputation.chains import impute
from ewasmi.imputation.model import ImputationModel
from ewasmi.imputation.predictors import as_predictors
from ewasmi.stats.linalg import quadratic_form
from ewasmi.stats.pooling import total_variance

BINS, FOLDS, BASE, SHARED = range(4)
"""The uses of the seed, each of which has its own random numbers."""


def generator(seed: int, *use: int) -> np.random.Generator:
    return np.random.Generator(np.random.SFC64(np.random.SeedSequence(seed, spawn_key=use)))


@dataclass(frozen=True)
class Plan:
    """All that decides the bins' results, but for the store. A method is a way to make one of these."""

    preparation: Preparation
    rows: np.ndarray
    """The store's row of each site that is tested, bin after bin."""
    bounds: np.ndarray
    """(bins + 1,) where each bin starts in `rows`."""
    regression: Regression
    imputation: ImputationModel | None
    shared: tuple[np.ndarray, ...]
    """Each target's imputations, where one run serves all sites."""
    carried_rows: np.ndarray
    carried: np.ndarray
    """(sites, samples) the sites of those rows, which are in every bin's imputation model."""
    alone: bool
    """Whether each site is imputed without the others of its bin."""
    refine_above: float | None
    """The Wald statistic beyond which a site is imputed again, alone."""
    seed: int
    own_gain: OwnGain | None = None
    """For the sites that are imputed alone."""

    @property
    def bins(self) -> int:
        return len(self.bounds) - 1

    @property
    def imputations(self) -> int:
        return self.imputation.imputations if self.imputation else 1


def read_bins(plan: Plan, read: Reader, bins: range) -> Iterator[tuple[int, Block]]:
    """Each bin's sites, read several bins at a time."""
    size = int(plan.bounds[1]) * len(plan.preparation.columns)
    step = max(BLOCK_VALUES // size, 1)
    for first in range(bins.start, bins.stop, step):
        bounds = plan.bounds[first : min(first + step, bins.stop) + 1].tolist()
        block = plan.preparation.apply(read(plan.rows[bounds[0] : bounds[-1]]))
        for at in range(len(bounds) - 1):
            yield first + at, block[bounds[at] - bounds[0] : bounds[at + 1] - bounds[0]]


def analyse_bins(plan: Plan, read: Reader) -> np.ndarray:
    """The moments of every site, in the order of `plan.rows`."""
    return np.concatenate([analyse_bin(plan, *one) for one in read_bins(plan, read, range(plan.bins))])


def analyse_bin(plan: Plan, index: int, block: Block) -> np.ndarray:
    """The moments of one bin's sites, which depend on the plan and the bin alone."""
    rng = generator(plan.seed, BINS, index)
    if plan.alone:
        return _each_alone(plan, block, rng)
    moments = plan.regression.fit(block, impute_bin(plan, index, block, rng))
    if plan.refine_above is not None:
        total = total_variance(moments["within"], moments["between"], plan.imputations)
        promising = quadratic_form(moments["estimate"], total) > plan.refine_above
        if promising.any():
            moments[promising] = _each_alone(plan, block[promising], rng)
            moments["refined"] = promising
    return moments


def impute_bin(plan: Plan, index: int, block: Block, rng: np.random.Generator) -> list[np.ndarray]:
    """Each target's (1, missing, imputations) values."""
    if plan.imputation is None or plan.shared:
        return list(plan.shared)
    varying = block if block.unit.all() else block[block.unit > 0]
    sites = as_predictors(plan.imputation, varying.values, varying.present)
    if len(plan.carried):
        own = plan.rows[plan.bounds[index] : plan.bounds[index + 1]]
        sites = np.concatenate([plan.carried[~np.isin(plan.carried_rows, own)], sites])
    return impute(plan.imputation, sites[None], rng)


def _each_alone(plan: Plan, block: Block, rng: np.random.Generator) -> np.ndarray:
    assert plan.imputation
    per_site = max(plan.regression.partial.size * plan.imputations * 4, plan.imputation.start.size)
    step = max(WORKING_VALUES // per_site, 1)
    found = []
    for start in range(0, len(block.unit), step):
        part = block[start : start + step]
        sites = as_predictors(plan.imputation, part.values, part.present)
        moments = plan.regression.fit(part, impute(plan.imputation, sites[:, None], rng))
        found.append(plan.own_gain.taken_back(moments, sites, plan.imputations) if plan.own_gain else moments)
    return np.concatenate(found)
