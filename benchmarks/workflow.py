"""Time the workflow, stage by stage and against the Python call.

    python benchmarks/workflow.py [array] [jobs] [scaling] [unpacked] [slurm] [--folder DIR]

With no part named, the first three run. `unpacked` takes about half an hour, and `slurm` needs the test SLURM
(EWASMI_SLURM). The folder needs 8 GB; name one to keep its generated cohorts for the next time.
"""

import argparse
import json
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import h5py
import pandas as pd
import yaml

import ewasmi
from ewasmi.demo import write_demo
from ewasmi.io.partials import write_partial
from ewasmi.io.plans import read_plan
from ewasmi.workflow.code import workflow_root
from ewasmi.workflow.gather import collect

ARRAY = 482_739
STAGES = ("prepare", "plan", "bins", "gather")
IN_R = """
betas <- as.matrix(data.table::fread(cmd = "gzip -dc betas.csv.gz", nThread = 2), rownames = 1)
people <- na.omit(read.csv("samples.csv", row.names = 1))
fit <- limma::eBayes(limma::lmFit(betas[, rownames(people)], model.matrix(~ age + sex + smoking, people)))
data.table::fwrite(limma::topTable(fit, 4:5, Inf), "limma.tsv.gz", sep = "\\t", row.names = TRUE)
"""
# Each job's process leaves a line as it ends.
HOOK = """\
import atexit, json, os, re, sys, time

def note(start=time.time()):
    peak = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1024
    line = [sys.argv[0].split(".")[-2], start, time.time(), time.process_time(), peak]
    with open(os.environ["TIMES"], "a") as file:
        print(json.dumps(line), file=file)

if "/.snakemake/scripts/" in sys.argv[0]:
    atexit.register(note)
"""


@dataclass
class Timing:
    wall: float
    cpu: float
    jobs: pd.DataFrame

    def stage(self, name):
        """The count, elapsed seconds, CPU seconds and peak megabytes of a rule's jobs."""
        jobs = self.jobs[self.jobs["rule"] == name]
        return len(jobs), jobs["end"].max() - jobs["start"].min(), jobs["cpu"].sum(), jobs["peak"].max()


