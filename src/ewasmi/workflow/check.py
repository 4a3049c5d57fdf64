"""The output of `ewasmi check` for an EWAS, which usually reads only the top of the matrix."""

import math
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from ewasmi.cohort.cohort import Cohort, Variable
from ewasmi.config.analysis import Settings
from ewasmi.config.ewas import EwasConfig, Inputs
from ewasmi.errors import listing
from ewasmi.ewas.assembly import assemble
from ewasmi.ewas.components import principal_components
from ewasmi.ewas.cost import Forecast, forecast
from ewasmi.ewas.exclusions import match_sample_lists, match_site_lists
from ewasmi.ewas.hidden import absorption
from ewasmi.ewas.methods import METHODS
from ewasmi.ewas.planning import size_up
from ewasmi.ewas.sites import Preparation, Sites
from ewasmi.io.matrices import Matrix
from ewasmi.workflow.inputs import check_manifest, check_values, open_methylation, parts_read, sample_tables
from ewasmi.workflow.overview import aligned, once
from ewasmi.workflow.schedule import JOB_SECONDS, bins_per_job

LOCAL_START, SLURM_START = 0.5, 5.0
"""The CPU seconds that it takes to start a job, locally and on SLURM."""
_SITES_FOR_COMPONENTS = 2000
_PROFILES = {
    "local": ({}, LOCAL_START),
    "--profile slurm": ({"bins_per_job": 1}, SLURM_START),
    "--profile slurm-packed": ({"seconds_per_job": JOB_SECONDS}, SLURM_START),
}
_SCALES = {"as_given": "as given", "standardised": "standardised", "m_value": "as M-values"}
_OUTLIERS = {"keep": "kept", "iqr": "set missing beyond 3 IQRs", "winsorise": "winsorised"}


def describe(config: EwasConfig) -> str:
    """Check the config's inputs, and return the text that says what a run would do.

    A fact that several analyses share is given once.
    """
    parts = config.parts()
    tables = sample_tables(config)
    matrix = open_methylation(config, tables)
    start = matrix.check_start()
    for outputs in {one.outputs.manifest: one.outputs for one in parts.values()}.values():
        check_manifest(outputs, matrix, start)
    analyses = {folder: part.analysis for folder, part in parts.items()}
    ids = site_ids(matrix, analyses.values())
    sites = matrix.estimated_sites if ids is None else len(ids)
    models = {folder: analysis for folder, analysis in analyses.items() if not analysis.stratum}
    matches = {folder: exclusions(config, one, tables, matrix, ids) for folder, one in models.items()}
    cohorts = {
        folder: assemble(tables, matrix.samples, config.sample_id, one) for folder, one in analyses.items()
    }
    for folder, analysis in analyses.items():
        check_values(analysis, matrix, start[0], _of_cohort(start[1], cohorts[folder]))
    forecasts = {
        folder: forecast(cohorts[folder], one, sites, _of_cohort(start[1], cohorts[folder]))
        for folder, one in analyses.items()
    }

    variables = [one for folder in models for one in (*cohorts[folder].variables, *cohorts[folder].auxiliary)]
    width = max(len(variable.name) for variable in variables)
    lines = [f"Matrix: {len(matrix.samples):,} samples and {'about ' * (ids is None)}{sites:,} sites."]
    lines += parts_read(tables, matrix)
    lines += once({folder: [*matches[folder], *_people(cohorts[folder])] for folder in models})
    lines += ["", *dict.fromkeys(_variable(variable, width) for variable in variables)]
    lines += [*dict.fromkeys(f"Note: {note}" for variable in variables for note in variable.notes), ""]
    for folder, analysis in models.items():
        formula = analysis.model if "~" in analysis.model else f"methylation ~ {analysis.model}"
        lines.append(f"{folder or 'Model'}: {formula}, testing {cohorts[folder].exposure}")
    lines += once(
        {folder: _settings(one, cohorts[folder], forecasts[folder]) for folder, one in models.items()}
    )
    lines += once({folder: [f"Note: {what}." for what in one.notes] for folder, one in forecasts.items()})
    lines += once({folder: _absorption(matrix, cohorts[folder], one) for folder, one in analyses.items()})
    rows = [
        [folder, f"{len(cohort.ids):,}", f"{cohort.complete.sum():,}", _bins(forecasts[folder], sites)]
        for folder, cohort in cohorts.items()
    ]
    lines += ["", *aligned([["", "samples", "complete cases", "work"], *rows]), ""]
    return "\n".join([*lines, *_costs(list(forecasts.values()), sites, config.bins_per_job)])


def site_ids(matrix: Matrix, analyses: Iterable[Settings]) -> pd.Index | None:
    """Return the matrix's site ids if `exclude_sites` needs them, or else None.

    Finding them can mean reading the whole file.
    """
    if not any(analysis.exclude_sites for analysis in analyses):
        return None
    return pd.Index(matrix.sites or [site for ids, _ in matrix.blocks() for site in ids])


