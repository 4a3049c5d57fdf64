"""The output of `ewasmi check` for a simulation study. It reads the tables and the top of the matrix."""

import numpy as np
import pandas as pd

from ewasmi.config.simulation import SimulationConfig
from ewasmi.errors import listing
from ewasmi.ewas.cost import forecast
from ewasmi.io.matrices import Matrix
from ewasmi.simulation.masking import chances, shares
from ewasmi.simulation.study import complete_cohort, read_truth, trial
from ewasmi.workflow.check import exclusions, regression, site_ids
from ewasmi.workflow.inputs import open_methylation, parts_read, sample_tables
from ewasmi.workflow.overview import once


def describe(config: SimulationConfig) -> str:
    """Check the inputs, and return the text that says what each mechanism masks and what the study costs."""
    tables = sample_tables(config)
    matrix = open_methylation(config, tables)
    matrix.check_start()
    studies = config.studies()
    ids = site_ids(matrix, studies.values())
    return "\n".join(once({name: _study(study, tables, matrix, ids) for name, study in studies.items()}))


def _study(
    config: SimulationConfig, tables: dict[str, pd.DataFrame], matrix: Matrix, site_names: pd.Index | None
) -> list[str]:
    """Return the lines that describe one study."""
    cohort, column, whole = complete_cohort(config, tables, matrix.samples)
    read_truth(config, forecast(cohort, config.settings(), 1).terms)
    sites = min(config.reduce_to or matrix.estimated_sites, matrix.estimated_sites)
    lines = [
        f"Complete data: {len(cohort.ids):,} samples and about {sites:,} sites"
        + (f", with {config.null_sites:,} shuffled sites added." if config.null_sites else "."),
        *parts_read(tables, matrix),
        *exclusions(config, config.settings(), tables, matrix, site_names),
        *(f"Left out, {len(ids):,} ({why}): {listing(ids)}" for why, ids in cohort.left_out.items()),
        *(
            f"  {v.name}: {v.kind} {listing(v.levels)}".rstrip()
            for v in (*cohort.variables, *cohort.auxiliary)
        ),
        regression(config),
    ]
    total = 0.0
    for mechanism in config.mechanisms:
        chance = chances(mechanism, cohort, column, lambda _: np.zeros(len(cohort.ids)), whole)
        lost = ", ".join(f"{name} in {share:.1%} of samples" for name, share in shares(chance).items())
        lines.append(
            f"{mechanism.name} masks {lost}{' at average methylation' * bool(mechanism.site_log_odds)}."
        )
        for compared in config.compared():
            one = trial(config, cohort, mechanism.name, chance, compared, sites + config.null_sites)
            total += config.repeats * (one.seconds + one.plan_seconds)
    return [
        *lines,
        f"Methods: {', '.join(compared.label for compared in config.compared())}.",
        f"Analyses: {(len(config.rows()) - 1) * config.repeats:,}, in {config.repeats:,} repeats.",
        f"Rough CPU time: {np.ceil(total / 60):,.0f} min.",
    ]
