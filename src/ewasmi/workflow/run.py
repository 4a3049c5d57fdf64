"""The names of a run's working files. Each name holds a key: a hash of all that the file depends on.

A change of input, setting or code therefore asks for files of other names, and no record need be kept of how
a file was made. A key covers an input's content and not its path, so it is the same in a copy of the project.
Names are relative to the output folder.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from ewasmi.config.load import build_config
from ewasmi.config.outputs import SUMMARY_FILE
from ewasmi.errors import InputError
from ewasmi.io.files import atomic, digest
from ewasmi.workflow import code
from ewasmi.workflow.checksums import Checksums

KEY = "[0-9a-f]{16}"
CHANGED = "An input or the code changed during the run. Run the same command again."


def download_name(url: str) -> str:
    """Return the name under which a URL is saved. It keeps the URL's ending, which gives the format."""
    return f"work/download-{digest(url)}/" + re.sub(r"[^\w.-]", "_", "file-" + Path(urlsplit(url).path).name)


def local_path(config: Any, source: Path | str) -> Path:
    """Return the path of an input: the path itself, or the place to which its URL is downloaded."""
    return source if isinstance(source, Path) else config.output / download_name(source)


def keys_in(name: object) -> set[str]:
    """Return the keys that appear in the text of a name, or of a list of names."""
    return set(re.findall(KEY, str(name)))


class Run:
    """A config's analyses, and the names of their files.

    An analysis is known by its folder within the output, which is "" if it is the only one.
    """

    def __init__(self, config: Any) -> None:
        self.config = config
        self.output: Path = config.output
        self.checksum = Checksums(self.output / "work/.ewasmi-checksums")
        self.sources = config.sources() if hasattr(config, "sources") else []
        self.downloads = {download_name(url): url for url in self.sources if isinstance(url, str)}

    @classmethod
    @contextmanager
    def making(cls, settings: Mapping[str, Any], path: Path) -> Iterator[tuple[Self, Path]]:
        """Yield a job's run, and a temporary path that is renamed to `path` when the job ends.

        Stop if the key in `path` does not fit the inputs and the code, either before the job or after it.
        """

        def confirmed() -> Any:
            run = new_run(config)
            if not keys_in(path.parts[-2:]) <= run.keys():
                raise InputError(CHANGED)
            return run

        config = build_config(settings)
        with atomic(path) as temporary:
            yield confirmed(), temporary
            confirmed()

    @cached_property
    def settings(self) -> dict[str, Any]:
        """The config as plain values, to hand to a job."""
        return self.config.model_dump(mode="json")

    @cached_property
    def resolved(self) -> dict[str, dict[str, Any]]:
        """Each analysis's settings, by its folder, with every default filled in."""
        return {"": self.config.model_dump()}

    @cached_property
    def code(self) -> str:
        return code.code_key(code.ANALYSES)

    def key(self, *parts: object) -> str:
        """Return a key of these parts, the matrix, the sample tables and the analyses' code."""
        reading = [self.store, self.config.sample_id] if self.sources else []
        return digest(reading, self.code, self._contents([self.sources, parts]))

    @cached_property
    def store(self) -> str:
        """The name of the imported matrix."""
        matrix = self._contents([self.config.methylation, self.config.matrix.model_dump()])
        return f"work/store-{digest(matrix, code.code_key(code.READERS))}.h5"

    @cached_property
    def plans(self) -> dict[str, str]:
        """The name of each analysis's first file. Once they all exist, the inputs are known to be valid."""
        return {}

    @cached_property
    def disclosure(self) -> str:
        """The name of the file that says which counts may be shown.

        It depends on every analysis, since one's counts can be subtracted from another's.
        """
        return f"work/disclosure-{digest(self.plans, self.config.min_cell, self._all_code)}.h5"

    @cached_property
    def done(self) -> dict[str, str]:
        """The name of the archive of each analysis's finished results, by its folder."""
        return {
            folder: f"work/done-{self.key(folder, keys, self.disclosure)}.tar"
            for folder, keys in self.resolved.items()
        }

    @cached_property
    def whole_key(self) -> str:
        """A key of the whole set of results."""
        return digest(self.done)

    @property
    def published(self) -> str:
        """The name of an empty file, which marks this set of results as the one in the output folder."""
        return f"work/published-{self.whole_key}"

    def sealed(self) -> list[str]:
        """Return the names, or glob patterns, of the working files that end in a CRC-32, except the bins'."""
        return [*self.plans.values(), self.disclosure, *self.done.values()]

    def keys(self) -> set[str]:
        """Return the keys of all the working files except the bins'."""
        store = [self.store] if self.sources else []
        return keys_in([*self.downloads, *store, *self.sealed(), self.published])

    def file_names(self) -> list[str]:
        """Return the name of every result that the run may write."""
        return [str(Path(folder, name)) for folder in self.resolved for name in self.config.file_names()]

    def inputs(self, folder: str) -> dict[str, Path | str]:
        """Return each file or URL that an analysis reads, by setting: `samples`, `samples 2` and so on."""
        found: dict[str, Path | str] = {}
        for key, value in self.resolved[folder].items():
            values = value if isinstance(value, list) else [value]
            files = [one for one in values if isinstance(one, Path) or key in ("methylation", "samples")]
            found |= {f"{key} {at}" if at > 1 else key: file for at, file in enumerate(files, 1)}
        del found["output"]
        return found

    def provenance(self, folder: str) -> dict[str, Any]:
        """Return the first entries of an analysis's `run.json`: settings, versions and input checksums."""
        from ewasmi.io.results import versions

        files = {key: local_path(self.config, source) for key, source in self.inputs(folder).items()}
        inputs = {key: self.checksum(path) for key, path in files.items()}
        return {"config": self.resolved[folder], "versions": versions(), "inputs": inputs}

    @cached_property
    def _all_code(self) -> str:
        return code.code_key(code.EVERYTHING)

    def _contents(self, value: Any) -> Any:
        """Return a nested value with each input's path replaced by its checksum and its endings."""
        if isinstance(value, Path):
            return None if value == self.output else [self.checksum(value), value.suffixes]
        if isinstance(value, Mapping):
            return [[key, self._contents(item)] for key, item in value.items()]
        return list(map(self._contents, value)) if isinstance(value, list | tuple) else value


