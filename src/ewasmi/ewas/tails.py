"""The tail correction, which keeps small p-values valid when the exposure and the site are both skewed.

A test that looks significant is compared with a second test, whose statistic is linear in the site and has
its variance estimated under the null hypothesis. A saddlepoint approximation gives the second test's p-value,
and the less significant of the two is reported. See "Tails" in docs/methods.md.
"""

from dataclasses import dataclass

import numpy as np

from ewasmi.ewas.sites import Block
from ewasmi.ewas.turns import Turns
from ewasmi.imputation.weighting.protocol import LinearTest, SiteModel
from ewasmi.model.fitters import huber
from ewasmi.stats.linalg import whitener
from ewasmi.stats.moments import FITTED, root_statistics
from ewasmi.stats.saddlepoint import tail_factor

CORRECTED_BELOW, COSTLY_CORRECTED_BELOW = 0.005, 0.05
"""A test is corrected if its p-value is below this. The second level is for methylation as a predictor, whose
fit is so slow that correcting more tests adds little time."""


@dataclass(frozen=True)
class Tails:
    """The tail correction of one analysis."""

    turns: Turns
    model: SiteModel
    thresholds: np.ndarray
    """(tests,) a test is corrected if its |t|, or the root of its joint Wald statistic, exceeds this."""
    guarded: bool
    """Whether a test is compared with the second test. If not, its statistic is only multiplied by the
    saddlepoint factor. That suits a test that uses information which the second test lacks."""
    robust: bool
    """Whether the analysis is Huber's regression, so that the residuals are clipped."""
    clusters: tuple[np.ndarray, ...]
    """With a random intercept, the (clusters, size) indices of the samples, for each size of cluster."""

    def correct(self, moments: np.ndarray, block: Block, contrasts: np.ndarray, imputations: int) -> None:
        """Correct the block's significant tests, by lowering their `credit` in `moments`."""
        total = moments["within"] + (1 + 1 / imputations) * moments["between"]
        roots = root_statistics(contrasts, moments["estimate"], total) * moments["credit"]
        wanted = (roots > self.thresholds) & (moments["note"] == FITTED)[:, None]
        single = contrasts.shape[1] == 1
        wanted[:, -1] &= not single
        for sites, batch in self.turns.of(block, np.flatnonzero(wanted.any(axis=1))):
            linear = self.model.linear_test(batch)
            (site, test) = np.nonzero(wanted[sites])
            directions = _directions(linear, contrasts, site, test)
            statistic, df, factor = self._second_test(linear, directions, site)
            at, root = (sites[site], test), roots[sites[site], test]
            if self.guarded:
                agrees = np.vecdot(directions, moments["estimate"][at[0]]) * statistic > 0
                within, whole = (
                    np.vecdot(directions, np.matvec(one[at[0]], directions))
                    for one in (moments["within"], total)
                )
                second = _with_df(np.abs(statistic) * factor * agrees, df, moments["df"][at] * within / whole)
            else:
                second = root * factor
            # The floor keeps p continuous and monotone where the correction begins.
            floor = self.thresholds[test] + 0.1 * np.log1p(root - self.thresholds[test])
            moments["credit"][at] *= np.minimum(np.maximum(second, floor) / root, 1)
        if single:
            moments["credit"][:, -1] = moments["credit"][:, 0]

    def _second_test(
        self, linear: LinearTest, directions: np.ndarray, site: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the second test's t statistic, degrees of freedom and saddlepoint factor, each as (tests,).

        `directions` (tests, terms) holds each test's contrast, and `site` (tests,) the index of its site in
        `linear`.
        """
        fitted = np.einsum("tk,tkn->tn", directions, linear.fitted[site])
        weights = np.einsum("tk,tkn->tn", directions, linear.weights[site])
        # Adding the fitted effect back gives the residuals under the null hypothesis.
        effect = np.vecdot(directions, linear.estimate[site]) / (np.vecdot(fitted, fitted) + 1e-300)
        residuals = linear.residuals[site] + effect[:, None] * fitted
        counts = linear.counts[site]
        if self.robust:
            residuals = huber.clipped(residuals.T, huber.bends(np.abs(residuals), counts)).T
        weights /= np.linalg.norm(weights, axis=1, keepdims=True) + 1e-150
        product = np.vecdot(weights, residuals)
        squares = np.vecdot(residuals, residuals) + 1e-100
        statistic = product * np.sqrt(linear.df[site] / np.maximum(squares - product**2, 1e-14 * squares))
        factor = tail_factor(weights, residuals, counts)
        # The complete and the incomplete samples have separate variances, so the df are Satterthwaite's.
        share = np.square(weights[:, : linear.complete]).sum(axis=1)
        rows = linear.complete / weights.shape[1]
        df = linear.df[site] / (share**2 / max(rows, 1e-9) + (1 - share) ** 2 / max(1 - rows, 1e-9))
        if self.clusters:
            # The statistic's between-cluster part is a sum of fewer values, so its factor may be smaller.
            weights, residuals = (
                np.hstack([one[:, rows].sum(axis=2) / np.sqrt(rows.shape[1]) for rows in self.clusters])
                for one in (weights, residuals)
            )
            residuals -= residuals.mean(axis=1, keepdims=True)
            between = tail_factor(weights, residuals, np.full(len(site), weights.shape[1]))
            factor += np.vecdot(weights, weights) * np.minimum(between - factor, 0)
        return statistic, df, factor


def _directions(linear: LinearTest, contrasts: np.ndarray, site: np.ndarray, test: np.ndarray) -> np.ndarray:
    """Return the (tests, terms) contrast of each test, given the (tests,) indices of its site and its test.

    For the joint test, it is the contrast that has the largest t statistic at that site.
    """
    root, _ = whitener(linear.weights @ linear.weights.mT)
    joint = np.vecmat(np.matvec(root, linear.estimate), root)
    return np.where((test < len(contrasts))[:, None], contrasts.take(test, axis=0, mode="clip"), joint[site])


def _with_df(t: np.ndarray, df: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Convert t statistics on `df` degrees of freedom to ones with the same p-value on `wanted`.

    The conversion goes through the normal deviate, z^2 = (df - 1/2) log(1 + t^2 / df). A statistic that
    already has at least `wanted` degrees of freedom is left as it is.
    """
    wanted = np.maximum(wanted, 1)
    df = np.clip(df, 1, wanted)
    return np.sqrt(wanted * np.expm1((df - 0.5) / (wanted - 0.5) * np.log1p(t * t / df)))
