"""Interpreting the text of a cell: as missing, as a number with either decimal mark, or as text."""

import datetime
import re
from typing import Any

import numpy as np
import pandas as pd

from ewasmi.errors import InputError

MISSING = frozenset(
    {"", ".", "-", "--", "?", "\N{EN DASH}", "\N{EM DASH}", "na", "n/a", "n.a.", "<na>", "nan", "-nan"}
    | {"null", "missing", "#n/a", "#na", "#null!", "#div/0!", "#value!", "#num!", "#ref!", "#name?"}
    | {"#spill!", "#calc!"}
)
"""The spellings of a missing value, in lower case. `none` is not one, since it answers many questions."""
UNSAVED = "#UNSAVED!"
"""The text given to a workbook's cell that holds a formula but no computed value."""
ROUNDED = r"[1-9](?:[.,][0-9]{1,9})?E\+(?:1[1-9]|2[0-9])|[1-9]\.[0-9]+e\+(?:1[6-9]|2[0-9])"
"""Matches a long id that has lost digits, in Excel's scientific notation or by being stored as a float."""
LOST_DIGITS = "{!r} has lost digits, as long ids do in Excel. Export them again from their source, as text"

NUMBER = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
EITHER_MARK = r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}"
"""Matches 1,234 and 1.234, in which the mark may be a decimal mark or a thousands separator."""

_GROUPED = r"[+-]?[1-9][0-9]{0,2}(?:%s[0-9]{3})+(?:%s[0-9]+)?"
_WITH_POINT = r"[+-]?[0-9]*\.[0-9]+(?:[eE][+-]?[0-9]+)?|" + _GROUPED % (",", r"\.")
_WITH_COMMA = r"[+-]?[0-9]*,[0-9]+(?:[eE][+-]?[0-9]+)?|" + _GROUPED % (r"\.", ",")
_GAP = "[ '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{RIGHT SINGLE QUOTATION MARK}]"
_ANY_NUMBER = re.compile("|".join([NUMBER, _WITH_POINT, _WITH_COMMA]))


def is_number(cell: str) -> bool:
    """Return whether a cell is a number, with either decimal mark."""
    return _ANY_NUMBER.fullmatch(cell) is not None


def is_data(cell: str) -> bool:
    """Return whether a cell is a number or a word for missing, and so is unlikely to be a column's name."""
    return bool(cell) and (cell.lower() in MISSING or is_number(cell))


def cell_text(value: Any) -> str:
    """Return a value of any type as a text file would hold it: 7.0 is `7`, and a missing value is empty."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, bytes):
        return value.decode(errors="replace").strip()
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    if isinstance(value, float | np.floating):
        return str(value).removesuffix(".0")
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value)


def as_text(column: pd.Series) -> pd.Series:
    """Return a column of any type as stripped text, with NA for each spelling of missing."""
    if not isinstance(column.dtype, pd.StringDtype):
        column = pd.Series([cell_text(value) for value in column.array], column.index, name=column.name)
    text = column.astype("string[pyarrow]").str.strip().str.strip("\N{ZERO WIDTH SPACE}")
    # In a column that also holds "+", "-" is a strand or a test result, and does not mean missing.
    spellings = MISSING - {"-"} if text.eq("+").any() else MISSING
    return text.mask(text.str.lower().isin(spellings))


def matches(text: pd.Series, pattern: str) -> np.ndarray:
    """Return a (cells,) mask of the cells that match the pattern in full. A missing cell does not match."""
    return text.str.fullmatch(f"(?:{pattern})").to_numpy(dtype=bool, na_value=False)


def decimal_marks(text: pd.Series) -> set[str]:
    """Return the decimal marks that the column's unambiguous cells use."""
    certain = text[~matches(text, EITHER_MARK)]
    return {mark for mark, form in [(".", _WITH_POINT), (",", _WITH_COMMA)] if matches(certain, form).any()}


def with_decimal_points(table: dict[str, pd.Series]) -> dict[str, pd.Series]:
    """Return the table with decimal points, and no thousands separators, in its numeric columns.

    An ambiguous cell such as 1,234 is read as the rest of its column is or, failing that, as the rest of the
    table is. If neither settles it, it is left unchanged, and is refused if it is ever used as a number.
    """
    numeric = {}
    for name, text in table.items():
        if not text.str.contains(f"[.,\N{MINUS SIGN}]|{_GAP}").any():
            continue
        text = text.str.replace("\N{MINUS SIGN}", "-")
        spaced = matches(text, _GROUPED % (_GAP, "[.,]"))
        if spaced.any():
            text = text.mask(spaced, text.str.replace(_GAP, "", regex=True))
        if 2 * matches(text, _ANY_NUMBER.pattern).sum() > text.count():
            numeric[name] = text
    marks = {name: decimal_marks(text) for name, text in numeric.items()}
    everywhere = set().union(*marks.values())
    for name, text in numeric.items():
        used = marks[name] or everywhere
        for mark, form, separator in [(".", _WITH_POINT, ","), (",", _WITH_COMMA, ".")]:
            cells = matches(text, form) & (used == {mark} or ~matches(text, EITHER_MARK))
            if cells.any():
                text = text.mask(cells, text.str.replace(separator, "").str.replace(",", "."))
        numeric[name] = text
    return table | numeric


def check_cells(text: pd.Series, source: str, are_names: bool) -> None:
    """Stop at a formula that was never computed and, if the cells `are_names`, at an id that lost digits."""
    faults = {
        re.escape(UNSAVED): "a formula has no saved value. Open the file in a spreadsheet and save it",
        ROUNDED: LOST_DIGITS,
    }
    for pattern, fault in list(faults.items())[: 1 + are_names]:
        if len(wrong := text[matches(text, pattern)]):
            raise InputError(f"{source}, {place(wrong)}: {fault.format(wrong.iloc[0])}.")


def place(column: pd.Series) -> str:
    """Return the row and the column of a column's first cell, as a phrase for a message."""
    row = f"row {column.index[0]}" if column.index.dtype.kind == "i" else f"sample {column.index[0]!r}"
    return f"{row}, column {column.name!r}"
