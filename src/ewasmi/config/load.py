"""Reading a config file."""

from collections.abc import Iterable, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar

import yaml

from ewasmi.config.base import validate
from ewasmi.errors import InputError, suggestion

KINDS = {"ewas": "EwasConfig", "simulation": "SimulationConfig", "longitudinal": "LongitudinalConfig"}
MAX_BYTES = 20_000_000
MAX_DEPTH = 30
MAX_VALUES = 2_000_000


class _Loader(yaml.SafeLoader):
    """Leaves values as text for their keys to type: YAML would make the id 007 a 7 and the level no false."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        first: [pair for pair in pairs if pair[0].endswith((":null", ":merge"))]
        for first, pairs in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._depth = self._values = 0
        self._sizes: dict[yaml.Node, int] = {}

    def compose_node(self, parent: Any, index: Any) -> Any:
        """Count an alias as all the values that it stands for, since a few lines can mean billions."""
        alias, before, mark = self.check_event(yaml.AliasEvent), self._values, self.peek_event().start_mark
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise InputError(
                f"line {mark.line + 1}: brackets are nested over {MAX_DEPTH} deep. Flatten them."
            )
        node: Any = super().compose_node(parent, index)
        self._depth -= 1
        self._values += self._sizes.get(node, MAX_VALUES) if alias else 1
        self._sizes.setdefault(node, self._values - before)
        if self._values > MAX_VALUES:
            raise InputError(
                f"line {mark.line + 1}: the config stands for over {MAX_VALUES:,} values. "
                "Remove its nested aliases, and put long lists in files."
            )
        return node

    def fetch_flow_collection_start(self, TokenClass: Any) -> None:
        if self.flow_level > MAX_DEPTH:  # The scanner looks ahead, and slows with every open bracket.
            raise InputError(
                f"line {self.line + 1}: brackets are nested over {MAX_DEPTH} deep. Flatten them."
            )
        super().fetch_flow_collection_start(TokenClass)

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node, seen = super().compose_mapping_node(anchor), set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise yaml.MarkedYAMLError(problem="a key is not plain text", problem_mark=key.start_mark)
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
        keys = parse(path.read_text(encoding="utf-8-sig"), str(path))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    if not isinstance(keys, dict):
        raise InputError(f"{path} holds no `key: value` lines. `ewasmi init` writes a config to start from.")
    return keys


def parse_overrides(words: Iterable[str]) -> dict[str, Any]:
    """The keys that `--config` replaces, from words such as `seed=2`. Each value is YAML."""
    pairs = (word.partition("=") for word in words)
    return {key: parse(value, f"--config {key}") for key, _, value in pairs}


def parse(text: str, source: str) -> Any:
    """The value of some YAML, with every scalar left as text."""
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(
            f"{source}{line}: {error.problem}. Write each key once as `key: value`, use plain spaces "
            "(no tabs, and no non-breaking spaces from a pasted page), "
            "and put single quotes round a value that holds `: ` or a backslash."
        ) from None
    except InputError as error:
        raise InputError(f"{source}, {error}") from None
    except (yaml.YAMLError, ValueError, KeyError, AttributeError) as error:  # The last are from `!!` tags.
        raise InputError(f"{source} is not YAML: {error}") from None
