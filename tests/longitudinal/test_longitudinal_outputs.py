"""The example study, from its files to the tables and the report."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
import yaml

import ewasmi
from ewasmi.config.base import validate
from ewasmi.config.longitudinal import LongitudinalConfig
from ewasmi.longitudinal.analysis import analyse_method, load
from ewasmi.longitudinal.check import describe
from ewasmi.longitudinal.example import simulate, write_example, write_tables


def configure(folder, **keys):
    return validate(LongitudinalConfig, {"visits": "visits.csv", "imputations": 2} | keys, "config", folder)


def run(config):
    """Through the command line."""
    path = config.output.with_name("run.yaml")
    path.write_text(yaml.safe_dump(config.model_dump(mode="json")))
    command = [sys.executable, "-m", "ewasmi", "run", path, "--cores", "2"]
    done = subprocess.run(command, cwd=path.parent, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return lambda name: pd.read_csv(config.output / name, sep="\t")


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    folder = tmp_path_factory.mktemp("example")
    keys = yaml.safe_load(write_example(folder).read_text()) | {"imputations": 3, "title": "<b>Study</b>"}
    config = configure(folder, **keys)
    return config, run(config)


def test_every_file_is_written_and_text_stays_text(example):
    config, _ = example
    assert all((config.output / name).stat().st_size for name in config.file_names())
    page = (config.output / "report.html").read_text()
    assert "&lt;b&gt;Study" in page
    assert "Variance information" in page
    assert len(json.loads((config.output / "run.json").read_text())["inputs"]) == 3


def test_family_comes_closest_to_the_complete_data(example):
    h2 = example[1]("variance_components.tsv").set_index("method")["h2"]
    error = (h2.drop("complete") - h2["complete"]).abs()
    assert error.idxmin() == "family"


def test_family_is_unbiased_where_regression_is_not(tmp_path):
    """One study's error has an SD of 0.02, so the bound is on the mean of twelve."""
    h2 = []
    for seed in range(1, 13):
        write_tables(simulate(np.random.default_rng(seed)), tmp_path)
        config = configure(
            tmp_path, pedigree="pedigree.csv", complete_visits="complete_visits.csv", seed=seed
        )
        methods = ("complete", "family", "regression")
        h2.append([analyse_method(load(config, m), m, config).components["h2"].mean() for m in methods])
    complete, family, regression = np.mean(h2, axis=0)
    assert family == pytest.approx(complete, abs=0.02)
    assert regression < complete - 0.03


@pytest.mark.parametrize("method", ["propensity", "regression", "family"])
def test_data_sets_keep_the_readings_and_stop_at_drop_out(example, method):
    config, read = example
    recorded = pd.read_csv(config.visits).dropna(subset="sbp")
    imputed = read(f"private/imputed/{method}.tsv.gz")
    assert imputed.notna().all(axis=None)
    assert set(imputed["treated"]) == {0, 1}
    both = imputed.merge(recorded, on=["id", "visit"], how="left", suffixes=("", "_recorded"))
    assert (both["sbp_imputed"] == both["sbp_recorded"].isna()).all()
    assert (both["sbp"] == both["sbp_recorded"])[~both["sbp_imputed"]].all()
    assert (both["treated"] == both["treated_recorded"])[both["treated_recorded"].notna()].all()
    last = imputed.groupby("id")["visit"].max()
    assert (last == recorded.groupby("id")["visit"].max()[last.index]).all()


def test_the_tables_follow_from_the_imputed_files(example):
    config, read = example
    visits = read("private/imputed/family.tsv.gz").query("35 <= age <= 50")
    means = visits.groupby(["imputation", "sex", "id"])[["sbp_adjusted", "bmi"]].mean().reset_index("sex")
    models = [smf.ols("sbp_adjusted ~ sex + bmi", means.loc[number]).fit() for number in (1, 2, 3)]
    estimates, errors = (np.array([getattr(model, name) for model in models]) for name in ("params", "bse"))
    terms = read("trait_model.tsv").query("method == 'family'")
    np.testing.assert_allclose(terms["estimate"], estimates.mean(axis=0))
    np.testing.assert_allclose(terms["se"] ** 2, (errors**2).mean(axis=0) + 4 / 3 * estimates.var(0, ddof=1))
    h2 = [ewasmi.heritability(pd.read_csv(config.pedigree), model.resid).h2 for model in models]
    row = read("variance_components.tsv").set_index("method").loc["family"]
    assert (row["h2"], row["h2_between"]) == pytest.approx((np.mean(h2), np.var(h2, ddof=1)), rel=1e-3)


def test_check_counts_the_study(example):
    config, read = example
    assert f"{read('private/missingness.tsv')['sbp_gaps'].sum():,} pressures" in describe(config)


@pytest.mark.parametrize("method", ["propensity", "regression", "family"])
def test_the_order_of_rows_changes_nothing(tmp_path, method):
    study = simulate(np.random.default_rng(2), families=25)
    write_tables(study, tmp_path)
    config = configure(tmp_path, pedigree="pedigree.csv")
    before = analyse_method(load(config), method, config).components
    study.visits.sample(frac=1, random_state=1).to_csv(config.visits, index=False)
    study.pedigree[::-1].to_csv(config.pedigree, index=False)
    pd.testing.assert_frame_equal(analyse_method(load(config), method, config).components, before)


def test_without_gaps_treatment_or_a_pedigree_all_methods_agree(tmp_path):
    visits = simulate(np.random.default_rng(3), families=15).complete_visits
    visits.query("sex == 'male'").assign(treated=0).to_csv(tmp_path / "visits.csv", index=False)
    config = configure(tmp_path)
    terms = run(config)("trait_model.tsv")
    assert list(terms["term"].unique()) == ["intercept", "bmi"]
    assert (terms.groupby("term")[["estimate", "se"]].std() < 1e-9).all(axis=None)
    assert not (config.output / "variance_components.tsv").exists()


def test_the_framingham_teaching_set_runs_as_it_is(shared_data, tmp_path):
    visits = shared_data / "framingham/frmgham2.csv.gz"
    read = run(configure(tmp_path, visits=visits, min_visits=2, methods="regression"))
    assert read("missingness.tsv")["sbp_gaps"].tolist() == [0, 57, 0]
    assert read("private/imputed/regression.tsv.gz")[["sbp", "treated"]].notna().all(axis=None)


def test_a_constant_pressure_has_no_heritability(example, tmp_path):
    config = example[0]
    pd.read_csv(config.visits).assign(sbp=120.1).to_csv(tmp_path / "visits.csv", index=False)
    with pytest.raises(ewasmi.InputError, match=r"every pressure within `age_window` is 120\.1"):
        load(config.model_copy(update={"visits": tmp_path / "visits.csv"}))


def test_a_window_without_people_is_refused(example):
    with pytest.raises(ewasmi.InputError, match="only 0 people"):
        describe(example[0].model_copy(update={"age_window": (100, 110)}))


def test_the_config_does_not_import_pandas():
    code = "import sys, ewasmi.config.longitudinal; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
