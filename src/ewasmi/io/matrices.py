"""Opening a methylation matrix of any supported format."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from ewasmi.config.inputs import MatrixOptions
from ewasmi.io import endings
from ewasmi.io.files import require_file
from ewasmi.io.layout import spellings
from ewasmi.io.matrix import Matrix
from ewasmi.io.matrix_frames import open_frame_matrix, open_parquet_matrix
from ewasmi.io.matrix_hdf5 import open_hdf5_matrix
from ewasmi.io.matrix_text import open_text_matrix

__all__ = ["Matrix", "open_matrix"]

_OPENERS = (
    dict.fromkeys(endings.LOADED_WHOLE, open_frame_matrix)
    | dict.fromkeys(endings.PARQUET, open_parquet_matrix)
    | dict.fromkeys(endings.HDF5, open_hdf5_matrix)
)


def open_matrix(path: Path, options: MatrixOptions, known_ids: Collection[str]) -> Matrix:
    """Open a matrix and find its samples and layout, reading as little as its format allows.

    Parameters
    ----------
    path
        Its ending gives the format. A file of no known format is read as delimited text.
    options
        The config's `matrix` keys.
    known_ids
        The cells of the sample tables. The axis whose names are among them holds the samples.
    """
    require_file(path)
    matrix = _OPENERS.get(endings.ending(path), open_text_matrix)(path, options, spellings(known_ids))
    return replace(matrix, options=options)
