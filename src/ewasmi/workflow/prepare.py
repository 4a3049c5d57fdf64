"""The job that imports the matrix."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ewasmi.downstream.outputs import check_output_inputs
from ewasmi.ewas.assembly import assemble
from ewasmi.ewas.cost import forecast
from ewasmi.io.store import write_store
from ewasmi.workflow.inputs import doubting_downloads, open_methylation, sample_tables
from ewasmi.workflow.run import Run, local_path


def prepare(settings: Mapping[str, Any], store: Path) -> None:
    """Check the inputs, and import the matrix into the store."""
    with Run.making(settings, store) as (run, temporary), doubting_downloads(run.config):
        config = run.config
        tables = sample_tables(config)
        matrix = open_methylation(config, tables)
        if config.analysis == "ewas":  # Find any mistake in the model before the slow import.
            check_output_inputs(config)
            for analysis in config.analyses().values():
                forecast(assemble(tables, matrix.samples, config.sample_id, analysis), analysis, 1)
        write_store(matrix, temporary, run.checksum(local_path(config, config.methylation)))
