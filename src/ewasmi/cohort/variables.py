"""Turning a column of the sample table into a typed `Variable`.

If a column could be read in two ways, an InputError asks the user to declare which is meant.
"""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from difflib import get_close_matches

import numpy as np
import pandas as pd

from ewasmi.cohort.codes import MOST_CODED_LEVELS, may_be_numbering, means_no_answer, suspect_codes
from ewasmi.cohort.cohort import Variable
from ewasmi.cohort.levels import declaration, declared_levels, first_sample, inferred_order, spellings
from ewasmi.cohort.matching import Matched
from ewasmi.cohort.names import find_column, level_key
from ewasmi.config.variables import VariableSpec
from ewasmi.errors import InputError, listing
from ewasmi.io.cells import MISSING, NUMBER, as_text, cell_text, check_cells, is_number
from ewasmi.io.codings import Coding
from ewasmi.io.dates import are_dates, days
from ewasmi.io.ids import columns_named, plain_name
from ewasmi.io.tables import numbers

MAX_LEVELS = 500


def find_spec(matched: Matched, name: str, specs: Mapping[str, VariableSpec]) -> VariableSpec | None:
    """Return the entry of `variables` for a name in the formula, or None.

    An entry's key is matched as loosely as the name is, whatever its case, spaces and punctuation.
    """
    column = columns_named(matched.sources, name)
    keys = [
        key
        for key in specs
        if plain_name(key) == plain_name(name) and columns_named(matched.sources, key) == column
    ]
    if len(keys) > 1:
        raise InputError(f"variables: {keys[0]!r} and {keys[1]!r} both declare {name!r}. Keep one.")
    return specs[keys[0]] if keys else None


def take_variable(matched: Matched, name: str, spec: VariableSpec | None) -> Variable:
    """Find a variable's column in the joined tables, under its own name or the declared one, and parse it."""
    wanted = spec.column if spec and spec.column else name
    rivals = [column for column in matched.sources if column.startswith(f"{wanted} (")]
    if wanted not in matched.sources and len(rivals) > 1:
        raise InputError(
            f"The variable {name!r} could be any of the columns {listing(rivals)}, which differ. "
            f"Choose one with {declaration(name, f'column: {rivals[0]!r}')}."
        )
    column = find_column(matched.sources, wanted, " or ".join(matched.id_columns))
    cells, coding = matched.table[column].rename(name), matched.codings.get(column)
    return parse_variable(cells, spec, matched.sources[column], coding)


def parse_variable(
    column: pd.Series, spec: VariableSpec | None, source: str, coding: Coding | None = None
) -> Variable:
    """Type a column, as declared or as its values show.

    Parameters
    ----------
    column
        Named as the variable and indexed by sample id; text, or any pandas type.
    spec
        What the user declared, if anything.
    source
        The table's name, for messages.
    coding
        The levels and labels that the file gave the column.
    """
    spec, coding = spec or VariableSpec(), coding or Coding()
    if isinstance(column.dtype, pd.CategoricalDtype):
        coding = Coding(tuple(map(cell_text, column.cat.categories)), bool(column.cat.ordered))
    name, text = str(column.name), as_text(column)
    where = f"{source}, column {name!r}"
    check_cells(text, source, are_names=False)
    text, notes = _without_missing(text, spec, coding, where)
    if coding.labels:
        text, coding = _codes_or_labels(text, spec, coding)
    keys = _keys(text)
    spelled = spellings(text, keys)
    if len(spelled) < 2 and not (spelled and (spec.levels or spec.labels)):
        problem = f"every value is {listing(spelled.values())}" if spelled else "every value is missing"
        raise InputError(f"{where}: {problem}. Leave the variable out of the analysis.")

    if spec.levels or spec.labels:
        codes, levels = declared_levels(spelled, keys, spec, where, name)
    else:
        _ask_about_codes(spelled, keys, spec, coding, where, name)
        if spec.type == "continuous" or (not spec.type and _is_continuous(text, keys, coding, source)):
            remedy = (
                f"Correct it or, if it means missing, declare it with {declaration(name, 'missing: [...]')}."
            )
            values = days(text, source) if are_dates(text) else numbers(text, source, remedy)
            return Variable(name, "continuous", (), values, notes)
        _check_digits(text, keys, source)
        order = [key for key in dict.fromkeys(map(level_key, coding.levels)) if key in spelled]
        if len(order) < len(spelled):
            order = inferred_order(spelled, keys, spec, where, name)
        codes, levels = {key: at for at, key in enumerate(order)}, [spelled[key] for key in order]

    if len(levels) > MAX_LEVELS or len(levels) < 2 or (spec.type == "binary" and len(levels) > 2):
        allowed = "a binary variable has 2" if spec.type == "binary" else f"there must be 2 to {MAX_LEVELS}"
        raise InputError(
            f"{where}: {len(levels):,} levels ({listing(levels)}), but {allowed}. Check its type and values."
        )
    kind = "binary" if len(levels) == 2 else spec.type or ("ordinal" if coding.ordered else "nominal")
    return Variable(
        name, kind, tuple(levels), np.array([codes.get(key, np.nan) for key in keys], float), notes
    )


def _keys(text: pd.Series) -> pd.Series:
    return text.map(level_key, na_action="ignore").astype(object)


