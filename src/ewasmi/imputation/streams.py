"""Random numbers for groups of sites that are imputed together, each group's from a generator of its own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Streams:
    """A stand-in for a numpy Generator, for arrays whose first axis is the group.

    Each group draws from its own generator, so its numbers do not depend on the other groups.
    """

    generators: Sequence[Generator]

    def standard_normal(self, size: Shape, dtype: Any = np.float64) -> np.ndarray:
        return self._filled(Generator.standard_normal, np.empty(size, dtype))

    def random(self, size: Shape, dtype: Any = np.float64) -> np.ndarray:
        return self._filled(Generator.random, np.empty(size, dtype))

    def chisquare(self, df: float | np.ndarray, size: Shape) -> np.ndarray:
        each = np.broadcast_to(df, size) if np.ndim(df) else [df] * len(self.generators)
        return np.array(
            [rng.chisquare(own, size[1:]) for rng, own in zip(self.generators, each, strict=True)]
        )

    def _filled(self, draw: Callable[..., object], out: np.ndarray) -> np.ndarray:
        for rng, own in zip(self.generators, out, strict=True):
            draw(rng, dtype=out.dtype, out=own)
        return out


Random = Generator | Streams


def draw_indices(count: int, size: Shape, rng: Random) -> np.ndarray:
    """Return an array of shape `size` with uniform random integers from 0 to `count` - 1."""
    return (count * rng.random(size)).astype(int)
