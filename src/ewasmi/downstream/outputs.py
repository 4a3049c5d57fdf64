"""Writing a finished analysis: its tables, its record, the exports and the report."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from ewasmi.config.outputs import COMPARISON_FILE, EXPORT_FILES, SUMMARY_FILE, OutputOptions
from ewasmi.downstream.descriptives import descriptives
from ewasmi.downstream.disclosure import Disclosure
from ewasmi.downstream.exports import EXPORTS, metal_script
from ewasmi.downstream.published import compare_published
from ewasmi.downstream.records import Censor, write_records
from ewasmi.downstream.withholding import blanked, sendable
from ewasmi.ewas.outcome import Outcome
from ewasmi.io.annotation import read_manifest, read_published
from ewasmi.io.results import write_table

_ROWS_CHECKED = 5_000
_RESULTS, _COMPLETE_CASE = "results.tsv.gz", "complete_case.tsv.gz"
_RARE_TERMS = (
    "Fewer than {} people have a level of the exposure, so the terms that rest on them are only in "
    "private/results.tsv.gz. Merge that level with another, or lower `min_cell`."
)


def check_output_inputs(options: OutputOptions, sites: list[str] | None = None) -> None:
    """Stop early if the manifest or the published list has a fault that would stop the run's last step.

    Without `sites`, only the top of the manifest is read. With them, all of it is read, and it must list at
    least one of them.
    """
    if options.manifest:
        rows = None if sites else _ROWS_CHECKED
        read_manifest(options.manifest, options.manifest_columns, pd.Index(sites or [], dtype=str), rows)
    if options.published_hits:
        read_published(options.published_hits)


def write_outputs(
    folder: Path, outcome: Outcome, options: OutputOptions, disclosure: Disclosure, model: str = ""
) -> None:
    """Write one analysis's files. Where `disclosure` hides part of a table, `private/` has all of it."""
    if options.manifest:
        annotation = read_manifest(options.manifest, options.manifest_columns, outcome.results.index)
        outcome = replace(outcome, results=pd.concat([annotation, outcome.results], axis=1))
    sent = sendable(outcome, disclosure)

    def write(name: str, table: pd.DataFrame) -> None:
        write_table(table.reset_index(names="site"), folder / name)

    tables = _results_tables(outcome, sent)
    with ThreadPoolExecutor() as threads:  # Formatting and compressing need no GIL.
        written = threads.map(write, tables, tables.values())
        _write_the_rest(folder, outcome, sent, options, disclosure, model)
        list(written)
    if outcome.cohort.complete.all() or outcome.record["config"]["method"] == "complete_case":
        shutil.copyfile(folder / _RESULTS, folder / _COMPLETE_CASE)


def _write_the_rest(
    folder: Path, outcome: Outcome, sent: Outcome, options: OutputOptions, disclosure: Disclosure, model: str
) -> None:
    """Write the hits, the exports, Table 1, the records and the report. `sent` is what may be shared."""
    from ewasmi.downstream.report import write_report  # Importing matplotlib would slow `ewasmi check`.

    cohort = outcome.cohort
    censor = Censor.of(cohort, disclosure, outcome.record["config"])
    table = sent.results.reset_index(names="site")
    hits = table[table["significant"]].sort_values("neg_log10_p", ascending=False, kind="stable")
    write_table(hits, folder / "significant.tsv")
    for name in options.exports:
        path = folder / EXPORT_FILES[name]
        write_table(EXPORTS[name](table, sent.terms), path, "," if path.suffix == ".csv" else "\t")
    if "metal" in options.exports:
        (folder / "metal.txt").write_text(metal_script(table, sent.terms), encoding="utf-8")
    comparison = None
    if options.published_hits:
        published = read_published(options.published_hits)
        comparison = compare_published(sent, published, options.published_threshold)
        write_table(comparison, folder / COMPARISON_FILE)

    write_table(descriptives(cohort, disclosure), folder / "descriptives.tsv")
    write_table(descriptives(cohort, Disclosure()), folder / "private/descriptives.tsv")
    record = {**outcome.record, "complete_cases": int(cohort.complete.sum())}
    if sent.terms != outcome.terms:
        record["warnings"] = [*outcome.record["warnings"], _RARE_TERMS.format(disclosure.min_cell)]
    hidden: dict[str, Any] = {} if disclosure.shows("size", "complete") else {"complete_cases": None}
    facts = record["outcome"]
    if facts and "event" in facts and not disclosure.shows("level", "all", facts["variable"], facts["event"]):
        hidden["outcome"] = facts | {"events": None}
    record = write_records(folder, record, cohort.left_out, disclosure, censor, hidden)
    write_table(_summary(model, record, sent.results), folder / SUMMARY_FILE)
    write_report(
        folder / "report.html", replace(sent, record=record), options.title, comparison, disclosure, censor
    )


def _results_tables(whole: Outcome, sent: Outcome) -> dict[str, pd.DataFrame]:
    """Return the tables that have a row for each site, by file name."""
    tables = {_RESULTS: sent.results}
    if sent.results is not whole.results:
        tables[f"private/{_RESULTS}"] = whole.results
    if whole.complete_case is not None:
        tables[_COMPLETE_CASE] = blanked(sent.results) if sent.complete_case is None else sent.complete_case
        if sent.complete_case is not whole.complete_case:
            tables[f"private/{_COMPLETE_CASE}"] = whole.complete_case
    return tables


def _summary(model: str, record: dict[str, Any], results: pd.DataFrame) -> pd.DataFrame:
    """Return the analysis's row of `summary.tsv`."""
    row = {
        "model": model or None,
        "stratum": "=".join(record["config"].get("stratum") or ()) or "all",
        "n": record["samples"],
        "complete_cases": record["complete_cases"],
        "sites": record["tested"],
        "lambda": record["lambda"],
        "hits_bonferroni": record["significant"],
        "hits_fdr": (results["fdr"] < record["config"]["alpha"]).sum(),
    }
    return pd.DataFrame([row]).astype({"complete_cases": "Int64", "lambda": float})
