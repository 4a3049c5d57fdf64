"""Reading a contrast, such as `smoking_current - smoking_former`, as weights on the exposure's columns."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from ewasmi.errors import InputError, listing

_NUMBER = r"(?:\d+\.?\d*|\.\d+)"


def contrast_weights(contrasts: Mapping[str, str], columns: Sequence[str]) -> np.ndarray:
    """Return the (contrasts, columns) weights that each contrast's text gives to the exposure's columns.

    A contrast is a sum of columns, each of which may be multiplied or divided by a number.
    """
    names = "|".join(map(re.escape, sorted(columns, key=len, reverse=True)))
    part = re.compile(rf"\s*([-+]?)\s*(?:({_NUMBER})\s*\*\s*)?`?({names})`?\s*(?:([*/])\s*({_NUMBER})\s*)?")
    weights = np.zeros((len(contrasts), len(columns)))
    for row, (name, text) in zip(weights, contrasts.items(), strict=True):
        if name in columns:
            raise InputError(f"contrasts: {name!r} is the name of one of the exposure's columns. Rename it.")
        position = 0
        while position < len(text):
            found = part.match(text, position)
            if not found or (position and not found[1]) or not float(found[5] or 1):
                raise InputError(
                    f"contrasts: {name}: cannot read {text[position:][:60]!r}. Add and subtract the "
                    f"exposure's columns, as in `a - 0.5 * b`. They are {listing(columns, 15)}; a reference "
                    "level is 0."
                )
            weight = float(found[2] or 1) * float(found[5] or 1) ** (-1 if found[4] == "/" else 1)
            row[columns.index(found[3])] += -weight if found[1] == "-" else weight
            position = found.end()
        if not row.any():
            raise InputError(f"contrasts: {name} is always 0. Give a sum of the columns {listing(columns)}.")
    return weights
