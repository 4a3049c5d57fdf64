"""Memory and time for the jobs up to the plan. benchmarks/wide.py sets them beside what the jobs use."""

import math
from typing import Any

from ewasmi.io.endings import LOADED_WHOLE, ending
from ewasmi.io.sites import open_store
from ewasmi.workflow.run import Run, local_path

_NOT_YET_DOWNLOADED_MB = 3000


def _file_megabytes(config: Any) -> float:
    path = local_path(config, config.methylation)
    return path.stat().st_size / 1e6 if path.exists() else _NOT_YET_DOWNLOADED_MB


def import_megabytes(config: Any) -> int:
    """Return a memory limit for the import, from the size and the format of the matrix's file."""
    whole = ending(local_path(config, config.methylation)) in LOADED_WHOLE
    return 1500 + math.ceil(_file_megabytes(config) * (12 if whole else 0.1))


def import_minutes(config: Any) -> int:
    """Return a time limit for the import, from the size of the matrix's file."""
    return 15 + math.ceil(_file_megabytes(config) / 50)


def plan_megabytes(run: Run) -> int:
    """Return a memory limit for a plan, from the shape of the store.

    Snakemake asks again just before it submits the job, so the answer without a store is never used.
    """
    config, sites, samples = run.config, 0, 0
    if (run.output / run.store).exists():
        with open_store(run.output / run.store) as store:
            sites, samples = store.shape
    analyses = (config.studies() if config.analysis == "simulation" else config.analyses()).values()
    # A sample that lacks several variables has a row of the design for each of its draws.
    completions = 4000 * samples * max(100, *(analysis.imputations for analysis in analyses))
    # Components and surrogate variables need a few matrices of samples by samples, or by sites if fewer.
    squares = 32 * samples * min(samples, sites) * any(map(_decomposes, analyses))
    return 1500 + math.ceil((1000 * sites + completions + squares) / 1e6)


def _decomposes(analysis: Any) -> bool:
    return bool(analysis.principal_components or analysis.surrogate_variables or analysis.method == "pca")
