"""The shipped example, through the command line."""

import json

import pandas as pd
import yaml
from commands import ROOT, Project

from ewasmi.config.load import load_config
from ewasmi.demo import write_cohort
from ewasmi.simulation.cohorts import smoking_cohort

EXAMPLE = ROOT / "config/simulation_demo.yaml"


def test_a_study_runs_and_then_does_only_what_is_new(tmp_path):
    write_cohort(smoking_cohort(200, 200), tmp_path)
    keys = yaml.safe_load(EXAMPLE.read_text().replace("../demo/smoking/", ""))
    keys |= {"repeats": 2, "imputations": 5, "null_sites": 100, "illustration_repeats": 2}
    study = Project(tmp_path).set(**keys)
    config, output = study.config, tmp_path / "simulation"

    def run(**changes):
        study.set(**changes).ewasmi("run", "--cores", "2")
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

    study.set(methods=["score_bins", "complete_case"], title="<i>Mine")
    study.ewasmi("run", ok=False, env=study.sabotage("1 / 0"))
    status = study.ewasmi("status")
    assert f"{len(files)} done, 2 failed, 0 pending" in status
    assert "repeats 0-1 failed: ZeroDivisionError: division by zero (log: " in status

    after, more_files = run()
    assert files.items() < more_files.items()
    assert len(more_files) == len(files) + 2
    assert list(after.query("method == 'score_bins'")["seconds"]) == list(before["seconds"])
    assert "&lt;i&gt;Mine" in (output / "report.html").read_text()
