"""The keys of a simulation study."""

from itertools import product
from typing import Annotated, Literal, Self

from pydantic import Field, ValidationInfo, model_validator

from ewasmi.config.analysis import BINNED, UNIMPUTED, Analysis, Count, Imputer, Method, Settings
from ewasmi.config.base import ConfigPath, OneOrMore, Section, validate
from ewasmi.config.ewas import Inputs
from ewasmi.config.models import (
    Models,
    check_folders,
    folder_name,
    merged,
    validate_models,
    with_optional_model,
    without_idle,
)
from ewasmi.config.outputs import Sharing
from ewasmi.config.variables import Conditions, short_for
from ewasmi.errors import listing, suggestion

OBSERVED = "observed"
BUILT_IN = ("MM1", "MM2", "MCAR", OBSERVED)
NO_MECHANISM, COMPLETE_DATA = "none", "complete_data"
MOST_ROWS = 200

Chance = Annotated[float, Field(ge=0, le=1)]


class Group(Section):
    """Samples with a chance of their own."""

    where: Conditions = Field(min_length=1)
    """All of these hold, as in `{sex: male, age: {min: 57}}`."""
    chance: Chance
    """Their chance of losing a value."""


class Mechanism(Section):
    """A rule that makes values missing. `MM1`, `MM2`, `MCAR` and `observed` may be given by name alone."""

    name: str = Field(min_length=1, max_length=60)
    """Its name in the results."""
    mask: OneOrMore[str] = Field(default=[])
    """The variables that lose values: by default the exposure, or under `observed` all that have gaps."""
    chance: Chance | None = None
    """The chance of losing a value, for a sample in none of the groups."""
    groups: OneOrMore[Group] = Field(default=[])
    """A sample takes the chance of the first group that it is in."""
    log_odds: dict[str, float | dict[str, float]] = Field(default={})
    """Added for each SD of a variable, or for a level, as in `{age: 0.5, smoking: {current: 1}}`."""
    site_log_odds: dict[str, float] = Field(default={})
    """Added for each SD of a site's methylation, as in `{cg05575921: -1.5}`."""

    @model_validator(mode="after")
    def _built_in_or_own(self) -> Self:
        own = self.chance is not None or self.groups or self.log_odds or self.site_log_odds
        if self.name == NO_MECHANISM or (own and self.name in BUILT_IN):
            raise ValueError(f"the name {self.name!r} is taken. Give your own rule another")
        if self.name not in BUILT_IN and self.chance is None:
            remedy = "" if own else f" {suggestion(self.name, BUILT_IN)}"
            raise ValueError(f"{self.name!r} is not built in, so it needs a `chance`.{remedy}")
        return self


class Compared(Section):
    """A method to compare. Its name may be given alone."""

    method: Method
    """As in an EWAS."""
    imputer: Imputer | None = None
    """For this method, in place of `imputers`."""
    bin_size: Count | None = None
    """For this method, in place of `bin_sizes`."""

    @property
    def label(self) -> str:
        return " ".join(str(part) for part in (self.method, self.bin_size, self.imputer) if part)


Row = tuple[Mechanism | None, Compared]
"""One row of the results. The complete data's has no mechanism."""