def _both_spellings(values: Collection[str], coding: Coding) -> set[str]:
    """Return the `level_key` of each value, and of the code or the label that the file pairs it with."""
    keys = set(map(level_key, values))
    pairs = ({level_key(code), level_key(label)} for code, label in coding.labels.items())
    return keys.union(*(pair for pair in pairs if pair & keys))


def _without_missing(
    text: pd.Series, spec: VariableSpec, coding: Coding, where: str
) -> tuple[pd.Series, tuple[str, ...]]:
    """Return the column with NA for its declared missing codes, and a warning if nobody has one of them."""
    keys, absent = _keys(text), _both_spellings(spec.missing, coding)
    present = set(keys.dropna())
    unused = [
        code
        for code in spec.missing
        if code.lower() not in MISSING and not _both_spellings([code], coding) & present
    ]
    words = sorted(key for key in present - absent - set(map(level_key, spec.valid)) if not is_number(key))
    for code in unused:
        if near := get_close_matches(level_key(code), words, n=1, cutoff=0.8):
            raise InputError(
                f"{where}: nobody has {code!r}, which is declared missing, but sample "
                f"{first_sample(keys, near[0])!r} has {text[keys == near[0]].iloc[0]!r}. "
                "Correct the code, or remove it."
            )
    note = f"Nobody has {text.name} {listing(unused)}, which is declared missing. Check its spelling."
    return text.mask(keys.isin(absent)), (note,) if unused else ()


def _codes_or_labels(text: pd.Series, spec: VariableSpec, coding: Coding) -> tuple[pd.Series, Coding]:
    """Return a labelled column as its codes or, if it is categorical, its labels; and its new coding."""
    labels = dict(coding.labels)
    codes = text.replace({label: code for code, label in labels.items()}) if coding.levels else text
    held = list(codes.dropna().unique())
    declared = {level_key(str(value)) for value in spec.labels or spec.levels or ()}
    if declared:
        as_labels = not declared <= set(map(level_key, [*held, *labels]))
    else:
        as_labels = spec.type != "continuous" if spec.type else set(held) <= labels.keys()
    if not as_labels:
        return codes, Coding(labels=labels)
    held.sort(key=float if all(re.fullmatch(NUMBER, code) for code in held) else str)
    return codes.replace(labels), Coding(tuple(labels.get(code, code) for code in held), labels=labels)


def _check_digits(text: pd.Series, keys: pd.Series, source: str) -> None:
    """Stop at categories that are long numbers which a spreadsheet has rounded, and so merged."""
    check_cells(text, source, are_names=True)
    if all(re.fullmatch(r"[1-9]\d{5}0{6,}", key) for key in keys.dropna()):
        check_cells(keys.dropna().map(lambda key: f"{float(key):.5E}").astype("string"), source, True)


def _ask_about_codes(
    spelled: dict[str, str], keys: pd.Series, spec: VariableSpec, coding: Coding, where: str, name: str
) -> None:
    """Stop at a word such as `unknown`, a code so labelled, or a number such as -9 apart from the rest."""
    suspects = {*suspect_codes(Counter(keys.dropna()))}
    suspects |= {
        level_key(code) for code, label in coding.labels.items() if means_no_answer(level_key(label))
    }
    suspects -= _both_spellings(spec.valid, coding)
    if codes := [key for key in spelled if key in suspects]:
        shown = ", ".join(f'"{spelled[key]}"' if "," in key else spelled[key] for key in codes)
        raise InputError(
            f"{where}: {listing(spelled[key] for key in codes)} "
            f"(first in sample {first_sample(keys, codes[0])!r}) looks like a code for missing. "
            f"If it is, declare {declaration(name, f'missing: [{shown}]')}; "
            f"if it is a real value, {declaration(name, f'valid: [{shown}]')}."
        )


def _is_continuous(text: pd.Series, keys: pd.Series, coding: Coding, source: str) -> bool:
    """Return whether an undeclared column is a measurement or a date. Stop if it could also be categories."""
    counts = Counter(keys.dropna())
    if (coding.levels and not coding.may_be_amounts) or len(counts) == 2:
        return False
    if dates := are_dates(text):
        unclear = len(counts) <= max(MOST_CODED_LEVELS, keys.count() / 2)
    elif 2 * sum(map(is_number, counts)) <= len(counts):
        return False
    elif coding.levels:
        if may_be_numbering(str(text.name), counts):
            return False
        unclear = True
    else:
        unclear = may_be_numbering(str(text.name), counts) and not _is_rating(counts, coding)
    if unclear:
        _check_digits(text, keys, source)
        shown = sorted(counts, key=str if dates else int)
        raise InputError(
            f"{source}, column {text.name!r}: the {'dates' if dates else 'numbers'} {listing(shown)} could "
            f"be amounts or categories. Declare {declaration(str(text.name), 'type: nominal')}, "
            "or `ordinal`, or `continuous`."
        )
    return True


def _is_rating(keys: Collection[str], coding: Coding) -> bool:
    """Whether whole numbers are a scale that has labels at its two ends, and at most its middle besides."""
    values = list(map(int, keys))
    labelled = [int(code) for code in coding.labels if re.fullmatch(r"-?\d+", code)]
    low = max((code for code in labelled if code <= min(values)), default=None)
    high = min((code for code in labelled if code >= max(values)), default=None)
    if low is None or high is None:
        return False
    return all(2 * code == low + high for code in labelled if low < code < high)
