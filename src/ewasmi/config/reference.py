"""The config's reference page: python -m ewasmi.config.reference > docs/config.md"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import yaml

from ewasmi.config.analysis import Settings
from ewasmi.config.base import Section
from ewasmi.config.ewas import EwasConfig, Inputs
from ewasmi.config.exclusions import Exclusions, Manifest
from ewasmi.config.inputs import MatrixOptions
from ewasmi.config.longitudinal import LongitudinalConfig
from ewasmi.config.outputs import Exports, OutputOptions, Sharing
from ewasmi.config.simulation import SimulationConfig
from ewasmi.config.variables import VariableSpec

_INTRODUCTION = """\
# Config reference

A config is a YAML file; `ewasmi init` writes one to start from. Paths are taken from the config's folder.
An unknown or repeated key is an error, and a key left empty takes its default.
`ewasmi run CONFIG --config seed=2` replaces a top-level key for one run.

An editor can complete and check the keys with `config/schema.yaml`. That file and this page are
[generated from the code](development.md). "The paper's methods" are [those of Mills et al.](paper_methods.md)
"""
_SECTIONS: dict[str, type[Section]] = {
    "Inputs": Inputs,
    "Under `matrix`": MatrixOptions,
    "The analysis": Settings,
    "Exclusions": Exclusions,
    "Under each name in `variables`": VariableSpec,
    "The manifest": Manifest,
    "Exports": Exports,
    "The report": OutputOptions,
    "Files that are sent, in every kind of analysis": Sharing,
    "Jobs, models and strata": EwasConfig,
    "`analysis: simulation`, beside the inputs' and the analysis's keys": SimulationConfig,
    "`analysis: longitudinal`": LongitudinalConfig,
}


def page() -> str:
    return "\n".join([_INTRODUCTION, *(line for one in _SECTIONS.items() for line in _section(*one))])


def _section(title: str, kind: type[Section]) -> Iterator[str]:
    yield f"## {title}\n\n| Key | Default | Meaning |\n|---|---|---|"
    for name, field in kind.model_fields.items():
        if name in kind.__annotations__:
            default = "required" if field.is_required() else _shown(field.default)
            choices = [f"`{choice}`" for choice in _choices(field.annotation)]
            listed = f" Choices: {', '.join(choices)}." if len(choices) > 1 else ""
            yield f"| `{name}` | {default} | {' '.join((field.description or '').split())}{listed} |"
    yield ""


def _shown(default: Any) -> str:
    if default is None or isinstance(default, Section) or default in ([], {}):
        return ""
    plain = str(default) if isinstance(default, Path) else default
    return f"`{yaml.safe_dump([plain], default_flow_style=True).strip()[1:-1]}`"


def _choices(annotation: Any) -> list[str]:
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for inner in get_args(annotation) for choice in _choices(inner)]


if __name__ == "__main__":
    print(page(), end="")
