"""Posterior draws from a mixed model of repeated readings in families.

    y_it = x_it' b + g_i + p_i + e_it
    g ~ N(0, s rho h A),   p ~ N(0, s rho (1 - h) I),   e ~ N(0, s (1 - rho) I)

The priors are flat on b, log s, the repeatability rho and the polygenic share h. Everything but
(h, rho) integrates out in closed form, so the Markov chain has two dimensions and forgets at once;
a Gibbs sampler over g and p would crawl whenever either variance is small.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ewasmi.stats.variance_components import Families


class MixedModel:
    """The posterior given one set of readings.

    Parameters
    ----------
    families
        The relationships of the people, each of whom has at least one reading.
    person : (n,)
        Whose reading each row is.
    design : (n, p)
    y : (n,)
    """

    def __init__(
        self, families: Sequence[Families], person: np.ndarray, design: np.ndarray, y: np.ndarray
    ) -> None:
        self._families = families
        self._readings = len(y)
        self._counts = np.bincount(person)
        columns = np.column_stack([design, y])
        sums = np.column_stack([np.bincount(person, column) for column in columns.T])
        # Personal means and the deviations from them are independent, and only the means involve A.
        self._means = sums / self._counts[:, None]
        deviations = columns - self._means[person]
        self._within = deviations.T @ deviations

    def _covariances(self, group: Families, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the (families, size, size) covariances of g + p and of the personal means, in units of s."""
        h, rho = shares
        identity = np.eye(group.members.shape[1])
        effects = rho * (h * group.relationship + (1 - h) * identity)
        return effects, effects + identity * ((1 - rho) / self._counts[group.members])[:, None]

    def _reduce(self, shares: np.ndarray) -> tuple[np.ndarray, float]:
        """The Cholesky factor of [X y]' V^-1 [X y], and log |V| up to a constant."""
        noise = 1 - shares[1]
        cross = self._within / noise
        log_det = (self._readings - len(self._counts)) * np.log(noise)
        for group in self._families:
            covariance, means = self._covariances(group, shares)[1], self._means[group.members]
            log_det += np.linalg.slogdet(covariance).logabsdet.sum()
            cross += np.tensordot(means, np.linalg.solve(covariance, means), axes=([0, 1], [0, 1]))
        return np.linalg.cholesky(cross), log_det

    def log_posterior(self, shares: np.ndarray) -> float:
        """Return the log marginal density of (h, rho), which is the profiled REML one (Harville 1974)."""
        factor, log_det = self._reduce(shares)
        *fixed, residual = np.log(np.diag(factor))
        return float(-log_det / 2 - sum(fixed) - (self._readings - len(fixed)) * residual)

    def move(self, shares: np.ndarray, sweeps: int, rng: np.random.Generator) -> np.ndarray:
        """Return (h, rho) after this many sweeps of slice sampling from `shares`."""
        height = self.log_posterior(shares)
        step = partial(_slice_step, self.log_posterior, rng)
        for axis in (1, 0) * sweeps:
            shares, height = step(shares, height, axis)
        return shares

    def predict(
        self, shares: np.ndarray, person: np.ndarray, design: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Draw s, b and g + p given (h, rho), and then a new reading for each row of `design`."""
        factor = self._reduce(shares)[0]
        terms = len(factor) - 1
        scale = factor[-1, -1] / np.sqrt(rng.chisquare(self._readings - terms))
        noise = scale * np.sqrt(1 - shares[1])
        coefficients = np.linalg.solve(factor[:-1, :-1].T, factor[-1, :-1] + scale * rng.normal(size=terms))
        residuals = self._means @ np.append(-coefficients, 1)
        residuals -= noise * rng.normal(size=len(residuals)) / np.sqrt(self._counts)
        effects = np.empty_like(residuals)
        for group in self._families:
            # Matheron's rule: a prior draw, moved by the regression on what it leaves unexplained.
            prior, marginal = self._covariances(group, shares)
            drawn = scale * np.linalg.cholesky(prior) @ rng.normal(size=(*group.members.shape, 1))
            drawn += prior @ np.linalg.solve(marginal, residuals[group.members, None] - drawn)
            effects[group.members] = drawn[..., 0]
        return design @ coefficients + effects[person] + noise * rng.normal(size=len(person))


def _slice_step(
    log_density: Callable[[np.ndarray], float],
    rng: np.random.Generator,
    point: np.ndarray,
    height: float,
    axis: int,
) -> tuple[np.ndarray, float]:
    """Return the next point and its log density, after one slice-sampling update along `axis`.

    The interval shrinks from (0, 1), which needs no tuning (Neal 2003, figure 5). `height` is the log density
    at `point`.
    """
    level = height - rng.exponential()
    bounds = [1e-9, 1 - 1e-9]
    while True:
        proposal = point.copy()
        proposal[axis] = rng.uniform(bounds[0], bounds[1])
        height = log_density(proposal)
        if height >= level:
            return proposal, height
        bounds[int(proposal[axis] > point[axis])] = proposal[axis]
