"""The polygenic model, y ~ N(X b, polygenic x A + residual x I), where A is twice the kinship.

In the eigenvectors of A the covariance is diagonal, so each likelihood is one weighted regression
(Thompson and Shaw 1990), and one decomposition a family serves every trait on the same people.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import optimize, special

from ewasmi.errors import InputError
from ewasmi.stats.tails import SMALLEST_P

Likelihood = Literal["ml", "reml"]

# Identical twins make A singular, so the residual's share stops just short of zero.
HIGHEST_H2 = 1 - 1e-9


@dataclass(frozen=True)
class Families:
    """The diagonal blocks of A that have one size, stacked for batched algebra."""

    members: np.ndarray
    """(families, size): each member's position among the people."""
    relationship: np.ndarray
    """(families, size, size): twice the kinship."""


@dataclass(frozen=True)
class Heritability:
    """A fit of the polygenic model. Standard errors come from the observed information."""

    h2: float
    h2_se: float
    polygenic: float
    polygenic_se: float
    residual: float
    residual_se: float
    p: float
    """Half the chi-square(1) tail of the likelihood ratio against h2 = 0 (Self and Liang 1987)."""
    n: int


class PolygenicModel:
    """The eigendecomposition of a set of families, ready to fit any trait measured on them."""

    def __init__(self, families: Sequence[Families]) -> None:
        spectra = [np.linalg.eigh(group.relationship) for group in families]
        self._members = [group.members for group in families]
        self._vectors = [spectrum.eigenvectors for spectrum in spectra]
        self._values = np.concatenate([spectrum.eigenvalues.ravel() for spectrum in spectra]).clip(min=0)
        if np.ptp(self._values) < 1e-8:
            raise InputError(
                "No two people with a trait value are blood relatives, so heritability cannot be "
                "estimated. Check that the pedigree's father and mother columns use the people's ids."
            )

    def fit(self, trait: np.ndarray, design: np.ndarray, likelihood: Likelihood) -> Heritability:
        """Maximise the likelihood, profiled over the fixed effects and the total variance.

        Parameters
        ----------
        trait : (n,)
        design : (n, p)
            Of full column rank.
        likelihood : "ml" or "reml"
        """
        basis = np.linalg.qr(design).Q
        centred = trait - basis @ (basis.T @ trait)
        if len(trait) < design.shape[1] + 2 or np.linalg.norm(centred) <= 1e-10 * np.linalg.norm(trait):
            raise InputError(
                f"The trait does not vary among its {len(trait):,} people once the covariates are "
                "removed. Check the trait's values, or use fewer covariates."
            )
        rotated = self._rotate(np.column_stack([basis, centred]))
        profile = _Profile(self._values, rotated[:, :-1], rotated[:, -1], likelihood == "reml")
        h2 = profile.best_h2()
        deviance, total = profile.evaluate(h2)
        components = total * np.array([h2, 1 - h2])
        covariance = np.linalg.pinv(profile.information(components))
        gradient = np.array([1 - h2, -h2]) / total
        ratio = max(profile.evaluate(0.0)[0] - deviance, 0.0)
        return Heritability(
            h2=h2,
            h2_se=float(np.sqrt(gradient @ covariance @ gradient)),
            polygenic=float(components[0]),
            polygenic_se=float(np.sqrt(covariance[0, 0])),
            residual=float(components[1]),
            residual_se=float(np.sqrt(covariance[1, 1])),
            p=max(float(special.ndtr(-np.sqrt(ratio))), SMALLEST_P),
            n=len(trait),
        )

    def _rotate(self, columns: np.ndarray) -> np.ndarray:
        return np.concatenate(
            [
                (vectors.mT @ columns[members]).reshape(-1, columns.shape[1])
                for members, vectors in zip(self._members, self._vectors, strict=True)
            ]
        )


@dataclass(frozen=True)
class _Profile:
    """The likelihood of one rotated trait."""

    values: np.ndarray
    design: np.ndarray
    trait: np.ndarray
    restricted: bool

    def _whiten(self, variance: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The QR factors of the weighted design, and the weighted residuals."""
        weight = variance**-0.5
        basis, triangle = np.linalg.qr(self.design * weight[:, None])
        trait = self.trait * weight
        return basis, triangle, trait - basis @ (basis.T @ trait)

    def evaluate(self, h2: float) -> tuple[float, float]:
        """Minus twice the log-likelihood, up to a constant, and the best total variance."""
        variance = h2 * self.values + 1 - h2
        _, triangle, residuals = self._whiten(variance)
        df = len(variance) - self.restricted * self.design.shape[1]
        total = residuals @ residuals / df
        fixed = 2 * np.log(np.abs(np.diag(triangle))).sum()
        return float(df * np.log(total) + np.log(variance).sum() + self.restricted * fixed), float(total)

    def best_h2(self) -> float:
        """Search a grid first: the profile can have two peaks, or its peak on a boundary."""
        grid = np.linspace(0, HIGHEST_H2, 21)
        deviances = [self.evaluate(h2)[0] for h2 in grid]
        best = int(np.argmin(deviances))
        found = optimize.minimize_scalar(
            lambda h2: self.evaluate(h2)[0],
            bounds=(grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]),
            method="bounded",
            options={"xatol": 1e-9},
        )
        return float(found.x if found.fun < deviances[best] - 1e-9 else grid[best])

    def information(self, components: np.ndarray) -> np.ndarray:
        """(2, 2) information on the polygenic and residual variances (Harville 1977).

        With V_i the derivatives of V, P the REML projection, and Q = P for REML or V^-1 for ML, the
        expected information is tr(Q V_i Q V_j) / 2, and the observed is y' P V_i P V_j P y less that.
        On a boundary the observed information need not be positive, so the expected is used there.
        """
        derivatives = np.stack([self.values, np.ones_like(self.values)])
        variance = components @ derivatives
        slopes = derivatives / variance
        basis, _, residuals = self._whiten(variance)
        expected = slopes @ slopes.T / 2
        if self.restricted:
            inner = (slopes[:, None, :] * basis.T) @ basis
            leverage = (basis**2).sum(axis=1)
            expected += np.einsum("iab,jab->ij", inner, inner) / 2 - (slopes * leverage) @ slopes.T
        if not 0 < components[0] / components.sum() < HIGHEST_H2 - 1e-10:
            return expected
        scores = slopes * residuals
        scores -= scores @ basis @ basis.T
        return scores @ scores.T - expected
