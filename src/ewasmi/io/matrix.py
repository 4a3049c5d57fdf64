"""A matrix file of any format, as a stream of blocks of sites."""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from tqdm import tqdm

from ewasmi.errors import InputError
from ewasmi.io.ids import check_count, check_ids

BLOCK_VALUES = 4_000_000
_CODES = [-9999, -999, -99, -9, -1, 9, 99, 999, 9999]

Block = tuple[list[str], np.ndarray]
"""The ids of some rows, and their float64 values."""


@dataclass(frozen=True)
class Matrix:
    source: str
    """The file, for messages."""
    samples: list[str]
    estimated_sites: int
    """Exact, except for a long text file, whose first lines give the estimate."""
    read: Callable[[], Iterator[Block]]
    """Yields blocks of sites or, if `sites` is given, of samples."""
    sites: list[str] | None = None
    """The ids, for a file that can be streamed only by sample."""
    part: str = ""
    """The sheet, object or data set that is read, where a file can hold several."""
    missing: list[float] | None = None
    """The codes for missing; None if the user has not said whether there are any."""

    def __post_init__(self) -> None:
        check_ids(self.samples, "sample", self.source)

    def check_start(self) -> None:
        """Stop at a fault in the first values, without reading the rest."""
        for ids, values in islice(self.read(), 1):
            if self.sites is None:
                self._check(ids, self.samples, values)
            else:
                self._check(self.sites, ids, values.T)

    def blocks(self, scratch: Path | None = None) -> Iterator[Block]:
        """Yield site ids and their values (sites, samples), in the file's order, with a progress bar."""
        sites = 0
        with tqdm(
            total=self.estimated_sites, desc="Reading the matrix", unit=" sites", delay=1, mininterval=1
        ) as bar:
            for ids, values in (
                self.read() if self.sites is None else _transpose(self.read(), self.sites, scratch)
            ):
                sites += len(ids)
                check_count(sites, "site", self.source)
                self._check(ids, self.samples, values)
                if self.missing:
                    values = np.where(np.isin(values, self.missing), np.nan, values)
                bar.total = max(self.estimated_sites, sites)
                bar.update(len(ids))
                yield ids, values
            bar.total = sites

    def _check(self, sites: list[str], samples: list[str], values: np.ndarray) -> None:
        """Stop at infinity, or at a number such as -9 far outside the other values, unless all are counts."""
        check_finite(values, sites, samples, self.source)
        if self.missing is not None:
            return
        for code in {np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)} & set(_CODES):
            rest = values[~np.isin(values, _CODES) & ~np.isnan(values)]
            if (rest % 1).any() and max(rest.min() - code, code - rest.max()) > max(np.ptp(rest), 1) * 0.9:
                site, sample = np.argwhere(values == code)[0]
                raise InputError(
                    f"{self.source}: {code:g} (site {sites[site]!r}, sample {samples[sample]!r}) looks "
                    f"like a code for missing. If it is, declare `matrix: {{missing: [{code:g}]}}`; "
                    "if it is a real value, `matrix: {missing: []}`."
                )


def check_finite(values: np.ndarray, sites: list[str], samples: list[str], source: str) -> None:
    """Stop at the first infinite value of a (sites, samples) array."""
    if np.isinf(values).any():
        site, sample = np.argwhere(np.isinf(values))[0]
        raise InputError(
            f"{source}: site {sites[site]!r} is infinite for sample {samples[sample]!r}. Write NA there. "
            "If these are M-values of betas of 0 or 1, give the betas, with `scale: m_value`."
        )


def slices(rows: int, width: int, values: int = BLOCK_VALUES) -> Iterator[slice]:
    """Cut rows of a width into blocks of a bounded size."""
    step = max(1, values // max(width, 1))
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def _transpose(by_sample: Iterator[Block], sites: list[str], scratch: Path | None) -> Iterator[Block]:
    """Turn blocks of samples into blocks of sites, through a temporary file."""
    with tempfile.TemporaryFile(dir=scratch) as spool:
        samples = 0
        with tqdm(desc="Transposing the matrix", unit=" samples", delay=1, mininterval=1) as bar:
            for ids, values in by_sample:
                spool.write(np.ascontiguousarray(values).data)
                samples += len(ids)
                bar.update(len(ids))
        for part in slices(len(sites), samples):
            block = np.empty((samples, part.stop - part.start))
            for sample, row in enumerate(block):
                spool.seek(block.itemsize * (sample * len(sites) + part.start))
                spool.readinto(row)
            yield sites[part], np.ascontiguousarray(block.T)
