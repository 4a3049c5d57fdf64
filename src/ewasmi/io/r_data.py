"""The data frames and matrices in R's files.

rdata parses a file. Its converter is not used, as it stops at a function beside the data, and drops the
attributes that say what a column means.
"""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ewasmi.errors import InputError, listing, suggestion

type Node = Any
"""An `RObject` from rdata's parser."""

_VECTORS = {"LGL", "INT", "REAL", "STR"}
_DEEPEST_LIST = 10


def read_r_frame(
    path: Path, wanted: str | None, prefer_matrix: bool
) -> tuple[pd.DataFrame, dict[str, dict[Any, Any]], str]:
    """Read the `wanted` data frame or matrix from an R file, or the only one if `wanted` is None.

    If the file holds both kinds, `prefer_matrix` says which is looked at.

    Returns
    -------
    The object as a data frame, the value labels of its columns, and a phrase that names it for messages.
    """
    from ewasmi.io.r_parser import parse  # Half a second to import.

    root, encoding = parse(path)
    # A list with a class is usually a function's result, such as a fitted model with a copy of the data.
    # So such lists are searched only if nothing else is found.
    found = dict(_tables(root, "", encoding, False)) or dict(_tables(root, "", encoding, True))
    if not found:
        raise InputError(
            f"{path} holds no data frame, and no matrix with row and column names. "
            "In R, save the plain object, as in saveRDS(getBeta(x), 'betas.rds')."
        )
    if wanted is None:
        names = [name for name in found if (_kind(found[name]) != "VEC") == prefer_matrix] or list(found)
    elif "" in found:
        names = [""]
    else:
        names = [wanted] if wanted in found else [name for name in found if name.endswith(f"${wanted}")]
    if not names:
        raise InputError(f"{path} has no matrix or data frame {wanted!r}. {suggestion(str(wanted), found)}")
    if len(names) > 1:
        remedy = "Name one with the key `object`." if prefer_matrix else "Save one on its own with saveRDS."
        raise InputError(f"{path} holds {listing(names)}. {remedy}")
    node, part = found[names[0]], names[0] and f"object {names[0]!r}"
    if _kind(node) == "VEC":
        return *_frame(node, encoding), part
    rows, columns = (_values(axis, encoding) for axis in _attributes(node)["dimnames"].value)
    cells = _values(node, encoding).reshape(len(columns), len(rows)).T
    return pd.DataFrame(cells, rows, columns, copy=False), {}, part


def _kind(node: Node) -> str:
    return str(node.info.type.name)


def _pairs(node: Node) -> Iterator[tuple[str, Node]]:
    """Yield the name and the item of each named entry of a pairlist."""
    while node is not None and _kind(node) == "LIST":
        if node.tag is not None:
            yield (node.tag.referenced_object or node.tag).value.value.decode(errors="replace"), node.value[0]
        node = node.value[1]


def _attributes(node: Node) -> dict[str, Node]:
    return dict(_pairs(node.attributes))


def _classes(node: Node) -> set[str]:
    return set(_attribute(node, "class", "ascii"))


def _attribute(node: Node, name: str, encoding: str) -> list[Any]:
    """Return the values of an attribute, or an empty list if it is absent or is not a vector."""
    found = _attributes(node).get(name)
    return _values(found, encoding).tolist() if found is not None and _kind(found) in _VECTORS else []


def _tables(
    node: Node, name: str, encoding: str, any_class: bool, depth: int = 0
) -> Iterator[tuple[str, Node]]:
    """Yield each data frame, and each matrix with dimnames, with R's name for it, such as `study$beta`."""
    if "table" in _classes(node) and not any_class:
        return
    kind, axes = _kind(node), _attributes(node).get("dimnames")
    if (kind == "VEC" and "data.frame" in _classes(node)) or (
        kind in _VECTORS and axes is not None and list(map(_kind, axes.value)) == ["STR", "STR"]
    ):
        yield name, node
    elif kind == "LIST" and not depth:
        for key, item in _pairs(node):
            yield from _tables(item, key, encoding, any_class, 1)
    elif kind == "VEC" and depth < _DEEPEST_LIST and (any_class or _classes(node) <= {"list"}):
        keys = _attribute(node, "names", encoding) or [""] * len(node.value)
        for at, (key, item) in enumerate(zip(keys, node.value, strict=True), 1):
            yield from _tables(item, f"{name}${key or at}".removeprefix("$"), encoding, any_class, depth + 1)


