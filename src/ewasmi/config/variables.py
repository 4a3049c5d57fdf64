"""The keys under each name in `variables`."""

from typing import Literal

from pydantic import Field, model_validator

from ewasmi.config.base import OneOrMore, Section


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

    @model_validator(mode="after")
    def _consistent(self) -> VariableSpec:
        if self.type == "continuous" and (self.levels or self.labels):
            raise ValueError("a continuous variable has no levels or labels. Remove them, or change the type")
        return self
