"""Pool each method's fits, and write the tables and the report."""

from pathlib import Path

from ewasmi.workflow.job import reporting
from ewasmi.workflow.longitudinal import gather

with reporting(snakemake.log[0]):
    gather(snakemake.params.config, Path(snakemake.output[0]))
