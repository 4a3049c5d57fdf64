"""A categorical variable's levels and their order, as the user declares them or as the values suggest.

A key is a value's `level_key`, which all its spellings share. `keys` holds each sample's key, and `spelled`
maps each key to the spelling that is shown. `where` names the file and the column, for messages.
"""

import re
from collections import Counter
from difflib import get_close_matches

import pandas as pd

from ewasmi.cohort.codes import MOST_CODED_LEVELS
from ewasmi.cohort.names import BOOLEANS, level_key
from ewasmi.config.variables import VariableSpec
from ewasmi.errors import InputError, listing
from ewasmi.io.cells import NUMBER

_REFERENCES = re.compile(
    r"never\b.*|no|n|false|none|non\b.*|nonsmoker|not .*|"
    r"controls?|healthy|normal|unexposed|absent|negative|placebo"
)


def declaration(name: str, keys: str) -> str:
    """Return the config text that declares these keys for a variable, to quote in a message."""
    return f"`variables: {{{name}: {{{keys}}}}}`"


def spellings(text: pd.Series, keys: pd.Series) -> dict[str, str]:
    """Return the commonest spelling of each key. Ties do not depend on the order of the rows."""
    counts = Counter(zip(keys.dropna(), text.dropna(), strict=True))
    spelled = {
        key: " ".join(cell.split()) for key, cell in sorted(counts, key=lambda pair: (counts[pair], pair))
    }
    for key, cell in spelled.items():
        if key in ("true", "false") or re.fullmatch(r"-?\d+\.0+", cell):
            spelled[key] = key
    return dict(sorted(spelled.items()))


def declared_levels(
    spelled: dict[str, str], keys: pd.Series, spec: VariableSpec, where: str, name: str
) -> tuple[dict[str, int], list[str]]:
    """Return each key's index among the declared levels, and the levels' names.

    A value outside the levels, or a level that nobody has, raises an InputError.
    """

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
            f"{first_sample(keys, outside[0])!r}) is not among the levels {listing(levels, 15)}. "
            "Correct it, add it to the levels, or declare it missing with "
            f"{declaration(name, f'missing: [{spelled[outside[0]]}]')}."
        )
    if unused := [level for level in levels if level_key(level) not in present]:
        raise InputError(
            f"{where}: nobody has the level {listing(unused)}. The values are "
            f"{listing(present.values(), 15)}. Remove it from the declared levels."
        )
    return {key: place[level_key(label)] for key, label in shown.items()}, levels


def first_sample(keys: pd.Series, key: str) -> str:
    """Return the id of the first sample that has this key."""
    return str(keys.index[keys == key][0])


def inferred_order(
    spelled: dict[str, str], keys: pd.Series, spec: VariableSpec, where: str, name: str
) -> list[str]:
    """Return the keys in the order of the levels, where the user has declared none.

    Numbers rise. Words are alphabetical, except that an evident reference, such as `never`, comes first.
    """
    if all(re.fullmatch(NUMBER, key) for key in spelled):
        return sorted(spelled, key=float)
    declare_levels = declaration(name, "levels: [...]")
    if spec.type == "ordinal" and len(spelled) > 2:
        raise InputError(
            f"{where}: the order of {listing(spelled.values())} is not known. Give it in {declare_levels}."
        )
    if not spec.type:
        if len(spelled) > max(MOST_CODED_LEVELS, keys.count() / 2):
            raise InputError(
                f"{where}: {len(spelled):,} different texts ({listing(spelled.values(), 3)}) are neither "
                "numbers nor a few categories. Write plain numbers, without units, or declare "
                f"{declaration(name, 'type: nominal')}."
            )
        if pair := _two_spellings(Counter(keys.dropna())):
            raise InputError(
                f"{where}: {spelled[pair[0]]!r} (first in sample {first_sample(keys, pair[0])!r}) may be "
                f"another spelling of {spelled[pair[1]]!r}. Correct it or, if they differ, list all the "
                f"levels in {declare_levels}."
            )
    return sorted(spelled, key=lambda key: (not _REFERENCES.fullmatch(key), key))


def _two_spellings(counts: Counter[str]) -> tuple[str, str] | None:
    """Return two keys that may be spellings of one level, the suspect one first, or None.

    The suspect is an initial beside its word, or a rare level that contains or resembles a common one.
    """
    # Numbered levels, such as `stage II` and `stage IIIA`, are rightly alike.
    words = sorted(key for key in counts if not re.search(r"\d|\b(?:i{1,3}|iv|vi{0,3})[abc]?$", key))
    for key in words if 2 < len(words) <= 2 * MOST_CODED_LEVELS else []:
        common = [other for other in words if counts[other] > 5 * counts[key]]
        alike = [other for other in words if len(key) == 1 and len(other) > 2 and other[0] == key]
        alike += [other for other in common if re.search(rf"\b{re.escape(other)}\b", key)]
        if alike := alike or get_close_matches(key, common, n=1, cutoff=0.8):
            return key, alike[0]
    return None
