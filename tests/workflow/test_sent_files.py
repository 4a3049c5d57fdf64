"""Nothing that is made to be sent names a person, or lets a few be counted."""

import gzip
import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from marked import KINDS, MARK, results_in

from ewasmi.cohort.cohort import Cohort, Variable
from ewasmi.downstream.descriptives import descriptives
from ewasmi.downstream.disclosure import decide
from ewasmi.downstream.records import Censor


def texts(study):
    files = results_in(study.output).items()
    return {name: (gzip.decompress(raw) if name.endswith(".gz") else raw).decode() for name, raw in files}


def table(study, name):
    return pd.read_csv(study.output / name, sep="\t")


@pytest.mark.parametrize("kind", KINDS)
def test_no_secret_is_in_a_file_that_is_sent(marked, kind):
    files = texts(marked(kind))
    sent = {name: text for name, text in files.items() if "private/" not in name}
    assert len(sent) >= 5
    for name, text in sent.items():
        words = [word for word in text.split('"') if not word.startswith("data:image")]
        assert not [word for word in words if MARK in word or "127.0.0.1" in word or "61.2345" in word], name
    [left_out] = [text for name, text in files.items() if name.endswith("private/left_out.tsv")]
    assert MARK in left_out


@pytest.mark.parametrize("kind", KINDS)
def test_a_run_says_little(marked, kind):
    lines = marked(kind).said.splitlines()
    assert len(lines) <= 10
    assert lines[-1].endswith("report.html")


def test_one_incomplete_person_cannot_be_counted_or_described(marked):
    study = marked("ewas")
    one = table(study, "descriptives.tsv")
    assert one.query("group != 'all'").loc[:, "n":].isna().all(axis=None)
    smoking = one.query("group == 'all' and variable == 'smoking'")
    assert smoking[["missing", "percent"]].isna().all(axis=None)
    assert 198 - smoking["count"].sum() >= 5
    assert table(study, "summary.tsv")["complete_cases"].isna().all()
    assert table(study, "complete_case.tsv.gz").select_dtypes("number").isna().all(axis=None)
    assert table(study, "private/complete_case.tsv.gz")["n"].eq(197).all()
    assert table(study, "results.tsv.gz").filter(like="n_observed").isna().all(axis=None)
    record = json.loads((study.output / "run.json").read_text())
    assert record["left_out"] == {"listed in exclude_samples": None}
    page = texts(study)["report.html"]
    assert "Some samples lacked" in page
    assert ">197<" not in page
    assert "= 197" not in page


def test_the_terms_of_a_rare_level_are_private(marked):
    study = marked("ewas")
    sent, whole = table(study, "results.tsv.gz"), table(study, "private/results.tsv.gz")
    assert whole[f"smoking_{MARK}pipe_estimate"].notna().all()
    pd.testing.assert_frame_equal(sent.filter(regex="smoking|^p$"), whole.filter(regex="former|current|^p$"))
    assert "only in private/results.tsv.gz" in study.said


def test_longitudinal_counts_are_large_or_hidden(marked):
    study = marked("longitudinal")
    sent, whole = (
        table(study, name).set_index(["cohort", "visit"])
        for name in ("missingness.tsv", "private/missingness.tsv")
    )
    assert whole.isin(range(1, 5)).any(axis=None)
    assert not sent.isin(range(1, 5)).any(axis=None)
    assert not sent["dropped_out"].dropna().groupby("cohort").diff().isin(range(1, 5)).any()
    assert (sent == whole.loc[sent.index]).sum(axis=None) == sent.count().sum() > sent.size / 4


def cohort_of(frame):
    variables = [Variable("age", "continuous", (), frame["age"].to_numpy())]
    for name in ("sex", "smoking"):
        codes = frame[name].cat.codes.to_numpy()
        variables.append(
            Variable(name, "nominal", tuple(frame[name].cat.categories), np.where(codes < 0, np.nan, codes))
        )
    return Cohort(tuple(map(str, frame.index)), np.arange(len(frame)), tuple(variables), (), "smoking", {})


