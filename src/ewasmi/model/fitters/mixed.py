"""A linear mixed model with a random intercept or a polygenic effect, fitted by REML at each site.

A site's variance ratio and Satterthwaite's degrees of freedom come from one completed data set. Its estimate
and covariance then come from generalised least squares on all the weighted completions.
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
    """Return the REML fit of each site of the batch, at its best variance ratio.

    `design` is (sites or 1, p, samples), already rotated by `spectrum`. Each sample that a site lacks gets an
    indicator column, placed before the others. That removes it from the likelihood without a new
    eigendecomposition.
    """
    samples, sites = batch.values.shape
    if batch.present is not None:
        sample, site = np.nonzero(absent := batch.present == 0)
        indicators = np.zeros((samples, sites, absent.sum(axis=0).max()))
        indicators[sample, site, absent.cumsum(axis=0)[sample, site] - 1] = 1
        design = np.broadcast_to(design, (sites, *design.shape[1:]))
        design = np.concatenate([spectrum.rotate(indicators).transpose(1, 2, 0), design], axis=1)
    traits = np.ascontiguousarray(spectrum.rotate(batch.values).T)
    return Profile(spectrum.values, design, traits, np.full(sites, 0.3)).best(0.01)


@dataclass(frozen=True)
class UnitPrecision:
    """Each incomplete unit's block P of the inverse covariance, as individual * I - shared * 1 1'."""

    part: Stack
    individual: np.ndarray
    """(incomplete samples, sites)"""
    shared: np.ndarray
    """(incomplete samples, sites); 0 for a unit of one sample."""

    @classmethod
    def of(
        cls, stack: Stack, spectrum: Spectrum, variance: np.ndarray, residual: np.ndarray
    ) -> UnitPrecision:
        """Return the blocks for a stack's incomplete units.

        Parameters
        ----------
        variance
            (sites, samples) the covariance's eigenvalues.
        residual
            (sites,) the residual variance, on the same scale.
        """
        part, on_diagonal = stack.incomplete, spectrum.back(1 / variance.T, power=2)[stack.complete :]
        individual = np.where(part.unit_sizes > 1, 1 / residual, on_diagonal)
        return cls(part, individual, individual - on_diagonal)

    def times(self, rows: np.ndarray) -> np.ndarray:
        """Multiply each completion's (incomplete rows, sites) values by P, and return the same shape."""
        product = self.part.spread(self.individual) * rows
        if self.part.unit_sizes.max() > 1:
            product -= self.part.spread(self.shared) * self.part.join(rows.copy())
        return product

    def scatter(self, chances: np.ndarray, means: np.ndarray) -> np.ndarray:
        """Return the (sites, c, c) amount that the completions' spread adds to X' V^-1 X.

        It is the expectation of D' P D, summed over the units, where D is a completion's columns less their
        means.

        Parameters
        ----------
        chances
            (incomplete rows, sites) the completions' probabilities.
        means
            (incomplete samples, c, sites) the columns' means under those.
        """
        part = self.part
        scatter = part.gram(chances * part.spread(self.individual))
        scatter -= np.einsum("nis,njs->sij", means * self.individual[:, None], means)
        if part.unit_sizes.max() > 1:
            shared, sums = self.shared / part.unit_sizes, part.join(part.columns.copy())
            scatter -= weighted_gram(sums.T, chances * part.spread(shared))
            means = replace(part, columns=sums).sums(chances)
            scatter += np.einsum("nis,njs->sij", means * shared[:, None], means)
        return scatter


@dataclass(frozen=True)
class Mixed:
    """The `Fitter` for least squares with a random intercept or a pedigree."""

    spectrum: Spectrum
    """The eigendecomposition of the samples' relatedness matrix."""
    contrasts: np.ndarray
    """(terms and contrasts, terms) the weights of each reported estimate."""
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
        residual_squares = np.vecdot(residuals, residuals) + np.vecdot(slopes, np.matvec(scatter, slopes))
        df = len(batch.values) - rank
        covariance = (residual_squares / np.maximum(df, 1))[:, None, None] * inverse[..., -k:] / lengths[-k:]

        influence = np.empty((k, 0, len(residual_squares)))
        if part.shapes:
            # Rows 0 to k - 1 are each sample's weight in the estimates, and row k is V^-1 times the
            # residuals. Both are for the design at its posterior mean.
            both = np.concatenate([inverse @ design, residuals[:, None]], axis=1) * weights[:, None]
            both = part.spread(self.spectrum.back(both.T)[stack.complete :].swapaxes(0, 1))
            along = np.concatenate([inverse[..., -c:], slopes[:, None]], axis=1) / lengths
            along = along.transpose(1, 2, 0)
            moved = part.columns @ along - part.spread(np.einsum("ncs,kcs->kns", means, along))
            influence = moved[:k] * (both[k] - precision.times(moved[k])) - both[:k] * moved[k]
        estimable = (diagonal(root)[:, -k:] ** 2 < 0.01 / RIDGE).all(axis=1)
        note = notes(df - 1, estimable, residual_squares <= EXACT * len(batch.values))
        errors = Errors(covariance, self._satterthwaite(profile, lengths[-k:]))
        return Fit(slopes[:, -k:] / lengths[-k:], errors, influence, note)

    def _design(self, stack: Stack, filled: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """Return the rotated (sites or 1, p, samples) design of one completed data set.

        `filled` is (incomplete samples, c, sites), the incomplete samples' columns. All c columns are divided
        by their (c,) `lengths`.
        """
        columns = np.empty((len(stack.basis), *filled.shape[1:]))
        columns[: stack.complete] = stack.columns[: stack.complete, :, None]
        columns[stack.complete :] = filled
        design, f = np.empty((filled.shape[2], stack.width, len(stack.basis))), stack.basis.shape[1]
        design[:, :f], design[:, f:] = self.spectrum.rotate(stack.basis).T, self.spectrum.rotate(columns).T
        design[:, f:] /= lengths[:, None]
        return design

    def _satterthwaite(self, profile: Profile, lengths: np.ndarray) -> np.ndarray:
        """Return the (sites, tests) degrees of freedom, 2 v^2 / var(v) for an estimate with variance v.

        The joint test, which is last, takes the harmonic mean of the terms'.
        """
        (root, basis, _, _), k = profile.whitened, len(lengths)
        squares = np.square((self.contrasts / lengths) @ root[:, -k:, -k:].mT @ basis[:, -k:])
        spread = quadratic_form(squares @ profile.slopes.mT, profile.information()[:, None])
        df = np.fmin(
            np.fmax(2 * squares.sum(axis=2) ** 2 / (spread + 1e-300), 1), np.maximum(profile.df, 1)[:, None]
        )
        return np.column_stack([df, 1 / (1 / df[:, :k]).mean(axis=1)])


def _one_draw(part: Stack, chances: np.ndarray) -> np.ndarray:
    """Return (incomplete rows, sites) indicators that pick one completion of each unit.

    The picks follow the probabilities, at the evenly spread quantiles of the golden-ratio sequence. They need
    no random numbers, so a site's result does not depend on its bin.
    """
    chosen = np.empty(chances.shape)
    for probabilities, out in zip(part.by_unit(chances), part.by_unit(chosen), strict=True):
        points = (np.arange(1, len(probabilities) + 1) * 0.618034 % 1)[:, None, None, None]
        passed = (probabilities.max(axis=2, keepdims=True).cumsum(axis=1) < points).sum(axis=1, keepdims=True)
        out[:] = passed == np.arange(probabilities.shape[1])[:, None, None]
    return chosen
