"""The commands, as users type them."""

import gzip
import json
import re
import sys
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
import yaml
from commands import EWASMI, ROOT, Project, shell
from marked import results_in

import ewasmi
from ewasmi.io.files import checksum


def test_the_run_records_its_settings_and_inputs(clean):
    record = json.loads((clean.output / "run.json").read_text())
    assert record["config"]["method"] == "score_bins"
    assert list(record["inputs"].values()) == [
        checksum(clean.folder / n) for n in ("betas.csv.gz", "samples.csv")
    ]
    assert list(clean.results().index) == [f"cg{at:08d}" for at in range(120)]


@pytest.mark.parametrize("method", ["score_bins", "wu_bins"])
def test_both_tables_are_those_of_the_python_call(finished, method):
    finished.set(method=method).ewasmi("run")
    betas, people = (
        pd.read_csv(finished.folder / name, index_col=0) for name in ("betas.csv.gz", "samples.csv")
    )
    keys = yaml.safe_load(finished.config.read_text())
    settings = {key: keys[key] for key in ("model", "exposure", "variables")}
    tables = {
        "results": ewasmi.analyse(betas, people, **settings, method=method, imputations=10, bin_size=20),
        "complete_case": ewasmi.analyse(betas, people, **settings, method="complete_case"),
    }
    for name, expected in tables.items():
        written = pd.read_csv(finished.output / f"{name}.tsv.gz", sep="\t", index_col="site")
        columns = ["n", "p", "smoking_current_estimate", "smoking_former_se"]
        pd.testing.assert_frame_equal(written[columns], expected[columns], rtol=1e-9)


def test_check_shows_the_work_and_writes_nothing(fresh):
    said = fresh.set(bins_per_job="auto").ewasmi("check")
    missing = pd.read_csv(fresh.folder / "samples.csv")["smoking"].isna().sum()
    assert re.search(rf"smoking +nominal +{missing} missing", said)
    assert re.search(r"--profile slurm +6 jobs", said)
    assert "6 bins of 20 sites" in said
    assert "packing is better" in said
    assert not fresh.output.exists()


@pytest.mark.parametrize(
    ("verb", "keys", "phrase"),
    [
        ("run", {"imputatons": 3}, "Did you mean 'imputations'"),
        ("run", {"samples": "absent.csv"}, "absent.csv does not exist"),
        ("run", {"variables": {"smoking": {"levels": ["never", "former", "current", "pipe"]}}}, "pipe"),
        ("check", {"method": "random_bins", "bin_size": 190}, "bin_size"),
        ("status", {"methylation": "."}, "is a folder"),
    ],
)
def test_a_mistake_stops_before_the_fan_out_with_no_traceback(fresh, verb, keys, phrase):
    said = fresh.set(**keys).ewasmi(verb, ok=False)
    assert phrase in said.rpartition("Error: ")[2]
    assert "Traceback" not in said
    assert not (fresh.output / "bins").exists()


def test_nothing_of_the_users_is_replaced(fresh):
    before = fresh.config.read_text()
    assert "would replace" in shell(*EWASMI, "demo", fresh.folder, ok=False)
    assert "exists" in shell(*EWASMI, "init", cwd=fresh.folder, ok=False)
    assert fresh.config.read_text() == before
    (fresh.folder / "report.html").write_text("mine")
    assert "'report.html', which ewasmi did not make" in fresh.set(output=".").ewasmi("run", ok=False)
    assert (fresh.folder / "report.html").read_text() == "mine"


def test_init_gives_a_config_that_checks(fresh):
    fresh.config.unlink()
    shell(*EWASMI, "init", cwd=fresh.folder)
    assert "200 matched" in fresh.ewasmi("check")


def test_models_and_strata_share_a_store_in_a_folder_with_an_awkward_name(fresh, tmp_path):
    study = Project(fresh.folder.rename(tmp_path / "my {study} $(touch x) 'é'"))
    models = {"crude": {"model": "smoking", "method": "complete_case"}, "adjusted": "age + sex + smoking"}
    (study.output / "crude/bins").mkdir(parents=True)
    (notes := study.output / "crude/bins/notes.h5").write_text("mine")
    study.set(models=models, strata={"sex": ["male"]}, bins_per_job=10).ewasmi("run")
    assert len(list(study.output.glob("work/store-*"))) == 1
    assert notes.read_text() == "mine"
    assert not list(tmp_path.rglob("x"))
    men = pd.read_csv(study.folder / "samples.csv", index_col=0).query("sex == 'male'")
    assert (study.results("adjusted_sex_male")["n"] == len(men)).all()
    men["y"] = pd.read_csv(study.folder / "betas.csv.gz", index_col=0).iloc[0]
    assert study.results("crude_sex_male")["p"].iloc[0] == pytest.approx(
        smf.ols("y ~ smoking", men).fit().f_pvalue
    )
    assert "adjusted_sex_male: 6 bins: 6 done" in study.ewasmi("status")

    earlier = results_in(study.output)
    study.set(models={"crude": models["crude"] | {"strata": {}}}).ewasmi("run")
    assert not list(study.output.glob("adjusted*"))
    assert pd.read_csv(study.output / "summary.tsv", sep="\t")["model"].tolist() == ["crude"]
    assert [results_in(place) for place in study.output.glob("previous/*")] == [earlier]


