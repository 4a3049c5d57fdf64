"""Taking back the precision that a site imputed alone gains by predicting its own exposure.

Rubin's rules measure the missing information at the estimated effect, and a chance effect lowers it as a real
one does. In a small cohort, null p-values near 1e-7 then come many times too often. The variance is therefore
widened to what it would be with no effect.

Let r be the site's partial R^2 with the exposure in the analysis model, s the same in the imputation model,
and a the share of the exposure's variance that the imputation model's further covariates leave. For normal
variables, the influence function of the estimate shows that the missing rows' part of its variance is

    h = (1 - s) (1 - 2 r a (1 - s)) / (1 - r)

times what it is at r = s = 0. With a share g of the information missing, the factor is 1 + g (1 / h - 1).
"""

from dataclasses import dataclass

import numpy as np

from ewasmi.stats.linalg import orthonormal, quadratic_form
from ewasmi.stats.pooling import mean_ratio, total_variance


@dataclass(frozen=True)
class OwnGain:
    observed: np.ndarray
    """The samples whose exposure is known."""
    covariates: np.ndarray
    """(columns, observed) orthonormal rows that span the imputation model's complete covariates."""
    exposure: np.ndarray
    """(terms, observed) those that the exposure adds."""
    unexplained: float
    """a"""

    def taken_back(self, moments: np.ndarray, sites: np.ndarray, imputations: int) -> np.ndarray:
        """Widen, in place, the moments of these (sites, 1, samples)."""
        total = total_variance(moments["within"], moments["between"], imputations)
        g = mean_ratio(moments["between"], total, imputations)
        statistic = np.nan_to_num(quadratic_form(moments["estimate"], total))
        r = statistic / np.maximum(statistic + moments["df"] * (1 - g), 1e-9)
        residuals = sites.take(self.observed, axis=-1)
        residuals -= residuals @ self.covariates.T @ self.covariates
        s = ((residuals @ self.exposure.T) ** 2).sum(axis=(1, 2)) / (
            np.vecdot(residuals, residuals)[:, 0] + 1e-9
        )
        h = (1 - s) * (1 - 2 * r * self.unexplained * (1 - s)) / np.maximum(1 - r, 1e-9)
        # With a = 1 and s = r, h is never below a half.
        factor = 1 + g * (1 / np.clip(h, 0.5, 1) - 1)
        for name in ("within", "between"):
            moments[name] *= factor[:, None, None]
        for name in ("wald", "root_wald_variance"):
            moments[name] /= factor
        return moments


def own_gain(exposure: np.ndarray, confounders: np.ndarray, predictors: np.ndarray) -> OwnGain:
    """From (columns, samples) of the exposure, NaN where missing, and of each model's complete covariates."""
    observed = np.flatnonzero(~np.isnan(exposure[0]))
    known = exposure[:, observed]
    narrow, wide = (orthonormal(rows[:, observed]) for rows in (confounders, predictors))
    contrasts = orthonormal(np.concatenate([narrow, known]))[len(narrow) :]
    left = 1 - ((contrasts @ wide.T) ** 2).sum() / max(len(contrasts), 1)
    return OwnGain(observed, wide, orthonormal(np.concatenate([wide, known]))[len(wide) :], float(left))
