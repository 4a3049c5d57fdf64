"""The report of an EWAS."""

from pathlib import Path
from typing import Any

import pandas as pd

from ewasmi.downstream import plots, tables
from ewasmi.downstream.methods_paragraph import methods_paragraph
from ewasmi.downstream.page import figure, number, plot_style, write_page
from ewasmi.ewas.outcome import Outcome

MOST_TERMS = 4
MOST_VARIABLES = 12
"""The terms and the imputed variables that get figures, which bounds the report's size."""

_COMPARISON_NAMES = {
    "analysis": "Analysis",
    "published_list": "Published list",
    "published": "Published sites",
    "published_tested": "Tested here",
    "hits": "Hits",
    "hits_published": "Hits in the list",
    "hits_published_pct": "% of hits in the list",
    "published_found_pct": "% of the tested list found",
}


def write_report(path: Path, outcome: Outcome, title: str | None, comparison: pd.DataFrame | None) -> None:
    """Write the self-contained report. `outcome.results` has the manifest's columns, if there is one."""
    record, results, terms = outcome.record, outcome.results, outcome.terms[:MOST_TERMS]
    with plot_style():
        figures = _figures(outcome, terms)
    write_page(
        path,
        "ewas.html",
        title or f"EWAS of {outcome.cohort.exposure}",
        record=record,
        config=record["config"],
        figures=figures,
        warnings=record["warnings"],
        incomplete=int((~outcome.cohort.complete).sum()),
        imputed=bool(outcome.imputed),
        references=[v for v in outcome.cohort.variables if v.name == outcome.cohort.exposure and v.levels],
        cut_short=len(outcome.terms) > MOST_TERMS or len(outcome.imputed) > MOST_VARIABLES,
        left_out=tables.left_out(outcome.cohort),
        patterns=tables.missingness_patterns(outcome.cohort),
        table_one=tables.table_one(outcome.cohort),
        top_hits=tables.top_hits(outcome, terms),
        gain=None if outcome.complete_case is None else tables.gain(results, outcome.complete_case, terms),
        comparison=None if comparison is None else comparison.rename(columns=_COMPARISON_NAMES),
        scores=tables.by_variable(
            record["scores"],
            {"used": "Score used", "out_of_fold_r2": "Out-of-fold R\N{SUPERSCRIPT TWO}", "sites": "Sites"},
        ),
        convergence=tables.by_variable(
            record["convergence"], {"r_hat": "R-hat", "autocorrelation": "Autocorrelation"}
        ),
        notes=results.loc[results["note"] != "", "note"].value_counts().head(10).to_dict(),
        methods=methods_paragraph(outcome),
    )


def _figures(outcome: Outcome, terms: tuple[str, ...]) -> dict[str, list[Any]]:
    """The figures of each section."""
    results, complete_case, record = outcome.results, outcome.complete_case, outcome.record
    figures: dict[str, list[Any]] = {"results": [], "complete_cases": [], "imputation": []}
    if record["tested"]:
        label = f"{record['config']['method']}, \N{GREEK SMALL LETTER LAMDA} = {number(record['lambda'])}"
        analyses = {label: results["neg_log10_p"].to_numpy()}
        if complete_case is not None:
            analyses["complete cases"] = complete_case["neg_log10_p"].to_numpy()
        if "position" in results and results["position"].notna().any():
            caption = "Manhattan plot of the joint test. The dashed line is the Bonferroni threshold."
            figures["results"].append(figure(plots.manhattan(results, record["threshold"]), caption))
        width = 4.6 if len(terms) % 2 else 3.1  # So that the figures fill their rows.
        caption = "QQ plot of the joint test. True effects raise lambda, as confounding does."
        figures["results"].append(figure(plots.qq(analyses, width), caption))
        for term in terms:
            caption = f"Volcano plot of {term}. Sites significant in the joint test are orange."
            figures["results"].append(figure(plots.volcano(results, term, width), caption))
            if complete_case is not None:
                caption = (
                    f"{term}: each site with all samples against complete cases alone. The line is equality."
                )
                figures["complete_cases"].append(
                    figure(plots.against_complete_cases(results, complete_case, term), caption)
                )
    if outcome.imputed:
        caption = "The share of each estimate's variance that is due to the missing values."
        figures["imputation"].append(figure(plots.missing_information(results, terms), caption))
    variables = {
        variable.name: variable for variable in (*outcome.cohort.variables, *outcome.cohort.auxiliary)
    }
    for name in list(outcome.imputed)[:MOST_VARIABLES]:
        caption = f"{name}: observed values and the first bin's draws, which can rightly differ."
        figures["imputation"].append(
            figure(plots.imputed_values(variables[name], outcome.imputed[name]), caption)
        )
    return figures
