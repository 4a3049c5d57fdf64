"""The ending of each format's files. Any other ending means delimited text."""

SPREADSHEETS = {".xlsx", ".xlsm", ".xls", ".ods"}
R_FILES = {".rds", ".rdata", ".rda"}
PARQUET = {".parquet", ".pq"}
HDF5 = {".h5", ".hdf5", ".hdf", ".h5ad"}
FRAMES = R_FILES | PARQUET | {".dta", ".sav", ".zsav"}
LOADED_WHOLE = (FRAMES | SPREADSHEETS) - PARQUET
"""The matrices that cannot be streamed."""
