"""Reporting a job's failure. Its log gets the reason, and a traceback only if the error is unexpected."""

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
    """Return the message that a user is shown for this error."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return "The disk is full. Free some space, and run the same command again."
    if isinstance(error, MemoryError):
        return "The job ran out of memory. Give it more, and run the same command again."
    return str(error) if isinstance(error, OSError) else f"{type(error).__name__}: {error}"


@contextmanager
def plain_errors() -> Iterator[None]:
    """Exit with the message and no traceback, on an error in the input or from the operating system."""
    try:
        yield
    except (InputError, OSError) as error:
        sys.exit(f"{MARK}{reason(error)}")


@contextmanager
def reporting(log: str) -> Iterator[None]:
    """Run a job, and if it fails, write the reason to its log and exit with status 1.

    The log is created at the start. So if a failed job's log holds no reason, the job was killed.
    """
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
    """Return the reason for failing that a job wrote to this log, or an empty string if there is none."""
    text = log.read_text(encoding="utf-8", errors="replace") if log.is_file() else ""
    return f"\n{text}".partition(f"\n{MARK}")[2].strip()
