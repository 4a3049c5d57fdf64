"""Codes, labels, dates and ids, read for what they stand for."""

import datetime

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from ewasmi.cohort.matching import match_samples
from ewasmi.cohort.pedigree import read_pedigree
from ewasmi.cohort.variables import parse_variable, take_variable
from ewasmi.config.variables import VariableSpec
from ewasmi.errors import InputError
from ewasmi.io.tables import read_table

NAN = np.nan
DRINKS = [*range(30), *range(0, 12, 2), 0, 0]


def parse(cells, name="x", **keys):
    column = pd.Series(list(map(str, cells)), [f"S{at}" for at in range(len(cells))], name=name)
    return parse_variable(column, VariableSpec(**keys), "pheno.csv")


@pytest.mark.parametrize("codes", [[-818], [-121, -1, -3], [-44, -44], [96], [995], [555, 555]])
def test_a_code_is_asked_about_and_then_obeyed(codes):
    with pytest.raises(InputError, match=f"'{codes[0]}'.* looks like a code for missing"):
        parse(DRINKS + codes)
    np.testing.assert_array_equal(parse(DRINKS + codes, missing=codes).values, DRINKS + [NAN] * len(codes))


@pytest.mark.parametrize("cells", [[*DRINKS, 60, 60], [*range(-15, 21), -15, 3], [*range(50, 97), 96]])
def test_real_extremes_are_not_asked_about(cells):
    assert parse(cells).values.tolist() == cells


@pytest.mark.parametrize(
    "answer", ["Do not know", "Don\u2019t know/Not sure", "Prefer not to answer", "Declined", "not_stated"]
)
def test_a_non_answer_is_asked_about(answer):
    with pytest.raises(InputError, match="looks like a code for missing"):
        parse(["yes", "no", answer] * 3)


def test_a_misspelt_missing_code_does_not_pass_in_silence():
    with pytest.raises(InputError, match=r"nobody has 'withdrawm'.* sample 'S2' has 'Withdrawn'"):
        parse(["yes", "no", "Withdrawn"] * 3, missing=["withdrawm"])
    assert "Nobody has x '69'" in parse(DRINKS, missing=[69, 0]).notes[0]
    assert parse(DRINKS, missing=[0, "NA"]).notes == ()


@pytest.mark.parametrize(
    ("name", "cells"),
    [("x", [*range(1, 31)] * 2), ("famID", DRINKS), ("twin_pair", DRINKS), ("Pair no", DRINKS)],
)
def test_the_numbers_of_pairs_are_asked_about(name, cells):
    with pytest.raises(InputError, match="amounts or categories"):
        parse(cells, name)


@pytest.mark.parametrize("name", ["family_income", "household size", "onset", "uric_acid"])
def test_amounts_with_similar_names_are_not(name):
    assert parse(DRINKS, name).kind == "continuous"


DATES = [datetime.date(2018, 1, 20) + datetime.timedelta(37 * n) for n in range(12)]
DAYS = [date.toordinal() - datetime.date(1970, 1, 1).toordinal() for date in DATES]


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%y", "%d%b%Y", "%B %d, %Y", "%Y%m%d"]
)
def test_dates_are_days(form):
    np.testing.assert_array_equal(parse([*(f"{date:{form}}" for date in DATES), "NA"]).values, [*DAYS, NAN])


@pytest.mark.parametrize("time", ["T18:00:00Z", " 18:00", " 6:00 PM"])
def test_a_time_is_a_part_of_a_day(time):
    np.testing.assert_array_equal(parse([f"{date}{time}" for date in DATES]).values, np.add(DAYS, 0.75))


@pytest.mark.parametrize(
    ("cells", "keys", "message"),
    [
        (["01/02/2020", "03/04/2020"], {"type": "continuous"}, "its day or its month first"),
        (["21/02/55", "13/04/71"], {"type": "continuous"}, "'21/02/55' does not show its century"),
        ([*DATES, "2019-02-30"], {}, "'S12'.* is not a date"),
        (DATES[:3] * 4, {}, "dates .* could be amounts or categories"),
        (["2.04100E+11", "2.04101E+11"] * 2, {}, "lost digits"),
        (["2.04100E+11", "2.04101E+11", "2.04102E+11"] * 2, {}, "lost digits"),
        (["204100000000", "204101000000"] * 2, {"type": "nominal"}, "lost digits"),
    ],
)
def test_unclear_dates_and_rounded_ids_stop(cells, keys, message):
    with pytest.raises(InputError, match=message):
        parse(cells, **keys)


