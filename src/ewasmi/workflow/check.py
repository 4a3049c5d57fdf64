"""What `ewasmi check` says of an EWAS. It reads the sample tables and the top of the matrix."""

import math
from collections.abc import Iterator

import numpy as np

from ewasmi.cohort.cohort import Cohort, Variable
from ewasmi.config.analysis import Analysis
from ewasmi.config.ewas import EwasConfig
from ewasmi.downstream.outputs import check_output_inputs
from ewasmi.errors import listing
from ewasmi.ewas.assembly import assemble
from ewasmi.ewas.cost import forecast
from ewasmi.ewas.exclusions import listed_ids
from ewasmi.workflow.inputs import check_manifest, check_values, open_methylation, parts_read, sample_tables
from ewasmi.workflow.schedule import JOB_SECONDS, bins_per_job

LOCAL_START, SLURM_START = 0.5, 5.0
"""The CPU seconds that a job costs before any work."""
_PROFILES = {
    "local": ({}, LOCAL_START),
    "--profile slurm": ({"bins_per_job": 1}, SLURM_START),
    "--profile slurm-packed": ({"seconds_per_job": JOB_SECONDS}, SLURM_START),
}


def describe(config: EwasConfig) -> str:
    check_output_inputs(config)
    tables = sample_tables(config)
    matrix = open_methylation(config, tables)
    start = matrix.check_start()
    check_manifest(config, matrix, start)
    lines = [f"Matrix: {len(matrix.samples):,} samples and about {matrix.estimated_sites:,} sites."]
    lines += parts_read(tables, matrix)
    for folder, analysis in config.analyses().items():
        listed_ids(analysis.exclude_sites)
        cohort = assemble(tables, matrix.samples, config.sample_id, analysis)
        check_values(analysis, cohort.columns, matrix, start)
        lines += ["", f"{folder or 'Analysis'}: site ~ {analysis.model}, testing {analysis.exposure}"]
        lines += [f"  {line}" for line in _people(cohort)]
        lines += [
            f"  {line}" for line in _work(cohort, analysis, matrix.estimated_sites, config.bins_per_job)
        ]
    return "\n".join(lines)


def _people(cohort: Cohort) -> Iterator[str]:
    yield f"Samples: {len(cohort.ids):,} matched, of which {cohort.complete.sum():,} are complete cases."
    for why, ids in cohort.left_out.items():
        yield f"Left out, {len(ids):,} ({why}): {listing(ids)}"
    width = max(len(variable.name) for variable in (*cohort.variables, *cohort.auxiliary))
    for role, variables in {"": cohort.variables, "auxiliary; ": cohort.auxiliary}.items():
        for variable in variables:
            missing = f"{variable.missing.sum():>5,} missing ({variable.missing.mean():6.1%})"
            yield f"{variable.name:<{width}}  {variable.kind:<10} {missing}  {role}{_values(variable)}"
            yield from (f"Note: {note}" for note in variable.notes)


def _values(variable: Variable) -> str:
    known = variable.values[~variable.missing]
    if not variable.levels:
        return f"{known.min():g} to {known.max():g}" if len(known) else ""
    counts = np.bincount(known.astype(int), minlength=len(variable.levels))
    first, *others = (f"{level} {count:,}" for level, count in zip(variable.levels, counts, strict=True))
    return ", ".join([f"{first} (reference)", *others[:8], *["..."] * (len(others) > 8)])


def _work(cohort: Cohort, analysis: Analysis, sites: int, asked: int | str) -> Iterator[str]:
    sizing = forecast(cohort, analysis, sites)
    yield from (f"Note: {what}." for what in sizing.notes)
    bins, seconds = math.ceil(sites / sizing.bin_size), sizing.seconds
    imputed = (
        f"{analysis.imputations} imputations by {analysis.imputer}" if sizing.imputes else "no imputation"
    )
    yield f"Method: {analysis.method}, {imputed}; {bins:,} bins of {sizing.bin_size} sites."
    yield f"Rough CPU time of the bins: {_duration(seconds)}; with the start of each job:"
    costs = []
    for name, (profile, start) in _PROFILES.items():
        jobs = math.ceil(bins / bins_per_job(asked, profile, bins, seconds))
        costs.append(seconds + jobs * start)
        yield f"  {name:<23} {jobs:>7,} jobs  {_duration(costs[-1])}"
    if costs[1] > 1.5 * costs[2]:
        yield f"On SLURM, packing is better: the same results for 1/{costs[1] / costs[2]:.0f} of the CPU."


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{math.ceil(seconds)} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.0f} h"
