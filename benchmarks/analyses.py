"""Time the simulation and the longitudinal analysis, each small and large, by the workflow and in Python.

    python benchmarks/analyses.py

Run with OMP_NUM_THREADS=1.
"""

import json
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from bins import cpu
from workflow import Study, heading, row, timed

from ewasmi.config.load import load_config
from ewasmi.longitudinal import example
from ewasmi.longitudinal.analysis import analyse_method, load

METHODS = ("casewise", "propensity", "regression", "family")


def longitudinal(root):
    heading("Visits", *(f"`{method}`" for method in METHODS), "Workflow, CPU s", "Peak MB")
    for families in (30, 320, 3_000):
        (folder := root / f"families-{families}").mkdir()
        study = example.simulate(np.random.default_rng(7), families)
        example.write_tables(study, folder)
        (folder / "config.yaml").write_text(
            "analysis: longitudinal\nvisits: visits.csv\npedigree: pedigree.csv"
        )
        config = load_config(folder / "config.yaml")
        inputs = load(config)
        calls = [cpu(partial(analyse_method, inputs, method, config)) for method in METHODS]
        timing = timed(folder, [sys.executable, "-m", "ewasmi", "run", "config.yaml"])
        row(f"{len(study.visits):,}", *calls, timing.cpu, timing.jobs["peak"].max())


def simulation(root):
    heading("Sites x samples", "Its analyses, CPU s", "Workflow, CPU s", "Peak MB")
    keys = {"samples": "samples_complete.csv", "methods": ["complete_case", "score_bins"], "repeats": 20}
    for size in [(3_000, 150), (20_000, 1_000)]:
        study = Study(root, *size)
        timing = study.run(analysis="simulation", mechanisms=["MM2"], null_sites=0, **keys)
        seconds = json.loads((study.output / "run.json").read_text())["analysis_seconds"]
        row("{:,} x {:,}".format(*size), seconds, timing.cpu, timing.jobs["peak"].max())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        longitudinal(Path(scratch))
        simulation(Path(scratch))
