from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ewasmi.errors import InputError
from ewasmi.io import tables
from ewasmi.io.annotation import read_manifest, read_published
from ewasmi.io.id_lists import read_ids
from ewasmi.io.results import write_table
from ewasmi.io.tables import numbers, read_table

R_FILES = Path(__file__).parent / "data"
CSV = "id,age,bmi,smoking\n007,31,21.5,never\n008,NA,30.25,current\n009,58,NA,NA\n010,44,27,former\n"
FRAME = pd.DataFrame(
    {
        "id": ["007", "008", "009", "010"],
        "age": [31, np.nan, 58, 44],
        "bmi": [21.5, 30.25, np.nan, 27],
        "smoking": ["never", "current", None, "former"],
    }
)
CLEAN = {
    "id": ["007", "008", "009", "010"],
    "age": ["31", "", "58", "44"],
    "bmi": ["21.5", "30.25", "", "27"],
    "smoking": ["never", "current", "", "former"],
}


def cells(path, **options):
    return read_table(path, **options).fillna("").to_dict("list")


@pytest.fixture
def saved(tmp_path):
    def save(content):
        (tmp_path / "table.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / "table.csv"

    return save


TEXTS = {
    "commas": CSV,
    "spaces": CSV.replace(",", "  "),
    "decimal commas": CSV.replace(",", ";").replace(".", ","),
    "Excel's hint": "sep=;\n" + CSV.replace(",", ";"),
    "byte-order mark and CRLF": "\ufeff" + CSV.replace("\n", "\r\n"),
    "stray spaces": CSV.replace(",", "\N{NO-BREAK SPACE}, "),
    "title and footnote": "Wave 2,,,\nExported,2020,,\n\n" + CSV + "Ages are at baseline,,,\n",
    "empty rows and columns": "," + CSV.replace("\n", ",\n,,,,,\n,"),
    "repeated header": CSV.replace("009", "id,age,bmi,smoking\n009"),
    "totals": CSV + "Total,133,78.75,\n",
    "fenced": f"```csv\n{CSV}```\n",
    "sample sheet": f"[Header],,,\nDate,5-Oct-15,,\n[Data],,,\n{CSV}[Controls],,,\n1,2,3,4\n",
} | {f"missing as {word!r}": CSV.replace("NA", word) for word in ["", ".", "N/A", "NULL", "#N/A", "missing"]}


@pytest.mark.parametrize("form", TEXTS)
def test_text_as_people_save_it(saved, form):
    assert cells(saved(TEXTS[form])) == CLEAN


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "word", ["névé", "Malmö", "µg/m³", "Ærø", "±2°", "£5", "Größe", "niño", "½", "€", "Å"]
)
def test_text_in_each_encoding(saved, encoding, word):
    assert cells(saved(CSV.replace("never", word).encode(encoding)))["smoking"][0] == word


def test_binary_formats_and_value_labels(tmp_path):
    FRAME.to_parquet(tmp_path / "table.parquet")
    with pd.ExcelWriter(tmp_path / "table.xlsx") as book:
        pd.DataFrame({"Notes": ["See the next sheet"]}).to_excel(book, sheet_name="About", index=False)
        FRAME.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
    coded = FRAME.assign(smoking=[0, 2, np.nan, 1])
    labels = {"smoking": {0: "never", 1: "former", 2: "current"}}
    coded.to_stata(tmp_path / "table.dta", write_index=False, value_labels=labels)
    pyreadstat.write_sav(
        coded.fillna({"age": -9}),
        tmp_path / "table.sav",
        variable_value_labels=labels,
        missing_ranges={"age": [-9]},
    )
    for path in tmp_path.iterdir():
        assert cells(path) == CLEAN, path.name


@pytest.mark.parametrize("name", ["pheno.rds", "tibble.rds", "both.RData"])
def test_files_that_r_wrote(name):
    assert list(cells(R_FILES / name).values()) == [
        ["007", "S-2", "S3", "S4"],
        *list(CLEAN.values())[1:],
        ["True", "False", "", "True"],
        ["Malmö", "", "Leeds", "Leeds"],
    ]


def test_ragged_characteristics_of_a_series_matrix(saved):
    path = saved(
        '!Series_title\t"x"\n!Sample_geo_accession\t"GSM1"\t"GSM2"\n'
        '!Sample_characteristics_ch1\t"age: 50"\t"gender: F"\n!Sample_characteristics_ch1\t"gender: M"\t""\n'
        "!series_matrix_table_begin\n"
    )
    assert cells(path) == {"geo_accession": ["GSM1", "GSM2"], "age": ["50", ""], "gender": ["M", "F"]}


