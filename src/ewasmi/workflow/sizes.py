"""Memory and time for the jobs that come before the plan, from the size of the matrix's file."""

import math
from typing import Any

from ewasmi.io.endings import LOADED_WHOLE, ending
from ewasmi.workflow.run import local_path

_NOT_YET_DOWNLOADED_MB, _NOT_YET_DOWNLOADED_SAMPLES = 3000, 5000
_LEAST_BYTES_A_VALUE = 1.5


def _megabytes(config: Any) -> float:
    path = local_path(config, config.methylation)
    return path.stat().st_size / 1e6 if path.exists() else _NOT_YET_DOWNLOADED_MB


def import_megabytes(config: Any) -> int:
    whole = ending(local_path(config, config.methylation)) in LOADED_WHOLE
    return 1500 + math.ceil(_megabytes(config) * (12 if whole else 0.1))


def import_minutes(config: Any) -> int:
    return 15 + math.ceil(_megabytes(config) / 50)


def plan_megabytes(config: Any) -> int:
    """Components and surrogate variables need a few matrices of samples by samples, or by sites if fewer."""
    megabytes, squares = _megabytes(config), 0.0
    if any(
        map(
            _decomposes, (config.studies() if config.analysis == "simulation" else config.analyses()).values()
        )
    ):
        from ewasmi.io.tables import read_table  # Slow to import, and every job reads the workflow.

        paths = [local_path(config, source) for source in config.samples]
        samples = max(
            len(read_table(path)) if path.exists() else _NOT_YET_DOWNLOADED_SAMPLES for path in paths
        )
        squares = min(samples**2 / 1e6, megabytes / _LEAST_BYTES_A_VALUE)
    return 2000 + math.ceil(megabytes * 0.2 + 32 * squares)


def _decomposes(analysis: Any) -> bool:
    return bool(analysis.principal_components or analysis.surrogate_variables or analysis.method == "pca")
