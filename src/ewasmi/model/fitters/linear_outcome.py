"""The normal likelihood of a continuous outcome, as in R's `lm`."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ewasmi.model.fitters.likelihood import Working
from ewasmi.model.fitters.protocol import Batch


@dataclass(frozen=True)
class LinearOutcome:
    outcome: np.ndarray
    """(samples, 1)"""
    dispersed: ClassVar[bool] = True

    def working(self, batch: Batch, predictor: np.ndarray) -> Working:
        return Working(batch.stack.spread(self.outcome) - predictor, batch.weights)
