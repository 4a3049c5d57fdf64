"""Handing a run over to Snakemake."""

import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from ewasmi.workflow.code import workflow_root
from ewasmi.workflow.overview import overview
from ewasmi.workflow.run import Run
from ewasmi.workflow.terminal import Terminal

_LAST_LINES = 15


def launch(run: Run, config: Path, overrides: Sequence[str], options: Sequence[str], verbose: bool) -> int:
    """Run the workflow in this process, so that the two end together, and return its exit status."""
    # Snakemake gets the config's path, and does not read it. Its YAML reader has no limits, and takes
    # `2024-13-45` for a date.
    keys = {"config_file": str(config.absolute()), "overrides": overrides}
    arguments = [
        "--config",
        *(f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in keys.items()),
    ]
    arguments += [*_with_profiles(options)]
    if verbose:
        return _snakemake(arguments)
    with Terminal() as terminal:
        status = _snakemake(arguments)
    if terminal.log is None and not status and "Nothing to be done" in terminal.logged():
        print("Nothing to be done.", *overview(run), sep="\n", file=sys.stderr)
    elif terminal.log is None:  # It ran no job, as with --dry-run or a mistaken option.
        lines = terminal.logged().splitlines(keepends=True)
        usage = [at for at, line in enumerate(lines) if ": error: " in line]
        sys.stderr.writelines(lines[usage[0] if usage else 1 :])
    elif status and not terminal.explained:
        lines = terminal.logged().splitlines()[-_LAST_LINES:]
        print(*lines, f"Log: {terminal.log}", sep="\n", file=sys.stderr)
    return status


def _with_profiles(options: Sequence[str]) -> list[str]:
    """Return Snakemake's options, with the Snakefile and the profiles added.

    The shipped `default` and `local` profiles come first, so that any key in the user's profile overrides
    them.
    """
    root = workflow_root()
    shipped = {path.name: str(path) for path in (root / "profiles").iterdir()}
    words = [
        part for word in options for part in (word.split("=", 1) if word.startswith("--profile=") else [word])
    ]
    profiles = []
    while "--profile" in words[:-1]:
        at = words.index("--profile")
        profiles.append(words[at + 1])
        del words[at : at + 2]
    ours = [shipped["default"], shipped["local"]]
    for name in profiles or [os.environ.get("SNAKEMAKE_PROFILE") or "none"]:
        is_own = any(Path(name).glob("*.yaml"))
        ours += [name if is_own else shipped.get(name.removeprefix("profiles/").rstrip("/"), name)]
    chosen = [word for name in ours if name != "none" for word in ("--profile", name)]
    return [*chosen, "--workflow-profile", "none", "--snakefile", str(root / "Snakefile"), *words]


def _snakemake(arguments: list[str]) -> int:
    """Run Snakemake's command in this process, and return its exit status."""
    from snakemake.cli import main

    try:
        main(arguments)
    except SystemExit as ending:
        if isinstance(ending.code, str):  # One of our own messages.
            raise
        return ending.code or 0
    return 0
