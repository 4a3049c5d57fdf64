"""Reading a manifest of the sites' positions and genes, and a published list of hits."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ewasmi.errors import InputError, listing
from ewasmi.io.endings import FRAMES, SPREADSHEETS, ending
from ewasmi.io.id_lists import read_id_table
from ewasmi.io.ids import columns_named, is_id_name, is_unnamed, plain_name, spelled_out, without_suffix
from ewasmi.io.tables import numbers, open_rows, read_table

# The names by which each column is recognised, as `plain_name` writes them, in order of preference.
_USUAL_NAMES = {
    "chromosome": ["chr", "chromosome", "chrom", "seqnames", "cpgchrm"],
    "position": [
        "mapinfo",
        "position",
        "pos",
        "bp",
        "location",
        "locationhg19",
        "locationhg38",
        "start",
        "chromstart",
        "cpgbeg",
    ],
    "gene": ["ucscrefgenename", "gene", "genes", "genesymbol", "genename", "symbol", "genesuniq"],
}
_BED_COLUMNS = ["chrom", "chromStart", "chromEnd", "name"]
_P_NAMES = ["p", "pvalue", "pval"]


def _first_named(columns: Collection[str], names: list[str]) -> str | None:
    """Return the column that matches the earliest of these names, or None."""
    return next((column for name in names for column in columns_named(columns, name)), None)


def read_manifest(
    path: Path, declared: Mapping[Any, str], sites: pd.Index, most_rows: int | None = None
) -> pd.DataFrame:
    """Return a table of each site's `chromosome` (without `chr`), `position` (from 1) and `gene`.

    It is indexed by `sites`, with NA where the manifest has no value. An EPIC v2 site that the manifest does
    not list takes the row of its id without the suffix. `declared` is the setting `manifest_columns`.
    """
    usual = _USUAL_NAMES | {role: [plain_name(name)] for role, name in declared.items()}
    wanted = {name for names in usual.values() for name in names}
    wanted |= {"end", "width"}
    table = read_table(
        path,
        names=_BED_COLUMNS if _is_bare_bed(path) else None,
        keep=lambda name: plain_name(name) in wanted or is_id_name(name) or is_unnamed(name),
        most_rows=most_rows,
    )
    found = {role: _first_named(table.columns, names) for role, names in usual.items()}
    ids = [name for name in table.columns if is_id_name(name) or is_unnamed(name)]
    ids = [name for name in [found["site"]] if name] if "site" in declared else ids
    lacking = [role for role, name in found.items() if name is None and (role != "gene" or role in declared)]
    if lacking := lacking or ([] if ids else ["site"]):
        raise InputError(
            f"{path} has no column for the {lacking[0]} (looked for "
            f"{listing(usual.get(lacking[0], ['IlmnID']))}). Name it with `manifest_columns: "
            f"{{{lacking[0]}: NAME}}`."
        )
    chromosome = table[found["chromosome"]].str.replace(r"(?i)^chr", "", regex=True)
    position = numbers(table[found["position"]], str(path))
    if (wrong := np.flatnonzero((position % 1 > 0) | (position < 0) | (position > 1e12))).size:
        raise InputError(
            f"{path}, row {table.index[wrong][0]}: {position[wrong[0]]} is not a position. "
            "Give whole base pairs."
        )
    position += _counts_from_zero(str(found["position"]), table, position, path)
    # Illumina gives a probe that maps nowhere chromosome 0.
    placed = (chromosome != "0").to_numpy(dtype=bool, na_value=False) & (position > 0)
    annotation = pd.DataFrame(
        {
            "chromosome": chromosome.where(placed),
            "position": pd.Series(position, table.index).where(placed).astype("Int64"),
            "gene": _distinct_genes(table.get(found["gene"], pd.Series(None, table.index, "string"))),
        }
    )
    rows = _rows_of(sites, [table[name] for name in ids], annotation, path)
    return annotation.reset_index(drop=True).reindex(rows).set_axis(sites)


def _is_bare_bed(path: Path) -> bool:
    """Return whether a manifest is a BED file without a header: chromosome, start, end and name."""
    if ending(path) in FRAMES | SPREADSHEETS:
        return False
    with open_rows(path) as (rows, _, _):
        first = next(rows, (0, []))[1]
    return len(first) > 3 and all(spelled_out(cell).isdigit() for cell in first[1:3])


def _counts_from_zero(name: str, table: pd.DataFrame, position: np.ndarray, path: Path) -> bool:
    """Return whether the positions count from 0, as in BED. Bioconductor's ranges count from 1."""
    if plain_name(name) != "start":
        return plain_name(name) in ("chromstart", "cpgbeg", "starthg38")
    end = _first_named(table.columns, ["end"])
    if not end or _first_named(table.columns, ["seqnames", "width"]):
        return ".bed" in map(str.lower, path.suffixes)
    return not (numbers(table[end], str(path)) == position)[position > 0].any()


def _distinct_genes(genes: pd.Series) -> pd.Series:
    """Return each cell's list of genes without repeats. Illumina repeats a gene for each transcript."""
    codes, lists = pd.factorize(genes)
    distinct = [";".join(dict.fromkeys(filter(None, text.split(";")))) for text in lists]
    return pd.Series(pd.array(distinct, "string[pyarrow]").take(codes, allow_fill=True), genes.index)


def _rows_of(
    sites: pd.Index, id_columns: list[pd.Series], annotation: pd.DataFrame, path: Path
) -> np.ndarray:
    """Return the (sites,) position of each site's row in the manifest, or -1 if it has none.

    Stop if a site is given two different positions, or if no site is listed.
    """
    rows = np.full(len(sites), -1)
    for spelling in (sites, without_suffix(sites)):
        for ids in id_columns:
            if not (absent := np.flatnonzero(rows < 0)).size:
                break
            first = np.flatnonzero(~ids.duplicated())
            found = pd.Index(ids.iloc[first]).get_indexer(spelling[absent])
            rows[absent] = np.append(first, -1)[found]
            repeated = annotation.assign(site=ids)[ids.duplicated(keep=False)]
            repeated = repeated.dropna(subset=["site", "position"])
            places = repeated.drop_duplicates(["site", "chromosome", "position"])["site"]
            if len(clash := spelling[absent].intersection(pd.Index(places[places.duplicated()]))):
                raise InputError(
                    f"{path} gives {listing(clash)} more than one position. Keep one row for each site."
                )
    if len(sites) and (rows < 0).all():
        raise InputError(
            f"{path} lists none of the matrix's sites. It has {listing(id_columns[0].head(3))}, and the "
            f"matrix has {listing(sites[:3])}. Give the manifest of this array, or set `manifest_columns: "
            f"{{site: NAME}}`."
        )
    return rows


def read_published(path: Path) -> pd.Series:
    """Return each site's smallest published p-value, or NaN, indexed by its id without an EPIC v2 suffix."""
    table = read_id_table(path)
    if not table.iloc[:, 0].count():
        raise InputError(f"{path} lists no sites. Give the published ids, one on each line.")
    name = _first_named(table.columns, _P_NAMES)
    p = numbers(table[name].str.lstrip("< "), str(path)) if name else np.full(len(table), np.nan)
    return pd.Series(p).groupby(without_suffix(pd.Index(table.iloc[:, 0]))).min()
