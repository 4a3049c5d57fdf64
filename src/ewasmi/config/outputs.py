"""Keys that shape the files written beside the results. None of them changes a bin."""

from typing import Literal

from ewasmi.config.base import ConfigPath, OneOrMore, Section


class OutputOptions(Section):
    """Annotation, exports and the report."""

    manifest: ConfigPath | None = None
    """A table that gives each site its chromosome, position and gene."""
    exports: OneOrMore[Literal["metal", "ewas_catalog", "comb_p"]] = []
    """Formats to write for other tools; `comb_p` needs the manifest."""
    published_hits: ConfigPath | None = None
    """A table of sites from another study, to compare the hits with."""
    title: str | None = None
    """The report's heading."""
