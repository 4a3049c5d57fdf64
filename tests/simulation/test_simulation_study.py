"""Mechanisms, repeats and their summaries, against the Python API and plain arithmetic."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ewasmi
from ewasmi import InputError
from ewasmi.config.load import build_config, load_config
from ewasmi.demo import write_cohort
from ewasmi.downstream.disclosure import Disclosure
from ewasmi.io.sites import open_store
from ewasmi.io.store import write_store
from ewasmi.simulation.cohorts import smoking_cohort
from ewasmi.simulation.illustration import illustrate
from ewasmi.simulation.masking import MASKS, masked, stream
from ewasmi.simulation.outputs import write_outputs
from ewasmi.simulation.repeats import run_repeats, with_nulls
from ewasmi.simulation.study import set_up
from ewasmi.simulation.summary import averaged, summarise
from ewasmi.workflow.inputs import open_methylation, sample_tables
from ewasmi.workflow.simulation_check import describe

MODEL = {
    "model": "age + sex + smoking",
    "exposure": "smoking",
    "variables": {"smoking": {"levels": ["never", "former", "current"]}},
}
KEYS = MODEL | {"analysis": "simulation", "methylation": "betas.csv.gz", "samples": "samples_complete.csv"}
KEYS |= {"methods": ["complete_case"], "mechanisms": ["MM1"], "repeats": 3, "imputations": 10}


class Data:
    def __init__(self, folder):
        write_cohort(smoking_cohort(400, 300), folder)
        self.folder = folder
        self.betas = pd.read_csv(folder / "betas.csv.gz", index_col=0)
        self.people = pd.read_csv(folder / "samples_complete.csv", index_col=0)
        config = self.config()
        write_store(open_methylation(config, sample_tables(config)), folder / "store.h5", "")

    def config(self, **keys):
        return build_config(KEYS | keys, "config", self.folder)

    def study(self, **keys):
        config = self.config(**keys)
        with open_store(self.folder / "store.h5") as store:
            return set_up(config, sample_tables(config), store)

    def repeats(self, config, study, row, numbers):
        with open_store(self.folder / "store.h5") as store:
            return run_repeats(config, study, store.read, row, numbers)

    def summary(self, **keys):
        config, study = self.config(**keys), self.study(**keys)
        parts = [
            (row, [self.repeats(config, study, row, range(config.repeats_of(row)))]) for row in config.rows()
        ]
        return summarise(parts, None)

    def saved(self, table, name):
        table.to_csv(self.folder / name)
        return name

    def analysed(self, study, repeat, **keys):
        """The complete cases of one of MM1's masks, by the API."""
        cohort = masked(study.cohort, study.chances["MM1"], stream(1, MASKS, repeat, "MM1"))
        people = self.people[cohort.complete]
        return ewasmi.analyse(self.betas[people.index], people, **MODEL, **keys)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return Data(tmp_path_factory.mktemp("cohort"))


def test_the_papers_mechanisms_and_a_rule_that_restates_one(data):
    own = {
        "name": "own",
        "chance": 0.125,
        "groups": [{"where": {"sex": "Male", "age": {"min": 57}}, "chance": 0.5}],
    }
    table = data.saved(data.people.replace({"male": "M", "female": "f"}), "letters.csv")
    older_men = (data.people["sex"] == "male") & (data.people["age"] >= 57)
    chances = data.study(mechanisms=["MM2", "MCAR", own]).chances
    np.testing.assert_allclose(data.study(samples=table).chances["MM1"]["smoking"], 0.75 * older_men)
    np.testing.assert_allclose(chances["MM2"]["smoking"], np.where(older_men, 0.5, 0.125))
    np.testing.assert_allclose(chances["own"]["smoking"], chances["MM2"]["smoking"])
    np.testing.assert_allclose(chances["MCAR"]["smoking"], 0.22)


def test_a_rule_may_depend_on_anything_and_mask_a_confounder(data):
    rule = {"name": "own", "mask": "age", "chance": 0.5, "site_log_odds": {"cg00000007": -1.5}}
    rule["log_odds"] = {"nk": 0.3, "smoking": {"current": 2}}
    ((name, chance),) = data.study(mechanisms=[rule]).chances["own"].items()
    site, nk = ((x - x.mean()) / x.std(ddof=0) for x in (data.betas.loc["cg00000007"], data.people["nk"]))
    assert name == "age"
    expected = -1.5 * site + 0.3 * nk + 2 * (data.people["smoking"] == "current")
    np.testing.assert_allclose(np.log(chance / (1 - chance)), expected, atol=1e-9)


