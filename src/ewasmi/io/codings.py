"""What a file says of its columns beyond their cells: the order of levels, and the labels of codes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import pandas as pd

from ewasmi.io.cells import MISSING, as_text, cell_text, is_number
from ewasmi.io.ids import plain_name


@dataclass(frozen=True)
class Coding:
    levels: tuple[str, ...] = ()
    """The categories in the file's order; empty if the column is not one of categories."""
    ordered: bool = False
    labels: Mapping[str, str] = field(default_factory=dict)
    """By code. The column holds the labels if it has `levels`, and else the codes."""
    may_be_amounts: bool = False
    """Whether the levels are whole numbers that R may have made a factor unasked, as it does GEO's ages."""


@dataclass(frozen=True)
class Origin:
    """Travels with a table, in its `attrs`."""

    part: str = ""
    """The sheet or object that was read, where a file can hold several."""
    codings: Mapping[str, Coding] = field(default_factory=dict)
    """By column."""

    def __deepcopy__(self, memo: object) -> Self:
        return self  # pandas would copy it for each column that is taken.


def origin(table: pd.DataFrame) -> Origin:
    """What `read_table` noted of a table."""
    return table.attrs.get("origin", Origin())


def labelled(values: pd.Series, labels: Mapping[Any, Any]) -> tuple[pd.Series, Coding]:
    """A column with value labels: categories, in the codes' order, if each value has one; else its codes."""
    codes = sorted(labels, key=lambda code: (isinstance(code, str), code))
    names = {cell_text(code): name for code in codes if cell_text(code) and (name := cell_text(labels[code]))}
    text = as_text(values)
    text = text.mask(text.isin([code for code, name in names.items() if name.lower() in MISSING]))
    if not text.dropna().isin(names).all():
        return text, Coding(labels=names)
    if 2 * sum(map(is_number, names.values())) > len(names):  # Numbers that Stata's `encode` made labels.
        return text.map(names), Coding()
    return text.map(names), Coding(tuple(names.values()), labels=names)


def factor_coding(column: pd.Series) -> Coding:
    """A factor's levels. In the alphabet's order they say nothing, as R and pandas give any text that."""
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return Coding()
    levels = list(map(cell_text, column.cat.categories))
    alphabetical = any(levels == sorted(levels, key=key) for key in (str, str.casefold, plain_name))
    amounts = 2 * sum(map(is_number, levels)) > len(levels)
    if not column.cat.ordered and all(map(str.isdecimal, levels)):
        return Coding(tuple(levels), may_be_amounts=min(map(int, levels), default=0) > 1)
    if column.cat.ordered or not (alphabetical or amounts):
        return Coding(tuple(levels), bool(column.cat.ordered))
    return Coding()
