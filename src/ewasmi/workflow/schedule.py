"""Which bins are still to do, and how they are packed into jobs."""

import math
from collections.abc import Iterator, Mapping
from itertools import groupby
from pathlib import Path

from ewasmi.errors import DamagedFileError
from ewasmi.io.partials import find, read_partial, stem
from ewasmi.io.plans import Outline, read_plan
from ewasmi.workflow.run import EwasRun

UNPACKED_BINS = 100
JOB_SECONDS = 60


def bins_per_job(asked: int | str, profile: Mapping[str, int], bins: int, seconds: float) -> int:
    """The user's choice, or else the profile's, or else one that keeps start-up a small share."""
    if isinstance(asked, int):
        return asked
    if "bins_per_job" in profile:
        return profile["bins_per_job"]
    if "seconds_per_job" in profile:
        jobs = max(seconds / profile["seconds_per_job"], 2)
    elif bins <= UNPACKED_BINS:
        return 1
    else:  # A power of two keeps every core busy to the end.
        jobs = 2 ** round(math.log2(max(seconds / JOB_SECONDS, min(seconds / 3, 16), 2)))
    return math.ceil(bins / math.ceil(jobs))


def survey(folder: Path, fingerprint: str) -> tuple[set[int], dict[Path, range]]:
    """The bins that have a sound partial file, and the files that are damaged."""
    done: set[int] = set()
    damaged = {}
    for bins, path in find(folder, fingerprint):
        try:
            read_partial(path)
            done.update(bins)
        except DamagedFileError:
            damaged[path] = bins
    return done, damaged


def pack(bins: int, done: set[int], size: int) -> Iterator[range]:
    """Runs of missing bins, cut at multiples of `size`."""
    for (_, skipped), group in groupby(range(bins), lambda index: (index // size, index in done)):
        if not skipped:
            run = list(group)
            yield range(run[0], run[-1] + 1)


class Schedule:
    """A run's bin jobs. Each analysis is surveyed once, so that its jobs do not shift as they finish."""

    def __init__(self, run: EwasRun, profile: Mapping[str, int]) -> None:
        self._run, self._profile = run, profile
        self._outlines: dict[str, Outline] = {}
        self._missing: dict[str, list[str]] = {}

    def outline(self, folder: str) -> Outline:
        if folder not in self._outlines:
            [self._outlines[folder]] = read_plan(self._run.output / self._run.plans[folder])
        return self._outlines[folder]

    def missing(self, folder: str) -> list[str]:
        """The partial files to ask for."""
        if folder not in self._missing:
            outline, place = self.outline(folder), Path(folder, "bins")
            done, damaged = survey(self._run.output / place, outline.fingerprint)
            for path in damaged:
                path.unlink(missing_ok=True)
            size = bins_per_job(self._run.config.bins_per_job, self._profile, outline.bins, outline.seconds)
            runs = pack(outline.bins, done, size)
            self._missing[folder] = [f"{place}/{stem(outline.fingerprint, bins)}.h5" for bins in runs]
        return self._missing[folder]

    def minutes(self, folder: str, bins: int) -> int:
        """Return a time limit for this many bins: three times their forecast, and ten minutes to start."""
        outline = self.outline(folder)
        return 10 + math.ceil(3 * outline.seconds * bins / outline.bins / 60)

    def megabytes(self, folder: str, bins: int | None = None) -> int:
        """Return a memory limit for this many bins, or for the gather of them all."""
        outline = self.outline(folder)
        # A file is in memory up to four times as it is written. A plan grows as much again when it is used.
        per_site = 4 * outline.site_bytes + (0 if bins else 500 + 300 * outline.estimates)
        plan = 8 * (self._run.output / self._run.plans[folder]).stat().st_size
        return 1000 + math.ceil(
            (plan + outline.sites * per_site * (bins or outline.bins) / outline.bins) / 1e6
        )
