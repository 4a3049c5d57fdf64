"""Least squares, plain or weighted, with the usual errors or with sandwich errors."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ewasmi.model.fitters.protocol import Batch, Errors, Fit
from ewasmi.model.fitters.sandwich import Estimating, Robust
from ewasmi.stats.moments import EXACT, notes


@dataclass(frozen=True)
class LeastSquares:
    """The `Fitter` for least squares. The last `terms` columns of the design are the exposure's."""

    terms: int
    errors: Robust | None = None
    """None for the usual errors, s^2 (X' X)^-1."""
    weights: np.ndarray | None = None
    """(samples, 1) the complete cases' weights under `method: ipw`."""
    power: ClassVar[int] = 1

    def fit(self, batch: Batch) -> Fit:
        stack, part, k = batch.stack, batch.stack.incomplete, self.terms
        totals, weighted = batch.present, batch.values
        if self.weights is not None:
            totals, weighted = self.weights * (1 if totals is None else totals), weighted * self.weights
        factor = stack.products(totals, batch.chances).factor()
        scores, lacking = stack.known @ weighted, part.spread(batch.values[stack.complete :])
        scores[stack.basis.shape[1] :] += part.columns.T @ (batch.chances * lacking)
        coefficients, inverse = factor.solve(scores), factor.last(k)

        squares, df = np.einsum("ns,ns->s", weighted, batch.values), batch.counts - factor.rank
        left = squares - np.einsum("ps,ps->s", coefficients, scores)
        variance = np.maximum(left, EXACT * squares) / np.maximum(df, 1)
        if self.errors:
            residuals = stack.spread(batch.values) - stack.predict(coefficients)
            weights = 1.0 if self.weights is None else self.weights
            equations = Estimating(batch, factor, stack.predict(inverse) * weights, residuals, weights)
            errors, influence = self.errors.of(equations), equations.influence
        else:
            errors = Errors(variance[:, None, None] * inverse[:, -k:].T, df[:, None])
            lacking -= part.predict(coefficients)
            influence = part.predict(inverse) * lacking
        note = notes(df, factor.kept[:, -k:].all(axis=1), left <= EXACT * squares)
        return Fit(coefficients[-k:].T, errors, influence, note, variance)
