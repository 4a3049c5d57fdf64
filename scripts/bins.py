"""Impute, fit and summarise a run of bins."""

from pathlib import Path

from ewasmi.workflow.bins import analyse
from ewasmi.workflow.job import reporting

with reporting(snakemake.log[0]):
    bins = range(int(snakemake.wildcards.first), int(snakemake.wildcards.last) + 1)
    analyse(Path(snakemake.input.store), Path(snakemake.input.plan), bins, Path(snakemake.output[0]).parent)
