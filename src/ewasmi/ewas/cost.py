"""A rough CPU time for an analysis's bins, to size its jobs by. It changes no result."""

from dataclasses import dataclass

from ewasmi.cohort.cohort import Cohort
from ewasmi.config.analysis import BINNED, Settings
from ewasmi.ewas.cautions import too_few_tests
from ewasmi.ewas.planning import size_up
from ewasmi.ewas.sizing import Sizing
from ewasmi.model.covariates import Covariates


@dataclass(frozen=True)
class Forecast:
    """What an analysis will be, as far as the sample table shows."""

    terms: tuple[str, ...]
    """The names that begin the results' columns."""
    notes: list[str]
    imputes: bool
    bin_size: int
    seconds: float
    """The CPU time of all the bins."""
    plan_seconds: float
    plan_megabytes: int
    """The memory that planning takes, beyond the libraries and the site ids."""


def forecast(cohort: Cohort, settings: Settings, sites: int) -> Forecast:
    """Stop at any fault of the model or the cohort that would stop the plan, without reading a site."""
    covariates, sizing = size_up(cohort, settings)
    return Forecast(
        covariates.terms,
        [*covariates.fallbacks, *too_few_tests(settings, sites)],
        bool(sizing.targets),
        sizing.bin_size,
        _bin_seconds(sites, covariates, sizing, settings),
        0.03 + 0.4 * len(sizing.scored),
        200,
    )


def _bin_seconds(sites: int, covariates: Covariates, sizing: Sizing, settings: Settings) -> float:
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
