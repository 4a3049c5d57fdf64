"""Taking a block's sites in turns, each small enough for the processor's cache."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ewasmi.ewas.sites import Block, as_slice
from ewasmi.model.fitters.protocol import Batch
from ewasmi.model.stack import Stack

_VALUES, _FEWEST_SITES, _MOST_VALUES = 600_000, 16, 5_000_000


@dataclass(frozen=True)
class Turns:
    """How to cut a block into the batches that a fitter takes."""

    samples: np.ndarray
    """The cohort's samples, in the order of the stack."""
    stack: Stack
    load: int
    """The size of one site's largest working array."""
    load_of_gap: int
    """What each missing value adds to that."""

    def of(self, block: Block, sites: np.ndarray) -> Iterator[tuple[np.ndarray, Batch]]:
        """Yield some of the block's `sites` at a time: their indices, and their batch with the prior chances.

        Sites with about as many gaps go together, so that those with none can share their cross-products.
        """
        gaps = block.gaps[sites]
        order = np.argsort(gaps, kind="stable")
        sites, gaps, start, prior = sites[order], gaps[order], 0, self.stack.incomplete.prior
        while start < len(sites):
            most = gaps[start] and 2 * gaps[start] + 8
            load = self.load + most * self.load_of_gap
            step = min(max(_VALUES // load, _FEWEST_SITES), max(_MOST_VALUES // load, 1))
            some = sites[start : (start := min(start + step, gaps.searchsorted(most, "right")))]
            values = block.values.T[:, as_slice(some)][self.samples]
            present = block.present.T[:, as_slice(some)][self.samples] if most else None
            if present is None or present.all():
                yield some, Batch(self.stack, values, None, prior)
            else:
                chances = prior * self.stack.incomplete.spread(present[self.stack.complete :])
                yield some, Batch(self.stack, values, present.astype(float), chances)