def _values(node: Node, encoding: str) -> np.ndarray:
    """Return a vector's cells, as text with None for NA or as numbers with NaN."""
    if _kind(node) == "STR":
        from rdata.conversion import convert_char

        with warnings.catch_warnings(action="ignore"):
            cells = [convert_char(cell, default_encoding=encoding) for cell in node.value]
        return np.array([c.decode(errors="replace") if isinstance(c, bytes) else c for c in cells], object)
    if "integer64" in _classes(node):
        whole = node.value.view(np.int64)
        return np.where(whole == np.iinfo(np.int64).min, np.array(None), whole)
    if not np.ma.is_masked(node.value):
        return np.asarray(node.value)
    return node.value.astype(object if _kind(node) == "LGL" else float).filled(np.nan)


def _frame(node: Node, encoding: str) -> tuple[pd.DataFrame, dict[str, dict[Any, Any]]]:
    """Return an R data frame as a pandas one, and the value labels of its columns."""
    rows = _attribute(node, "row.names", encoding)
    numbered = len(rows) == 2 and pd.isna(rows[0])  # R's short form of 1 to n.
    index = pd.RangeIndex(int(abs(rows[1]))) if numbered else pd.Index(rows)
    names: list[str] = []
    columns, labels = [], {}
    for name, item in zip(_attribute(node, "names", encoding), node.value, strict=False):
        if _kind(item) not in _VECTORS or not len(index):
            continue  # A column of lists.
        cells = _column(item, encoding)
        width = len(cells) // len(index)  # `scale` gives a matrix of one column, and `poly` of several.
        axes = _attributes(item).get("dimnames")
        named = axes is not None and _kind(axes.value[-1]) == "STR"
        parts = _values(axes.value[-1], encoding) if axes is not None and named else range(1, width + 1)
        names += [name or ""] if width == 1 else [f"{name}.{part}" for part in parts]
        columns += [cells[at * len(index) : (at + 1) * len(index)] for at in range(width)]
        codes = _attribute(item, "labels", encoding)
        if codes and (words := _attribute(_attributes(item)["labels"], "names", encoding)):
            labels[name] = dict(zip(codes, words, strict=True))
    frame = pd.DataFrame(dict(enumerate(columns)), pd.RangeIndex(len(index)), copy=False)
    return frame.set_axis(index).set_axis(names, axis=1), labels


def _column(node: Node, encoding: str) -> Any:
    """Return a column's cells, converting factors and dates, and with NaN for haven's missing codes."""
    cells, classes = _values(node, encoding), _classes(node)
    if "factor" in classes:
        levels = _attribute(node, "levels", encoding)  # `addNA` makes NA one of them.
        words = np.array([None, *levels], object)[np.nan_to_num(cells).astype(int)]
        return pd.Categorical(words, pd.Index(levels).dropna().unique(), "ordered" in classes)
    if classes & {"Date", "POSIXct"}:
        seconds = np.where(np.isfinite(cells), cells, np.nan) * (86400 if "Date" in classes else 1)
        return pd.to_datetime(seconds.round(), unit="s").array
    if codes := _attribute(node, "na_values", encoding):
        cells = np.where(np.isin(cells, codes), np.nan, cells)
    if ends := _attribute(node, "na_range", encoding):
        cells = np.where((ends[0] <= cells) & (cells <= ends[1]), np.nan, cells)
    return cells
