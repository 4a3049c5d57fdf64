"""The tables of the EWAS report."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ewasmi.cohort.cohort import Cohort
from ewasmi.downstream.descriptives import descriptives
from ewasmi.downstream.disclosure import GROUPS, Disclosure, patterns_of
from ewasmi.downstream.page import number
from ewasmi.ewas.outcome import Outcome
from ewasmi.model.formula import METHYLATION

TOP_SITES = 25
_MOST_LEVELS = 12
_RATIOS = {"logistic": "Odds", "cox": "Hazard"}
_UNITS = {
    "as_given": (0.01, "0.01 of methylation"),
    "standardised": (1, "SD"),
    "m_value": (1, "unit of M-value"),
}


def left_out(counts: Mapping[str, int | None]) -> pd.DataFrame:
    """Return the table of the reasons for leaving samples out, with their counts."""
    return pd.DataFrame({"Left out": list(counts), "Samples": pd.array(list(counts.values()), "Int64")})


def missingness_patterns(cohort: Cohort, disclosure: Disclosure) -> pd.DataFrame:
    """Return the table of the commonest sets of variables that are missing together."""
    patterns = patterns_of(cohort, disclosure.min_cell)
    shown = [people.sum() if disclosure.shows("pattern", name) else None for name, people in patterns.items()]
    counts = pd.Series(shown, dtype="Int64")
    shares = 100 * counts / len(cohort.ids) if disclosure.shows("size", "all") else np.nan
    return pd.DataFrame({"Missing": list(patterns), "Samples": counts, "%": shares})


def table_one(cohort: Cohort, disclosure: Disclosure) -> pd.DataFrame:
    """Return Table 1 for the report, with a column for each group: mean (SD), or count (% of observed)."""
    table = descriptives(cohort, disclosure)
    groups = GROUPS[:1] if cohort.complete.all() else GROUPS
    rows = []
    for name, of_variable in table.groupby("variable", sort=False):
        columns = [of_variable[of_variable["group"] == group].to_dict("records") for group in groups]
        lines = [[_label(cells[0]), *map(_cell, cells)] for cells in zip(*columns, strict=True)]
        if len(lines) > _MOST_LEVELS:
            lines = [["see descriptives.tsv", *[""] * len(groups)]]
        if number(columns[0][0]["missing"]) != "0":
            lines.append(["missing", *(number(column[0]["missing"]) for column in columns)])
        rows += [["" if at else name, *line] for at, line in enumerate(lines)]
    sizes = table.drop_duplicates("group").set_index("group")["n"]
    headings = [f"{group.capitalize()} (n = {number(sizes[group])})" for group in groups]
    return pd.DataFrame(rows, columns=["Variable", "", *headings])


def _label(row: Mapping[Any, Any]) -> str:
    return "mean (SD)" if pd.isna(row["level"]) else row["level"]


def _cell(row: Mapping[Any, Any]) -> str:
    if pd.isna(row["level"]):
        return number(row["mean"]) + ("" if pd.isna(row["sd"]) else f" ({number(row['sd'])})")
    return number(row["count"]) + ("" if pd.isna(row["percent"]) else f" ({row['percent']:.1f}%)")


def p_text(neg_log10_p: float) -> str:
    """Format a p-value from its -log10, so that one too small for a float can still be shown."""
    if not 300 < neg_log10_p < np.inf:
        return number(10**-neg_log10_p)
    return f"{10 ** (-neg_log10_p % 1):.2f}e{int(-neg_log10_p // 1)}"


def top_hits(outcome: Outcome, terms: tuple[str, ...]) -> pd.DataFrame:
    """Return the table of the sites with the smallest p-values, whether or not they are significant."""
    top = outcome.results.loc[outcome.results["neg_log10_p"].dropna().nlargest(TOP_SITES).index]
    columns = {"Site": list(top.index)}
    if "position" in top:
        columns["Position"] = (top["chromosome"] + ":" + top["position"].astype("string")).tolist()
        if top["gene"].notna().any():
            columns["Gene"] = top["gene"].fillna("").tolist()
    columns["n"] = top["n"].tolist()
    for term in terms:
        pairs = zip(top[f"{term}_estimate"], top[f"{term}_se"], strict=True)
        columns[f"{term} (SE)"] = [f"{number(estimate)} ({number(se)})" for estimate, se in pairs]
    if family := _RATIOS.get((outcome.record["outcome"] or {}).get("family", "")):
        step, unit = _UNITS[outcome.record["config"]["scale"]]
        names = [f"{METHYLATION}_{name}" for name in ("estimate", "ci_low", "ci_high")]
        logs = top[names].to_numpy(float) * step
        ratios = (list(map(number, row)) for row in np.exp(logs.clip(max=700)))
        columns[f"{family} ratio per {unit} (95% CI)"] = ["{} ({} to {})".format(*row) for row in ratios]
    columns["p"] = list(map(p_text, top["neg_log10_p"]))
    if outcome.complete_case is not None:
        columns["p, complete cases"] = list(map(p_text, outcome.complete_case.loc[top.index, "neg_log10_p"]))
    return pd.DataFrame(columns | {"Significant": top["significant"].tolist()})


def gain(results: pd.DataFrame, complete_case: pd.DataFrame, terms: tuple[str, ...]) -> pd.DataFrame:
    """Return one row that compares the results with the complete cases': hits, and median ratios of SEs."""
    ours, theirs = results["significant"], complete_case["significant"]
    counts = {
        "Significant in both": ours & theirs,
        "With all samples only": ours & ~theirs,
        "With complete cases only": ~ours & theirs,
    }
    row: dict[str, float] = {name: int(sites.sum()) for name, sites in counts.items()}
    for term in terms:
        ratio = (results[f"{term}_se"] / complete_case[f"{term}_se"]).dropna()
        row[f"Median SE ratio, {term}"] = ratio.median()
    return pd.DataFrame([row])


def surrogates(shares: list[dict[str, float]]) -> pd.DataFrame:
    """Return a row for each surrogate variable, with its R^2 on each of the model's first 12 variables."""
    table = pd.DataFrame(shares).iloc[:, :_MOST_LEVELS].round(2)
    table.insert(0, "Surrogate variable", range(1, len(table) + 1), allow_duplicates=True)
    return table


def by_variable(entries: dict[str, dict], names: dict[str, str]) -> pd.DataFrame:
    """Return a row for each variable's entry in the record. `names` maps the entries' keys to headings."""
    rows = [[variable, *(entry.get(key) for key in names)] for variable, entry in entries.items()]
    return pd.DataFrame(rows, columns=["Variable", *names.values()])