def test_the_tables_follow_from_the_api_on_the_same_masks(data):
    keys = {"truth": "true_effects.csv"}
    summary, study = data.summary(**keys), data.study(**keys)
    complete = ewasmi.analyse(data.betas, data.people, **MODEL)
    runs = [data.analysed(study, repeat) for repeat in range(3)]
    true, name = complete["significant"], "smoking_former_estimate"
    expected = pd.DataFrame(
        {
            "found": run["significant"].sum(),
            "true_positive_pct": 100 * run["significant"][true].mean(),
            "false_positive_pct": 100 * (~true)[run["significant"]].mean(),
            "mean_se": run["smoking_former_se"].mean(),
        }
        for run in runs
    )
    row = summary.performance.iloc[1]
    np.testing.assert_allclose(row[expected.columns].astype(float), expected.mean())
    np.testing.assert_allclose(row[expected.columns + "_mcse"].astype(float), expected.sem(), atol=1e-12)

    bias = summary.bias.set_index(["term", "group", "sign"]).loc["smoking_former", "the rest", "negative"]
    sites = ~true & (complete[name] < 0)
    assert bias["sites"] == sites.sum()
    assert bias["bias"] == pytest.approx(
        np.mean([(run[name] - complete[name])[sites].mean() for run in runs])
    )

    truth = pd.read_csv(data.folder / "true_effects.csv", index_col=0)["smoking_current"]
    figures = summary.calibration.query("mechanism == 'MM1'").set_index(["group", "term", "measure"])["value"]
    covered = [truth.between(run["smoking_current_ci_low"], run["smoking_current_ci_high"]) for run in runs]
    assert figures["true effects", "smoking_current", "coverage"] == pytest.approx(
        np.mean(covered, 0)[truth != 0].mean()
    )
    assert figures["true effects", "", "power"] == pytest.approx(
        np.mean([r["significant"][truth != 0] for r in runs])
    )
    assert figures["true nulls", "", "below_0.05"] == pytest.approx(
        np.mean([r["p"][truth == 0] < 0.05 for r in runs])
    )


def test_true_effects_are_standardised_with_the_estimates(data):
    given, standard = (
        data.study(truth="true_effects.csv", scale=name) for name in ("as_given", "standardised")
    )
    np.testing.assert_allclose(standard.truth / standard.estimate, given.truth / given.estimate)


def test_a_repeat_does_not_depend_on_its_job_or_on_the_rest_of_the_study(data):
    def figures(numbers, **keys):
        config = data.config(null_sites=50, **keys)
        parts = [data.repeats(config, data.study(**keys), config.rows()[-1], some) for some in numbers]
        return averaged(parts).query("name != 'seconds'")

    alone = figures([range(3)], methods=["random_bins"])
    among = figures([range(1), range(1, 3)], methods=["wu", "random_bins"], mechanisms=["MM2", "MM1"])
    pd.testing.assert_frame_equal(alone, among)


def test_a_reduced_study_keeps_the_hits_and_the_threshold(data):
    whole, reduced = data.study(), data.study(reduce_to=100)
    assert (len(reduced.rows), reduced.tests) == (100, 400)
    np.testing.assert_array_equal(reduced.rows[reduced.significant], whole.rows[whole.significant])


def test_shuffled_sites_are_null_and_leave_the_real_ones_alone(data):
    plain, summary = data.summary(), data.summary(null_sites=3000)
    columns = ["found", "true_positive_pct", "mean_se"]
    np.testing.assert_allclose(summary.performance[columns], plain.performance[columns])
    figures = summary.calibration.groupby("measure")["value"]
    np.testing.assert_allclose(figures.get_group("below_0.05"), 0.05, atol=0.008)
    np.testing.assert_allclose(figures.get_group("coverage"), 0.95, atol=0.008)


def test_shuffling_stays_within_the_samples_analysed(data):
    study = data.study()
    study = replace(study, rows=np.arange(2), cohort=replace(study.cohort, columns=np.arange(1, 9)))
    read, is_null = with_nulls(study, np.arange(20.0).reshape(2, 10).__getitem__, 5, np.random.default_rng(1))
    values = read(np.arange(7))
    np.testing.assert_array_equal(values[~is_null].ravel(), np.arange(20))
    np.testing.assert_array_equal(np.sort(values[is_null, 1:9] % 10), np.tile(np.arange(1, 9), (5, 1)))
    assert (np.diff(values[is_null]) < 0).any(axis=1).all()


def test_selected_sites_are_a_group_and_the_rest_are_biased_towards_zero(data):
    bias = data.summary(methods=["wu"], imputations=30).bias.query("term == 'smoking_former'")
    assert bias.query("group == 'selected'")["sites"].sum() >= 1
    rest = bias.query("group == 'the rest'")
    assert (rest["bias"] / rest["complete_estimate"] < -0.03).all()


def test_a_mask_that_cannot_be_analysed_is_counted_and_text_stays_text(data, tmp_path):
    rule = {"name": "<b>$x$", "chance": 0.1, "groups": {"where": {"smoking": "current"}, "chance": 0.95}}
    keys = {"mechanisms": [rule], "repeats": 12, "alpha": 1e-200}
    summary = data.summary(**keys)
    row = summary.performance.iloc[1]
    assert row["failed"] > 0
    assert row["repeats"] + row["failed"] == 12
    config = data.config(**keys)
    write_outputs(
        tmp_path, config, data.study(**keys), summary, {"config": config.model_dump()}, Disclosure()
    )
    page = (tmp_path / "report.html").read_text()
    assert all(text in page for text in ("No complete case has smoking", "&lt;b&gt;$x$", "have no hits"))


