"""Average the repeats, and write the tables and the report."""

from pathlib import Path

from ewasmi.workflow.job import reporting
from ewasmi.workflow.simulation import gather

with reporting(snakemake.log[0]):
    gather(snakemake.params.config, snakemake.params.folder, Path(snakemake.output[0]))
