"""A rough CPU time for an analysis, to size its jobs by. It changes no result.

The constants are nanoseconds on one current core, fitted to benchmarks/wide.py.
"""

from dataclasses import dataclass

import numpy as np

from ewasmi.cohort.cohort import Cohort
from ewasmi.config.analysis import BINNED, Settings
from ewasmi.ewas.cautions import too_few_tests
from ewasmi.ewas.hidden import hidden_columns
from ewasmi.ewas.methods import METHODS
from ewasmi.ewas.planning import size_up
from ewasmi.ewas.sizing import Sizing
from ewasmi.ewas.surrogates import MOST_SITES
from ewasmi.imputation.weighting.completions import FEWEST_DRAWS
from ewasmi.imputation.weighting.numbers import NODES
from ewasmi.model.covariates import Covariates, columns


@dataclass(frozen=True)
class Forecast:
    """What an analysis will be, as far as the sample table shows."""

    terms: tuple[str, ...]
    """The names that begin the results' columns."""
    notes: list[str]
    imputes: bool
    bin_size: int
    seconds: float
    """The CPU time of the method's bins."""
    complete_case_seconds: float
    """What the workflow's bins add to that, to compare the method with the complete cases."""
    plan_seconds: float

    @property
    def bin_seconds(self) -> float:
        """The CPU time of all the workflow's bins."""
        return self.seconds + self.complete_case_seconds


def forecast(cohort: Cohort, settings: Settings, sites: int, seen: np.ndarray | None = None) -> Forecast:
    """Return the forecast for this many sites, or stop at a model or a cohort that the plan would refuse.

    `seen` may hold the (sites, samples) values of some of the sites, which show how many have gaps.
    """
    covariates, sizing = size_up(cohort, settings)
    others = (*covariates.auxiliary, *sizing.scored)
    analysed = covariates.width + hidden_columns(settings, len(cohort.ids))
    width = analysed + sum(len(columns(v)) for v in others)
    gappy = 1.0 if settings.outliers == "iqr" else 0.0 if seen is None else np.isnan(seen).any(axis=1).mean()
    drawn = METHODS[settings.method].draws and sizing.targets
    site = (_drawn_site if drawn else _weighted_site)(covariates, sizing, settings, width, gappy)
    is_compared = covariates.incomplete and settings.method != "complete_case"
    compared = (
        _fit(covariates, settings, analysed, 0, gappy) * covariates.complete.mean() if is_compared else 0
    )
    notes = [*covariates.fallbacks, *too_few_tests(settings, sites)]
    reading = (len(cohort.variables) + len(cohort.auxiliary)) * (5e6 + 1.5e4 * len(cohort.ids))
    plan = reading + _plan(sites, len(cohort.ids), sizing, settings, width)
    seconds = (float(nanoseconds / 1e9) for nanoseconds in (sites * site, sites * compared, plan))
    return Forecast(covariates.terms, notes, bool(sizing.targets), sizing.bin_size, *seconds)


def _weighted_site(
    covariates: Covariates, sizing: Sizing, settings: Settings, width: int, gappy: float
) -> float:
    """Return the nanoseconds of one site of the default method."""
    rows = 0.0
    if sizing.targets:
        ways = np.prod(
            [np.where(v.missing, len(v.levels) or len(NODES), 1.0) for v in sizing.targets], axis=0
        )
        rows = np.minimum(ways[~covariates.complete], max(settings.imputations, FEWEST_DRAWS)).sum()
    return _fit(covariates, settings, width, rows, gappy) + 20 * rows


def _fit(covariates: Covariates, settings: Settings, width: int, rows: float, gappy: float) -> float:
    """Return the nanoseconds of one site's fit, for a stack with this many incomplete `rows`.

    `gappy` is the share of sites that have gaps.
    """
    n, k, c, twice = len(covariates.complete), len(covariates.terms), len(covariates.varying), 1 + bool(rows)
    gram = width**2 * (0.05 * n + 0.3 * width)
    cost = n * (12 + 0.15 * width) + rows * (10 + 8 * k + 0.5 * c + 0.06 * k * (c + k)) + 2 * c**3
    cost += (1.5 * gram + 10 * (n + rows)) * gappy  # Its gaps give a site its own cross-products.
    if covariates.response:
        return cost + 70 * (n + rows) + 5 * gram + 25 * n * width * (covariates.response.family == "cox")
    if covariates.cohort.groups is not None and (rows or settings.regression == "least_squares"):
        cost += twice * (n * (100 + 15 * width) + 10 * gram) + 40 * rows
    if settings.regression == "robust":
        return cost + twice * 130 * n + 60 * rows + gram
    return cost + (n + rows) * (10 + 5 * k + 3 * c) * (
        settings.regression == "sandwich" or settings.method == "ipw"
    )


def _drawn_site(
    covariates: Covariates, sizing: Sizing, settings: Settings, width: int, gappy: float
) -> float:
    """Return the nanoseconds of one site of the paper's methods, with its share of the imputations."""
    n, m, targets = len(covariates.complete), settings.imputations, len(sizing.targets)
    drawn = sum(len(columns(target)) for target in sizing.targets)
    if settings.regression == "least_squares":
        cost = n * (12 + 0.07 * m * len(covariates.varying)) * (1 + 4 * gappy)
    else:
        cost = _fit(covariates, settings, width, m * (~covariates.complete).sum(), gappy)
        cost += 2e6 * (settings.method == "separate")
    if settings.method not in (*BINNED, "separate"):
        return cost
    run = n * (m + 50) * (8 * drawn if targets == 1 else 80 * drawn) * (1 + (width + drawn**2 / 4) / 40)
    if settings.imputer == "polyreg":
        run *= 5 if targets == 1 else 40
    return cost + run / (3 if settings.method == "separate" else sizing.bin_size)


def _plan(sites: int, n: int, sizing: Sizing, settings: Settings, width: int) -> float:
    """Return the nanoseconds of the plan, for `n` samples."""
    scored, sweeps = sum(len(columns(v)) for v in sizing.scored), 1 if len(sizing.targets) == 1 else 3
    cost = 5e7 + 5e4 * n + scored * (6e7 + 1.5e5 * n) + sites * n * (4 + 2.5 * scored) * bool(scored)
    for target in sizing.targets:
        levels = max(len(target.levels), 2)
        cost += sweeps * (2e7 + n * levels * (100 * width + 0.3 * width**2))
        if METHODS[settings.method].draws and target.levels:
            cost += sweeps**3 * 30 * (levels**2 * (1e4 + 0.05 * n * width**2) + 0.03 * (levels * width) ** 3)
    passes = [sites] * (bool(settings.principal_components) + (settings.method == "pca"))
    for read in passes + [min(sites, MOST_SITES)] * bool(settings.surrogate_variables):
        cost += read * n * (15 + 0.03 * min(read, n)) + 0.15 * min(read, n) ** 3
    return cost + sites * n * 15 * (settings.method in ("naive", "wu", "wu_bins"))
