"""The shipped example, through the command line."""

import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import yaml

from ewasmi.config.load import load_config
from ewasmi.demo import write_cohort
from ewasmi.simulation.cohorts import smoking_cohort

EXAMPLE = Path(__file__).parents[2] / "config/simulation_demo.yaml"


def test_a_study_runs_and_then_does_only_what_is_new(tmp_path):
    write_cohort(smoking_cohort(200, 200), tmp_path)
    keys = yaml.safe_load(EXAMPLE.read_text().replace("../demo/smoking/", ""))
    keys |= {"repeats": 2, "imputations": 5, "null_sites": 100, "illustration_repeats": 2}
    config, output = tmp_path / "study.yaml", tmp_path / "simulation"

    def run(**changes):
        config.write_text(yaml.safe_dump(keys | changes))
        command = [sys.executable, "-m", "ewasmi", "run", config, "--cores", "2"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        times = {path: path.stat().st_mtime_ns for path in output.glob("work/repeats-*/*")}
        return pd.read_csv(output / "performance.tsv", sep="\t"), times

    before, files = run(methods=["score_bins"])
    assert all((output / name).stat().st_size for name in load_config(config).file_names())
    assert list(before["mechanism"]) == ["MM1", "smokers_stay_away"]
    assert before[["method", "imputer", "bin_size", "repeats"]].iloc[0].tolist() == [
        "score_bins",
        "bayesian",
        20,
        2,
    ]
    assert before["true_positive_pct"].between(30, 100).all()
    record = json.loads((output / "run.json").read_text())
    assert len(record["inputs"]) == 3
    assert record["analysis_seconds"] > 2 * before["seconds"].sum()

    after, more_files = run(methods=["score_bins", "complete_case"], title="<i>Mine")
    assert files.items() < more_files.items()
    assert len(more_files) == len(files) + 2
    assert list(after.query("method == 'score_bins'")["seconds"]) == list(before["seconds"])
    assert "&lt;i&gt;Mine" in (output / "report.html").read_text()
