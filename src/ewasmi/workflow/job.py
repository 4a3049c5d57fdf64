"""How a job fails: with its reason in its log, and with a traceback only if the fault is ours."""

import errno
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ewasmi.errors import DamagedFileError, InputError

MARK = "Error: "
STOPPED = "its job stopped with no message: it was killed or cancelled, or ran out of time, memory or disk"


def reason(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return "The disk is full. Free some space, and run the same command again."
    if isinstance(error, MemoryError):
        return "The job ran out of memory. Give it more, and run the same command again."
    return str(error) if isinstance(error, OSError) else f"{type(error).__name__}: {error}"


@contextmanager
def plain_errors() -> Iterator[None]:
    """End a command with the message alone."""
    try:
        yield
    except (InputError, OSError) as error:
        sys.exit(f"{MARK}{reason(error)}")


@contextmanager
def reporting(log: str) -> Iterator[None]:
    """Run a job. Its log is made at once, so one with no reason in it shows that the job was stopped."""
    try:
        Path(log).write_text("")
        yield
    except Exception as error:
        expected = isinstance(error, InputError | OSError | MemoryError) and not error.__cause__
        text = f"{'' if expected else traceback.format_exc()}{MARK}{reason(error)}\n"
        print(text, end="", file=sys.stderr)
        if isinstance(error, DamagedFileError):
            with suppress(OSError):
                os.utime(error.path)  # The next run checks again any file whose times have changed.
        with suppress(OSError):
            Path(log).write_text(text, encoding="utf-8")
        sys.exit(1)


def logged_reason(log: Path) -> str:
    """The reason that a job gave for failing; empty if it gave none."""
    text = log.read_text(encoding="utf-8", errors="replace") if log.is_file() else ""
    return f"\n{text}".partition(f"\n{MARK}")[2].strip()
