"""Finding a column or a level by its name, and recognising the people that two tables share."""

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from decimal import Decimal

import pandas as pd

from ewasmi.errors import InputError, listing, suggestion
from ewasmi.io.cells import NUMBER
from ewasmi.io.ids import columns_named, plain_name, spelled_out

BOOLEANS = {False: ("no", "false", "off"), True: ("yes", "true", "on")}
"""The words that YAML may read as each."""
ID_NAMES = ("id", "iid", "individual", "individualid", "subject", "subjectid", "person", "personid", "randid")
FAMILY_NAMES = ("family", "famid", "fid", "familyid", "pedigree", "pedid", "pedno", "ped")


def find_column(names: Collection[str], wanted: str, source: str) -> str:
    """The column of a name, or the only one that differs from it in case, spaces or punctuation alone."""
    alike = columns_named(names, wanted)
    if len(alike) > 1:
        raise InputError(f"{source}: {wanted!r} could be any of {listing(alike)}. Spell it as one of them.")
    if not alike:
        raise InputError(f"{source} has no column {wanted!r}. {suggestion(wanted, names)}")
    return alike[0]


def level_key(text: str) -> str:
    """Return a form that all spellings of a value share, such as `Never` and `never.`, or 1.0 and 1."""
    if re.fullmatch(NUMBER, text) and not re.search(r"[eE][+-]?\d{3}", text):
        return f"{Decimal(text).normalize() + 0:f}"
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".")


def find_level(levels: Sequence[str], wanted: str | bool | float, where: str) -> int:
    """The place of a level, in any case. A YAML boolean also stands for `yes` or `no`.

    `where` begins the message, and ends with the variable, as in `strata: 'sex'`.
    """
    keys, key = list(map(level_key, levels)), level_key(str(wanted).strip())
    for spelling in (key, *(BOOLEANS[key == "true"] if key in ("true", "false") else ())):
        if spelling in keys:
            return keys.index(spelling)
    remedy = suggestion(str(wanted), levels) if levels else "It is continuous."
    raise InputError(f"{where} has no level {str(wanted)!r}. {remedy}")


def select_columns(
    table: pd.DataFrame,
    known: Mapping[str, Sequence[str]],
    mapped: Mapping[str, str],
    required: Sequence[str],
    source: str,
    key: str,
) -> dict[str, pd.Series]:
    """Find each role's column: the one that the user mapped, or else one with a usual name.

    Parameters
    ----------
    known
        Each role's usual names. Case, spaces and punctuation do not count.
    mapped
        The user's column for a role.
    source, key
        The table's name, and the config key that holds `mapped`, for messages.
    """
    headers = [str(name) for name in table.columns]
    free = [name for name in headers if plain_name(name) not in map(plain_name, mapped.values())]
    found = {}
    for role, usual in known.items():
        if role in mapped:
            matches = [find_column(headers, mapped[role], f"{key}.{role}: {source}")]
        else:
            matches = columns_named(free, role)
            matches = matches or [name for name in free if plain_name(name) in usual]
        if len(matches) > 1 or (not matches and role in required):
            seen = (
                f"could be any of {listing(matches)}" if matches else f"is not among {listing(headers, 15)}"
            )
            raise InputError(
                f"{source}: the column for {role!r} {seen}. "
                f"Call it {role!r}, or name it in the config as `{key}: {{{role}: NAME}}`."
            )
        if matches:
            found[role] = table.iloc[:, headers.index(matches[0])]
    return found


def id_keys(ids: pd.Series) -> pd.Series:
    """Return the ids in the normal form in which they are compared.

    7, '007' and '7.0' are one person, as are 'a1' and 'A1', or 100000 and '1e+05'. A spreadsheet drops
    leading zeros, and pandas writes a parent column with gaps as decimals; either would otherwise silently
    separate a child from its parents.
    """
    text = ids.astype("string").str.normalize("NFKC").str.strip().str.casefold()
    text = text.map(spelled_out, na_action="ignore").astype("string")
    text = text.str.replace(r"^(-?)0*(\d+?)(?:\.0+)?$", r"\1\2", regex=True).fillna("")
    grouped = text.str.fullmatch(r"[1-9]\d{0,2}(?:[,.]\d{3})+")
    return text.mask(grouped, text.str.replace(r"[,.]", "", regex=True)).astype(object)


def within_family(family: pd.Series, ids: pd.Series) -> pd.Series:
    """The keys of people whose ids are unique only inside a family."""
    return id_keys(family) + ":" + id_keys(ids)