class EwasRun(Run):
    @cached_property
    def parts(self) -> dict[str, Any]:
        """The analysis and the output options of each model and stratum, by its folder."""
        return self.config.parts()

    @cached_property
    def resolved(self) -> dict[str, dict[str, Any]]:
        shared = self.config.model_dump(exclude={"models", "strata", "bins_per_job"})
        return {
            folder: shared | part.outputs.model_dump() | part.analysis.model_dump()
            for folder, part in self.parts.items()
        }

    @cached_property
    def plans(self) -> dict[str, str]:
        pooling = {"alpha", "joint_test"}
        return {
            folder: f"work/plan-{self.key(folder, part.analysis.model_dump(exclude=pooling))}.h5"
            for folder, part in self.parts.items()
        }

    @cached_property
    def done(self) -> dict[str, str]:
        return {
            folder: f"work/done-{self.key(folder, self.parts[folder].name, keys, self.disclosure)}.tar"
            for folder, keys in self.resolved.items()
        }

    def file_names(self) -> list[str]:
        parts = self.parts.items()
        names = [str(Path(folder, name)) for folder, part in parts for name in part.outputs.file_names()]
        return [SUMMARY_FILE, *names]


class SimulationRun(Run):
    @cached_property
    def studies(self) -> dict[str, Any]:
        return self.config.studies()

    @cached_property
    def resolved(self) -> dict[str, dict[str, Any]]:
        return {folder: study.model_dump(exclude={"models"}) for folder, study in self.studies.items()}

    @cached_property
    def plans(self) -> dict[str, str]:
        return {folder: f"work/study-{self.key(folder, keys)}.h5" for folder, keys in self.resolved.items()}

    @cached_property
    def rows(self) -> dict[str, dict[str, Any]]:
        """Each study's rows by their keys, where a row is one mechanism with one method.

        A key covers only what decides the row's results, so a study with more rows reuses the earlier ones.
        """
        found = {}
        for folder, study in self.studies.items():
            shared = [
                folder,
                study.model_dump(include={"drop_incomplete", "reduce_to", "null_sites", "truth"}),
            ]
            found[folder] = {
                self.key(shared, row[0] and row[0].model_dump(), study.settings(row[1]).model_dump()): row
                for row in study.rows()
            }
        return found

    @cached_property
    def illustration(self) -> list[str]:
        """A list with the name of the illustration's file, or an empty list if the config asks for none."""
        key = self.key(self.config.seed, self.config.illustration_repeats)
        return [f"work/illustration-{key}.h5"] * bool(self.config.illustration_repeats)

    def sealed(self) -> list[str]:
        repeats = [f"work/repeats-{key}/[0-9]*-[0-9]*.h5" for rows in self.rows.values() for key in rows]
        return [*super().sealed(), *self.illustration, *repeats]


class LongitudinalRun(Run):
    @cached_property
    def plans(self) -> dict[str, str]:
        """The name of the archive of each method's tables, by method."""
        keys = self.config.model_dump(exclude={"methods", "title", "min_cell"})
        return {method: f"work/method-{self.key(method, keys)}.tar" for method in self.config.compared()}


def new_run(config: Any) -> Run:
    """Return the run of a config, with the same keys that its jobs will compute.

    A job gets the config as plain values and validates it again, which turns a default of 0 into 0.0. That
    would change a key, so the same is done here.
    """
    kind = {"ewas": EwasRun, "simulation": SimulationRun, "longitudinal": LongitudinalRun}[config.analysis]
    return kind(build_config(config.model_dump(mode="json")))
