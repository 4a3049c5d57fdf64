"""A run's record, twice: whole in `private/`, and beside the results without what could name a person."""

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
"""Keys that may hold an address, an id or the name of a small cohort."""
_OF_LEVELS = ("variables", "subset", "contrasts", "delta", "mechanisms")


class Censor:
    """Takes ids and the names of rare levels out of text."""

    def __init__(
        self, ids: Collection[str] = (), rare: Collection[tuple[str, str]] = (), common: Collection[str] = ()
    ) -> None:
        """`rare` has variables with their levels. A word of `common` is no secret where it stands alone."""
        self._common = {word.casefold() for word in common}
        self._secrets = {word.casefold() for word in (*ids, *(level for _, level in rare))}
        words = [
            f"{variable}{joint}{level}" for variable, level in rare for joint in ("_", " is ", " is not ")
        ]
        # A level such as 2 is known by its variable, or by the quotes around it.
        words += [
            level
            for _, level in rare
            if re.search(r"[^\W\d]", level) and level.casefold() not in self._common
        ]
        choices = "|".join(map(re.escape, sorted(words, key=len, reverse=True))) or "(?!)"
        self._words = re.compile(rf"(?<![^\W_])(?:{choices})(?![^\W_])", re.IGNORECASE)

    @classmethod
    def of(cls, cohort: Cohort, disclosure: Disclosure, config: Mapping[str, Any]) -> Censor:
        variables = (*cohort.variables, *cohort.auxiliary)
        rare = [(one.name, level) for one in variables for level in disclosure.rare_levels(one)]
        common = [level for one in variables for level in one.levels if (one.name, level) not in rare]
        for name, condition in config.get("subset", {}).items():
            if len(levels := condition["levels"]) > 1:  # Any of several may be one person's.
                rare += [(name, level) for level in levels if level not in common]
            else:
                common += levels
        ids = [*cohort.ids, *(name for names in cohort.left_out.values() for name in names)]
        return cls(ids, rare, [*common, *(one.name for one in variables)])

    def __call__(self, value: Any) -> Any:
        """Text, or any nest of it, as it may be sent."""
        if isinstance(value, Mapping):
            return {self(key): self(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self(item) for item in value]
        if not isinstance(value, str):
            return value
        value = re.sub(r"'([^']*)'", lambda m: WITHHELD if m[1].casefold() in self._secrets else m[0], value)
        return self._words.sub(WITHHELD, value)

    def config(self, keys: Mapping[str, Any]) -> dict[str, Any]:
        """The settings without paths, addresses and ids, and with only the levels that many people have."""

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

        return {
            key: WITHHELD
            if key in _WHOLLY and value
            else declared(value, key)
            if key in _OF_LEVELS
            else plain(value)
            for key, value in keys.items()
        }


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
