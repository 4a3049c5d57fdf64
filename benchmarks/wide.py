"""Time every feature, alone and in the usual combinations, beside the time and memory that ewasmi asks for.

    python benchmarks/wide.py [features] [shapes]

`features` runs each through Python and through the workflow. `shapes` varies the size of a few, through
Python. The exit status is 1 if a forecast is off by more than a factor of 3, or a job passes its memory
request.
"""

import sys
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd
import yaml
from accuracy import print_row
from calibration import plan_of
from threadpoolctl import threadpool_limits
from workflow import timed

from ewasmi.ewas.bins import analyse_bins
from ewasmi.ewas.cost import forecast

BASE = "age + sex + smoking"
CELLS = " + ".join(f"x{at}" for at in range(6))
FULL = f"{BASE} + bmi + parity + tenure + {CELLS}"
USUAL = {"model": FULL, "outliers": "iqr", "regression": "robust"}
FEATURES: dict[str, dict[str, Any]] = {
    "default": {},
    **{
        f"`method: {name}`": {"method": name}
        for name in ("complete_case", "ipw", "separate", "random_bins", "wu_bins", "pca")
    },
    "`polyreg`": {"method": "random_bins", "imputer": "polyreg"},
    **{f"`regression: {name}`": {"regression": name} for name in ("sandwich", "robust")},
    "four incomplete, robust, IQR": USUAL,
    "interaction, contrast, subset": {
        "model": "age + sex * smoking",
        "contrasts": {"quit": "smoking_current - smoking_former"},
        "subset": {"age": {"min": 35}},
    },
    "spline of an incomplete variable": {"model": f"{BASE} + ns(bmi, df = 3)", "exposure": "bmi"},
    "an incomplete variable of 60 levels": {"model": f"{BASE} + region"},
    "5 components, M-values, moderated": {"principal_components": 5, "scale": "m_value", "moderated": True},
    "20 surrogate variables, robust, IQR": USUAL | {"surrogate_variables": 20},
    "random intercept": {"model": f"{BASE} + (1 | person)"},
    "cluster-robust, IQR": {"model": f"{BASE} + (1 | chip)", "regression": "sandwich", "outliers": "iqr"},
    "pedigree": {"pedigree": "pedigree.csv"},
    "logistic": {"model": f"ill ~ methylation + {BASE} + bmi", "exposure": ""},
    "linear outcome": {"model": f"x0 ~ methylation + {BASE}", "exposure": ""},
    "Cox": {"model": f"Surv(days, ill) ~ methylation + {BASE} + bmi", "exposure": ""},
}
WIDEST = {"model": " + ".join([BASE, *(f"x{at}" for at in range(96))])}
SHAPES = [
    *(
        (name, FEATURES[name], samples, 2000)
        for name in ("default", "four incomplete, robust, IQR", "random intercept", "Cox")
        for samples in (100, 500, 5000)
    ),
    ("default", {}, 500, 200_000),
    ("100 columns", WIDEST, 1000, 5000),
    ("100 columns, robust, IQR", USUAL | WIDEST, 1000, 2000),
    *(
        ("5 components", {"principal_components": 5}, samples, sites)
        for samples, sites in ((4000, 90), (8000, 90), (5000, 6000))
    ),
]
LEAST_REQUEST = {"plan": 2000, "bins": 1000, "gather": 1000}
"""Megabytes. The workflow adds to these for a large matrix."""


