"""The output folder's list of the results that ewasmi put there. It tells them from a user's files."""

import json
import time
from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

from ewasmi.errors import InputError
from ewasmi.io.files import atomic, digest

LEDGER = ".ewasmi.json"
VERSION = 2
_COPY = "work/.ewasmi-ledger"


@dataclass(frozen=True)
class Ledger:
    """The set of results that the folder holds."""

    key: str
    """Of the run that made it; empty if that is not known."""
    name: str
    """The folder in `previous/` to which it will move."""
    files: dict[str, str]
    """The SHA-256 of each, under its path within the output."""


EMPTY = Ledger("", "", {})


def read_ledger(output: Path, names: Collection[str] = ()) -> Ledger:
    """The ledger, or else its copy. If both are damaged, any of `names` that are there count as a set."""
    for path in (output / LEDGER, output / _COPY):
        try:
            found = json.loads(path.read_bytes())
        except OSError, ValueError, RecursionError:
            continue
        match found:
            case {"version": 1, "files": list(files)}:
                return unlisted(output, files, "0.1.0")
            case {"version": 2, "results": dict(results), "check": check} if check == digest(results):
                if all(map(_is_within, [results["name"], *results["files"]])):
                    return Ledger(**results)
            case {"version": int(version)} if version > VERSION:
                raise InputError(f"A newer ewasmi wrote {output}. Use that one, or choose another `output`.")
    return unlisted(output, names, "unlisted") if (output / LEDGER).exists() else EMPTY


def unlisted(folder: Path, names: Iterable[object], label: str) -> Ledger:
    """Those of the files that are there, as a set. Version 0.1.0's files name people, so it is private."""
    files = [name for name in map(str, names) if _is_within(name) and (folder / name).is_file()]
    written = max(((folder / name).stat().st_mtime for name in files), default=0)
    return Ledger("", f"private/{dated(label, written)}", dict.fromkeys(files, "")) if files else EMPTY


def dated(label: str, seconds: float) -> str:
    """A name that sorts by time."""
    return f"{time.strftime('%Y-%m-%d_%H%M%S', time.localtime(seconds))}_{label}"


def write_ledger(output: Path, ledger: Ledger) -> None:
    results = asdict(ledger)
    for name in (LEDGER, _COPY):
        with atomic(output / name) as temporary:
            temporary.write_text(
                json.dumps({"version": VERSION, "results": results, "check": digest(results)})
            )


def _is_within(name: str) -> bool:
    return not Path(name).is_absolute() and ".." not in Path(name).parts
