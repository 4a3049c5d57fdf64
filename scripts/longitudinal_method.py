"""Impute the visits by one method, and fit each data set."""

from pathlib import Path

from ewasmi.workflow.job import reporting
from ewasmi.workflow.longitudinal import run_method

with reporting(snakemake.log[0]):
    run_method(snakemake.params.config, snakemake.params.method, Path(snakemake.output[0]))
