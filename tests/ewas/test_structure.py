"""Hidden factors, related samples, and methylation as a predictor, with gaps in the covariates."""

import numpy as np
import pandas as pd
import pytest
from ewas.studies import draws_of
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

import ewasmi
from ewasmi import InputError
from ewasmi.stats.tails import inflation

PAIRED = {"model": "age + x + (1 | person)", "exposure": "x"}


def frames(values, **columns):
    people = pd.DataFrame(columns, [f"S{at:04d}" for at in range(values.shape[1])])
    return pd.DataFrame(values, [f"cg{at:04d}" for at in range(len(values))], people.index), people


def hidden(size, affected):
    rng = np.random.default_rng(1)
    factors = rng.normal(size=(3, 200))
    x = 0.5 * factors[0] + rng.normal(size=200)
    values = rng.normal(size=(2000, 3)) @ factors + rng.normal(size=(2000, 200))
    values[:affected] += size * x
    return frames(values, x=np.where(rng.random(200) < 0.25, np.nan, x))


@pytest.mark.parametrize("count", [3, "auto"])
def test_surrogate_variables_remove_confounding_and_keep_a_leading_exposure(count):
    settings = {"model": "x", "exposure": "x"}
    plain, results = (
        ewasmi.analyse(*hidden(1.5, 300), **settings, surrogate_variables=one) for one in (0, count)
    )
    assert (
        inflation(plain["p"][300:].to_numpy()) > 3 and 0.85 < inflation(results["p"][300:].to_numpy()) < 1.15
    )
    assert results["x_estimate"][:300].mean() == pytest.approx(1.5, rel=0.05)
    assert len(results.attrs["surrogate_variables"]) == 3 and (results["n"] == 200).all()


def test_components_that_absorb_the_exposure_are_warned_of():
    with pytest.warns(UserWarning, match="may absorb its effects. Use `surrogate_variables`"):
        ewasmi.analyse(*hidden(1.5, 300), model="x", exposure="x", principal_components=4)


