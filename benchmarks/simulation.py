"""The studies of docs/replication.md, each run by the workflow on one core, with its tables as Markdown.

    python benchmarks/simulation.py FOLDER [STUDY ...]

FOLDER receives each study's results, and a generated array of 482,739 sites (3 GB while it is studied).
The studies `real` and `nulls` need EWASMI_DATA. Times are CPU times.
"""

import json
import os
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import click
import pandas as pd
import yaml

from ewasmi.config.load import read_keys
from ewasmi.simulation.report import calibration_table, with_errors

PAPER = read_keys(Path(__file__).parents[1] / "config/simulation_full.yaml") | {
    "variables": {"smoking": {"levels": ["never", "former", "current"]}},
    "illustration_repeats": 0,
}
SMALL_BINS = {"method": "random_bins", "bin_size": 45}
STUDIES = {
    "real": {"methods": PAPER["methods"], "repeats": 50},
    "nulls": {
        "methods": ["complete_case", "random_bins", "naive", "wu"],
        "null_sites": 20_000,
        "repeats": 20,
        "illustration_repeats": 1000,
    },
    "reduced": {"reduce_to": 2000, "repeats": 100},
    "full": {"methods": ["complete_case", SMALL_BINS], "repeats": 10},
    "full-others": {"methods": [{"method": "random_bins", "bin_size": 150}, "naive", "wu"], "repeats": 3},
}
KEYS = {"mechanism": "Mechanism", "label": "Method"}
PERFORMANCE = {
    "found": "Hits",
    "true_positive_pct": "True positive %",
    "false_positive_pct": "False positive %",
    "mean_se": "Mean SE",
    "seconds": "CPU s a repeat",
}


def ewasmi(*words: object) -> float:
    """Run the command, and return the CPU seconds of it and all its jobs."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run([sys.executable, "-m", "ewasmi", *map(str, words)], capture_output=True, text=True)
    if done.returncode:
        raise click.ClickException(done.stderr[-3000:])
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def inputs(study: str, folder: Path) -> dict[str, Path]:
    if study in ("real", "nulls"):
        real = Path(os.environ.get("EWASMI_DATA", "")).resolve() / "gse50660"
        if not real.is_dir():
            raise click.ClickException("Set EWASMI_DATA to the folder that holds gse50660.")
        return {"methylation": real / "betas.csv.gz", "samples": real / "samples.csv"}
    if not (folder / "array/config.yaml").exists():
        ewasmi("demo", folder / "array", "--sites", 482_739)
    names = {"methylation": "betas.csv.gz", "samples": "samples_complete.csv", "truth": "true_effects.csv"}
    return {key: folder / "array" / name for key, name in names.items()}


def show(table: pd.DataFrame, title: str) -> None:
    click.echo(f"\n{title}\n\n{table.to_markdown(index=False, disable_numparse=True)}")


def show_results(output: Path) -> None:
    def read(name: str) -> pd.DataFrame:
        return pd.read_csv(output / name, sep="\t", keep_default_na=False, na_values="NA")

    performance = read("performance.tsv")
    found, error = performance.loc[0, ["complete_found", "complete_mean_se"]]
    show(
        with_errors(performance, KEYS, PERFORMANCE),
        f"The complete data: {found:.0f} hits, mean SE {error:.4f}.",
    )
    bias = read("bias.tsv").query("term == 'smoking_former' and sign == 'negative'")
    figures = {"sites": "Sites", "complete_estimate": "Complete-data estimate", "bias": "Bias"}
    show(with_errors(bias, KEYS | {"group": "Group"}, figures), "Negative estimates of former smoking.")
    if (output / "calibration.tsv").exists():
        for group, rows in read("calibration.tsv").query("term != 'smoking_current'").groupby("group"):
            show(calibration_table(rows), f"Calibration: {group}.")
    if (output / "illustration.tsv").exists():
        table = read("illustration.tsv")
        show(with_errors(table, {"sd": "SD"}, {name: name for name in table.columns[2::2]}), "Illustration.")


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(path_type=Path, resolve_path=True))
@click.argument("studies", nargs=-1, type=click.Choice(list(STUDIES)))
def main(folder: Path, studies: tuple[str, ...]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for study in studies or STUDIES:
        config, output = folder / f"{study}.yaml", folder / study
        if output.exists():
            raise click.ClickException(f"{output} exists, and a resumed run has no time to show. Remove it.")
        paths = {key: str(path) for key, path in inputs(study, folder).items()}
        config.write_text(yaml.safe_dump(PAPER | STUDIES[study] | paths | {"output": study}))
        importing = ewasmi("run", config, "--cores", 1, "prepare")
        total = ewasmi("run", config, "--cores", 1)
        shutil.rmtree(output / "work")
        analyses = json.loads((output / "run.json").read_text())["analysis_seconds"]
        times = {
            "Import (s)": f"{importing:.0f}",
            "Study (min)": f"{total / 60:.1f}",
            "Its analyses (min)": f"{analyses / 60:.1f}",
            "Added": f"{total / analyses - 1:.0%}",
        }
        show(pd.DataFrame([times]), f"## {study}")
        show_results(output)


if __name__ == "__main__":
    main()
