"""Pool the bins of one analysis, and write its tables and its report."""

from pathlib import Path

from ewasmi.workflow.gather import gather
from ewasmi.workflow.job import reporting

with reporting(snakemake.log[0]):
    gather(snakemake.params.config, snakemake.params.folder, Path(snakemake.output[0]))
