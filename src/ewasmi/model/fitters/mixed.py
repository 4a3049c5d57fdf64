"""A random intercept or a polygenic effect, by REML, with each site's own variance ratio.

The ratio and Satterthwaite's degrees of freedom come from one completed data set. The estimate and its
covariance are then generalised least squares on all the completions.
"""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from ewasmi.model.fitters.protocol import Batch, Errors, Fit
from ewasmi.model.stack import Stack
from ewasmi.stats.linalg import RIDGE, diagonal, quadratic_form, ridge_whitener, weighted_gram
from ewasmi.stats.moments import EXACT, notes
from ewasmi.stats.reml import Profile, Spectrum


def fitted_profile(spectrum: Spectrum, design: np.ndarray, batch: Batch) -> Profile:
    """The REML fits of these sites to a rotated (sites or 1, p, samples) design.

    Each gap gets a column of its own before the others, which removes its sample from the likelihood.
    """
    samples, sites = batch.values.shape
    if batch.present is not None:
        sample, site = np.nonzero(absent := batch.present == 0)
        own = np.zeros((samples, sites, absent.sum(axis=0).max()))
        own[sample, site, absent.cumsum(axis=0)[sample, site] - 1] = 1
        design = np.broadcast_to(design, (sites, *design.shape[1:]))
        design = np.concatenate([spectrum.rotate(own).transpose(1, 2, 0), design], axis=1)
    traits = np.ascontiguousarray(spectrum.rotate(batch.values).T)
    return Profile(spectrum.values, design, traits, np.full(sites, 0.3)).best(0.01)


@dataclass(frozen=True)
class UnitPrecision:
    """The part of the inverse covariance within each incomplete unit: own x I - shared x 11'."""

    part: Stack
    own: np.ndarray
    """(incomplete samples, sites), as is `shared`."""
    shared: np.ndarray

    @classmethod
    def of(
        cls, stack: Stack, spectrum: Spectrum, variance: np.ndarray, residual: np.ndarray
    ) -> UnitPrecision:
        """From the (sites, samples) rotated variances, and their (sites,) residual component."""
        part, on_diagonal = stack.incomplete, spectrum.back(1 / variance.T, power=2)[stack.complete :]
        own = np.where(part.unit_sizes > 1, 1 / residual, on_diagonal)
        return cls(part, own, own - on_diagonal)

    def times(self, rows: np.ndarray) -> np.ndarray:
        """Its product with (incomplete rows, sites)."""
        product = self.part.spread(self.own) * rows
        if self.part.unit_sizes.max() > 1:
            product -= self.part.spread(self.shared) * self.part.join(rows.copy())
        return product

    def scatter(self, chances: np.ndarray, means: np.ndarray) -> np.ndarray:
        """(sites, c, c) the mean of D' P D, for the departures D of the columns from these means."""
        part = self.part
        scatter = part.gram(chances * part.spread(self.own))
        scatter -= np.einsum("nis,njs->sij", means * self.own[:, None], means)
        if part.unit_sizes.max() > 1:
            shared, sums = self.shared / part.unit_sizes, part.join(part.columns.copy())
            scatter -= weighted_gram(sums.T, chances * part.spread(shared))
            means = replace(part, columns=sums).sums(chances)
            scatter += np.einsum("nis,njs->sij", means * shared[:, None], means)
        return scatter


