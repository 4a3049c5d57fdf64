"""A rough CPU time for an analysis's bins, to size its jobs by. It changes no result."""

from ewasmi.config.ewas import Settings
from ewasmi.ewas.covariates import Covariates
from ewasmi.ewas.sizing import BINNED, Sizing


def bin_seconds(sites: int, covariates: Covariates, sizing: Sizing, settings: Settings) -> float:
    """For one current core and a matrix without gaps; within about threefold at 100 to 2,000 samples."""
    samples, width = covariates.fixed.shape[1], covariates.width
    imputations = settings.imputations if sizing.targets else 1
    per_value = {"least_squares": 0.15e-9, "sandwich": (7 + width / 4) * 1e-9, "robust": (8 + width) * 5e-9}
    per_site = samples * (10e-9 + imputations * per_value[settings.regression])
    if settings.method not in (*BINNED, "separate"):
        return sites * per_site
    targets = len(sizing.targets)
    per_run = samples * (imputations + 50) * (15e-9 if targets == 1 else 150e-9 * targets)
    if settings.imputer == "polyreg":
        per_run *= 5 if targets == 1 else 40
    return sites * (per_site + per_run / (3 if settings.method == "separate" else sizing.bin_size))
