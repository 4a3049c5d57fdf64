"""The config's JSON Schema: python -m ewasmi.config.schema > config/schema.yaml"""

from typing import Any

import yaml
from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from ewasmi.config.ewas import EwasConfig, ModelKeys
from ewasmi.config.longitudinal import LongitudinalConfig
from ewasmi.config.simulation import SimulationConfig

_KINDS = (EwasConfig, SimulationConfig, LongitudinalConfig)


class _AsTyped(GenerateJsonSchema):
    """Describes keys as users type them."""

    def str_schema(self, schema: Any) -> dict[str, Any]:
        """An editor takes the id 7 for a number, and the level no for false. To ewasmi they are text."""
        return super().str_schema(schema) | {"type": ["string", "number", "boolean"]}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def schema() -> dict[str, Any]:
    """A schema that accepts a config of any kind, and no unknown key."""
    _, found = models_json_schema(
        [(kind, "validation") for kind in (*_KINDS, ModelKeys)], schema_generator=_AsTyped
    )
    parts = found["$defs"]
    del parts["ModelKeys"]["required"]
    for kind in ("EwasConfig", "SimulationConfig"):  # The models may give `model` and `exposure`.
        parts[kind]["required"] = ["methylation", "samples"]
        model = {"anyOf": [{"type": ["string", "null"]}, {"$ref": "#/$defs/ModelKeys"}]}
        parts[kind]["properties"]["models"]["additionalProperties"] = model
    for kind in ("SimulationConfig", "LongitudinalConfig"):
        parts[kind]["required"].append("analysis")
    return {
        "$schema": GenerateJsonSchema.schema_dialect,
        "title": "A config of ewasmi",
        "anyOf": [{"$ref": f"#/$defs/{kind.__name__}"} for kind in _KINDS],
        "$defs": parts,
    }


def text() -> str:
    heading = "# Made by `python -m ewasmi.config.schema > config/schema.yaml`.\n"
    return heading + yaml.safe_dump(schema(), sort_keys=False, default_flow_style=None, width=120)


if __name__ == "__main__":
    print(text(), end="")
