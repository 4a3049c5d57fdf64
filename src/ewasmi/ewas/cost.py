"""A rough CPU time for an analysis's bins, to size its jobs by. It changes no result."""

from ewasmi.config.ewas import Settings
from ewasmi.ewas.covariates import Covariates
from ewasmi.ewas.sizing import BINNED, Sizing


def bin_seconds(sites: int, covariates: Covariates, sizing: Sizing, settings: Settings) -> float:
    """The constants come from one current core, and are good to a factor of about three."""
    samples = covariates.fixed.shape[1]
    imputations = settings.imputations if sizing.targets else 1
    per_value = {"least_squares": 0.15e-9, "sandwich": 8e-9, "robust": 60e-9}[settings.regression]
    per_site = samples * (10e-9 + imputations * per_value)
    if settings.method not in (*BINNED, "separate"):
        return sites * per_site
    targets = len(sizing.targets)
    per_run = samples * imputations * (15e-9 if targets == 1 else 200e-9 * targets)
    if settings.imputer == "polyreg":
        per_run *= 5
    return sites * (per_site + per_run / (3 if settings.method == "separate" else sizing.bin_size))
