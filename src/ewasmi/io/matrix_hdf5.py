"""Matrices in HDF5: a two-dimensional data set, and a data set of names for each axis."""

from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np

from ewasmi.config.inputs import MatrixOptions
from ewasmi.errors import InputError, listing, suggestion
from ewasmi.io.ids import check_count, check_ids, is_id_name, plain_name
from ewasmi.io.layout import is_transposed
from ewasmi.io.matrix import BLOCK_VALUES, Block, Matrix, slices
from ewasmi.io.text import readable

_AXIS_NAMES = {"index", "rownames", "colnames", "rows", "columns", "axis0", "axis1"}


def open_hdf5_matrix(path: Path, options: MatrixOptions, known: set[str]) -> Matrix:
    """Find the values and the names; the values are read a block at a time."""
    with readable(path, "HDF5", OSError, UnicodeDecodeError), h5py.File(path, "r", locking=False) as file:
        if "input_row" in file and file.attrs.get("format") == "ewasmi store":
            raise InputError(f"{path} is a store that a run prepared. Give the matrix that it was made from.")
        found: dict[str, h5py.Dataset] = {}
        file.visititems(
            lambda name, item: found.update({name: item} if isinstance(item, h5py.Dataset) else {})
        )
        name = _values_name(found, options.object, path)
        shape, chunk = found[name].shape, found[name].chunks
        check_count(max(shape), "site", str(path))
        if shape[0] == shape[1]:
            raise InputError(
                f"{path}: {name!r} is square, so its names cannot be assigned to its axes. "
                "Save it as Parquet or text."
            )
        rows, columns = (_axis_ids(found, length, known, path) for length in shape)
    transposed = is_transposed(rows, columns, options, known)
    sites, samples = (columns, rows) if transposed else (rows, columns)
    check_ids(sites, "site", str(path))

    # Reading across compressed chunks would unpack each many times, so blocks hold whole ones.
    least = [chunk[0] * shape[1], chunk[1] * shape[0]] if chunk else [0, 0]
    axis = min((int(transposed), int(not transposed)), key=lambda at: max(least[at], BLOCK_VALUES))

    def read() -> Iterator[Block]:
        with readable(path, "HDF5", OSError), h5py.File(path, "r", locking=False) as file:
            for part in slices(shape[axis], shape[1 - axis], max(least[axis], BLOCK_VALUES)):
                values = file[name][:, part].T if axis else file[name][part]
                yield (rows, columns)[axis][part], np.ascontiguousarray(values, dtype=float)

    return Matrix(str(path), samples, len(sites), read, None if axis == transposed else sites)


def _values_name(found: dict[str, h5py.Dataset], wanted: str | None, path: Path) -> str:
    names = [name for name, data in found.items() if data.ndim == 2 and data.dtype.kind in "fiu"]
    if not names:
        raise InputError(
            f"{path} has no two-dimensional data set of numbers. Save the matrix as a dense one."
        )
    if wanted is None and len(names) > 1:
        raise InputError(f"{path} holds the matrices {listing(names)}. Name one with the key `object`.")
    name = (wanted or names[0]).lstrip("/")
    if name not in names:
        raise InputError(f"{path} has no matrix {name!r}. {suggestion(name, names)}")
    return name


def _axis_ids(found: dict[str, h5py.Dataset], length: int, known: set[str], path: Path) -> list[str]:
    lists = {
        name: [text.strip() for text in data.asstr("utf-8")[()]]
        for name, data in found.items()
        if data.shape == (length,) and h5py.check_string_dtype(data.dtype)
    }
    if not lists:
        raise InputError(
            f"{path} has no data set of {length:,} names, as text, for an axis of the matrix. Add one."
        )

    def merit(name: str) -> tuple[bool, bool, int]:
        last, ids = name.rpartition("/")[2], set(lists[name])
        return len(ids) == length, is_id_name(last) or plain_name(last) in _AXIS_NAMES, len(ids & known)

    best = max(lists, key=merit)
    rivals = [name for name in lists if merit(name) == merit(best) and lists[name] != lists[best]]
    if rivals:
        raise InputError(
            f"{path}: the ids could be any of {listing([best, *rivals])}. "
            "Call the data sets of ids `sites` and `samples`."
        )
    return lists[best]
