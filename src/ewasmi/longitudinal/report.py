"""The report of a longitudinal analysis."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from markupsafe import Markup

from ewasmi.config.longitudinal import LongitudinalConfig
from ewasmi.downstream.page import BLUE, GREY, figure, new_figure, number, plot_style, write_page

AGE_BAND = 5
FEWEST_IN_BAND = 20
BOUNDARY = 0.001
"""A heritability this close to 0 or 1 is reported as being at the boundary."""

_NAMES = {
    "method": "Method",
    "term": "Term",
    "estimate": "Estimate",
    "se": "SE",
    "ci_low": "95% from",
    "ci_high": "to",
    "fmi": "Missing information",
    "cohort": "Cohort",
    "visit": "Visit",
    "recorded": "Pressures recorded",
    "sbp_gaps": "Pressure gaps",
    "treated_gaps": "Treatment gaps",
    "dropped_out": "Dropped out",
}
_PARTS = {"polygenic": "Polygenic", "residual": "Residual"}
_VARIANCES = {
    "between": "Between",
    "within": "Within",
    "total": "Total",
    "relative_increase": "Relative increase",
}


@dataclass(frozen=True)
class Summary:
    """What the report shows."""

    config: LongitudinalConfig
    visits: pd.DataFrame
    """The prepared visits, with their gaps."""
    missingness: pd.DataFrame
    totals: dict[str, int | None]
    components: pd.DataFrame | None
    trait_model: pd.DataFrame
    draws: dict[str, pd.DataFrame]
    """For each imputing method, a table of its imputed `sbp`, with the `id` and the `age` of each visit."""
    record: dict[str, Any]
    """What `run.json` holds."""


def write_report(path: Path, summary: Summary) -> None:
    """Write the self-contained report."""
    visits, components = summary.visits, summary.components
    with plot_style():
        imputation = [_distributions(summary), _by_age(summary)] if summary.draws else []
        heritability = None if components is None else _heritability(components)
    write_page(
        path,
        "longitudinal.html",
        summary.config.title or "Longitudinal blood pressure",
        config=summary.config,
        people=visits["person"].nunique(),
        totals=summary.totals,
        heritability=heritability,
        trait_model=summary.trait_model.drop(columns="df").rename(columns=_NAMES),
        missingness=summary.missingness.astype({"visit": str}).rename(columns=_NAMES),
        imputation=imputation,
        record=summary.record,
    )


def _heritability(components: pd.DataFrame) -> dict[str, object]:
    """Return the tables of estimates and of variances, the figure, and the methods at a boundary."""
    rows = components.to_dict("records")
    estimates = [
        {"Method": row["method"], "People": row["n"]}
        | {
            f"{label} (SE)": f"{number(row[name])} ({number(row[f'{name}_se'])})"
            for name, label in {"h2": "Heritability", **_PARTS}.items()
        }
        | {"p": row["p"]}
        for row in rows
    ]
    variances = [
        {"Method": row["method"], "Component": label}
        | {heading: row[f"{name}_{kind}"] for kind, heading in _VARIANCES.items()}
        for row in rows
        for name, label in _PARTS.items()
        if row["data_sets"] > 1
    ]
    drawing = new_figure(4.6, 1 + 0.35 * len(rows))
    axes = drawing.subplots()
    axes.errorbar(
        components["h2"], components["method"], xerr=1.96 * components["h2_se"], fmt="o", color=BLUE
    )
    axes.set(xlim=(0, 1), ylim=(len(rows) - 0.5, -0.5), xlabel="Heritability")
    return {
        "estimates": pd.DataFrame(estimates),
        "variances": pd.DataFrame(variances),
        "figure": figure(drawing, "Heritability by method, with 1.96 standard errors either side."),
        "at_boundary": list(components["method"][~components["h2"].between(BOUNDARY, 1 - BOUNDARY)]),
    }


def _sources(summary: Summary) -> list[tuple[pd.DataFrame, dict]]:
    """Return a table and a line style for the recorded pressures, and for each method's draws."""
    recorded = (summary.visits.dropna(subset="sbp"), {"label": "recorded", "color": GREY, "linewidth": 3})
    draws = enumerate(summary.draws.items())
    return [recorded, *((table, {"label": name, "color": f"C{at}"}) for at, (name, table) in draws)]


def _distributions(summary: Summary) -> Markup:
    """Return the figure of the distributions of the recorded and the imputed pressures."""
    drawing = new_figure()
    axes = drawing.subplots()
    for table, style in _sources(summary):
        # Pressures are recorded as whole numbers, often to the nearest 2 or 10, so no edge is a whole number.
        bands = table.groupby((table["sbp"] + 5.5) // 10 * 10)["id"]
        density = (bands.size() / len(table) / 10)[bands.nunique() >= summary.config.min_cell]
        axes.plot(density.index, density, **style)
    axes.set(xlabel="Systolic pressure (mmHg)", ylabel="Density")
    axes.legend()
    return figure(drawing, "Recorded and imputed pressures, before any adjustment for treatment.")


def _by_age(summary: Summary) -> Markup:
    """Return the figure of the mean recorded and imputed pressures in each band of age."""
    drawing = new_figure()
    axes = drawing.subplots()
    for table, style in _sources(summary):
        bands = table.groupby(table["age"] // AGE_BAND)
        enough = (bands.size() >= FEWEST_IN_BAND) & (bands["id"].nunique() >= summary.config.min_cell)
        means = bands[["age", "sbp"]].mean()[enough]
        axes.plot(means["age"], means["sbp"], marker=".", **style)
    axes.axvspan(*summary.config.age_window, color=GREY, alpha=0.15, linewidth=0)
    axes.set(xlabel="Age", ylabel="Mean systolic pressure (mmHg)")
    return figure(drawing, f"Mean pressure in {AGE_BAND}-year bands of age. The trait's window is shaded.")
