"""Workbooks, read as their users see them."""

import openpyxl
import pandas as pd
import pytest

from ewasmi.cohort.matching import match_samples
from ewasmi.cohort.variables import take_variable
from ewasmi.config.inputs import MatrixOptions
from ewasmi.errors import InputError
from ewasmi.io.codings import origin
from ewasmi.io.matrices import open_matrix
from ewasmi.io.tables import read_table

ROWS = [["id", "clinic", "age"], ["a", "north", 31.5], ["b", "north", 40], ["c", "south", 52]]


@pytest.fixture
def book():
    book = openpyxl.Workbook()
    book.active.title = "Final"
    for row in ROWS:
        book.active.append(row)
    return book


def saved(book, folder):
    book.save(folder / "book.xlsx")
    return folder / "book.xlsx"


def take(path, name):
    return take_variable(match_samples({"book.xlsx": read_table(path)}, list("abc"), "auto"), name, None)


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_passed_over(book, tmp_path, state):
    old = book.create_sheet("Old")
    for row in [ROWS[0], *([name, "east", 1] for name in "abcde")]:
        old.append(row)
    old.sheet_state = state
    table = read_table(saved(book, tmp_path))
    assert (table["age"].tolist(), origin(table).part) == (["31.5", "40", "52"], "sheet 'Final'")


def test_a_merged_cell_fills_its_rows_and_a_merged_title_does_not(book, tmp_path):
    book.active.insert_rows(1)
    book.active["A1"] = "Wave 2"
    book.active.merge_cells("A1:C1")
    book.active.merge_cells("B3:B4")
    assert read_table(saved(book, tmp_path))["clinic"].tolist() == ["north", "north", "south"]


def test_a_formula_without_a_value_stops_only_where_it_is_used(book, tmp_path):
    book.active["C3"] = "=2020-1980"
    assert take(saved(book, tmp_path), "clinic").levels == ("north", "south")
    with pytest.raises(InputError, match="sample 'b', column 'age': a formula has no saved value"):
        take(saved(book, tmp_path), "age")


def test_the_sheet_of_a_matrix_can_be_named(tmp_path):
    betas = pd.DataFrame([[0.25, 0.5], [0.75, 0.125]], ["cg1", "cg2"], ["a", "b"])
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as writer:
        betas.to_excel(writer, sheet_name="Raw")
        (betas / 2).to_excel(writer, sheet_name="Normalised")
    with pytest.raises(InputError, match="have the same columns"):
        open_matrix(path, MatrixOptions(), ["a", "b"])
    ((_, values),) = open_matrix(path, MatrixOptions(object="Normalised"), ["a", "b"]).blocks()
    assert values.tolist() == [[0.125, 0.25], [0.375, 0.0625]]


@pytest.mark.parametrize("error", ["#REF!", "#NAME?", "#DIV/0!"])
def test_an_error_is_missing_in_a_workbook_and_in_its_csv(book, tmp_path, error):
    book.active["C3"] = error
    (tmp_path / "book.csv").write_text(f"id,age\na,31.5\nb,{error}\nc,52\n")
    for path in (saved(book, tmp_path), tmp_path / "book.csv"):
        assert read_table(path)["age"].fillna("").tolist() == ["31.5", "", "52"]
