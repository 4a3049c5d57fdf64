"""The logistic likelihood of a binary outcome, as in R's `glm`."""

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
        """Return y - p and the weighted p (1 - p), at the (rows, sites or 1) log-odds."""
        no_event = np.minimum(predictor, 200)
        np.exp(no_event, out=no_event)
        no_event += 1
        np.reciprocal(no_event, out=no_event)
        residuals = no_event + batch.stack.spread(self.outcome - 1)
        no_event *= 1 - no_event
        return Working(residuals, no_event * batch.weights)
