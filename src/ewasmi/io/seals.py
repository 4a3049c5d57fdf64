"""Sealed working files. A file's seal is its last four bytes, which are the CRC-32 of all the rest."""

import os
import shutil
import tarfile
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ewasmi.errors import DamagedFileError
from ewasmi.io.files import TEMPORARY_PREFIX, atomic

_WHOLE = 0x2144DF1C
"""The CRC-32 of every intact sealed file: of any bytes followed by their own CRC-32, in little-endian
order."""
_MISMATCH = "its checksum is wrong"


def _crc(path: Path) -> int:
    crc = 0
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            crc = zlib.crc32(chunk, crc)
    return crc


def write_sealed(path: Path, content: bytes) -> None:
    """Write the content and its seal, atomically."""
    with atomic(path) as temporary, temporary.open("wb") as file:
        file.writelines([content, zlib.crc32(content).to_bytes(4, "little")])


def read_sealed(path: Path) -> bytes:
    """Return the content without its seal. Raise `DamagedFileError` if the file is absent or has changed."""
    try:
        with path.open("rb") as file:
            content = file.read(max(os.fstat(file.fileno()).st_size - 4, 0))
            seal = file.read()
    except FileNotFoundError:
        raise DamagedFileError(path, "there is no such file") from None
    if zlib.crc32(seal, zlib.crc32(content)) != _WHOLE or not content:
        raise DamagedFileError(path, _MISMATCH)
    return content


def is_sealed(path: Path) -> bool:
    """Return whether the file exists and its seal matches its content."""
    return path.is_file() and path.stat().st_size > 4 and _crc(path) == _WHOLE


@contextmanager
def scratch(parent: Path) -> Iterator[Path]:
    """Yield a temporary folder in `parent`, which is removed when the block ends."""
    folder = Path(tempfile.mkdtemp(prefix=TEMPORARY_PREFIX, dir=parent))
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def bundling(path: Path) -> Iterator[Path]:
    """Yield a folder, whose files become one sealed archive if the block succeeds."""
    with scratch(path.parent) as folder, atomic(path) as temporary:
        yield folder
        with tarfile.open(temporary, "w") as archive:
            for file in sorted(filter(Path.is_file, folder.rglob("*"))):
                archive.add(file, file.relative_to(folder))
        crc = _crc(temporary)
        with temporary.open("ab") as sealed:
            sealed.write(crc.to_bytes(4, "little"))


def unbundle(path: Path, folder: Path) -> None:
    """Write an archive's files into a folder."""
    if not is_sealed(path):
        raise DamagedFileError(path, _MISMATCH)
    with tarfile.open(path) as archive:
        archive.extractall(folder, filter="tar")
