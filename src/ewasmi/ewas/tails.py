"""Small p-values that hold when the exposure is rare or skewed, and the site is skewed too.

A test that looks significant is set beside a second one, which is linear in the site and takes its variance
under the null hypothesis. The saddlepoint gives that one's tail. The less significant of the two stands.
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
"""The second is for methylation as a predictor, beside whose fit the correction costs little."""


@dataclass(frozen=True)
class Tails:
    turns: Turns
    model: SiteModel
    thresholds: np.ndarray
    """(tests,) the root statistics beyond which a test is corrected."""
    guarded: bool
    """If not, a test only takes the second one's saddlepoint factor, as it knows more than that one."""
    robust: bool
    clusters: tuple[np.ndarray, ...]
    """For each size of cluster, their (clusters, size) samples."""

    def correct(self, moments: np.ndarray, block: Block, contrasts: np.ndarray, imputations: int) -> None:
        """Lower the `credit` of these sites' tests, in place."""
        total = moments["within"] + (1 + 1 / imputations) * moments["between"]
        roots = root_statistics(contrasts, moments["estimate"], total) * moments["credit"]
        wanted = (roots > self.thresholds) & (moments["note"] == FITTED)[:, None]
        single = contrasts.shape[1] == 1
        wanted[:, -1] &= not single
        for sites, batch in self.turns.of(block, np.flatnonzero(wanted.any(axis=1))):
            linear, (site, test) = self.model.linear_test(batch), np.nonzero(wanted[sites])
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
        """The t statistic along each of these (tests, terms) directions, its df and its tail factor."""
        fitted, weights = (
            np.einsum("tk,tkn->tn", directions, one[site]) for one in (linear.fitted, linear.weights)
        )
        effect = np.vecdot(directions, linear.estimate[site]) / (np.vecdot(fitted, fitted) + 1e-300)
        residuals, counts = linear.residuals[site] + effect[:, None] * fitted, linear.counts[site]
        if self.robust:
            residuals = huber.clipped(residuals.T, huber.bends(np.abs(residuals), counts)).T
        weights /= np.linalg.norm(weights, axis=1, keepdims=True) + 1e-150
        product, squares = np.vecdot(weights, residuals), np.vecdot(residuals, residuals) + 1e-100
        statistic = product * np.sqrt(linear.df[site] / np.maximum(squares - product**2, 1e-14 * squares))
        factor = tail_factor(weights, residuals, counts)
        # The complete and the incomplete samples each gave their own variance (Satterthwaite).
        share, rows = np.square(weights[:, : linear.complete]).sum(axis=1), linear.complete / weights.shape[1]
        df = linear.df[site] / (share**2 / max(rows, 1e-9) + (1 - share) ** 2 / max(1 - rows, 1e-9))
        if self.clusters:
            # What lies between clusters rests on as many values as there are clusters.
            weights, residuals = (
                np.hstack([one[:, rows].sum(axis=2) / np.sqrt(rows.shape[1]) for rows in self.clusters])
                for one in (weights, residuals)
            )
            residuals -= residuals.mean(axis=1, keepdims=True)
            between = tail_factor(weights, residuals, np.full(len(site), weights.shape[1]))
            factor += np.vecdot(weights, weights) * np.minimum(between - factor, 0)
        return statistic, df, factor


def _directions(linear: LinearTest, contrasts: np.ndarray, site: np.ndarray, test: np.ndarray) -> np.ndarray:
    """(tests, terms) each test's contrast. The joint test's is the one in which the site departs furthest."""
    root, _ = whitener(linear.weights @ linear.weights.mT)
    joint = np.vecmat(np.matvec(root, linear.estimate), root)
    return np.where((test < len(contrasts))[:, None], contrasts.take(test, axis=0, mode="clip"), joint[site])


def _with_df(t: np.ndarray, own: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The t with more degrees of freedom that is as rare, through z^2 = (df - 1/2) log(1 + t^2 / df)."""
    wanted = np.maximum(wanted, 1)
    own = np.clip(own, 1, wanted)
    return np.sqrt(wanted * np.expm1((own - 0.5) / (wanted - 0.5) * np.log1p(t * t / own)))
