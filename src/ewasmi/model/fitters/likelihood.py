"""Maximum likelihood with methylation as a predictor, for any family of outcomes.

Each site's fit is Newton's method, started from the fit of the model without a site.
"""

from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np

from ewasmi.model.fitters.protocol import Batch, Errors, Fit
from ewasmi.model.stack import Factor, Products, Stack
from ewasmi.stats.moments import FITTED, SEPARATED, UNLIMITED, notes

_MOST_STEPS = 60
TOLERANCE, IMPUTED_TOLERANCE = 1e-10, 1e-2
"""A fit stops when its squared step, in standard errors, is below this. The second is for imputed values."""


@dataclass(frozen=True)
class Working:
    """The log-likelihood's first two derivatives with respect to each row's linear predictor."""

    residuals: np.ndarray
    """(rows, sites or 1) the first derivative."""
    curvature: np.ndarray
    """(rows, sites or 1) minus the second derivative, times the row's weight."""

    def shared(self) -> np.ndarray | None:
        """Return the (sites, p + 1, p + 1) term to subtract from X' diag(curvature) X for the information.

        It is None where the rows are independent, as they are in all but Cox's model.
        """
        return None

    def influence(self, levers: np.ndarray, inverse: np.ndarray, first: int) -> np.ndarray:
        """Return the (incomplete rows, sites) amount that each completion adds to the site's coefficient.

        Parameters
        ----------
        levers
            (incomplete rows, sites) each row of the design times `inverse`.
        inverse
            (p + 1, sites) the last row of the inverse information.
        first
            The number of complete samples, after which the incomplete rows begin.
        """
        return levers * self.residuals[first:]


class Family(Protocol):
    """The likelihood of one kind of outcome."""

    dispersed: ClassVar[bool]
    """Whether the family has a residual variance to estimate."""

    def working(self, batch: Batch, predictor: np.ndarray) -> Working:
        """Return the log-likelihood's derivatives at the (rows, sites or 1) linear predictor."""


@dataclass(frozen=True)
class Likelihood:
    """The `Fitter` for methylation as a predictor. Its one tested term is the site."""

    family: Family
    start: np.ndarray
    """(p,) the coefficients of the model without a site."""
    power: ClassVar[int] = -1

    def fit(self, batch: Batch) -> Fit:
        return self._converge(batch, IMPUTED_TOLERANCE if batch.stack.incomplete.shapes else TOLERANCE)[0]

    def _converge(self, batch: Batch, tolerance: float) -> tuple[Fit, np.ndarray]:
        """Return the fit, and all the (p + 1, sites) coefficients, of which the site's is last.

        A site leaves the loop as soon as it has converged. One that never does is noted as separated.
        """
        stack, sites, first = batch.stack, batch.values.shape[1], batch.stack.complete
        coefficients, active = np.tile(np.append(self.start, 0)[:, None], sites), np.arange(sites)
        variance, df, note = np.ones(sites), np.full(sites, float(UNLIMITED)), np.full(sites, SEPARATED)
        influence = np.zeros((len(stack.columns) - first, sites))
        largest_value = np.abs(batch.values).max(axis=0)
        values, predictor = stack.spread(batch.values), stack.predict(self.start[:, None])
        for steps in range(_MOST_STEPS):
            working = self.family.working(batch, predictor)
            factor, pulls = _information(batch, working, values), working.residuals * batch.weights
            scores = np.empty((stack.width + 1, len(active)))
            scores[:-1], scores[-1] = stack.score(pulls), np.einsum("ns,ns->s", pulls, values)
            step, [inverse] = factor.solve(scores), factor.last(1)
            residual_df, estimable = batch.counts - factor.rank, factor.kept[:, -1]
            if steps == 0:
                faults = notes(residual_df, estimable, np.zeros(sites, bool))
                at_start = inverse[-1] * np.ones(sites)
            dispersion = 1.0
            if self.family.dispersed:
                df[active] = np.maximum(residual_df, 1)
                dispersion = np.einsum("ns,ns->s", pulls, working.residuals) / df[active]
            # Under separation the likelihood levels off, while the site's coefficient keeps growing.
            settled = np.einsum("ps,ps->s", step, scores) <= tolerance * dispersion
            settled &= np.abs(step[-1]) * largest_value[active] <= 0.2 * np.sqrt(dispersion)
            if settled.any():
                done = active[settled]
                variance[done] = (dispersion * inverse[-1] * np.ones(len(active)))[settled]
                finite = estimable & (inverse[-1] < 1e6 * at_start[active])
                note[done] = np.where(finite, FITTED, SEPARATED)[settled]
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
    """Return the factored information matrix, with the (rows, sites) `values` as the design's last column."""
    stack, curvature, f = batch.stack, working.curvature, batch.stack.basis.shape[1]
    others = stack.products(stack.collect(curvature), curvature[stack.complete :])
    weighted = curvature * values
    information = np.empty((values.shape[1], stack.width + 1, stack.width + 1))
    information[:, :f, :f], information[:, :f, f:-1] = others.fixed, others.mixed
    information[:, f:-1, f:-1] = others.varying
    information[:, -1, :-1] = information[:, :-1, -1] = stack.score(weighted).T
    information[:, -1, -1], information[:, f:-1, :f] = np.einsum("ns,ns->s", weighted, values), 0
    if (shared := working.shared()) is not None:
        information -= shared
    return Products(information[:, :f, :f], information[:, :f, f:], information[:, f:, f:]).factor()


def without_site(family: Family, stack: Stack, chances: np.ndarray) -> tuple[Likelihood, np.ndarray]:
    """Fit the model without any site, with the (incomplete rows, 1) prior `chances` as weights.

    Returns
    -------
    fitter
        Starts each site from that fit.
    residuals
        (rows, 1) that fit's `Working.residuals`.
    """
    batch = Batch(stack, np.zeros((len(stack.basis), 1)), None, chances)
    start = Likelihood(family, np.zeros(stack.width))._converge(batch, TOLERANCE / 10)[1][:-1]
    return Likelihood(family, start[:, 0]), family.working(batch, stack.predict(start)).residuals
