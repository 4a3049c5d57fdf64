"""Methylation values as the analysis uses them: its samples, its outlier rule and its scale."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from ewasmi.errors import InputError

Reader = Callable[[np.ndarray], np.ndarray]
"""Returns these rows of the store, as a (rows, samples) array that must not be changed."""

BLOCK_VALUES = 250_000
"""Values prepared at once. A block of this size stays in the processor's cache."""
FENCE = 3
"""Under `outliers: iqr`, a value this many interquartile ranges beyond a quartile is set to missing."""
EXTREME_BETA = 0.001
"""A beta of exactly 0 or 1 has no M-value, and is moved in by this."""


@dataclass(frozen=True)
class Block:
    """Some sites. Regressions and imputation models both use the standardised values."""

    values: np.ndarray
    """(sites, samples) with mean 0 and mean square 1; 0 where missing, and for a constant site."""
    unit: np.ndarray
    """(sites,) the factor that turns those into the analysis's `scale`; 0 for a constant site."""
    present: np.ndarray
    """(sites, samples) true where the site has a value."""
    gaps: np.ndarray
    """(sites,) how many values each lacks."""

    def __getitem__(self, sites: slice | np.ndarray) -> Block:
        return Block(self.values[sites], self.unit[sites], self.present[sites], self.gaps[sites])


@dataclass(frozen=True)
class Preparation:
    """The steps from the matrix's values to a `Block`. All but `columns` are the config's keys."""

    columns: np.ndarray
    """The matrix's column for each sample."""
    outliers: str
    winsorise_fraction: float
    scale: str

    def apply(self, raw: np.ndarray) -> Block:
        """Return the block of some (sites, the matrix's samples) values.

        Outliers are judged on the values as given, among all the analysis's samples.
        """
        values = raw.T[self.columns].T  # A sample's values lie together in memory, as the fitters want them.
        if self.outliers == "iqr":
            low, high = _quantiles(values, 0.25)
            values[(values < low - FENCE * (high - low)) | (values > high + FENCE * (high - low))] = np.nan
        elif self.outliers == "winsorise":
            np.clip(values, *_quantiles(values, self.winsorise_fraction), out=values)
        if self.scale == "m_value":
            values = _m_values(values)

        samples = values.shape[1]
        mean, counts = values.sum(axis=1), np.full(len(values), samples)
        present = np.ones_like(values, bool)
        if (gappy := np.isnan(mean)).any():
            absent = np.isnan(values)
            values[absent] = 0
            present, mean, counts = ~absent, values.sum(axis=1), samples - absent.sum(axis=1)
        mean /= np.maximum(counts, 1)
        values -= mean[:, None]
        if gappy.any():
            values[absent] = 0
        unit = np.sqrt(np.einsum("sn,sn->s", values, values) / samples)
        unit[unit <= 1e-11 * np.abs(mean)] = 0  # What is left of a constant is the mean's rounding.
        values *= np.divide(1, unit, out=np.zeros_like(unit), where=unit > 0)[:, None]
        if self.scale == "standardised":
            unit = np.sqrt((counts - 1) * (unit > 0) / samples)
        return Block(values, unit, present, samples - counts)


@dataclass(frozen=True)
class Sites:
    """The sites that an analysis tests."""

    read: Reader
    preparation: Preparation
    rows: np.ndarray
    """Their rows in the store, shuffled."""

    def take(self, rows: np.ndarray) -> Block:
        return self.preparation.apply(self.read(rows))

    def blocks(self) -> Iterator[tuple[np.ndarray, Block]]:
        """Yield all the sites in the store's order, a few at a time, each block with its rows."""
        rows, step = np.sort(self.rows), max(BLOCK_VALUES // len(self.preparation.columns), 256)
        for start in range(0, len(rows), step):
            yield rows[start : start + step], self.take(rows[start : start + step])


def as_slice(indices: np.ndarray) -> slice | np.ndarray:
    """Return the indices, as a slice if they are consecutive, so that indexing with them copies nothing."""
    return slice(indices[0], indices[-1] + 1) if len(indices) and (np.diff(indices) == 1).all() else indices


def _quantiles(values: np.ndarray, tail: float) -> np.ndarray:
    """Return the (2, sites, 1) quantiles at `tail` and 1 - `tail`, as the slower `numpy.nanquantile` does."""
    ordered = values.copy(order="C")
    ordered.sort(axis=1)
    last = np.maximum(np.count_nonzero(ordered == ordered, axis=1) - 1, 0)
    positions = np.outer([tail, 1 - tail], last)
    below, above = (ordered[np.arange(len(values)), at(positions).astype(int)] for at in (np.floor, np.ceil))
    return (below + (above - below) * (positions % 1))[..., None]


def _m_values(betas: np.ndarray) -> np.ndarray:
    """Return log2(beta / (1 - beta)), or stop at a value that is no beta."""
    if (outside := (betas < 0) | (betas > 1)).any():
        raise InputError(
            f"`scale: m_value` needs betas between 0 and 1, and the matrix holds {betas[outside][0]:g}. "
            "If it already holds M-values, use `scale: as_given`."
        )
    betas[betas == 0], betas[betas == 1] = EXTREME_BETA, 1 - EXTREME_BETA
    return np.log2(betas / (1 - betas))
