"""Methylation as a predictor: Newton's method from the fit without the site, for any family of outcomes."""

from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np

from ewasmi.model.fitters.protocol import Batch, Errors, Fit
from ewasmi.model.stack import Factor, Products, Stack
from ewasmi.stats.moments import FITTED, SEPARATED, UNLIMITED, notes

_MOST_STEPS = 60
TOLERANCE, IMPUTED_TOLERANCE = 1e-10, 1e-2
"""The square of the last step, in standard errors."""


@dataclass(frozen=True)
class Working:
    """The log-likelihood's derivatives in each row's linear predictor."""

    residuals: np.ndarray
    """(rows, sites) the first."""
    curvature: np.ndarray
    """(rows, sites) minus the second, times the row's weight."""

    def shared(self) -> np.ndarray | None:
        """(sites, p + 1, p + 1) what the rows' dependence on each other takes from the information."""
        return None

    def influence(self, levers: np.ndarray, inverse: np.ndarray, first: int) -> np.ndarray:
        """What each row from `first` on adds to the estimate, given its x' `inverse`."""
        return levers * self.residuals[first:]


class Family(Protocol):
    dispersed: ClassVar[bool]
    """Whether the residuals' variance is estimated."""

    def working(self, batch: Batch, predictor: np.ndarray) -> Working: ...


@dataclass(frozen=True)
class Likelihood:
    family: Family
    start: np.ndarray
    """(p,) the coefficients without a site."""
    power: ClassVar[int] = -1

    def fit(self, batch: Batch) -> Fit:
        return self._converge(batch, IMPUTED_TOLERANCE if batch.stack.incomplete.shapes else TOLERANCE)[0]

    def _converge(self, batch: Batch, tolerance: float) -> tuple[Fit, np.ndarray]:
        """The fit, and all its (p + 1, sites) coefficients."""
        stack, sites, first = batch.stack, batch.values.shape[1], batch.stack.complete
        coefficients, active = np.tile(np.append(self.start, 0)[:, None], sites), np.arange(sites)
        variance, df, note = np.ones(sites), np.full(sites, float(UNLIMITED)), np.full(sites, SEPARATED)
        influence, reach = np.zeros((len(stack.columns) - first, sites)), np.abs(batch.values).max(axis=0)
        values, predictor = stack.spread(batch.values), stack.predict(self.start[:, None])
        for steps in range(_MOST_STEPS):
            working = self.family.working(batch, predictor)
            factor, pulls = _information(batch, working, values), working.residuals * batch.weights
            scores = np.empty((stack.width + 1, len(active)))
            scores[:-1], scores[-1] = stack.score(pulls), np.einsum("ns,ns->s", pulls, values)
            step, [inverse] = factor.solve(scores), factor.last(1)
            free, estimable = batch.counts - factor.rank, factor.kept[:, -1]
            if steps == 0:
                faults, at_start = notes(free, estimable, np.zeros(sites, bool)), inverse[-1] * np.ones(sites)
            dispersion = 1.0
            if self.family.dispersed:
                df[active] = np.maximum(free, 1)
                dispersion = np.einsum("ns,ns->s", pulls, working.residuals) / df[active]
            # Under separation the likelihood levels off, while the site's coefficient keeps its pace.
            settled = np.einsum("ps,ps->s", step, scores) <= tolerance * dispersion
            settled &= np.abs(step[-1]) * reach[active] <= 0.2 * np.sqrt(dispersion)
            if settled.any():
                done = active[settled]
                variance[done] = (dispersion * inverse[-1] * np.ones(len(active)))[settled]
                note[done] = np.where(estimable & (inverse[-1] < 1e6 * at_start[active]), FITTED, SEPARATED)[
                    settled
                ]
                levers = stack.incomplete.predict(inverse[:-1]) + inverse[-1] * values[first:]
                influence[:, done] = working.influence(levers, inverse, first).compress(settled, axis=1)
                coefficients[:, done] += step[:, settled]
                if settled.all():
                    break
                going = ~settled
                active, batch, step = active[going], batch.of(going), step[:, going]
                values = values.compress(going, axis=1)
                predictor = predictor if predictor.shape[1] == 1 else predictor.compress(going, axis=1)
            change = stack.predict(step[:-1])
            change += step[-1] * values
            if not self.family.dispersed:
                # A step this short cannot lower the likelihood (Sun and Tran-Dinh 2019).
                most = np.maximum(np.maximum(change.max(axis=0), -change.min(axis=0)), 1e-9)
                if (most > 2).any():
                    share = np.where(most > 2, np.log1p(most) / most, 1)
                    step, change = step * share, change * share
            coefficients[:, active] += step
            predictor = np.add(change, predictor, out=change)
        errors = Errors(variance[:, None, None], df[:, None])
        note = np.where(faults == FITTED, note, faults)
        return Fit(coefficients[-1:].T, errors, influence[None], note), coefficients


def _information(batch: Batch, working: Working, values: np.ndarray) -> Factor:
    """Of the design with the site as its last column."""
    stack, curvature, f = batch.stack, working.curvature, batch.stack.basis.shape[1]
    others, weighted = (
        stack.products(stack.collect(curvature), curvature[stack.complete :]),
        curvature * values,
    )
    whole = np.empty((values.shape[1], stack.width + 1, stack.width + 1))
    whole[:, :f, :f], whole[:, :f, f:-1], whole[:, f:-1, f:-1] = others.fixed, others.mixed, others.varying
    whole[:, -1, :-1] = whole[:, :-1, -1] = stack.score(weighted).T
    whole[:, -1, -1], whole[:, f:-1, :f] = np.einsum("ns,ns->s", weighted, values), 0
    if (shared := working.shared()) is not None:
        whole -= shared
    return Products(whole[:, :f, :f], whole[:, :f, f:], whole[:, f:, f:]).factor()


def without_site(family: Family, stack: Stack, chances: np.ndarray) -> tuple[Likelihood, np.ndarray]:
    """The fitter, and the (rows, 1) residuals of its model without a site, given the prior chances."""
    batch = Batch(stack, np.zeros((len(stack.basis), 1)), None, chances)
    start = Likelihood(family, np.zeros(stack.width))._converge(batch, TOLERANCE / 10)[1][:-1]
    return Likelihood(family, start[:, 0]), family.working(batch, stack.predict(start)).residuals
