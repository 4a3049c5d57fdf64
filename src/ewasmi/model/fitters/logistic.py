"""A binary outcome, as in R's `glm`."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ewasmi.model.fitters.likelihood import Working
from ewasmi.model.fitters.protocol import Batch


@dataclass(frozen=True)
class Logistic:
    outcome: np.ndarray
    """(samples, 1) 1 for an event."""
    dispersed: ClassVar[bool] = False

    def working(self, batch: Batch, predictor: np.ndarray) -> Working:
        spared = np.minimum(predictor, 200)
        np.exp(spared, out=spared)
        spared += 1
        np.reciprocal(spared, out=spared)
        residuals = spared + batch.stack.spread(self.outcome - 1)
        spared *= 1 - spared
        return Working(residuals, spared * batch.weights)
