"""The model of a categorical variable: a multinomial logistic regression with data-chosen ridge penalties."""

import numpy as np
from scipy import optimize, special

from ewasmi.imputation.weighting.conditional import SHRUNK, Training, likelier_penalties
from ewasmi.stats.linalg import cholesky_and_inverse, weighted_gram

_WEAK = 2 / 2.5**2
"""The penalty that gives a log odds ratio a prior SD of 2.5."""
_ROUNDS = 5
_MANY_CONFOUNDERS = 10
_AS_GOOD = 2.0
"""A leave-one-out log-likelihood within this of the best counts as equally good."""


class Levels:
    """A `Conditional` for a variable with `count` levels.

    The coefficients are (p, levels). No level's are fixed at 0, so the penalty treats all levels alike, and
    the choice of reference changes nothing.
    """

    def __init__(self, count: int) -> None:
        self.count, self.coefficients, self.penalties = count, np.empty(0), np.empty(0)

    def fit(self, training: Training) -> None:
        """Fit the coefficients. The first call also chooses the penalties, which later calls keep."""
        if self.coefficients.size:
            self._refit(training)
            return
        self.coefficients = np.zeros((training.design.shape[1], self.count))
        self.coefficients[0] = np.log(self._held(training).sum(axis=0) + 0.5)
        self.penalties = np.where(training.groups, 10, _WEAK)
        for _ in range(_ROUNDS):
            roots = self._refit(training)
            effective = (1 - self.penalties * (roots**2).sum(axis=1)).sum(axis=0) * (1 - 1 / self.count)
            self.penalties = likelier_penalties(
                training.groups, effective, np.einsum("pl,pl->p", self.coefficients, self.coefficients), _WEAK
            )
        best = self._left_out(training)
        if (confounders := training.groups == SHRUNK).sum() < _MANY_CONFOUNDERS:
            return
        # The marginal likelihood shrinks too much where, say, a chip holds only cases. That chip's imputed
        # values would then vary although its observed ones do not, which dilutes the effect. So the penalty
        # is halved for as long as leave-one-out prediction stays about as good.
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
        """Return the (rows, levels) indicators of the observed levels, times the rows' weights."""
        return (training.values[:, None] == np.arange(self.count)) * training.weights[:, None]

    def _curvature(self, training: Training) -> np.ndarray:
        """Return (rows, levels) p (1 - p), scaled up because only differences between levels count."""
        fitted = self._chances(training.design)
        return fitted * (1 - fitted) / (1 - 1 / self.count)

    def _refit(self, training: Training) -> np.ndarray:
        """Maximise the penalised likelihood at the current penalties.

        Returns
        -------
        (levels, p, p) the whitener of each level's diagonal block of the information. These precondition the
        search; factoring the whole information would take time as the cube of the number of levels.
        """
        self.penalties[0] = 1e-3
        blocks = weighted_gram(training.design.T, training.weights[:, None] * self._curvature(training))
        roots = cholesky_and_inverse(blocks + np.diag(self.penalties))[1]
        self._maximise(training.design, self._held(training), roots)
        return roots

    def _left_out(self, training: Training) -> float:
        """Refit, and return the leave-one-out log-likelihood, approximated by one Newton step a row."""
        design, roots, counts = training.design, self._refit(training), self._held(training)
        variances = np.column_stack([np.square(design @ root.T).sum(axis=1) for root in roots])
        residuals = counts / training.weights[:, None] - self._chances(design)
        moves = variances * residuals / np.maximum(1 - variances * self._curvature(training), 0.05)
        return float((counts * special.log_softmax(design @ self.coefficients - moves, axis=1)).sum())

    def _maximise(self, design: np.ndarray, counts: np.ndarray, roots: np.ndarray) -> None:
        """Update the coefficients by L-BFGS, in the coordinates that the (levels, p, p) `roots` whiten."""
        start, totals = self.coefficients, counts.sum(axis=1, keepdims=True)

        def moved(flat: np.ndarray) -> np.ndarray:
            return start + np.vecmat(flat.reshape(self.count, -1), roots).T

        def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
            logs = special.log_softmax((coefficients := moved(flat)).T @ design.T, axis=0).T
            shrinkage = self.penalties[:, None] * coefficients
            gradient = design.T @ (totals * np.exp(logs) - counts) + shrinkage
            value = np.vdot(shrinkage, coefficients) / 2 - (counts * logs).sum()
            return value, np.matvec(roots, gradient.T).ravel()

        found = optimize.minimize(
            loss, np.zeros(start.size), jac=True, method="L-BFGS-B", options={"gtol": 1e-2}
        )
        self.coefficients = moved(found.x)

    def _chances(self, design: np.ndarray) -> np.ndarray:
        """Return the (rows, levels) fitted probabilities."""
        return special.softmax(self.coefficients.T @ design.T, axis=0).T

    def grid(self, design: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.tile(np.arange(float(self.count)), (len(design), 1)), self._chances(design)

    def draw(self, design: np.ndarray, points: np.ndarray) -> np.ndarray:
        return (self._chances(design).cumsum(axis=1)[:, :-1] < points[:, None]).sum(axis=1).astype(float)
