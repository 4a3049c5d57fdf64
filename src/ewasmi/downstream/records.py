"""Writing `run.json` twice: in full in `private/`, and for sending without anything that names a person."""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from ewasmi.cohort.cohort import Cohort
from ewasmi.downstream.disclosure import Disclosure
from ewasmi.io.results import write_json, write_table

WITHHELD = "(private)"
_WHOLLY = ("methylation", "samples", "exclude_samples", "schedule")
"""The config's keys that are withheld whole, since they may hold an address, an id or a small cohort's
name."""
_OF_LEVELS = ("variables", "subset", "contrasts", "delta", "mechanisms")
"""The config's keys that may name a variable's levels, from which the rare levels are removed."""


class Censor:
    """Replaces ids and the names of rare levels in text with `WITHHELD`."""

    def __init__(
        self, ids: Collection[str] = (), rare: Collection[tuple[str, str]] = (), common: Collection[str] = ()
    ) -> None:
        """Prepare to censor these ids, and the (variable, level) pairs of `rare`.

        A rare level whose name is also in `common` is censored only in quotes or after its variable's name.
        """
        self._common = {word.casefold() for word in common}
        self._secrets = {word.casefold() for word in (*ids, *(level for _, level in rare))}
        words = [
            f"{variable}{joint}{level}" for variable, level in rare for joint in ("_", " is ", " is not ")
        ]
        # A level without letters, such as 2, is censored only after its variable's name or in quotes.
        words += [
            level
            for _, level in rare
            if re.search(r"[^\W\d]", level) and level.casefold() not in self._common
        ]
        choices = "|".join(map(re.escape, sorted(words, key=len, reverse=True))) or "(?!)"
        self._words = re.compile(rf"(?<![^\W_])(?:{choices})(?![^\W_])", re.IGNORECASE)

    @classmethod
    def of(cls, cohort: Cohort, disclosure: Disclosure, config: Mapping[str, Any]) -> Censor:
        """Return the censor for this cohort's ids and rare levels, including those that `subset` names."""
        variables = (*cohort.variables, *cohort.auxiliary)
        rare = [(one.name, level) for one in variables for level in disclosure.rare_levels(one)]
        common = [level for one in variables for level in one.levels if (one.name, level) not in rare]
        for name, condition in config.get("subset", {}).items():
            if len(levels := condition["levels"]) > 1:  # One of them may be a single person's level.
                rare += [(name, level) for level in levels if level not in common]
            else:
                common += levels
        ids = [*cohort.ids, *(name for names in cohort.left_out.values() for name in names)]
        return cls(ids, rare, [*common, *(one.name for one in variables)])

    def __call__(self, value: Any) -> Any:
        """Return the text censored. Lists and mappings are censored item by item."""
        if isinstance(value, Mapping):
            return {self(key): self(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self(item) for item in value]
        if not isinstance(value, str):
            return value
        value = re.sub(r"'([^']*)'", lambda m: WITHHELD if m[1].casefold() in self._secrets else m[0], value)
        return self._words.sub(WITHHELD, value)

    def config(self, keys: Mapping[str, Any]) -> dict[str, Any]:
        """Return the settings without paths, addresses, ids or the names of rare levels."""

        def plain(value: Any) -> Any:
            if isinstance(value, list | tuple):
                return list(map(plain, value))
            return WITHHELD if isinstance(value, Path) else value

        def declared(value: Any, key: str) -> Any:
            if key in ("labels", "valid") and value:
                return WITHHELD
            if key == "levels" and value:
                return [one if str(one).casefold() in self._common else WITHHELD for one in value]
            if isinstance(value, Mapping):
                return {self(name): declared(item, name) for name, item in value.items()}
            return [declared(item, "") for item in value] if isinstance(value, list) else self(value)

        def censored(value: Any, key: str) -> Any:
            if key in _WHOLLY and value:
                return WITHHELD
            return declared(value, key) if key in _OF_LEVELS else plain(value)

        return {key: censored(value, key) for key, value in keys.items()}


def write_records(
    folder: Path,
    record: Mapping[str, Any],
    left_out: Mapping[str, Sequence[str]],
    disclosure: Disclosure,
    censor: Censor,
    sent: Mapping[str, Any],
) -> dict[str, Any]:
    """Write both `run.json`s and `private/left_out.tsv`, and return the record that is sent.

    `sent` has the entries that differ in that record.
    """
    write_json({**record, "left_out": left_out}, folder / "private/run.json")
    rows = [(name, reason) for reason, names in left_out.items() for name in names]
    write_table(pd.DataFrame(rows, columns=["id", "reason"], dtype=str), folder / "private/left_out.tsv")
    counts = {why: len(ids) if disclosure.shows("left_out", why) else None for why, ids in left_out.items()}
    shown = {**record, **sent, "left_out": counts, "config": censor.config(record["config"])}
    for key in shown.keys() & {"left_out", "warnings", "fallbacks", "notes", "events", "terms", "outcome"}:
        shown[key] = censor(shown[key])
    write_json(shown, folder / "run.json")
    return shown
