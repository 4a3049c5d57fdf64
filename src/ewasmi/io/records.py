"""Saving records, which are nested dataclasses, containers and arrays, in an HDF5 group.

Each array is a data set. The rest is JSON in the data set `outline`, which refers to the arrays by number.
"""

import hashlib
import json
from dataclasses import fields, is_dataclass
from importlib import import_module
from typing import Any

import h5py
import numpy as np


def write_record(group: h5py.Group, record: Any) -> str:
    """Save a record, and return a checksum of its content."""
    arrays: list[np.ndarray] = []
    outline = json.dumps(_outline(record, arrays)).encode()
    content = hashlib.sha256()
    for name, array in [("outline", np.frombuffer(outline, np.uint8)), *enumerate(arrays)]:
        group[str(name)] = array
        content.update(f"{array.dtype.str}{array.shape}".encode() + array.tobytes())
    return content.hexdigest()


def read_record(group: h5py.Group) -> Any:
    return _rebuild(json.loads(group["outline"][()].tobytes()), group)


def _outline(value: Any, arrays: list[np.ndarray]) -> Any:
    """Return the value in a form that JSON can hold. Its arrays are appended to `arrays`, and numbered."""
    if isinstance(value, np.ndarray):
        arrays.append(value)
        return {"array": len(arrays) - 1}
    if is_dataclass(value):
        parts = {field.name: _outline(getattr(value, field.name), arrays) for field in fields(value)}
        return {
            "class": [type(value).__module__.removeprefix("ewasmi."), type(value).__name__],
            "dict": parts,
        }
    if isinstance(value, dict):
        return {"dict": {key: _outline(item, arrays) for key, item in value.items()}}
    if isinstance(value, tuple):
        return {"tuple": _outline(list(value), arrays)}
    if isinstance(value, list):
        return [_outline(item, arrays) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _rebuild(outline: Any, group: h5py.Group) -> Any:
    """Return the value that `_outline` described, reading its arrays from the group."""
    match outline:
        case {"array": index}:
            return group[str(index)][...]
        case {"class": [module, name], "dict": parts}:
            kind = getattr(import_module(f"ewasmi.{module}"), name)
            if not (isinstance(kind, type) and is_dataclass(kind)):
                raise KeyError(name)
            return kind(**_rebuild({"dict": parts}, group))
        case {"dict": parts}:
            return {key: _rebuild(item, group) for key, item in parts.items()}
        case {"tuple": items}:
            return tuple(_rebuild(items, group))
        case list():
            return [_rebuild(item, group) for item in outline]
    return outline
