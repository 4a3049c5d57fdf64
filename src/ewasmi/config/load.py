"""Reading a config file."""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar

import yaml

from ewasmi.config.base import validate
from ewasmi.errors import InputError, suggestion

KINDS = {"ewas": "EwasConfig", "simulation": "SimulationConfig", "longitudinal": "LongitudinalConfig"}
MAX_BYTES = 20_000_000


class _Loader(yaml.SafeLoader):
    """Leaves values as text for their keys to type: YAML would make the id 007 a 7 and the level no false."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        first: [pair for pair in pairs if pair[0].endswith((":null", ":merge"))]
        for first, pairs in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node, seen = super().compose_mapping_node(anchor), set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(
                    problem=f"{key.value!r} is given twice", problem_mark=key.start_mark
                )
            seen.add(str(key.value))
        return node


def load_config(path: Path, overrides: Mapping[str, Any] | None = None) -> Any:
    """The validated config of any kind of analysis. `overrides` replace its top-level keys."""
    return build_config({**read_keys(path), **(overrides or {})}, str(path), path.absolute().parent)


def build_config(keys: Mapping[str, Any], source: str = "config", folder: Path = Path()) -> Any:
    """The config of the kind that the key `analysis` names."""
    kind = str(keys.get("analysis") or "ewas")
    if kind not in KINDS:
        raise InputError(f"{source}: analysis: there is no {kind!r}. {suggestion(kind, KINDS)}")
    return validate(getattr(import_module(f"ewasmi.config.{kind}"), KINDS[kind]), keys, source, folder)


def read_keys(path: Path) -> dict[str, Any]:
    """The keys of a config file, not yet validated."""
    if not path.is_file():
        raise InputError(f"{path} is not a file. Give the path of a config; `ewasmi init` writes one.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over {MAX_BYTES // 10**6} MB, too large for a config. Is it the data?")
    try:
        keys = yaml.load(path.read_text(encoding="utf-8-sig"), _Loader)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(
            f"{path}{line}: {error.problem}. Write each key once as `key: value`, use plain spaces "
            "(no tabs, and no non-breaking spaces from a pasted page), "
            "and put single quotes round a value that holds `: ` or a backslash."
        ) from None
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not YAML: {error}") from None
    if not isinstance(keys, dict):
        raise InputError(f"{path} holds no `key: value` lines. `ewasmi init` writes a config to start from.")
    return keys