def paired(sites=1500, seed=1, people=120):
    rng, person = np.random.default_rng(seed), np.arange(2 * people) // 2
    shares, x = rng.uniform(0, 0.9, (sites, 1)), rng.normal(size=people)[person]
    shared, own = rng.normal(size=(2, sites, 2 * people))
    values = np.sqrt(shares) * shared[:, person] + np.sqrt(1 - shares) * own
    values[: sites // 5] += 0.4 * x
    lost = (rng.random(people) < 0.3)[person]
    return frames(values, x=np.where(lost, np.nan, x), age=rng.normal(size=2 * people), person=person)


@pytest.mark.parametrize("regression", ["least_squares", "sandwich", "robust"])
def test_people_sampled_twice_give_calibrated_tests(regression):
    betas, people = paired()
    betas = betas.mask(np.random.default_rng(1).random(betas.shape) < 0.01)
    results = ewasmi.analyse(betas, people, **PAIRED, regression=regression)
    naive = ewasmi.analyse(betas, people, model="age + x", exposure="x")
    assert 0.8 < inflation(results["p"][300:].to_numpy()) < 1.15 < inflation(naive["p"][300:].to_numpy())
    assert results["x_estimate"][:300].mean() == pytest.approx(0.4, rel=0.06)


def test_a_site_gains_no_significance_by_imputing_the_exposure_of_a_few_clusters():
    p = []
    for seed in range(6):
        rng, person = np.random.default_rng(seed), np.arange(160) // 10
        x = np.where(person < 6, np.nan, rng.normal(size=16)[person])
        values = rng.normal(size=(800, 16))[:, person] + rng.normal(size=(800, 160))
        p += [
            *ewasmi.analyse(*frames(values, x=x, person=person), model="x + (1 | person)", exposure="x")["p"]
        ]
    assert 0.02 < np.mean(np.array(p) < 0.05) < 0.06


def test_a_persons_variable_is_filled_from_their_other_sample_or_imputed_once():
    betas, people = paired(5)
    fewer = people.assign(x=people["x"].mask(np.arange(len(people)) % 6 == 0))
    pd.testing.assert_frame_equal(*(ewasmi.analyse(betas, one, **PAIRED) for one in (fewer, people)))
    drawn = draws_of(betas, people, **PAIRED, variables={})["x"]
    assert (drawn[:, ::2] == drawn[:, 1::2]).all() and drawn.std(axis=0).min() > 0.3


def outcomes(sites=60, seed=1, people=1500):
    rng = np.random.default_rng(seed)
    bmi, age = rng.normal(size=(2, people))
    values = rng.normal(size=(sites, people)) + 0.8 * bmi
    risk = 0.8 * bmi + 0.3 * age
    life, end = rng.exponential(np.exp(-risk)), rng.exponential(size=people)
    return frames(
        values,
        bmi=np.where(rng.random(people) < 0.35, np.nan, bmi),
        age=age,
        ill=np.where(rng.random(people) < special.expit(risk), "case", "control"),
        weight=risk + rng.normal(size=people),
        days=np.ceil(20 * np.minimum(life, end)),
        dead=1 * (life < end),
    )


@pytest.mark.parametrize("left", ["ill", "weight", "Surv(days, dead)"])
@pytest.mark.parametrize("scored", [True, False])
def test_an_incomplete_confounder_is_adjusted_for(left, scored, monkeypatch):
    monkeypatch.setattr("ewasmi.ewas.sizing.SCORED_SHARE", 0.05 if scored else 1)
    results = ewasmi.analyse(*outcomes(), model=f"{left} ~ methylation + age + bmi")
    z = results["methylation_estimate"] / results["methylation_se"]
    assert abs(z.mean()) < 0.5 and 0.7 < z.std() < 1.25 and (results["n"] == 1500).all()


def test_those_without_the_outcome_are_left_out_and_the_event_is_named():
    betas, people = outcomes(3, people=200)
    people.loc[people.index[:20], "ill"] = None
    facts = ewasmi.analyse(betas, people, model="ill ~ methylation + bmi").attrs
    assert len(facts["left_out"]["ill is missing"]) == 20 and facts["samples"] == 180
    assert (facts["outcome"]["event"], facts["outcome"]["events"]) == (
        "case",
        (people["ill"] == "case").sum(),
    )


@pytest.mark.parametrize("left", ["ill", "Surv(days, dead)"])
@pytest.mark.parametrize("confounder", ["age", "bmi"])
def test_a_site_that_separates_the_outcome_gets_a_note(left, confounder):
    betas, people = outcomes(3, people=60)
    people["days"] = np.arange(60) + 0.5
    betas.iloc[0] = betas.iloc[0] / 100 + (people["ill"] == "case") if left == "ill" else -people["days"]
    results = ewasmi.analyse(betas, people, model=f"{left} ~ methylation + {confounder}")
    assert (
        results["note"].str.contains("separates").tolist()
        == results["p"].isna().tolist()
        == [True, False, False]
    )


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"model": "Surv(age, dead) ~ methylation"}, "the time 'age' is negative"),
        ({"model": "Surv(days, three) ~ methylation"}, "has 3 values .* must be binary"),
        ({"model": "Surv(days, weight) ~ methylation"}, "must be binary"),
        ({"model": "three ~ methylation"}, "binary or continuous"),
        ({"model": "ill ~ methylation", "subset": {"ill": "case"}}, "is case in all the samples"),
        ({"model": "Surv(age, days, dead) ~ methylation"}, "Surv.time, event. with one time"),
        ({"model": "ill ~ methylation * age"}, "needs the plain term"),
        ({"model": "ill ~ methylation + (1 | pair)"}, "plain maximum likelihood"),
        ({"model": "ill ~ methylation + bmi", "method": "separate"}, "Use the default method"),
        ({"model": "bmi + (1 | pair) + (1 | three)", "exposure": "bmi"}, "room for one random intercept"),
        ({"model": "bmi + (age | pair)", "exposure": "bmi"}, "The one random term is an intercept"),
        ({"model": "bmi + (1 | weight)", "exposure": "bmi"}, "random intercept cannot be estimated"),
        ({"model": "bmi + three + (1 | three)", "exposure": "bmi"}, "random intercept cannot be estimated"),
        ({"model": "bmi + (1 | pair)", "exposure": "bmi", "moderated": True}, "`moderated` shrinks one"),
        (
            {"model": "bmi + (1 | pair)", "exposure": "bmi", "method": "ipw"},
            "takes samples to be independent",
        ),
        ({"model": "bmi", "exposure": "bmi", "surrogate_variables": 5}, "Ask for fewer"),
    ],
)
def test_a_model_that_cannot_be_right_is_refused(keys, message):
    betas, people = outcomes(3, people=90)
    with pytest.raises(InputError, match=message):
        ewasmi.analyse(betas, people.assign(three=[*"abc"] * 30, pair=np.arange(90) // 2), **keys)


@given(
    st.integers(0, 10**6),
    st.integers(16, 60),
    st.sampled_from(
        [
            {"model": "ill ~ methylation + age * bmi"},
            {"model": "weight ~ methylation + bmi + group"},
            {"model": "Surv(days, dead) ~ methylation + bmi + group"},
            *(
                {"model": "age + bmi * group + (1 | pair)", "exposure": "group", "regression": regression}
                for regression in ("least_squares", "sandwich", "robust")
            ),
            {
                "model": "group + ns(bmi, df = 2)",
                "exposure": "bmi",
                "regression": "robust",
                "delta": {"bmi": 1},
            },
            {"model": "group + bmi", "exposure": "bmi", "moderated": True, "surrogate_variables": 1},
        ]
    ),
)
def test_any_small_study_gives_results_or_a_refusal(seed, samples, keys):
    (betas, people), rng = outcomes(8, seed, samples), np.random.default_rng(seed)
    pair = np.arange(samples) // 2
    people = people.assign(pair=pair, group=rng.choice(["a", "b", None], samples, p=[0.45, 0.4, 0.15])[pair])
    betas = np.exp(betas).mask(rng.random(betas.shape) < np.linspace(0, 1, 8)[:, None] ** 2)
    betas.iloc[1] = people["age"]
    try:
        results = ewasmi.analyse(betas, people, **keys)
    except InputError as error:
        assert any(
            cause in str(error) for cause in ("observed in only", "collinear", "every value", "does not vary")
        )
        return
    fitted = results[results["note"] == ""].select_dtypes(float)
    assert np.isfinite(fitted.drop(columns=fitted.filter(like="_df"))).all(axis=None)
    assert results["p"].notna().sum() == len(fitted) and fitted["p"].between(0, 1).all()


def test_a_variable_that_is_a_persons_only_within_the_subset_is_filled_there():
    betas, people = paired(5)
    people["kept"] = np.where(people["person"] < 100, "yes", "no")
    people.loc[people["kept"] == "no", "x"] = np.arange(40) / 10
    fewer = people.assign(x=people["x"].mask(np.arange(len(people)) % 6 == 0))
    results = (ewasmi.analyse(betas, one, **PAIRED, subset={"kept": "yes"}) for one in (fewer, people))
    pd.testing.assert_frame_equal(*results)


def test_errors_match_drawn_imputations_when_mostly_the_exposed_lack_a_confounder(monkeypatch):
    monkeypatch.setattr("ewasmi.ewas.sizing.SCORED_SHARE", 1)  # The drawn imputations have no score.
    rng = np.random.default_rng(1)
    exposed = rng.random(600) < 0.5
    x = 0.6 * exposed + rng.normal(size=600)
    lost = rng.random(600) < np.where(exposed, 0.85, 0.05)
    study = frames(0.6 * x + rng.normal(size=(12, 600)), x=np.where(lost, np.nan, x), e=1 * exposed)
    settings = {"model": "x + e", "exposure": "e", "tails": "normal"}
    drawn = ewasmi.analyse(*study, **settings, method="separate", imputations=1000)
    weighted = ewasmi.analyse(*study, **settings)
    assert (weighted["e_1_se"] / drawn["e_1_se"]).mean() == pytest.approx(1, abs=0.03)
