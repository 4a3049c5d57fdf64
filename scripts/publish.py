"""Put the finished results in the output folder, and keep those that they replace."""

from pathlib import Path

from ewasmi.workflow.job import reporting
from ewasmi.workflow.publish import publish

with reporting(snakemake.log[0]):
    publish(snakemake.params.config, Path(snakemake.output[0]))
