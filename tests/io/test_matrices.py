import bz2
import gzip
import lzma
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ewasmi.config.inputs import MatrixOptions
from ewasmi.errors import InputError
from ewasmi.io import ids, matrix, matrix_hdf5, matrix_text, store, text
from ewasmi.io.matrices import open_matrix
from ewasmi.io.sites import open_store
from ewasmi.io.store import write_store

R_FILES = Path(__file__).parent / "data"
BETAS = pd.DataFrame(
    np.arange(1, 13).reshape(3, 4) / 16, [f"cg{n:08}" for n in (1, 2, 3)], ["007", "S-2", "S3", "S4"]
)
BETAS.iloc[1, 2] = np.nan
CSV = BETAS.to_csv(index_label="cpg", na_rep="NA", lineterminator="\n")
TSV = CSV.replace(",", "\t")


def read(path, known=tuple(BETAS.columns), **options):
    opened = open_matrix(path, MatrixOptions(**options), known)
    blocks = list(opened.blocks())
    sites = [site for names, _ in blocks for site in names]
    return pd.DataFrame(np.vstack([values for _, values in blocks]), sites, opened.samples)


def same(frame, expected=BETAS):
    assert (list(frame.index), list(frame.columns)) == (list(expected.index), list(expected.columns))
    np.testing.assert_array_equal(frame, expected)


