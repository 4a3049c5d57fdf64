"""A finished analysis, as the output files and the report need it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ewasmi.ewas.cohort import Cohort


@dataclass(frozen=True)
class Outcome:
    results: pd.DataFrame
    """The results table, indexed by site, in input order."""
    complete_case: pd.DataFrame | None
    """The same table from the complete cases; None if `results` is that, or if they are too few."""
    terms: tuple[str, ...]
    """The exposure's terms, which begin the names of their columns."""
    cohort: Cohort
    imputed: dict[str, np.ndarray]
    """The first bin's (imputations, missing samples) draws of each variable, coded as its values are."""
    record: dict[str, Any]
    """What `run.json` holds."""
