"""Writing a finished longitudinal analysis: its tables, its record and the report."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from ewasmi.config.longitudinal import COMPLETE, LongitudinalConfig
from ewasmi.io.files import checksum
from ewasmi.io.results import versions, write_json, write_table
from ewasmi.longitudinal.analysis import MethodResult, load, stack
from ewasmi.longitudinal.pooled import pool_coefficients, pool_components
from ewasmi.longitudinal.report import Summary, write_report


def write_outputs(
    folder: Path, config: LongitudinalConfig, results: Iterable[tuple[str, MethodResult]]
) -> None:
    """Write each of `config.file_names()`. Only one method's data sets are held at a time."""
    inputs = load(config)
    notes = inputs.notes()
    components, coefficients, traits, draws = {}, {}, {}, {}
    for method, result in results:
        if method != COMPLETE:
            write_table(result.imputed, folder / "imputed" / f"{method}.tsv.gz")
        if config.pedigree:
            components[method] = pd.DataFrame([pool_components(result.components)])
        coefficients[method] = pool_coefficients(result.coefficients)
        traits[method] = result.traits
        if result.imputed["sbp_imputed"].any():
            draws[method] = result.imputed.loc[result.imputed["sbp_imputed"], ["age", "sbp"]]
        notes += [f"{method}: {note}" for note in result.notes["note"]]

    summary = Summary(
        config=config,
        visits=inputs.study.visits,
        missingness=inputs.study.missingness(),
        components=stack(components, "method") if components else None,
        trait_model=stack(coefficients, "method"),
        draws=draws,
        notes=notes,
    )
    if summary.components is not None:
        write_table(summary.components, folder / "variance_components.tsv")
    write_table(summary.trait_model, folder / "trait_model.tsv")
    write_table(stack(traits, "method"), folder / "traits.tsv.gz")
    write_table(summary.missingness, folder / "missingness.tsv")
    record = {
        "config": config.model_dump(mode="json"),
        "versions": versions(),
        "inputs": {str(path): checksum(path) for path in config.input_files()},
        "people": len(inputs.study.keys),
        "notes": notes,
    }
    write_json(record, folder / "run.json")
    write_report(folder / "report.html", summary)
