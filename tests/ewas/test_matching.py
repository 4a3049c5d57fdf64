import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ewasmi.cohort.matching import match_samples
from ewasmi.cohort.variables import take_variable
from ewasmi.config.variables import VariableSpec
from ewasmi.errors import InputError

IDS = ["007", "7", "A-1", "<script>$(x)"]
PHENO = pd.DataFrame({"age": ["30", "41", "52", "63"], "id": IDS})


@given(st.permutations(range(4)), st.permutations(IDS))
def test_samples_are_matched_by_id_in_any_order(rows, matrix_ids):
    matched = match_samples({"pheno": PHENO.iloc[rows]}, matrix_ids, "auto")
    assert [matrix_ids[at] for at in matched.columns] == list(matched.table.index) == sorted(IDS)
    assert matched.table["age"].to_dict() == dict(zip(IDS, PHENO["age"], strict=True))


def test_ids_that_r_has_respelled():
    matched = match_samples({"pheno": PHENO}, ["A.1", "X7", "X007"], "auto")
    assert (list(matched.table.index), matched.columns.tolist()) == (["007", "7", "A-1"], [2, 1, 0])
    assert matched.left_out == {"no methylation data": (IDS[3],)}


def test_case_counts_only_where_it_tells_ids_apart():
    table = pd.DataFrame({"id": ["a1", "A1", "B2"], "age": ["30", "41", "52"]})
    matched = match_samples({"pheno": table}, ["b2", "A1", "a1"], "auto")
    assert matched.table["age"].to_dict() == {"A1": "41", "a1": "30", "b2": "52"}


def test_tables_join_and_a_sample_absent_from_one_has_missing_values():
    cells = pd.DataFrame({"sample": ["A-1", "007"], "NK": ["0.1", "0.2"]})
    matched = match_samples({"pheno": PHENO, "cells": cells}, IDS[:3], "auto")
    assert matched.table["NK"].fillna("").tolist() == ["0.2", "", "0.1"]
    assert matched.id_columns == {"pheno": "id", "cells": "sample"}


def test_phenotypes_reach_the_matrix_through_a_sample_sheet():
    sheet = pd.DataFrame({"id": ["7", "007"], "Sentrix_ID": "2001", "Sentrix_Position": ["R01C01", "R02C01"]})
    matched = match_samples({"pheno": PHENO, "sheet": sheet}, ["2001_R02C01", "2001_R01C01"], "auto")
    assert matched.table["age"].to_dict() == {"2001_R01C01": "41", "2001_R02C01": "30"}


def test_columns_of_one_name_that_differ_are_asked_about():
    matched = match_samples({"a": PHENO, "b": PHENO.assign(age=["30", "41", "52", "64"])}, IDS, "auto")
    with pytest.raises(InputError, match="could be any of the columns"):
        take_variable(matched, "age", None)
    assert take_variable(matched, "age", VariableSpec(column="age (b)")).values.max() == 64


def test_excluded_samples_need_no_row():
    matched = match_samples({"pheno": PHENO}, [*IDS, "control"], "auto", ["control", "7"])
    assert matched.left_out == {"listed in exclude_samples": ("7", "control")}
    assert len(matched.table) == 3


@pytest.mark.parametrize(
    ("table", "matrix_ids", "keys", "message"),
    [
        (PHENO, ["007", "A_1"], {}, "If 'A_1' is the table's 'A-1'"),
        (PHENO, ["GSM1", "GSM2"], {}, "No id in pheno matches"),
        (pd.concat([PHENO, PHENO[:1]]), IDS, {}, "duplicate ids in the column 'id': '007'"),
        (PHENO.assign(twin=IDS[::-1]), IDS, {}, "both match"),
        (PHENO, IDS, {"sample_id": "idd"}, "Did you mean 'id'"),
        (PHENO, IDS, {"excluded": ["nobody"]}, "None of the ids in `exclude_samples`"),
    ],
)
def test_refusals(table, matrix_ids, keys, message):
    with pytest.raises(InputError, match=message):
        match_samples({"pheno": table}, matrix_ids, **{"sample_id": "auto"} | keys)
