"""The figures of docs/longitudinal_validation.md, as Markdown tables.

Run with OMP_NUM_THREADS=1; times are CPU seconds. EWASMI_DATA names the folder of public data.
Without a command, it runs all but `bias`, which takes minutes.
"""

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
from ewasmi.cohort.kinship import relationships
from ewasmi.cohort.pedigree import build_pedigree
from ewasmi.config.base import validate
from ewasmi.config.longitudinal import COMPLETE, LongitudinalConfig
from ewasmi.longitudinal.analysis import Inputs, analyse_method, load
from ewasmi.longitudinal.example import simulate, write_tables
from ewasmi.longitudinal.pooled import pool_components
from ewasmi.longitudinal.study import Study
from ewasmi.stats.variance_components import Families

DATA = click.option(
    "--data", envvar="EWASMI_DATA", required=True, type=click.Path(exists=True, path_type=Path)
)
LARGE_PEDIGREE = "pedigrees/minnbreast.csv.gz"
WHOLE_FIT = """
import ewasmi, pandas as pd
people = pd.read_csv("people.csv")
ewasmi.heritability(people, people.set_index("id")["trait"], method="reml")
"""


@click.group(help=__doc__, invoke_without_command=True)
@click.pass_context
def main(context: click.Context) -> None:
    for command in () if context.invoked_subcommand else (memory, published, gemma, framingham):
        command.main([], standalone_mode=False)
        print()


@main.command()
@DATA
def published(data: Path) -> None:
    """Our fits beside those that SOLAR and ASReml published."""
    table = pd.read_csv(data / "pedigrees/dat30.csv.gz")
    people = table.set_index("id")
    solar = ewasmi.heritability(table, people["trait1"], people[["age", "sex"]])
    weight = pd.read_csv(data / "pedigrees/gryphon.csv", index_col="animal")["bwt"]
    asreml = ewasmi.heritability(pd.read_csv(data / "pedigrees/gryphonped.csv"), weight, method="reml")
    rows = [
        ("SOLAR, dat30 (ML)", "h2", 0.8061621, solar.h2),
        ("", "its standard error", 0.1100465, solar.h2_se),
        ("", "p", 6.1167535e-10, solar.p),
        ("ASReml, gryphons (REML)", "h2", 0.4700163, asreml.h2),
        ("", "polygenic variance", 3.395398, asreml.polygenic),
        ("", "residual variance", 3.828602, asreml.residual),
    ]
    table = pd.DataFrame(rows, columns=["Fit", "Quantity", "Published", "ewasmi"])
    print(table.to_markdown(index=False, floatfmt=".7g"))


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
                pooled = pool_components(analyse_method(inputs, method, config).components)
                rows.append({"seed": seed, "method": method} | pooled)
    table = pd.DataFrame(rows)
    table["error"] = table["h2"] - table.groupby("seed")["h2"].transform("first")
    columns = {
        "Mean h2": ("h2", "mean"),
        "Bias": ("error", "mean"),
        "Its Monte Carlo error": ("error", "sem"),
        "SD of h2": ("h2", "std"),
        "Mean SE": ("h2_se", "mean"),
    }
    summary = table.groupby("method", sort=False).agg(**columns).rename_axis("Method")
    print(summary.to_markdown(floatfmt=".3f"))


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
@DATA
def memory(data: Path) -> None:
    """The peak memory of a process that simulates and fits a trait for 28,081 people."""
    table = pd.read_csv(data / LARGE_PEDIGREE)
    trait = _trait(table, table["id"])[0]
    start = time.process_time()
    fit = ewasmi.heritability(table, trait)
    seconds, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    row = {"People": fit.n, "h2 (true 0.5)": fit.h2, "SE": fit.h2_se, "CPU s": seconds, "Peak MB": peak}
    print(pd.DataFrame([row]).to_markdown(index=False, floatfmt=[",.0f", ".3f", ".3f", ".1f", ".0f"]))


