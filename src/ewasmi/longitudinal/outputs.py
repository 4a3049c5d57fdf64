"""Writing a finished longitudinal analysis: its tables, its record and the report."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from ewasmi.config.longitudinal import COMPLETE, LongitudinalConfig
from ewasmi.downstream.disclosure import Disclosure
from ewasmi.downstream.records import Censor, write_records
from ewasmi.io.results import write_table
from ewasmi.longitudinal.analysis import MethodResult, load, stack
from ewasmi.longitudinal.pooled import pool_coefficients, pool_components
from ewasmi.longitudinal.report import Summary, write_report
from ewasmi.longitudinal.sent import sent_missingness


def write_outputs(
    folder: Path,
    config: LongitudinalConfig,
    results: Iterable[tuple[str, MethodResult]],
    provenance: dict[str, Any],
) -> None:
    """Write each of `config.file_names()`. Only one method's data sets are held at a time."""
    inputs, private = load(config), folder / "private"
    study, fallbacks = inputs.study, []
    components, coefficients, traits, draws = {}, {}, {}, {}
    for method, result in results:
        if method != COMPLETE:
            write_table(result.imputed, private / "imputed" / f"{method}.tsv.gz")
        if config.pedigree:
            components[method] = pd.DataFrame([pool_components(result.components)])
        coefficients[method] = pool_coefficients(result.coefficients)
        traits[method] = result.traits
        gaps = result.imputed[result.imputed["sbp_imputed"]]
        if gaps["id"].nunique() >= max(config.min_cell, 1):
            draws[method] = gaps[["id", "age", "sbp"]]
        fallbacks += [f"{method}: {note}" for note in result.notes["note"]]
    write_table(stack(traits, "method"), private / "traits.tsv.gz")
    write_table(study.missingness(), private / "missingness.tsv")
    write_table(stack(coefficients, "method"), private / "trait_model.tsv")

    small = Disclosure(config.min_cell).is_small
    for method, people in traits.items():
        # The intercept is one sex's mean, and the next term the other's difference from it.
        if any(map(small, people.loc[people["imputation"] == 1, "sex"].value_counts())):
            coefficients[method] = coefficients[method].query("term == 'bmi'")
    hidden = [("left_out", reason) for reason, ids in study.left_out.items() if small(len(ids))]
    cohorts = study.visits.groupby("cohort")["person"].nunique()
    censor = Censor(rare=[("cohort", str(name)) for name, size in cohorts.items() if small(size)])
    sizes = {phrase: who if isinstance(who, int) else len(who) for phrase, who in inputs.notes().items()}
    fits = stack(components, "method") if components else None
    record = provenance | {
        "people": len(study.keys),
        "heritability": {name: fit[["h2", "h2_se"]].iloc[0].tolist() for name, fit in components.items()},
        "assumed": inputs.notes(),
        "notes": fallbacks,
    }
    sent = {"assumed": {phrase: None if small(size) else size for phrase, size in sizes.items()}}
    record = write_records(
        folder, record, study.left_out, Disclosure(config.min_cell, tuple(hidden)), censor, sent
    )

    missingness, totals = sent_missingness(study, config.min_cell)
    summary = Summary(
        config, study.visits, missingness, totals, fits, stack(coefficients, "method"), draws, record
    )
    if fits is not None:
        write_table(fits, folder / "variance_components.tsv")
    write_table(summary.trait_model, folder / "trait_model.tsv")
    write_table(missingness, folder / "missingness.tsv")
    write_report(folder / "report.html", summary)