def timed(folder, command):
    (folder / "hooks").mkdir(exist_ok=True)
    (folder / "hooks/sitecustomize.py").write_text(HOOK)
    (times := folder / "times.jsonl").write_text("")
    path = os.pathsep.join(filter(None, [str(folder / "hooks"), os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"PYTHONPATH": path, "TIMES": str(times)}
    start, before = time.time(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    with (folder / "snakemake.log").open("w") as log:
        subprocess.run(command, cwd=folder, env=environment, stdout=log, stderr=log, check=True)
    cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    jobs = map(json.loads, times.read_text().splitlines())
    return Timing(
        time.time() - start, cpu, pd.DataFrame(jobs, columns=["rule", "start", "end", "cpu", "peak"])
    )


class Study:
    def __init__(self, root, sites, samples=464):
        self.folder = root / f"{sites}x{samples}"
        self.output = self.folder / "results"
        if not (self.folder / "config.yaml").exists():
            write_demo(self.folder, "smoking", {"sites": sites, "samples": samples}, seed=7)
        self.keys = yaml.safe_load((self.folder / "config.yaml").read_text())

    def forget(self, *patterns):
        for path in [path for pattern in patterns for path in self.output.glob(pattern)]:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        return self

    def run(self, *options, through=(), **keys):
        (self.folder / "timed.yaml").write_text(yaml.safe_dump(self.keys | keys))
        return timed(self.folder, [*through, sys.executable, "-m", "ewasmi", "run", "timed.yaml", *options])

    def table(self):
        return pd.read_csv(self.output / "results.tsv.gz", sep="\t")

    def python_cpu(self, **keys):
        with ProcessPoolExecutor(1) as process:
            return process.submit(self._call, keys).result()

    def _call(self, keys):
        with h5py.File(next(self.output.glob("work/store-*"))) as store:
            sites, samples = (store[name].asstr()[()] for name in ("sites", "samples"))
            betas = pd.DataFrame(store["values"][()], sites, samples, copy=False)
        people, analyse = pd.read_csv(self.folder / "samples.csv", index_col=0), ewasmi.analyse
        start = time.process_time()
        analyse(betas, people, **{key: self.keys[key] for key in ("model", "exposure", "variables")}, **keys)
        return time.process_time() - start


def row(*cells):
    shown = (
        f"{cell:,.{1 if cell < 100 else 0}f}" if isinstance(cell, float) else str(cell) for cell in cells
    )
    print("|", " | ".join(shown), "|", flush=True)


def heading(*names):
    print()
    row(*names)
    print("|---" * len(names) + "|")


def stages(timing):
    heading("Stage", "Jobs", "Elapsed s", "CPU s", "Peak MB")
    for name in STAGES:
        if name in set(timing.jobs["rule"]):
            row(name, *timing.stage(name))


PLANNED = ("bins", "work/plan-*", "work/done-*")


def array(root):
    study = Study(root, ARRAY).forget(*PLANNED, "work/store-*")
    whole = study.run("--cores", "2")
    stages(whole)
    row("all, with Snakemake", len(whole.jobs), whole.wall, whole.cpu, whole.jobs["peak"].max())
    start = time.time()
    subprocess.run(["Rscript", "-e", IN_R], cwd=study.folder, check=True)
    in_r = time.time() - start
    print(f"\nfread and limma on the complete cases: {in_r:.1f} s, {in_r / whole.wall:.2f} times ours.")
    one_core, call = study.forget(*PLANNED).run("--cores", "1"), study.python_cpu()
    gain = one_core.stage("bins")[1] / whole.stage("bins")[1]
    print(
        f"\nFrom the store to the report: {one_core.cpu:.1f} CPU s, "
        f"{one_core.cpu / call:.2f} times the Python call's {call:.1f}."
    )
    print(f"The bins on two cores: {gain:.2f} times as fast as on one.")


def jobs(root):
    study = Study(root, ARRAY)
    study.run(method="random_bins", bin_size=39)
    packed = study.table()
    # The files that one job a bin would leave, cut from the packed run's.
    outline, plans = read_plan(next(study.output.glob("work/plan-*")), "plans")
    plan, moments = plans[0], collect(study.output / "bins", outline.fingerprint, plans)
    study.forget("bins", "work/done-*")
    for at in range(plan.bins):
        part = moments[:, plan.bounds[at] : plan.bounds[at + 1]]
        write_partial(study.output / "bins", outline.fingerprint, range(at, at + 1), part)
    _, _, cpu, peak = study.run(method="random_bins", bin_size=39).stage("gather")
    pd.testing.assert_frame_equal(study.table(), packed, rtol=1e-10, atol=1e-14)
    print(f"\nThe gather of {plan.bins:,} partial files: {cpu:.0f} CPU s, {peak:.0f} MB.")

    study.run()
    graph = study.forget("bins", "work/done-*").run("--dry-run", bins_per_job=1)
    [outline] = read_plan(next(study.output.glob("work/plan-*")))
    print(f"The graph of {outline.bins:,} one-bin jobs: {graph.wall:.0f} s.")

    (study.folder / "empty.py").write_text("import h5py, numpy\n")
    rules = 'rule all:\n  input: expand("empty/{n}", n=range(30))\n'
    (study.folder / "empty.smk").write_text(
        rules + 'rule empty:\n  output: touch("empty/{n}")\n  script: "empty.py"\n'
    )
    empty = timed(study.folder, [sys.executable, "-m", "snakemake", "-s", "empty.smk", "-c1", "--forceall"])
    targets = [f"bins/{outline.fingerprint}-{at:05d}-{at:05d}.h5" for at in range(30)]
    bins = study.run("--cores", "1", "--", *targets)
    ours, bare = (statistics.median(timing.jobs["cpu"]) for timing in (bins, empty))
    print(f"A one-bin job: {ours:.3f} CPU s, {ours / bare:.2f} times an empty script's {bare:.3f}.")


def scaling(root):
    heading("Sites x samples", *(f"{name}, CPU s (MB)" for name in STAGES), "Python call, CPU s")
    for size in [(93_500, 464), (935_000, 464), (20_000, 500), (20_000, 5_000)]:
        study = Study(root, *size).forget(*PLANNED, "work/store-*")
        timing = study.run()
        cells = (f"{cpu:.1f} ({peak:.0f})" for _, _, cpu, peak in map(timing.stage, STAGES))
        row("{:,} x {:,}".format(*size), *cells, study.python_cpu())
        study.forget("work/store-*")


def _against_packed(root, *options, through=(), **keys):
    study = Study(root, ARRAY)
    study.run(**keys | {"bins_per_job": "auto"})
    packed = study.table()
    timing = study.forget(*PLANNED).run(*options, through=through, **keys)
    pd.testing.assert_frame_equal(study.table(), packed, rtol=1e-10, atol=1e-14)
    print(f"\n{timing.stage('bins')[0]:,} bin jobs gave the packed run's table in {timing.wall:.0f} s.")


def unpacked(root):
    _against_packed(root, bin_size=150, bins_per_job=1)


def slurm(root):
    cluster = [workflow_root() / "tests/workflow/slurm.sh", "run", os.environ["EWASMI_SLURM"]]
    _against_packed(root, "--profile", "slurm-packed", through=cluster)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (array, jobs, scaling, unpacked, slurm)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(parts)[:3])
    parser.add_argument("--folder", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.parts:
            parts[name]((arguments.folder or Path(scratch)).absolute())
