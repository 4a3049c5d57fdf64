"""Fetch an input that the config names by its URL."""

from pathlib import Path

from ewasmi.io.download import download
from ewasmi.io.files import checksum
from ewasmi.workflow.job import reporting
from ewasmi.workflow.upkeep import download_checksum

with reporting(snakemake.log[0]):
    path = Path(snakemake.output[0])
    download_checksum(path).unlink(missing_ok=True)
    download(snakemake.params.url, path)
    download_checksum(path).write_text(checksum(path))
