"""Giving a column of the sample table its type and levels. What could be read two ways is asked about."""

import re
from collections import Counter
from collections.abc import Mapping
from difflib import get_close_matches

import numpy as np
import pandas as pd

from ewasmi.cohort.cohort import Variable
from ewasmi.cohort.matching import Matched
from ewasmi.cohort.names import BOOLEANS, find_column, level_key
from ewasmi.config.variables import VariableSpec
from ewasmi.errors import InputError, listing
from ewasmi.io.cells import NUMBER, as_text, cell_text, is_number
from ewasmi.io.ids import columns_named, plain_name
from ewasmi.io.tables import numbers

MAX_LEVELS = 500
MOST_CODED_LEVELS = 10
"""Whole numbers with no more values than this may be categories."""

_REFERENCES = re.compile(
    r"never\b.*|no|n|false|none|non\b.*|nonsmoker|not .*|"
    r"controls?|healthy|normal|unexposed|absent|negative|placebo"
)
_CODE_WORDS = re.compile(
    r"unknown|unk|refused|don'?t know|dk|nd|not (?:known|available|applicable|reported|recorded)|"
    r"no (?:answer|data)|prefer not to (?:say|answer)"
)
_CODE_NUMBERS = re.compile(r"-[1-9]|-?(?:9+|9+[78]|88+|77+|666+|9{2,}\.9+)|-10|-11")
_BATCH_NAME = re.compile(r"(?:^|[^a-z])(?:batch|plate|chip|slide|sentrix|cent(?:re|er)|site)(?:$|[^a-z]|id)")


def find_spec(matched: Matched, name: str, specs: Mapping[str, VariableSpec]) -> VariableSpec | None:
    """What `variables` declares of a name in the formula. A key finds its column as that name does."""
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
            f"Choose one with {_declare(name, f'column: {rivals[0]!r}')}."
        )
    column = find_column(matched.sources, wanted, " or ".join(matched.id_columns))
    return parse_variable(matched.table[column].rename(name), spec, matched.sources[column])


def parse_variable(column: pd.Series, spec: VariableSpec | None, source: str) -> Variable:
    """Type a column, as declared or as its values show.

    Parameters
    ----------
    column
        Named as the variable and indexed by sample id; text, or any pandas type.
    spec
        What the user declared, if anything.
    source
        The table's name, for messages.
    """
    spec = spec or VariableSpec()
    name = str(column.name)
    where = f"{source}, column {name!r}"
    text = as_text(column)
    keys = text.map(level_key, na_action="ignore").astype(object)
    absent = keys.isin([level_key(code) for code in spec.missing])
    text, keys = text.mask(absent), keys.mask(absent)
    spelled = _spellings(text, keys)
    if len(spelled) < 2 and not (spelled and (spec.levels or spec.labels)):
        problem = f"every value is {listing(spelled.values())}" if spelled else "every value is missing"
        raise InputError(f"{where}: {problem}. Leave the variable out of the analysis.")

    categorical = isinstance(column.dtype, pd.CategoricalDtype)
    if spec.levels or spec.labels:
        codes, levels = _declared_levels(spelled, keys, spec, where, name)
    else:
        _ask_about_codes(spelled, keys, spec, where, name)
        if spec.type == "continuous" or (
            not spec.type and not categorical and _is_continuous(spelled, keys, where, name)
        ):
            remedy = (
                f"Correct it or, if it means missing, declare it with {_declare(name, 'missing: [...]')}."
            )
            return Variable(name, "continuous", (), numbers(text, source, remedy))
        if categorical:
            order = list(
                dict.fromkeys(
                    key for level in column.cat.categories if (key := level_key(cell_text(level))) in spelled
                )
            )
        else:
            order = _inferred_order(spelled, keys, spec, where, name)
        codes, levels = {key: at for at, key in enumerate(order)}, [spelled[key] for key in order]

    if len(levels) > MAX_LEVELS or len(levels) < 2 or (spec.type == "binary" and len(levels) > 2):
        allowed = "a binary variable has 2" if spec.type == "binary" else f"there must be 2 to {MAX_LEVELS}"
        raise InputError(
            f"{where}: {len(levels):,} levels ({listing(levels)}), but {allowed}. Check its type and values."
        )
    ordered = categorical and column.cat.ordered
    kind = "binary" if len(levels) == 2 else spec.type or ("ordinal" if ordered else "nominal")
    return Variable(
        name, kind, tuple(levels), np.array([codes.get(key, np.nan) for key in keys], dtype=float)
    )


