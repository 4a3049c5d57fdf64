"""The keys that leave samples and sites out of an analysis."""

from pydantic import Field

from ewasmi.config.base import ConfigPath, Section

Ids = list[str] | ConfigPath


class Exclusions(Section):
    """What one analysis leaves out."""

    exclude_samples: Ids = Field(default=[])
    """A list of ids, or a file of them."""
    exclude_sites: Ids = Field(default=[])
    """A list of ids, or a file of them. They keep their rows in the results, with a note."""
