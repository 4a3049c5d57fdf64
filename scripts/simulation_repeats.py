"""Run some repeats of one method under one mechanism."""

from pathlib import Path

from ewasmi.workflow.job import reporting
from ewasmi.workflow.simulation import repeats

with reporting(snakemake.log[0]):
    numbers = range(int(snakemake.wildcards.first), int(snakemake.wildcards.last) + 1)
    config, folder = snakemake.params.config, snakemake.params.folder
    repeats(config, folder, snakemake.wildcards.key, numbers, Path(snakemake.output[0]))
