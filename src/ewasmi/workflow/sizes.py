"""Memory and time for the jobs that come before the plan, from the size of the matrix's file."""

import math
from typing import Any

from ewasmi.io.endings import LOADED_WHOLE, ending
from ewasmi.workflow.run import local_path

_NOT_YET_DOWNLOADED_MB = 3000


def _megabytes(config: Any) -> float:
    path = local_path(config, config.methylation)
    return path.stat().st_size / 1e6 if path.exists() else _NOT_YET_DOWNLOADED_MB


def import_megabytes(config: Any) -> int:
    whole = ending(local_path(config, config.methylation)) in LOADED_WHOLE
    return 1500 + math.ceil(_megabytes(config) * (12 if whole else 0.1))


def import_minutes(config: Any) -> int:
    return 15 + math.ceil(_megabytes(config) / 50)


def plan_megabytes(config: Any) -> int:
    return 2000 + math.ceil(_megabytes(config) * 0.2)
