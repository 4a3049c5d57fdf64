"""The same data through R's smcfcs, and through sva on the complete cases."""

import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

import ewasmi
from hard.figures import Figure, Rng, first, lambda_of, recovered, repeats
from hard.models import TERMS, driven_by_the_site
from hard.structure import hidden_study


def _in_r(task: str, model: str, index: bool, **tables: pd.DataFrame) -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as folder:
        for name, table in tables.items():
            table.to_csv(Path(folder, f"{name}.csv"), index=index)
        subprocess.run(["Rscript", Path(__file__).with_suffix(".R"), folder, task, model], check=True)
        return pd.read_csv(Path(folder, "found.csv"), index_col=0)


def peers(rng: Rng, share: float) -> Iterator[Figure]:
    """smcfcs draws x from a normal, so it cannot take `log(x)`."""
    for model, (term, size) in (
        (model, list(truth.items())[-1]) for model, truth in TERMS.items() if "log" not in model
    ):
        studies, formula = (
            [driven_by_the_site(model, rng) for _ in repeats(30, share)],
            f"age + sex + {model}",
        )
        ours = pd.concat(ewasmi.analyse(*study, model=formula, exposure="x") for study in studies)
        people = pd.concat(
            own.assign(site=betas.iloc[0], study=at) for at, (betas, own) in enumerate(studies)
        )
        yield Figure(f"{term}: estimate over truth", recovered(ours, term, size))
        yield Figure(
            "The same by smcfcs", _in_r("smcfcs", formula, False, people=people).iloc[:, -1].mean() / size
        )
    studies = [hidden_study(rng, 0.3, 100) for _ in repeats(3, share)]
    ours = pd.concat(
        ewasmi.analyse(*study, model="age + x", exposure="x", surrogate_variables=20) for study in studies
    )
    theirs = pd.concat(_in_r("sva", "", True, betas=betas, people=people) for betas, people in studies)
    for label, results in {"20 surrogate variables": ours, "sva": theirs}.items():
        yield Figure(f"{label}: lambda", lambda_of(first(results, 10_000, 100)))
        yield Figure(f"{label}: power at 1e-7", (first(results, 100)["p"] < 1e-7).mean())


PARTS = {"peers": peers}
