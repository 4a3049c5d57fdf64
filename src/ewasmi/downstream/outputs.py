"""Writing a finished analysis: its tables, its record, the exports and the report."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from ewasmi.config.outputs import COMPARISON_FILE, EXPORT_FILES, OutputOptions
from ewasmi.downstream.exports import EXPORTS, compare_published
from ewasmi.ewas.outcome import Outcome
from ewasmi.io.annotation import read_manifest, read_published
from ewasmi.io.results import write_json, write_table

_ROWS_CHECKED = 5_000


def check_output_inputs(options: OutputOptions, sites: list[str] | None = None) -> None:
    """Stop now at a manifest or a published list that would stop the last step.

    Without `sites`, only the top of the manifest is read. With them, all of it is, and it must list some.
    """
    if options.manifest:
        rows = None if sites else _ROWS_CHECKED
        read_manifest(options.manifest, options.manifest_columns, pd.Index(sites or [], dtype=str), rows)
    if options.published_hits:
        read_published(options.published_hits)


def write_outputs(folder: Path, outcome: Outcome, options: OutputOptions) -> None:
    """Write each of `options.file_names()`, and touch no other file."""
    from ewasmi.downstream.report import write_report  # A check need not wait for matplotlib.

    if options.manifest:
        annotation = read_manifest(options.manifest, options.manifest_columns, outcome.results.index)
        outcome = replace(outcome, results=pd.concat([annotation, outcome.results], axis=1))

    table = outcome.results.reset_index(names="site")
    write_table(table, folder / "results.tsv.gz")
    hits = table[table["significant"]].sort_values("neg_log10_p", ascending=False, kind="stable")
    write_table(hits, folder / "significant.tsv")
    for name in options.exports:
        path = folder / EXPORT_FILES[name]
        write_table(EXPORTS[name](table, outcome.terms), path, "," if path.suffix == ".csv" else "\t")
    comparison = None
    if options.published_hits:
        comparison = compare_published(
            outcome, read_published(options.published_hits), options.published_threshold
        )
        write_table(comparison, folder / COMPARISON_FILE)
    write_json(outcome.record | {"left_out": outcome.cohort.left_out}, folder / "run.json")
    write_report(folder / "report.html", outcome, options.title, comparison)
