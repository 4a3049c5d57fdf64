"""The ledger, which lists the results in the output folder, to tell them from a user's own files."""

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
    """The key of the run that made the set, or an empty string if that is not known."""
    name: str
    """The folder in `previous/` to which the set will move when it is replaced."""
    files: dict[str, str]
    """Each file's SHA-256, by its path within the output folder."""


EMPTY = Ledger("", "", {})


def read_ledger(output: Path, names: Collection[str] = ()) -> Ledger:
    """Return the folder's ledger, or its backup copy if the ledger cannot be read.

    If both are damaged, the files of `names` that exist are taken as the set. If there is no ledger, return
    `EMPTY`.
    """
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
    """Return a ledger of the named files that exist, for results whose run and checksums are not known.

    They will move to `previous/private/`, because the results of version 0.1.0 name people.
    """
    files = [name for name in map(str, names) if _is_within(name) and (folder / name).is_file()]
    written = max(((folder / name).stat().st_mtime for name in files), default=0)
    return Ledger("", f"private/{dated(label, written)}", dict.fromkeys(files, "")) if files else EMPTY


def dated(label: str, seconds: float) -> str:
    """Return the label with the date and time before it, so that such names sort by time."""
    return f"{time.strftime('%Y-%m-%d_%H%M%S', time.localtime(seconds))}_{label}"


def write_ledger(output: Path, ledger: Ledger) -> None:
    """Write the ledger and its backup copy, each with a checksum."""
    results = asdict(ledger)
    text = json.dumps({"version": VERSION, "results": results, "check": digest(results)})
    for name in (LEDGER, _COPY):
        with atomic(output / name) as temporary:
            temporary.write_text(text)


def _is_within(name: str) -> bool:
    """Return whether a path is relative and cannot lead out of its folder."""
    return not Path(name).is_absolute() and ".." not in Path(name).parts
