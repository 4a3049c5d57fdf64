"""Writing the examples: generated data, in the files that a user would have."""

import re
from collections.abc import Iterable
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv
from tqdm import tqdm
from xopen import xopen

from ewasmi.errors import InputError, listing
from ewasmi.io.files import atomic
from ewasmi.io.results import write_table
from ewasmi.longitudinal import example as family_study
from ewasmi.simulation.cohorts import COHORTS, SyntheticCohort
from ewasmi.workflow.code import workflow_root

_COHORT_FILES = ("betas.csv.gz", "samples.csv", "samples_complete.csv", "true_effects.csv")
_FAMILY_FILES = ("visits.csv", "pedigree.csv", "complete_visits.csv")


def write_demo(folder: Path, example: str, sizes: dict[str, int], seed: int) -> Path:
    """Write an example's data and config, and return the config's path."""
    if example == "longitudinal":
        if sizes:
            raise InputError("--sites and --samples do not apply to the longitudinal example.")
        refuse_to_replace(folder / name for name in ("config.yaml", *_FAMILY_FILES))
        return family_study.write_example(folder, seed)
    refuse_to_replace(folder / name for name in ("config.yaml", *_COHORT_FILES))
    write_cohort(COHORTS[example](**sizes, seed=seed), folder)
    config = (workflow_root() / f"config/demo_{example}.yaml").read_text(encoding="utf-8")
    # Drop the opening comment, and make the paths relative to the example's folder.
    config = re.sub(rf"\.\./demo/{example}/", "", config.partition("\n\n")[2])
    with atomic(folder / "config.yaml") as temporary:
        temporary.write_text(config, encoding="utf-8")
    return folder / "config.yaml"


def refuse_to_replace(paths: Iterable[Path]) -> None:
    if existing := [path for path in paths if path.exists()]:
        raise InputError(f"This would replace {listing(existing)}. Choose another place, or remove them.")


def write_cohort(cohort: SyntheticCohort, folder: Path) -> None:
    """Write the cohort's matrix, its sample tables with and without gaps, and its true effects."""
    effects = []
    plain = pa.csv.WriteOptions(include_header=False, quoting_style="none")
    with (
        atomic(folder / "betas.csv.gz") as temporary,
        xopen(temporary, "wb", compresslevel=1, threads=0) as file,
        tqdm(total=cohort.sites, desc="Writing the matrix", unit=" sites", delay=1) as bar,
    ):
        file.write(",".join(["site", *cohort.complete.index]).encode() + b"\n")
        for betas, truth in cohort.blocks():
            pa.csv.write_csv(pa.Table.from_pandas(betas.round(6).reset_index()), file, plain)
            effects.append(truth)
            bar.update(len(betas))
    tables = {
        "samples": cohort.masked,
        "samples_complete": cohort.complete,
        "true_effects": pd.concat(effects),
    }
    for name, table in tables.items():
        write_table(table.reset_index(), folder / f"{name}.csv", ",")
