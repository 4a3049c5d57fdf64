"""What the text of a cell means: missing, a number with either decimal mark, or just text."""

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
"""In lower case. `none` is not among them: it is an answer to many questions."""
UNSAVED = "#UNSAVED!"
"""Stands in the cell of a formula whose value the workbook does not hold."""
ROUNDED = r"[1-9](?:[.,][0-9]{1,9})?E\+(?:1[1-9]|2[0-9])|[1-9]\.[0-9]+e\+(?:1[6-9]|2[0-9])"
"""A long id as Excel shows it, or one too long for a float."""
LOST_DIGITS = "{!r} has lost digits, as long ids do in Excel. Export them again from their source, as text"

NUMBER = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
EITHER_MARK = r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}"
"""1,234 and 1.234: decimals or thousands, by the writer's country."""

_GROUPED = r"[+-]?[1-9][0-9]{0,2}(?:%s[0-9]{3})+(?:%s[0-9]+)?"
_WITH_POINT = r"[+-]?[0-9]*\.[0-9]+(?:[eE][+-]?[0-9]+)?|" + _GROUPED % (",", r"\.")
_WITH_COMMA = r"[+-]?[0-9]*,[0-9]+(?:[eE][+-]?[0-9]+)?|" + _GROUPED % (r"\.", ",")
_GAP = "[ '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{RIGHT SINGLE QUOTATION MARK}]"
_ANY_NUMBER = re.compile("|".join([NUMBER, _WITH_POINT, _WITH_COMMA]))


def is_number(cell: str) -> bool:
    """Whether a cell is a number, with either decimal mark."""
    return _ANY_NUMBER.fullmatch(cell) is not None


def is_data(cell: str) -> bool:
    """Whether a cell is a number or a word for missing, and so hardly a name."""
    return bool(cell) and (cell.lower() in MISSING or is_number(cell))


def cell_text(value: Any) -> str:
    """A value of any type as a text file would hold it: 7.0 is `7`, and missing is empty."""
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
    """A column of any type as stripped text, with NA for each spelling of missing."""
    if not isinstance(column.dtype, pd.StringDtype):
        column = pd.Series([cell_text(value) for value in column.array], column.index, name=column.name)
    text = column.astype("string[pyarrow]").str.strip().str.strip("\N{ZERO WIDTH SPACE}")
    # Beside a plus, a minus is a strand or a test result.
    spellings = MISSING - {"-"} if text.eq("+").any() else MISSING
    return text.mask(text.str.lower().isin(spellings))


def matches(text: pd.Series, pattern: str) -> np.ndarray:
    """Whether each whole cell fits a pattern; false where it is missing."""
    return text.str.fullmatch(f"(?:{pattern})").to_numpy(dtype=bool, na_value=False)


def decimal_marks(text: pd.Series) -> set[str]:
    """The decimal marks that a column's cells prove."""
    certain = text[~matches(text, EITHER_MARK)]
    return {mark for mark, form in [(".", _WITH_POINT), (",", _WITH_COMMA)] if matches(certain, form).any()}


def with_decimal_points(table: dict[str, pd.Series]) -> dict[str, pd.Series]:
    """Rewrite the columns of numbers with decimal points and no thousands separators.

    A cell such as 1,234 follows its column or, failing that, the table. Where neither settles it,
    it stays as it is, so that it is refused if it is ever used as a number.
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
        own = marks[name] or everywhere
        for mark, form, separator in [(".", _WITH_POINT, ","), (",", _WITH_COMMA, ".")]:
            cells = matches(text, form) & (own == {mark} or ~matches(text, EITHER_MARK))
            if cells.any():
                text = text.mask(cells, text.str.replace(separator, "").str.replace(",", "."))
        numeric[name] = text
    return table | numeric


def check_cells(text: pd.Series, source: str, are_names: bool) -> None:
    """Stop at a formula that was never computed or, among ids or categories, at a number that was rounded."""
    faults = {
        re.escape(UNSAVED): "a formula has no saved value. Open the file in a spreadsheet and save it",
        ROUNDED: LOST_DIGITS,
    }
    for pattern, fault in list(faults.items())[: 1 + are_names]:
        if len(wrong := text[matches(text, pattern)]):
            raise InputError(f"{source}, {place(wrong)}: {fault.format(wrong.iloc[0])}.")


def place(column: pd.Series) -> str:
    """Where a column's first cell is, for a message."""
    row = f"row {column.index[0]}" if column.index.dtype.kind == "i" else f"sample {column.index[0]!r}"
    return f"{row}, column {column.name!r}"
