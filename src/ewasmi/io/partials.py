"""The partial results: one file for a range of bins, named `<fingerprint>-<first>-<last>.h5`.

Its attribute `name` repeats that. Its one data set, `moments`, is (plans, sites), with a record for each site
of those bins in the plan's order. The method's plan comes first, and then that of the complete cases if they
are compared with it.
"""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ewasmi.errors import DamagedFileError
from ewasmi.io.formats import creating, open_file

VERSION = 3
STEM = re.compile(r"([0-9a-f]{16})-(\d+)-(\d+)")


def stem(fingerprint: str, bins: range) -> str:
    return f"{fingerprint}-{bins[0]:05d}-{bins[-1]:05d}"


def find(folder: Path, fingerprint: str, suffix: str = ".h5") -> Iterator[tuple[range, Path]]:
    """Yield each file of one plan as its range of bins, which its name gives, and its path."""
    for path in sorted(folder.glob(f"{fingerprint}-*{suffix}")):
        if match := STEM.fullmatch(path.stem):
            yield range(int(match[2]), int(match[3]) + 1), path


def write_partial(folder: Path, fingerprint: str, bins: range, moments: np.ndarray) -> None:
    name = stem(fingerprint, bins)
    with creating(folder / f"{name}.h5", "partial result", VERSION) as file:
        file.attrs["name"] = name
        file["moments"] = moments


def read_partial(path: Path) -> np.ndarray:
    """Return the file's (plans, sites) moments."""
    with open_file(path, "partial result", VERSION) as file:
        if file.attrs["name"] != path.stem:
            raise DamagedFileError(path, "it holds other bins than its name says")
        return file["moments"][()]
