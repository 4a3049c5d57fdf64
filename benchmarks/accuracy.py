"""How near each method comes to the complete data's results, on the paper's cohort with smoking masked.

    python benchmarks/accuracy.py [--masks 40] [METHOD ...]

EWASMI_DATA names the folder that holds `gse50660`. The masks alternate between MM1 and MM2.
"""

import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import click
import numpy as np
import pandas as pd

import ewasmi
from ewasmi.simulation.mechanisms import paper_chances

SMOKING = {
    "model": "age + sex + smoking",
    "exposure": "smoking",
    "variables": {"smoking": {"levels": ["never", "former", "current"]}},
}
PAPER = SMOKING | {"scale": "standardised", "bonferroni_tests": 482_739}
METHODS = ("score_bins", "random_bins", "separate", "naive", "wu", "wu_bins", "pca", "ipw")


def paper_cohort() -> tuple[pd.DataFrame, pd.DataFrame]:
    return public_cohort("gse50660")


@cache
def public_cohort(name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The betas and the sample table."""
    folder = Path(os.environ.get("EWASMI_DATA", "")) / name
    if not folder.is_dir():
        raise click.ClickException(f"Set EWASMI_DATA to the folder that holds {name}.")
    return pd.read_csv(folder / "betas.csv.gz", index_col=0), pd.read_csv(folder / "samples.csv", index_col=0)


def masked(people: pd.DataFrame, seed: int) -> pd.DataFrame:
    chances = paper_chances(f"MM{2 - seed % 2}", people["age"].to_numpy(), people["sex"].to_numpy() == "male")
    lost = np.random.default_rng([seed, 2]).random(len(people)) < chances
    return people.assign(smoking=people["smoking"].mask(lost))


def print_row(cells: Iterable[object], header: bool = False) -> None:
    """One line of a Markdown table."""
    texts = list(map(str, cells))
    click.echo("\n" * header + f"| {' | '.join(texts)} |" + f"\n{'|---' * len(texts)}|" * header)


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def measure(method: str, masks: int, reference: pd.DataFrame) -> pd.Series:
    """Means over the masks."""
    (betas, people), rows = paper_cohort(), []
    for seed in range(1, masks + 1):
        results = ewasmi.analyse(betas, masked(people, seed), **PAPER, method=method, seed=seed)
        squares = ((results.filter(like="_estimate") - reference.filter(like="_estimate")) ** 2).mean()
        hits, true = results["significant"], reference["significant"]
        rows.append(
            {
                "former": squares["smoking_former_estimate"],
                "current": squares["smoking_current_estimate"],
                "found": (hits & true).sum(),
                "other": (hits & ~true).sum(),
            }
        )
    return pd.DataFrame(rows).mean()


@click.command(help=__doc__)
@click.argument("methods", nargs=-1, type=click.Choice(METHODS))
@click.option("--masks", default=40)
def main(methods: tuple[str, ...], masks: int) -> None:
    reference = ewasmi.analyse(*paper_cohort(), **PAPER)
    true = reference["significant"].sum()
    click.echo(f"{masks} masks. The complete data have {true} hits at 0.05/482,739.")
    header = ["Method", "Former: RMS distance", "Former: squares saved", "Current: squares saved"]
    print_row([*header, "Hits found", "Its hits not among them"], header=True)
    figures = {}
    for method in ("complete_case", *(methods or METHODS)):
        own = figures[method] = measure(method, masks, reference)
        saved = 1 - own / figures["complete_case"]
        shares = saved["former"], saved["current"], own["found"] / true, own["other"] / own[2:].sum()
        print_row([f"`{method}`", f"{own['former'] ** 0.5:.4f}", *(f"{share:.1%}" for share in shares)])
    if "score_bins" in figures:
        own, cases = figures["score_bins"], figures["complete_case"]
        click.echo(f"\nAt least 30% of the squares saved: {verdict(own['former'] <= 0.7 * cases['former'])}")
        click.echo(f"More hits found than the complete cases find: {verdict(own['found'] > cases['found'])}")
        click.echo(f"At most 8% of its hits not among them: {verdict(own['other'] <= 0.08 * own[2:].sum())}")


if __name__ == "__main__":
    main()
