"""The site model for repeated or related samples: a linear mixed model on the design of `calibration.py`."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ewasmi.imputation.weighting.calibration import Calibration
from ewasmi.imputation.weighting.protocol import Evidence, LinearTest
from ewasmi.model.fitters import huber
from ewasmi.model.fitters.mixed import UnitPrecision, fitted_profile
from ewasmi.model.fitters.protocol import Batch
from ewasmi.stats.linalg import ridge_whitener
from ewasmi.stats.reml import Profile, Spectrum


@dataclass(frozen=True)
class Related:
    """A `SiteModel` with a random intercept or a polygenic effect."""

    calibration: Calibration
    robust: bool
    """Whether the analysis is Huber's regression."""
    spectrum: Spectrum
    """The eigendecomposition of the samples' relatedness matrix."""
    shared: np.ndarray
    """(c,) whether each of `calibration.completed.columns` is constant within clusters."""
    analysed: np.ndarray
    """(p, columns) the analysis's design, as linear combinations of the columns of `calibration.design`."""
    terms: int
    """How many of the analysis's last columns are the exposure's."""
    bounded: bool
    """Whether to offer the estimate for `taken_back`. Cluster-robust tests are conservative without it."""

    @cached_property
    def _rotated(self) -> np.ndarray:
        """The (1, p, samples) design in the eigenvectors' coordinates."""
        return np.ascontiguousarray(self.spectrum.rotate(self.calibration.design).T)[None]

    @cached_property
    def _scatters(self) -> tuple[np.ndarray, np.ndarray]:
        """The missing values' (c, c) covariance, averaged over all samples, split into two parts.

        The first is that of the cluster-level columns, and the second is the rest.
        """
        scatter = self.calibration.scatter / len(self.calibration.design)
        shared = scatter * np.outer(self.shared, self.shared)
        return shared, scatter - shared

    def _fit(self, batch: Batch) -> tuple[Profile, np.ndarray, np.ndarray]:
        """Fit each site by REML.

        Returns
        -------
        profile
            The fits, at each site's best variance ratio.
        coefficients
            (p, sites)
        root
            (sites, p, p) R, where the coefficients' covariance is R' R times the total variance.
        """
        profile, p = fitted_profile(self.spectrum, self._rotated, batch), self._rotated.shape[1]
        root, basis, _, _ = profile.whitened
        whitened = np.matvec(basis[:, -p:], profile.traits / np.sqrt(profile.variance))
        return profile, np.vecmat(whitened, root[:, -p:, -p:]).T, root[:, -p:, -p:]

    def evidence(self, batch: Batch) -> Evidence:
        """Return each completion's loss at each site, with the derivatives that the between variance needs.

        For the inverse covariance P, the residuals r at a unit's prior mean, and the change d that a
        completion makes to the fitted values, the loss is d' P d / 2 - d' P r.
        """
        calibration, spectrum, part = self.calibration, self.spectrum, self.calibration.completed
        profile, coefficients, root = self._fit(batch)
        first, slopes = calibration.complete, calibration.to_slopes @ coefficients
        residuals = spectrum.back((profile.whitened[2] * np.sqrt(profile.variance)).T)
        # A complete sample's two variances are the fitted ones less what the gaps add. `room` then undoes
        # REML's allowance for the fixed effects, which gives them as maximum likelihood would.
        fitted = profile.total * np.array([profile.share, 1 - profile.share])
        added = np.array([np.einsum("cs,cs->s", one @ slopes, slopes) for one in self._scatters])
        log_slopes = profile.slopes
        seen = log_slopes.sum(axis=2) * (batch.counts / len(residuals))[:, None]
        room = np.clip(np.matvec(log_slopes, 1 - profile.leverage) / seen, 0.05, 1).T
        between, within = np.maximum(fitted - added, fitted / 20) * room
        variance = within[:, None] + between[:, None] * spectrum.values
        if self.robust:
            factor = _dilution(batch, residuals if batch.present is None else residuals * batch.present)
            variance, within = variance * factor, within * factor[:, 0]

        means = part.collect(part.prior * part.predict(calibration.lift @ coefficients))
        residuals[first:] += calibration.design[first:] @ coefficients - means
        pulls = part.spread(spectrum.back(spectrum.rotate(residuals) / variance.T)[first:])
        precision = UnitPrecision.of(batch.stack, spectrum, variance, within)
        moves = calibration.departures @ slopes
        weighted_moves = precision.times(moves)
        stiffness = precision.individual - precision.shared * part.unit_sizes
        spread = np.sqrt(profile.total)[:, None, None]

        def linear() -> tuple[np.ndarray, np.ndarray]:
            to_estimate = self._to_estimate(profile, root)
            whitened = to_estimate @ root.mT * spread
            return np.matvec(to_estimate, coefficients.T), whitened @ whitened.mT

        return Evidence(
            moves * (weighted_moves / 2 - pulls),
            pulls - weighted_moves,
            stiffness,
            calibration.unexplained(coefficients),
            root * spread,
            room[0 if part.unit_sizes.max() > 1 else 1],
            linear if self.bounded else None,
        )

    def _to_estimate(self, profile: Profile, root: np.ndarray) -> np.ndarray:
        """Return the (sites, terms, p) map from the coefficients to the generalised least squares estimate.

        Its cross-products include the missing values' covariance, as those of the analysis do.
        """
        whitened, variance = np.linalg.solve(root.mT, self.analysed), profile.variance
        ones = self.spectrum.rotate(np.ones(variance.shape[1]))
        gram, products = whitened.mT @ whitened, whitened.mT @ np.linalg.inv(root).mT
        if self.calibration.completed.shapes:
            shared, rest = ((1 / variance) @ weights for weights in (ones**2, np.ones_like(ones)))
            scatter = np.multiply.outer(shared, self._scatters[0]) + np.multiply.outer(
                rest, self._scatters[1]
            )
            column_slopes = (self.calibration.to_slopes @ self.analysed).T
            gram = gram + column_slopes @ scatter @ column_slopes.T
            products = products + column_slopes @ scatter @ self.calibration.to_slopes
        inverse = ridge_whitener(gram)[0]
        return inverse[:, -self.terms :, -self.terms :].mT @ inverse[:, -self.terms :] @ products

    def linear_test(self, batch: Batch) -> LinearTest:
        """Return the generalised least squares estimate of the effects, for the tail correction."""
        profile, coefficients, root = self._fit(batch)
        to_estimate, samples = self._to_estimate(profile, root), len(batch.values)
        weights = self.spectrum.back((to_estimate @ root.mT @ profile.whitened[1][:, -root.shape[1] :]).T).T
        residuals = self.spectrum.back(profile.whitened[2].T).T
        return LinearTest(
            np.matvec(to_estimate, coefficients.T),
            weights,
            weights,
            residuals,
            np.full(len(weights), samples),
            profile.df,
            samples,
        )


def _dilution(batch: Batch, residuals: np.ndarray) -> np.ndarray:
    """Return the (sites, 1) factor on the variances that suits the likelihood to Huber's regression.

    It is E[psi(e) e] / (E[psi'(e)] E[e^2]), over the (samples, sites) residuals e. When a normal likelihood
    reweights the completions, Huber's estimate moves only this share as far as least squares would.
    """
    pulls = huber.clipped(residuals, huber.bends(np.abs(residuals).T, batch.counts))
    ratio = np.einsum("ns,ns->s", pulls, residuals) / (np.einsum("ns,ns->s", residuals, residuals) + 1e-100)
    return np.clip(ratio * batch.counts / huber.inliers(pulls, residuals, batch.counts), 0.01, 2)[:, None]
