"""Finding the workflow's files, and handing over to Snakemake."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from ewasmi.workflow.code import PACKAGE


def workflow_root() -> Path:
    """The checkout, if the package is run from one; otherwise the copy that the wheel holds."""
    checkout = PACKAGE.parents[1]
    return (
        checkout if PACKAGE.parent.name == "src" and (checkout / "Snakefile").exists() else PACKAGE / "files"
    )


def launch(config: Path, options: Sequence[str]) -> NoReturn:
    root = workflow_root()
    shipped = {path.name: str(path) for path in (root / "profiles").iterdir()}
    words = [
        part for word in options for part in (word.split("=", 1) if word.startswith("--profile=") else [word])
    ]
    for at, word in enumerate(words[1:], 1):
        if words[at - 1] == "--profile" and not any(Path(word).glob("*.yaml")):
            words[at] = shipped.get(word.removeprefix("profiles/").rstrip("/"), word)
    command = [sys.executable, "-m", "snakemake", "--configfile", str(config.absolute())]
    command += ["--workflow-profile", shipped["default"], "--snakefile", str(root / "Snakefile"), *words]
    os.execv(sys.executable, command)
