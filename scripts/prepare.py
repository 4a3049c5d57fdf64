"""Import the matrix into the store."""

from pathlib import Path

from ewasmi.workflow.job import reporting
from ewasmi.workflow.prepare import prepare

with reporting(snakemake.log[0]):
    prepare(snakemake.params.config, Path(snakemake.output[0]))
