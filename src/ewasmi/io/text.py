"""Delimited text, compressed or not: its lines, its delimiter and the row that names its columns."""

import csv
import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import IO, Any

from charset_normalizer import from_bytes
from xopen import xopen

from ewasmi.errors import InputError, listing
from ewasmi.io.cells import is_data
from ewasmi.io.endings import ending
from ewasmi.io.files import require_file

MAX_LINE = 64_000_000
"""Characters. A line of a million sites at full precision has 20 million."""
HEAD_LINES = 200
HEAD_CHARACTERS = 8_000_000

Line = tuple[int, str]
Row = tuple[int, list[str]]

_DELIMITERS = "\t;|, "
_SECTION = re.compile(r'\s*"?\[([\w ]+)\]"?[\s,;]*$')
_REMARKS = ("# ", "##", "#\n", "```", "track name=", "track type=", "browser position ", "browser hide ")
_DATA_SECTIONS = {"data", "assay", "sample methylation profile"}
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_SAMPLED_BYTES = 2_000_000


class UnreadableError(InputError):
    """A file that is damaged or cut short, so that another copy may mend it."""


@contextmanager
def open_lines(path: Path) -> Iterator[tuple[Iterator[Line], IO[bytes]]]:
    """Yield the numbered lines, and the file on disk, whose position measures the progress."""
    require_file(path)
    try:
        # Each decompressor has errors of its own.
        with _unpacked(path) as (stream, _), readable(path, "text", Exception):
            start = stream.read(_SAMPLED_BYTES)
            while not start[-1:].isascii() and len(start) < 2 * _SAMPLED_BYTES and (more := stream.read(4)):
                start += more  # Up to the end of a character.
        fitting = from_bytes(start, cp_isolation=_ENCODINGS, threshold=10, preemptive_behaviour=False)
        found = max(fitting, key=lambda one: one.encoding == "utf_8", default=None)
        with _unpacked(path) as (stream, raw):
            text: Any = io.TextIOWrapper(stream, found.encoding if found else "utf-8")
            text._CHUNK_SIZE = 200_000  # Each read hands over the GIL, and the default is two lines' worth.
            yield _numbered(text, path), raw
    except PermissionError:
        raise InputError(f"{path} may not be read by this user. Change its permissions.") from None
    except csv.Error as error:
        raise InputError(
            f"{path} cannot be split into cells ({error}). Look for an unclosed quote."
        ) from None


@contextmanager
def _unpacked(path: Path) -> Iterator[tuple[Any, IO[bytes]]]:
    with (
        path.open("rb") as raw,
        _member(raw, path) if ending(path) == ".zip" else xopen(raw, "rb", threads=0) as stream,
    ):
        yield stream, raw


@contextmanager
def readable(path: Path, kind: str, *errors: type[Exception]) -> Iterator[None]:
    """Turn a library's complaint about a file into a message."""
    try:
        yield
    except InputError, MemoryError:
        raise
    except UnicodeDecodeError:
        raise UnreadableError(
            f"{path} changes its encoding part of the way down. Save it as UTF-8 (in Excel: 'CSV UTF-8')."
        ) from None
    except errors as error:
        raise UnreadableError(
            f"{path} cannot be read as {kind} ({error}). It may be cut short, or of another format "
            "than its name says: export or copy it again."
        ) from None


def _member(raw: IO[bytes], path: Path) -> IO[bytes]:
    with readable(path, "a zip archive", zipfile.BadZipFile, RuntimeError):
        archive = zipfile.ZipFile(raw)
        names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
        if len(names) != 1:
            raise InputError(f"{path} holds {len(names)} files ({listing(names)}). Unzip it and name one.")
        return archive.open(names[0])


def _numbered(text: IO[str], path: Path) -> Iterator[Line]:
    with readable(path, "text", Exception):
        for number, line in enumerate(iter(lambda: text.readline(MAX_LINE), ""), 1):
            if len(line) == MAX_LINE:
                raise InputError(f"{path}, line {number}: longer than the limit of {MAX_LINE:,} characters.")
            if "\0" in line:
                raise UnreadableError(f"{path} is not text. Save it as CSV, or give it its format's ending.")
            yield number, line.removeprefix("\N{BYTE ORDER MARK}")


