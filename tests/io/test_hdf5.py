"""AnnData and plain HDF5, against the values that were written."""

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from ewasmi.config.inputs import MatrixOptions
from ewasmi.errors import InputError
from ewasmi.io import matrix_hdf5
from ewasmi.io.matrices import open_matrix
from ewasmi.io.store import write_store

PEOPLE = ["S2", "S10", "S1"]
SITES = [f"cg{n:08}" for n in range(4)]
X = np.arange(12).reshape(3, 4) / 16


def read(path, known=PEOPLE, **options):
    matrix = open_matrix(path, MatrixOptions(**options), known)
    blocks = list(matrix.blocks())
    sites = [site for ids, _ in blocks for site in ids]
    return pd.DataFrame(np.vstack([values for _, values in blocks]), sites, matrix.samples)


def check(frame, values=X, people=PEOPLE, sites=SITES):
    assert (list(frame.columns), list(frame.index)) == (people, sites)
    np.testing.assert_allclose(frame.T, values, rtol=1e-12)


@pytest.fixture
def saved(tmp_path):
    def save(x=X, obs=None, sites=SITES, **parts):
        obs = pd.DataFrame(index=PEOPLE) if obs is None else obs
        anndata.AnnData(x, obs, pd.DataFrame(index=sites), **parts).write_h5ad(tmp_path / "betas.h5ad")
        return tmp_path / "betas.h5ad"

    return save


@pytest.mark.parametrize("index", [["0", "1", "2"], ["well A", "well B", "well C"]])
@pytest.mark.parametrize("dtype", ["category", "string", object])
def test_ids_in_a_column_keep_their_rows(saved, dtype, index):
    obs = pd.DataFrame({"sample_id": pd.Series(PEOPLE, index, dtype), "age": [1.5, 2.5, 3.5]})
    check(read(saved(obs=obs), [*PEOPLE, "1.5", "2.5", "3.5"]))


def test_row_numbers_are_not_taken_for_numbered_people(saved):
    obs = pd.DataFrame({"id": [2, 0, 1]}, ["0", "1", "2"])
    check(read(saved(obs=obs), ["0", "1", "2"]), people=["2", "0", "1"])


def test_a_nullable_index_and_a_square_matrix(saved):
    obs = pd.DataFrame(index=pd.Index(PEOPLE, dtype="string"))
    check(read(saved(X[:, :3], obs, SITES[:3])), X[:, :3], sites=SITES[:3])


@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix, sparse.csc_array])
def test_x_is_the_matrix_unless_a_layer_is_named(saved, monkeypatch, form):
    monkeypatch.setattr(matrix_hdf5, "BLOCK_VALUES", 6)
    path = saved(form(X), layers={"depth": X * 160}, obsm={"X_pca": X[:, :2]})
    check(read(path))
    check(read(path, object="depth"), X * 160)
    assert open_matrix(path, MatrixOptions(), PEOPLE).part == "data set 'X'"


def test_layers_without_x_are_asked_about(saved):
    check(read(saved(None, layers={"betas": X})))
    with pytest.raises(InputError, match=r"'layers/betas', 'layers/depth'. Name one"):
        read(saved(None, layers={"betas": X, "depth": X}))


@pytest.mark.parametrize(
    ("dtype", "gap", "attributes"),
    [
        ("i4", -(2**31), {}),
        ("i8", -(2**63), {}),
        ("u2", 65535, {"_FillValue": 65535}),
        ("i2", -32768, {"missing_value": [-32768]}),
        ("f4", 1e20, {"missing_value": 1e20}),
        ("i2", 20000, {"valid_range": [0, 1000]}),
    ],
)
def test_gaps_and_packing(tmp_path, dtype, gap, attributes):
    stored, expected = (X * 16).astype(dtype), X + 0.125
    stored[1, 2], expected[1, 2] = gap, np.nan
    with h5py.File(path := tmp_path / "betas.h5", "w") as file:
        file.update(betas=stored, samples=PEOPLE, sites=SITES)
        file["betas"].attrs.update(attributes, scale_factor=1 / 16, add_offset=0.125)
    check(read(path), expected)


def test_dimension_scales_name_the_axes_of_a_square_matrix(tmp_path):
    with h5py.File(path := tmp_path / "betas.h5", "w") as file:
        file.update(betas=X[:, :3], a=PEOPLE, b=SITES[:3])
        for axis, name in zip(file["betas"].dims, "ab", strict=True):
            file[name].make_scale()
            axis.attach_scale(file[name])
    check(read(path), X[:, :3], sites=SITES[:3])


def test_a_store_is_not_taken_for_a_matrix(saved, tmp_path):
    write_store(open_matrix(saved(), MatrixOptions(), PEOPLE), tmp_path / "store.h5", "abc")
    with pytest.raises(InputError, match="a store that a run prepared"):
        read(tmp_path / "store.h5")


def test_the_sorted_labels_of_a_factor_are_never_ids(tmp_path):
    with h5py.File(path := tmp_path / "betas.h5", "w") as file:
        file.update({"betas": X, "sites": SITES, "who/levels": sorted(PEOPLE), "who/codes": [2, 1, 0]})
    with pytest.raises(InputError, match="no data set of 3 names"):
        read(path)
