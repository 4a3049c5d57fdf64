"""The heritability of one trait under the polygenic model, where A of `reml.py` is twice the kinship."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import special

from ewasmi.errors import InputError
from ewasmi.stats.reml import Profile, Spectrum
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
        self._spectrum = Spectrum.of((group.members, group.relationship) for group in families)
        if np.ptp(self._spectrum.values) < 1e-8:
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
        rotated = self._spectrum.rotate(np.column_stack([basis, centred])).T
        null = Profile(
            self._spectrum.values, rotated[None, :-1], rotated[-1:], np.zeros(1), likelihood == "reml"
        )
        # A grid comes first: the profile can have two peaks, or its peak on a boundary.
        grid = np.linspace(0, HIGHEST_H2, 21)
        at = int(null.at(grid).deviance.argmin())
        best = null.at(grid[[at]]).best(1e-7, grid[max(at - 1, 0)], grid[min(at + 1, len(grid) - 1)])
        h2, total = float(best.share[0]), float(best.total[0])
        components = total * np.array([h2, 1 - h2])
        covariance = np.linalg.pinv(_information(best)) * total**2
        gradient = np.array([1 - h2, -h2]) / total
        ratio = max(null.deviance[0] - best.deviance[0], 0.0)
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


def _information(best: Profile) -> np.ndarray:
    """Return the (2, 2) observed information on the two variances, for a total of 1 (Harville 1977).

    With V_i the derivatives of V and P the REML projection, it is y' P V_i P V_j P y less the expected
    information. On a boundary it need not be positive definite, so the expected information is returned
    there.
    """
    [expected], (_, [basis], [residuals], _) = best.information(), best.whitened
    if not 0 < best.share[0] < HIGHEST_H2 - 1e-10:
        return expected
    scores = best.slopes[0] * residuals
    scores -= scores @ basis.T @ basis
    return scores @ scores.T / best.total[0] - expected
