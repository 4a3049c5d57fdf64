"""Fetch an input that the config names by its URL."""

from pathlib import Path

from ewasmi.io.download import download
from ewasmi.workflow.job import reporting

with reporting(snakemake.log[0]):
    download(snakemake.params.url, Path(snakemake.output[0]))
