"""Time every feature, alone and in the usual combinations, beside the time and memory that ewasmi asks for.

    python benchmarks/wide.py [features] [shapes] [--match TEXT]

`features` runs each on one cohort, and `shapes` varies the size of a few. Each runs in this process
and through the workflow. The exit status is 1 if a forecast is off by more than a factor of 3, or if a job
passes the memory or the time that it would ask of SLURM.
"""

import shutil
import sys
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

import click
import h5py
import numpy as np
import pandas as pd
import yaml
from accuracy import print_row
from calibration import plan_of
from scipy import special
from threadpoolctl import threadpool_limits
from workflow import timed

from ewasmi.config.load import load_config
from ewasmi.ewas.bins import analyse_batch, read_batches
from ewasmi.ewas.cost import forecast
from ewasmi.workflow import sizes
from ewasmi.workflow.run import new_run
from ewasmi.workflow.schedule import JOB_SECONDS, Schedule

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
    "2% of betas missing": {"gaps": 0.02},
    "2% of betas missing, `random_bins`": {"gaps": 0.02, "method": "random_bins"},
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
    *(("default", {}, 500, sites) for sites in (93_500, 935_000)),
    ("60 levels, 10 imputations", {"model": f"{BASE} + region", "imputations": 10}, 500, 5),
    ("an incomplete exposure of 60 levels", {"model": f"{BASE} + region", "exposure": "region"}, 500, 400),
    ("an exposure of 60 levels", {"model": f"{BASE} + group", "exposure": "group"}, 500, 30_000),
    ("60 levels, four more incomplete", {"model": f"{FULL} + region"}, 5000, 200),
    ("100 columns", WIDEST, 1000, 5000),
    ("100 columns, robust, IQR", USUAL | WIDEST, 1000, 2000),
    ("100 columns, random intercept", {"model": WIDEST["model"] + " + (1 | person)"}, 5000, 200),
    *(
        ("5 components", {"principal_components": 5}, samples, sites)
        for samples, sites in ((4000, 90), (8000, 90), (5000, 6000))
    ),
]
HEADING = [
    "Plan, CPU s",
    "A site, \N{MICRO SIGN}s",
    "Forecast over measured",
    "Workflow, CPU s",
    "Peak MB",
    "Most of a memory request",
]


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
    levels |= {name: [f"r{one}" for one in range(60)] for name in ("region", "group")} | {"ill": [0, 0, 1]}
    people = people.assign(
        **{name: rng.choice(own, samples) for name, own in levels.items()},
        **{
            name: rng.gamma(25, mean / 25, samples)
            for name, mean in {"age": 50, "bmi": 26, "days": 900}.items()
        },
        person=at // 2,
        chip=at // 12,
    )
    logits = rng.standard_t(6, (sites, samples))
    logits /= 3
    logits += rng.normal(0, 2, (sites, 1))
    logits += rng.normal(size=samples) / 5
    logits[:40] += 0.3 * (people["smoking"] == "current").to_numpy()
    for name, share in {"smoking": 0.25, "bmi": 0.15, "parity": 0.05, "tenure": 0.05, "region": 0.2}.items():
        people[name] = people[name].mask(rng.random(samples) < share)
    parents = {role: [f"{role}{one // 2}" for one in at] for role in ("father", "mother")}
    pd.DataFrame(parents, people.index).to_csv(folder / "pedigree.csv")
    betas = special.expit(logits, out=logits)
    return pd.DataFrame(betas, [f"cg{one}" for one in range(sites)], people.index, copy=False), people


