"""What the engine refuses, and the odd inputs that it must still analyse."""

import numpy as np
import pandas as pd
import pytest
from ewas.studies import HABITS, analyse, of_terms, study, usable
from hypothesis import given, settings
from hypothesis import strategies as st

from ewasmi import InputError
from ewasmi.ewas.methods import METHODS
from ewasmi.model.formula import parse

ALL_METHODS = list(METHODS)
REGRESSIONS = ["least_squares", "sandwich", "robust"]


def awkward():
    betas, people = study(sites=5, smoking=0.3, bmi=0.1)
    cells = np.random.default_rng(1).dirichlet([30, 10, 5], len(people)).round(2)
    people[["neu", "lymph", "mono"]] = cells
    people[["neu_pct", "lymph_pct", "mono_pct"]] = 100 * cells + 0.01
    return betas, people.assign(
        months=12 * people["age"],
        gender=people["sex"].str.upper(),
        weight=3 * people["bmi"],
        habit=people["smoking"],
        centred=people["age"] - 50,
        scarce=people["age"].mask(np.arange(len(people)) > 11) ** 2,
        tied=people["cotinine"].mask(people["smoking"] == "current"),
        heavy=people["drinks"].mask(people["sex"] == "male", "no"),
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model": "age + months + smoking"}, "'months' is collinear with 'age'"),
        ({"model": "sex + gender + smoking"}, "'sex' is collinear with 'gender'"),
        ({"model": "bmi + weight + smoking"}, "'weight' is collinear with 'bmi'"),
        ({"model": "habit + smoking"}, "'smoking' is collinear with 'habit'"),
        ({"model": "neu + lymph + mono + smoking"}, "sum to 1, .* Drop the largest, 'neu'"),
        ({"model": "neu_pct + lymph_pct + mono_pct + smoking"}, "sum to 100, .* 'neu_pct'"),
        ({"model": "log(bmi) + smoking", "method": "separate"}, "lacks log.bmi. and would bias"),
        ({"model": "sex * smoking", "method": "random_bins"}, "lacks sex:smoking .* Use the default"),
        ({"model": "log(sex) + smoking"}, "needs numbers, and sex has categories"),
        ({"model": "log(centred) + smoking"}, "has no value where centred is -"),
        ({"model": "sex:drinks + smoking"}, "needs its lower terms"),
        ({"model": "age + sex"}, "The exposure 'smoking' is not in the model"),
        ({"model": "agee + smoking"}, "Did you mean 'age'"),
        ({"model": "y ~ age + smoking"}, "give only the right-hand side"),
        ({"model": "age + smoking +"}, "cannot read"),
        ({"model": "scarce + smoking", "method": "pca"}, "'scarce' is observed in only 12 samples"),
        ({"model": "scarce + bmi + age + sex + drinks + neu + mono + cotinine + smoking"}, "only 12 samples"),
        ({"model": "tied + smoking", "method": "complete_case"}, "No complete case has smoking 'current'"),
        (
            {"model": "scarce + bmi + age + sex + drinks + neu + mono + cotinine + smoking", "method": "ipw"},
            "Only [0-9]+ complete",
        ),
        ({"model": "factor(age) + smoking"}, "columns for 150 samples.*type: continuous"),
        ({"variables": {"smoking": {"levels": [*HABITS, "cigars"]}}}, "nobody has the level 'cigars'"),
        ({"variables": {"smokng": {"levels": HABITS}}}, "Did you mean 'smoking'"),
        ({"method": "random_bins", "bin_size": 120}, "can carry bins of at most 90 sites"),
        ({"principal_components": 5}, "the matrix has only 5"),
        ({"scale": "m_value"}, "needs betas between 0 and 1"),
        ({"delta": {"age": 1}}, "'age' is not a variable that is imputed"),
        ({"delta": {"smoking": {"curent": 1}}}, "Did you mean 'current'"),
        ({"model": "bmi + smoking", "delta": {"bmi": {"high": 1}}}, "It is continuous"),
        ({"stratum": ("sex", "men")}, "has no level 'men'"),
        ({"stratum": ("smoking", "never")}, "is the exposure"),
        ({"model": "heavy", "exposure": "heavy", "stratum": ("sex", "male")}, "nobody has heavy 'yes'"),
        ({"exclude_sites": [f"cg000{at}" for at in range(5)]}, "leave no site"),
        ({"imputation": 5}, "Did you mean 'imputations'"),
    ],
)
def test_refusals_name_the_cause(changes, message):
    with pytest.raises(InputError, match=message):
        analyse(*awkward(), **changes)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda betas: betas.to_numpy(), "must be a pandas DataFrame"),
        (lambda betas: betas.assign(S0001="x"), "'S0001' is not numeric"),
        (lambda betas: betas.assign(S0001=np.inf), "infinite for sample 'S0001'"),
        (lambda betas: pd.concat([betas, betas]), "duplicate site ids"),
        (lambda betas: betas[:0], "has no sites"),
    ],
)
def test_a_bad_matrix_is_refused(change, message):
    betas, people = study()
    with pytest.raises(InputError, match=message):
        analyse(change(betas), people)


