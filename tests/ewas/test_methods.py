"""The methods: their bins, their invariances, and that they recover known effects."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from ewas.studies import HABITS, SMOKING, TERMS, analyse, design, draws_of, of_terms, plan_of, study, usable
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

from ewasmi.cohort.cohort import Variable
from ewasmi.config.analysis import Settings
from ewasmi.ewas import score
from ewasmi.ewas.bins import analyse_batch, analyse_bins, read_bins
from ewasmi.ewas.methods import METHODS
from ewasmi.ewas.results import pool
from ewasmi.ewas.score import cross_fitted_scores
from ewasmi.ewas.sites import Preparation, Sites
from ewasmi.ewas.sizing import bin_bounds
from ewasmi.stats.tails import inflation

ALL_METHODS = list(METHODS)
IMPUTING = [
    (name, imputer)
    for name, method in METHODS.items()
    for imputer in ["bayesian", "polyreg"][: method.imputes + method.draws]
]
IMPUTERS = [{}, {"method": "separate"}, {"method": "separate", "imputer": "polyreg"}]


@pytest.mark.parametrize(
    ("size", "wu", "bins"), [(150, 0, 3219), (45, 0, 10_728), (150, 6, 3353 + 1), (45, 6, 12_378 + 1)]
)
def test_bin_counts_equal_the_papers(size, wu, bins):
    assert len(bin_bounds(482_739, size - wu, wu)) - 1 == bins


@pytest.mark.parametrize(
    ("samples", "share", "size"),
    [(464, 0.3, 45), (974, 0.35, 95), (2000, 0.1, 150), (464, 0.8, 20), (30, 0.2, 3)],
)
def test_the_automatic_bin_size(samples, share, size):
    plan, _ = plan_of(*study(samples, 200, smoking=share), method="random_bins", imputations=2)
    assert plan.bounds[1] == size


@pytest.mark.parametrize("method", ALL_METHODS)
@given(sites=st.integers(1, 70), size=st.integers(1, 20), strong=st.integers(0, 4))
def test_every_site_is_tested_exactly_once(method, sites, size, strong):
    betas, people = study(80, sites, [2.0] * strong, smoking=0.2)
    plan, read = plan_of(betas, people, **usable(method=method, bin_size=size), imputations=2)
    assert sorted(plan.rows) == list(range(sites))
    sizes = [len(block.unit) for _, block in read_bins(plan, read, range(plan.bins))]
    assert sizes == np.diff(plan.bounds).tolist() and min(sizes) > 0 and sum(sizes) == sites


@pytest.mark.parametrize("method", ALL_METHODS)
def test_the_order_of_rows_columns_sites_and_terms_changes_nothing(method):
    betas, people = study(smoking=0.3, bmi=0.2, drinks=0.2, cotinine=0.1)
    settings = {"method": method, "imputations": 4}
    results = analyse(
        betas, people, **settings, model="age + sex + bmi + drinks + smoking", auxiliary=["cotinine"]
    )
    settings |= {"model": "smoking + drinks + sex + bmi + age", "auxiliary": ["cotinine"]}
    betas, people = betas.sample(frac=1, axis=1, random_state=2), people.sample(frac=1, random_state=3)
    pd.testing.assert_frame_equal(results, analyse(betas, people.iloc[:, ::-1], **settings), check_exact=True)
    # Sites are taken in the input's order, and a matrix product's rounding depends on a column's place.
    shuffled = analyse(betas.sample(frac=1, random_state=1), people, **settings)
    pd.testing.assert_frame_equal(results, shuffled.loc[results.index], rtol=1e-10, atol=1e-14)


def assert_equal_moments(left, right):
    for name in left.dtype.names:
        assert_allclose(left[name], right[name], rtol=1e-9, atol=1e-12, err_msg=name)


def test_the_defaults_results_do_not_depend_on_the_bins():
    betas, people = study(sites=50, smoking=0.3, bmi=0.2)
    small, large = (analyse(betas, people, model="bmi + smoking", bin_size=size) for size in (1, 5000))
    pd.testing.assert_frame_equal(small, large, rtol=1e-9)


def test_a_bin_depends_on_the_seed_and_itself_alone():
    betas, people = study(sites=50, smoking=0.3)
    plan, read = plan_of(betas, people, method="random_bins")
    whole = analyse_bins(plan, read)
    [(index, block)] = read_bins(plan, read, range(2, 3))
    assert_equal_moments(analyse_batch(plan, range(index, index + 1), block), whole[30:45])
    assert (
        analyse_bins(replace(plan, engine=replace(plan.engine, seed=2)), read)["estimate"]
        != whole["estimate"]
    ).all()


@pytest.mark.parametrize("missing", [{"smoking": 0.3}, {"bmi": 0.3}, {"smoking": 0.3, "bmi": 0.2}])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"method": "random_bins", "imputer": "polyreg"},
        {"method": "random_bins", "regression": "robust"},
        {"regression": "robust"},
        {"regression": "sandwich"},
        *({"method": method} for method in ("separate", "wu_bins", "pca", "complete_case")),
    ],
)
def test_bins_taken_together_equal_bins_taken_singly(settings, missing, monkeypatch):
    for name in ("study.SHARED_BLOCK", "sizing.SHARED_BLOCK", "sizing.SEPARATE_BLOCK"):
        monkeypatch.setattr(f"ewasmi.ewas.{name}", 9)
    betas, people = study(sites=64, effects=[1.0] + [0, 0, 0, 0, 0, 0.8] * 10, **missing)
    betas.iloc[::3] = betas[::3].mask(np.random.default_rng(1).random(betas[::3].shape) < 0.02)
    betas.iloc[20] = 0.5
    # Sums over more than a few columns show any change in their order.
    people["region"] = np.resize([*"abcdef", None if len(missing) > 1 else "g"], len(people))
    model = "age + region + bmi + smoking"
    plan, read = plan_of(betas, people, model=model, **usable(**settings, bin_size=9), imputations=5)
    singly = [
        analyse_batch(plan, range(at, at + 1), one) for at, one in read_bins(plan, read, range(plan.bins))
    ]
    assert plan.bins > 5
    assert_equal_moments(analyse_bins(plan, read), np.concatenate(singly))


def test_a_bin_imports_numpy_alone():
    modules = [
        "ewas.drawn",
        "ewas.weighted",
        "imputation.weighting.related",
        "imputation.weighting.site_model",
    ]
    modules += [f"model.fitters.{name}" for name in ("cox", "logistic", "linear_outcome", "clustered")]
    code = "".join(f"import ewasmi.{name}; " for name in modules)
    code += "import sys; print(*{name.split('.')[0] for name in sys.modules})"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert {"numpy", "scipy", "pandas", "pydantic", "formulaic"} & set(loaded.split()) == {"numpy"}


@pytest.mark.parametrize(("method", "imputer"), IMPUTING)
def test_every_method_comes_near_the_complete_data(method, imputer):
    complete = analyse(*study(400, 12))
    results = analyse(*study(400, 12, smoking=0.25), method=method, imputer=imputer, imputations=30)
    assert (results["n"] == 400).all() and results["significant"][:3].all()
    distance = of_terms(results, "estimate") - of_terms(complete, "estimate")
    assert (np.abs(distance) < 2 * of_terms(complete, "se")).all()
    assert (of_terms(results, "fmi") > 0.02).all()


@pytest.mark.parametrize("imputer", IMPUTERS)
@pytest.mark.parametrize(
    ("exposure", "missing", "declared"),
    [
        ("bmi", {"bmi": 0.4}, {}),
        ("drinks", {"drinks": 0.4}, {}),
        ("smoking", {"smoking": 0.4}, {"type": "ordinal"}),
        ("smoking", {"bmi": 0.4}, {}),
        ("bmi", {"smoking": 0.4}, {}),
        ("smoking", {"smoking": 0.3, "bmi": 0.3, "drinks": 0.3}, {}),
    ],
)
def test_each_kind_of_variable_is_imputed_without_bias(exposure, missing, declared, imputer):
    settings = {
        "model": "age + bmi + drinks + smoking",
        "exposure": exposure,
        "variables": {"smoking": {"levels": HABITS, **declared}},
    }
    complete = analyse(*study(4000, 3), **settings)
    results = analyse(*study(4000, 3, **missing), **settings, **imputer, imputations=10)
    distance = (results.filter(like="_estimate") - complete.filter(like="_estimate")).to_numpy()
    assert (np.abs(distance) < 2.5 * complete.filter(like="_se").to_numpy()).all()


def test_missingness_that_depends_on_the_site_biases_complete_cases_only():
    betas, people = study(6000, 5, [0.8])
    truth = of_terms(analyse(betas, people), "estimate")[0]
    chances = special.expit(1.5 * (betas.iloc[0] - betas.iloc[0].mean()) - 0.7)
    people["smoking"] = people["smoking"].mask(np.random.default_rng(1).random(6000) < chances)
    assert_allclose(of_terms(analyse(betas, people), "estimate")[0], truth, rtol=0.05)
    assert (of_terms(analyse(betas, people, method="complete_case"), "estimate")[0] < 0.85 * truth).all()


def test_gaps_in_a_site_that_a_covariate_dominates_do_not_attenuate_it():
    betas, people = study(4000, 1, [1.0], smoking=0.5)
    betas += 30 * (people["sex"] == "male")
    whole = of_terms(analyse(betas, people), "estimate")
    betas.iloc[0, ::10] = np.nan
    assert_allclose(of_terms(analyse(betas, people), "estimate"), whole, rtol=0.04)


@pytest.mark.parametrize("method", ["score_bins", "random_bins"])
def test_many_confounders_do_not_make_a_rare_level_common(method):
    betas, people = study(450, 5, [], smoking=0.3)
    people.loc[people.index[people["smoking"] == "current"][15:], "smoking"] = "never"
    noise = pd.DataFrame(np.random.default_rng(1).standard_normal((450, 55)), people.index).add_prefix("x")
    draws = draws_of(betas, people.join(noise), model=" + ".join([*noise, "smoking"]), method=method)[
        "smoking"
    ]
    assert (draws == 2).mean() == pytest.approx(15 / 315, rel=0.3)


def test_an_auxiliary_variable_recovers_information():
    betas, people = study(400, effects=[], smoking=0.4)
    plain, helped = (analyse(betas, people, auxiliary=names) for names in ([], ["cotinine"]))
    assert of_terms(plain, "fmi").mean() > 0.3 and of_terms(helped, "fmi").mean() < 0.08


def test_the_score_recovers_information_and_keeps_nulls_uniform():
    betas, people = study(300, 3000, [0.7] * 30, smoking=0.35)
    scored, plain = (analyse(betas, people, method=method) for method in ("score_bins", "random_bins"))
    assert scored.attrs["scores"]["smoking"]["out_of_fold_r2"] > 0.5
    assert of_terms(scored, "se")[30:].mean() < 0.95 * of_terms(plain, "se")[30:].mean()
    assert 0.85 < inflation(scored["p"][30:].to_numpy()) < 1.1
    assert 0.03 < (scored["p"][30:] < 0.05).mean() < 0.06


def test_a_score_of_noise_is_left_out():
    findings = analyse(*study(200, 2000, [], smoking=0.3), imputations=2).attrs
    assert findings["scores"]["smoking"]["used"] is False
    assert findings["fallbacks"] == {"the score of smoking has no out-of-fold signal, and was left out": 1}


def test_no_score_has_seen_its_own_samples_value():
    betas, people = study(200, 300, [0.5] * 20, bmi=0.3)

    def score():
        everyone = np.arange(200)
        sites = Sites(
            betas.to_numpy().__getitem__, Preparation(everyone, "keep", 0, "as_given"), np.arange(300)
        )
        bmi = Variable("bmi", "continuous", (), people["bmi"].to_numpy())
        return cross_fitted_scores(sites, design(people)[:, :2].T, [bmi], None, np.random.default_rng(1))[
            0
        ].columns[0]

    known = np.flatnonzero(people["bmi"].notna())[0]
    before = score()
    people.iloc[known, people.columns.get_loc("bmi")] += 8
    after = score()
    # The sample's fold changes only by the final standardisation, so it lies on one line through that sample.
    slopes = np.sort(np.delete(after - after[known], known) / np.delete(before - before[known], known))
    assert (slopes[18:] - slopes[:-18] < 1e-6).any() and not np.allclose(before, after)


def unscored(betas, people, method):
    """P-values under a plan made from other sites. A score would learn the chance effect that these share."""
    plan, _ = plan_of(study(len(people), len(betas), [])[0], people, method=method)
    moments = analyse_bins(plan, betas.to_numpy().__getitem__)
    return (
        pool(moments, plan.rows, len(betas), TERMS, plan.imputations, Settings(**SMOKING))
        .table["p"]
        .to_numpy()
    )


def chance_effects(people, sizes, rng):
    """Null sites whose complete cases show effects of these sizes, in standard errors."""
    plane = np.linalg.qr(np.nan_to_num(design(people)) * people[["smoking"]].notna().to_numpy())[0][:, -2:]
    values = rng.standard_normal((len(sizes), len(people)))
    along = values @ plane
    values += along * (sizes[:, None] / np.linalg.norm(along, axis=1, keepdims=True) - 1) @ plane.T
    return pd.DataFrame(values, [f"cg{at}" for at in range(len(sizes))], people.index)


@pytest.mark.parametrize("method", ["score_bins", "separate"])
def test_imputing_a_site_alone_does_not_strengthen_a_chance_effect(method):
    _, people = study(200, smoking=0.5)
    betas = chance_effects(people, np.full(300, 5.5), np.random.default_rng(1))
    cases = -np.log10(analyse(betas, people, method="complete_case")["p_normal"].to_numpy())
    assert -0.8 < (-np.log10(unscored(betas, people, method)) - cases).mean() < 0.1


@pytest.mark.parametrize("method", ["score_bins", "separate"])
def test_an_outlier_does_not_confirm_a_chance_effect(method):
    _, people = study(300, smoking=0.2)
    people.loc[people.index[people["smoking"] == "current"][12:], "smoking"] = "never"
    betas = chance_effects(people, np.full(200, 3.5), np.random.default_rng(1))
    betas.loc[:, people.index[people["smoking"].isna()][:2]] = 9.0
    assert unscored(betas, people, method).min() > 1e-6


@pytest.mark.parametrize("imputer", IMPUTERS)
def test_delta_shifts_the_imputed_mean_and_odds(imputer):
    def draws(name, delta):
        betas, people = study(1000, 2, [], **{name: 0.4})
        settings = {"model": "bmi + smoking" if name == "bmi" else "age + smoking", "imputations": 200}
        return draws_of(betas, people, **settings, **imputer, delta={name: delta})[name]

    assert_allclose(draws("bmi", 2.5) - draws("bmi", 0), 2.5)
    before, after = (
        np.bincount(draws("smoking", delta).ravel().astype(int)) for delta in (0, {"current": 0.7})
    )
    assert_allclose(np.diff(np.log(after / before)), [0, 0.7], atol=0.03)
    assert_array_equal(draws("smoking", {"never": -1}), draws("smoking", 1))


def test_the_joint_test_follows_the_imputations():
    betas, people = study(sites=3, smoking=0.3)
    assert [
        analyse(betas, people, method="separate", imputations=m).attrs["joint_test"] for m in (49, 50)
    ] == ["D1", "wald"]


def test_the_papers_cohort_puts_ahrr_among_the_top_hits(shared_data):
    betas, people = (
        pd.read_csv(shared_data / "gse50660" / name, index_col=0) for name in ("betas.csv.gz", "samples.csv")
    )
    lost = (people["sex"] == "male") & (people["age"] >= 57) & (np.random.default_rng(1).random(348) < 0.75)
    results = analyse(betas, people.assign(smoking=people["smoking"].mask(lost)))
    assert "cg05575921" in results.nsmallest(5, "p").index
    assert (results.loc["cg05575921", [f"{term}_estimate" for term in TERMS]] < 0).all()


@pytest.mark.parametrize("sites", [3, 161, 1500])
def test_the_streamed_ranking_of_sites_is_that_of_their_partial_correlations(sites, monkeypatch):
    monkeypatch.setattr("ewasmi.ewas.sites.BLOCK_VALUES", 1)
    rng = np.random.default_rng(sites)
    values, basis = rng.uniform(size=(sites, 60)), np.linalg.qr(np.c_[np.ones(60), rng.normal(size=60)])[0].T
    left, weights = (rows - rows @ basis.T @ basis for rows in (values, rng.normal(size=(4, 60))))
    source = Sites(
        values.__getitem__, Preparation(np.arange(60), "keep", 0, "as_given"), rng.permutation(sites)
    )
    strengths = np.abs(weights @ left.T) / np.linalg.norm(left, axis=1)
    np.testing.assert_array_equal(score._screen(source, basis, weights), np.argsort(-strengths)[:, :160])
