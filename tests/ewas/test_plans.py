"""The plan that runs is the plan that was written, and its imputations are compatible with it."""

import numpy as np
import pandas as pd
import pytest
from ewas.studies import HABITS, analyse, draws_of, of_terms, plan_of, study
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import special

import ewasmi
from ewasmi import InputError
from ewasmi.ewas.bins import analyse_bins
from ewasmi.model.formula import parse


def assert_same(left, right):
    pd.testing.assert_frame_equal(left, right, rtol=1e-9)


@pytest.mark.parametrize(
    ("model", "mean"),
    [
        ("sex * x", lambda x, male: 0.4 * x + 0.5 * x * male),
        ("x + I(x^2)", lambda x, male: 0.4 * x + 0.3 * x**2),
        ("x + I(x^2) + I(x^3)", lambda x, male: 0.6 * x - 0.1 * x**3),
        ("log(x)", lambda x, male: 0.6 * x),
    ],
)
def test_terms_of_a_variable_whose_gaps_depend_on_the_site_are_unbiased(model, mean):
    rng = np.random.default_rng(1)
    x, male, noise = rng.normal(size=12_000), rng.random(12_000) < 0.5, rng.normal(size=12_000)
    people = pd.DataFrame({"x": np.exp(x) if "log" in model else x, "sex": np.where(male, "m", "f")})
    betas = pd.DataFrame([site := mean(x, male) + noise], ["cg1"], people.index)
    gappy = people.assign(x=people["x"].mask(rng.random(12_000) < special.expit(site - site.mean() - 0.9)))
    whole, ours, cases = (
        ewasmi.analyse(betas, table, model=model, exposure="x", method=method)
        .filter(like="_estimate")
        .iloc[0]
        for table, method in [(people, "score_bins"), (gappy, "score_bins"), (gappy, "complete_case")]
    )
    assert np.abs(ours - whole).max() < 0.06 * np.abs(whole).max() < np.abs(cases - whole).max()


def test_weighting_gives_what_drawn_data_sets_give():
    betas, people = study(600, 12, smoking=0.3, bmi=0.2)
    model = {"model": "age + bmi + smoking", "tails": "normal"}
    drawn = analyse(betas, people, **model, method="separate", imputations=1000)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("ewasmi.ewas.sizing.SCORED_SHARE", 1)
        weighted = analyse(betas, people, **model)
    distance = (of_terms(weighted, "estimate") - of_terms(drawn, "estimate")) / of_terms(drawn, "se")
    assert np.sqrt((distance**2).mean()) < 0.1
    ratios = of_terms(weighted, "se") / of_terms(drawn, "se")
    assert_allclose(ratios[3:], 1, atol=0.05)
    assert ((ratios[:3] > 1) & (ratios[:3] < 1.15)).all()  # The default takes back a site's own gain.


@pytest.mark.parametrize("others", [{}, {"smoking": 0.5}])
def test_imputed_values_are_possible_but_not_clamped(others):
    betas, people = study(300, 3, **others)
    rng = np.random.default_rng(1)
    people = people.assign(dose=rng.gamma(0.7, size=300) * (rng.random(300) < 0.4), share=rng.beta(8, 1, 300))
    for name in ("dose", "share"):
        people[name] = people[name].mask(rng.random(300) < 0.3)
    drawn = draws_of(betas, people, model="age + dose + share + smoking", imputations=1000)
    assert drawn["dose"].min() == 0 and drawn["dose"].max() > people["dose"].max()
    assert 0.45 < (drawn["dose"] == 0).mean() < 0.7
    assert (
        0 < drawn["share"].min() < people["share"].min() and people["share"].max() < drawn["share"].max() < 1
    )


