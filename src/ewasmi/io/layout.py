"""Finding a matrix file's orientation, and the columns of its ids, values and detection p-values.

Throughout, `known` holds the cells of the sample tables, as `spellings` returns them. A name that is in it is
likely to be a sample's.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ewasmi.config.inputs import MatrixOptions
from ewasmi.errors import InputError
from ewasmi.io.cells import is_data, is_number
from ewasmi.io.ids import PROBE, is_id_name, is_unnamed, plain_name, r_name, spelled_out

_MEASUREMENT = re.compile(r"-?[0-9]+\.[0-9]{5,}")
_DETECTION = re.compile(
    r"(?:^|[ ._-]+)(?:detection[ ._-]*p(?:[ ._-]*val(?:ue)?)?|det[ ._]?p|p[ ._-]?val(?:ue)?)(?:\.\d+)?$", re.I
)
_BETA = re.compile(r"[ ._-]+(?:avg[ ._]?)?beta(?:[ ._]?values?)?$", re.I)
_SIGNAL = re.compile(
    r"(?:un)?methylated[ ._-]*(?:signal|intensity)|signal[ ._](?:[ab]|cy[35]|red|grn)$|"
    r"[ ._]intensity$|[ ._]unmethylated$",
    re.I,
)
_CHROMOSOME = re.compile(r"chr|chrom|chromosome|seqnames?")
_POSITION = re.compile(r"pos|position|bp|mapinfo|(?:chrom)?start")
_ANNOTATION = re.compile(
    rf"{_CHROMOSOME.pattern}|{_POSITION.pattern}|(?:chrom)?end|width|strand|gene|fid|"
    # The columns of Illumina's manifests that hold numbers, or can be empty for many rows.
    r"index|(?:address|probeid)[ab](?:id)?|genomebuild|(?:chromosome|coordinate)\d\d|(?:chr|start|end)hg\d\d|"
    r"(?:ucsc|relationto|regulatoryfeature|phantom|gencode|probesnps|allele[ab]probe)\w*|\w+loci|hmmisland|"
    r"dmr|dhs|enhancer|nextbase|colorchannel|spotid|range(?:start|end)"
)
"""Matches the `plain_name` of a column that describes the rows. `fid` is PLINK's family id."""


@dataclass(frozen=True)
class Layout:
    """The roles of a matrix file's columns."""

    id_columns: list[int]
    """The index of the column of row ids, or the indices of the chromosome and the position."""
    names: list[str]
    """The name of each column of values: samples, or sites if the matrix is transposed."""
    columns: np.ndarray
    """The indices of the columns of values, followed by those of their detection p-values, if any."""
    transposed: bool
    """Whether the rows are samples."""
    detection_p: float

    def __getitem__(self, part: slice) -> Layout:
        """Return the layout of a slice of the columns of values, with their detection p-values."""
        columns = self.columns.reshape(-1, len(self.names))[:, part].ravel()
        return replace(self, names=self.names[part], columns=columns)

    def screen(self, cells: np.ndarray) -> np.ndarray:
        """Return the (rows, names) values from the (rows, columns) cells, with NaN where detection failed."""
        values, p = np.hsplit(cells, [len(self.names)])
        return np.where(p > self.detection_p, np.nan, values) if p.size else values


def row_id(cells: Sequence[str]) -> str:
    """Return a row's id from its cells in `id_columns`, or an empty string if one of them is empty."""
    return cells[0] if len(cells) == 1 else ":".join(map(spelled_out, cells)) * all(cells)


def share_known(ids: Sequence[str], known: Collection[str]) -> float:
    """Return the share of the ids that the sample tables hold."""
    return sum(name in known for name in ids) / max(len(ids), 1)


def spellings(known_ids: Collection[str]) -> set[str]:
    """Return the cells of the sample tables, and what R would make of each that could be an id."""
    cells = {cell for cell in known_ids if isinstance(cell, str)}
    ids = {name for cell in cells if not _MEASUREMENT.fullmatch(cell) for name in (cell, spelled_out(cell))}
    return cells | ids | {r_name(name) for name in ids}


def is_transposed(
    rows: Sequence[str], columns: Sequence[str], options: MatrixOptions, known: set[str]
) -> bool:
    """Return whether the samples are the rows, judging by some ids of each axis unless the options say."""
    if options.orientation != "auto":
        return options.orientation == "samples_in_rows"

    def evidence(ids: Sequence[str]) -> float:
        # Row numbers match a table's ages or counts by chance, so numbers weigh less than names.
        ids = ids[:2000]
        weight = 0.5 if all(map(is_number, ids)) else 1.0
        probes = sum(re.fullmatch(PROBE, name) is not None for name in ids) / max(len(ids), 1)
        return weight * share_known(ids, known) - 2 * probes

    return evidence(rows) > evidence(columns)