def cohort(samples: int, sites: int, folder: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Skewed betas and their people, who are siblings in pairs; the pedigree is written in the folder."""
    rng, at = np.random.default_rng(samples), np.arange(samples)
    people = pd.DataFrame(
        rng.normal(size=(samples, 96)), pd.Index([f"S{one}" for one in at], name="id")
    ).add_prefix("x")
    levels = {
        "sex": ["f", "m"],
        "smoking": ["never", "former", "current"],
        "parity": [*"abc"],
        "tenure": [*"abcd"],
    }
    levels |= {"region": [f"r{one}" for one in range(60)], "ill": [0, 0, 1]}
    people = people.assign(
        **{name: rng.choice(own, samples) for name, own in levels.items()},
        **{
            name: rng.gamma(25, mean / 25, samples)
            for name, mean in {"age": 50, "bmi": 26, "days": 900}.items()
        },
        person=at // 2,
        chip=at // 12,
    )
    logits = (
        rng.standard_t(6, (sites, samples)) / 3 + rng.normal(0, 2, (sites, 1)) + rng.normal(size=samples) / 5
    )
    logits[:40] += 0.3 * (people["smoking"] == "current").to_numpy()
    for name, share in {"smoking": 0.25, "bmi": 0.15, "parity": 0.05, "tenure": 0.05, "region": 0.2}.items():
        people[name] = people[name].mask(rng.random(samples) < share)
    parents = {role: [f"{role}{one // 2}" for one in at] for role in ("father", "mother")}
    pd.DataFrame(parents, people.index).to_csv(folder / "pedigree.csv")
    return pd.DataFrame(
        1 / (1 + np.exp(-logits)), [f"cg{one}" for one in range(sites)], people.index, copy=False
    ), people


def in_python(
    betas: pd.DataFrame, people: pd.DataFrame, keys: dict[str, Any], folder: Path
) -> tuple[list[str], bool]:
    """The cells of a row, and whether the forecast was near enough."""
    keys = keys | ({"pedigree": folder / keys["pedigree"]} if "pedigree" in keys else {})
    start = time.process_time()
    analysis, planned = plan_of(betas, people, **keys)
    planning = time.process_time() - start
    analyse_bins(planned.plan, betas.to_numpy().__getitem__)
    total, expected = time.process_time() - start, forecast(planned.cohort, analysis, len(betas))
    ratio = (expected.seconds + expected.plan_seconds) / total
    return [
        f"{planning:.2f}",
        f"{(total - planning) / len(betas) * 1e6:,.0f}",
        f"{ratio:.2f}",
    ], 1 / 3 <= ratio <= 3


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(["features", "shapes"]))
@click.option("--workflow/--no-workflow", default=True)
def main(parts: tuple[str, ...], workflow: bool) -> None:
    threadpool_limits(1)
    warnings.simplefilter("ignore", UserWarning)
    common, met = {"model": BASE, "exposure": "smoking"}, []
    heading = ["Plan, CPU s", "A site, \N{MICRO SIGN}s", "Forecast over measured"]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if "features" in parts or not parts:
            betas, people = cohort(700, 4000, folder)
            betas.to_parquet(folder / "betas.parquet")
            people.to_csv(folder / "samples.csv")
            files = {"methylation": "betas.parquet", "samples": "samples.csv", "bins_per_job": 1000}
            print_row(["4,000 sites x 700", *heading, "Workflow, CPU s", "Peak MB"], header=True)
            for name, keys in FEATURES.items():
                cells, near = in_python(betas, people, common | keys, folder)
                if workflow:
                    (folder / "config.yaml").write_text(yaml.safe_dump(files | common | keys))
                    timing = timed(folder, [sys.executable, "-m", "ewasmi", "run", "config.yaml"])
                    peaks = {rule: timing.stage(rule)[3] for rule in LEAST_REQUEST}
                    near &= all(peaks[rule] < most for rule, most in LEAST_REQUEST.items())
                    cells += [f"{timing.cpu:.1f}", f"{max(peaks.values()):.0f}"]
                met.append(near)
                print_row([name, *cells])
        if "shapes" in parts or not parts:
            print_row(["Analysis", "Samples", "Sites", *heading], header=True)
            for name, keys, samples, sites in SHAPES:
                cells, near = in_python(*cohort(samples, sites, folder), common | keys, folder)
                met.append(near)
                print_row([name, f"{samples:,}", f"{sites:,}", *cells])
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