def test_chips_that_hold_one_group_do_not_dilute_an_effect():
    def estimates(seed):
        rng, chip = np.random.default_rng(seed), np.arange(720) // 9
        x = np.where(chip % 2, rng.random(720) < 0.5, chip % 4 == 0)
        betas = pd.DataFrame(x + 0.7 * rng.normal(size=720) + 0.7 * rng.normal(size=(20, 720)))
        people = pd.DataFrame({"x": np.where(rng.random(720) < 0.35, np.nan, x), "chip": chip})
        runs = (
            ewasmi.analyse(betas, people, model="x + factor(chip)", exposure="x", method=method)
            for method in ("score_bins", "complete_case")
        )
        return [results.filter(like="_estimate").mean().item() for results in runs]

    ours, cases = np.mean([estimates(seed) for seed in range(5)], axis=0)
    assert ours == pytest.approx(cases, rel=0.04)


@pytest.mark.parametrize("method", ["score_bins", "separate"])
@pytest.mark.parametrize("imputations", [5, 20])
def test_an_auxiliary_that_the_model_determines_is_left_out(method, imputations):
    betas, people = study(sites=3, bmi=0.3)
    people["weight"] = (3 * people["bmi"]).round()
    settings = {"model": "bmi + smoking", "method": method, "imputations": imputations}
    helped = analyse(betas, people, **settings, auxiliary="weight")
    assert_same(helped, analyse(betas, people, **settings))
    assert (
        "the auxiliary weight is determined by the other variables, and was left out"
        in helped.attrs["fallbacks"]
    )


@pytest.mark.parametrize("method", ["score_bins", "separate"])
def test_chains_that_cannot_mix_stop_and_name_the_variables(method):
    betas, people = study(400, 3, bmi=0.2, cotinine=0.4)
    people["weight"] = 3 * people["bmi"] + np.random.default_rng(1).normal(0, 0.1, 400)
    with pytest.raises(InputError, match="'bmi', 'weight' do not mix"):
        analyse(betas, people, model="bmi + weight + cotinine + smoking", method=method, imputations=5)


def test_a_skipped_question_is_refused_filled_or_left_out():
    betas, people = study(sites=3)
    years = pd.Series(np.random.default_rng(1).gamma(4, 5, len(people)), people.index) * (
        people["smoking"] != "never"
    )
    skipped, model = people.assign(years=years.where(years > 0)), "years + smoking"
    with pytest.raises(
        InputError, match=r"'years' is missing in all 60 samples whose smoking is never.*fill.*impute"
    ):
        analyse(betas, skipped, model=model)
    levels = {"smoking": {"levels": HABITS}}
    fill = {"years": {"fill": {"value": 0, "where": {"smoking": "never"}}}}
    assert_same(
        analyse(betas, skipped, model=model, variables=levels | fill),
        analyse(betas, people.assign(years=years), model=model),
    )
    left = analyse(betas, skipped, model=model, variables=levels | {"years": {"impute": False}})
    assert (left["n"] == 90).all() and len(left.attrs["left_out"]["years is missing"]) == 60


def test_a_confounder_that_a_whole_stratum_lacks_is_refused():
    betas, people = study(sites=3)
    people["bmi"] = people["bmi"].where(people["sex"] == "male")
    with pytest.raises(InputError, match="'bmi' is missing in all the samples analysed"):
        analyse(betas, people, model="bmi + smoking", stratum=("sex", "female"))


def test_all_but_a_small_fraction_may_be_in_the_model():
    betas, people = study(sites=3)
    people[[*"abcd"]] = np.random.default_rng(1).dirichlet([60, 25, 15, 0.05], len(people))
    assert analyse(betas, people, model="a + b + c + smoking")["p"].notna().all()


