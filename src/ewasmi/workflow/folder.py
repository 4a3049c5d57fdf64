"""The output folder: which run may write there, and how one whole set of results replaces another.

No result is ever removed: an earlier set is moved to a folder in `previous/`. The ledger names that folder
before any file moves, so if a run is killed at any step, the next run can finish the move.
"""

import fcntl
import json
import os
import shutil
import signal
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import IO, Any

from ewasmi.errors import DamagedFileError, InputError, listing
from ewasmi.io.files import checksum
from ewasmi.io.seals import read_sealed, write_sealed
from ewasmi.workflow.ledger import EMPTY, LEDGER, Ledger, dated, read_ledger, write_ledger

PREVIOUS = "previous"
_RUNNING = "work/running.lock"
_PUBLISHING = "work/publishing.lock"
_LATEST = "work/.ewasmi-latest"
_PREVIOUS_OF_VERSION_1 = "work/previous"


def inspect(output: Path, names: Collection[str]) -> None:
    """Stop if a run would write over a file that no run made."""
    if output.exists() and not output.is_dir():
        raise InputError(f"output: {output} is a file. Give a folder.")
    claimed = read_ledger(output, names).files
    foreign = [name for name in names if name not in claimed and os.path.lexists(output / name)]
    folders = {"work", "logs", PREVIOUS, *(str(parent) for name in names for parent in Path(name).parents)}
    foreign += sorted(
        name for name in folders if os.path.lexists(output / name) and not (output / name).is_dir()
    )
    if not (output / LEDGER).exists() and not (output / _PUBLISHING).exists():
        foreign += [f"{name}/" for name in ("work", "logs") if any((output / name).glob("*"))]
    if foreign:
        raise InputError(
            f"{output} already holds {listing(foreign)}, which ewasmi did not make and will not replace. "
            "Choose another `output`, or move them."
        )


def will_move(output: Path, path: Path) -> bool:
    """Return whether the file is a result that will move to `previous/` when a new set is published."""
    moved = [(output / name).resolve() for name in read_ledger(output).files]
    return path in moved or path.is_relative_to(output / _PREVIOUS_OF_VERSION_1)


def adopt(output: Path, names: Collection[str]) -> None:
    """Give the folder a ledger if it has none. Stop if the results `names` would replace a user's files."""
    inspect(output, names)
    if not (output / LEDGER).exists():
        write_ledger(output, read_ledger(output))


def holds(output: Path, key: str, checksum_of: Callable[[Path], str]) -> bool:
    """Return whether the folder holds all the results of the run with this key, unaltered."""
    ledger = read_ledger(output)
    return ledger.key == key and all(
        _is_intact(output / name, sha, checksum_of) for name, sha in ledger.files.items()
    )


def begin(output: Path, names: Collection[str], latest: dict[str, Any]) -> IO[bytes]:
    """Lock the folder against other runs, record `latest`, and return the open lock file.

    The lock lasts until that file is closed or the process ends. Stop if another run holds it.
    """
    (output / "work").mkdir(exist_ok=True)
    running = (output / _RUNNING).open("a+b")
    try:
        fcntl.flock(running, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise InputError(f"Another run is using {output}. Wait for it, or choose another `output`.") from None
    with _locked(output):
        inspect(output, names)
        write_ledger(output, read_ledger(output, names))
        write_sealed(output / _LATEST, json.dumps(latest).encode())
        if (older := output / _PREVIOUS_OF_VERSION_1).is_dir():
            name = _unused(output, f"private/{dated('0.1.0-previous', older.stat().st_mtime)}")
            place = output / PREVIOUS / name
            place.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(older, place)
    return running


def latest_run(output: Path) -> dict[str, Any]:
    """Return what the latest run gave to `begin`: its `key`, and the `overrides` on its command line."""
    try:
        return json.loads(read_sealed(output / _LATEST))
    except DamagedFileError:
        return {"key": None, "overrides": {}}


def is_running(output: Path) -> bool:
    """Return whether a run holds the folder's lock."""
    try:
        with (output / _RUNNING).open("rb") as running:
            fcntl.flock(running, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


@contextmanager
def publishing(output: Path, key: str, fresh: Path) -> Iterator[None]:
    """Make the files in `fresh` the folder's results. No other run begins until the block has ended."""
    paths = sorted(filter(Path.is_file, fresh.rglob("*")))
    files = {str(path.relative_to(fresh)): checksum(path) for path in paths}
    with _locked(output):
        if latest_run(output)["key"] != key:  # This job has outlived its run.
            raise InputError("The config or an input has changed since this run began. Run it again.")
        inspect(output, files)
        if (ledger := read_ledger(output)).files == files:
            altered = [name for name, sha in files.items() if not _is_intact(output / name, sha, checksum)]
            _move(altered, output, output / PREVIOUS / _unused(output, f"{ledger.name}-altered"))
            ledger = replace(ledger, key=key)
        else:
            _retire(output, ledger)
            ledger = Ledger(key, _unused(output, dated(key[:8], time.time())), files)
        write_ledger(output, ledger)
        _move([name for name in files if not (output / name).exists()], fresh, output)
        yield


def withdraw(output: Path, key: str) -> Path | None:
    """Move the results to `previous/` unless they have this key. Return their new folder, or None."""
    with _locked(output):
        ledger = read_ledger(output)
        return _retire(output, ledger) if ledger.key != key else None


def remove_if_empty(output: Path, folder: Path) -> None:
    """Remove the folder if it is empty, and likewise each of its parents below `output`."""
    with suppress(OSError):
        while folder != output:
            folder.rmdir()
            folder = folder.parent


def _retire(output: Path, ledger: Ledger) -> Path | None:
    """Move the ledger's files to `previous/`, empty the ledger, and return their new folder, if any.

    That folder's name ends in `-incomplete` until every file is there.
    """
    place = output / PREVIOUS / f"{ledger.name}-incomplete"
    _move(ledger.files, output, place)
    if place.exists() and all((place / name).exists() for name in ledger.files):
        place = place.rename(output / PREVIOUS / _unused(output, ledger.name))
    write_ledger(output, EMPTY)
    return place if place.exists() else None


def _move(names: Iterable[str], source: Path, target: Path) -> None:
    for name in names:
        if os.path.lexists(source / name):
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(source / name, target / name)
            remove_if_empty(source, (source / name).parent)


def _unused(output: Path, name: str) -> str:
    """Return the name, with a number added if `previous/` already holds something of that name."""
    names = (f"{name}-{number}" if number > 1 else name for number in count(1))
    return next(name for name in names if not os.path.lexists(output / PREVIOUS / name))


def _is_intact(path: Path, sha: str, checksum_of: Callable[[Path], str]) -> bool:
    return path.is_file() and checksum_of(path) == sha


@contextmanager
def _locked(output: Path) -> Iterator[None]:
    """Hold the lock for changing the results, and defer Ctrl-C and other stop signals meanwhile."""
    with (output / _PUBLISHING).open("a+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGHUP})
        try:
            yield
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)
