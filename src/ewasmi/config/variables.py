"""The keys under each name in `variables`."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from ewasmi.config.base import OneOrMore, Section


def short_for(key: str) -> BeforeValidator:
    """Lets a section be given as the value of its main key."""
    return BeforeValidator(
        lambda given: given if isinstance(given, dict | Section) else {key: given}, json_schema_input_type=Any
    )


def _as_word(given: object) -> object:
    return ("yes" if given else "no") if isinstance(given, bool) else given


Level = Annotated[str, BeforeValidator(_as_word, json_schema_input_type=str | float | bool)]


class Condition(Section):
    """What a variable must be. A level, or a list of them, may be given alone."""

    levels: OneOrMore[Level] = Field(default=[])
    """Any of these categories."""
    min: float | None = None
    """At least this."""
    max: float | None = None
    """At most this."""


Conditions = dict[str, Annotated[Condition, short_for("levels")]]


class Fill(Section):
    """The value that a gap stands for."""

    value: Level
    """A number, or a level, which may be a new one."""
    where: Conditions = Field(default={})
    """Whose gaps are filled, as in `{smoker: no}`. By default, everyone's."""


class VariableSpec(Section):
    """What the user declares about one column of the sample table."""

    type: Literal["continuous", "binary", "ordinal", "nominal"] | None = None
    """Inferred where it is not given."""
    levels: list[str | bool] | None = None
    """The categories, reference first; in rising order for an ordinal variable."""
    missing: OneOrMore[str] = Field(default=[])
    """Codes that mean missing in this column, such as -9."""
    valid: OneOrMore[str] = Field(default=[])
    """Values that look like codes for missing and are real, such as an age of 99."""
    labels: dict[str | bool, str | bool] | None = None
    """A name for each code, such as `{0: never, 1: former}`. Without `levels`, their order is the levels'."""
    column: str | None = None
    """The variable's column, where its name in the table is another."""
    impute: bool | Literal["everywhere"] = True
    """`false` leaves out those who lack it. `everywhere` imputes it even in a group where nobody has it."""
    fill: Annotated[Fill, short_for("value")] | None = None
    """What a skipped question means, as in `{value: 0, where: {smoker: no}}`. Other gaps are imputed."""

    @model_validator(mode="after")
    def _consistent(self) -> VariableSpec:
        if self.type == "continuous" and (self.levels or self.labels):
            raise ValueError("a continuous variable has no levels or labels. Remove them, or change the type")
        return self