def exclusions(
    config: Inputs,
    analysis: Settings,
    tables: dict[str, pd.DataFrame],
    matrix: Matrix,
    sites: pd.Index | None,
) -> list[str]:
    """Return lines on how much of each list of exclusions matched, and on any chromosomes left out."""
    lines = match_sample_lists(tables, matrix.samples, config.sample_id, analysis)
    if sites is not None:
        lines += match_site_lists(sites, analysis)
    if analysis.exclude_chromosomes:
        lines.append(f"Chromosomes left out: {', '.join(analysis.exclude_chromosomes)}.")
    return lines


def regression(settings: Settings) -> str:
    """Return a sentence on the regression, the scale and the outlier rule."""
    errors = f" ({settings.sandwich or 'HC3'})" * (settings.regression == "sandwich")
    return (
        f"Regression: {settings.regression}{errors}; methylation {_SCALES[settings.scale]}; "
        f"outliers {_OUTLIERS[settings.outliers]}."
    )


def _absorption(matrix: Matrix, cohort: Cohort, analysis: Settings) -> list[str]:
    """Return a warning line if the components of the matrix's first sites explain much of the exposure."""
    if not analysis.principal_components:
        return []
    blocks: list[np.ndarray] = []
    for _, values in matrix.blocks():
        blocks.append(values)
        if sum(map(len, blocks)) >= _SITES_FOR_COMPONENTS:
            break
    values = np.concatenate(blocks, dtype=float)[:_SITES_FOR_COMPONENTS]
    preparation = Preparation(cohort.columns, analysis.outliers, analysis.winsorise_fraction, "standardised")
    sites = Sites(values.__getitem__, preparation, np.arange(len(values)))
    components, _ = principal_components(sites, analysis.principal_components)
    warning = absorption(size_up(cohort, analysis)[0], components)
    return [f"Warning: {warning}"] * bool(warning)


def _of_cohort(values: np.ndarray, cohort: Cohort) -> np.ndarray:
    """Return the cohort's columns of the (sites, first samples) values with which the matrix starts."""
    return values[:, cohort.columns[cohort.columns < values.shape[1]]]


def _people(cohort: Cohort) -> Iterator[str]:
    yield f"Samples: {len(cohort.ids):,} matched."
    for why, ids in cohort.left_out.items():
        yield f"Left out, {len(ids):,} ({why}): {listing(ids)}"


def _variable(variable: Variable, width: int) -> str:
    """Return a line with the variable's name, padded to `width`, and its kind, missing count and values."""
    missing = f"{variable.missing.sum():>5,} missing ({variable.missing.mean():6.1%})"
    return f"{variable.name:<{width}}  {variable.kind:<10} {missing}  {_values(variable)}"


def _values(variable: Variable) -> str:
    """Return a continuous variable's range, or the counts of a categorical variable's first levels."""
    known = variable.values[~variable.missing]
    if not variable.levels:
        return f"{known.min():g} to {known.max():g}" if len(known) else ""
    counts = np.bincount(known.astype(int), minlength=len(variable.levels))
    first, *others = (f"{level} {count:,}" for level, count in zip(variable.levels, counts, strict=True))
    return ", ".join([f"{first} (reference)", *others[:8], *["..."] * (len(others) > 8)])


def _settings(analysis: Settings, cohort: Cohort, expected: Forecast) -> Iterator[str]:
    yield regression(analysis)
    drawn = f"{analysis.imputations} imputations by {analysis.imputer}"
    imputed = drawn if METHODS[analysis.method].draws else "imputations weighted for each site"
    yield f"Method: {analysis.method}, {imputed if expected.imputes else 'no imputation'}."
    if cohort.auxiliary:
        yield f"Auxiliary: {', '.join(variable.name for variable in cohort.auxiliary)}."


def _bins(expected: Forecast, sites: int) -> str:
    return f"{math.ceil(sites / expected.bin_size):,} bins of {expected.bin_size} sites"


def _costs(forecasts: list[Forecast], sites: int, asked: int | str) -> Iterator[str]:
    """Yield lines with the forecast CPU time, and the jobs under each profile. `asked` is `bins_per_job`."""
    seconds = sum(one.bin_seconds + one.plan_seconds for one in forecasts)
    yield f"Rough CPU time of the plan and the bins: {_duration(seconds)}; with the start of each job:"
    work = [(math.ceil(sites / one.bin_size), one.bin_seconds) for one in forecasts]
    costs = []
    for name, (profile, start) in _PROFILES.items():
        jobs = sum(
            math.ceil(bins / bins_per_job(asked, profile, bins, bin_seconds)) for bins, bin_seconds in work
        )
        costs.append(seconds + jobs * start)
        yield f"  {name:<23} {jobs:>7,} jobs  {_duration(costs[-1])}"
    if costs[1] > 1.5 * costs[2]:
        yield f"On SLURM, packing is better: the same results for 1/{costs[1] / costs[2]:.0f} of the CPU."


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{math.ceil(seconds)} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.0f} h"
