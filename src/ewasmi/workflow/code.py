"""Finding the package's own files, and hashing its code. Snakemake does not notice a changed module."""

from pathlib import Path

from ewasmi.io.files import checksum, digest

PACKAGE = Path(__file__).parents[1]
READERS = ("io/*.py", "config/inputs.py")
"""The code on which the store depends."""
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
"""The code on which the plans and the bins depend."""
EVERYTHING = ("**/*.py", "**/*.html")


def workflow_root() -> Path:
    """Return the Snakefile's folder: the checkout if the package runs from one, or else the wheel's copy."""
    checkout = PACKAGE.parents[1]
    is_checkout = PACKAGE.parent.name == "src" and (checkout / "Snakefile").exists()
    return checkout if is_checkout else PACKAGE / "files"


def code_key(patterns: tuple[str, ...]) -> str:
    """Return a key of the content of the package's files that match these patterns."""
    files = sorted({path for pattern in patterns for path in PACKAGE.glob(pattern)})
    return digest([checksum(path) for path in files])
