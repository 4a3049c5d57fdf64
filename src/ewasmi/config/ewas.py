"""The keys of an EWAS."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    Field,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from ewasmi.config.analysis import Analysis, Count, Settings
from ewasmi.config.base import ConfigPath, OneOrMore, Section, validate
from ewasmi.config.inputs import MatrixOptions
from ewasmi.config.outputs import OutputOptions
from ewasmi.errors import InputError, listing


def _url_or_path(value: Any, handler: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
    if not isinstance(value, str | Path):
        raise ValueError(f"give a file's path, not {value!r}")
    return value if urlsplit(str(value)).netloc else handler(Path(value))


Source = Annotated[ConfigPath | str, WrapValidator(_url_or_path)]
"""A path, or a URL as text."""

_RESERVED = {"work", "logs", "bins"}


class Inputs(Section):
    """Where the data are, and where the results go."""

    methylation: Source
    """The matrix: a file, or a URL to download."""
    samples: OneOrMore[Source] = Field(min_length=1)
    """The sample table, or several to join by id."""
    sample_id: OneOrMore[str] = Field(default=["auto"])
    """The id column, or one for each table. `auto` takes the one that matches the matrix's names."""
    matrix: MatrixOptions = MatrixOptions()
    """How to read the matrix, where that is not plain from the file."""
    output: ConfigPath = Field(Path("results"), validate_default=True)
    """The folder for the results."""

    def sources(self) -> list[Path | str]:
        return list(dict.fromkeys([self.methylation, *self.samples]))


class EwasConfig(OutputOptions, Settings, Inputs):
    """An EWAS, or several on the same data."""

    analysis: Literal["ewas"] = "ewas"
    """Which kind of analysis the config describes: `ewas`, `simulation` or `longitudinal`."""
    bins_per_job: Count = "auto"
    """`auto` is one up to 100 bins; above that, enough to make a job's start a small share of it."""
    models: dict[str, dict[str, Any]] = Field(default={})
    """Named analyses, each with the keys in which it differs from the top level, or just its `model`."""
    strata: dict[str, OneOrMore[str]] = Field(default={})
    """Also run each analysis within these levels, such as `{sex: [female, male]}`."""

    @model_validator(mode="before")
    @classmethod
    def _short_forms(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        if given.get("strata") and not isinstance(given["strata"], dict):
            raise ValueError("strata: give each variable's levels, as in `strata: {sex: [female, male]}`")
        if not isinstance(given.get("models"), dict):
            return given
        models = {n: {"model": m} if isinstance(m, str) else m or {} for n, m in given["models"].items()}
        # The top level may leave out what every model gives.
        unneeded = [key for key in ("model", "exposure") if models and all(key in m for m in models.values())]
        return dict.fromkeys(unneeded, "") | given | {"models": models}

    def analyses(self) -> dict[str, Analysis]:
        """Each analysis, under its folder within the output: "" for a config's only one."""
        shared = self.model_dump(include=set(Settings.model_fields))
        strata = [(name, level) for name, levels in self.strata.items() for level in levels]
        found: list[tuple[str, Analysis]] = []
        for name, own in (self.models or {"all" if strata else "": {}}).items():
            variables = shared["variables"] | (own.get("variables") or {})
            settings = validate(Settings, shared | own | {"variables": variables}, f"models: {name}")
            for stratum in [None, *strata]:
                folder = "_".join(re.sub(r"[^A-Za-z0-9-]+", "_", part) for part in [name, *(stratum or ())])
                found.append((folder, Analysis(**dict(settings), stratum=stratum)))
        folders = [folder.lower() for folder, _ in found]
        if clashes := {folder for folder in folders if folders.count(folder) > 1 or folder in _RESERVED}:
            raise InputError(
                f"The folder {listing(sorted(clashes))} is taken. Rename the model or the level."
            )
        return dict(found)

    @model_validator(mode="after")
    def _models_are_valid(self, info: ValidationInfo) -> Self:
        for own in self.models.values():
            for key in ("exclude_samples", "exclude_sites"):
                if isinstance(own.get(key), str):
                    own[key] = str(((info.context or {}).get("folder", Path()) / own[key]).resolve())
        self.analyses()
        return self

    def input_files(self) -> list[Path]:
        """The files, other than `sources()`, that can change a result."""
        lists = [ids for one in self.analyses().values() for ids in (one.exclude_samples, one.exclude_sites)]
        return [ids for ids in lists if isinstance(ids, Path)]