def find_layout(
    names: list[str], preview: list[list[str]], options: MatrixOptions, known: set[str], source: str
) -> Layout:
    """Return a matrix's layout, from its column names and a `preview` of its first rows."""
    if not preview:
        raise InputError(
            f"{source} has no rows of values under its column names. If it is a GEO series matrix, "
            "give the series' supplementary file of processed values instead."
        )
    cells = dict(enumerate(zip(*preview, strict=True)))
    text = [at for at in cells if _is_text(cells[at])]
    id_column = _id_column(names, cells, text, known)
    plain = list(map(plain_name, names))
    described = {at for at, name in enumerate(plain) if _ANNOTATION.fullmatch(name)}
    locus = [at for role in (_CHROMOSOME, _POSITION) for at in [_first(role, plain, described)] if at >= 0]
    named = is_id_name(names[id_column]) or (id_column in text and id_column not in described)
    id_columns = locus if len(locus) == 2 and not named else [id_column]
    decimals = any(is_number(cell) and not spelled_out(cell).isdigit() for cell in cells[id_columns[0]])
    if decimals and id_column not in text and not _names_ids(names[id_column], cells[id_column], known):
        raise InputError(
            f"{source} has no row names: its column {names[id_column]!r} holds values. "
            "Save it with a row of column names and a first column of ids, called `id`."
        )
    # Text under a sample's name is an error that must be reported, so that column is not skipped.
    skipped = {*id_columns} | {
        at for at in text if names[at] not in known and not _DETECTION.search(names[at])
    }
    for at, name in enumerate(names):
        leading = at < id_columns[0] and is_unnamed(name)
        if name not in known and (
            leading or at in described or is_id_name(name) or not (name or any(cells[at]))
        ):
            skipped.add(at)
    values, detection = _pair(names, [at for at in cells if at not in skipped], known, source)
    labels = [names[at] if names[at] in known else _BETA.sub("", names[at]) for at in values]
    row_ids = list(map(row_id, zip(*(cells[at] for at in id_columns), strict=True)))
    transposed = is_transposed(row_ids, labels, options, known)
    if (
        not transposed
        and share_known(labels, known) > 0.5
        and not _are_counts(cells[values[len(values) // 2]])
    ):
        # If the values are not counts, a column of counts or positions that names no sample is annotation.
        kept = [n for n, at in enumerate(values) if labels[n] in known or not _are_counts(cells[at])]
        labels, values = [labels[n] for n in kept], [values[n] for n in kept]
        detection = detection and [detection[n] for n in kept]
    if None in detection:
        raise InputError(
            f"{source} has detection p-values, but none for the column {labels[detection.index(None)]!r}. "
            "Give each sample one, or remove them all."
        )
    return Layout(id_columns, labels, np.array(values + detection), transposed, options.detection_p)


def _first(role: re.Pattern[str], plain: list[str], places: set[int]) -> int:
    """Return the first of these column indices whose plain name matches `role`, or -1."""
    return min((at for at in places if role.fullmatch(plain[at])), default=-1)


def _are_counts(cells: Sequence[str]) -> bool:
    """Return whether the cells' numbers are all whole, and at least one is larger than 1 in size."""
    numbers = [cell.removeprefix("-") for cell in cells if is_number(cell)]
    return all(map(str.isdigit, numbers)) and max(map(float, numbers), default=0) > 1


def _is_text(cells: Sequence[str]) -> bool:
    """Return whether the cells hold no number, and some text that is not a word for missing."""
    return not any(map(is_number, cells)) and any(cell and not is_data(cell) for cell in cells)


def _names_ids(name: str, ids: Sequence[str], known: set[str]) -> bool:
    """Return whether a column of decimals holds ids nonetheless, such as masses or ids of repeat visits."""
    return not name or is_id_name(name) or (name not in known and share_known(ids, known) == 1)


def _id_column(names: list[str], cells: dict[int, tuple[str, ...]], text: list[int], known: set[str]) -> int:
    """Return the index of the column that is most likely to hold the row ids."""
    candidates = {0, *text} | {at for at, name in enumerate(names) if is_id_name(name)}

    def merit(at: int) -> tuple[bool, ...]:
        ids = cells[at]
        return (
            re.fullmatch(PROBE, ids[0]) is not None,
            2 * len(set(ids) - {""}) > len(ids),
            at in text and share_known(ids, known) > 0.5,
            is_id_name(names[at]),
            at in text or not is_unnamed(names[at]),
        )

    return max(sorted(candidates), key=merit)


def _pair(names: list[str], columns: list[int], known: set[str], source: str) -> tuple[list[int], list[Any]]:
    """Return the indices of the columns of values, and those of their detection p-values.

    The second list is empty if the file has no detection p-values. Otherwise it has an entry for each column
    of values, which is None if that column has none.
    """
    detection = [at for at in columns if _DETECTION.search(names[at])]
    signals = [at for at in columns if _SIGNAL.search(names[at])]
    betas = [at for at in columns if _BETA.search(names[at]) and names[at] not in known]
    values = sorted(set(columns) - set(detection) - set(signals))
    if signals and not betas and 2 * len(values) < len(signals):
        raise InputError(
            f"{source} holds raw intensities, such as {names[signals[0]]!r}, and no methylation values. "
            "Normalise them first (with minfi, meffil or sesame), and give the betas."
        )
    # GenomeStudio writes any number of other columns for each sample, all beginning with its name.
    stems = {_BETA.sub("", names[at]) for at in betas}
    if betas and (signals or any("avg" in names[at].lower() for at in betas)):
        values = betas
    elif betas:
        values = [at for at in values if at in betas or names[at] in known or _stem(names[at]) not in stems]
    if not values:
        raise InputError(
            f"{source} has no columns of numbers beside its ids. Check that it is the matrix, "
            "and that its cells are separated by tabs, commas, semicolons or spaces."
        )
    if not detection:
        return values, []
    by_sample = {_DETECTION.sub("", names[at]): at for at in detection}
    # A column called just "Detection Pval" belongs to the column before it.
    by_place = {at - 1: at for at in detection if not _DETECTION.sub("", names[at])}
    return values, [by_sample.get(_BETA.sub("", names[at]), by_place.get(at)) for at in values]


def _stem(name: str) -> str:
    """Return a column's name without its last word."""
    return re.sub(r"[ ._-]+[^ ._-]+$", "", name)
