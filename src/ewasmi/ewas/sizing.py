"""How large the bins are, and whether the observed rows can carry the models. None of this reads a site."""

from dataclasses import dataclass

import numpy as np

from ewasmi.cohort.cohort import Variable
from ewasmi.config.analysis import BINNED, UNIMPUTED, Analysis, Settings
from ewasmi.errors import InputError, listing, suggestion
from ewasmi.model.covariates import SPARE_ROWS, Covariates, columns

LARGEST_AUTO_BIN = 150
SEPARATE_BLOCK, SHARED_BLOCK = 50, 500
"""The sites in a bin, for the methods whose bins only divide the work."""
SCORED_SHARE = 0.05
"""A variable gets a score if at least this share of it is missing."""


@dataclass(frozen=True)
class Sizing:
    targets: list[Variable]
    """The variables to impute, the most complete first."""
    scored: list[Variable]
    room: int
    """The most sites that the scarcest target's observed rows can carry."""
    bin_size: int


def size_up(covariates: Covariates, settings: Settings) -> Sizing:
    """Stop if there are too few rows for the models, and otherwise size the bins."""
    samples, width = covariates.fixed.shape[1], covariates.width + settings.principal_components
    if settings.method in UNIMPUTED or not covariates.incomplete:
        if settings.method not in UNIMPUTED:
            shifts([], settings)
        check_complete_cases(covariates, width)
        return Sizing([], [], 0, SHARED_BLOCK)

    targets = [*covariates.incomplete, *(v for v in covariates.auxiliary if v.missing.any())]
    targets.sort(key=lambda variable: variable.missing.sum())
    shifts(targets, settings)
    scored = [v for v in covariates.incomplete if v.missing.mean() >= SCORED_SHARE]
    scored *= settings.method == "score_bins"
    width += sum(len(columns(variable)) for variable in (*covariates.auxiliary, *scored))
    scarcest, observed = targets[-1].name, int((~targets[-1].missing).sum())
    room = observed - width - SPARE_ROWS
    if room < 1:
        raise InputError(
            f"{scarcest!r} is observed in only {observed} samples, and its imputation model needs "
            f"{width + SPARE_ROWS + 1} for its {width} columns and one site. Drop it, or other terms."
        )
    if settings.method not in BINNED:
        return Sizing(
            targets, scored, room, SEPARATE_BLOCK if settings.method == "separate" else SHARED_BLOCK
        )
    if settings.bin_size == "auto":
        size = min(samples // 10, LARGEST_AUTO_BIN, (observed - width) // 4)
        return Sizing(targets, scored, room, min(max(size // 5 * 5 or size, 1), room))
    if settings.bin_size > room:
        raise InputError(
            f"bin_size: {scarcest!r} is observed in {observed} samples, which can carry bins of at most "
            f"{room} sites beside the {width} other columns, not {settings.bin_size}. Lower it, or use auto."
        )
    return Sizing(targets, scored, room, settings.bin_size)


def check_complete_cases(covariates: Covariates, width: int) -> None:
    """Stop unless the complete cases can give a result."""
    complete, exposure = covariates.complete, covariates.varying[-1]
    remedy = "Use a method that imputes, or drop terms."
    if complete.sum() < width + 2:
        raise InputError(f"Only {complete.sum()} complete cases are left for {width} columns. {remedy}")
    if absent := [name for at, name in enumerate(exposure.levels) if at not in exposure.values[complete]]:
        raise InputError(f"No complete case has {exposure.name} {listing(absent)}. {remedy}")


def shifts(targets: list[Variable], settings: Settings) -> list[np.ndarray]:
    """Each target's `delta`, for each of its columns."""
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
        levels = [level.casefold() for level in target.levels]
        by_level = np.zeros(len(levels))
        for level, amount in delta.items():
            if level.casefold() not in levels:
                remedy = suggestion(level, target.levels) if levels else "Give it one number."
                raise InputError(f"delta: {target.name!r} has no level {level!r}. {remedy}")
            by_level[levels.index(level.casefold())] = amount
        found.append(by_level[1:] - by_level[0] if levels else np.zeros(1))
    return found


def bin_bounds(sites: int, size: int, own_bin: int = 0) -> np.ndarray:
    """Where each bin starts, and where the last ends. The last `own_bin` sites are a bin of their own."""
    return np.unique(np.r_[0 : sites - own_bin : size, sites - own_bin, sites])
