"""The working files: finding the damaged ones before a run, and clearing away the stale ones after it."""

import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from ewasmi.errors import DamagedFileError, InputError
from ewasmi.io.files import TEMPORARY_PREFIX
from ewasmi.io.seals import is_sealed
from ewasmi.io.sites import open_store
from ewasmi.workflow import folder
from ewasmi.workflow.ledger import LEDGER
from ewasmi.workflow.run import KEY, Run, keys_in

_METHODS = "(complete|casewise|propensity|regression|family)"
_WORKING = re.compile(
    "|".join(
        [
            rf"work/(store|plan|study|illustration|disclosure)-{KEY}\.h5",
            rf"work/(done|method)-{KEY}\.tar",
            rf"work/published-{KEY}",
            rf"work/repeats-{KEY}/\d+-\d+\.h5",
            rf"work/download-{KEY}/(file-[\w.-]*|sha256)",
            rf"([\w-]+/)?bins/{KEY}-\d+-\d+\.h5",
            rf"logs/(store|plan|study|illustration|disclosure|done|method|published|gather)-{KEY}\.log",
            rf"logs/download-{KEY}-file-[\w.-]*\.log",
            rf"logs/jobs/(([\w-]+/)?bins/{KEY}-|repeats-{KEY}/)\d+-\d+\.log",
            # Those of version 0.1.0.
            rf"work/done-{KEY}",
            rf"work/{_METHODS}-{KEY}/((imputed|traits|coefficients|components|notes)\.parquet|\.snakemake_timestamp)",
        ]
    )
)
"""The names of the only files that ewasmi ever removes, apart from its temporary files."""


def inspect(run: Run) -> None:
    """Stop if the run would replace a file that it did not make, or would move or remove its own input."""
    folder.inspect(run.output, run.file_names())
    inputs = {path: key for name in run.resolved for key, path in run.inputs(name).items()}
    for path, key in inputs.items():
        if not (isinstance(path, Path) and path.is_relative_to(run.output)):
            continue
        if folder.will_move(run.output, path) or _WORKING.fullmatch(str(path.relative_to(run.output))):
            raise InputError(
                f"{key}: {path} was written by an earlier run, and this one would move it away. "
                "Copy it out of the output folder, and name the copy."
            )


def download_checksum(path: Path) -> Path:
    """Return the path of the file that holds a download's SHA-256."""
    return path.with_name("sha256")


def discard_damaged(run: Run) -> None:
    """Remove each working file that is not as it was written, so that it is made again."""
    output = run.output
    damaged = [path for name in run.sealed() for path in output.glob(name) if not is_sealed(path)]
    for path in filter(Path.exists, (output / name for name in run.downloads)):
        kept = download_checksum(path)
        if not kept.exists():  # Version 0.1.0 kept none.
            kept.write_text(run.checksum(path))
        elif kept.read_bytes() != run.checksum(path).encode():
            damaged.append(path)
    if run.sources and (output / run.store).exists() and not run.checksum(output / run.store, _verified):
        damaged.append(output / run.store)
    if not folder.holds(output, run.whole_key, run.checksum):
        damaged.append(output / run.published)
    for path in damaged:
        path.unlink(missing_ok=True)


def _verified(store: Path) -> str:
    """Verify the whole store. Return the checksum of its source, or an empty string if it is damaged."""
    try:
        with open_store(store) as opened:
            opened.verify()
            return opened.checksum
    except DamagedFileError:
        return ""


def tidy(output: Path, keys: set[str]) -> None:
    """Remove the working files that have none of these keys, and the logs of bins and repeats."""
    for path in list(_working_paths(output)):
        name = str(path.relative_to(output))
        is_stale = name.startswith("logs/jobs/") or not keys_in(name) & keys
        if path.name.startswith(TEMPORARY_PREFIX):
            shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink(missing_ok=True)
        elif is_stale and _WORKING.fullmatch(name) and path.is_file():
            path.unlink(missing_ok=True)
            folder.remove_if_empty(output, path.parent)


def _working_paths(output: Path) -> Iterator[Path]:
    """Yield every path at which a working file or a temporary file may be."""
    for pattern in (f"{TEMPORARY_PREFIX}*", "work/*", "work/*-*/*", "logs/*", "logs/jobs/**/*", "bins/*"):
        yield from output.glob(pattern)
    # A folder with a ledger of its own is another config's output.
    yield from (path for path in output.glob("*/bins/*") if not (path.parents[1] / LEDGER).exists())
