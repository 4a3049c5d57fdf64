"""Multiple imputation of missing covariates in epigenome-wide association studies."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ewasmi.errors import InputError

if TYPE_CHECKING:
    from ewasmi.ewas.api import analyse
    from ewasmi.longitudinal.api import heritability

__version__ = "0.1.0"
__all__ = ["InputError", "analyse", "heritability"]

_HOMES = {"analyse": "ewasmi.ewas.api", "heritability": "ewasmi.longitudinal.api"}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that a bin job does not pay for pandas and scipy.
    if name not in _HOMES:
        raise AttributeError(f"module 'ewasmi' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
