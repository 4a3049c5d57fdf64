"""What every config shares: strict keys, paths relative to the config file, and readable errors."""

import reprlib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    GetJsonSchemaHandler,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from ewasmi.errors import InputError, suggestion

_MOST_PROBLEMS = 10


def resolve(path: Path, info: ValidationInfo) -> Path:
    """The absolute path, taken from the config's folder."""
    try:
        return ((info.context or {}).get("folder", Path()) / path.expanduser()).resolve()
    except RuntimeError:
        raise ValueError(f"there is no home folder {path.parts[0]!r}. Give the whole path") from None


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


ConfigPath = Annotated[Path, AfterValidator(resolve)]


class _OrOne:
    """Tells the schema that a list's only item may be given alone."""

    def __get_pydantic_json_schema__(self, core: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        many = handler(core)
        return {"anyOf": [many, many["items"]]}


type OneOrMore[T] = Annotated[list[T], _OrOne(), BeforeValidator(_as_list)]


class Section(BaseModel):
    """A group of keys. A field's docstring is its entry in the reference page."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        for key in given:
            if key not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}. {suggestion(str(key), cls.model_fields)}")
        # A key left empty takes its default.
        return {key: value for key, value in given.items() if value is not None}


def validate[S: Section](kind: type[S], given: Mapping[str, Any], source: str, folder: Path = Path()) -> S:
    """Build a section from the user's keys, or say what is wrong with each."""
    try:
        return kind.model_validate(given, context={"folder": folder})
    except ValidationError as error:
        lines = []
        for problem in error.errors()[:_MOST_PROBLEMS]:
            message = problem["msg"].removeprefix("Value error, ")
            if problem["type"] == "missing":
                message = "this key is required"
            elif problem["type"] != "value_error":
                message += f", not {reprlib.repr(problem['input'])}"
            lines.append(": ".join(filter(None, [source, ".".join(map(str, problem["loc"])), message])))
        raise InputError("\n".join(lines)) from None