def _child_seconds(command: list[str], folder: Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


@main.command()
@DATA
@click.option("--people", default=2700)
def gemma(data: Path, people: int) -> None:
    """REML on the first people of the large pedigree, family by family, against both of GEMMA's fits."""
    table = pd.read_csv(data / LARGE_PEDIGREE).sort_values(["famid", "id"])
    table = table[table["famid"] <= table["famid"].iloc[people - 1]]
    trait, families = _trait(table, table["id"][:people])
    matrix = np.zeros((people, people))
    for group in families:
        matrix[group.members[:, :, None], group.members[:, None, :]] = group.relationship

    start = time.process_time()
    fit = ewasmi.heritability(table, trait, method="reml")
    ours = time.process_time() - start
    rows = [("`ewasmi.heritability`", fit.polygenic, fit.residual, ours)]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        table.assign(trait=table["id"].map(trait)).to_csv(folder / "people.csv", index=False)
        whole = _child_seconds([sys.executable, "-c", WHOLE_FIT], folder)
        rows.append(("The same, with Python's start and reading", fit.polygenic, fit.residual, whole))
        np.savetxt(folder / "kinship.txt", matrix, fmt="%.10g", delimiter="\t")
        np.savetxt(folder / "trait.txt", trait)
        # The association mode fits the null model only on its way to testing a marker.
        (folder / "marker.txt").write_text("m,A,T," + ",".join(str(i % 3) for i in range(people)) + "\n")
        modes = {
            "-lmm 1 -g marker.txt": r"vg estimate in the null model = (\S+)\n.*ve estimate.* = (\S+)",
            "-vc 2": r"sigma2 estimates = +(\S+) +(\S+)",
        }
        for mode, pattern in modes.items():
            seconds = _child_seconds(["gemma", "-p", "trait.txt", "-k", "kinship.txt", *mode.split()], folder)
            polygenic, residual = re.findall(pattern, (folder / "output/result.log.txt").read_text())[0]
            rows.append((f"`gemma {mode}`", float(polygenic), float(residual), seconds))
    table = pd.DataFrame(rows, columns=["Fit", "Polygenic", "Residual", "CPU s"])
    table["Times the call"] = table["CPU s"] / ours
    print(table.to_markdown(index=False, floatfmt=["", ".5f", ".5f", ".2f", ".0f"]))


@main.command()
@DATA
@click.option("--masks", default=20)
def framingham(data: Path, masks: int) -> None:
    """Mask 30% of second exams among people seen three times, and compare the imputed mean with theirs."""
    visits = data / "framingham/frmgham2.csv.gz"
    config = validate(LongitudinalConfig, {"visits": visits, "min_visits": 2}, "benchmark")
    table = load(config).study.visits
    seen = table.groupby("person")["sbp"].transform("count") == 3
    rows = []
    for seed in range(masks):
        masked = seen & (table["visit"] == 2) & (np.random.default_rng(seed).random(len(table)) < 0.3)
        gaps = table.assign(sbp=table["sbp"].mask(masked), treated=table["treated"].mask(masked))
        inputs = Inputs(Study(gaps, {}, {}), None)
        for method in ("propensity", "regression", "family"):
            imputed = analyse_method(inputs, method, config.model_copy(update={"seed": seed})).imputed
            mean = imputed["sbp"][np.tile(masked, config.imputations)].mean()
            truth = table["sbp"][masked].mean()
            rows.append({"method": method, "masked": masked.sum(), "truth": truth, "error": mean - truth})
    columns = {
        "Masked readings": ("masked", "mean"),
        "Their mean (mmHg)": ("truth", "mean"),
        "Imputed minus true": ("error", "mean"),
        "Its Monte Carlo error": ("error", "sem"),
    }
    summary = pd.DataFrame(rows).groupby("method", sort=False).agg(**columns).rename_axis("Method")
    print(summary.to_markdown(floatfmt=["", ".0f", ".2f", ".2f", ".2f"]))


if __name__ == "__main__":
    main()
