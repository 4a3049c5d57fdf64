"""The figures of docs/longitudinal.md. Run with OMP_NUM_THREADS=1; times are CPU seconds."""

import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import numpy as np
import pandas as pd

import ewasmi
from ewasmi.config.base import validate
from ewasmi.config.longitudinal import COMPLETE, LongitudinalConfig
from ewasmi.longitudinal.analysis import Inputs, analyse_method, load
from ewasmi.longitudinal.example import simulate, write_tables
from ewasmi.longitudinal.kinship import relationships
from ewasmi.longitudinal.pedigree import build_pedigree
from ewasmi.longitudinal.pooled import pool_components
from ewasmi.longitudinal.study import Study
from ewasmi.stats.variance_components import Families

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
WHOLE_FIT = """
import ewasmi, pandas as pd
people = pd.read_csv("people.csv")
ewasmi.heritability(people, people.set_index("id")["trait"], method="reml")
"""


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@click.option("--studies", default=50)
@click.option("--informative", default=0.0, help="Log-odds of missing a visit for each SD of its pressure.")
@click.option("--slope-sd", default=0.0, help="SD between people of the yearly rise in pressure.")
def bias(studies: int, informative: float, slope_sd: float) -> None:
    """Each method's heritability against that of the complete data, over generated studies."""
    rows = []
    with tempfile.TemporaryDirectory() as name:
        keys = {table: f"{table}.csv" for table in ("visits", "pedigree", "complete_visits")}
        for seed in range(1, studies + 1):
            write_tables(simulate(np.random.default_rng(seed), 320, informative, slope_sd), Path(name))
            config = validate(LongitudinalConfig, keys | {"seed": seed}, "benchmark", Path(name))
            complete, incomplete = load(config, COMPLETE), load(config)
            for method in config.compared():
                inputs = complete if method == COMPLETE else incomplete
                start = time.process_time()
                pooled = pool_components(analyse_method(inputs, method, config).components)
                rows.append({"seed": seed, "method": method, "cpu": time.process_time() - start} | pooled)
    table = pd.DataFrame(rows)
    table["error"] = table["h2"] - table.groupby("seed")["h2"].transform("first")
    summary = table.groupby("method", sort=False).agg(
        h2=("h2", "mean"),
        bias=("error", "mean"),
        bias_se=("error", "sem"),
        sd=("h2", "std"),
        mean_se=("h2_se", "mean"),
        cpu=("cpu", "mean"),
    )
    print(summary.round(4).to_string())


def _trait(pedigree: pd.DataFrame, people: pd.Series) -> tuple[pd.Series, list[Families]]:
    """A trait of heritability 0.5 for some people, and their relationships."""
    rng = np.random.default_rng(1)
    tree = build_pedigree(pedigree, "pedigree", {})
    families = relationships(tree, tree.keys.get_indexer(people.astype(str)))
    trait = rng.normal(size=len(people))
    for group in families:
        genes = np.linalg.cholesky(group.relationship) @ rng.normal(size=(*group.members.shape, 1))
        trait[group.members] += genes[..., 0]
    return pd.Series(trait, people), families


@main.command()
@click.argument("pedigree", type=FILE)
def memory(pedigree: Path) -> None:
    """The peak memory of a process that simulates and fits a trait for everyone in PEDIGREE."""
    table = pd.read_csv(pedigree)
    trait = _trait(table, table["id"])[0]
    start = time.process_time()
    fit = ewasmi.heritability(table, trait)
    print(f"{fit.n:,} people: h2 {fit.h2:.4f} (SE {fit.h2_se:.4f}) in {time.process_time() - start:.2f} s")
    print(f"peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


def _child_seconds(command: list[str], folder: Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


@main.command()
@click.argument("pedigree", type=FILE)
@click.option("--people", default=2700)
def gemma(pedigree: Path, people: int) -> None:
    """REML on the first people of PEDIGREE, family by family, against both of GEMMA's fits."""
    table = pd.read_csv(pedigree).sort_values(["famid", "id"])
    table = table[table["famid"] <= table["famid"].iloc[people - 1]]
    trait, families = _trait(table, table["id"][:people])
    matrix = np.zeros((people, people))
    for group in families:
        matrix[group.members[:, :, None], group.members[:, None, :]] = group.relationship

    start = time.process_time()
    fit = ewasmi.heritability(table, trait, method="reml")
    ours = time.process_time() - start
    print(f"ewasmi.heritability: {ours:.3f} s, polygenic {fit.polygenic:.6f}, residual {fit.residual:.6f}")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        table.assign(trait=table["id"].map(trait)).to_csv(folder / "people.csv", index=False)
        whole = _child_seconds([sys.executable, "-c", WHOLE_FIT], folder)
        print(f"  with Python's start, imports and reading: {whole:.2f} s")
        np.savetxt(folder / "kinship.txt", matrix, fmt="%.10g", delimiter="\t")
        np.savetxt(folder / "trait.txt", trait)
        # The association mode fits the null model only on its way to testing a marker.
        (folder / "marker.txt").write_text(",".join(["m", "A", "T", *(str(i % 3) for i in range(people))]))
        modes = {
            "-lmm 1 -g marker.txt": r"vg estimate in the null model = (\S+)\n.*ve estimate.* = (\S+)",
            "-vc 2": r"sigma2 estimates = +(\S+) +(\S+)",
        }
        for mode, pattern in modes.items():
            seconds = _child_seconds(["gemma", "-p", "trait.txt", "-k", "kinship.txt", *mode.split()], folder)
            polygenic, residual = re.findall(pattern, (folder / "output/result.log.txt").read_text())[0]
            print(
                f"gemma {mode}: {seconds:.2f} s, polygenic {polygenic}, residual {residual}; "
                f"{seconds / ours:.0f} times the call, {seconds / whole:.1f} times the whole process"
            )


@main.command()
@click.argument("visits", type=FILE)
@click.option("--masks", default=20)
def framingham(visits: Path, masks: int) -> None:
    """Mask 30% of second exams among people seen three times, and compare the imputed mean with theirs."""
    config = validate(LongitudinalConfig, {"visits": visits, "min_visits": 2}, "benchmark")
    table = load(config).study.visits
    seen = table.groupby("person")["sbp"].transform("count") == 3
    rows = []
    for seed in range(masks):
        masked = seen & (table["visit"] == 2) & (np.random.default_rng(seed).random(len(table)) < 0.3)
        gaps = table.assign(sbp=table["sbp"].mask(masked), treated=table["treated"].mask(masked))
        inputs = Inputs(Study(gaps, ()), None)
        for method in ("propensity", "regression", "family"):
            imputed = analyse_method(inputs, method, config.model_copy(update={"seed": seed})).imputed
            mean = imputed["sbp"][np.tile(masked, config.imputations)].mean()
            truth = table["sbp"][masked].mean()
            rows.append({"method": method, "masked": masked.sum(), "truth": truth, "error": mean - truth})
    summary = pd.DataFrame(rows).groupby("method", sort=False)
    print(summary.agg({"masked": "mean", "truth": "mean", "error": ["mean", "sem"]}).round(2).to_string())


if __name__ == "__main__":
    main()
