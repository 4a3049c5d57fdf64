"""Plan the bins of one analysis."""

from pathlib import Path

from ewasmi.workflow.job import reporting
from ewasmi.workflow.plan import plan

with reporting(snakemake.log[0]):
    plan(snakemake.params.config, snakemake.params.folder, Path(snakemake.output[0]))
