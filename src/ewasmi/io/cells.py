"""What the text of a cell means: missing, a number with either decimal mark, or just text."""

import datetime
import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

MISSING = frozenset(
    {"", ".", "-", "--", "?", "\N{EN DASH}", "\N{EM DASH}", "na", "n/a", "n.a.", "<na>", "nan", "-nan"}
    | {"null", "missing", "#n/a", "#na", "#null!", "#div/0!", "#value!", "#num!"}
)
"""In lower case. `none` is not among them: it is an answer to many questions."""

NUMBER = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
EITHER_MARK = r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}"
"""1,234 and 1.234: decimals or thousands, by the writer's country."""

_GROUPED = r"[+-]?[1-9][0-9]{0,2}(?:%s[0-9]{3})+(?:%s[0-9]+)?"
_WITH_POINT = r"[+-]?[0-9]*\.[0-9]+(?:[eE][+-]?[0-9]+)?|" + _GROUPED % (",", r"\.")
_WITH_COMMA = r"[+-]?[0-9]*,[0-9]+(?:[eE][+-]?[0-9]+)?|" + _GROUPED % (r"\.", ",")
_GAP = "[ '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{RIGHT SINGLE QUOTATION MARK}]"
_ANY_NUMBER = re.compile("|".join([NUMBER, _WITH_POINT, _WITH_COMMA]))
_BLANKS = ' \t\n"\N{NO-BREAK SPACE}\N{ZERO WIDTH SPACE}'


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
        return value.decode().strip()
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


class NotANumber(ValueError):
    """The cell at `position` is neither a number nor missing."""

    def __init__(self, position: int) -> None:
        self.position = position


def to_floats(cells: pa.LargeStringArray, wanted: np.ndarray) -> np.ndarray:
    """Parse the wanted cells, which may be quoted or padded, to floats; NaN if missing.

    Each cell has an extra `0` in front, where its delimiter was, so that the text of a file can be parsed
    without moving its bytes. The wanted cells' text is changed, and the other cells' numbers mean nothing.
    """
    _, offsets, data = cells.buffers()
    ends = np.frombuffer(offsets, np.int64, len(cells) + 1)
    characters = np.frombuffer(data, np.uint8)
    first, last = characters[1:].take(ends[:-1], mode="clip"), characters.take(ends[1:] - 1)
    # Nearly all cells begin and end with a digit, perhaps after a minus. Only the rest need tidying.
    tidy = wanted & _is_digit(last) & (np.diff(ends) > 1)
    signed = np.flatnonzero(tidy & (first == ord("-")))
    signed = signed[_is_digit(characters[2:][ends[signed]])]
    characters[ends[signed]], characters[1:][ends[signed]] = b"-0"
    tidy &= _is_digit(first)
    tidy[signed] = True
    valid = pa.py_buffer(np.packbits(tidy, bitorder="little"))
    parsed = _cast(pa.LargeStringArray.from_buffers(len(cells), offsets, data, valid), None)
    values = np.frombuffer(parsed.buffers()[1], float, len(cells))
    others = np.flatnonzero(wanted & ~tidy)
    text = pc.utf8_lower(pc.utf8_trim(pc.utf8_slice_codeunits(cells.take(others), 1), _BLANKS))
    text = pc.replace_substring(text, "\N{MINUS SIGN}", "-")
    text = pc.if_else(pc.is_in(text, pa.array(MISSING | {"none"})), None, text)
    values[others] = _cast(text, others).to_numpy(zero_copy_only=False)
    return values


def _is_digit(characters: np.ndarray) -> np.ndarray:
    return characters - ord("0") <= 9


def _cast(text: pa.LargeStringArray, positions: np.ndarray | None) -> pa.DoubleArray:
    try:
        return text.cast(pa.float64())
    except pa.ArrowInvalid:
        fits = pc.match_substring_regex(text, f"^(?:{NUMBER}|[+-]?inf(?:inity)?)$")
        at = pc.index(fits, False).as_py()
        raise NotANumber(at if positions is None else int(positions[at])) from None