def _declare(name: str, keys: str) -> str:
    return f"`variables: {{{name}: {{{keys}}}}}`"


def _spellings(text: pd.Series, keys: pd.Series) -> dict[str, str]:
    """The commonest spelling of each value, whatever the order of the rows."""
    counts = Counter(zip(keys.dropna(), text.dropna(), strict=True))
    spelled = {
        key: " ".join(cell.split()) for key, cell in sorted(counts, key=lambda pair: (counts[pair], pair))
    }
    for key, cell in spelled.items():
        if key in ("true", "false") or re.fullmatch(r"-?\d+\.0+", cell):
            spelled[key] = key
    return dict(sorted(spelled.items()))


def _declared_levels(
    spelled: dict[str, str], keys: pd.Series, spec: VariableSpec, where: str, name: str
) -> tuple[dict[str, int], list[str]]:
    """Each value's place among the declared levels, and the levels' names."""

    def named(level: str | bool, among: dict[str, str]) -> str:
        # YAML reads no and yes as booleans.
        if isinstance(level, bool):
            return next((among[word] for word in BOOLEANS[level] if word in among), BOOLEANS[level][0])
        return level.strip()

    labels = {
        level_key(named(code, spelled)): named(label, {}) for code, label in (spec.labels or {}).items()
    }
    shown = {key: labels.get(key, cell) for key, cell in spelled.items()}
    present = {level_key(label): label for label in shown.values()}
    levels = [named(level, present) for level in spec.levels or dict.fromkeys(labels.values())]
    place = {level_key(level): at for at, level in enumerate(levels)}
    if len(place) < len(levels):
        raise InputError(f"{where}: the declared levels {listing(levels, 15)} repeat one. List each once.")
    if outside := [key for key, label in shown.items() if level_key(label) not in place]:
        raise InputError(
            f"{where}: {listing(spelled[key] for key in outside)} (first in sample "
            f"{_first(keys, outside[0])!r}) is not among the levels {listing(levels, 15)}. Correct it, add "
            "it to the levels, or declare it missing with "
            f"{_declare(name, f'missing: [{spelled[outside[0]]}]')}."
        )
    if unused := [level for level in levels if level_key(level) not in present]:
        raise InputError(
            f"{where}: nobody has the level {listing(unused)}. The values are "
            f"{listing(present.values(), 15)}. Remove it from the declared levels."
        )
    return {key: place[level_key(label)] for key, label in shown.items()}, levels


def _first(keys: pd.Series, key: str) -> str:
    return str(keys.index[keys == key][0])


def _ask_about_codes(
    spelled: dict[str, str], keys: pd.Series, spec: VariableSpec, where: str, name: str
) -> None:
    """Stop at a word such as `unknown`, or at a number such as -9 that lies apart from the rest."""
    valid = {level_key(value) for value in spec.valid}
    numeric = {key: float(key) for key in spelled if re.fullmatch(NUMBER, key)}
    codes = [
        key for key in spelled if _CODE_WORDS.fullmatch(key) or (key in numeric and _is_code(key, numeric))
    ]
    if codes := [key for key in codes if key not in valid]:
        shown = ", ".join(spelled[key] for key in codes)
        raise InputError(
            f"{where}: {listing(spelled[key] for key in codes)} (first in sample {_first(keys, codes[0])!r}) "
            f"looks like a code for missing. If it is, declare {_declare(name, f'missing: [{shown}]')}; "
            f"if it is a real value, {_declare(name, f'valid: [{shown}]')}."
        )