@dataclass(frozen=True)
class Mixed:
    spectrum: Spectrum
    contrasts: np.ndarray
    """(terms and contrasts, terms)"""
    power: ClassVar[int] = 1

    def fit(self, batch: Batch) -> Fit:
        stack, part, k = batch.stack, batch.stack.incomplete, self.contrasts.shape[1]
        c, lengths = stack.columns.shape[1], np.sqrt(diagonal(stack.gram(stack.prior))[0])
        drawn = self._design(stack, part.sums(_one_draw(part, batch.chances)), lengths)
        profile = fitted_profile(self.spectrum, drawn, batch)
        weights, design, scatter = 1 / np.sqrt(profile.variance), profile.design, np.zeros((1, c, c))
        if part.shapes:
            precision = UnitPrecision.of(stack, self.spectrum, profile.variance, 1 - profile.share)
            means = part.sums(batch.chances)
            design = np.concatenate([design[:, :-c], self._design(stack, means, lengths)[:, -c:]], axis=1)
            scatter = precision.scatter(batch.chances, means) / np.outer(lengths, lengths)

        design, traits = design * weights[:, None], profile.traits * weights
        gram = design @ design.mT
        gram[:, -c:, -c:] += scatter
        root, rank = ridge_whitener(gram)
        coefficients = np.vecmat(np.matvec(root, np.matvec(design, traits)), root)
        inverse = root[:, -k:, -k:].mT @ root[:, -k:] / lengths[-k:, None]
        residuals, slopes = traits - np.vecmat(coefficients, design), coefficients[:, -c:]
        left = np.vecdot(residuals, residuals) + np.vecdot(slopes, np.matvec(scatter, slopes))
        df = len(batch.values) - rank
        covariance = (left / np.maximum(df, 1))[:, None, None] * inverse[..., -k:] / lengths[-k:]

        influence = np.empty((k, 0, len(left)))
        if part.shapes:
            # Of y on the estimate, and of the mean residuals: both with the inverse covariance applied.
            both = np.concatenate([inverse @ design, residuals[:, None]], axis=1) * weights[:, None]
            both = part.spread(self.spectrum.back(both.T)[stack.complete :].swapaxes(0, 1))
            along = (np.concatenate([inverse[..., -c:], slopes[:, None]], axis=1) / lengths).transpose(
                1, 2, 0
            )
            moved = part.columns @ along - part.spread(np.einsum("ncs,kcs->kns", means, along))
            influence = moved[:k] * (both[k] - precision.times(moved[k])) - both[:k] * moved[k]
        estimable = (diagonal(root)[:, -k:] ** 2 < 0.01 / RIDGE).all(axis=1)
        note = notes(df - 1, estimable, left <= EXACT * len(batch.values))
        errors = Errors(covariance, self._satterthwaite(profile, lengths[-k:]))
        return Fit(slopes[:, -k:] / lengths[-k:], errors, influence, note)

    def _design(self, stack: Stack, filled: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """(sites or 1, p, samples) rotated, with these (incomplete samples, c, sites) columns."""
        columns = np.empty((len(stack.basis), *filled.shape[1:]))
        columns[: stack.complete], columns[stack.complete :] = (
            stack.columns[: stack.complete, :, None],
            filled,
        )
        design, f = np.empty((filled.shape[2], stack.width, len(stack.basis))), stack.basis.shape[1]
        design[:, :f], design[:, f:] = self.spectrum.rotate(stack.basis).T, self.spectrum.rotate(columns).T
        design[:, f:] /= lengths[:, None]
        return design

    def _satterthwaite(self, profile: Profile, lengths: np.ndarray) -> np.ndarray:
        """(sites, tests) 2 v^2 / var(v) for each variance v; for the joint test, the terms' harmonic mean."""
        (root, basis, _, _), k = profile.whitened, len(lengths)
        squares = np.square((self.contrasts / lengths) @ root[:, -k:, -k:].mT @ basis[:, -k:])
        spread = quadratic_form(squares @ profile.slopes.mT, profile.information()[:, None])
        df = np.fmin(
            np.fmax(2 * squares.sum(axis=2) ** 2 / (spread + 1e-300), 1), np.maximum(profile.df, 1)[:, None]
        )
        return np.column_stack([df, 1 / (1 / df[:, :k]).mean(axis=1)])


def _one_draw(part: Stack, chances: np.ndarray) -> np.ndarray:
    """(rows, sites) 1 for one completion of each unit, chosen by evenly spread points."""
    chosen = np.empty(chances.shape)
    for own, out in zip(part.by_unit(chances), part.by_unit(chosen), strict=True):
        points = (np.arange(1, len(own) + 1) * 0.618034 % 1)[:, None, None, None]
        passed = (own.max(axis=2, keepdims=True).cumsum(axis=1) < points).sum(axis=1, keepdims=True)
        out[:] = passed == np.arange(own.shape[1])[:, None, None]
    return chosen
