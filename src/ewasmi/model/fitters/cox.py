"""Cox's partial likelihood, with Efron's (1977) rule for tied times, as in R's `coxph`."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from ewasmi.model.fitters.likelihood import Working
from ewasmi.model.fitters.protocol import Batch
from ewasmi.stats.linalg import cross


@dataclass(frozen=True)
class Cox:
    outcome: np.ndarray
    """(samples, 1) 1 for an event."""
    times: np.ndarray
    """(samples,)"""
    dispersed: ClassVar[bool] = False

    @cached_property
    def places(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The samples, latest first and events last among ties; the events' places in that order; and for
        each event, the first of the events tied with it, and the one after the last."""
        order = np.lexsort((self.outcome[:, 0], -self.times))
        events = np.flatnonzero(self.outcome[order, 0])
        times = -self.times[order[events]]
        return order, events, times.searchsorted(times), times.searchsorted(times, "right")

    def working(self, batch: Batch, predictor: np.ndarray) -> Working:
        order, events, first, stop = self.places
        seen = np.ones((len(events), 1)) if batch.present is None else batch.present[order[events]]
        before = np.cumsum(seen, axis=0) - seen
        sets = _RiskSets(
            self, (before - before[first]) / np.maximum((before + seen)[stop - 1] - before[first], 1)
        )
        stack, hazard = batch.stack, np.exp(np.clip(predictor, -100, 100))
        risks = hazard * batch.weights
        totals = stack.collect(risks)
        steps = seen / np.maximum(sets.sums(totals), 1e-100)
        expected = stack.spread(sets.accumulated(steps))

        columns = np.empty((stack.width + 1, *batch.values.shape))
        f = stack.basis.shape[1]
        columns[:f], columns[-1] = stack.basis.T[..., None] * totals, batch.values * totals
        columns[f:-1] = stack.sums(risks).swapaxes(0, 1)
        residuals = stack.spread(self.outcome) - hazard * expected
        return _CoxWorking(
            residuals, risks * expected, batch, sets, hazard, steps, sets.sums(columns) * steps
        )


@dataclass(frozen=True)
class _RiskSets:
    cox: Cox
    gone: np.ndarray
    """(events, sites or 1) the share of its tied events that has left each event's risk set."""

    def sums(self, samples: np.ndarray) -> np.ndarray:
        """(..., events, sites) over each risk set, of (..., samples, sites)."""
        order, events, first, stop = self.cox.places
        running = np.cumulative_sum(samples.take(order, axis=-2), axis=-2, include_initial=True)
        whole, untied = running.take(events[stop - 1] + 1, axis=-2), running.take(events[first], axis=-2)
        return whole - self.gone * (whole - untied)

    def accumulated(self, steps: np.ndarray) -> np.ndarray:
        """(samples, sites) the sum of (events, sites) steps over the risk sets that hold each sample."""
        order, events, first, stop = self.cox.places
        ties, ends = np.unique(first), np.zeros((len(order) + 1, max(steps.shape[1], self.gone.shape[1])))
        ends[events[stop[ties] - 1] + 1] += np.add.reduceat(steps * (1 - self.gone), ties)
        ends[events[ties]] += np.add.reduceat(steps * self.gone, ties)
        return np.cumsum(ends[:0:-1], axis=0)[len(order) - 1 - np.argsort(order)]


@dataclass(frozen=True)
class _CoxWorking(Working):
    batch: Batch
    sets: _RiskSets
    hazard: np.ndarray
    steps: np.ndarray
    """(events, sites) of the baseline hazard."""
    means: np.ndarray
    """(p + 1, events, sites) of the columns in each risk set."""

    def shared(self) -> np.ndarray:
        return cross(self.means, self.means)

    def influence(self, levers: np.ndarray, inverse: np.ndarray, first: int) -> np.ndarray:
        """A completion also changes the means of the risk sets that hold it (Lin and Wei 1989)."""
        centres = self.sets.accumulated(np.einsum("pes,ps->es", self.means, inverse) * self.steps)
        own = super().influence(levers, inverse, first)
        return own + self.hazard[first:] * self.batch.stack.incomplete.spread(centres[first:])
