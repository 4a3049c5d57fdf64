"""The work of a bin: impute, fit and summarise. This and what it imports need numpy alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ewasmi.ewas.sites import Block, Preparation, Reader
from ewasmi.ewas.tails import Tails
from ewasmi.model.fitters.protocol import Fitter
from ewasmi.stats.moments import CONSTANT, FITTED, LOW_CALL_RATE, TOO_FEW, rescale

BINS, FOLDS, BASE, SHARED, ALONE, CHAINS = range(6)
"""The uses of the seed, each of which has its own random numbers."""
_VALUES_AT_ONCE = 1_500_000


def generator(seed: int, *use: int) -> np.random.Generator:
    """Return the random numbers for one use of the seed, such as (BINS, a bin's index)."""
    return np.random.Generator(np.random.SFC64(np.random.SeedSequence(seed, spawn_key=use)))


class Engine(Protocol):
    """How a method gets from sites to their moments."""

    @property
    def samples(self) -> np.ndarray:
        """The indices of the cohort's samples that are analysed."""

    @property
    def fitter(self) -> Fitter: ...

    @property
    def imputations(self) -> int: ...

    def load(self, sites: int) -> int:
        """Return how many numbers a bin of this many sites needs in memory, apart from the sites' values."""

    def analyse(self, plan: Plan, bins: range, block: Block, wanted: np.ndarray) -> np.ndarray:
        """Return the (sites,) moments of these bins' standardised values, at least where `wanted` is true."""

    def shown(self, plan: Plan, read: Reader) -> tuple[dict[str, np.ndarray], dict[str, dict[str, float]]]:
        """Return each variable's (imputations, missing samples) draws for the report, and their mixing."""


@dataclass(frozen=True)
class Plan:
    """All that decides the bins' results, but for the store. A method is a way to make one of these."""

    preparation: Preparation
    rows: np.ndarray
    """The store's row of each site that is tested, bin after bin."""
    bounds: np.ndarray
    """(bins + 1,) where each bin starts in `rows`."""
    engine: Engine
    tails: Tails | None
    """None under `tails: normal`."""
    contrasts: np.ndarray
    """(terms and contrasts, terms) the weights of what is reported."""
    observed: np.ndarray
    """(samples,) whether each one's exposure is known."""
    call_rate: float
    """The share of samples in which a site needs a value."""

    @property
    def bins(self) -> int:
        return len(self.bounds) - 1

    @property
    def imputations(self) -> int:
        """The m of Rubin's rules: 1 if nothing is imputed, and UNLIMITED for weighted completions."""
        return self.engine.imputations

    def span(self, batch: range, first: int, last: int) -> slice:
        """Return where the bins from `first` to `last` lie among the sites of their batch."""
        return slice(*(self.bounds[[first, last + 1]] - self.bounds[batch.start]))


def read_batches(plan: Plan, read: Reader, bins: range) -> Iterator[tuple[range, Block]]:
    """Yield these bins in batches that are small enough for memory, each with the block of its sites."""
    size = int(plan.bounds[1])
    per_site = len(plan.observed) + 4 * plan.contrasts.size  # Its values, and its covariance matrices.
    step = max(_VALUES_AT_ONCE // (size * per_site + plan.engine.load(size)), 1)
    for first in range(bins.start, bins.stop, step):
        batch = range(first, min(first + step, bins.stop))
        yield batch, plan.preparation.apply(read(plan.rows[plan.bounds[first] : plan.bounds[batch.stop]]))


def read_bins(plan: Plan, read: Reader, bins: range) -> Iterator[tuple[int, Block]]:
    """Yield each bin's index, with the block of its sites."""
    for batch, block in read_batches(plan, read, bins):
        yield from ((index, block[plan.span(batch, index, index)]) for index in batch)


def analyse_bins(plan: Plan, read: Reader) -> np.ndarray:
    """Return the (sites,) moments of every site, in the order of `plan.rows`."""
    return np.concatenate([analyse_batch(plan, *one) for one in read_batches(plan, read, range(plan.bins))])


def analyse_batch(plan: Plan, batch: range, block: Block) -> np.ndarray:
    """Return the (sites,) moments of some adjacent bins. A bin's do not depend on the rest of its batch."""
    samples, gappy = plan.engine.samples, np.flatnonzero(block.gaps)
    n, n_observed = (
        np.full(len(block.unit), count) for count in (len(samples), plan.observed[samples].sum())
    )
    present = block.present[gappy].take(samples, axis=1)
    n[gappy], n_observed[gappy] = present.sum(axis=1), (present & plan.observed[samples]).sum(axis=1)
    note = np.where(n < 3, TOO_FEW, np.where(block.unit > 0, FITTED, CONSTANT))
    note[1 - block.gaps / len(plan.observed) < plan.call_rate - 1e-12] = LOW_CALL_RATE

    moments = plan.engine.analyse(plan, batch, block, note == FITTED)
    moments["note"] = np.where(note == FITTED, moments["note"], note)
    if plan.tails:
        plan.tails.correct(moments, block, plan.contrasts, plan.imputations)
    rescale(moments, np.where(block.unit > 0, block.unit, 1) ** plan.engine.fitter.power)
    moments["n"], moments["n_observed"] = n, n_observed
    return moments