def test_the_papers_config_downloads_its_cohort(fresh):
    people = pd.read_csv(fresh.folder / "samples_complete.csv")
    people["smoking"] = people["smoking"].map({"never": 0, "former": 1, "current": 2})
    names = {"age": "age", "sex": "gender"}
    names["smoking"] = "smoking (0, 1 and 2, which represent never, former and current smokers)"
    rows = [["!Sample_geo_accession", *people["sample_id"]]]
    rows += [
        ["!Sample_characteristics_ch1", *(f"{name}: {x}" for x in people[key])] for key, name in names.items()
    ]
    betas = pd.read_csv(fresh.folder / "betas.csv.gz").rename(columns={"site": "ID_REF"})
    text = "".join("\t".join(row) + "\n" for row in rows)
    text += (
        "!series_matrix_table_begin\n" + betas.to_csv(sep="\t", index=False) + "!series_matrix_table_end\n"
    )
    (served := fresh.folder / "served").mkdir()
    (served / "GSE50660_series_matrix.txt.gz").write_bytes(gzip.compress(text.encode()))
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        shipped = (ROOT / "config/gse50660.yaml").read_text()
        fresh.config.write_text(re.sub(r"https://\S+/", f"http://127.0.0.1:{server.server_port}/", shipped))
        fresh.set(output="results", bins_per_job=10).ewasmi("run", env={"no_proxy": "127.0.0.1"})
        server.shutdown()
    assert (fresh.results()["n"] == 200).all()
    people["y"] = betas.iloc[0, 1:].to_numpy(float)
    expected = smf.ols("y ~ age + sex + C(smoking)", people).fit().pvalues["C(smoking)[T.2]"]
    assert fresh.results()["smoking_current_p"].iloc[0] == pytest.approx(expected)
    assert "Nothing to be done" in fresh.ewasmi("run")


def test_the_papers_cohort_under_mm1(shared_data, tmp_path):
    people = pd.read_csv(shared_data / "gse50660/samples.csv")
    lost = (
        (people["sex"] == "male")
        & (people["age"] >= 57)
        & (np.random.default_rng(1).random(len(people)) < 0.75)
    )
    people.assign(smoking=people["smoking"].mask(lost)).to_csv(tmp_path / "samples.csv", index=False)
    study = Project(tmp_path).set(
        methylation=str(shared_data / "gse50660/betas.csv.gz"),
        samples="samples.csv",
        model="age + sex + smoking",
        exposure="smoking",
        bins_per_job=50,
    )
    study.ewasmi("run")
    hits = pd.read_csv(study.output / "significant.tsv", sep="\t")
    assert "cg05575921" in hits["site"][:5].tolist()
    assert (hits["n"] == len(people)).all()


def assert_is_table_one(path, people, variables):
    """Each figure that is shown is pandas' own. Most are, and in `private/` all."""
    complete, rows = people[variables].notna().all(axis=1), []
    table = pd.read_csv(path, sep="\t", dtype={"level": str})
    for one in table.itertuples():
        column = people.loc[
            {"all": slice(None), "complete": complete, "incomplete": ~complete}[one.group], one.variable
        ]
        row = {"n": len(column), "missing": column.isna().sum()}
        if pd.isna(one.level):
            rows.append(row | {"mean": column.mean(), "sd": column.std()})
        else:
            has_level = column.dropna().astype(str) == one.level
            rows.append(row | {"count": has_level.sum(), "percent": 100 * has_level.mean()})
    expected = pd.DataFrame(rows)
    shown = table[expected.columns]
    pd.testing.assert_frame_equal(shown, expected.where(shown.notna()), check_dtype=False, rtol=1e-12)
    assert shown.count().sum() >= expected.count().sum() * (1 if "private" in path.parts else 0.5)


