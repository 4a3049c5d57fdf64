"""Recognising the columns of a table, and the people that two tables share."""

from collections.abc import Mapping, Sequence

import pandas as pd

from ewasmi.errors import InputError, listing, suggestion
from ewasmi.io.ids import plain_name

ID_NAMES = ("id", "iid", "individual", "individualid", "subject", "subjectid", "person", "personid", "randid")
FAMILY_NAMES = ("family", "famid", "fid", "familyid", "pedigree", "pedid", "pedno", "ped")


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
            matches = [name for name in headers if name == mapped[role]]
            matches = matches or [name for name in headers if plain_name(name) == plain_name(mapped[role])]
            if not matches:
                raise InputError(
                    f"{source}: {key}.{role} is {mapped[role]!r}, but there is no such column. "
                    + suggestion(mapped[role], headers)
                )
        else:
            matches = [name for name in free if plain_name(name) == role]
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
    """Ids as they are compared: 7, '007' and '7.0' are one person, and so are 'a1' and 'A1'.

    A spreadsheet drops leading zeros, and pandas writes a parent column with gaps as decimals; either
    would otherwise cut a child from its parents without a sign.
    """
    text = ids.astype("string").str.normalize("NFKC").str.strip().str.casefold()
    return text.str.replace(r"^(-?)0*(\d+?)(?:\.0+)?$", r"\1\2", regex=True).fillna("").astype(object)


def within_family(family: pd.Series, ids: pd.Series) -> pd.Series:
    """The keys of people whose ids are unique only inside a family."""
    return id_keys(family) + ":" + id_keys(ids)