def in_python(betas: pd.DataFrame, people: pd.DataFrame, keys: dict[str, Any]) -> tuple[float, float, float]:
    """Return the CPU seconds of the plan and of a site, and the forecast's ratio to the time taken."""
    start = time.process_time()
    analysis, planned = plan_of(betas, people, **keys)
    planning, values = time.process_time() - start, betas.to_numpy()
    seconds, start = np.zeros(len(planned.plans)), time.process_time()
    for batch, block in read_batches(planned.plan, values.__getitem__, range(planned.plan.bins)):
        for at, plan in enumerate(planned.plans):
            analyse_batch(plan, batch, block)
            seconds[at] -= start - (start := time.process_time())
    expected = forecast(planned.cohort, analysis, len(betas), values[:100])
    ratio = (expected.bin_seconds + expected.plan_seconds) / (planning + seconds.sum())
    return planning, seconds[0] / len(betas), ratio


def in_the_workflow(folder: Path, keys: dict[str, Any]) -> tuple[float, float, float, float]:
    """Return its CPU seconds, its peak megabytes, and the most used of a memory and a time request."""
    files = {"methylation": "betas.h5", "samples": "samples.csv"}
    (folder / "config.yaml").write_text(yaml.safe_dump(files | keys))
    shutil.rmtree(folder / "results", ignore_errors=True)
    packed = ["--set-scatter", f"seconds_per_job={JOB_SECONDS}"]
    timing = timed(folder, [sys.executable, "-m", "ewasmi", "run", "config.yaml", *packed])
    run = new_run(load_config(folder / "config.yaml", {}))
    schedule, jobs, minutes = Schedule(run, {}), timing.jobs, sizes.import_minutes(run.config)
    bins = -(-schedule.outline("").bins // (jobs["rule"] == "bins").sum())
    requests = {
        "prepare": (sizes.import_megabytes(run.config), minutes),
        "plan": (sizes.plan_megabytes(run), 2 * minutes),
        "bins": (schedule.megabytes("", bins), schedule.minutes("", bins)),
        "gather": (schedule.megabytes(""), 2 * minutes),
    }
    jobs = jobs[jobs["rule"].isin(requests)]
    used = jobs[["peak", "cpu"]].to_numpy() / [requests[rule] for rule in jobs["rule"]] / [1, 60]
    return timing.cpu, jobs["peak"].max(), *used.max(axis=0)


def measure(keys: dict[str, Any], samples: int, sites: int, folder: Path) -> tuple[list[str], bool]:
    """Return the cells under HEADING, and whether the forecast and the requests held."""
    keys, (betas, people) = {"model": BASE, "exposure": "smoking"} | keys, cohort(samples, sites, folder)
    if share := keys.pop("gaps", 0):
        betas = betas.mask(np.random.default_rng(1).random(betas.shape) < share)
    if "pedigree" in keys:
        keys["pedigree"] = str(folder / keys["pedigree"])
    with h5py.File(folder / "betas.h5", "w") as file:
        file.update(betas=betas.to_numpy(), sites=list(betas.index), samples=list(betas.columns))
    people.to_csv(folder / "samples.csv")
    planning, site, ratio = in_python(betas, people, keys)
    cpu, peak, memory, runtime = in_the_workflow(folder, keys)
    cells = [
        f"{planning:.2f}",
        f"{site * 1e6:,.0f}",
        f"{ratio:.2f}",
        f"{cpu:.0f}",
        f"{peak:,.0f}",
        f"{memory:.0%}",
    ]
    return cells, 1 / 3 <= ratio <= 3 and max(memory, runtime) < 1


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(["features", "shapes"]))
@click.option("--match", default="", help="Run only the analyses whose name holds this text.")
def main(parts: tuple[str, ...], match: str) -> None:
    threadpool_limits(1)
    warnings.simplefilter("ignore", UserWarning)
    cases, met = {"features": [(*feature, 700, 4000) for feature in FEATURES.items()], "shapes": SHAPES}, True
    print_row(["Analysis", "Samples", "Sites", *HEADING], header=True)
    with tempfile.TemporaryDirectory() as folder:
        for name, keys, samples, sites in (case for part in parts or cases for case in cases[part]):
            if match in name:
                cells, held = measure(keys, samples, sites, Path(folder))
                met &= held
                print_row([name, f"{samples:,}", f"{sites:,}", *cells])
    sys.exit(not met)


if __name__ == "__main__":
    main()
