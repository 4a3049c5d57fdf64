"""The tutorial's plans, as its page gives them."""

import re
import sys
from pathlib import Path

import pandas as pd
import yaml
from commands import EWASMI, shell

import ewasmi

PAGE = (Path(__file__).parents[2] / "docs/tutorial.md").read_text()


def test_the_tutorials_models_run_and_equal_the_python_call(tmp_path):
    shell(*EWASMI, "demo", "study", "--sites", "100", cwd=tmp_path)
    for code in re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL):
        shell(sys.executable, "-c", code, cwd=tmp_path)
    study, models = tmp_path / "study", {}
    for name, text in re.findall(r"Save this as `study/(\S+)`.*?```yaml\n(.*?)```", PAGE, re.DOTALL):
        (study / name).write_text(text)
        models[name] = yaml.safe_load(text)
    shell(*EWASMI, "check", "study/plan.yaml", cwd=tmp_path)

    betas = pd.read_csv(study / "betas.csv.gz", index_col=0)
    people = pd.read_csv(study / "samples.csv", index_col=0).join(
        pd.read_csv(study / "more.csv", index_col=0)
    )
    for name in ("terms.yaml", "more.yaml"):
        shell(*EWASMI, "run", f"study/{name}", cwd=tmp_path)
        shared = {
            key: value for key, value in models[name].items() if key in ("model", "exposure", "variables")
        }
        for model, keys in models[name]["models"].items():
            own = shared | ({"model": keys} if isinstance(keys, str) else keys)
            own |= {"pedigree": study / own["pedigree"]} if "pedigree" in own else {}
            folder = study / models[name]["output"] / model
            written = pd.read_csv(folder / "results.tsv.gz", sep="\t", index_col="site")
            pd.testing.assert_series_equal(written["p"], ewasmi.analyse(betas, people, **own)["p"], rtol=1e-8)
    for report, phrase in {
        "terms/under_65": "EWAS of smoking where age is at most 64",
        "more/hidden_factors": "5 surrogate variables",
        "more/survival": "Hazard ratio per 0.01 of methylation",
        "more/case_control": "The event is <code>dead</code> = 1",
    }.items():
        assert phrase in (study / report / "report.html").read_text()
