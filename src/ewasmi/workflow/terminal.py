"""The display of `ewasmi run`: a progress bar, while Snakemake's own messages go to a file."""

import os
import sys
import tempfile
import threading
from pathlib import Path
from typing import ClassVar, Self

from tqdm import tqdm

_STDERR = 2


class Terminal:
    """While this is entered, the standard error of this process and of its jobs goes to a log."""

    active: ClassVar[Terminal | None] = None
    """The terminal that is entered, if any. Snakemake runs in this process, so the Snakefile can use it."""

    def __enter__(self) -> Self:
        self.log: Path | None = None
        """Where the log is kept, once jobs have started."""
        self.explained = False
        """Whether the person has been told how the run ended."""
        self._file = tempfile.TemporaryFile(buffering=0)
        self._screen = os.fdopen(os.dup(_STDERR), "w", errors="backslashreplace")
        os.dup2(self._file.fileno(), _STDERR)
        self._bar: tqdm | None = None
        self._ended = threading.Event()
        Terminal.active = self
        return self

    def __exit__(self, *_: object) -> None:
        self._close_bar()
        os.dup2(self._screen.fileno(), _STDERR)
        Terminal.active = None

    def start(self, log: Path) -> None:
        """Keep the log in this file from now on, and show the bar if the screen is a terminal."""
        log.parent.mkdir(exist_ok=True)
        with log.open("a", encoding="utf-8") as file:
            file.write(self.logged())
            os.dup2(file.fileno(), _STDERR)
        self.log = log
        if self._screen.isatty():
            form = "{desc:<32.32} {bar} {n:,}/{total_fmt} jobs, {elapsed}"
            self._bar = tqdm(total=1, file=self._screen, bar_format=form, leave=False, dynamic_ncols=True)
            threading.Thread(target=self._tick, args=[self._bar], daemon=True).start()

    def advance(self, done: int, total: int, doing: str) -> None:
        if self._bar is not None:
            self._bar.n, self._bar.total, self._bar.desc = done, max(total, done, 1), doing

    def say(self, text: str) -> None:
        """Close the bar, and print how the run ended."""
        self._close_bar()
        self.explained = True
        print(text, file=self._screen, flush=True)

    def logged(self) -> str:
        """Return all that has been written to the log so far."""
        sys.stderr.flush()
        self._file.seek(0)
        return (self.log.read_bytes() if self.log else self._file.read()).decode(errors="replace")

    def _tick(self, bar: tqdm) -> None:
        while not self._ended.wait(0.2):
            bar.refresh()

    def _close_bar(self) -> None:
        self._ended.set()
        if self._bar is not None:
            self._bar.close()
