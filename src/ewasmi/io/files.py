"""Helpers for any file: checking that it exists, writing it atomically, and hashing its content."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ewasmi.errors import InputError

TEMPORARY_PREFIX = ".ewasmi-tmp-"


def require_file(path: Path, may_be_empty: bool = False) -> None:
    """Stop unless `path` is a file, and is not empty unless it `may_be_empty`."""
    if not path.is_file():
        problem = "is a folder, not a file" if path.is_dir() else "does not exist"
        raise InputError(f"{path} {problem}. Paths are taken from the folder of the config file.")
    if path.stat().st_size == 0 and not may_be_empty:
        raise InputError(f"{path} is empty. Export or copy it again.")


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary name with the same ending, and rename it to `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f"{TEMPORARY_PREFIX}{os.urandom(6).hex()}-{path.name}")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def checksum(path: Path) -> str:
    """Return the SHA-256 of a file, as `sha256sum` prints it."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(*parts: object) -> str:
    """Return a key of 16 hexadecimal digits for some values, to name a file that depends on them."""
    return hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()[:16]
