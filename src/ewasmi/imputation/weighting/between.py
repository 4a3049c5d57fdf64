"""From a site's evidence to the chances of the completions, and Rubin's variance between imputations."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ewasmi.imputation.weighting.calibration import Calibration
from ewasmi.imputation.weighting.protocol import Evidence
from ewasmi.model.fitters.protocol import Batch
from ewasmi.stats.linalg import cross, quadratic_form


@dataclass(frozen=True)
class Weighting:
    calibration: Calibration
    log_prior: np.ndarray
    """(incomplete rows, 1) with any `delta`."""
    draws: np.ndarray
    """As that of `Completions`."""
    directions: np.ndarray
    """(terms, incomplete samples) orthonormal: along these, an error of the prior moves the estimate."""
    odds: float
    """Of a gap, in the least complete variable."""

    def chances(self, evidence: Evidence, batch: Batch) -> np.ndarray:
        """(incomplete rows, sites) the prior times the likelihood. The evidence's loss is overwritten."""
        part, chances = self.calibration.completed, evidence.loss
        present = None if batch.present is None else part.spread(batch.present[self.calibration.complete :])
        if present is not None:
            chances *= present
        np.subtract(self.log_prior, part.join(chances), out=chances)
        for own in part.by_unit(chances):
            own -= own.max(axis=1, keepdims=True)
            np.exp(np.maximum(own, -100, out=own), out=own)
            own *= 1 / own.sum(axis=1, keepdims=True)
        return chances if present is None else np.multiply(chances, present, out=chances)

    @cached_property
    def _first_drawn(self) -> int:
        return int(np.append(np.isfinite(self.draws), True).argmax())

    def between(
        self, evidence: Evidence, batch: Batch, influence: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """(sites, terms, terms) the covariance of the estimate between imputations, and its Monte Carlo part.

        It has three parts: the completions' own spread, the error of the site's model, and the error of the
        prior. The last two are carried through the derivatives of the chances. `influence` is overwritten.
        """
        calibration, part, chances = self.calibration, self.calibration.completed, batch.chances
        shared = part.unit_sizes.max() > 1
        if shared and batch.present is not None:
            influence *= part.spread(batch.present[calibration.complete :])
        weighted = part.join(influence) * chances
        for own, means in zip(part.by_unit(influence), part.by_sample(part.collect(weighted)), strict=True):
            own -= means
        np.multiply(influence, chances, out=weighted)
        once = weighted / part.spread(part.unit_sizes) if shared else weighted
        between, drawn = cross(once, influence) / evidence.room[:, None, None], slice(self._first_drawn, None)
        chance = cross(once[:, drawn] / self.draws[drawn], weighted[:, drawn])

        weighted *= evidence.pulls
        totals = part.collect(weighted)
        slopes = part.basis.T @ totals + calibration.to_slopes.T @ (part.columns.T @ weighted)
        if evidence.root.ndim == 2:
            slopes *= evidence.root.T
        else:
            slopes = (evidence.root @ slopes.T).T
        prior = self.directions @ (totals / (evidence.stiffness * part.unit_sizes))
        between += (
            cross(slopes, slopes)
            + cross(prior, prior) * (self.odds / (evidence.unexplained + 1e-100))[:, None, None]
        )
        return between + chance, chance


def taken_back(
    estimate: np.ndarray, total: np.ndarray, linear: np.ndarray, covariance: np.ndarray
) -> np.ndarray:
    """(sites, terms, terms) the variance to add for what a site gains by predicting its own exposure.

    Rubin's rules measure the missing information at the estimated effect, and a chance effect lowers it as a
    real one does. The site model's `linear` estimate has the `covariance` that holds without an effect. This
    is the least that must be added to `total`, along the estimate, for its Wald statistic to be no larger
    than that covariance gives one of the two estimates.
    """
    own = np.maximum(quadratic_form(estimate, total), 1e-100)
    most = quadratic_form(np.array([estimate, linear]), covariance).max(axis=0).clip(1e-100)
    return np.fmax(1 / most - 1 / own, 0)[:, None, None] * estimate[:, None] * estimate[:, :, None]