def people_of(rng, size, rare, gaps):
    smoking = pd.Categorical(rng.choice(list("abc"), size, p=[0.6 - rare, 0.4, rare]))
    frame = pd.DataFrame(
        {
            "age": rng.normal(50, 9, size),
            "sex": pd.Categorical(rng.choice(list("fm"), size)),
            "smoking": smoking,
        }
    )
    return frame.mask(rng.random(frame.shape) < gaps)


def tables_of(frames):
    cohorts = {name: cohort_of(frame) for name, frame in frames.items()}
    return {name: descriptives(cohorts[name], hidden) for name, hidden in decide(cohorts, 5).items()}


def test_table_one_is_pandas_own_where_no_cell_is_small():
    frame = people_of(np.random.default_rng(1), 600, 0.2, 0.1)
    one = tables_of({"": frame})[""].set_index(["variable", "group"]).sort_index()
    complete = frame.notna().all(axis=1)
    for group, people in {"all": frame, "complete": frame[complete], "incomplete": frame[~complete]}.items():
        age, smoking = one.loc[[("age", group)]], one.loc[("smoking", group)]
        expected = [len(people), people["age"].isna().sum(), people["age"].mean(), people["age"].std()]
        assert age[["n", "missing", "mean", "sd"]].iloc[0].tolist() == pytest.approx(expected)
        assert smoking["count"].tolist() == people["smoking"].value_counts(sort=False).tolist()
        shares = people["smoking"].value_counts(sort=False, normalize=True)
        assert smoking["percent"].tolist() == pytest.approx(list(100 * shares))


@pytest.mark.parametrize("seed", range(20))
def test_no_subtraction_within_or_between_tables_gives_a_small_count(seed):
    """A reader takes any shown count less up to four others, of sets that it knows to lie apart within it."""
    rng = np.random.default_rng(seed)
    frame = people_of(rng, 120, rng.choice([0.02, 0.06, 0.15]), rng.choice([0.01, 0.04, 0.1]))
    frames = {
        "all": frame,
        "fewer": frame[2:],
        "f": frame[frame["sex"] == "f"],
        "m": frame[frame["sex"] == "m"],
    }
    known = {frozenset(own.index) for own in frames.values()}
    shown = {name: set(known) for name in ("sex", "smoking", "age")}
    for name, one in tables_of(frames).items():
        own, complete = frames[name], frames[name].notna().all(axis=1)
        for row in one.itertuples():
            column = {"all": own, "complete": own[complete], "incomplete": own[~complete]}[row.group][
                row.variable
            ]
            sets = {"n": column, "missing": column[column.isna()]}
            sets |= (
                {} if pd.isna(row.level) or row.level[0] == "(" else {"count": column[column == row.level]}
            )
            for key, people in sets.items():
                if not pd.isna(getattr(row, key)):
                    assert getattr(row, key) == len(people)
                    shown[row.variable].add(frozenset(people.index))
    assert len(shown["smoking"]) > len(known)
    for sets in shown.values():
        for total in sets - {frozenset()}:
            inner = [part for part in sets if part and part < total]
            for parts in (parts for size in range(5) for parts in combinations(inner, size)):
                rest = len(total) - sum(map(len, parts))
                if 0 < rest < 5 and rest == len(total.difference(*parts)):
                    # The analyses' own sizes give away these two groups.
                    assert total in known
                    assert known & set(parts)
                    assert total.difference(*parts) in ({0, 1}, set(frame.index[frame["sex"].isna()]))


def test_a_coarser_variable_in_another_model_does_not_give_a_rare_level_away():
    smoking = np.repeat([0.0, 1, 2], [30, 50, 2])
    variables = [Variable("smoking", "nominal", ("never", "former", "current"), smoking)]
    variables.append(Variable("ever", "binary", ("no", "yes"), np.minimum(smoking, 1)))
    ids = tuple(map(str, range(82)))
    cohorts = {one.name: Cohort(ids, np.arange(82), (one,), (), one.name, {}) for one in variables}
    shown = pd.concat(descriptives(cohorts[name], hidden) for name, hidden in decide(cohorts, 5).items())
    assert shown.query("group == 'all'")["count"].dropna().tolist() == [50]


def test_a_level_that_is_a_number_is_known_by_its_variable():
    censor = Censor(["s1"], [("centre", "2")])
    assert (
        censor("2 of centre_2, centre_20, '2' and 's1'")
        == "2 of (private), centre_20, (private) and (private)"
    )
