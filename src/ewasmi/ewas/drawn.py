"""The engines of the paper's methods, which draw data sets for each bin, for each site or for all sites.

Each class implements `bins.Engine`.
"""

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
    """What the three engines share. They differ in which sites an imputation model holds."""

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
        """Return the number of working values that a bin of this many sites needs."""
        columns, rows = self.data_sets.partial.shape
        values = columns * (sites + rows) * self.imputations + self.model.fixed.size + self.model.start.size
        # Chained equations make many small numpy calls. A batch of twice as many bins spreads that overhead.
        return values // (2 if self.model.chains > 1 else 1)

    def impute(self, plan: Plan, bins: list[int], block: Block, rng: Random) -> list[np.ndarray]:
        """Return a (groups, missing samples, imputations) array of imputed values for each target.

        A group is a set of sites that share an imputation model. The models of one call must be of equal
        size.
        """
        raise NotImplementedError

    def shown(self, plan: Plan, read: Reader) -> tuple[dict[str, np.ndarray], dict[str, dict[str, float]]]:
        """Return the first bin's imputed values and its convergence diagnostics, each by variable.

        The values are (imputations, missing samples). With only one target there are no diagnostics.
        """
        [(_, block)] = read_bins(plan, read, range(1))
        model = self.model
        draws = self.impute(plan, [0], block, generator(self.seed, BINS, 0))
        imputed, mixing = {}, {}
        for target, values in zip(model.targets, draws, strict=True):
            imputed[target.name] = values[0].T
            if len(model.targets) > 1:
                mixing[target.name] = {
                    "r_hat": convergence.r_hat(target, values[0], model.chains),
                    "autocorrelation": convergence.autocorrelation(target, values[0], model.chains),
                }
        return imputed, mixing


@dataclass(frozen=True)
class OneRun(_Drawn):
    """The engine in which one set of imputations, drawn when the plan is made, serves all the sites."""

    values: tuple[np.ndarray, ...]
    """Each target's (1, missing samples, imputations) imputed values."""

    def impute(self, plan: Plan, bins: list[int], block: Block, rng: Random) -> list[np.ndarray]:
        return list(self.values)

    def analyse(self, plan: Plan, bins: range, block: Block, wanted: np.ndarray) -> np.ndarray:
        by_bin = (block[plan.span(bins, index, index)] for index in bins)
        return np.concatenate(
            [self.data_sets.fit(sites, list(self.values), plan.contrasts) for sites in by_bin]
        )


@dataclass(frozen=True)
class RunPerBin(_Drawn):
    """The engine in which each bin has an imputation model, with the bin's sites as predictors."""

    carried_rows: np.ndarray
    """The store's rows of the carried sites: those that `wu_bins` puts in every bin's model."""
    carried: np.ndarray
    """(carried sites, samples) their values as predictors. The last bin tests these sites."""

    def impute(self, plan: Plan, bins: list[int], block: Block, rng: Random) -> list[np.ndarray]:
        varying = block if block.unit.all() else block[block.unit > 0]
        shape = len(bins), len(varying.unit) // len(bins), varying.values.shape[1]
        sites = as_predictors(self.model, varying.values.reshape(shape), varying.present.reshape(shape))
        if len(self.carried):
            bin_rows = plan.rows[plan.bounds[bins[0]] : plan.bounds[bins[0] + 1]]
            carried = self.carried[~np.isin(self.carried_rows, bin_rows)]
            sites = np.concatenate([np.broadcast_to(carried, (len(bins), *carried.shape)), sites], axis=1)
        return impute(self.model, sites, rng)

    def analyse(self, plan: Plan, bins: range, block: Block, wanted: np.ndarray) -> np.ndarray:
        def shape(index: int) -> tuple[int, ...]:
            """Return a key that is equal for bins whose imputation models are of the same size."""
            unit = block.unit[plan.span(bins, index, index)]
            # The last bin may hold the carried sites, which are not added to its model a second time.
            return len(unit), int(np.count_nonzero(unit)), index == plan.bins - 1

        parts = []
        for _, group in groupby(bins, shape):
            alike = list(group)
            sites = block[plan.span(bins, alike[0], alike[-1])]
            streams = Streams([generator(self.seed, BINS, index) for index in alike])
            parts.append(self.data_sets.fit(sites, self.impute(plan, alike, sites, streams), plan.contrasts))
        return np.concatenate(parts)


@dataclass(frozen=True)
class RunPerSite(_Drawn):
    """The engine in which each site has an imputation model of its own."""

    def impute(self, plan: Plan, bins: list[int], block: Block, rng: Random) -> list[np.ndarray]:
        sites = as_predictors(self.model, block.values[:, None], block.present[:, None])
        return impute(self.model, sites, rng)

    def analyse(self, plan: Plan, bins: range, block: Block, wanted: np.ndarray) -> np.ndarray:
        places = range(plan.bounds[bins.start], plan.bounds[bins.stop])
        step = max(1_500_000 // self.load(1), 1)
        parts = []
        for some in (slice(start, start + step) for start in range(0, len(places), step)):
            streams = Streams([generator(self.seed, ALONE, place) for place in places[some]])
            imputations = self.impute(plan, [], block[some], streams)
            parts.append(self.data_sets.fit(block[some], imputations, plan.contrasts))
        return np.concatenate(parts)
