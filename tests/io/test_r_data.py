"""Files that R wrote, from the values in tests/reference/r_files.R."""

import gzip
from compression import zstd
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rdata

from ewasmi.cohort.matching import match_samples
from ewasmi.cohort.variables import take_variable
from ewasmi.config.inputs import MatrixOptions
from ewasmi.config.variables import VariableSpec
from ewasmi.errors import InputError
from ewasmi.io.codings import origin
from ewasmi.io.matrices import open_matrix
from ewasmi.io.tables import read_table

DATA = Path(__file__).parent / "data"
IDS = ["007", "S-2", "S3", "S4"]
NAN = np.nan


def variable(name, **keys):
    matched = match_samples({"meanings.rds": read_table(DATA / "meanings.rds")}, IDS, "auto")
    return take_variable(matched, name, VariableSpec(**keys))


@pytest.mark.parametrize(
    ("name", "keys", "kind", "levels", "values"),
    [
        ("drinks", {}, "continuous", (), [2, NAN, 11.5, 30]),
        ("hours", {"type": "continuous"}, "continuous", (), [7.5, NAN, NAN, 9]),
        ("income", {}, "nominal", ("Low", "Middle", "High"), [2, 0, 1, 0]),
        ("scaled", {"type": "continuous", "valid": -1}, "continuous", (), [-1, 0, 1, NAN]),
        ("smoking", {}, "nominal", ("never", "former", "current"), [0, NAN, 2, 1]),
        ("stage", {}, "ordinal", ("early", "mid", "late"), [2, 0, 1, 1]),
        ("drawn", {"type": "continuous"}, "continuous", (), [10, NAN, -1, 18014]),
        ("years", {"type": "continuous"}, "continuous", (), [31, 47, 58, 44]),
    ],
)
def test_a_column_means_what_its_class_says(name, keys, kind, levels, values):
    found = variable(name, **keys)
    assert (found.kind, found.levels) == (kind, levels)
    np.testing.assert_array_equal(found.values, values)


def test_a_factor_of_ages_is_asked_about():
    with pytest.raises(InputError, match="amounts or categories"):
        variable("years")


def test_integer64_keeps_every_digit():
    chips = read_table(DATA / "meanings.rds")["chip"]
    assert chips.fillna("").tolist() == ["9007199254740993", "", "204100000012", "-5"]


@pytest.mark.parametrize("wanted", [None, "beta", "study$data$beta"])
def test_objects_are_found_in_a_list_beside_a_function_and_a_model(wanted):
    matrix = open_matrix(DATA / "workspace.RData", MatrixOptions(object=wanted), IDS)
    np.testing.assert_array_equal(next(matrix.blocks())[1], np.arange(1, 13).reshape(3, 4) / 16)
    table = read_table(DATA / "workspace.RData")
    assert table["age"].fillna("").tolist() == ["31", "", "58", "44"]
    assert (matrix.part, origin(table).part) == ("object 'study$data$beta'", "object 'study$data$pheno'")


@pytest.mark.parametrize("pack", [zstd.compress, bytes])
def test_other_compressions_are_read_and_only_a_short_file_is_called_so(tmp_path, pack):
    content = pack(gzip.decompress((DATA / "meanings.rds").read_bytes()))
    (path := tmp_path / "pheno.rds").write_bytes(content)
    assert read_table(path)["id"].tolist() == IDS
    for length in range(40, len(content) - 8, 97):
        path.write_bytes(content[:length])
        with pytest.raises(InputError, match="cut short"):
            read_table(path)


@pytest.mark.filterwarnings("error::pandas.errors.PerformanceWarning")
def test_a_frame_of_many_samples_is_read_without_advice_from_pandas(tmp_path):
    frame = pd.DataFrame(np.full((2, 150), 0.5), pd.Index(["cg1", "cg2"], dtype=object)).add_prefix("S")
    rdata.write_rds(tmp_path / "wide.rds", frame)
    assert open_matrix(tmp_path / "wide.rds", MatrixOptions(), []).samples == list(frame.columns)