def test_a_consortium_plan_on_real_data(shared_data, tmp_path):
    people, rng = pd.read_csv(shared_data / "gse42861/samples.csv"), np.random.default_rng(1)
    for name, share in {"smoking": 0.25, "age": 0.05}.items():
        people[name] = people[name].mask(rng.random(len(people)) < share)
    people.to_csv(tmp_path / "samples.csv", index=False)
    adjusted = "age + sex + ra + smoking"
    models = {
        "crude": "smoking",
        "adjusted": adjusted,
        "cells": f"{adjusted} + CD4T + CD8T + Mono + Bcell + NK + Eos",
    }
    study = Project(tmp_path).set(
        methylation=str(shared_data / "gse42861/betas.csv.gz"),
        samples="samples.csv",
        exposure="smoking",
        models=models,
        strata={"sex": ["female", "male"]},
        outliers="iqr",
        imputations=20,
        bins_per_job=100,
        exports=["metal", "ewas_catalog"],
    )
    assert len(study.ewasmi("run").splitlines()) <= 30
    summary = pd.read_csv(study.output / "summary.tsv", sep="\t", index_col=["model", "stratum"])
    sizes = {"": len(people)} | {f"_sex_{sex}": n for sex, n in people["sex"].value_counts().items()}
    for model in models:
        for stratum, size in sizes.items():
            results = study.results(model + stratum)
            assert results["n"].max() == size
            assert results["p"].notna().all()
            row = summary.loc[(model, stratum[1:].replace("_", "=") or "all")]
            assert (row["n"], row["hits_fdr"]) == (size, (results["fdr"] < 0.05).sum())
            package = ["complete_case.tsv.gz", "metal.tsv", "metal.txt", "ewas_catalog.csv", "report.html"]
            assert all((study.output / (model + stratum) / name).exists() for name in package)
            own = people[people["sex"] == stratum.removeprefix("_sex_")] if stratum else people
            for name in ("descriptives.tsv", "private/descriptives.tsv"):
                assert_is_table_one(study.output / (model + stratum) / name, own, models[model].split(" + "))
    assert 0.4 < study.results("cells")["p"].median() < 0.6  # These sites are nearly null for smoking.


def test_the_wheel_holds_the_workflow_and_runs_it_outside_the_checkout(tmp_path):
    shell(sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path, cwd=ROOT)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
        names = [name for name in wheel.namelist() if ".dist-info/" not in name]
    assert all(
        re.fullmatch(r"ewasmi/.*(\.(py|smk|yaml|html|typed|txt|sh)|Snakefile)", name) for name in names
    )
    installed = {"cwd": tmp_path, "env": {"PYTHONPATH": str(tmp_path / "site")}}
    shell(*EWASMI, "demo", "d", "--example", "aries", "--sites", "40", "--samples", "400", **installed)
    study = Project(tmp_path / "d")
    said = shell(*EWASMI, "run", "d/config.yaml", "--profile", "default", "--verbose", **installed)
    assert str(tmp_path / "site/ewasmi/files/profiles/default") in said
    assert study.results()["p"].notna().all()
    assert len(json.loads((study.output / "run.json").read_text())["convergence"]) == 8


def test_the_lower_bounds_are_the_pins_and_one_python_is_required():
    project, python = (ROOT / "pyproject.toml").read_text(), (ROOT / ".python-version").read_text().strip()
    bounds = {f"{name}=={version}" for name, version in re.findall(r'"([\w-]+)>=([\w.]+)', project)}
    assert len(bounds) > 10
    assert bounds <= set((ROOT / "envs/requirements.txt").read_text().split())
    assert f'requires-python = ">={python},<' in project
    assert f"- python={python}\n" in (ROOT / "envs/ewasmi.yaml").read_text()


def test_other_pins_give_another_conda_environment():
    pins = checksum(ROOT / "envs/requirements.txt")
    assert pins in (ROOT / "envs/ewasmi.yaml").read_text(), f"Put {pins} there, as `make pins` does."


def test_make_stops_at_once_without_the_right_python(tmp_path):
    for name in ("Makefile", ".python-version"):
        (tmp_path / name).write_bytes((ROOT / name).read_bytes())
    assert "without root" in shell("make", "demo", "PYTHON=false", cwd=tmp_path, ok=False)
    assert not (tmp_path / ".venv").exists()


def test_an_empty_list_excludes_nothing(fresh, clean):
    (fresh.folder / "none.txt").touch()
    fresh.set(exclude_sites="none.txt", exclude_samples="none.txt").ewasmi("run")
    assert fresh.table_bytes() == clean.table_bytes()
