"""Matrices in HDF5: AnnData, or any two-dimensional data set beside a data set of names for each axis."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd

from ewasmi.config.inputs import MatrixOptions
from ewasmi.errors import InputError, listing, suggestion
from ewasmi.io.cells import cell_text
from ewasmi.io.ids import PROBE, check_count, is_id_name, plain_name
from ewasmi.io.layout import is_transposed, share_known
from ewasmi.io.matrix import BLOCK_VALUES, Block, Matrix, slices
from ewasmi.io.text import readable

_AXIS_NAMES = {"index", "rownames", "colnames", "rows", "columns", "axis0", "axis1"}
_LEVEL_NAMES = {"categories", "levels"}
"""A data set under one of these names holds a factor's levels, and so cannot be an axis's ids."""


@contextmanager
def _opened(path: Path) -> Iterator[h5py.File]:
    with readable(path, "HDF5", OSError, KeyError, ValueError), h5py.File(path, "r", locking=False) as file:
        yield file


def open_hdf5_matrix(path: Path, options: MatrixOptions, known: set[str]) -> Matrix:
    """Find the data set of values and the ids of its axes, and return a matrix that reads it in blocks."""
    with _opened(path) as file:
        if cell_text(file.attrs.get("format")) == "ewasmi store":
            raise InputError(f"{path} is a store that a run prepared. Give the matrix that it was made from.")
        annotated = "obs" in file and "var" in file and "encoding-type" in file["obs"].attrs
        name, rows, columns = (_anndata if annotated else _data_sets)(file, options.object, known, path)
        item = file[name]
        transposed = is_transposed(rows, columns, options, known)
        shape, least = (len(rows), len(columns)), [0, 0]
        if isinstance(item, h5py.Group):
            axis = int(item.attrs["encoding-type"] == "csc_matrix")
        else:
            # Reading across compressed chunks would unpack each many times, so blocks hold whole ones.
            least = [item.chunks[0] * shape[1], item.chunks[1] * shape[0]] if item.chunks else least
            axis = min((int(transposed), int(not transposed)), key=lambda at: max(least[at], BLOCK_VALUES))
    sites, samples = (columns, rows) if transposed else (rows, columns)

    def read() -> Iterator[Block]:
        with _opened(path) as file:
            item = data = file[name]
            if sparse := isinstance(item, h5py.Group):
                from anndata.io import sparse_dataset

                data = sparse_dataset(item)
            for part in slices(shape[axis], shape[1 - axis], max(least[axis], BLOCK_VALUES)):
                stored = data[:, part].T if axis else data[part]
                yield (rows, columns)[axis][part], _unpacked(stored.toarray() if sparse else stored, item)

    by_site = axis == transposed
    return Matrix(str(path), samples, len(sites), read, None if by_site else sites, f"data set {name!r}")


def _element(item: h5py.Group | h5py.Dataset) -> Any:
    from anndata.io import read_elem  # A second to import.

    return read_elem(item)


def _unpacked(stored: np.ndarray, item: Any) -> np.ndarray:
    """Return the stored numbers as floats, applying the CF conventions' attributes for gaps and scaling."""
    attributes = item.attrs
    gaps = [gap for key in ("_FillValue", "missing_value") for gap in np.ravel(attributes.get(key, []))]
    if fill := getattr(item, "fillvalue", 0):  # What HDF5 gives for a cell that was never written.
        gaps.append(fill)
    if stored.dtype.kind == "i" and stored.itemsize >= 4:
        gaps += [np.iinfo(np.int32).min, np.iinfo(stored.dtype).min]  # R's NA.
    values = np.ascontiguousarray(stored, dtype=float)
    for gap in gaps:
        values[stored == (stored.dtype.type(gap) if stored.dtype.kind == "f" else gap)] = np.nan
    if {"valid_range", "valid_min", "valid_max"} & attributes.keys():
        ends = attributes.get("valid_min", -np.inf), attributes.get("valid_max", np.inf)
        low, high = attributes.get("valid_range", ends)
        values[(stored < low) | (stored > high)] = np.nan
    if {"scale_factor", "add_offset"} & attributes.keys():
        values = values * attributes.get("scale_factor", 1) + attributes.get("add_offset", 0)
    return values


def _choose(names: list[str], wanted: str | None, path: Path) -> str:
    """Return the name of the matrix that is `wanted`, or of the only one. Stop if there is no such one."""
    if not names:
        raise InputError(f"{path} has no two-dimensional data set of numbers. Save the matrix in it.")
    if wanted is None and len(names) > 1:
        raise InputError(f"{path} holds the matrices {listing(names)}. Name one with the key `object`.")
    name = (wanted or names[0]).lstrip("/")
    for full in (name, f"layers/{name}"):
        if full in names:
            return full
    raise InputError(f"{path} has no matrix {name!r}. {suggestion(name, names)}")


