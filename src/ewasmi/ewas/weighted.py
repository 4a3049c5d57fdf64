"""The engine of the default method, and of those that impute nothing."""

from dataclasses import dataclass, replace

import numpy as np

from ewasmi.ewas.bins import Plan
from ewasmi.ewas.sites import Block, Reader
from ewasmi.ewas.turns import Turns
from ewasmi.imputation.weighting.between import Weighting, taken_back
from ewasmi.imputation.weighting.protocol import SiteModel
from ewasmi.model.fitters.protocol import Batch, Fitter
from ewasmi.stats.moments import FITTED, NOT_ESTIMABLE, UNLIMITED, blank, variances


@dataclass(frozen=True)
class Weighted:
    """An `Engine` that fits each site once, to the stack of all completions, weighted by their chances."""

    turns: Turns
    fitter: Fitter
    model: SiteModel
    weighting: Weighting | None
    """None if no sample is incomplete."""
    own_gain: bool
    """Whether the exposure has gaps, so that a site predicts it; see `taken_back`."""
    imputed: dict[str, np.ndarray]
    mixing: dict[str, dict[str, float]]
    """These two are what `shown` returns."""

    @property
    def samples(self) -> np.ndarray:
        return self.turns.samples

    @property
    def imputations(self) -> int:
        return UNLIMITED if self.weighting else 1

    def load(self, sites: int) -> int:
        return 0

    def shown(self, plan: Plan, read: Reader) -> tuple[dict[str, np.ndarray], dict[str, dict[str, float]]]:
        return self.imputed, self.mixing

    def analyse(self, plan: Plan, bins: range, block: Block, wanted: np.ndarray) -> np.ndarray:
        moments = blank(len(wanted), plan.contrasts)
        for sites, batch in self.turns.of(block, np.flatnonzero(wanted)):
            moments[sites] = self._moments(batch, plan.contrasts)
        return moments

    def _moments(self, batch: Batch, contrasts: np.ndarray) -> np.ndarray:
        """Weight the completions, fit, add the between variance, and return the (sites,) moments."""
        if not self.weighting:
            return self.fitter.fit(batch).moments(contrasts, 0.0)
        evidence = self.model.evidence(batch)
        batch = replace(batch, chances=self.weighting.chances(evidence, batch))
        fit = self.fitter.fit(batch)
        between, chance = self.weighting.between(evidence, batch, fit.influence)
        if self.own_gain and evidence.linear is not None:
            between += taken_back(fit.estimate, fit.errors.covariance + between, *evidence.linear())
        moments = fit.moments(contrasts, between)
        moments["chance"] = variances(contrasts, chance)
        if batch.present is not None:  # A site's gaps may leave a level with imputed values alone.
            within = variances(contrasts, fit.errors.covariance)
            guessed = (variances(contrasts, between) > 1e4 * within).any(axis=1)
            moments["note"][guessed & (fit.note == FITTED)] = NOT_ESTIMABLE
        return moments