@pytest.fixture
def saved(tmp_path):
    def save(content, name="betas.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


TEXTS = {
    "commas": CSV,
    "tabs": TSV,
    "spaces": CSV.replace(",", " "),
    "aligned": CSV.replace(",", "   ").replace("\ncg", "\n  cg"),
    "decimal commas": CSV.replace(",", ";").replace(".", ","),
    "quoted decimal commas": BETAS.to_csv(decimal=","),
    "all quoted": BETAS.to_csv(quoting=1),
    "padded": CSV.replace(",", " , "),
    "byte-order mark and CRLF": "\ufeff" + CSV.replace("\n", "\r\n"),
    "Excel's Unicode text": TSV.encode("utf-16"),
    "CR": CSV.replace("\n", "\r"),
    "no last newline": CSV.rstrip(),
    "title": "Betas of wave 2,,,,\n\n" + CSV,
    "comments and fences": "```\n# normalised, twice\n" + CSV + "```\n",
    "empty rows and a footnote": CSV.replace("\n", "\n,,,,\n\n") + "Exported by the lab,,,,\n",
    "repeated header": CSV.replace("cg00000003", CSV.splitlines()[0] + "\ncg00000003"),
    "ids in the last column": BETAS.T.assign(sample_id=BETAS.columns).to_csv(index=False),
    "PLINK's two ids": BETAS.T.rename_axis("IID").reset_index().rename_axis("FID").to_csv(),
    "trailing delimiter": CSV.replace("\n", ",\n"),
    "no leading zero": CSV.replace(",0.", ",."),
    "exponents": BETAS.to_csv(float_format="%.4E"),
    "row numbers": BETAS.reset_index(names="ID_REF").to_csv(),
    "annotation": BETAS.assign(gene="A, B", chr=1).to_csv(),
    "samples in rows": BETAS.T.to_csv(),
    "series matrix": f'!Series_title\t"x"\n!series_matrix_table_begin\n{TSV}!series_matrix_table_end\n',
} | {
    f"missing as {word!r}": CSV.replace("NA", word)
    for word in ["", "NaN", "null", ".", "-", "#N/A", "n/a", "None"]
}


@pytest.mark.parametrize("form", TEXTS)
def test_text_as_people_save_it(saved, form):
    same(read(saved(TEXTS[form])))


@pytest.mark.parametrize(("ending", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_whole_and_cut_short(saved, ending, module):
    packed = module.compress(CSV.encode())
    same(read(saved(packed, f"betas.csv.{ending}")))
    with pytest.raises(InputError, match="cut short"):
        read(saved(packed[:-12], f"betas.csv.{ending}"))


@pytest.mark.parametrize("transposed", [False, True])
def test_binary_formats(tmp_path, transposed):
    frame = BETAS.T if transposed else BETAS
    frame.to_parquet(tmp_path / "index.parquet")
    frame.reset_index(names="id").to_parquet(tmp_path / "column.parquet")
    frame.to_excel(tmp_path / "betas.xlsx")
    with h5py.File(tmp_path / "betas.h5", "w") as file:
        file.update(betas=frame.to_numpy(), rownames=list(frame.index), colnames=list(frame.columns))
    with zipfile.ZipFile(tmp_path / "betas.zip", "w") as archive:
        archive.writestr("betas.csv", frame.to_csv())
    for path in tmp_path.iterdir():
        same(read(path))


@pytest.mark.parametrize("chunks", [None, (3, 1), (1, 4), (3, 4)])
@pytest.mark.parametrize("transposed", [False, True])
def test_hdf5_is_read_along_its_chunks(tmp_path, monkeypatch, transposed, chunks):
    monkeypatch.setattr(matrix_hdf5, "BLOCK_VALUES", 4)
    frame, turn = (BETAS.T, -1) if transposed else (BETAS, 1)
    with h5py.File(path := tmp_path / "betas.h5", "w") as file:
        file.create_dataset("betas", data=frame.to_numpy(), chunks=chunks and chunks[::turn])
        file.update(rownames=list(frame.index), colnames=list(frame.columns))
    same(read(path))
    _, first = next(open_matrix(path, MatrixOptions(), BETAS.columns).read())
    assert first.size == np.prod(chunks or 4)


def test_parquet_is_read_a_column_at_a_time_with_its_detection_p(tmp_path, monkeypatch):
    monkeypatch.setattr(matrix.slices, "__defaults__", (3,))
    failed = (BETAS == 0.125).astype(float).add_suffix(" Detection Pval")
    pd.concat([BETAS, failed], axis=1).to_parquet(path := tmp_path / "betas.parquet", row_group_size=2)
    same(read(path), BETAS.mask(BETAS == 0.125))
    assert next(open_matrix(path, MatrixOptions(), BETAS.columns).read())[0] == ["007"]


@pytest.mark.parametrize("transposed", [False, True])
def test_the_start_is_checked_in_either_orientation(saved, transposed):
    frame = BETAS.replace(0.125, -9)
    opened = open_matrix(saved((frame.T if transposed else frame).to_csv()), MatrixOptions(), BETAS.columns)
    with pytest.raises(InputError, match=r"-9 \(site 'cg00000001', sample 'S-2'\)"):
        opened.check_start()


@pytest.mark.parametrize(
    "name", ["matrix.rds", "transposed.rds", "frame.rds", "both.RData", "write_table.txt", "write_csv2.csv"]
)
def test_files_that_r_wrote(name):
    same(read(R_FILES / name))


def test_r_objects_are_never_guessed():
    with pytest.raises(InputError, match="Name one with the key `object`"):
        read(R_FILES / "two_matrices.RData")
    same(read(R_FILES / "two_matrices.RData", object="doubled"), 2 * BETAS)
    with pytest.raises(InputError, match="no matrix with row and column names"):
        read(R_FILES / "unnamed.rds")


@pytest.mark.parametrize("ending", ["rds", "RData", "parquet", "h5", "xlsx", "dta", "sav", "zip"])
def test_a_file_that_is_not_what_its_name_says(saved, ending):
    with pytest.raises(InputError, match="cannot be read as"):
        read(saved(CSV, f"betas.{ending}"))


def test_detection_p_values_mask_their_own_sample(saved):
    path = saved(
        "ID_REF\tA\tDetection Pval\tB\tDetection Pval\ncg1\t0.1\t<1E-16\t0.2\t0.03\ncg2\t0.3\t0.2\t0.4\t0\n"
    )
    np.testing.assert_array_equal(read(path), [[0.1, np.nan], [np.nan, 0.4]])
    np.testing.assert_array_equal(read(path, detection_p=0.05), [[0.1, 0.2], [np.nan, 0.4]])


def test_a_code_for_missing_is_asked_about_then_obeyed(saved):
    path = saved(CSV.replace("NA", "-9"))
    with pytest.raises(InputError, match=r"-9 \(site 'cg00000002', sample 'S3'\) looks like a code"):
        read(path)
    same(read(path, missing=-9))
    same(read(path, missing=[]), BETAS.fillna(-9))
    m_values = (BETAS * 16 - 6.5).fillna(-9)
    same(read(saved(m_values.to_csv())), m_values)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (CSV.splitlines()[0], "no rows of values"),
        (CSV[:-12], r"line 4 .* cut short"),
        (CSV.replace("0.375", "-0.3x5"), r"line 3 \('cg00000002'\), column 'S-2': '-0.3x5' is not a number"),
        (CSV.replace("0.375", "-e5"), "'-e5' is not a number"),
        (CSV.replace("0.375", "e5"), "'e5' is not a number"),
        (CSV.replace("0.375", "<0.3"), "'<0.3' is not a number"),
        (CSV.replace("0.375", "-Inf"), "'cg00000002' is infinite for sample 'S-2'"),
        (CSV.replace("cg00000002", ""), "line 3: no id"),
        (CSV.replace("cg00000002", "cg00000001").replace("cg", "p"), "duplicate site ids: 'p00000001'"),
        (CSV.replace("S4", "S3"), "duplicate sample ids: 'S3'"),
        (CSV.replace("cg00000002", "c" * 201), "limit of 200 characters"),
        (CSV + "Total,1,2,3,4\n", "'Total', looks like a summary"),
        (BETAS.to_csv(index=False), "no row names"),
        (CSV.encode("utf-16-le"), "is not text"),
        ("id;A;B\ncg1;1,234;2,345\ncg2;5,678;6,789\n", "decimal comma or a thousands separator"),
        ("id,A Methylated signal,A Unmethylated signal\ncg1,900,40\n", "raw intensities"),
        (TEXTS["series matrix"].replace("!series_matrix_table_end\n", ""), "cut short"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_refusals_name_the_cause_and_leave_no_store(saved, tmp_path, content, message):
    with pytest.raises(InputError, match=message) as error:
        write_store(open_matrix(saved(content), MatrixOptions(), BETAS.columns), tmp_path / "store", "")
    assert "betas.csv" in str(error.value)
    assert [path.name for path in tmp_path.iterdir()] == ["betas.csv"]


@pytest.mark.parametrize(
    ("module", "limit", "value"), [(ids, "MAX_SITES", 2), (ids, "MAX_SAMPLES", 3), (text, "MAX_LINE", 20)]
)
def test_size_limits(saved, monkeypatch, module, limit, value):
    monkeypatch.setattr(module, limit, value)
    with pytest.raises(InputError, match="limit"):
        read(saved(CSV))


@pytest.mark.parametrize("delimiter", ",\t;")
def test_hostile_ids_stay_text(saved, delimiter):
    sites = ["<script>alert(1)</script>", 'a "b", c;d', "$(echo x) | `y`", "=1+1", "-5", "é\tß"]
    frame = pd.DataFrame(np.arange(24).reshape(6, 4) / 8, sites, ["<b>", "a,b", "it's", "@x"])
    same(read(saved(frame.to_csv(sep=delimiter)), frame.columns), frame)


@given(
    st.lists(st.floats(allow_infinity=False), min_size=12, max_size=12),
    st.sampled_from([(",", "."), ("\t", "."), (" ", "."), (";", ",")]),
)
def test_every_float_is_read_back_exactly(tmp_path_factory, values, marks):
    frame = pd.DataFrame(np.reshape(values, (3, 4)), BETAS.index, BETAS.columns)
    frame.iloc[0, 0] = 0.5
    path = tmp_path_factory.mktemp("floats") / "betas.txt"
    frame.to_csv(path, sep=marks[0], decimal=marks[1], na_rep="NA", index_label="cpg")
    same(read(path, missing=[]), frame)


@pytest.mark.parametrize("transposed", [False, True])
def test_the_store_gives_any_rows_across_blocks_and_chunks(saved, tmp_path, monkeypatch, transposed):
    monkeypatch.setattr(matrix_text, "_BATCH_CHARACTERS", 900)
    monkeypatch.setattr(matrix.slices, "__defaults__", (100,))
    monkeypatch.setattr(store, "_CHUNK_VALUES", 28)
    sites, rng = [f"cg{n:08}_BC21" for n in range(300)], np.random.default_rng(1)
    frame = pd.DataFrame(rng.normal(size=(300, 4)), sites, BETAS.columns)
    path = saved((frame.T if transposed else frame).to_csv())
    write_store(open_matrix(path, MatrixOptions(), BETAS.columns), tmp_path / "store", "abc")
    with h5py.File(tmp_path / "store") as file:
        np.testing.assert_array_equal(file["values"], frame)
    with open_store(tmp_path / "store") as stored:
        assert (stored.sites, stored.checksum) == (sites, "abc")
        for rows in (np.arange(300), np.arange(5, 290)[::-1], rng.integers(300, size=500)):
            np.testing.assert_array_equal(stored.read(rows), frame.to_numpy()[rows])
