"""The names of a run's working files. Each holds a key of all that the file depends on.

A change of input, setting or code thus asks for files of other names, and no record need be kept of how a
file was made. Names are relative to the output folder, where the jobs run.
"""

import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from ewasmi.config.load import build_config
from ewasmi.errors import InputError
from ewasmi.io.files import digest
from ewasmi.workflow import code
from ewasmi.workflow.checksums import Checksums


def download_name(url: str) -> str:
    """Where a URL is saved. It keeps its ending, which gives its format."""
    return f"work/download-{digest(url)}/" + re.sub(r"[^\w.-]", "_", "file-" + Path(urlsplit(url).path).name)


def local_path(config: Any, source: Path | str) -> Path:
    return source if isinstance(source, Path) else config.output / download_name(source)


class Run:
    def __init__(self, config: Any) -> None:
        self.config = config
        self.checksum = Checksums(config.output / "work/checksums.json")
        self.keys: set[str] = set()
        """Those given out. A working file with any other key is stale."""
        self.sources = config.sources() if hasattr(config, "sources") else []
        self.downloads = {download_name(url): url for url in self.sources if isinstance(url, str)}
        self.keys.update(map(digest, self.downloads.values()))

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> Self:
        return cls(build_config(settings))

    @cached_property
    def settings(self) -> dict[str, Any]:
        """The config as plain values, to hand to a job."""
        return self.config.model_dump(mode="json")

    @cached_property
    def code(self) -> str:
        return code.code_key(code.ANALYSES)

    def key(self, *parts: object) -> str:
        """A key of the data, the analyses' code and these parts."""
        reading = [self.store, self.config.sample_id] if self.sources else []
        contents = list(map(self._content, [*self.sources, *self.config.input_files()]))
        return self._issue(reading, contents, self.code, parts)

    @cached_property
    def whole_key(self) -> str:
        """A key of the data, the whole config and all the code."""
        return self.key(self.settings, code.code_key(code.EVERYTHING))

    @cached_property
    def store(self) -> str:
        matrix, options = self._content(self.config.methylation), self.config.matrix.model_dump()
        return f"work/store-{self._issue(matrix, options, code.code_key(code.READERS))}.h5"

    @cached_property
    def stamps(self) -> dict[str, list[str]]:
        """Each file that marks finished results, with the files of those results."""
        return {f"work/done-{self.whole_key}": self.file_names()}

    def file_names(self) -> list[str]:
        return self.config.file_names()

    def confirm(self, path: Path, name: str) -> None:
        """Take back a file whose key no longer fits what it was made from."""
        if path != Path(name):
            path.unlink(missing_ok=True)
            raise InputError("An input or the code changed during the run. Run the same command again.")

    def _content(self, source: Path | str) -> object:
        return [self.checksum(source), source.suffixes] if isinstance(source, Path) else source

    def _issue(self, *parts: object) -> str:
        self.keys.add(key := digest(*parts))
        return key


class EwasRun(Run):
    """Each analysis has its own plan, bins and stamp, and is known by its folder: "" for an only one."""

    @cached_property
    def analyses(self) -> dict[str, Any]:
        return self.config.analyses()

    @cached_property
    def plans(self) -> dict[str, str]:
        pooling = {"alpha", "joint_test"}
        return {
            folder: f"work/plan-{self.key(folder, analysis.model_dump(exclude=pooling))}.h5"
            for folder, analysis in self.analyses.items()
        }

    @cached_property
    def done(self) -> dict[str, str]:
        config, everything = self.config, code.code_key(code.EVERYTHING)
        shown = [self.checksum(path) for path in (config.manifest, config.published_hits) if path]
        return {
            folder: f"work/done-{self._issue(plan, self.resolved(folder), shown, everything)}"
            for folder, plan in self.plans.items()
        }

    @cached_property
    def stamps(self) -> dict[str, list[str]]:
        return {stamp: self._results(folder) for folder, stamp in self.done.items()}

    def file_names(self) -> list[str]:
        return [name for folder in self.analyses for name in self._results(folder)]

    def _results(self, folder: str) -> list[str]:
        return [str(Path(folder, name)) for name in self.config.file_names()]

    def resolved(self, folder: str) -> dict[str, Any]:
        """The keys of one analysis, with every default filled in."""
        shared = self.config.model_dump(mode="json", exclude={"models", "strata", "bins_per_job"})
        return shared | self.analyses[folder].model_dump(mode="json")
