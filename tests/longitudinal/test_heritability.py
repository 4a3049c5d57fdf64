"""Kinship and the polygenic fit, against published fits and plain dense algebra."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import optimize
from statsmodels.tools.numdiff import approx_hess

import ewasmi
from ewasmi import InputError
from ewasmi.cohort.kinship import relationships
from ewasmi.cohort.pedigree import build_pedigree, read_pedigree

TRIO = "id,father,mother\n1,0,0\n2,0,0\n3,1,2\n4,1,2\n"
TRIO_MATRIX = [[1, 0, 0.5, 0.5], [0, 1, 0.5, 0.5], [0.5, 0.5, 1, 0.5], [0.5, 0.5, 0.5, 1]]


def dense(tree, keys):
    matrix = np.zeros((len(keys), len(keys)))
    for group in relationships(tree, tree.keys.get_indexer([str(key) for key in keys])):
        matrix[group.members[:, :, None], group.members[:, None, :]] = group.relationship
    return matrix


def read(tmp_path, text, name="pedigree.csv"):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return read_pedigree(tmp_path / name, {})


def random_pedigree(rng, size):
    """Odd ids are men. Parents are any earlier people, so that many are inbred."""
    rows = [(1, 0, 0), (2, 0, 0)]
    for person in range(3, size + 1):
        parents = [rng.choice(range(first, person, 2)) * (rng.random() < 0.7) for first in (1, 2)]
        rows.append((person, *parents))
    return pd.DataFrame(rows, columns=["id", "father", "mother"])


def recursive(pedigree):
    """Twice the kinship from its definition."""
    parents = {row.id: (row.father, row.mother) for row in pedigree.itertuples()}

    @cache
    def kinship(a, b):
        if 0 in (a, b):
            return 0
        if a == b:
            return (1 + kinship(*parents[a])) / 2
        return sum(kinship(parent, min(a, b)) for parent in parents[max(a, b)]) / 2

    return np.array([[2 * kinship(a, b) for b in parents] for a in parents])


def test_solar_on_dat30(shared_data):
    table = pd.read_csv(shared_data / "pedigrees/dat30.csv.gz")
    people = table.set_index("id")
    fit = ewasmi.heritability(table, people["trait1"], people[["age", "sex"]])
    assert fit.h2 == pytest.approx(0.8061621, abs=1e-6)
    assert fit.h2_se == pytest.approx(0.1100465, rel=1e-3)
    assert fit.p == pytest.approx(6.1167535e-10, rel=1e-4, abs=0)


def test_asreml_on_gryphons(shared_data):
    weight = pd.read_csv(shared_data / "pedigrees/gryphon.csv", index_col="animal")["bwt"]
    fit = ewasmi.heritability(pd.read_csv(shared_data / "pedigrees/gryphonped.csv"), weight, method="reml")
    assert (fit.h2, fit.polygenic, fit.residual) == pytest.approx((0.4700163, 3.395398, 3.828602), abs=1e-5)


@pytest.mark.parametrize("seed", range(10))
def test_kinship_of_any_subset_in_any_order(seed):
    rng = np.random.default_rng(seed)
    pedigree = random_pedigree(rng, 40)
    tree = build_pedigree(pedigree.sample(frac=1, random_state=seed), "pedigree", {})
    chosen = rng.permutation(40)[: rng.integers(1, 41)]
    np.testing.assert_allclose(dense(tree, chosen + 1), recursive(pedigree)[np.ix_(chosen, chosen)])


@pytest.mark.parametrize("method", ["ml", "reml"])
def test_fit_is_the_peak_of_the_dense_likelihood(method):
    rng = np.random.default_rng(3)
    pedigree = random_pedigree(rng, 120)
    matrix, covariate = recursive(pedigree), rng.normal(size=120)
    y = np.linalg.cholesky(2 * matrix + np.eye(120)) @ rng.normal(size=120) + covariate
    design = np.column_stack([np.ones(120), covariate])

    def loss(variances):
        precision = np.linalg.inv(variances[0] * matrix + variances[1] * np.eye(120))
        cross = design.T @ precision @ design
        rest = y - design @ np.linalg.solve(cross, design.T @ precision @ y)
        penalty = np.linalg.slogdet(cross)[1] * (method == "reml")
        return (rest @ precision @ rest - np.linalg.slogdet(precision)[1] + penalty) / 2

    best = optimize.minimize(loss, [1, 1], method="Nelder-Mead", options={"xatol": 1e-6}).x
    errors = np.sqrt(np.diag(np.linalg.inv(approx_hess(best, loss))))
    ids = pedigree["id"]
    fit = ewasmi.heritability(pedigree, pd.Series(y, ids), pd.DataFrame({"x": covariate}, ids)[::-1], method)
    np.testing.assert_allclose([fit.polygenic, fit.residual], best, rtol=1e-4)
    np.testing.assert_allclose([fit.polygenic_se, fit.residual_se], errors, rtol=1e-3)
    rescaled = ewasmi.heritability(
        pedigree,
        pd.Series(1e6 + 1e3 * y, ids),
        pd.DataFrame({"x": covariate, "same": covariate}, ids),
        method,
    )
    assert (rescaled.h2, rescaled.h2_se) == pytest.approx((fit.h2, fit.h2_se), abs=1e-5)


def test_siblings_who_differ_give_zero_heritability():
    pedigree = pd.DataFrame({"id": range(1, 41), "father": [f"f{i // 2}" for i in range(40)], "mother": 0})
    fit = ewasmi.heritability(pedigree, pd.Series([1.0, -1.0] * 20, pedigree["id"]))
    assert (fit.h2, fit.p) == (0, 0.5)
    assert fit.h2_se > 0


def test_identical_twins_and_their_children(tmp_path):
    tree = read(tmp_path, "id,fa,mo,mztwin\n3,1,2,a\n4,1,2,a\n5,3,7,\n6,4,8,0\n")
    expected = [[1, 1, 0.5, 0.5], [1, 1, 0.5, 0.5], [0.5, 0.5, 1, 0.25], [0.5, 0.5, 0.25, 1]]
    np.testing.assert_allclose(dense(tree, [3, 4, 5, 6]), expected)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("plain.csv", TRIO),
        ("solar.csv", "FAMID,ID,FA,MO,SEX\n1,4,1,2,M\n1,3,1,2,F\n1,1,,,M\n1,2,,,F\n"),
        ("plink.fam", "1 1 0 0 1 -9\n1 2 0 0 2 -9\n1 3 1 2 1 -9\n1 4 1 2 1 -9\n"),
        ("plink.ped", "1 1 0 0 1 -9 A A\n1 2 0 0 2 -9 A C\n1 3 1 2 1 -9 A A\n1 4 1 2 1 -9 A C\n"),
        ("solar.ped", "id,fa,mo,sex\n1,0,0,1\n2,0,0,2\n3,1,2,1\n4,1,2,1\n"),
        (
            "plink.psam",
            "#FID\tIID\tPAT\tMAT\tSEX\n1\t1\t0\t0\t1\n1\t2\t0\t0\t2\n1\t3\t1\t2\t1\n1\t4\t1\t2\t1\n",
        ),
        ("decimals.csv", "Mother ID;Father ID;ID\n;;001\n;;002\n2.0;1.0;003\n2.0;1.0;004\n"),
        ("unlisted.csv", "id,father,mother\n3,1,2\n4,1,2\n"),
        ("unlisted_in_family.csv", "family,id,father,mother\na,3,1,2\na,4,1,2\n"),
    ],
)
def test_layouts_agree(tmp_path, name, text):
    np.testing.assert_allclose(dense(read(tmp_path, text, name), [1, 2, 3, 4]), TRIO_MATRIX)


def test_an_accent_matches_however_it_is_encoded(tmp_path):
    tree = read(tmp_path, "id,father,mother\nZo\u00eb,0,0\nkid,0,Zoe\u0308\n")
    assert (len(tree.keys), tree.unlisted) == (2, 0)


def test_families_that_reuse_ids_stay_apart(tmp_path):
    unlisted = read(tmp_path, "family,id,father,mother\na,3,1,2\nb,4,1,2\n")
    np.testing.assert_allclose(dense(unlisted, [3, 4]), np.eye(2))
    repeated = read(tmp_path, "family,id,father,mother\na,3,1,2\na,4,1,2\nb,3,1,2\n")
    np.testing.assert_allclose(dense(repeated, ["a:3", "a:4", "b:3"])[0], [1, 0.5, 0])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,father,mother\nann,0,bea\nbea,0,ann\n", "'(ann|bea)' is their own ancestor"),
        ("id,father,mother\n1,1,0\n", "'1' is their own ancestor"),
        (TRIO + "3,1,2\n", "'3' is listed more than once, in rows '4', '6'"),
        (TRIO + "5,2,1\n", "both as a father and as a mother"),
        (TRIO + "0,1,2\n", "row 6: the id is '0'"),
        ("id,father,mother,mztwin\n3,1,2,a\n4,1,5,a\n", "'3', '4' share an identical-twin label"),
        ("id,parent,mother\n3,1,2\n", "column for 'father'"),
    ],
)
def test_faulty_pedigrees_are_refused_by_name(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize(
    ("trait", "message"),
    [
        (pd.Series([1, 2, "high", 4], [1, 2, 3, 4]), "'high', of '3', is not a finite number"),
        (pd.Series([1.0, 2, 3, 4], [1, 2, 3, 3]), "'3' repeat"),
        (pd.Series([1.0, 2, 3, 4], list("abcd")), "4 of 4 people are not in the pedigree"),
        (pd.Series([1.0, 2, 3, 4]), "row numbers"),
        (pd.Series([1.0, 2], [1, 2]), "No two people"),
        (pd.Series(5.0, [1, 2, 3, 4]), "does not vary"),
    ],
)
def test_faulty_traits_are_refused(trait, message):
    pedigree = pd.DataFrame({"id": [1, 2, 3, 4], "father": [0, 0, 1, 1], "mother": [0, 0, 2, 2]})
    with pytest.raises(InputError, match=message):
        ewasmi.heritability(pedigree, trait)


def test_a_family_past_the_limit_is_refused():
    pedigree = pd.DataFrame({"id": range(1, 13_000), "father": 99_999, "mother": 0})
    with pytest.raises(InputError, match="limit is 12,000"):
        ewasmi.heritability(pedigree, pd.Series(1.0, pedigree["id"]))
