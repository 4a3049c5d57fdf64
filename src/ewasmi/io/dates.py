"""Recognising columns of dates, and converting them to days."""

import numpy as np
import pandas as pd

from ewasmi.errors import InputError
from ewasmi.io.cells import matches, place

_TIME = r"[ T:]([0-9]{1,2}):([0-9]{2})(?::([0-9]{2}(?:\.[0-9]+)?))? ?([AaPp][Mm])?(?:Z|[+-][0-9:]{4,5})?$"
_DATE = (
    r"[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}|[0-9]{1,2}[-/.][0-9]{1,2}[-/.](?:[0-9]{2}){1,2}|"
    r"[0-9]{1,2}[-. ]*[A-Za-z]{3,9}[-., ]*(?:[0-9]{2}){1,2}|[A-Za-z]{3,9}\.? [0-9]{1,2},? [0-9]{4}"
)
_COMPACT = r"(?:19|20)[0-9]{2}(?:0[1-9]|1[0-2])(?:0[1-9]|[12][0-9]|3[01])"
_FORMATS = ["%Y %m %d", "%Y%m%d", "%b %d %Y", "%B %d %Y"] + [
    f"{start} {year}" for start in ("%d %m", "%m %d", "%d %b", "%d %B") for year in ("%Y", "%y")
]
_LAST_SHORT_YEAR = 2035
"""A two-digit year that would be read as later than this is refused, since its century is unclear."""


def are_dates(text: pd.Series) -> bool:
    """Return whether most cells look like dates, or all are whole numbers such as 20190428."""
    text = text.dropna()
    written = matches(text, f"(?:{_DATE})(?:{_TIME})?")
    return bool(2 * written.sum() > len(text) or matches(text, _COMPACT).all())


def days(text: pd.Series, source: str) -> np.ndarray:
    """Return the (cells,) days since 1 January 1970, with NaN for missing.

    Stop unless all the dates are written in one format, which can be read in only one way.
    """
    words = text.str.replace(_TIME, "", regex=True).str.findall("[0-9]+|[A-Za-z]+").str.join(" ")
    readings = {form: pd.to_datetime(words, format=form, errors="coerce") for form in _FORMATS}
    form = max(readings, key=lambda form: readings[form].count())
    dates = readings[form]
    faults = {"is not a date written as the others are": text.notna() & dates.isna()}
    for other in readings.values():
        if other.count() == dates.count() and (other.notna() & (other != dates)).any():
            faults["could have its day or its month first"] = other.notna() & (other != dates)
    if "%y" in form:
        faults["does not show its century"] = dates.dt.year > _LAST_SHORT_YEAR
    for fault, wrong in faults.items():
        if wrong.any():
            raise InputError(
                f"{source}, {place(text[wrong])}: {text[wrong].iloc[0]!r} {fault}. Write dates as 2019-04-28."
            )
    clock = text.str.extract(_TIME)
    hours, minutes, seconds = clock[[0, 1, 2]].astype(float).fillna(0).to_numpy().T
    hours = np.where(clock[3].isna(), hours, hours % 12 + 12 * clock[3].str.lower().isin(["pm"]))
    whole = (dates.dt.as_unit("s") - pd.Timestamp(0).as_unit("s")).dt.days.to_numpy(float)
    return whole + hours / 24 + minutes / 1440 + seconds / 86400
