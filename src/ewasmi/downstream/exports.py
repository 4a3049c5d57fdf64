"""Exporting the results for other tools."""

import re
from collections.abc import Callable

import pandas as pd

CATALOG_THRESHOLD = 1e-4
"""The EWAS Catalog takes the associations below this p-value."""


def metal(results: pd.DataFrame, terms: tuple[str, ...]) -> pd.DataFrame:
    """Return the table for METAL: each term's estimate, standard error and p-value at the tested sites."""
    columns = [f"{term}_{statistic}" for term in terms for statistic in ("estimate", "se", "p")]
    table = results.loc[results["p"].notna(), ["site", *_counts(results), *columns]]
    return table.rename(columns=_metal_name)


def metal_script(results: pd.DataFrame, terms: tuple[str, ...]) -> str:
    """Return METAL's commands for an inverse-variance meta-analysis of each term of `metal.tsv`."""
    lines = [
        "# Add a PROCESS line for each other cohort under each term, and run: metal metal.txt",
        "SCHEME STDERR",
        "SEPARATOR TAB",
        "MARKER site",
        "# METAL prints four decimals unless told, which is too few for differences in methylation.",
        "EFFECT_PRINT_PRECISION 20",
        "STDERR_PRINT_PRECISION 20",
    ]
    totals = []
    for name in _counts(results):
        if results.loc[results["p"].notna(), name].notna().all():  # METAL would add a missing one as 0.
            totals += [f"CUSTOMVARIABLE total_{name}", f"LABEL total_{name} AS {name}"]
    for number, term in enumerate(map(_metal_name, terms), 1):
        lines += [
            "",
            *totals,
            f"EFFECT {term}_estimate",
            f"STDERR {term}_se",
            f"PVALUE {term}_p",
            "PROCESS metal.tsv",
        ]
        lines += [
            f"OUTFILE meta_{number}_{re.sub(r'[^A-Za-z0-9]+', '_', term)}_ .tsv",
            "ANALYZE HETEROGENEITY",
            "CLEAR",
        ]
    return "\n".join([*lines, "", "QUIT", ""])


def _counts(results: pd.DataFrame) -> list[str]:
    """Return the names of the table's columns of sample sizes."""
    return [name for name in ("n", "n_observed") if name in results]


def _metal_name(name: str) -> str:
    """Return the name with _ for each space, double quote, and leading =, +, @ or -.

    METAL splits its commands at spaces, and has no way to quote a name.
    """
    return re.sub(r'[\s"]|^[=+@-]', "_", name)


def ewas_catalog(results: pd.DataFrame, terms: tuple[str, ...]) -> pd.DataFrame:
    """Return the EWAS Catalog's table: a row for each site and term below its threshold, strongest first.

    The Catalog refuses a file with an id that does not begin with c, or with an id, a `Beta` or an `SE` of
    over 20 characters. So such sites are left out, and the numbers are rounded.
    """
    is_cpg = results["site"].str.fullmatch("c.{0,19}")
    parts = [pd.DataFrame(columns=["CpG", "Beta", "SE", "P", "Details"])] * (not terms)
    for term in terms:
        names = {"site": "CpG", f"{term}_estimate": "Beta", f"{term}_se": "SE", f"{term}_p": "P"}
        hits = results.loc[is_cpg & (results[f"{term}_p"] < CATALOG_THRESHOLD), list(names)]
        parts.append(hits.rename(columns=names).assign(Details=term[:200]))
    table = pd.concat(parts).sort_values("P", kind="stable")
    return table.assign(**{name: [f"{value:.10g}" for value in table[name]] for name in ("Beta", "SE")})


def comb_p(results: pd.DataFrame, terms: tuple[str, ...]) -> pd.DataFrame:
    """Return the BED table for comb-p, with the joint p-value of each tested site that has a position.

    comb-p requires the chromosomes to be sorted as text, with chr10 before chr2.
    """
    is_placed = results["p"].notna() & results["position"].notna()
    placed = results.loc[is_placed, ["chromosome", "position", "p", "site"]]
    bed = {"#chrom": "chr" + placed["chromosome"], "start": placed["position"] - 1, "end": placed["position"]}
    table = pd.DataFrame(bed | {"p": placed["p"], "site": placed["site"]})
    return table.sort_values(["#chrom", "start", "site"])


EXPORTS: dict[str, Callable[[pd.DataFrame, tuple[str, ...]], pd.DataFrame]] = {
    "metal": metal,
    "ewas_catalog": ewas_catalog,
    "comb_p": comb_p,
}
