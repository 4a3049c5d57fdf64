"""One cohort gives one result, whatever its files' formats, its order and the type of its ids."""

import anndata
import h5py
import numpy as np
import pandas as pd
import pyreadstat
import pytest
import rdata
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import ewasmi
from ewasmi.config.inputs import MatrixOptions
from ewasmi.io.matrices import open_matrix
from ewasmi.io.tables import read_table

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

COUNT = 30
MODEL = {"model": "age + bmi + smoking", "exposure": "smoking", "imputations": 5}
IDS = {
    "words": [f"P-{n}" for n in range(COUNT)],
    "padded": [f"{n:04}" for n in range(COUNT)],
    "from one": list(range(1, COUNT + 1)),
    "long": list(range(204100000001, 204100000001 + COUNT)),
    "accented": [f"Malm\u00f6 {n}" for n in range(COUNT)],
}


def write_r(frame, path):
    columns = {
        name: c.to_numpy(object, na_value=None) if c.dtype.kind == "O" else c.to_numpy(float)
        for name, c in frame.items()
    }
    plain = pd.DataFrame({name: pd.Series(c, dtype=c.dtype) for name, c in columns.items()})
    plain.index = pd.RangeIndex(1, len(plain) + 1)
    plain.columns = plain.columns.astype(str).astype(object)
    rdata.write_rds(path, plain) if path.suffix == ".rds" else rdata.write_rda(path, {"study": plain})


def write_hdf5(frame, path):
    with h5py.File(path, "w") as file:
        file.update(betas=frame.to_numpy(), rownames=frame.index.tolist(), colnames=frame.columns.tolist())


def write_anndata(betas, path, form):
    obs = pd.DataFrame({"sample_id": pd.Categorical(betas.columns)}, list(map(str, range(COUNT))))
    anndata.AnnData(form(betas.T.to_numpy()), obs, pd.DataFrame(index=betas.index)).write_h5ad(path)


def write_series(betas, path):
    body = betas.to_csv(sep="\t", index_label="ID_REF", na_rep="null")
    path.write_text(
        f"!Series_title\tx\n!series_matrix_table_begin\n{body}!series_matrix_table_end\n", "utf-8"
    )


TABLES = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "tsv.gz": lambda frame, path: frame.to_csv(path, sep="\t", index=False, na_rep="NA"),
    "windows.csv": lambda frame, path: frame.to_csv(
        path, sep=";", decimal=",", index=False, encoding="cp1252"
    ),
    "unicode.txt": lambda frame, path: frame.to_csv(path, sep="\t", index=False, encoding="utf-16"),
    "csv.zip": lambda frame, path: frame.to_csv(path, index=False),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "parquet": lambda frame, path: frame.rename(columns=str).to_parquet(path),
    "rds": write_r,
    "RData": write_r,
    "dta": lambda frame, path: frame.to_stata(path, write_index=False, version=118),
    "sav": pyreadstat.write_sav,
}


def write_matrix(betas, path, form, by_sample):
    if form in ("h5ad", "sparse.h5ad"):
        write_anndata(betas, path, np.array if form == "h5ad" else sparse.csr_matrix)
    elif form == "series.txt":
        write_series(betas, path)
    elif form == "h5":
        write_hdf5(betas.T if by_sample else betas, path)
    else:  # Stata and SPSS allow only plain names for columns.
        frame = betas.T if by_sample or form in ("dta", "sav") else betas
        TABLES[form](frame.reset_index(names="id"), path)


def cohort(ids):
    rng = np.random.default_rng(1)
    people = pd.DataFrame({"id": ids, "age": rng.normal(50, 9, COUNT).round(1)})
    people["bmi"] = rng.normal(26, 4, COUNT).round(2)
    people["smoking"] = rng.permutation(["never", "former", "current"] * (COUNT // 3))
    people.loc[:2, "bmi"], people.loc[3:4, "smoking"] = np.nan, None
    betas = pd.DataFrame(rng.uniform(size=(6, COUNT)).round(5), [f"cg{n:08}" for n in range(6)], ids)
    betas.iloc[5, 7] = np.nan
    return betas, people


@pytest.fixture(scope="module")
def expected():
    return {kind: ewasmi.analyse(*cohort(ids), sample_id="id", **MODEL) for kind, ids in IDS.items()}


MATRICES = [*TABLES, "h5", "h5ad", "sparse.h5ad", "series.txt"]


@pytest.mark.parametrize(("matrix_form", "table_form"), list(zip(MATRICES, [*TABLES] * 2, strict=False)))
@settings(max_examples=5)
@given(kind=st.sampled_from(list(IDS)), by_sample=st.booleans(), seed=st.integers(0, 2**32 - 1))
def test_every_format(tmp_path_factory, expected, matrix_form, table_form, kind, by_sample, seed):
    betas, people = cohort(IDS[kind])
    rng, folder = np.random.default_rng(seed), tmp_path_factory.mktemp("formats")

    def shuffled(frame):
        return frame.iloc[rng.permutation(len(frame)), rng.permutation(frame.shape[1])]

    write_matrix(shuffled(betas), path := folder / f"betas.{matrix_form}", matrix_form, by_sample)
    TABLES[table_form](shuffled(people).reset_index(drop=True), folder / f"people.{table_form}")
    table = read_table(folder / f"people.{table_form}")
    matrix = open_matrix(path, MatrixOptions(), table.stack().dropna())
    ((sites, values),) = matrix.blocks()
    read, table = pd.DataFrame(values, sites, matrix.samples), table.set_index("id")

    results = ewasmi.analyse(read, table, **MODEL)
    pd.testing.assert_frame_equal(results.loc[betas.index], expected[kind], rtol=1e-9, check_names=False)
    np.testing.assert_array_equal(read.loc[betas.index, list(map(str, betas.columns))], betas)
