"""Writing a finished study: its tables, its record and the report."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from ewasmi.config.simulation import SimulationConfig
from ewasmi.downstream.disclosure import Disclosure
from ewasmi.downstream.records import Censor, write_records
from ewasmi.downstream.withholding import rare_terms
from ewasmi.io.results import write_table
from ewasmi.simulation.report import write_report
from ewasmi.simulation.study import Study
from ewasmi.simulation.summary import Summary


def write_outputs(
    folder: Path,
    config: SimulationConfig,
    study: Study,
    summary: Summary,
    provenance: dict[str, Any],
    disclosure: Disclosure,
) -> None:
    """Write each of `config.file_names()`."""
    complete, failed = summary.performance.iloc[0], summary.performance["failed"].sum()
    warnings = {
        f"{failed:,} analyses could not be run on their mask, and are left out of the means.": failed,
        "The complete data have no hits, so there is no true positive rate.": not study.significant.any(),
    }
    record = {
        **provenance,
        "samples": len(study.cohort.ids),
        "sites": len(study.rows),
        "terms": study.terms,
        "threshold": config.alpha / study.tests,
        "complete_found": study.significant.sum(),
        "analysis_seconds": summary.seconds,
        "events": summary.events.to_dict("records"),
        "warnings": [warning for warning, applies in warnings.items() if applies],
    }
    censor = Censor.of(study.cohort, disclosure, record["config"])
    events = summary.events.assign(event=censor(list(summary.events["event"])))
    rare = rare_terms(study.cohort, study.terms, disclosure)
    sent = {"terms": [term for term in study.terms if term not in rare], "events": events.to_dict("records")}
    record = write_records(folder, record, study.cohort.left_out, disclosure, censor, sent)
    summary = replace(
        summary,
        bias=summary.bias[~summary.bias["term"].isin(rare)],
        calibration=summary.calibration[~summary.calibration["term"].isin(rare)],
        events=events,
    )
    tables = {
        "performance.tsv": summary.performance.iloc[1:].assign(
            complete_found=int(study.significant.sum()), complete_mean_se=complete["mean_se"]
        ),
        "bias.tsv": summary.bias,
        "calibration.tsv": summary.calibration,
        "illustration.tsv": summary.illustration,
    }
    for name in tables.keys() & config.file_names():
        write_table(tables[name], folder / name)
    write_report(folder / "report.html", summary, record)