@pytest.mark.parametrize(
    "term",
    [
        "__import__('pathlib').Path('{}').touch()",
        "I(open('{}', 'w'))",
        "log(open('{}', 'w'))",
        "`open('{}', 'w')`",
        "C(age, open('{}', 'w'))",
        "system('touch {}')",
    ],
)
def test_no_formula_runs_code(term, tmp_path):
    with pytest.raises(InputError):
        analyse(*study(), model=term.format(tmp_path / "ran") + " + smoking")
    assert not (tmp_path / "ran").exists()


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*"ab1+*:()^` ~-'2", "I(", "log(", "factor("]), max_size=12).map("".join))
def test_any_text_is_a_formula_of_its_own_names_or_is_refused(text):
    try:
        assert all(name in text for name in parse(f"{text} + x", "x").variables if name != "x")
    except InputError as error:
        assert str(error).startswith(("model: ", "exposure: ", "The exposure"))


def test_a_name_in_backticks_may_hold_anything():
    betas, people = study(sites=2)
    odd = analyse(
        betas, people.rename(columns={"age": "<b>a'ge; $(x)"}), model="`<b>a'ge; $(x)` + sex + smoking"
    )
    pd.testing.assert_frame_equal(odd, analyse(betas, people))


@pytest.mark.parametrize("regression", REGRESSIONS)
@pytest.mark.parametrize("method", ["score_bins", "separate", "wu_bins", "pca", "complete_case"])
def test_a_site_without_a_result_gets_a_note_and_spares_its_bin(method, regression):
    betas, people = study(sites=10, smoking=0.3)
    betas.iloc[3], betas.iloc[4], betas.iloc[5, 4:] = 0.1, np.nan, np.nan
    betas.iloc[6] = betas.iloc[6].where(people["smoking"] == "never")
    betas.iloc[7], betas.iloc[8] = people["age"] / 100, betas.iloc[0]
    results = analyse(betas, people, method=method, regression=regression, imputations=5)
    notes = results["note"].tolist()
    assert notes[3:6] == ["constant", "too few values", "too few values"]
    assert notes[6:8] == [
        "the exposure cannot be estimated from the samples with a value",
        "no residual variation",
    ]
    assert results["p"].isna().tolist() == list(map(bool, notes))
    assert results["significant"].iloc[[0, 8]].all()


@pytest.mark.parametrize("imputer", ["bayesian", "polyreg"])
@pytest.mark.parametrize("method", ALL_METHODS)
def test_degenerate_studies(method, imputer):
    chosen = usable(method=method, imputer=imputer, imputations=3)
    assert analyse(*study(sites=1, smoking=0.3), **chosen)["significant"].all()
    assert analyse(*study(24, 4, smoking=0.15), **chosen)["p"].between(0, 1).all()
    assert analyse(*study(sites=4, smoking=0.005), **chosen)["p"].between(0, 1).all()
    betas, people = study(sites=20, smoking=0.3)
    constant = analyse(betas * 0 + 0.3, people, **chosen)
    assert (constant["note"] == "constant").all() and not constant["significant"].any()


@pytest.mark.parametrize("method", ["naive", "wu", "wu_bins"])
def test_no_hits_is_recorded(method):
    results = analyse(*study(effects=[], smoking=0.3), method=method, imputations=5)
    assert results.attrs["fallbacks"] == {"no complete-case hits, so no site was selected": 1}
    assert results["p"].notna().all()


