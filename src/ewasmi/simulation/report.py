"""The report of a simulation study."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ewasmi.config.simulation import NO_MECHANISM
from ewasmi.downstream.page import figure, number, plot_style, write_page
from ewasmi.downstream.records import WITHHELD
from ewasmi.simulation import plots
from ewasmi.simulation.measures import SHUFFLED
from ewasmi.simulation.summary import Summary

_PERFORMANCE = {
    "found": "Hits",
    "true_positives": "In the complete data",
    "true_positive_pct": "True positive %",
    "false_positives": "Not in the complete data",
    "false_positive_pct": "False positive %",
    "mean_se": "Mean SE",
    "sd_se": "SD of SEs",
    "relative_time": "Relative time",
}
_BIAS = {
    "sites": "Sites",
    "complete_estimate": "Complete-data estimate",
    "complete_se": "Its SE",
    "estimate": "Estimate",
    "se": "SE",
    "bias": "Bias",
    "bias_sd": "SD of bias",
}
_ILLUSTRATION = {
    "complete_data": "Complete data",
    "complete_case": "Complete cases",
    "all_outcomes": "Imputed with all",
    "significant_outcomes": "Imputed with the significant",
    "included_pct": "% of repeats included",
    "when_left_out": "When left out",
}
_CALIBRATION = {
    "family_wise_error": "Family-wise error",
    "lambda": "Lambda",
    "power": "Power",
    "bias": "Bias",
    "relative_bias": "Relative bias",
    "coverage": "Coverage",
}
_EVENTS = {"mechanism": "Mechanism", "label": "Method", "event": "What happened", "repeats": "Repeats"}


def write_report(path: Path, summary: Summary, record: dict[str, Any]) -> None:
    """Write the self-contained report. `record` is what `run.json` holds."""
    performance, term, config = summary.performance, [*record["terms"], WITHHELD][0], record["config"]
    complete, compared = performance.iloc[:1], performance.iloc[1:]
    calibration = _informative(summary.calibration[summary.calibration["term"].isin(["", term])], config)
    with plot_style():
        caption = "True against false positives. Bars are two Monte Carlo errors either side."
        positives = figure(plots.positives(compared), caption) if record["complete_found"] else ""
        caption = "Null p-values below each level, as a multiple of the expected number. The line is 1."
        tails = {
            group: figure(plots.tail(rows), caption)
            for group, rows in calibration[calibration["measure"].str.startswith("below_")].groupby("group")
        }
    write_page(
        path,
        "simulation.html",
        config["title"] or f"Methods for missing values in the EWAS of {config['exposure']}",
        record=record,
        config=config,
        term=term,
        positives=positives,
        performance={
            (name, rows["incomplete_pct"].iloc[0]): with_errors(
                pd.concat([complete, rows]), {"label": "Method"}, _PERFORMANCE
            )
            for name, rows in compared.groupby("mechanism", sort=False)
        },
        bias={
            names: with_errors(rows, {"group": "Group", "sign": "Sign"}, _BIAS)
            for names, rows in summary.bias[summary.bias["term"] == term].groupby(
                ["mechanism", "label"], sort=False
            )
        },
        calibration={group: calibration_table(rows) for group, rows in calibration.groupby("group")},
        tails=tails,
        illustration=None
        if summary.illustration.empty
        else with_errors(summary.illustration, {"outcome": "Outcome", "sd": "SD"}, _ILLUSTRATION),
        events=summary.events[list(_EVENTS)].rename(columns=_EVENTS),
    )


def _informative(figures: pd.DataFrame, config: dict[str, Any]) -> pd.DataFrame:
    """Return the calibration's rows without the levels at which less than one null p-value is expected."""
    sites = figures["value"].where(figures["measure"] == "sites").groupby(figures["group"]).transform("max")
    tests = sites * np.where(figures["group"] == SHUFFLED, config["repeats"], 1)
    levels = pd.to_numeric(figures["measure"].str.removeprefix("below_"), errors="coerce")
    return figures[~(levels * tests < 1)]


def plus_minus(value: float, error: float) -> str:
    """A figure and its Monte Carlo error, to the decimal that the error makes worth reading."""
    if np.isnan(value) or not error > 1e-9 * abs(value):
        return number(round(value) if value % 1 == 0 else value)
    decimals = max(-int(np.floor(np.log10(max(error / 2, abs(value) / 1e5)))), 0)
    return f"{value:,.{decimals}f} \N{PLUS-MINUS SIGN} {error:,.{decimals}f}"


def with_errors(table: pd.DataFrame, keys: dict[str, str], figures: dict[str, str]) -> pd.DataFrame:
    """Some columns under their headings, each figure with its error."""
    shown = {
        heading: list(map(plus_minus, table[name], table[f"{name}_mcse"], strict=True))
        for name, heading in figures.items()
    }
    return table[list(keys)].rename(columns=keys).assign(**shown)


def calibration_table(figures: pd.DataFrame) -> pd.DataFrame:
    """One group's rows of `calibration.tsv`, with one row a method and one column a measure."""
    rows: dict[tuple[str, str], dict[str, str]] = {}
    for one in figures[figures["measure"] != "sites"].to_dict("records"):
        heading, scale = _CALIBRATION.get(one["measure"]), 1.0
        if heading is None:
            scale = float(one["measure"].removeprefix("below_"))
            heading = f"p < {scale:g}"
        mechanism = "" if one["mechanism"] == NO_MECHANISM else one["mechanism"]
        row = rows.setdefault((mechanism, one["label"]), {"Mechanism": mechanism, "Method": one["label"]})
        row[heading] = plus_minus(one["value"] / scale, one["mcse"] / scale)
    return pd.DataFrame(list(rows.values()))
