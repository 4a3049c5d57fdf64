"""Decide which counts and figures the files that are sent may show."""

from pathlib import Path

from ewasmi.workflow.disclosure import disclose
from ewasmi.workflow.job import reporting

with reporting(snakemake.log[0]):
    disclose(snakemake.params.config, Path(snakemake.output[0]))