class SimulationConfig(Sharing, Settings, Inputs):
    """A comparison of methods on a complete data set, whose values are masked again and again."""

    analysis: Literal["simulation"] = "simulation"
    """Selects this analysis."""
    models: Models = Field(default={})
    """As in an EWAS: each model is studied on its own, in a folder of its name."""
    methods: OneOrMore[Annotated[Compared, short_for("method")]] = Field(default=[])
    """The methods to compare. By default, `complete_case` and `method`."""
    imputers: OneOrMore[Imputer] = Field(default=[])
    """In place of `imputer`: each method that imputes is run with each."""
    bin_sizes: OneOrMore[Count] = Field(default=[])
    """In place of `bin_size`: each method that has bins is run with each."""
    mechanisms: OneOrMore[Annotated[Mechanism, short_for("name")]] = Field(
        default=["MM1", "MM2"], min_length=1, validate_default=True
    )
    """The ways in which values go missing."""
    repeats: int = Field(10, ge=1, le=100_000)
    """The masks drawn for each mechanism. Every method sees the same ones."""
    drop_incomplete: bool = False
    """Whether to make the data complete, by leaving out the samples that lack a variable of the model."""
    reduce_to: int | None = Field(None, ge=1)
    """Study only this many sites: the complete data's hits and random others. The threshold stays that of the
    whole matrix."""
    null_sites: int = Field(2000, ge=0, le=100_000)
    """Copies of random sites to add, shuffled across samples anew in each repeat."""
    truth: ConfigPath | None = None
    """A table of true effects on the matrix's own scale: `site`, and a column for each exposure term."""
    illustration_repeats: int = Field(0, ge=0, le=10_000)
    """Repeats of the paper's small example, in which outcomes are left out of the imputation model."""
    title: str | None = None
    """The report's heading."""

    _optional_model = model_validator(mode="before")(with_optional_model)

    @model_validator(mode="after")
    def _models_are_valid(self, info: ValidationInfo) -> Self:
        validate_models(Settings, self, self.models, info)
        check_folders([folder_name(name) for name in self.models or [""]])
        for study in self.studies().values():
            study._check()
        return self

    def studies(self) -> dict[str, Self]:
        """Return each model's study by its folder within the output, which is "" if there is only one."""
        found = {}
        for name, own in self.models.items():
            settings = merged(Settings, self, name, own)
            keys = {key: getattr(settings, key) for key in own}
            found[folder_name(name)] = self.model_copy(update=keys | {"models": {}})
        return found or {"": self}

    def _check(self) -> None:
        names = [mechanism.name for mechanism in self.mechanisms]
        if repeated := sorted({name for name in names if names.count(name) > 1}):
            raise ValueError(f"mechanisms: {listing(repeated)} is given twice. Name each once")
        if (rows := len(names) * len(self.compared())) > MOST_ROWS:
            raise ValueError(f"the study has {rows:,} combinations, and the limit is {MOST_ROWS}. Divide it")
        if self.truth and self.scale == "m_value":
            raise ValueError("truth: effects on betas are not those on M-values. Give a matrix of M-values")
        for compared in self.compared():
            self.settings(compared)

    def compared(self) -> list[Compared]:
        """Each method with each imputer and bin size that it can use."""
        found = []
        for one in self.methods or [Compared(method="complete_case"), Compared(method=self.method)]:
            imputers = [one.imputer] if one.imputer else self.imputers or [self.imputer]
            sizes = [one.bin_size] if one.bin_size else self.bin_sizes or [self.bin_size]
            found += [
                Compared(
                    method=one.method,
                    imputer=None
                    if one.method in UNIMPUTED
                    else "bayesian"
                    if one.method == "score_bins" and not one.imputer
                    else imputer,
                    bin_size=size if one.method in BINNED else None,
                )
                for imputer, size in product(imputers, sizes)
            ]
        return list(dict.fromkeys(found))

    def rows(self) -> list[Row]:
        """The complete data, and then every mechanism with every method."""
        return [(None, Compared(method="complete_case")), *product(self.mechanisms, self.compared())]

    def repeats_of(self, row: Row) -> int:
        """Return how many repeats a row needs. Without null sites, the complete data need only one."""
        return self.repeats if row[0] or self.null_sites else 1

    def settings(self, compared: Compared | None = None) -> Analysis:
        """The keys of one method's analyses; by default, those of the complete data."""
        compared = compared or Compared(method="complete_case")
        keys = self.model_dump(include=set(Settings.model_fields)) | compared.model_dump()
        return validate(Analysis, without_idle(keys), "methods")

    def file_names(self) -> list[str]:
        """Every file that the study writes, relative to the output folder."""
        return [
            "performance.tsv",
            "bias.tsv",
            *["calibration.tsv"] * bool(self.truth or self.null_sites),
            *["illustration.tsv"] * bool(self.illustration_repeats),
            "report.html",
            "run.json",
            "private/run.json",
            "private/left_out.tsv",
        ]
