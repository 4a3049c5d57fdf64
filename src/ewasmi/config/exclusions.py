"""The keys that leave samples and sites out of an analysis."""

import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, ValidationInfo, model_validator

from ewasmi.config.base import ConfigPath, OneOrMore, Section, resolve

_FILE_NAME = re.compile(
    r".*\.(txt|[ct]sv|tab|lis?t|gz|bz2|xz|zst|zip|xls[xm]?|ods|rds|rda(ta)?|parquet)", re.I
)
_NUMBERED = {"23": "X", "24": "Y", "25": "XY", "26": "M", "MT": "M"}


def _id_or_file(entry: Any, info: ValidationInfo) -> Any:
    """Text names a file if there is one of that name, or if it ends as files do."""
    if isinstance(entry, list):
        return entry
    if isinstance(entry, str) and not _FILE_NAME.fullmatch(entry):
        folder = (info.context or {}).get("folder", "")
        if not os.path.isfile(os.path.join(folder, os.path.expanduser(entry))):  # noqa: PTH111, PTH113, PTH118
            return entry
    return resolve(Path(entry), info)


def chromosome_name(name: str) -> str:
    """One spelling for a chromosome: chrX, x and PLINK's 23 are all X."""
    plain = name.strip().upper().removeprefix("CHR").lstrip("0")
    return _NUMBERED.get(plain, plain)


def _chromosome(name: str) -> str:
    if not re.fullmatch(r"\d{1,2}|X|Y|XY|M", plain := chromosome_name(name)):
        raise ValueError(f"{name!r} is not a chromosome. List each one, as in [X, Y] or [6, chrM]")
    return plain


type Entries = OneOrMore[Annotated[str | Path | list[str], AfterValidator(_id_or_file)]]
"""Ids and files. A model's own ids follow the top level's as a list within the list."""


class Manifest(Section):
    """Where the sites lie."""

    manifest: ConfigPath | None = None
    """A table that gives each site its chromosome, position and gene."""
    manifest_columns: dict[Literal["site", "chromosome", "position", "gene"], str] = Field(default={})
    """The manifest's names for these columns, where they are not the usual ones."""


class Exclusions(Manifest):
    """What one analysis leaves out."""

    exclude_samples: Entries = Field(default=[])
    """Samples to leave out: ids, files of ids, or both. A list that matches no sample is an error."""
    exclude_sites: Entries = Field(default=[])
    """Sites to leave out: ids, files of ids, or both. They keep their rows in the results, with a note."""
    exclude_chromosomes: OneOrMore[Annotated[str, AfterValidator(_chromosome)]] = Field(default=[])
    """Chromosomes to leave out, such as `[X, Y]`; chrX and 23 also mean X. It needs the manifest."""

    @model_validator(mode="after")
    def _chromosomes_are_known(self) -> Self:
        if self.exclude_chromosomes and not self.manifest:
            raise ValueError("`exclude_chromosomes` needs each site's chromosome. Give a `manifest`")
        return self
