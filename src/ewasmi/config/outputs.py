"""Keys that shape the files written beside the results. None of them changes a bin."""

from typing import Literal

from pydantic import Field, model_validator

from ewasmi.config.base import ConfigPath, OneOrMore, Section

EXPORT_FILES = {"metal": "metal.tsv", "ewas_catalog": "ewas_catalog.csv", "comb_p": "comb_p.bed"}
COMPARISON_FILE = "published_comparison.tsv"


class OutputOptions(Section):
    """Annotation, exports and the report."""

    manifest: ConfigPath | None = None
    """A table that gives each site its chromosome, position and gene."""
    manifest_columns: dict[Literal["site", "chromosome", "position", "gene"], str] = Field(default={})
    """The manifest's names for these columns, where they are not the usual ones."""
    exports: OneOrMore[Literal["metal", "ewas_catalog", "comb_p"]] = Field(default=[])
    """Formats to write for other tools; `comb_p` needs the manifest."""
    published_hits: ConfigPath | None = None
    """A table of sites from another study, to compare the hits with."""
    published_threshold: float = Field(default=1e-7, gt=0, le=1)
    """Where the published table has p-values, its sites below this are also compared on their own."""
    title: str | None = None
    """The report's heading."""

    @model_validator(mode="after")
    def _positions_for_comb_p(self) -> OutputOptions:
        if "comb_p" in self.exports and self.manifest is None:
            raise ValueError("the export `comb_p` needs each site's position. Give a `manifest`")
        return self

    def file_names(self) -> list[str]:
        """The names of all the files that an analysis writes beside its bins."""
        exports = [file for name, file in EXPORT_FILES.items() if name in self.exports]
        comparison = [COMPARISON_FILE] if self.published_hits else []
        return ["results.tsv.gz", "significant.tsv", "run.json", "report.html", *exports, *comparison]
