"""Running some repeats of one method under one mechanism."""

import time
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ewasmi.config.analysis import Analysis
from ewasmi.config.simulation import Row, SimulationConfig
from ewasmi.errors import InputError
from ewasmi.ewas.planning import make_plan
from ewasmi.ewas.sites import Reader
from ewasmi.simulation import measures
from ewasmi.simulation.masking import ANALYSES, MASKS, NULLS, masked, stream
from ewasmi.simulation.measures import Figures, Measure
from ewasmi.simulation.study import Study, pooled

_HELD_VALUES = 20_000_000
"""A study of no more values than this is read once, as its rows lie all over the store."""


@dataclass(frozen=True)
class Repeats:
    """All that is kept of some repeats."""

    measures: list[tuple[str, ...]]
    """The name of each column of `values`, as the fields of a `Measure`."""
    values: np.ndarray
    """(repeats, measures); NaN where a repeat lacks one."""

    @classmethod
    def of(cls, repeats: Iterable[Figures]) -> Repeats:
        rows = list(map(dict, repeats))
        names = list(dict.fromkeys(name for row in rows for name in row))
        return cls(list(map(tuple, names)), np.array([[row.get(n, np.nan) for n in names] for row in rows]))


def run_repeats(config: SimulationConfig, study: Study, store: Reader, row: Row, repeats: range) -> Repeats:
    """Each repeat's figures, which depend on the seed, the row and the repeat's number alone."""
    small = len(study.rows) * len(study.cohort.ids) <= _HELD_VALUES
    held = store(study.rows) if small else None

    def read(sites: np.ndarray) -> np.ndarray:
        return store(study.rows[sites]) if held is None else held[sites]

    settings = config.settings(row[1]).model_copy(update={"bonferroni_tests": study.tests})
    name = row[0].name if row[0] else ""
    return Repeats.of(_repeat(config, study, read, settings, name, repeat) for repeat in repeats)


def with_nulls(study: Study, read: Reader, count: int, rng: np.random.Generator) -> tuple[Reader, np.ndarray]:
    """Add `count` null sites, which are random real sites shuffled across the samples.

    Returns
    -------
    read
        A reader of the study's sites with the nulls spread evenly among them.
    is_null
        (sites + count,) true for the nulls' rows.
    """
    is_null = np.zeros(len(study.rows) + count, bool)
    if not count:
        return read, is_null
    is_null[np.arange(count) * len(is_null) // count] = True
    nulls, columns = read(rng.integers(len(study.rows), size=count)), study.cohort.columns
    nulls = nulls.copy()
    nulls[:, columns] = rng.permuted(nulls.take(columns, axis=1), axis=1)
    position = np.where(is_null, np.cumsum(is_null), np.cumsum(~is_null)) - 1

    def mixed(rows: np.ndarray) -> np.ndarray:
        values, null = np.empty((len(rows), nulls.shape[1])), is_null[rows]
        values[null], values[~null] = nulls[position[rows[null]]], read(position[rows[~null]])
        return values

    return mixed, is_null


def _repeat(
    config: SimulationConfig, study: Study, read: Reader, settings: Analysis, mechanism: str, repeat: int
) -> Figures:
    """Mask the cohort once, analyse it, and yield the statistics or else the reason that it failed."""
    seed = config.seed
    cohort = masked(study.cohort, study.chances.get(mechanism, {}), stream(seed, MASKS, repeat, mechanism))
    read, is_null = with_nulls(study, read, config.null_sites, stream(seed, NULLS, repeat))
    own_seed = int(stream(seed, ANALYSES, repeat, mechanism).integers(2**62))
    settings = settings.model_copy(update={"seed": own_seed})
    start = time.process_time()
    try:
        planned = make_plan(cohort, read, np.arange(len(is_null)), settings)
        table = pooled(planned.plan, read, study.terms, settings).table
    except InputError as error:  # Such as a mask that leaves nobody in a rare level.
        yield Measure("failures", str(error)), 1
        return
    seconds = time.process_time() - start

    selected = np.zeros(len(is_null), bool)
    selected[planned.findings["selected_rows"]] = True
    real = table[~is_null] if is_null.any() else table
    yield from measures.performance(study, real)
    yield Measure("performance", "incomplete_pct"), 100 * (1 - cohort.complete.mean())
    yield Measure("performance", "seconds"), seconds
    yield Measure("plan", "bin_size"), planned.findings["bin_size"]
    yield from (
        (Measure("fallbacks", name), 1) for name, count in planned.findings["fallbacks"].items() if count
    )
    yield from measures.bias(study, real, selected[~is_null])
    yield from _calibration(study, real, table[is_null], settings.alpha)


def _calibration(study: Study, real: pd.DataFrame, shuffled: pd.DataFrame, alpha: float) -> Figures:
    zero = np.zeros((len(shuffled), len(study.terms)))
    yield from measures.calibration(measures.SHUFFLED, shuffled, zero, study.terms, alpha)
    size = np.abs(study.truth).sum(axis=1)
    for group, sites in {measures.NULL: size == 0, measures.ASSOCIATED: size > 0}.items():
        if sites.any():
            yield from measures.calibration(group, real[sites], study.truth[sites], study.terms, alpha)