def _anndata(
    file: h5py.File, wanted: str | None, known: set[str], path: Path
) -> tuple[str, list[str], list[str]]:
    """Return the matrix's name, which is `X` unless another is wanted, and its row and column ids."""
    names = ["X", *(f"layers/{layer}" for layer in file.get("layers", ())), "raw/X"]
    names = [name for name in names if name in file and file[name].attrs.get("encoding-type") != "null"]
    name = _choose(names, wanted or ("X" if "X" in names else None), path)
    shape = tuple(file[name].attrs["shape"] if isinstance(file[name], h5py.Group) else file[name].shape)
    check_count(max(shape), "site", str(path))
    axes = []
    for group in (file["obs"], file["raw/var" if name == "raw/X" else "var"]):
        index = _texts(_element(group[group.attrs["_index"]]))
        # An array's annotation is large, and is not needed where the index names its probes.
        plain = all(re.fullmatch(PROBE, name) for name in index[:1])
        axes.append(index if plain else _frame_ids(index, _element(group), known))
    if shape != tuple(map(len, axes)):
        raise InputError(f"{path}: {name!r} does not have the shape of `obs` and `var`. Save the file again.")
    return name, axes[0], axes[1]


def _frame_ids(index: list[str], frame: pd.DataFrame, known: set[str]) -> list[str]:
    """Return the ids of an AnnData axis, from its index or from a column of its annotation.

    A column is used if the index only numbers the rows, or if the sample tables hold that column's values and
    not the index's.
    """
    numbered = all(name.isdigit() for name in index) and min(map(int, index), default=0) == 0
    choices = [] if numbered else [(True, index)]
    for name, column in frame.items():
        named = is_id_name(str(name)) or plain_name(str(name)).endswith("id")
        if column.is_unique and (named or column.dtype.kind == "O"):
            choices.append((named, _texts(column)))
    choices = [(named, ids) for named, ids in choices if named or share_known(ids, known) > 0.5] + [
        (False, ids) for _, ids in choices if re.fullmatch(PROBE, ids[0])
    ]
    best = max(choices, key=lambda pair: (share_known(pair[1], known) > 0.5, pair[0]), default=None)
    return index if best is None else best[1]


def _texts(values: Any) -> list[str]:
    return list(map(cell_text, values.tolist()))


def _data_sets(
    file: h5py.File, wanted: str | None, known: set[str], path: Path
) -> tuple[str, list[str], list[str]]:
    """Return the matrix's name and its row and column ids, in an HDF5 file that is not AnnData."""
    found: dict[str, h5py.Dataset] = {}
    file.visititems(lambda name, item: found.update({name: item} if isinstance(item, h5py.Dataset) else {}))
    name = _choose(
        [n for n, data in found.items() if data.ndim == 2 and data.dtype.kind in "fiu"], wanted, path
    )
    data = found[name]
    check_count(max(data.shape), "site", str(path))
    scales = [[scale for scale in axis.values() if _holds_ids(scale)] for axis in data.dims]
    if all(scales):
        return name, _texts(scales[0][0][()]), _texts(scales[1][0][()])
    if data.shape[0] == data.shape[1]:
        raise InputError(
            f"{path}: {name!r} is square, so its names cannot be assigned to its axes. "
            "Save it as Parquet or text."
        )
    rows, columns = (_axis_ids(found, length, known, path) for length in data.shape)
    return name, rows, columns


def _holds_ids(data: h5py.Dataset) -> bool:
    """Return whether a data set could hold an axis's ids: text, or integers under a name for ids."""
    if _LEVEL_NAMES & set(map(plain_name, data.name.split("/"))):
        return False
    return bool(h5py.check_string_dtype(data.dtype)) or (data.dtype.kind in "iu" and _names_axis(data.name))


def _names_axis(name: str) -> bool:
    last = name.rpartition("/")[2]
    return is_id_name(last) or plain_name(last) in _AXIS_NAMES


def _axis_ids(found: dict[str, h5py.Dataset], length: int, known: set[str], path: Path) -> list[str]:
    """Return the ids of the axis of this length, from the likeliest data set. Stop if two are as likely."""
    lists = {n: _texts(data[()]) for n, data in found.items() if data.shape == (length,) and _holds_ids(data)}
    if not lists:
        raise InputError(
            f"{path} has no data set of {length:,} names, as text, for an axis of the matrix. Add one."
        )
    if len(lists) == 1:
        return lists.popitem()[1]

    def merit(name: str) -> tuple[bool, bool, int]:
        ids = set(lists[name])
        return found[name].dtype.kind not in "iu" and len(ids) == length, _names_axis(name), len(ids & known)

    best = max(lists, key=merit)
    rivals = [name for name in lists if merit(name) == merit(best) and lists[name] != lists[best]]
    if rivals:
        raise InputError(
            f"{path}: the ids could be any of {listing([best, *rivals])}. "
            "Call the data sets of ids `sites` and `samples`."
        )
    return lists[best]
