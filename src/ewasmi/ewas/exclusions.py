"""The samples and the sites that an analysis is told to leave out."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from ewasmi.config.exclusions import Exclusions
from ewasmi.errors import InputError
from ewasmi.io.id_lists import read_ids
from ewasmi.io.ids import without_suffix


def listed_ids(ids: list[str] | Path) -> list[str]:
    """The ids that the config lists, or that its file does."""
    return read_ids(ids) if isinstance(ids, Path) else ids


def tested_rows(sites: Sequence[str] | pd.Index, input_row: np.ndarray, analysis: Exclusions) -> np.ndarray:
    """The store's rows that `exclude_sites` leaves. A listed probe also stands for its EPIC v2 replicates."""
    if not analysis.exclude_sites:
        return np.arange(len(input_row))
    ids, listed = pd.Index(sites), listed_ids(analysis.exclude_sites)
    excluded = ids.isin(listed) | without_suffix(ids).isin(listed)
    if excluded.all():
        raise InputError("`exclude_sites` leaves no site to test. Shorten the list.")
    return np.flatnonzero(~excluded[input_row])