def test_twelve_samples_with_one_gap_are_imputed():
    betas, people = study(12, 5, age=0.05)
    ours, cases = (
        analyse(betas, people, model="age + drinks", exposure="drinks", method=one)
        for one in ("score_bins", "complete_case")
    )
    assert (ours["n"] == 12).all() and (cases["n"] == 11).all()
    assert ((ours["drinks_yes_estimate"] - cases["drinks_yes_estimate"]).abs() < cases["drinks_yes_se"]).all()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"regression": "robust", "sandwich": "HC3"}, "`sandwich` has no effect"),
        ({"method": "separate", "bin_size": 20}, "`bin_size` has no effect"),
        ({"winsorise_fraction": 0.01}, "`winsorise_fraction` has no effect"),
        ({"selection_alpha": 0.01}, "`selection_alpha` has no effect"),
        ({"imputer": "polyreg"}, "`imputer` has no effect"),
        ({"moderated": True, "regression": "robust"}, "`moderated` shrinks"),
        ({"contrasts": {"quit": "smoking_curent"}}, "cannot read .* 'smoking_former'"),
        ({"subset": {"sex": "mael"}}, "Did you mean 'male'"),
        ({"subset": {"age": "old"}}, "a `min`, a `max` or both"),
        ({"subset": {"age": {"min": 200}}}, "No sample is left"),
    ],
)
def test_a_key_that_cannot_do_what_it_says_is_refused(keys, message):
    with pytest.raises(InputError, match=message):
        analyse(*study(sites=3, smoking=0.2), **keys)


def test_too_few_bonferroni_tests_are_warned_of():
    with pytest.warns(UserWarning, match="bonferroni_tests is 10, below the 30 sites"):
        analyse(*study(), bonferroni_tests=10)


def test_call_rates_and_observed_counts():
    betas, people = study(100, 3, smoking=0.3)
    betas.iloc[0, :5], betas.iloc[1, :6] = np.nan, np.nan
    results = analyse(betas, people, min_call_rate=0.95)
    assert results["note"].tolist() == ["", "below min_call_rate", ""]
    assert results["n_observed"].tolist() == (betas.notna() & people["smoking"].notna()).sum(axis=1).tolist()


def test_the_monte_carlo_error_is_small():
    betas, people = study(200, 20, [], smoking=0.4, bmi=0.4, cotinine=0.4)
    plans = [plan_of(betas, people, model="bmi + cotinine + smoking", seed=seed) for seed in range(2)]
    first, second = (analyse_bins(*plan) for plan in plans)
    assert (first["chance"] > 0).all() and (first["chance"] < 0.01 * first["within"][:, [0, 1], [0, 1]]).all()
    se = np.sqrt(np.diagonal(first["within"] + first["between"], 0, 1, 2))
    assert (np.abs(first["estimate"] - second["estimate"]) / se).mean() < 0.15


@given(
    st.lists(
        st.sampled_from([*"a+(),'[]{}=.", "I(", "log(", "__class__", ".real", "lambda:", "eval("]),
        max_size=10,
    )
)
def test_no_formula_reaches_a_call_or_an_attribute(pieces):
    def leaves(tree):
        return [leaf for part in tree[1:] for leaf in leaves(part)] if isinstance(tree, tuple) else [tree]

    try:
        spec = parse("".join(pieces) + " + x", "x")
    except InputError:
        return
    for factor in (factor for term in spec.terms for factor in term):
        assert all(isinstance(leaf, float) or leaf in spec.variables for leaf in leaves(factor.tree))
        assert "eval(" not in factor.label


@pytest.mark.parametrize(
    "model",
    [
        " * ".join("abcdefghijklmnopqrstuvwx"),
        "(" * 2000 + "x" + ")" * 2000,
        "x + " * 100_000 + "x",
        "(a + b + c + d + x)^9",
    ],
    ids=len,
)
def test_an_oversized_formula_is_refused_before_it_is_expanded(model):
    with pytest.raises(InputError, match="Shorten it"):
        parse(model, "x")


@pytest.mark.parametrize("others", [{"drinks": 0.3}, {"drinks": 0.3, "sex": 0.3}, {"age": 0.3}])
def test_several_incomplete_variables_are_no_worse_than_dropping_people(others):
    betas, people = study(400, 200, [], smoking=0.3, **others)
    people["age"] = people["age"].round()
    ours, cases = (
        analyse(betas, people, model="age + sex + drinks + smoking", method=one)
        for one in ("score_bins", "complete_case")
    )
    assert (of_terms(ours, "se") < of_terms(cases, "se")).mean() > 0.95
    assert 0.4 < ours["p"].median() < 0.6
