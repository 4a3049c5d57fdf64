"""Where the package's own files are, and their keys: Snakemake does not notice a changed module."""

from pathlib import Path

from ewasmi.io.files import checksum, digest

PACKAGE = Path(__file__).parents[1]
READERS = ("io/*.py", "config/inputs.py")
ANALYSES = tuple(
    f"{folder}/**/*.py"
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


def workflow_root() -> Path:
    """The checkout, if the package is run from one; otherwise the copy that the wheel holds."""
    checkout = PACKAGE.parents[1]
    return (
        checkout if PACKAGE.parent.name == "src" and (checkout / "Snakefile").exists() else PACKAGE / "files"
    )


def code_key(patterns: tuple[str, ...]) -> str:
    files = sorted({path for pattern in patterns for path in PACKAGE.glob(pattern)})
    return digest([checksum(path) for path in files])