def test_more_hits_than_fit_is_recorded():
    results = analyse(*study(100, 60, [2.0] * 60, smoking=0.3), method="naive", imputations=5)
    assert results.attrs["fallbacks"] == {"complete-case hits left out, beyond the strongest 27": 33}
    assert results["significant"].all()


def test_an_incomplete_auxiliary_variable_alone_needs_no_imputation():
    betas, people = study(cotinine=0.3)
    pd.testing.assert_frame_equal(analyse(betas, people, auxiliary="cotinine"), analyse(betas, people))


def test_imputation_needs_no_complete_case():
    betas, people = study(400, 4)
    people.loc[people.index[::2], "bmi"], people.loc[people.index[1::2], "drinks"] = np.nan, None
    results = analyse(betas, people, model="bmi + drinks + smoking", imputations=20)
    assert results["significant"].iloc[0]
    assert results.attrs["fallbacks"]["too few complete cases to analyse on their own"] == 1


@pytest.mark.parametrize(
    "imputer", [{}, {"method": "random_bins"}, {"method": "random_bins", "imputer": "polyreg"}]
)
def test_a_batch_with_no_observed_exposure(imputer):
    betas, people = study(300, 300, smoking=0.1)
    people["batch"] = np.resize(["plate_a", "plate_b", "plate_c", "plate_d"], 300)
    people.loc[people["batch"] == "plate_d", "smoking"] = None
    betas.loc[:, people["batch"] == "plate_d"] += 3
    with pytest.raises(InputError, match=r"missing in all 75 samples whose batch is plate_d.*fill.*impute"):
        analyse(betas, people, model="age + batch + smoking", **imputer)
    declared = {"smoking": {"levels": HABITS, "impute": "everywhere"}}
    results = analyse(betas, people, model="age + batch + smoking", variables=declared, **imputer)
    assert results["significant"][:2].all() and 0.02 < (results["p"][3:] < 0.05).mean() < 0.09


def test_a_site_that_separates_the_levels():
    betas, people = study(200, 8, [30.0], smoking=0.3)
    complete = analyse(*study(200, 8, [30.0]), model="bmi + smoking")
    results = analyse(betas, people, model="bmi + smoking")
    distance = of_terms(results, "estimate") - of_terms(complete, "estimate")
    distance = np.abs(distance) / of_terms(complete, "se")
    assert distance[0].max() < 0.01 and distance.max() < 0.25


@given(
    st.integers(0, 10**6),
    st.integers(14, 90),
    st.sampled_from(ALL_METHODS),
    st.sampled_from(["bayesian", "polyreg"]),
    st.sampled_from(REGRESSIONS[:2]),
    st.dictionaries(st.sampled_from(["smoking", "bmi", "drinks", "cotinine"]), st.floats(0.01, 0.6)),
)
def test_any_small_study_gives_results_or_a_refusal(seed, samples, method, imputer, regression, missing):
    betas, people = study(samples, 7, seed=seed, **missing)
    betas = betas.mask(np.random.default_rng(seed).random(betas.shape) < np.linspace(0, 0.9, 7)[:, None])
    chosen = usable(method=method, imputer=imputer, regression=regression, imputations=3)
    try:
        results = analyse(betas, people, model="bmi + drinks + smoking", auxiliary="cotinine", **chosen)
    except InputError as error:
        assert any(cause in str(error) for cause in ("observed in only", "complete case", "nobody has"))
        return
    fitted = results[results["note"] == ""]
    assert np.isfinite(fitted.select_dtypes(float)).all(axis=None) and fitted["p"].between(0, 1).all()
    assert results["p"].notna().sum() == len(fitted)


def test_delta_leaves_a_stratum_with_nothing_missing_as_it_is():
    betas, people = study()
    women = {"stratum": ("sex", "female")}
    people = people[people["smoking"].notna() | (people["sex"] == "male")]
    shifted = analyse(betas, people, delta={"smoking": 1}, **women)
    assert shifted["p"].equals(analyse(betas, people, **women)["p"])


@pytest.mark.parametrize(
    "stages", [["I", "II", "III", "IV"], ["Stage I", "Stage IA", "Stage II", "Stage IIB"]]
)
def test_roman_numerals_are_not_taken_for_misspellings(stages):
    betas, people = study(sites=2)
    people["stage"] = np.repeat(stages, [60, 5, 80, 5])
    assert analyse(betas, people, model="stage + smoking")["p"].notna().all()
