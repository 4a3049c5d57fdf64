"""Cox's partial likelihood, with Efron's (1977) rule for tied times, as in R's `coxph`."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from ewasmi.model.fitters.likelihood import Working
from ewasmi.model.fitters.protocol import Batch
from ewasmi.stats.linalg import cross, running_sums


@dataclass(frozen=True)
class Cox:
    """The `Family` of a survival outcome."""

    outcome: np.ndarray
    """(samples, 1) 1 for an event."""
    times: np.ndarray
    """(samples,) the time of the event or of censoring."""
    dispersed: ClassVar[bool] = False

    @cached_property
    def places(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The order of the samples that turns sums over risk sets into cumulative sums.

        Returns
        -------
        order
            (samples,) the latest time first and, at equal times, the censored before the events.
        events
            (events,) the events' positions in `order`.
        first, stop
            (events,) the events that are tied with event e are `events[first[e] : stop[e]]`.
        """
        order = np.lexsort((self.outcome[:, 0], -self.times))
        events = np.flatnonzero(self.outcome[order, 0])
        times = -self.times[order[events]]
        return order, events, times.searchsorted(times), times.searchsorted(times, "right")

    def working(self, batch: Batch, predictor: np.ndarray) -> Working:
        """Return the martingale residuals and the curvature, at the (rows, sites or 1) log hazard ratios."""
        order, events, first, stop = self.places
        seen = np.ones((len(events), 1)) if batch.present is None else batch.present[order[events]]
        before = np.cumsum(seen, axis=0) - seen
        sets = _RiskSets(
            self, (before - before[first]) / np.maximum((before + seen)[stop - 1] - before[first], 1)
        )
        stack, hazard = batch.stack, np.clip(predictor, -100, 100)
        np.exp(hazard, out=hazard)
        risks = hazard * batch.weights
        totals, f = stack.collect(risks)[order], stack.basis.shape[1]
        # Each sample's risk, and that times each column of the design, of which the site is the last.
        columns = np.zeros((len(order) + 1, stack.width + 2, batch.values.shape[1]))
        columns[1:, 0], columns[1:, f + 1 : -1] = totals, stack.sums(risks)[order]
        np.multiply(stack.basis[order, :, None], totals[:, None], out=columns[1:, 1 : f + 1])
        np.multiply(batch.values[order], totals, out=columns[1:, -1])
        sums = sets.sums(columns)
        increments = seen / np.maximum(sums[0], 1e-100)
        expected = stack.spread(sets.accumulated(increments))
        curvature = risks * expected
        expected *= hazard
        residuals = np.subtract(stack.spread(self.outcome), expected, out=expected)
        return _CoxWorking(residuals, curvature, batch, sets, hazard, increments, sums[1:] * increments)


@dataclass(frozen=True)
class _RiskSets:
    """Sums over each event's risk set, with Efron's weights for tied events."""

    cox: Cox
    gone: np.ndarray
    """(events, sites or 1) Efron's fraction: j / d for the j-th of d tied events, counted from 0. That share
    of each tied sample is taken out of the event's risk set."""

    def sums(self, columns: np.ndarray) -> np.ndarray:
        """Return the (d, events, sites) sums over each event's risk set, overwriting the `columns`.

        Those are (1 + samples, d, sites): zeros, and then the samples in the order of `Cox.places`.
        """
        _, events, first, stop = self.cox.places
        running = running_sums(columns)
        whole, tied = running[events[stop - 1] + 1], np.flatnonzero(first < np.arange(len(first)))
        whole[tied] -= self.gone[tied, None] * (whole[tied] - running[events[first[tied]]])
        return whole.swapaxes(0, 1)

    def accumulated(self, steps: np.ndarray) -> np.ndarray:
        """Return, for each sample, the sum of (events, sites) steps over the events that it is at risk for.

        The result is (samples, sites). For the baseline hazard's increments, it is the cumulative hazard.
        """
        order, events, first, stop = self.cox.places
        ties, ends = np.unique(first), np.zeros((len(order) + 1, max(steps.shape[1], self.gone.shape[1])))
        ends[events[stop[ties] - 1] + 1] += np.add.reduceat(steps * (1 - self.gone), ties)
        ends[events[ties]] += np.add.reduceat(steps * self.gone, ties)
        return running_sums(ends[:0:-1])[len(order) - 1 - np.argsort(order)]


@dataclass(frozen=True)
class _CoxWorking(Working):
    """The derivatives, with what is needed to allow for the rows' dependence through the risk sets."""

    batch: Batch
    sets: _RiskSets
    hazard: np.ndarray
    """(rows, sites or 1) each row's hazard ratio."""
    steps: np.ndarray
    """(events, sites) the baseline hazard's increment at each event."""
    means: np.ndarray
    """(p + 1, events, sites) each column's hazard-weighted mean in each risk set; the site is last."""

    def shared(self) -> np.ndarray:
        return cross(self.means, self.means)

    def influence(self, levers: np.ndarray, inverse: np.ndarray, first: int) -> np.ndarray:
        """Return the (incomplete rows, sites) influence, from score residuals (Lin and Wei 1989).

        They allow for a completion's effect on the means of the risk sets that contain it.
        """
        centres = self.sets.accumulated(np.einsum("pes,ps->es", self.means, inverse) * self.steps)
        direct = super().influence(levers, inverse, first)
        return direct + self.hazard[first:] * self.batch.stack.incomplete.spread(centres[first:])