def test_rows_keep_their_lines_and_a_file_may_lack_a_header(saved):
    assert read_table(saved("Title\n\n" + CSV)).index.tolist() == [4, 5, 6, 7]
    assert cells(saved("0 1 0\n0 2 1\n"), names=["family", "id"]) == {"family": ["0", "0"], "id": ["1", "2"]}


def test_a_summary_word_above_other_rows_is_data(saved):
    assert cells(saved("kind,n\ntotal,1\npartial,2\n"))["kind"] == ["total", "partial"]


def test_thousands_separators_follow_the_evidence(saved):
    assert cells(saved("id;pay;bmi\na;1.234;21,5\nb;12.345;30\n"))["pay"] == ["1234", "12345"]
    assert cells(saved("id;pay;bmi\na;1,234;21.5\nb;12,345;30\n"))["pay"] == ["1234", "12345"]
    with pytest.raises(InputError, match="row 2, column 'pay': '1,234' may have a decimal comma"):
        numbers(read_table(saved("id;pay\na;1,234\nb;12,345\n"))["pay"], "table.csv")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("id,age\n", "no rows of data"),
        ("1,31,2\n2,40,1\n", "Add a row of column names"),
        (CSV.replace("30.25", "30,25"), "line 3: 5 cells"),
        (CSV.replace("never", '"never'), "line 2: a quote opens"),
        (CSV.replace("bmi", "age"), "two different columns named 'age'"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_refusals_name_the_cause(saved, content, message):
    with pytest.raises(InputError, match=f"table.csv.*{message}"):
        read_table(saved(content))


@pytest.mark.parametrize("limit", ["MAX_CELLS", "MAX_COLUMNS"])
def test_size_limits(saved, monkeypatch, limit):
    monkeypatch.setattr(tables, limit, 3)
    for path in (saved(CSV), R_FILES / "pheno.rds"):
        with pytest.raises(InputError, match="limit for a table"):
            read_table(path)


@pytest.mark.parametrize(
    "content",
    [
        "007\nS 2\n",
        "\ufeff007 \r\n\r\nS 2\r\n007\r\n",
        "Sample ID\n007\nS 2\n",
        '"","x"\n"1","007"\n"2","S 2"\n',
        "reason,sample_id\nfailed,007\nswapped,S 2\n",
        "007,S 2\n",
        '"x"\n"1" "007"\n"2" "S 2"\n',
        'id reason\n007 failed\n"S 2" swapped\n',
    ],
)
def test_lists_of_ids(saved, content):
    assert read_ids(saved(content)) == ["007", "S 2"]


@pytest.mark.parametrize("ids", [["Sample 1", "Sample 2"], ["Sample A", "Sample B"], ["A1", "B 2", "C 3"]])
def test_listed_ids_may_hold_spaces(saved, ids):
    assert read_ids(saved("\n".join(ids))) == ids


@pytest.mark.parametrize("content", ["", "\n", "cpg\n", "sample_id,reason\n"])
def test_a_list_may_be_empty_but_published_hits_may_not(saved, content):
    assert read_ids(saved(content)) == []
    with pytest.raises(InputError, match="lists no sites"):
        read_published(saved(content))


def test_a_manifest_annotates_suffixed_sites_and_refuses_what_is_unclear(saved):
    sites = pd.Index(["cg2_BC21", "cg9", "cg1"])
    manifest = "Name,chr,pos,gene\ncg1,chrX,5,A;A;B\ncg2,chr2,70,\n"
    assert read_manifest(saved(manifest), {}, sites).to_csv().split() == [
        ",chromosome,position,gene",
        "cg2_BC21,2,70,",
        "cg9,,,",
        "cg1,X,5,A;B",
    ]
    for content, message in [
        (manifest + "cg1,chrX,6,\n", "more than one position"),
        (manifest.replace("cg", "ch"), "lists none of the matrix's sites"),
        (manifest.replace("pos", "where"), "manifest_columns: {position: NAME}"),
    ]:
        with pytest.raises(InputError, match=message):
            read_manifest(saved(content), {}, sites)


def test_written_text_is_never_a_formula(tmp_path):
    typed = ["=1+1", "@SUM(A1)", "+cmd|x", "-2+3", "-2", 'a "b"\tc', "<script>"]
    write_table(pd.DataFrame({"=name": typed}), tmp_path / "out.tsv")
    read = pd.read_csv(tmp_path / "out.tsv", sep="\t")["'=name"]
    assert read.tolist() == ["'" + text for text in typed[:4]] + typed[4:]


@given(st.lists(st.floats(), min_size=1, max_size=20))
def test_written_floats_keep_every_digit(tmp_path_factory, values):
    path = tmp_path_factory.mktemp("written") / "out.tsv"
    write_table(pd.DataFrame({"x": values}), path)
    np.testing.assert_array_equal(list(map(float, path.read_text().replace("NA", "nan").split()[1:])), values)
