"""Each kind of formula and regression against the frozen output of tests/reference/models.R."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from ewas.studies import HABITS, frozen, frozen_cohort
from numpy.testing import assert_allclose

import ewasmi

PEOPLE = pd.concat([frozen("people").set_index("id"), frozen("more_people").set_index("id")], axis=1)
ORDERED = {"smoking": {"type": "ordinal", "levels": HABITS}}


def fit(sites, model, exposure="", people=PEOPLE, **settings):
    return ewasmi.analyse(
        people[list(sites)].T, people, model=model, exposure=exposure, tails="normal", **settings
    )


def assert_agrees(results, expected, tolerance):
    for name in ("estimate", "se"):
        assert_allclose(results.filter(regex=f"_{name}$").to_numpy().ravel(), expected[name], rtol=tolerance)


@pytest.mark.parametrize("model", frozen("formulas")["model"].unique())
def test_formulas_equal_lm(model):
    results, expected = (
        fit(["cg01"], model, "bmi", variables=ORDERED),
        frozen("formulas").query("model == @model"),
    )
    # The exposure's columns come in an order that the formula's own does not change.
    pairs = np.column_stack([results.filter(regex=f"_{name}$").iloc[0] for name in ("estimate", "se")])
    assert_allclose(
        sorted(pairs.tolist()), sorted(expected[["estimate", "se"]].to_numpy().tolist()), rtol=1e-6
    )
    assert_allclose(results["p"], expected["p"].iloc[0], rtol=1e-6)


@pytest.mark.parametrize(
    ("exposure", "tested"),
    [
        ("sex:smoking", ":"),
        ("smoking:sex", ":"),
        ("I(bmi^2)", r"I\("),
        (["bmi", "age"], "bmi|age"),
        ("sex", "sex"),
    ],
)
def test_each_kind_of_exposure_equals_statsmodels(exposure, tested):
    reference = smf.ols("cg01 ~ age + bmi + I(bmi**2) + sex * smoking", PEOPLE).fit()
    results = fit(
        ["cg01"],
        "age + bmi + I(bmi^2) + sex * smoking",
        exposure,
        variables={"smoking": {"levels": sorted(HABITS)}},
    )
    chosen = reference.params.index.str.contains(tested)
    assert_allclose(results["p"], reference.f_test(np.eye(len(chosen))[chosen]).pvalue, rtol=1e-6)
    assert_allclose(
        np.sort(results.filter(like="_estimate").iloc[0]), np.sort(reference.params[chosen]), rtol=1e-6
    )


def test_a_contrast_in_a_subset_equals_statsmodels():
    subset = {"sex": "male", "age": {"min": 40, "max": 62}}
    contrasts = {
        "quit": "smoking_current - smoking_former",
        "ever": "0.5 * smoking_former + smoking_current / 2",
    }
    row = fit(
        ["cg01"], "age + smoking", "smoking", variables=ORDERED, subset=subset, contrasts=contrasts
    ).iloc[0]
    people = PEOPLE.query("sex == 'male' and 40 <= age <= 62")
    reference = smf.ols("cg01 ~ age + C(smoking, levels=HABITS)", people).fit()
    for name, weights in {"quit": [0, -1, 1, 0], "ever": [0, 0.5, 0.5, 0]}.items():
        test = reference.t_test(weights)
        assert_allclose(
            [row[f"{name}_{part}"] for part in ("estimate", "se", "p")],
            [test.effect[0], test.sd.item(), test.pvalue],
            rtol=1e-6,
        )
    assert row["n"] == len(people)


@pytest.mark.parametrize("cluster", ["pair", "centre"])
def test_a_random_intercept_equals_lme4(cluster):
    expected = frozen("mixed").query("cluster == @cluster")
    results = fit(expected["site"], f"age + sex + bmi + (1 | {cluster})", "bmi")
    assert_agrees(results, expected, 2e-3)
    assert_allclose(results["bmi_df"], expected["df"], rtol=0.05)


def test_repeated_visits_equal_lme4(shared_data):
    betas, people = (
        pd.read_csv(shared_data / "influenza" / name, index_col=0) for name in ("betas.csv.gz", "samples.csv")
    )
    expected, model = frozen("influenza"), "Age + Gender + Hours.Numeric + Condition + (1 | Subject)"
    settings = {"model": model, "exposure": ["Hours.Numeric", "Condition"], "tails": "normal"}
    results = ewasmi.analyse(
        betas[:20], people, **settings, variables={"Condition": {"levels": ["asx", "sx"]}}
    )
    assert_agrees(results, expected, 0.01)


def test_cluster_robust_errors_are_near_cr2():
    expected = frozen("clustered")
    results = fit(expected["site"], "age + sex + bmi + (1 | pair)", "bmi", regression="sandwich")
    assert_agrees(results, expected, 0.005)
    assert_allclose(results["bmi_df"][:1], expected["df"][:1], rtol=0.05)


def test_a_pedigree_equals_gemma(tmp_path):
    PEOPLE[["father", "mother"]].sample(frac=1, random_state=1).to_csv(tmp_path / "pedigree.csv")
    expected = frozen("gemma")
    assert_agrees(
        fit(expected["site"], "age + dose", "dose", pedigree=tmp_path / "pedigree.csv"), expected, 2e-3
    )


@pytest.mark.parametrize("size", [3, 500])
def test_moderated_variances_equal_limma_in_any_bins(size, monkeypatch):
    monkeypatch.setattr("ewasmi.ewas.study.SHARED_BLOCK", size)
    betas, people = frozen_cohort()
    betas = betas.iloc[:, :14] * np.arange(1, 21)[:, None] / 10
    betas.iloc[2, :2] = np.nan
    results = ewasmi.analyse(
        betas, people[:14], model="age + bmi", exposure="bmi", moderated=True, tails="normal"
    )
    assert_agrees(results, frozen("moderated"), 1e-7)
    assert_allclose(results["p"], frozen("moderated")["p"], rtol=1e-7)


@pytest.mark.parametrize("left", frozen("outcomes")["left"].unique())
def test_methylation_as_a_predictor_equals_glm_lm_and_coxph(left):
    expected = frozen("outcomes").query("left == @left")
    results = fit(expected["site"], f"{left} ~ methylation + age + sex + smoking")
    assert_agrees(results, expected, 1e-5)
    assert_allclose(results["p"], expected["p"], rtol=1e-4)
