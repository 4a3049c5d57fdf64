"""Keys of the package's own source, since Snakemake does not notice a change in an imported module."""

from pathlib import Path

from ewasmi.io.files import checksum, digest

PACKAGE = Path(__file__).parents[1]
READERS = ("io/*.py", "config/inputs.py")
ANALYSES = tuple(
    f"{folder}/*.py"
    for folder in (
        "cohort",
        "config",
        "ewas",
        "imputation",
        "io",
        "longitudinal",
        "model",
        "simulation",
        "stats",
        "workflow",
    )
)
EVERYTHING = ("**/*.py", "**/*.html")


def code_key(patterns: tuple[str, ...]) -> str:
    files = sorted({path for pattern in patterns for path in PACKAGE.glob(pattern)})
    return digest([checksum(path) for path in files])
