"""Running ewasmi as a user does."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import yaml

ROOT = Path(__file__).parents[1]
EWASMI = [sys.executable, "-m", "ewasmi"]


def shell(*command, ok=True, cwd=None, env=None):
    """All that a command prints. With `ok=False` it must fail."""
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=os.environ | (env or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=900,
    )
    assert (done.returncode == 0) == ok, done.stdout
    return done.stdout


@dataclass
class Project:
    """A folder with a config in it."""

    folder: Path

    @property
    def config(self):
        return self.folder / "config.yaml"

    @property
    def output(self):
        return self.folder / "results"

    def set(self, **keys):
        old = yaml.safe_load(self.config.read_text()) if self.config.exists() else {}
        self.config.write_text(yaml.safe_dump(old | keys, sort_keys=False))
        return self

    def ewasmi(self, verb, *options, **how):
        return shell(*EWASMI, verb, self.config, *options, cwd=self.folder, **how)

    def results(self, name=""):
        path = self.output / name / "results.tsv.gz"
        return pd.read_csv(path, sep="\t", index_col="site")

    def table_bytes(self):
        return (self.output / "results.tsv.gz").read_bytes()

    def assert_same_results(self, other):
        """Bins that are batched otherwise may round otherwise."""
        pd.testing.assert_frame_equal(self.results(), other.results(), rtol=1e-10, atol=1e-14)

    def partials(self):
        """Each partial file, with when it was written."""
        return {path.name: path.stat().st_mtime_ns for path in sorted(self.output.glob("bins/*.h5"))}

    def sabotage(self, statement):
        """An environment in which a job runs `statement`, which sees `index`, before each bin."""
        (hooks := self.folder / "hooks").mkdir(exist_ok=True)
        (hooks / "sitecustomize.py").write_text(_HOOK.format(statement=statement))
        return {"PYTHONPATH": os.pathsep.join(filter(None, [str(hooks), os.environ.get("PYTHONPATH")]))}


_HOOK = """\
import os, pathlib, sys, time

if sys.argv[0].endswith((".bins.py", ".simulation_repeats.py")):
    from ewasmi.ewas import bins

    def analyse_batch(plan, batch, block, real=bins.analyse_batch):
        for index in batch:
            {statement}
        return real(plan, batch, block)

    bins.analyse_batch = analyse_batch
"""
