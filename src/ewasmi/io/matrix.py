"""A matrix file of any format, as a stream of blocks of sites."""

import tempfile
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from tqdm import tqdm

from ewasmi.config.inputs import MatrixOptions
from ewasmi.errors import InputError, listing
from ewasmi.io.ids import NO_VALUES, check_count, check_ids, number_repeats

BLOCK_VALUES = 4_000_000
_CODES = [-9999, -999, -99, -9, -1, 9, 99, 999, 9999]
"""Numbers that are often used as codes for a missing value."""
_LOG_CHANCE = -7

Block = tuple[list[str], np.ndarray]
"""The ids of some rows, and their (rows, columns) float64 values."""


@dataclass
class Matrix:
    source: str
    """The file, for messages."""
    samples: list[str]
    """The samples' ids. `blocks` and `check_start` add `NO_VALUES` to the id of one that has no value."""
    estimated_sites: int
    """The number of sites. It is exact, except that for a long text file it is estimated from the top."""
    read: Callable[[], Iterator[Block]]
    """Yields blocks of sites or, if `sites` is given, of samples."""
    sites: list[str] | None = None
    """The sites' ids if the file can be streamed only by sample, and otherwise None."""
    part: str = ""
    """The sheet, object or data set that is read, where a file can hold several."""
    options: MatrixOptions = field(default_factory=MatrixOptions)

    def __post_init__(self) -> None:
        check_ids(self.samples, "sample", self.source)

    def check_start(self) -> Block:
        """Check the matrix's first block, and return its site ids and (sites, samples) values.

        A file that is streamed by sample gives all the sites for its first samples. Any other gives the first
        sites for all the samples, and is read to the end only if a sample has no value among them.
        """
        if self.sites is None:
            blocks = self._screened(self.read(), self.samples)
            sites, values = next(blocks, ([], np.empty(0)))
            if np.isnan(values).all(axis=0).any():
                deque(blocks, maxlen=0)
        else:
            samples, values = next(self.read())
            ((sites, values),) = self._screened(iter([(self.sites, values.T)]), samples)
        check_ids(sites, "site", self.source)
        return sites, values

    def blocks(self, scratch: Path | None = None) -> Iterator[Block]:
        """Yield site ids and their values (sites, samples), in the file's order, with a progress bar."""
        blocks = self.read() if self.sites is None else _transpose(self.read(), self.sites, scratch)
        with tqdm(
            total=self.estimated_sites, desc="Reading the matrix", unit=" sites", delay=1, mininterval=1
        ) as bar:
            for ids, values in self._screened(blocks, self.samples):
                bar.total = max(self.estimated_sites, bar.n + len(ids))
                bar.update(len(ids))
                yield ids, values
            bar.total = bar.n

    def _screened(self, blocks: Iterator[Block], samples: list[str]) -> Iterator[Block]:
        """Yield the blocks of sites after checking them, with NaN for each declared code for missing.

        `samples` are the blocks' columns: all the matrix's samples, or its first ones. At the end, those that
        had no value are marked in `self.samples`.
        """
        seen: set[str] = set()
        sites, empty = 0, np.arange(len(samples))
        for ids, values in blocks:
            ids = number_repeats(ids, seen)
            self._check_extremes(ids, samples, values)
            if self.options.missing:
                values = np.where(np.isin(values, self.options.missing), np.nan, values)
            if not sites and not self.options.same_scale:
                check_scales(values, samples, self.source, "declare `matrix: {same_scale: true}`")
            check_count(sites := sites + len(ids), "site", self.source)
            empty = empty[np.isnan(values[:, empty]).all(axis=0)]
            yield ids, values
        if sites and len(empty) == len(self.samples):
            raise InputError(f"{self.source}: every value is missing. Export it again.")
        for at in empty.tolist() if sites else ():
            self.samples[at] = self.samples[at].removesuffix(NO_VALUES) + NO_VALUES

    def _check_extremes(self, sites: list[str], samples: list[str], values: np.ndarray) -> None:
        """Stop at an infinite value, or at a likely code for missing, such as -9, far from the other values.

        Codes are not looked for if `matrix.missing` is declared, or if all the values are whole numbers.
        """
        extremes = {np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)}
        if extremes & {-np.inf, np.inf}:
            check_finite(values, sites, samples, self.source)
        for code in extremes & set(_CODES) if self.options.missing is None else ():
            rest = values[~np.isin(values, _CODES) & ~np.isnan(values)]
            if (rest % 1).any() and max(rest.min() - code, code - rest.max()) > max(np.ptp(rest), 1) * 0.9:
                site, sample = np.argwhere(values == code)[0]
                raise InputError(
                    f"{self.source}: {code:g} (site {sites[site]!r}, sample {samples[sample]!r}) looks "
                    f"like a code for missing. If it is, declare `matrix: {{missing: [{code:g}]}}`; "
                    "if it is a real value, `matrix: {missing: []}`."
                )


def marked_if_empty(samples: list[str], values: np.ndarray) -> list[str]:
    """Return the ids with `NO_VALUES` added to each that has no value in the (sites, samples) array."""
    doubtful = np.flatnonzero(np.isnan(values[:100]).all(axis=0)).tolist()
    empty = {at for at in doubtful if np.isnan(values[:, at]).all()}
    return [name + NO_VALUES * (at in empty) for at, name in enumerate(samples)]


def check_scales(values: np.ndarray, samples: list[str], source: str, remedy: str) -> None:
    """Stop if some samples of a (sites, samples) array are betas, and others M-values or percentages."""
    outside = ((values < 0) | (values > 1)).sum(axis=0)
    counts = (~np.isnan(values)).sum(axis=0)
    betas = (counts > 0) & (outside <= 0.01 * counts)
    others = outside > 0.1 * counts
    if not betas.any() or not others.any():
        return
    fewer = betas if betas.sum() < others.sum() else others
    # `chance` bounds the log-probability that, if all samples were on one scale, the values outside 0 to 1
    # would miss the samples that look like betas.
    log_miss = np.log1p(-counts[betas].sum() / counts.sum())
    chance = fewer.sum() * np.log(len(samples)) + outside.sum() * log_miss
    between = (counts > 0) & ~betas & ~others
    # A batch of adjusted betas can stray a little past 0 and 1.
    far = np.nanmax(np.abs(values[:, others] - 0.5)) > 0.7
    if chance < _LOG_CHANCE and 2 * between.sum() < fewer.sum() and far:
        raise InputError(
            f"{source}: the scale of {listing(np.array(samples)[fewer], 10)} differs from the others'. "
            f"{betas.sum():,} lie between 0 and 1, as betas do, and {others.sum():,} do not. Put them all on "
            f"one scale or, if they are, {remedy}."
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
    """Return slices that divide rows of this width into blocks of at most `values` values, or of one row."""
    step = max(1, values // max(width, 1))
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def _transpose(by_sample: Iterator[Block], sites: list[str], scratch: Path | None) -> Iterator[Block]:
    """Yield blocks of sites from blocks of samples, by way of a temporary file in `scratch`."""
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