def peek(lines: Iterator[Line]) -> tuple[list[Line], Iterator[Line]]:
    """The first lines, and an iterator that still begins with them."""
    head, size = [], 0
    for line in islice(lines, HEAD_LINES):
        head.append(line)
        size += min(len(line[1]), HEAD_CHARACTERS // 3)
        if size > HEAD_CHARACTERS:
            break
    return head, chain(head, lines)


def table_lines(lines: Iterator[Line]) -> Iterator[Line]:
    """Drop comments, code fences and, in a file of Illumina's with sections, all but the data."""
    head, lines = peek(lines)
    if head and head[0][1].startswith("Illumina Inc"):  # BeadStudio's settings follow.
        lines = dropwhile(lambda line: line[1].startswith("Illumina Inc") or " = " in line[1], lines)
    sections = {found[1].lower() for _, line in head if (found := _SECTION.match(line))}
    sectioned = bool(sections & {*_DATA_SECTIONS, "group methylation profile"})
    wanted = not sectioned
    for number, line in lines:
        if sectioned and (found := _SECTION.match(line)):
            if wanted:
                return
            wanted = found[1].lower() in _DATA_SECTIONS
        elif wanted and not line.startswith(_REMARKS):
            yield number, line


def split(lines: Iterable[Line], delimiter: str) -> Iterator[Row]:
    """The rows that hold anything, as stripped cells, each with the number of its first line."""
    numbers: list[int] = []

    def texts() -> Iterator[str]:
        for number, line in lines:
            numbers.append(number)
            yield line.replace("\t", " ").strip() + "\n" if delimiter == " " else line

    for cells in csv.reader(texts(), delimiter=delimiter, skipinitialspace=True):
        stripped = list(map(str.strip, cells))
        if any(stripped):
            yield numbers[0], stripped
        numbers.clear()


def find_delimiter(head: list[Line]) -> str:
    """The delimiter that gives the most rows the same number of cells. A space stands for any blanks."""
    # Quoted text is left out of the count, as it may hold any delimiter.
    bare = re.sub(r'"[^"]{0,5000}"', "x", "".join(line for _, line in head)).split("\n")
    bare = [line for line in bare if line.strip("\t;|, ")]

    def agreement(delimiter: str) -> int:
        widths = [len(line.split()) if delimiter == " " else line.count(delimiter) + 1 for line in bare]
        split_rows = [width for width in widths if width > 1]
        if 2 * len(split_rows) < len(widths) or not split_rows:
            return 0
        width, rows = Counter(split_rows).most_common(1)[0]
        # R leaves the row names' column out of the header.
        return rows + (width > 2 and widths[0] == width - 1)

    return max(_DELIMITERS, key=agreement)


@dataclass(frozen=True)
class Header:
    line: int
    names: list[str]
    """One for each column; empty where the file gives none."""


def find_header(rows: list[Row], source: str) -> Header:
    """Pass over title rows, which fill few of the table's columns, to the row of names."""
    if not rows:
        raise InputError(f"{source} holds no table. Export it again.")
    filled = [sum(map(bool, cells)) for _, cells in rows]
    width = sorted(filled)[len(filled) // 2]
    for at, (line, names) in enumerate(rows):
        below = [cells for _, cells in rows[at + 1 : at + 12]]
        names_follow = bool(below) and filled[at + 1] > filled[at] and not any(map(is_data, below[0]))
        data_follows = any(is_data(cell) for cells in below[1:] for cell in cells)
        lone_name = width == 2 and not names_follow and (not names[0] or len(names) == 1)
        if (2 * filled[at] > width or lone_name) and not (names_follow and data_follows and names[0]):
            # R leaves the row names' column out of the header.
            longer = [cells for cells in below if len(cells) == len(names) + 1]
            short = 2 * len(longer) > len(below) and any(cells[-1] for cells in longer)
            return Header(line, ["", *names] if short else names)
    raise InputError(f"{source} has no row of column names. Add one above the data.")
