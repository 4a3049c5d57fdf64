"""Keys that say how to read the inputs."""

from typing import Literal

from pydantic import Field

from ewasmi.config.base import OneOrMore, Section


class MatrixOptions(Section):
    """How to read the methylation matrix."""

    orientation: Literal["auto", "sites_in_rows", "samples_in_rows"] = "auto"
    """`auto` takes the axis whose names are the sample table's ids."""
    object: str | None = None
    """The R object, sheet, AnnData layer or HDF5 data set to read, where a file has several."""
    missing: OneOrMore[float] | None = None
    """Codes that mean missing in the matrix, such as -9. `[]` says that it has none."""
    detection_p: float = Field(default=0.01, gt=0, le=1)
    """Where the matrix has detection p-value columns, a value with a larger p is set missing."""
    same_scale: bool = False
    """Confirms that all samples are on one scale, when only some have all their values between 0 and 1."""
