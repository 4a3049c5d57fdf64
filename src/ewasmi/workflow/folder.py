"""The output folder: which of its files are ours, and who may write them.

The ledger lists the results that runs have claimed, and the stamps of the newest run. Working files need no
guard, since they are written whole under names that say what they hold.
"""

import fcntl
import json
import re
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from ewasmi.errors import InputError, listing
from ewasmi.io.files import TEMPORARY_PREFIX, atomic

LEDGER = ".ewasmi.json"
VERSION = 1
_RUNNING, _PUBLISHING = "work/running.lock", "work/publishing.lock"
_KEYED = re.compile(r"(?:.*-)?([0-9a-f]{16})(?:[-.].*)?")

Stamps = dict[str, list[str]]


def inspect(output: Path, names: list[str]) -> None:
    """Stop if a run would write over a file that no run made."""
    if output.exists() and not output.is_dir():
        raise InputError(f"output: {output} is a file. Give a folder.")
    claimed = _ledger(output)["files"]
    names = [name for name in names if name not in claimed]
    foreign = [name for name in names if (output / name).exists() or (output / name).is_symlink()]
    if not (output / LEDGER).exists():
        foreign += [f"{name}/" for name in ("work", "logs") if any((output / name).glob("*"))]
    if foreign:
        raise InputError(
            f"{output} already holds {listing(foreign)}, which ewasmi did not make and will not replace. "
            "Choose another `output`, or move them."
        )


def adopt(output: Path, stamps: Stamps) -> None:
    """Make the folder ours, and ask again for any results that have lost a file."""
    inspect(output, _all_names(stamps))
    if not (output / LEDGER).exists():
        _write_ledger(output, [], {})
    for stamp, names in stamps.items():
        if not all((output / name).exists() for name in names):
            (output / stamp).unlink(missing_ok=True)


def begin(output: Path, stamps: Stamps) -> IO[bytes]:
    """Become the folder's only run, for as long as the returned file is open or the process lives."""
    running = (output / _RUNNING).open("a+b")
    try:
        fcntl.flock(running, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise InputError(f"Another run is using {output}. Wait for it, or choose another `output`.") from None
    with _locked(output, fcntl.LOCK_EX):
        inspect(output, _all_names(stamps))
        for stamp in output.glob("work/done-*"):
            if f"work/{stamp.name}" not in stamps:
                stamp.unlink()
        _write_ledger(output, [*_ledger(output)["files"], *_all_names(stamps)], stamps)
    return running


def is_running(output: Path) -> bool:
    try:
        with (output / _RUNNING).open("rb") as running:
            fcntl.flock(running, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


@contextmanager
def withdrawn(stamp: Path) -> Iterator[None]:
    """Set a stamp's outdated results aside. A job that has outlived its run stops here."""
    output = stamp.parent.parent
    with _locked(output, fcntl.LOCK_SH):
        names = _ledger(output)["stamps"].get(f"work/{stamp.name}")
        if names is None:
            raise InputError(
                "The config or an input has changed since this run began. Run the command again."
            )
        stamp.unlink(missing_ok=True)
        _set_aside(output, names)
        yield


@contextmanager
def publishing(stamp: Path) -> Iterator[None]:
    """The block writes a stamp's results, and the stamp follows if it succeeds."""
    with withdrawn(stamp):
        yield
        stamp.touch()


def tidy(output: Path, stamps: Stamps, keys: Collection[str]) -> None:
    """After a run has finished, clear away what it does not use."""
    if not all((output / stamp).exists() for stamp in stamps):
        return
    wanted = _all_names(stamps)
    _set_aside(output, set(_ledger(output)["files"]) - set(wanted))
    _write_ledger(output, wanted, stamps)
    results = {(output / name).parent for name in wanted}
    for folder in results:
        for path in [*folder.glob(f"{TEMPORARY_PREFIX}*"), *folder.glob(f"bins/{TEMPORARY_PREFIX}*")]:
            path.unlink(missing_ok=True)
    partials = (path for folder in results for path in folder.glob(f"bins/{'[0-9a-f]' * 16}-*-*.h5"))
    for path in [*output.glob("work/*"), *output.glob("logs/*.log"), *partials]:
        keyed = _KEYED.fullmatch(path.name)
        if path.name.startswith(TEMPORARY_PREFIX) or (keyed and keyed[1] not in keys):
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
    shutil.rmtree(output / "logs/jobs", ignore_errors=True)


def _all_names(stamps: Stamps) -> list[str]:
    return [name for names in stamps.values() for name in names]


def _set_aside(output: Path, names: Collection[str]) -> None:
    for name in names:
        if (output / name).exists():
            (previous := output / "work/previous" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(output / name, previous)


@contextmanager
def _locked(output: Path, mode: int) -> Iterator[None]:
    with (output / _PUBLISHING).open("a+b") as file:
        fcntl.flock(file, mode)
        yield


def _ledger(output: Path) -> dict[str, Any]:
    try:
        return json.loads((output / LEDGER).read_bytes())
    except FileNotFoundError, ValueError:
        return {"files": [], "stamps": {}}


def _write_ledger(output: Path, files: list[str], stamps: Stamps) -> None:
    with atomic(output / LEDGER) as temporary:
        temporary.write_text(json.dumps({"version": VERSION, "files": sorted(set(files)), "stamps": stamps}))
