"""The report of an EWAS."""

from pathlib import Path
from typing import Any

import pandas as pd

from ewasmi.cohort.cohort import Cohort
from ewasmi.downstream import plots, tables
from ewasmi.downstream.disclosure import Disclosure
from ewasmi.downstream.methods_paragraph import fitted_model, methods_paragraph, whom
from ewasmi.downstream.page import figure, number, plot_style, write_page
from ewasmi.downstream.records import Censor
from ewasmi.ewas.methods import METHODS
from ewasmi.ewas.outcome import Outcome

MOST_TERMS = 4
MOST_VARIABLES = 12
"""Only this many terms and imputed variables get figures, which limits the report's size."""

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


def write_report(
    path: Path,
    outcome: Outcome,
    title: str | None,
    comparison: pd.DataFrame | None,
    disclosure: Disclosure,
    censor: Censor,
) -> None:
    """Write the self-contained report. `outcome` must be the version that may be sent (see `sendable`)."""
    cohort = outcome.cohort
    counted = disclosure.shows("size", "incomplete")
    record = outcome.record
    results = outcome.results
    terms = outcome.terms[:MOST_TERMS]
    with plot_style():
        figures = _figures(outcome, terms, disclosure)
    write_page(
        path,
        "ewas.html",
        (title or f"EWAS of {record['outcome']['variable'] if record['outcome'] else cohort.exposure}")
        + censor(whom(record["config"])),
        model=censor(fitted_model(record)),
        exposure=cohort.exposure,
        drawn=METHODS[record["config"]["method"]].draws,
        surrogates=tables.surrogates(record.get("surrogate_variables", [])),
        record=record,
        config=record["config"],
        figures=figures,
        warnings=record["warnings"],
        incomplete=int((~cohort.complete).sum()) if counted else None,
        min_cell=disclosure.min_cell if disclosure.hidden else None,
        imputed=bool(outcome.imputed),
        references=[
            v.levels[0]
            for v in cohort.variables
            if v.name in cohort.tested and v.levels and v.levels[0] not in disclosure.rare_levels(v)
        ],
        cut_short=len(outcome.terms) > MOST_TERMS or len(outcome.imputed) > MOST_VARIABLES,
        left_out=tables.left_out(record["left_out"]),
        patterns=tables.missingness_patterns(cohort, disclosure),
        table_one=tables.table_one(cohort, disclosure),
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
        methods=censor(methods_paragraph(outcome, _shows_gaps(cohort, disclosure))),
    )


def _shows_gaps(cohort: Cohort, disclosure: Disclosure) -> bool:
    """Return whether Table 1 gives the number of incomplete samples, and each variable's missing count."""
    cells = [("missing", "all", variable.name) for variable in cohort.variables]
    return all(disclosure.shows(*cell) for cell in [("column", "all"), ("size", "incomplete"), *cells])


def _figures(outcome: Outcome, terms: tuple[str, ...], disclosure: Disclosure) -> dict[str, list[Any]]:
    """Return the HTML of the figures, by the report's section."""
    results = outcome.results
    complete_case = outcome.complete_case
    record = outcome.record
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
                drawing = plots.against_complete_cases(results, complete_case, term)
                figures["complete_cases"].append(figure(drawing, caption))
    if outcome.imputed and terms:
        caption = "The share of each estimate's variance that is due to the missing values."
        figures["imputation"].append(figure(plots.missing_information(results, terms), caption))
    variables = {
        variable.name: variable for variable in (*outcome.cohort.variables, *outcome.cohort.auxiliary)
    }
    for name in list(outcome.imputed)[:MOST_VARIABLES]:
        caption = f"{name}: observed and imputed values, which can rightly differ."
        variable = variables[name]
        cells = [("column", "all"), ("missing", "all", name)]
        cells += [("level", "all", name, level) for level in variable.levels]
        if all(disclosure.shows(*cell) for cell in cells):
            drawing = plots.imputed_values(variable, outcome.imputed[name], disclosure.min_cell)
            figures["imputation"].append(figure(drawing, caption))
    return figures
