"""Opening the sample tables and the matrix, and the checks of them that jobs and `ewasmi check` share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from ewasmi.downstream.outputs import check_output_inputs
from ewasmi.errors import InputError
from ewasmi.ewas.exclusions import tested_rows
from ewasmi.io.codings import origin
from ewasmi.io.matrices import Matrix, open_matrix
from ewasmi.io.matrix import Block
from ewasmi.io.tables import read_table
from ewasmi.io.text import UnreadableError
from ewasmi.workflow.run import local_path

_CHEAP_BYTES = 100_000_000


@contextmanager
def doubting_downloads(config: Any) -> Iterator[None]:
    """If an `InputError` names a downloaded file, remove the file, so that the next run fetches it again.

    A large file is kept unless it is unreadable, since the remedy is then more often a change to the config.
    """
    try:
        yield
    except InputError as error:
        for url in {source for source in config.sources() if isinstance(source, str)}:
            path = local_path(config, url)
            blamed = path.exists() and (str(path) in str(error) or url in str(error))
            if blamed and (isinstance(error, UnreadableError) or path.stat().st_size < _CHEAP_BYTES):
                path.unlink(missing_ok=True)
                error.args = (f"{str(error).replace(str(path), url)} The next run downloads it again.",)
        raise


def sample_tables(config: Any) -> dict[str, pd.DataFrame]:
    """Read the tables under `samples`, and return them by their path or address."""
    with doubting_downloads(config):
        return {str(source): read_table(local_path(config, source)) for source in config.samples}


def open_methylation(config: Any, tables: dict[str, pd.DataFrame]) -> Matrix:
    """Open the matrix. The tables' cells are used to tell which of its axes holds the samples."""
    cells = {cell for table in tables.values() for _, column in table.items() for cell in column.unique()}
    return open_matrix(local_path(config, config.methylation), config.matrix, cells)


def parts_read(tables: dict[str, pd.DataFrame], matrix: Matrix) -> list[str]:
    """Return a sentence for each file that can hold several sheets or objects, saying which one was read."""
    parts = [(matrix.source, matrix.part), *((name, origin(table).part) for name, table in tables.items())]
    return [f"Read the {part} of {name}." for name, part in parts if part]


def check_manifest(config: Any, matrix: Matrix, start: Block) -> None:
    """Stop if the manifest lists none of the matrix's sites.

    The first sites, in `start`, are tried first. The whole matrix is read only if that check fails.
    """
    try:
        check_output_inputs(config, start[0])
    except InputError:
        check_output_inputs(config, matrix.sites or [site for ids, _ in matrix.read() for site in ids])


def check_values(analysis: Any, matrix: Matrix, sites: list[str], values: np.ndarray) -> None:
    """Stop if the matrix has too few sites for the components, or values that `scale: m_value` refuses.

    `sites` are the matrix's first sites, and `values` their (sites, samples analysed) values.
    """
    if whole := len(sites) == matrix.estimated_sites:
        values = values[tested_rows(sites, analysis)]
    if (count := analysis.principal_components) >= (len(values) if whole else matrix.estimated_sites):
        raise InputError(f"principal_components: {count} need more sites than are tested. Ask for fewer.")
    outside = values[(values < 0) | (values > 1)]
    # A few stray values are allowed if they might still be dropped, with an excluded site or as outliers.
    allowed = 0 if whole and analysis.outliers == "keep" else values.size / 4
    if analysis.scale == "m_value" and len(outside) > allowed:
        raise InputError(
            f"`scale: m_value` needs betas between 0 and 1, and {matrix.source} holds {outside[0]:g}. "
            "If it already holds M-values, use `scale: as_given`."
        )
