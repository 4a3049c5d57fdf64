"""What a file records about its columns besides their cells: the order of levels, and value labels."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import pandas as pd

from ewasmi.io.cells import MISSING, as_text, cell_text, is_number
from ewasmi.io.ids import plain_name


@dataclass(frozen=True)
class Coding:
    """How the file codes one column."""

    levels: tuple[str, ...] = ()
    """The categories in the file's order, or none if the file does not mark the column as categorical."""
    ordered: bool = False
    labels: Mapping[str, str] = field(default_factory=dict)
    """Each code's label. The column holds the labels if it has `levels`, and otherwise the codes."""
    may_be_amounts: bool = False
    """Whether the levels are whole numbers that R may have made a factor by default, as with GEO's ages."""


@dataclass(frozen=True)
class Origin:
    """Where a table came from in its file, and how its columns are coded. Its `attrs` hold this."""

    part: str = ""
    """The sheet or object that was read, where a file can hold several."""
    codings: Mapping[str, Coding] = field(default_factory=dict)
    """The codings, by column name."""

    def __deepcopy__(self, memo: object) -> Self:
        return self  # pandas would copy it for each column that is taken.


def origin(table: pd.DataFrame) -> Origin:
    """Return the `Origin` that `read_table` attached to a table, or an empty one."""
    return table.attrs.get("origin", Origin())


def labelled(values: pd.Series, labels: Mapping[Any, Any]) -> tuple[pd.Series, Coding]:
    """Apply a column's value labels, and return the column as text with its `Coding`.

    If every value has a label, the column holds the labels, as categories in the order of their codes.
    Otherwise it keeps its codes. A code whose label is a word for missing becomes NA.
    """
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
    """Return the `Coding` of a factor, which is empty if its levels say nothing that the cells do not.

    That is so for unordered levels in alphabetical order, which R and pandas give to any text.
    """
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