def test_the_observed_mechanism_copies_who_has_gaps_and_which_go_together(data):
    people, rng = data.people, np.random.default_rng(1)
    lost = rng.random(len(people)) < np.where(people["sex"] == "male", 0.4, 0.05)
    gappy = people.assign(smoking=people["smoking"].mask(lost), age=people["age"].mask(lost))
    gappy.to_csv(data.folder / "gappy.csv")
    study = data.study(samples="gappy.csv", mechanisms="observed")
    assert len(study.cohort.ids) == (~lost).sum()
    masks = [masked(study.cohort, study.chances["observed"], rng) for _ in range(50)]
    age, _, smoking = np.array([[one.missing for one in mask.variables] for mask in masks]).swapaxes(0, 1)
    assert (age == smoking).all()
    shares = pd.Series(smoking.mean(axis=0), study.cohort.ids).groupby(people["sex"]).mean()
    assert shares.to_dict() == pytest.approx(
        pd.Series(lost, people.index).groupby(people["sex"]).mean().to_dict(), abs=0.03
    )
    with pytest.raises(InputError, match="no gaps to copy"):
        data.study(mechanisms="observed")


def test_incomplete_samples_are_dropped_only_on_request(data):
    with pytest.raises(InputError, match=r"lack 'smoking'.*drop_incomplete"):
        data.study(samples="samples.csv")
    cohort = data.study(samples="samples.csv", drop_incomplete=True).cohort
    known = pd.read_csv(data.folder / "samples.csv", index_col=0)["smoking"].notna()
    assert (cohort.ids, cohort.left_out["incomplete"]) == (
        tuple(known.index[known]),
        tuple(known.index[~known]),
    )


def test_outcomes_left_out_of_the_imputation_model_are_halved():
    figures = averaged([illustrate(1, 60)]).set_index(["name", "term"])["value"]
    assert figures["included_pct", "1"] == 0
    assert figures["included_pct", "7"] > 80
    assert figures["significant_outcomes", "1"] == pytest.approx(figures["complete_case", "1"] / 2, abs=0.015)
    assert figures["all_outcomes", "1"] == pytest.approx(figures["complete_case", "1"], abs=0.015)
    assert figures["complete_data", "7"] == pytest.approx(0.2, abs=0.015)


def rule(**keys):
    return {"mechanisms": [{"name": "own", "chance": 0.2} | keys]}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"mechanisms": ["MM3"]}, "not built in.*Did you mean"),
        ({"mechanisms": ["MM1", "MM1"]}, "given twice"),
        (rule(name="MM1"), "is taken"),
        (rule(chance=20), "less than or equal to 1"),
        (rule(chance=0), "own: it gives no sample a chance"),
        (rule(chance=1), "cannot be run under own"),
        (rule(mask="smokng"), "Did you mean 'smoking'"),
        (rule(log_odds={"__import__('os')": 1}), "has no column"),
        (rule(log_odds={"sex": 1}), "by level"),
        (rule(groups={"where": {"sex": "man"}, "chance": 1}), "no level 'man'"),
        (rule(groups={"where": {"age": ">= 57"}, "chance": 1}), "a `min`, a `max` or both"),
        (rule(groups={"where": {"age": {"min": 200}}, "chance": 1}), "no sample is in the group"),
        ({"variables": {"sex": {"labels": {"male": "1", "female": "2"}}}}, "level male or M"),
        (
            {"methods": ["random_bins"], "bin_sizes": [290]},
            "random_bins 290 bayesian cannot be run under MM1",
        ),
        ({"methods": ["ipw"], "regression": "robust"}, "weighted least squares"),
        ({"methods": ["random_bins"], "bin_sizes": list(range(1, 300))}, "limit is 200"),
        ({"truth": "samples.csv"}, "no column 'site'"),
        ({"truth": "true_effects.csv", "scale": "m_value"}, "M-values"),
    ],
)
def test_mistakes_stop_the_check_and_the_study(data, keys, message):
    for step in (lambda: describe(data.config(**keys)), lambda: data.study(**keys)):
        with pytest.raises(InputError, match=message):
            step()


@pytest.mark.parametrize(
    ("keys", "message"),
    [({"reduce_to": 2}, "Give at least"), (rule(site_log_odds={"cg9": 1}), "no site 'cg9'")],
)
def test_mistakes_that_only_the_matrix_shows(data, keys, message):
    with pytest.raises(InputError, match=message):
        data.study(**keys)


@pytest.mark.parametrize(("name", "repeats", "sites"), [("full", 10, None), ("reduced", 1000, 2000)])
def test_the_papers_designs_are_shipped(name, repeats, sites):
    config = load_config(Path(__file__).parents[2] / f"config/simulation_{name}.yaml")
    assert (config.repeats, config.reduce_to, config.imputations) == (repeats, sites, 100)
    assert [mechanism.name for mechanism in config.mechanisms] == ["MM1", "MM2"]
    assert [one.label.removesuffix(" polyreg") for one in config.compared()] == [
        *("complete_case", "separate", "random_bins 150", "random_bins 45"),
        *("naive", "wu", "wu_bins 150", "wu_bins 45"),
    ]
