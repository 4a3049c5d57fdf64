"""The tables of the EWAS report."""

from collections import Counter

import numpy as np
import pandas as pd

from ewasmi.cohort.cohort import Cohort
from ewasmi.downstream.page import number
from ewasmi.ewas.outcome import Outcome

TOP_SITES = 25
MOST_PATTERNS = 12
_MOST_IDS = 20
_MOST_LEVELS = 12


def left_out(cohort: Cohort) -> pd.DataFrame:
    """Each reason for leaving samples out, with the first of their ids."""
    rows = [
        (
            reason,
            len(ids),
            ", ".join(ids[:_MOST_IDS]) + (" and more (see run.json)" if len(ids) > _MOST_IDS else ""),
        )
        for reason, ids in cohort.left_out.items()
        if ids
    ]
    return pd.DataFrame(rows, columns=["Left out", "Samples", "Ids"])


def missingness_patterns(cohort: Cohort) -> pd.DataFrame:
    """The commonest sets of variables that are missing together."""
    variables = (*cohort.variables, *cohort.auxiliary)
    patterns = Counter(
        ", ".join(variable.name for variable, absent in zip(variables, row, strict=True) if absent)
        or "nothing"
        for row in np.transpose([variable.missing for variable in variables])
    ).most_common()
    if rest := patterns[MOST_PATTERNS:]:
        patterns[MOST_PATTERNS:] = [(f"{len(rest)} other patterns", sum(count for _, count in rest))]
    rows = [(pattern, count, 100 * count / len(cohort.ids)) for pattern, count in patterns]
    return pd.DataFrame(rows, columns=["Missing", "Samples", "%"])


def table_one(cohort: Cohort) -> pd.DataFrame:
    """Each variable in all samples, the complete cases and the rest: mean (SD), or count (% of observed)."""
    groups = {"All": np.ones(len(cohort.ids), dtype=bool)}
    if not cohort.complete.all():
        groups |= {"Complete": cohort.complete, "Incomplete": ~cohort.complete}
    rows = []
    for variable in (*cohort.variables, *cohort.auxiliary):
        observed = [variable.values[group & ~variable.missing] for group in groups.values()]
        if not variable.levels:
            lines = [["mean (SD)", *map(_mean_sd, observed)]]
        elif len(variable.levels) > _MOST_LEVELS:
            lines = [["levels", *(str(len(set(values))) for values in observed)]]
        else:
            lines = [
                [level, *(_share(values == at) for values in observed)]
                for at, level in enumerate(variable.levels)
            ]
        if variable.missing.any():
            lines.append(["missing", *(f"{variable.missing[group].sum():,}" for group in groups.values())])
        rows += [["" if at else variable.name, *line] for at, line in enumerate(lines)]
    return pd.DataFrame(
        rows, columns=["Variable", "", *(f"{name} (n = {group.sum():,})" for name, group in groups.items())]
    )


def _mean_sd(values: np.ndarray) -> str:
    if len(values) < 2:
        return number(values[0] if len(values) else None)
    return f"{number(values.mean())} ({number(values.std(ddof=1))})"


def _share(has_level: np.ndarray) -> str:
    return f"{has_level.sum():,} ({has_level.mean():.1%})" if len(has_level) else number(None)


def p_text(neg_log10_p: float) -> str:
    """A p-value from its logarithm, so that one too small for a float is still shown."""
    if not 300 < neg_log10_p < np.inf:
        return number(10**-neg_log10_p)
    return f"{10 ** (-neg_log10_p % 1):.2f}e{int(-neg_log10_p // 1)}"


def top_hits(outcome: Outcome, terms: tuple[str, ...]) -> pd.DataFrame:
    """The strongest sites, significant or not."""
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
    columns["p"] = list(map(p_text, top["neg_log10_p"]))
    if outcome.complete_case is not None:
        columns["p, complete cases"] = list(map(p_text, outcome.complete_case.loc[top.index, "neg_log10_p"]))
    return pd.DataFrame(columns | {"Significant": top["significant"].tolist()})


def gain(results: pd.DataFrame, complete_case: pd.DataFrame, terms: tuple[str, ...]) -> pd.DataFrame:
    """What the incomplete samples add: the hits of each analysis, and the change in standard errors."""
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


def by_variable(entries: dict[str, dict], names: dict[str, str]) -> pd.DataFrame:
    """A part of the record that has an entry for each variable, under readable names."""
    rows = [[variable, *(entry.get(key) for key in names)] for variable, entry in entries.items()]
    return pd.DataFrame(rows, columns=["Variable", *names.values()])
