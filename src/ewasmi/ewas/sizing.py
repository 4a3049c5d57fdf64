"""Deciding what is imputed and how large the bins are, and checking that there are enough samples.

None of this reads a site.
"""

from dataclasses import dataclass

import numpy as np

from ewasmi.cohort.cohort import Variable
from ewasmi.cohort.names import find_level
from ewasmi.config.analysis import BINNED, Analysis, Settings
from ewasmi.errors import InputError, listing, suggestion
from ewasmi.model.covariates import Covariates, columns
from ewasmi.model.formula import variables_of

LARGEST_AUTO_BIN = 150
SEPARATE_BLOCK, SHARED_BLOCK = 50, 500
"""The sites in a bin under `separate`, and under the other methods that do not use `bin_size`."""
SPARE_ROWS = 10
"""The paper's imputation models need this many more observed samples than they have columns."""
SCORED_SHARE, SCORED_ROWS, SCORED_LEVELS = 0.05, 40, 8
"""To get a score, a variable needs at least this share missing, at least this many observed samples, and at
most this many levels."""


@dataclass(frozen=True)
class Sizing:
    """What an analysis reports and imputes, and the size of its bins."""

    contrasts: np.ndarray
    """(terms and contrasts, terms) the weights of each reported estimate."""
    targets: list[Variable]
    """The variables to impute, the most complete first."""
    shifts: list[np.ndarray]
    """For each target, the `delta` of each of its columns."""
    scored: list[Variable]
    """The variables that get a methylation score."""
    room: int
    """The most sites that the imputation model of the least complete target has enough samples for."""
    bin_size: int


def scorable(covariates: Covariates) -> list[Variable]:
    """Return the incomplete variables that get a methylation score.

    A score is linear in the very sites that the variable affects, so it would flatten a curve or an
    interaction at those sites. A variable with such a term therefore gets no score, and if it is tested, no
    variable does.
    """
    linear = [variable for variable in covariates.incomplete if covariates.is_linear_in(variable)]
    curved = {v.name for v in covariates.incomplete} - {v.name for v in linear}
    if curved & set(variables_of(covariates.tested)):
        return []
    enough = (v for v in linear if v.missing.mean() >= SCORED_SHARE and (~v.missing).sum() >= SCORED_ROWS)
    return [variable for variable in enough if len(variable.levels) <= SCORED_LEVELS]


def room_for_sites(scarcest: Variable, width: int, spare: int) -> int:
    """Return how many sites could be added to the imputation model of the least complete variable.

    That is its observed samples, less the model's `width` columns and `spare`. Stop if it is below 1.
    """
    observed = int((~scarcest.missing).sum())
    room = observed - width - spare
    if room < 1:
        raise InputError(
            f"{scarcest.name!r} is observed in only {observed} samples, and its imputation model needs "
            f"{width + spare + 1} for its {width} columns. Drop it, or other terms."
        )
    return room


def bin_size(settings: Settings, scarcest: Variable, room: int | None) -> int:
    """Return the number of sites in a bin. Stop if the settings ask for more than `room`.

    `room` is None if a bin's sites do not share an imputation model, so that there is no limit.
    """
    if settings.method not in BINNED:
        return SEPARATE_BLOCK if settings.method == "separate" else SHARED_BLOCK
    if settings.bin_size == "auto":
        size = min(
            len(scarcest.values) // 10,
            LARGEST_AUTO_BIN,
            (room + SPARE_ROWS) // 4 if room else LARGEST_AUTO_BIN,
        )
        return min(max(size // 5 * 5 or size, 1), room or LARGEST_AUTO_BIN)
    if room and settings.bin_size > room:
        raise InputError(
            f"bin_size: {scarcest.name!r} is observed in {(~scarcest.missing).sum()} samples, "
            f"which can carry bins of at most {room} sites beside the other columns, "
            f"not {settings.bin_size}. Lower it, or use auto."
        )
    return settings.bin_size


def check_complete_cases(covariates: Covariates, width: int) -> None:
    """Stop unless the complete cases can give a result."""
    complete = covariates.complete
    remedy = "Use a method that imputes, or drop terms."
    if complete.sum() < width + 2:
        raise InputError(f"Only {complete.sum()} complete cases are left for {width} columns. {remedy}")
    for variable in covariates.cohort.variables:
        absent = [name for at, name in enumerate(variable.levels) if at not in variable.values[complete]]
        if absent and variable.name in variables_of(covariates.tested):
            raise InputError(f"No complete case has {variable.name} {listing(absent)}. {remedy}")
    if covariates.response and not np.ptp(covariates.response.values[complete]):
        raise InputError(f"The outcome does not vary among the complete cases. {remedy}")


def shifts(targets: list[Variable], settings: Settings) -> list[np.ndarray]:
    """Return, for each target, the (columns,) `delta` that is added to its imputed mean or log-odds.

    A level's shift is relative to the reference level. Stop if `delta` names a variable that is not imputed.
    """
    names = [target.name for target in targets]
    # A variable may be complete within a stratum. The analysis of everyone catches a wrong name.
    stratified = isinstance(settings, Analysis) and settings.stratum
    for name in () if stratified else settings.delta.keys() - set(names):
        others = suggestion(name, names) if names else "No variable of the model has missing values."
        raise InputError(f"delta: {name!r} is not a variable that is imputed. {others}")
    found = []
    for target in targets:
        delta = settings.delta.get(target.name, 0.0)
        if not isinstance(delta, dict):
            found.append(np.full(len(columns(target)), delta))
            continue
        by_level = np.zeros(max(len(target.levels), 2))
        for level, amount in delta.items():
            by_level[find_level(target.levels, level, f"delta: {target.name!r}")] = amount
        found.append(by_level[1:] - by_level[0])
    return found


def bin_bounds(sites: int, size: int, own_bin: int = 0) -> np.ndarray:
    """Return the (bins + 1,) positions where each bin starts and the last one ends.

    The last `own_bin` sites form a bin of their own.
    """
    return np.unique(np.r_[0 : sites - own_bin : size, sites - own_bin, sites])
