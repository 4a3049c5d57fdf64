"""Run the paper's example of outcomes that are left out of the imputation model."""

from pathlib import Path

from ewasmi.workflow.job import reporting
from ewasmi.workflow.simulation import illustration

with reporting(snakemake.log[0]):
    illustration(snakemake.params.seed, snakemake.params.repeats, Path(snakemake.output[0]))
