"""The keys of the longitudinal analysis."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, field_validator, model_validator

from ewasmi.config.base import ConfigPath, OneOrMore
from ewasmi.config.outputs import Sharing

Method = Literal["casewise", "propensity", "regression", "family"]
VisitRole = Literal[
    "id", "visit", "age", "sex", "sbp", "treated", "bmi", "height", "weight", "cohort", "family"
]
PedigreeRole = Literal["id", "father", "mother", "family", "mztwin"]
Schedule = Annotated[OneOrMore[PositiveFloat], Field(min_length=1)]

COMPLETE = "complete"


class LongitudinalConfig(Sharing):
    """Imputation of repeated blood pressure readings, and the heritability of their mean."""

    analysis: Literal["longitudinal"] = "longitudinal"
    """Selects this analysis."""
    visits: ConfigPath
    """One row a visit: id, visit, age, sex, sbp, treated, and bmi or height and weight; optional cohort."""
    pedigree: ConfigPath | None = None
    """One row a person: id, father, mother; optional family and mztwin. Heritability needs it."""
    complete_visits: ConfigPath | None = None
    """In a simulated study, the visits before any went missing. Adds a `complete` row to compare with."""
    columns: dict[VisitRole, str] = Field({})
    """The visit table's own column names, such as `{visit: PERIOD}`."""
    pedigree_columns: dict[PedigreeRole, str] = Field({})
    """The pedigree's own column names."""
    missing: OneOrMore[str] = Field([])
    """Codes that mean missing in the visit table's measurements, such as -9."""
    height_unit: Literal["cm", "m", "in"] = "cm"
    """The unit of the height column."""
    weight_unit: Literal["kg", "lb"] = "kg"
    """The unit of the weight column."""
    schedule: dict[str, Schedule] | Schedule | None = None
    """Years between visits, for all or by cohort; the last repeats. By default, each cohort's median gaps."""
    methods: OneOrMore[Method] = Field(["casewise", "propensity", "regression", "family"], min_length=1)
    """The ways to handle gaps, each reported in its own row."""
    min_visits: int = Field(3, ge=1)
    """People with fewer recorded pressures are left out."""
    age_window: tuple[float, float] = (35, 50)
    """The trait is the mean pressure between these ages, both included."""
    adjust_treated: bool = True
    """Whether to raise treated readings by Levy's adjustment."""
    likelihood: Literal["ml", "reml"] = "ml"
    """How the variance components are fitted. SOLAR uses `ml`."""
    imputations: int = Field(10, ge=2, le=1000)
    """The number of imputed data sets for each method."""
    seed: int = Field(1, ge=0)
    """The same seed gives the same results."""
    title: str | None = None
    """The report's heading."""
    output: ConfigPath = Field(Path("results"), validate_default=True)
    """The folder for the results."""

    @field_validator("methods")
    @classmethod
    def _once_each(cls, methods: list[Method]) -> list[Method]:
        return list(dict.fromkeys(methods))

    @model_validator(mode="after")
    def _window_rises(self) -> Self:
        if self.age_window[0] > self.age_window[1]:
            raise ValueError("age_window: give the lower age first, as in [35, 50]")
        return self

    def compared(self) -> list[str]:
        """The rows of the results: the complete data, if given, and each method."""
        return [COMPLETE] * (self.complete_visits is not None) + list(self.methods)

    def file_names(self) -> list[str]:
        """Every file that the analysis writes, relative to the output folder."""
        return [
            *["variance_components.tsv"] * (self.pedigree is not None),
            "trait_model.tsv",
            "missingness.tsv",
            *(
                f"private/{name}"
                for name in (
                    "traits.tsv.gz",
                    "trait_model.tsv",
                    "missingness.tsv",
                    "left_out.tsv",
                    "run.json",
                )
            ),
            *(f"private/imputed/{method}.tsv.gz" for method in self.methods),
            "report.html",
            "run.json",
        ]
