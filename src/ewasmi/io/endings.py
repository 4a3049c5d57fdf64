"""Recognising a file's format, by its ending or its first bytes. Any other file is delimited text."""

import re
import zipfile
from contextlib import suppress
from pathlib import Path

from xopen import xopen

SPREADSHEETS = {".xlsx", ".xlsm", ".xls", ".ods"}
R_FILES = {".rds", ".rdata", ".rda"}
PARQUET = {".parquet", ".pq"}
HDF5 = {".h5", ".hdf5", ".hdf", ".h5ad"}
STATA_AND_SPSS = {".dta", ".sav", ".zsav"}
FRAMES = R_FILES | PARQUET | HDF5 | STATA_AND_SPSS
LOADED_WHOLE = R_FILES | SPREADSHEETS | STATA_AND_SPSS
"""The formats in which a matrix cannot be streamed."""

_SIGNATURES = {
    rb"RD[XAB][23]\n|X\n\0\0\0": ".rds",
    rb"PAR1\x15": ".parquet",
    rb"\x89HDF": ".h5",
    rb"<stata_dta>": ".dta",
    rb"\$FL[23]": ".sav",
    rb"\xd0\xcf\x11\xe0": ".xls",
    rb"PK\x03\x04": ".zip",
}


def ending(path: Path) -> str:
    """Return the usual ending of a file's format.

    If the name has no known ending, as a download's may not, the file's first bytes decide.
    """
    suffix = path.suffix.lower()
    if suffix in FRAMES | SPREADSHEETS | {".zip"}:
        return suffix
    # A file that cannot be opened is passed to the text reader, which reports the reason.
    with suppress(Exception), xopen(path, "rb", threads=0) as file:
        start = file.read(16)
        suffix = next((end for mark, end in _SIGNATURES.items() if re.match(mark, start)), suffix)
        if suffix == ".zip" and zipfile.Path(path, "xl/workbook.xml").exists():
            return ".xlsx"
    return suffix
