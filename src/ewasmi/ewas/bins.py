"""The work of a bin: impute, fit and summarise. This and what it imports need numpy alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from ewasmi.ewas.own_gain import OwnGain
from ewasmi.ewas.regression import Regression
from ewasmi.ewas.sites import Block, Preparation, Reader
from ewasmi.imputation.chains import impute
from ewasmi.imputation.model import ImputationModel
from ewasmi.imputation.predictors import as_predictors
from ewasmi.imputation.streams import Random, Streams
from ewasmi.stats.linalg import WORKING_VALUES, quadratic_form
from ewasmi.stats.moments import blank
from ewasmi.stats.pooling import total_variance

BINS, FOLDS, BASE, SHARED, ALONE = range(5)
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

    def blank(self) -> np.ndarray:
        """Moments to fill in, one record for each of `rows`."""
        return blank(len(self.rows), self.regression.terms)


def read_batches(plan: Plan, read: Reader, bins: range) -> Iterator[tuple[range, Block]]:
    """The sites of these bins, a few bins at a time."""
    step = _at_once(plan, int(plan.bounds[1]))
    for first in range(bins.start, bins.stop, step):
        batch = range(first, min(first + step, bins.stop))
        yield batch, plan.preparation.apply(read(plan.rows[plan.bounds[first] : plan.bounds[batch.stop]]))


def read_bins(plan: Plan, read: Reader, bins: range) -> Iterator[tuple[int, Block]]:
    """Each bin's sites."""
    for batch, block in read_batches(plan, read, bins):
        yield from ((index, block[_span(plan, batch, index, index)]) for index in batch)


def analyse_bins(plan: Plan, read: Reader) -> np.ndarray:
    """The moments of every site, in the order of `plan.rows`."""
    return np.concatenate([analyse_batch(plan, *one) for one in read_batches(plan, read, range(plan.bins))])


def analyse_batch(plan: Plan, batch: range, block: Block) -> np.ndarray:
    """The moments of some adjacent bins. Each depends on the plan and itself alone, not on the batch."""
    places = np.arange(plan.bounds[batch.start], plan.bounds[batch.stop])
    if plan.alone:
        return _each_alone(plan, places, block)

    def shape(index: int) -> tuple[int, ...]:
        if plan.imputation is None or plan.shared:  # Bins with one design would merge, and round otherwise.
            return (index,)
        unit = block.unit[_span(plan, batch, index, index)]
        # The last bin holds any carried sites.
        return len(unit), int(np.count_nonzero(unit)), index == plan.bins - 1

    parts = []
    for _, group in groupby(batch, shape):
        alike = list(group)
        sites = block[_span(plan, batch, alike[0], alike[-1])]
        streams = Streams([generator(plan.seed, BINS, index) for index in alike])
        parts.append(plan.regression.fit(sites, _impute_alike(plan, alike, sites, streams)))
    moments = np.concatenate(parts)
    if plan.refine_above is not None:
        total = total_variance(moments["within"], moments["between"], plan.imputations)
        promising = quadratic_form(moments["estimate"], total) > plan.refine_above
        if promising.any():
            moments[promising] = _each_alone(plan, places[promising], block[promising])
            moments["refined"] = promising
    return moments


def impute_bin(plan: Plan, index: int, block: Block, rng: np.random.Generator) -> list[np.ndarray]:
    """Each target's (1, missing, imputations) values."""
    return _impute_alike(plan, [index], block, rng)


def _at_once(plan: Plan, sites: int) -> int:
    """How many groups of this many sites to take together."""
    regression, model = plan.regression, plan.imputation
    values = sites * len(plan.preparation.columns)
    values += len(regression.known) * (sites + len(regression.rows)) * plan.imputations
    if model:
        values += model.fixed.size + model.start.size + plan.carried.size
    # Sharing the many small calls is worth leaving the cache, and chains make more of them.
    return max(WORKING_VALUES * (6 if model and model.chains > 1 else 3) // values, 1)


def _span(plan: Plan, batch: range, first: int, last: int) -> slice:
    """Where these bins lie in their batch's block."""
    return slice(*(plan.bounds[[first, last + 1]] - plan.bounds[batch.start]))


def _impute_alike(plan: Plan, bins: list[int], block: Block, rng: Random) -> list[np.ndarray]:
    """Each target's (bins, missing, imputations) values, for bins whose models are of one size."""
    if plan.imputation is None or plan.shared:
        return list(plan.shared)
    varying = block if block.unit.all() else block[block.unit > 0]
    shape = len(bins), len(varying.unit) // len(bins), varying.values.shape[1]
    sites = as_predictors(plan.imputation, varying.values.reshape(shape), varying.present.reshape(shape))
    if len(plan.carried):
        own = plan.rows[plan.bounds[bins[0]] : plan.bounds[bins[0] + 1]]
        carried = plan.carried[~np.isin(plan.carried_rows, own)]
        sites = np.concatenate([np.broadcast_to(carried, (len(bins), *carried.shape)), sites], axis=1)
    return impute(plan.imputation, sites, rng)


def _each_alone(plan: Plan, places: np.ndarray, block: Block) -> np.ndarray:
    """The moments of the sites at these places of `plan.rows`, each with an imputation run of its own."""
    assert plan.imputation
    step = _at_once(plan, 1)
    found = []
    for start in range(0, len(places), step):
        part = block[start : start + step]
        streams = Streams([generator(plan.seed, ALONE, at) for at in places[start : start + step].tolist()])
        sites = as_predictors(plan.imputation, part.values[:, None], part.present[:, None])
        moments = plan.regression.fit(part, impute(plan.imputation, sites, streams))
        found.append(plan.own_gain.taken_back(moments, sites, plan.imputations) if plan.own_gain else moments)
    return np.concatenate(found)
