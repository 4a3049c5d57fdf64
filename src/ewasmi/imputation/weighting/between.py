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
    """What all sites share in weighting the completions. docs/methods.md has the equations."""

    calibration: Calibration
    log_prior: np.ndarray
    """(incomplete rows, 1) the logarithm of each completion's prior chance, shifted by any `delta`."""
    draws: np.ndarray
    """(incomplete rows, 1) as `Completions.draws`: infinite where the completions are listed, not drawn."""
    prior_errors: np.ndarray
    """(terms, incomplete samples) as the function of that name gives them."""

    def chances(self, evidence: Evidence, batch: Batch) -> np.ndarray:
        """Return the (incomplete rows, sites) posterior chances, by Bayes's rule, in place of the loss."""
        part, chances = self.calibration.completed, evidence.loss
        present = None if batch.present is None else part.spread(batch.present[self.calibration.complete :])
        if present is not None:
            chances *= present
        np.subtract(self.log_prior, part.join(chances), out=chances)
        for own in part.by_unit(chances):
            own -= own.max(axis=1, keepdims=True)
            # Seven digits are ample for a weight, and without AVX-512 only single precision is vectorised.
            np.exp(np.maximum(own, -80, out=own), out=own, dtype=np.float32, casting="same_kind")
            own *= 1 / own.sum(axis=1, keepdims=True)
        return chances if present is None else np.multiply(chances, present, out=chances)

    @cached_property
    def _first_drawn(self) -> int:
        return int(np.append(np.isfinite(self.draws), True).argmax())

    def between(
        self, evidence: Evidence, batch: Batch, influence: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the (sites, terms, terms) covariance between imputations, and its Monte Carlo part.

        It is the sum of the completions' own spread, the error of the site model, the error of the prior, and
        that part. The errors reach the estimate through the chances' derivatives (the delta method).
        `influence` is `Fit.influence`, and is overwritten.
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
        prior = self.prior_errors @ (totals / (evidence.stiffness * part.unit_sizes))
        between += (
            cross(slopes, slopes) + cross(prior, prior) / (evidence.unexplained + 1e-100)[:, None, None]
        )
        return between + chance, chance


def taken_back(
    estimate: np.ndarray, total: np.ndarray, linear: np.ndarray, covariance: np.ndarray
) -> np.ndarray:
    """Return the (sites, terms, terms) variance that offsets a site's gain from predicting its own exposure.

    Rubin's rules measure the missing information at the estimated effect, and a chance effect lowers it as a
    real one does. So the Wald statistic Q is held to at most Q0, by adding max(1/Q0 - 1/Q, 0) b b'.

    Parameters
    ----------
    estimate, total
        (sites, terms) b, and its (sites, terms, terms) total covariance. These give Q.
    linear, covariance
        The site model's own estimate, and its covariance when there is no effect. Q0 is the larger of the two
        estimates' Wald statistics under that covariance.
    """
    own = np.maximum(quadratic_form(estimate, total), 1e-100)
    most = quadratic_form(np.array([estimate, linear]), covariance).max(axis=0).clip(1e-100)
    return np.fmax(1 / most - 1 / own, 0)[:, None, None] * estimate[:, None] * estimate[:, :, None]