def test_rounded_sample_ids_stop_and_those_that_r_shortened_match():
    with pytest.raises(InputError, match=r"column 'id': '2.04100E\+11' has lost digits"):
        match_samples({"pheno": pd.DataFrame({"id": ["2.04100E+11"] * 2})}, ["204100000001"], "auto")
    for ours in ("1e+05", "100000"):
        for theirs in ("100000", "1e+05", "X1e.05", "X100000"):
            matched = match_samples({"pheno": pd.DataFrame({"id": [ours, "7"]})}, ["7", theirs], "auto")
            assert (matched.table.index.tolist(), matched.columns.tolist()) == (["100000", "7"], [1, 0])


INCOME = {1: "Low", 2: "Middle", 3: "High"}


@pytest.mark.parametrize("write", [pyreadstat.write_sav, pyreadstat.write_dta])
@pytest.mark.parametrize(
    ("codes", "labels", "keys", "levels", "values"),
    [
        ([3, 1, 2, 1], INCOME, {}, ("Low", "Middle", "High"), [2, 0, 1, 0]),
        ([3, 1, 2, 1], INCOME, {"type": "ordinal"}, ("Low", "Middle", "High"), [2, 0, 1, 0]),
        ([3, 1, 2, 1], INCOME, {"type": "continuous"}, (), [3, 1, 2, 1]),
        (
            [3, 1, 2, 1],
            INCOME,
            {"levels": ["High", "Low", "Middle"]},
            ("High", "Low", "Middle"),
            [0, 1, 2, 1],
        ),
        ([3, 1, 2, 9], INCOME | {9: "Refused"}, {"missing": 9}, ("Low", "Middle", "High"), [2, 0, 1, NAN]),
        ([3, 1, 2, -9], INCOME, {"missing": -9}, ("Low", "Middle", "High"), [2, 0, 1, NAN]),
        ([5, 1, 2, 4], {1: "Not at all", 5: "Very much"}, {}, (), [5, 1, 2, 4]),
        ([5.5, 1, 2, 8], {8: "Refused"}, {"missing": "refused"}, (), [5.5, 1, 2, NAN]),
        ([5.5, 1, 2, 8], {8: "Refused"}, {}, None, None),
    ],
)
def test_value_labels(tmp_path, write, codes, labels, keys, levels, values):
    path = tmp_path / f"pheno.{write.__name__[-3:]}"
    write(pd.DataFrame({"id": list("abcd"), "x": codes}), path, variable_value_labels={"x": labels})
    matched = match_samples({path.name: read_table(path)}, list("abcd"), "auto")
    if levels is None:
        with pytest.raises(InputError, match=r"'8' .* looks like a code for missing"):
            take_variable(matched, "x", VariableSpec(**keys))
    else:
        variable = take_variable(matched, "x", VariableSpec(**keys))
        assert variable.levels == levels
        np.testing.assert_array_equal(variable.values, values)


def pedigree(folder, text, name="pedigree.csv"):
    (folder / name).write_text(text)
    return read_pedigree(folder / name, {})


@pytest.mark.parametrize(
    ("name", "yes", "no"),
    [
        ("MZ", "TRUE", "FALSE"),
        ("MZ", "T", "F"),
        ("mz", 1, 0),
        ("mztwin", "yes", "no"),
        ("Zygosity", "MZ", "DZ"),
    ],
)
def test_twins_that_are_only_flagged(tmp_path, name, yes, no):
    rows = f"a,1,2,{yes}\nb,1,2,{yes}\nc,3,4,{no}\nd,3,4,{no}\ne,5,6,{yes}\nf,5,6,{yes}\n"
    tree = pedigree(tmp_path, f"id,father,mother,{name}\n{rows}")
    assert "".join(tree.keys[tree.genome]) == "123456aacdee"
    with pytest.raises(InputError, match="may be several pairs"):
        pedigree(tmp_path, f"id,father,mother,{name}\n" + rows.replace("5,6", "1,2"))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pedigree.csv", "id,father,mother\n100000,0,0\n2,0,0\n3,1e+05,2\n"),
        ("pedigree.csv", 'id,father,mother\n"100,000",0,0\n2,0,0\n3,100000,2\n'),
        ("study.fam", "F 100000\t0 0\t1 -9\nF 2\t0 0\t2 -9\nF  3\t100000 2\t1 -9\n"),
        (
            "study.ped",
            "".join(
                f"F {row} 1 -9" + "\tA G" * 30_000 + "\n" for row in ["100000 0 0", "2 0 0", "3 100000 2"]
            ),
        ),
    ],
    ids=["exponent", "thousands", "mixed blanks", "genotypes"],
)
def test_a_pedigree_keeps_its_links(tmp_path, name, text):
    tree = pedigree(tmp_path, text, name)
    assert (tree.keys.tolist(), tree.parents.tolist()) == (["100000", "2", "3"], [[-1, -1], [-1, -1], [0, 1]])
