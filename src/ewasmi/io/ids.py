"""Recognising and checking site and sample ids, including the spellings that R gives them."""

import itertools
import re
from collections import Counter
from collections.abc import Collection, Sequence
from decimal import Decimal

import pandas as pd

from ewasmi.errors import InputError, listing
from ewasmi.io.cells import LOST_DIGITS, ROUNDED

MAX_ID_LENGTH = 200
MAX_SITES = 5_000_000
MAX_SAMPLES = 100_000

PROBE = r"(?:cg[0-9]{8}|ch\.[0-9XY]+\.[0-9]+[FR]|rs[0-9]+)(?:_[A-Z]{2}[0-9]+)?"
"""An Illumina probe. EPIC v2 adds a suffix such as `_BC21`."""

NO_VALUES = " (no values)"
"""Added to the id of a sample whose column of the matrix is empty, so that every analysis leaves it out."""

_ID_NAME = re.compile(
    r"(?:cpg|cg|probe|site|marker|sample|target|ilmn|cpgsite|subject|participant|patient|feature)s?"
    r"(?:ids?|names?)?|ids?|iid|idref|name|basename|geoaccession|compositeelementref"
)
_SUMMARIES = frozenset({"total", "totals", "grand total", "sum", "mean"})


def plain_name(name: str) -> str:
    """Return a column's name in lower case, without spaces or punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


def columns_named(names: Collection[str], wanted: str) -> list[str]:
    """Return the column of exactly this name, or else all that have the same `plain_name`."""
    return [wanted] if wanted in names else [name for name in names if plain_name(name) == plain_name(wanted)]


def is_id_name(name: str) -> bool:
    """Return whether a column's name says that it holds ids."""
    return _ID_NAME.fullmatch(plain_name(name)) is not None


def is_unnamed(name: str) -> bool:
    """Return whether a column's name is empty, or is one that a program gives to an unnamed column."""
    made_up = r"|X(?:\.\d+)?|V1|index|column \d+|\.\.\.\d+|Unnamed[:. ]+[\d.]+|__index_level_\d+__"
    return re.fullmatch(made_up, name) is not None


def is_summary(name: str) -> bool:
    """Return whether an id is the label of a spreadsheet's row of totals."""
    return name.lower().rstrip(":") in _SUMMARIES


def without_suffix(sites: pd.Index) -> pd.Index:
    """Return site ids as the older arrays name them, without EPIC v2's suffix or one such as `_rep2`."""
    return sites.astype("string[pyarrow]").str.replace(r"_(?:[TB][CO][12]|rep)[0-9]+$", "", regex=True)


def number_repeats(sites: Sequence[str], seen: set[str]) -> list[str]:
    """Return the site ids with `_rep2`, `_rep3` and so on added to a probe that repeats.

    EPIC v2's probes repeat if their suffixes have been removed. Any other id that repeats is left as it is.
    `seen` holds the ids of earlier calls, and these are added to it.
    """
    names, fresh = list(sites), set(sites)
    if len(fresh) < len(names) or not seen.isdisjoint(fresh):
        for at, site in enumerate(sites):
            if site in seen and "_" not in site and re.fullmatch(PROBE, site):
                names[at] = next(name for n in itertools.count(2) if (name := f"{site}_rep{n}") not in seen)
            seen.add(names[at])
    seen |= fresh
    return names


def spelled_out(name: str) -> str:
    """Return an id with R's scientific notation written out: `1e+05` as `100000`, `X1e.05` as `X100000`."""
    if found := re.fullmatch(r"(X?)([1-9](?:\.[0-9]+)?)e[+.](0[1-9]|1[0-5])", name):
        return f"{found[1]}{Decimal(f'{found[2]}e{found[3]}'):f}"
    return name


def r_name(name: str) -> str:
    """Return the id as R's `make.names` would write it as a column's name."""
    prefix = "" if re.match(r"[^\W\d_]|\.(?!\d)", name) else "X"
    return prefix + re.sub(r"[^\w.]", ".", name)


def check_count(count: int, what: str, source: str) -> None:
    """Stop if there are more sites or samples than the limit; `what` is `site` or `sample`."""
    limit = MAX_SITES if what == "site" else MAX_SAMPLES
    if count > limit:
        raise InputError(
            f"{source} has more than {limit:,} {what}s, which is the limit. "
            "Check its orientation, or analyse it in parts."
        )


def check_ids(ids: Sequence[str], what: str, source: str) -> None:
    """Stop unless there are ids, and each is filled in, short and unique; `what` is `site` or `sample`."""
    if len(ids) == 0:
        raise InputError(f"{source} has no {what}s. Give a matrix with a name for each row and column.")
    check_count(len(ids), what, source)
    if not all(ids):
        raise InputError(f"{source}: {what} number {list(ids).index('') + 1:,} has no id. Name or remove it.")
    if len(longest := max(ids, key=len)) > MAX_ID_LENGTH:
        raise InputError(
            f"{source}: the {what} id that begins {longest[:40]!r} is longer than the limit of "
            f"{MAX_ID_LENGTH} characters. Shorten it."
        )
    if what == "sample" and (rounded := [name for name in ids if re.fullmatch(ROUNDED, name)]):
        raise InputError(f"{source}: the sample id {LOST_DIGITS.format(rounded[0])}.")
    if is_summary(ids[-1]):
        raise InputError(
            f"{source}: the last {what}, {ids[-1]!r}, looks like a summary of the rest. Remove or rename it."
        )
    if len(set(ids)) < len(ids):
        repeated = [name for name, count in Counter(ids).items() if count > 1]
        raise InputError(
            f"{source} has duplicate {what} ids: {listing(repeated)}. Keep one of each, or rename them."
        )
