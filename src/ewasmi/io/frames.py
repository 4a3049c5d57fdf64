"""Reading the data frames of R, Stata, SPSS, Parquet and AnnData, each whole and by its own library."""

import warnings
from pathlib import Path
from typing import Any

import pandas as pd

from ewasmi.io import endings
from ewasmi.io.codings import Origin, factor_coding, labelled
from ewasmi.io.r_data import read_r_frame
from ewasmi.io.text import readable


def read_frame(path: Path, name: str | None = None, prefer_matrix: bool = False) -> pd.DataFrame:
    """Return a file's data frame, with any row names as the first column, and its `Origin` in `attrs`.

    `name` and `prefer_matrix` choose among the objects of an R file.
    """
    ending, part = endings.ending(path), ""
    labels: dict[str, dict[Any, Any]] = {}
    if ending in endings.R_FILES:
        frame, labels, part = read_r_frame(path, name, prefer_matrix)
    elif ending in endings.PARQUET:
        with readable(path, "Parquet", ValueError, OSError):
            frame = pd.read_parquet(path, dtype_backend="numpy_nullable")  # Long ids keep their digits.
    elif ending in endings.HDF5:
        import h5py
        from anndata.io import read_elem

        with readable(path, "AnnData", OSError, KeyError), h5py.File(path, "r", locking=False) as file:
            table: Any = read_elem(file["obs"])
        frame, part = table, "table 'obs'"
    else:
        import pyreadstat

        read: Any = pyreadstat.read_dta if ending == ".dta" else pyreadstat.read_sav
        with readable(path, "Stata or SPSS data", pyreadstat.ReadstatError, pyreadstat.PyreadstatError):
            frame, about = read(str(path))
        labels = about.variable_value_labels
    factors = frame.select_dtypes("category")
    codings = {str(column): factor_coding(values) for column, values in factors.items()}
    for column, names in labels.items():
        frame[column], codings[column] = labelled(frame[column], names)
    if not only_numbers_rows(frame.index):
        levels = [level or "" for level in frame.index.names]
        # pandas advises copying any frame of over 100 separate columns, which would double a matrix's memory.
        with warnings.catch_warnings(action="ignore", category=pd.errors.PerformanceWarning):
            frame = frame.reset_index(names=levels, allow_duplicates=True)
    frame.attrs = {"origin": Origin(part, {" ".join(key.split()): one for key, one in codings.items()})}
    return frame


def only_numbers_rows(index: pd.Index) -> bool:
    """Return whether an index is pandas' default, which only numbers the rows. Other ranges may be ids."""
    return isinstance(index, pd.RangeIndex) and (index.name, index.start, index.step) == (None, 0, 1)
