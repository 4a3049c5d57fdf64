"""Checksums of files, cached so that a large file is read again only when it has changed."""

import json
import time
from collections.abc import Callable
from pathlib import Path

from ewasmi.errors import DamagedFileError
from ewasmi.io.files import checksum, require_file
from ewasmi.io.seals import read_sealed, write_sealed

_SETTLED_NS = 2 * 10**9
"""A file that changed less than this long ago is not cached. On a file system with coarse timestamps it could
change again and keep the same times."""


class Checksums:
    def __init__(self, cache: Path) -> None:
        self._cache = cache
        self._found: dict[Path, str] = {}
        try:
            self._remembered = json.loads(read_sealed(cache))
        except OSError, DamagedFileError:
            self._remembered = {}

    def __call__(self, path: Path, compute: Callable[[Path], str] = checksum) -> str:
        """Return the file's SHA-256, or the result of `compute`.

        The cache is by path, so one file must always be given the same `compute`.
        """
        if path not in self._found:
            self._found[path] = self._look_up(path, compute)
        return self._found[path]

    def _look_up(self, path: Path, compute: Callable[[Path], str]) -> str:
        require_file(path, may_be_empty=True)
        status = path.stat()
        # Unlike the modification time, the change time cannot be copied or set back.
        state = [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
        *known, found = self._remembered.get(str(path), [None])
        if known != state:
            settled = time.time_ns() - status.st_ctime_ns > _SETTLED_NS
            found = compute(path)
            if settled:
                self._remembered[str(path)] = [*state, found]
        return found

    def save(self) -> None:
        write_sealed(self._cache, json.dumps(self._remembered).encode())
