"""The keys of an EWAS."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    Field,
    PositiveInt,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from ewasmi.config.base import ConfigPath, OneOrMore, Section, validate
from ewasmi.config.inputs import MatrixOptions, VariableSpec
from ewasmi.config.outputs import OutputOptions
from ewasmi.errors import InputError, listing

Method = Literal[
    "score_bins", "complete_case", "separate", "random_bins", "naive", "wu", "wu_bins", "pca", "ipw"
]
Imputer = Literal["bayesian", "polyreg"]


def _auto_or_count(value: Any, handler: ValidatorFunctionWrapHandler) -> Any:
    try:
        return handler(value)
    except ValueError:
        raise ValueError(f"give auto or a whole number of at least 1, not {value!r}") from None


def _url_or_path(value: Any, handler: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
    if not isinstance(value, str | Path):
        raise ValueError(f"give a file's path, not {value!r}")
    return value if urlsplit(str(value)).netloc else handler(Path(value))


Count = Annotated[Literal["auto"] | PositiveInt, WrapValidator(_auto_or_count)]
Source = Annotated[ConfigPath | str, WrapValidator(_url_or_path)]
"""A path, or a URL as text."""
Ids = list[str] | ConfigPath

_RESERVED = {"work", "logs", "bins"}


class Settings(Section):
    """One analysis. These are also the keywords of `ewasmi.analyse`."""

    model: str
    """The right-hand side of each site's regression, such as `age + sex + smoking`."""
    exposure: str
    """The variable that is tested."""
    variables: dict[str, VariableSpec] = Field(default={})
    """Types, levels and missing codes, for the variables whose values do not show them."""
    auxiliary: OneOrMore[str] = Field(default=[])
    """Variables that help to impute and are not in the model."""
    method: Method = "score_bins"
    """Which sites are in each imputation model."""
    imputer: Imputer = "bayesian"
    """`polyreg` gives the paper's draws, whose p-values are too small."""
    imputations: int = Field(100, ge=2, le=1000)
    """The number of imputed data sets."""
    bin_size: Count = "auto"
    """Sites in a bin. `auto` is a tenth of the samples, at most 150, and less if few are observed."""
    thinning: Count = "auto"
    """Sweeps of the chained equations for each data set kept. `auto` measures how fast they mix."""
    selection_alpha: float = Field(0.05, gt=0, le=1)
    """The family-wise level of the complete-case hits that `naive`, `wu` and `wu_bins` select from."""
    delta: dict[str, float | dict[str, float]] = Field(default={})
    """A shift of a variable's imputed mean or log-odds, such as `{bmi: 2, smoking: {current: 0.7}}`."""
    scale: Literal["as_given", "standardised", "m_value"] = "as_given"
    """The outcome's scale. `standardised` gives a site mean 0 and SD 1; `m_value` takes betas to logits."""
    outliers: Literal["keep", "iqr", "winsorise"] = "keep"
    """`iqr` sets values more than 3 interquartile ranges outside a site's quartiles missing."""
    winsorise_fraction: float = Field(0.005, gt=0, lt=0.5)
    """With `outliers: winsorise`, the share of each tail that is drawn in."""
    regression: Literal["least_squares", "sandwich", "robust"] = "least_squares"
    """`sandwich` is least squares with sandwich errors; `robust` is Huber's regression with HC0 errors."""
    sandwich: Literal["HC0", "HC1", "HC2", "HC3"] = "HC3"
    """The errors of `regression: sandwich` and of `method: ipw`."""
    principal_components: int = Field(0, ge=0, le=100)
    """Principal components of methylation to add to the model."""
    exclude_samples: Ids = Field(default=[])
    """A list of ids, or a file of them."""
    exclude_sites: Ids = Field(default=[])
    """A list of ids, or a file of them. They keep their rows in the results, with a note."""
    joint_test: Literal["auto", "wald", "D1", "D2"] = "auto"
    """`auto` is `wald` with at least 25 imputations for each exposure term, and otherwise `D1`."""
    alpha: float = Field(0.05, gt=0, le=1)
    """The family-wise error rate."""
    bonferroni_tests: Count = "auto"
    """`auto` is the sites tested; 482739 gives a subset the whole array's threshold."""
    seed: int = Field(1, ge=0)
    """The same seed gives the same results."""

    @model_validator(mode="after")
    def _compatible(self) -> Self:
        if self.method == "ipw" and self.regression == "robust":
            raise ValueError("`method: ipw` is weighted least squares. Choose another method or `regression`")
        if self.delta and self.method in ("ipw", "complete_case"):
            raise ValueError(f"`delta` shifts imputed values, and `method: {self.method}` imputes none")
        return self


class Analysis(Settings):
    """One of a config's analyses."""

    stratum: tuple[str, str] | None = None
    """The variable and the level that its samples have."""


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
