"""The keys of an EWAS."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    BeforeValidator,
    Field,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from ewasmi.config.analysis import Analysis, Count, Settings
from ewasmi.config.base import ConfigPath, OneOrMore, Section
from ewasmi.config.inputs import MatrixOptions
from ewasmi.config.models import (
    Models,
    check_count,
    check_folders,
    folder_name,
    merged,
    validate_models,
    with_optional_model,
)
from ewasmi.config.outputs import Exports, OutputOptions


def _url_or_path(value: Any, handler: ValidatorFunctionWrapHandler) -> Any:
    if not isinstance(value, str | Path):
        raise ValueError(f"give a file's path, not {value!r}")
    return value if urlsplit(str(value)).netloc else handler(Path(value))


Source = Annotated[ConfigPath | str, WrapValidator(_url_or_path)]
"""A path, or a URL as text."""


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


def _by_variable(given: Any) -> Any:
    if not isinstance(given, dict):
        raise ValueError("give each variable's levels, as in `strata: {sex: [female, male]}`")
    return given


Strata = Annotated[dict[str, OneOrMore[str]], BeforeValidator(_by_variable)]


class ModelKeys(Exports, Settings):
    """The keys that a model may have."""

    strata: Strata = Field(default={})


@dataclass(frozen=True)
class Part:
    """One analysis of a config."""

    name: str
    """The name of its model."""
    analysis: Analysis
    outputs: OutputOptions
    strata: list[tuple[str, str]]
    """The variable and the level of every stratum that its model has."""


class EwasConfig(OutputOptions, Settings, Inputs):
    """An EWAS, or several on the same data."""

    analysis: Literal["ewas"] = "ewas"
    """Which kind of analysis the config describes: `ewas`, `simulation` or `longitudinal`."""
    bins_per_job: Count = "auto"
    """The number of bins in a job. `auto` is one if there are at most 100 bins, and otherwise enough to make
    a job's start-up a small share of its time."""
    models: Models = Field(default={})
    """Named analyses, each with just its `model`, or with its own analysis keys, `strata` and `exports`.
    Its `exclude_samples` and `exclude_sites` add to the top level's, its `variables` merge with them key by
    key, and any other key replaces the top level's."""
    strata: Strata = Field(default={})
    """Also run each analysis within these levels, such as `{sex: [female, male]}`."""

    _optional_model = model_validator(mode="before")(with_optional_model)

    def parts(self) -> dict[str, Part]:
        """Return each analysis by its folder within the output, which is "" if the config has only one."""
        found: list[tuple[str, Part]] = []
        for name, own in (self.models or {"all" if self.strata else "": {}}).items():
            keys = merged(ModelKeys, self, name, own)
            strata = [(variable, level) for variable, levels in keys.strata.items() for level in levels]
            check_count(len(found) + len(strata) + 1)
            analysis = Analysis.model_construct(**{key: getattr(keys, key) for key in Settings.model_fields})
            outputs = OutputOptions.model_construct(
                **{key: getattr(keys, key, getattr(self, key)) for key in OutputOptions.model_fields}
            )
            for stratum in [None, *strata]:
                part = Part(name, analysis.model_copy(update={"stratum": stratum}), outputs, strata)
                found.append((folder_name(name, *(stratum or ())), part))
        check_folders([folder for folder, _ in found])
        return dict(found)

    def analyses(self) -> dict[str, Analysis]:
        """The settings of each of `parts()`."""
        return {folder: part.analysis for folder, part in self.parts().items()}

    @model_validator(mode="after")
    def _models_are_valid(self, info: ValidationInfo) -> Self:
        validate_models(ModelKeys, self, self.models, info)
        self.parts()
        return self
