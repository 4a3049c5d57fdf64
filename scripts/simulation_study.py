"""Check a simulation study, and analyse its complete data."""

from pathlib import Path

from ewasmi.workflow.job import reporting
from ewasmi.workflow.simulation import study

with reporting(snakemake.log[0]):
    study(snakemake.params.config, snakemake.params.folder, Path(snakemake.output[0]))