def _is_code(key: str, numeric: dict[str, float]) -> bool:
    if not _CODE_NUMBERS.fullmatch(key):
        return False
    value = numeric[key]
    # Other codes as far out do not count among the real values: -8 must not hide -9, nor 999 hide 99.
    rest = [
        other
        for text, other in numeric.items()
        if not (
            _CODE_NUMBERS.fullmatch(text)
            and (other < 0 if value < 0 else abs(other) > value - 3 or other < 0)
        )
    ]
    if not rest:
        return True
    low, high = min(rest), max(rest)
    if value < 0 and low >= 0:
        negatives = sum(other < 0 for other in numeric.values())
        centred = -1 in numeric.values() and high <= negatives + 1 and len(rest) <= negatives + 2
        return not (centred and value >= -negatives)
    return max(value - high, low - value) > max((high - low) / 2, 3) and (value < 0 or value > high)


def _is_continuous(spelled: dict[str, str], keys: pd.Series, where: str, name: str) -> bool:
    """Whether an undeclared column is a measurement. Numbers that may be categories stop."""
    numeric = [key for key in spelled if is_number(key)]
    if 2 * len(numeric) <= len(spelled) or (len(spelled) == 2):
        return False
    if all(re.fullmatch(r"-?\d+", key) for key in numeric) and len(numeric) == len(spelled):
        repeated = 2 * len(numeric) <= keys.count()
        few = len(numeric) <= MOST_CODED_LEVELS and (repeated or max(abs(int(key)) for key in numeric) < 10)
        long_ids = min(map(len, numeric)) >= 9 and len(numeric) < keys.count()
        if few or long_ids or _BATCH_NAME.search(name.lower()):
            raise InputError(
                f"{where}: the numbers {listing(sorted(numeric, key=int))} could be amounts or categories. "
                f"Declare {_declare(name, 'type: nominal')}, or `ordinal`, or `continuous`."
            )
    return True


def _inferred_order(
    spelled: dict[str, str], keys: pd.Series, spec: VariableSpec, where: str, name: str
) -> list[str]:
    """Numbers in rising order; words with an evident reference first, then alphabetically."""
    if all(re.fullmatch(NUMBER, key) for key in spelled):
        return sorted(spelled, key=float)
    declare_levels = _declare(name, "levels: [...]")
    if spec.type == "ordinal" and len(spelled) > 2:
        raise InputError(
            f"{where}: the order of {listing(spelled.values())} is not known. Give it in {declare_levels}."
        )
    if not spec.type:
        if len(spelled) > max(MOST_CODED_LEVELS, keys.count() / 2):
            raise InputError(
                f"{where}: {len(spelled):,} different texts ({listing(spelled.values(), 3)}) are neither "
                "numbers nor a few categories. Write plain numbers, without units, or declare "
                f"{_declare(name, 'type: nominal')}."
            )
        if pair := _two_spellings(Counter(keys.dropna())):
            raise InputError(
                f"{where}: {spelled[pair[0]]!r} (first in sample {_first(keys, pair[0])!r}) may be another "
                f"spelling of {spelled[pair[1]]!r}. Correct it or, if they differ, list all the levels in "
                f"{declare_levels}."
            )
    return sorted(spelled, key=lambda key: (not _REFERENCES.fullmatch(key), key))


def _two_spellings(counts: Counter[str]) -> tuple[str, str] | None:
    """An initial beside its word, or a rare level that holds a common one or is nearly it."""
    words = sorted(key for key in counts if not re.search(r"\d", key))
    for key in words if 2 < len(words) <= 2 * MOST_CODED_LEVELS else []:
        common = [other for other in words if counts[other] > 5 * counts[key]]
        alike = [other for other in words if len(key) == 1 and len(other) > 2 and other[0] == key]
        alike += [other for other in common if re.search(rf"\b{re.escape(other)}\b", key)]
        if alike := alike or get_close_matches(key, common, n=1, cutoff=0.8):
            return key, alike[0]
    return None
