"""The job that imports the matrix, and what later jobs share with it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from ewasmi.downstream.outputs import check_output_inputs
from ewasmi.ewas.assembly import assemble
from ewasmi.ewas.sizing import size_up
from ewasmi.io.matrices import Matrix, open_matrix
from ewasmi.io.store import write_store
from ewasmi.io.tables import read_table
from ewasmi.model.covariates import build_covariates
from ewasmi.workflow.run import Run, local_path


def sample_tables(config: Any) -> dict[str, pd.DataFrame]:
    return {str(source): read_table(local_path(config, source)) for source in config.samples}


def open_methylation(config: Any, tables: dict[str, pd.DataFrame]) -> Matrix:
    cells = {cell for table in tables.values() for _, column in table.items() for cell in column.unique()}
    return open_matrix(local_path(config, config.methylation), config.matrix, cells)


def prepare(settings: Mapping[str, Any], store: Path) -> None:
    run = Run.of(settings)
    config = run.config
    tables = sample_tables(config)
    matrix = open_methylation(config, tables)
    if config.analysis == "ewas":  # A mistake should not wait for the import.
        check_output_inputs(config)
        for analysis in config.analyses().values():
            cohort = assemble(tables, matrix.samples, config.sample_id, analysis)
            size_up(build_covariates(cohort, analysis.model), analysis)
    write_store(matrix, store, run.checksum(local_path(config, config.methylation)))
    run.confirm(store, Run(config).store)
