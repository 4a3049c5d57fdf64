"""The engine of the paper's methods: data sets are drawn for each bin, each site or all sites."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np

from ewasmi.ewas.bins import ALONE, BINS, Plan, generator, read_bins
from ewasmi.ewas.data_sets import DataSets
from ewasmi.ewas.sites import Block, Reader
from ewasmi.imputation import convergence
from ewasmi.imputation.chains import impute
from ewasmi.imputation.model import ImputationModel
from ewasmi.imputation.predictors import as_predictors
from ewasmi.imputation.streams import Random, Streams
from ewasmi.model.fitters.protocol import Fitter


@dataclass(frozen=True)
class _Drawn:
    data_sets: DataSets
    model: ImputationModel
    seed: int

    @property
    def samples(self) -> np.ndarray:
        return self.data_sets.samples

    @property
    def fitter(self) -> Fitter:
        return self.data_sets.fitter

    @property
    def imputations(self) -> int:
        return self.model.imputations

    def load(self, sites: int) -> int:
        columns, rows = self.data_sets.partial.shape
        values = columns * (sites + rows) * self.imputations + self.model.fixed.size + self.model.start.size
        # Chains make many small calls, which more bins should share.
        return values // (2 if self.model.chains > 1 else 1)

    def impute(self, plan: Plan, bins: list[int], block: Block, rng: Random) -> list[np.ndarray]:
        """Each target's (groups, missing, imputations) values, for bins whose models are of one size."""
        raise NotImplementedError

    def shown(self, plan: Plan, read: Reader) -> tuple[dict[str, np.ndarray], dict[str, dict[str, float]]]:
        [(_, block)], model = read_bins(plan, read, range(1)), self.model
        imputed, mixing = {}, {}
        for target, values in zip(
            model.targets, self.impute(plan, [0], block, generator(self.seed, BINS, 0)), strict=True
        ):
            imputed[target.name] = values[0].T
            if len(model.targets) > 1:
                mixing[target.name] = {
                    "r_hat": convergence.r_hat(target, values[0], model.chains),
                    "autocorrelation": convergence.autocorrelation(target, values[0], model.chains),
                }
        return imputed, mixing


@dataclass(frozen=True)
class OneRun(_Drawn):
    """One run of imputations serves all sites."""

    values: tuple[np.ndarray, ...]

    def impute(self, plan: Plan, bins: list[int], block: Block, rng: Random) -> list[np.ndarray]:
        return list(self.values)

    def analyse(self, plan: Plan, bins: range, block: Block, wanted: np.ndarray) -> np.ndarray:
        each = (block[plan.span(bins, index, index)] for index in bins)
        return np.concatenate([self.data_sets.fit(own, list(self.values), plan.contrasts) for own in each])


@dataclass(frozen=True)
class RunPerBin(_Drawn):
    """A bin's imputation model holds its sites."""

    carried_rows: np.ndarray
    carried: np.ndarray
    """(sites, samples) the sites of those rows, which are in every bin's model."""

    def impute(self, plan: Plan, bins: list[int], block: Block, rng: Random) -> list[np.ndarray]:
        varying = block if block.unit.all() else block[block.unit > 0]
        shape = len(bins), len(varying.unit) // len(bins), varying.values.shape[1]
        sites = as_predictors(self.model, varying.values.reshape(shape), varying.present.reshape(shape))
        if len(self.carried):
            own = plan.rows[plan.bounds[bins[0]] : plan.bounds[bins[0] + 1]]
            carried = self.carried[~np.isin(self.carried_rows, own)]
            sites = np.concatenate([np.broadcast_to(carried, (len(bins), *carried.shape)), sites], axis=1)
        return impute(self.model, sites, rng)

    def analyse(self, plan: Plan, bins: range, block: Block, wanted: np.ndarray) -> np.ndarray:
        def shape(index: int) -> tuple[int, ...]:
            unit = block.unit[plan.span(bins, index, index)]
            return len(unit), int(np.count_nonzero(unit)), index == plan.bins - 1  # The last has the carried.

        parts = []
        for _, group in groupby(bins, shape):
            alike = list(group)
            sites = block[plan.span(bins, alike[0], alike[-1])]
            streams = Streams([generator(self.seed, BINS, index) for index in alike])
            parts.append(self.data_sets.fit(sites, self.impute(plan, alike, sites, streams), plan.contrasts))
        return np.concatenate(parts)


@dataclass(frozen=True)
class RunPerSite(_Drawn):
    """Each site has an imputation model of its own."""

    def impute(self, plan: Plan, bins: list[int], block: Block, rng: Random) -> list[np.ndarray]:
        return impute(
            self.model, as_predictors(self.model, block.values[:, None], block.present[:, None]), rng
        )

    def analyse(self, plan: Plan, bins: range, block: Block, wanted: np.ndarray) -> np.ndarray:
        places, step = (
            range(plan.bounds[bins.start], plan.bounds[bins.stop]),
            max(1_500_000 // self.load(1), 1),
        )
        parts = []
        for some in (slice(start, start + step) for start in range(0, len(places), step)):
            streams = Streams([generator(self.seed, ALONE, place) for place in places[some]])
            parts.append(
                self.data_sets.fit(block[some], self.impute(plan, [], block[some], streams), plan.contrasts)
            )
        return np.concatenate(parts)
