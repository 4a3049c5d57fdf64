"""Writing a finished study: its tables, its record and the report."""

from pathlib import Path
from typing import Any

from ewasmi.config.simulation import SimulationConfig
from ewasmi.io.results import write_json, write_table
from ewasmi.simulation.report import write_report
from ewasmi.simulation.study import Study
from ewasmi.simulation.summary import Summary


def write_outputs(
    folder: Path, config: SimulationConfig, study: Study, summary: Summary, provenance: dict[str, Any]
) -> None:
    """Write each of `config.file_names()`."""
    complete = summary.performance.iloc[0]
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
    record = {
        "config": config.model_dump(mode="json"),
        **provenance,
        "samples": len(study.cohort.ids),
        "sites": len(study.rows),
        "terms": study.terms,
        "threshold": config.alpha / study.tests,
        "complete_found": study.significant.sum(),
        "analysis_seconds": summary.seconds,
        "left_out": study.cohort.left_out,
        "events": summary.events.to_dict("records"),
    }
    write_json(record, folder / "run.json")
    write_report(folder / "report.html", summary, record)
