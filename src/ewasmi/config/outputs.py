"""Keys that shape the files written beside the results. None of them changes a bin."""

from typing import Literal, Self

from pydantic import Field, model_validator

from ewasmi.config.base import ConfigPath, OneOrMore, Section
from ewasmi.config.exclusions import Manifest

EXPORT_FILES = {"metal": "metal.tsv", "ewas_catalog": "ewas_catalog.csv", "comb_p": "comb_p.bed"}
COMPARISON_FILE = "published_comparison.tsv"
SUMMARY_FILE = "summary.tsv"


class Sharing(Section):
    """What the files that are made to be sent may show."""

    min_cell: int = Field(default=5, ge=0)
    """Files outside `private/` show no count of fewer people than this, and no statistic from so few. 0 shows
    everything."""


class Exports(Manifest):
    """Files for other tools."""

    exports: OneOrMore[Literal["metal", "ewas_catalog", "comb_p"]] = Field(default=[])
    """Formats to write for other tools; `comb_p` needs the manifest."""

    @model_validator(mode="after")
    def _positions_for_comb_p(self) -> Self:
        if "comb_p" in self.exports and self.manifest is None:
            raise ValueError("the export `comb_p` needs each site's position. Give a `manifest`")
        return self


class OutputOptions(Sharing, Exports):
    """Annotation, exports and the report."""

    published_hits: ConfigPath | None = None
    """A table of sites from another study, to compare the hits with."""
    published_threshold: float = Field(default=1e-7, gt=0, le=1)
    """Where the published table has p-values, its sites below this are also compared on their own."""
    title: str | None = None
    """The report's heading."""

    def file_names(self) -> list[str]:
        """Every file that an analysis may write beside its bins."""
        tables = ["results.tsv.gz", "complete_case.tsv.gz", "descriptives.tsv", "run.json"]
        return [
            *tables,
            *(f"private/{name}" for name in [*tables, "left_out.tsv"]),
            "significant.tsv",
            *(file for name, file in EXPORT_FILES.items() if name in self.exports),
            *["metal.txt"] * ("metal" in self.exports),
            *[COMPARISON_FILE] * bool(self.published_hits),
            "report.html",
        ]
