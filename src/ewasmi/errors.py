"""The error that a user can mend, and the wording that its messages share."""

from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path


class InputError(ValueError):
    """A mistake in the config or the data. Its message names the cause and the remedy."""


class DamagedFileError(InputError):
    """A working file that cannot be used. The next run makes it again."""

    def __init__(self, path: Path, cause: object) -> None:
        super().__init__(f"{path} is missing or damaged ({cause}). Run the same command again to remake it.")
        self.path = path


def listing(items: Iterable[object], most: int = 5) -> str:
    """Quote the first few items and count the rest."""
    quoted = [repr(str(item)) for item in items]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def suggestion(name: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or lists the choices if none is near."""
    by_lower = {choice.lower(): choice for choice in choices}
    near = get_close_matches(name.lower(), by_lower, n=1)
    if near:
        return f"Did you mean {by_lower[near[0]]!r}?"
    return f"The choices are {listing(by_lower.values(), 15)}."
