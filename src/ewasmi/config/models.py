"""Named models: how each one's keys join those of the top level."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, ValidationInfo

from ewasmi.config.analysis import idle_keys
from ewasmi.config.base import Section, validate
from ewasmi.errors import InputError, listing

MOST_ANALYSES = 1_000
_LISTS = ("exclude_samples", "exclude_sites")
_RESERVED = {"work", "logs", "bins", "private", "previous"}
_LONGEST_FOLDER = 200


def _as_keys(given: Any) -> Any:
    return {"model": given} if isinstance(given, str) else given or {}


Models = dict[str, Annotated[dict[str, Any], BeforeValidator(_as_keys, json_schema_input_type=Any)]]


def with_optional_model(given: Any) -> Any:
    """Return a config's keys, with a blank top-level `model` or `exposure` if every model gives its own."""
    if not isinstance(given, dict) or not isinstance(given.get("models"), dict) or not given["models"]:
        return given
    models = [keys if isinstance(keys := _as_keys(one), dict) else {} for one in given["models"].values()]
    unneeded = [key for key in ("model", "exposure") if all(key in keys for keys in models)]
    return given | {key: given.get(key) or "" for key in unneeded}


def merged[S: Section](
    kind: type[S], top: Section, name: str, own: Mapping[str, Any], folder: Path = Path()
) -> S:
    """Return one model's validated settings, from the top level's and its `own` keys.

    Its exclusions add to the top level's, its variables merge with them, and its other keys replace them.
    """
    shared = top.model_dump(include=set(kind.model_fields))
    keys = shared | dict(own)
    for key in _LISTS:
        keys[key] = own.get(key)
    if isinstance(variables := own.get("variables") or {}, Mapping):
        keys["variables"] = _merged_variables(shared["variables"], variables)
    settings = validate(kind, without_idle(keys, kept=own), f"models: {name}", folder)
    return settings.model_copy(update={key: _added(shared[key], getattr(settings, key)) for key in _LISTS})


def validate_models(kind: type[Section], top: Section, models: Models, info: ValidationInfo) -> None:
    """Stop unless every model's keys make a valid `kind`, and make their paths absolute, in place."""
    check_count(len(models))
    folder = (info.context or {}).get("folder", Path())
    for name, own in models.items():
        _resolve_paths(own, merged(kind, top, name, own, folder), top)


def _resolve_paths(own: dict[str, Any], settings: Section, top: Section) -> None:
    """Make the paths among a model's own keys absolute, in place, so that a job finds them."""
    for key, value in settings.model_dump(mode="json", include=set(own)).items():
        if key in _LISTS:
            own[key] = value[len(getattr(top, key)) :]
        elif isinstance(getattr(settings, key), Path):
            own[key] = value


def without_idle(keys: Mapping[str, Any], kept: Iterable[str] = ()) -> dict[str, Any]:
    """Return the keys without those that have no effect under these settings, unless they are in `kept`."""
    idle = idle_keys(keys).keys() - set(kept)
    return {key: value for key, value in keys.items() if key not in idle}


def folder_name(*parts: str) -> str:
    return "_".join(re.sub(r"[^A-Za-z0-9-]+", "_", part) for part in parts)


def check_folders(folders: list[str]) -> None:
    """Stop unless each analysis has a folder of its own."""
    lower = [folder.lower() for folder in folders]
    if clashes := {folder for folder in lower if lower.count(folder) > 1 or folder in _RESERVED}:
        raise InputError(f"The folder {listing(sorted(clashes))} is taken. Rename the model or the level.")
    if len(longest := max(folders, key=len)) > _LONGEST_FOLDER or (len(folders) > 1 and "" in folders):
        raise InputError(
            f"models: give each a name of 1 to {_LONGEST_FOLDER} characters, not {longest[:40]!r}"
        )


def check_count(analyses: int) -> None:
    if analyses > MOST_ANALYSES:
        raise InputError(
            f"The config has {analyses:,} analyses, and the limit is {MOST_ANALYSES:,}. Divide it"
        )


def _added(shared: list[Any], own: list[Any]) -> list[Any]:
    """Return the top level's exclusions and a model's. The model's ids form one list, to be checked alone."""
    ids = [entry for entry in own if isinstance(entry, str)]
    return [*shared, *(entry for entry in own if not isinstance(entry, str)), *[ids] * bool(ids)]


def _merged_variables(shared: dict[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    def plain(name: object) -> str:
        return re.sub(r"[\W_]", "", str(name).casefold())

    variables, spelling = dict(shared), {plain(name): name for name in shared}
    for name, keys in own.items():
        name = name if name in shared else spelling.get(plain(name), name)
        variables[name] = shared.get(name, {}) | dict(keys or {}) if isinstance(keys or {}, Mapping) else keys
    return variables
