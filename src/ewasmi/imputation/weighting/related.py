"""The model of a site in repeated or related samples: a mixed model on the calibrated design."""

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
    calibration: Calibration
    robust: bool
    """Whether the analysis is Huber's regression."""
    spectrum: Spectrum
    shared: np.ndarray
    """(c,) whether each of the completed columns is constant within clusters."""
    analysed: np.ndarray
    """(p, columns) the analysis's design in terms of the calibrated one."""
    terms: int

    @cached_property
    def _rotated(self) -> np.ndarray:
        return np.ascontiguousarray(self.spectrum.rotate(self.calibration.design).T)[None]

    @cached_property
    def _scatters(self) -> tuple[np.ndarray, np.ndarray]:
        """(c, c) the gaps' covariance for each sample: the part that a cluster shares, and the rest."""
        scatter = self.calibration.scatter / len(self.calibration.design)
        shared = scatter * np.outer(self.shared, self.shared)
        return shared, scatter - shared

    def _fit(self, batch: Batch) -> tuple[Profile, np.ndarray, np.ndarray]:
        """The profile, the (p, sites) coefficients, and the (sites, p, p) root of their covariance."""
        profile, p = fitted_profile(self.spectrum, self._rotated, batch), self._rotated.shape[1]
        root, basis, _, _ = profile.whitened
        whitened = np.matvec(basis[:, -p:], profile.traits / np.sqrt(profile.variance))
        return profile, np.vecmat(whitened, root[:, -p:, -p:]).T, root[:, -p:, -p:]

    def evidence(self, batch: Batch) -> Evidence:
        calibration, spectrum, part = self.calibration, self.spectrum, self.calibration.completed
        profile, coefficients, root = self._fit(batch)
        first, slopes = calibration.complete, calibration.to_slopes @ coefficients
        residuals = spectrum.back((profile.whitened[2] * np.sqrt(profile.variance)).T)
        # The variances of a complete sample, as maximum likelihood would have them.
        fitted = profile.total * np.array([profile.share, 1 - profile.share])
        added = np.array([np.einsum("cs,cs->s", one @ slopes, slopes) for one in self._scatters])
        levels = profile.slopes
        seen = levels.sum(axis=2) * (batch.counts / len(residuals))[:, None]
        room = np.clip(np.matvec(levels, 1 - profile.leverage) / seen, 0.05, 1).T
        between, within = np.maximum(fitted - added, fitted / 20) * room
        variance = within[:, None] + between[:, None] * spectrum.values
        if self.robust:
            factor = _dilution(batch, residuals if batch.present is None else residuals * batch.present)
            variance, within = variance * factor, within * factor[:, 0]

        means = part.collect(part.prior * part.predict(calibration.lift @ coefficients))
        residuals[first:] += calibration.design[first:] @ coefficients - means
        pulls = part.spread(spectrum.back(spectrum.rotate(residuals) / variance.T)[first:])
        precision, moves = (
            UnitPrecision.of(batch.stack, spectrum, variance, within),
            calibration.departures @ slopes,
        )
        back = precision.times(moves)
        stiffness = precision.own - precision.shared * part.unit_sizes
        root = root * np.sqrt(profile.total)[:, None, None]
        return Evidence(
            moves * (back / 2 - pulls),
            pulls - back,
            stiffness,
            calibration.unexplained(coefficients),
            root,
            room[0 if part.unit_sizes.max() > 1 else 1],
        )

    def linear_test(self, batch: Batch) -> LinearTest:
        profile, coefficients, root = self._fit(batch)
        whitened, variance = np.linalg.solve(root.mT, self.analysed), profile.variance
        ones = self.spectrum.rotate(np.ones(variance.shape[1]))
        gram, products = whitened.mT @ whitened, whitened.mT @ np.linalg.inv(root).mT
        if self.calibration.completed.shapes:
            shared, rest = ((1 / variance) @ weights for weights in (ones**2, np.ones_like(ones)))
            scatter = np.multiply.outer(shared, self._scatters[0]) + np.multiply.outer(
                rest, self._scatters[1]
            )
            own = (self.calibration.to_slopes @ self.analysed).T
            gram, products = (
                gram + own @ scatter @ own.T,
                products + own @ scatter @ self.calibration.to_slopes,
            )
        inverse = ridge_whitener(gram)[0]
        to_estimate = inverse[:, -self.terms :, -self.terms :].mT @ inverse[:, -self.terms :] @ products
        weights = self.spectrum.back((to_estimate @ root.mT @ profile.whitened[1][:, -root.shape[1] :]).T).T
        residuals = self.spectrum.back(profile.whitened[2].T).T
        return LinearTest(
            np.matvec(to_estimate, coefficients.T),
            weights,
            weights,
            residuals,
            np.full(len(weights), len(ones)),
            profile.df,
            len(ones),
        )


def _dilution(batch: Batch, residuals: np.ndarray) -> np.ndarray:
    """(sites, 1) E[psi e] / (E[psi'] E[e^2]): the share of a normal tilt that Huber's loss follows."""
    pulls = huber.clipped(residuals, huber.bends(np.abs(residuals).T, batch.counts))
    ratio = np.einsum("ns,ns->s", pulls, residuals) / (np.einsum("ns,ns->s", residuals, residuals) + 1e-100)
    return np.clip(ratio * batch.counts / huber.inliers(pulls, residuals, batch.counts), 0.01, 2)[:, None]
