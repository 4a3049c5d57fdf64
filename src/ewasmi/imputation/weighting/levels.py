"""A categorical variable: multinomial logistic regression, with ridge penalties that the data choose."""

import numpy as np
from scipy import optimize, special

from ewasmi.imputation.weighting.conditional import SHRUNK, Training, likelier_penalties
from ewasmi.stats.linalg import cholesky_and_inverse, weighted_gram

_WEAK = 2 / 2.5**2
"""The penalty that gives a log odds ratio a prior SD of 2.5."""
_ROUNDS = 5
_MANY_CONFOUNDERS = 10
_AS_GOOD = 2.0
"""A leave-one-out log-likelihood this near to the best is no worse."""


class Levels:
    """Every level has coefficients of its own, so the reference level changes nothing."""

    def __init__(self, count: int) -> None:
        self.count, self.coefficients, self.penalties = count, np.empty(0), np.empty(0)

    def fit(self, training: Training) -> None:
        """The first call also chooses the penalties."""
        if self.coefficients.size:
            self._refit(training)
            return
        self.coefficients = np.zeros((training.design.shape[1], self.count))
        self.coefficients[0] = np.log(self._held(training).sum(axis=0) + 0.5)
        self.penalties = np.where(training.groups, 10, _WEAK)
        for _ in range(_ROUNDS):
            roots = self._refit(training)
            used = (1 - self.penalties * (roots**2).sum(axis=1)).sum(axis=0) * (1 - 1 / self.count)
            self.penalties = likelier_penalties(
                training.groups, used, np.einsum("pl,pl->p", self.coefficients, self.coefficients), _WEAK
            )
        best = self._left_out(training)
        if (confounders := training.groups == SHRUNK).sum() < _MANY_CONFOUNDERS:
            return
        # Laplace's likelihood shrinks too much where, say, a chip holds only cases. Its missing samples would
        # then vary where its others do not, and dilute the effect. So shrink as little as predicts as well.
        while self.penalties[confounders][0] > _WEAK / 10:
            before = self.coefficients, self.penalties
            self.penalties = np.where(
                confounders, np.minimum(self.penalties / 2, len(training.design) / 4), self.penalties
            )
            if (now := self._left_out(training)) < best - _AS_GOOD:
                self.coefficients, self.penalties = before
                return
            best = max(best, now)

    def _held(self, training: Training) -> np.ndarray:
        return (training.values[:, None] == np.arange(self.count)) * training.weights[:, None]

    def _curvature(self, training: Training) -> np.ndarray:
        fitted = self._chances(training.design)
        return fitted * (1 - fitted) / (1 - 1 / self.count)

    def _refit(self, training: Training) -> np.ndarray:
        """Returns (levels, p, p) the whitener of each level's own block of the information.

        These scale the search. The whole information would take time as the cube of the levels.
        """
        self.penalties[0] = 1e-3
        blocks = weighted_gram(training.design.T, training.weights[:, None] * self._curvature(training))
        roots = cholesky_and_inverse(blocks + np.diag(self.penalties))[1]
        self._maximise(training.design, self._held(training), roots)
        return roots

    def _left_out(self, training: Training) -> float:
        """Refit, and give the log-likelihood with each row left out by one Newton step."""
        design, roots, held = training.design, self._refit(training), self._held(training)
        reach = np.column_stack([np.square(design @ root.T).sum(axis=1) for root in roots])
        residuals = held / training.weights[:, None] - self._chances(design)
        moves = reach * residuals / np.maximum(1 - reach * self._curvature(training), 0.05)
        return float((held * special.log_softmax(design @ self.coefficients - moves, axis=1)).sum())

    def _maximise(self, design: np.ndarray, held: np.ndarray, roots: np.ndarray) -> None:
        start, totals = self.coefficients, held.sum(axis=1, keepdims=True)

        def moved(flat: np.ndarray) -> np.ndarray:
            return start + np.vecmat(flat.reshape(self.count, -1), roots).T

        def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
            logs = special.log_softmax((coefficients := moved(flat)).T @ design.T, axis=0).T
            shrinkage = self.penalties[:, None] * coefficients
            slope = design.T @ (totals * np.exp(logs) - held) + shrinkage
            return np.vdot(shrinkage, coefficients) / 2 - (held * logs).sum(), np.matvec(
                roots, slope.T
            ).ravel()

        found = optimize.minimize(
            loss, np.zeros(start.size), jac=True, method="L-BFGS-B", options={"gtol": 1e-2}
        )
        self.coefficients = moved(found.x)

    def _chances(self, design: np.ndarray) -> np.ndarray:
        return special.softmax(self.coefficients.T @ design.T, axis=0).T

    def grid(self, design: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.tile(np.arange(float(self.count)), (len(design), 1)), self._chances(design)

    def draw(self, design: np.ndarray, points: np.ndarray) -> np.ndarray:
        return (self._chances(design).cumsum(axis=1)[:, :-1] < points[:, None]).sum(axis=1).astype(float)
