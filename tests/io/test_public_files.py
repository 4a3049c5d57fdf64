"""Files as GEO, Illumina, R, Stata and SPSS really write them, against pandas told each one's layout."""

import numpy as np
import pandas as pd
import pytest

from ewasmi.cohort.matching import match_samples
from ewasmi.config.inputs import MatrixOptions
from ewasmi.errors import InputError
from ewasmi.io.annotation import read_manifest, read_published
from ewasmi.io.id_lists import read_ids
from ewasmi.io.matrices import open_matrix
from ewasmi.io.tables import numbers, read_table


@pytest.fixture
def shapes(shared_data):
    return shared_data / "file-shapes"


@pytest.mark.parametrize(
    ("name", "layout", "has_detection"),
    [
        ("GSE41169_series_matrix_excerpt.txt", {"sep": "\t", "comment": "!", "index_col": 0}, False),
        ("GSE50660_R_write_table.txt", {"sep": " "}, False),
        ("geo_supplementary_beta_pval.txt", {"sep": " ", "index_col": 0, "na_values": "<1E-16"}, True),
        ("GSE111165_betas_excerpt.csv", {"index_col": 2}, True),
    ],
)
def test_matrices(shapes, name, layout, has_detection):
    frame = pd.read_csv(shapes / name, **layout).filter(regex="^(?!Unnamed)")
    p = frame.filter(regex="(?i)p_?val")
    expected = frame.drop(columns=p.columns)
    if has_detection:
        if p.columns[0].startswith(tuple(expected.columns)):  # Named for their samples, in another order.
            p = p[[p.columns[p.columns.str.startswith(sample)][0] for sample in expected]]
        expected = expected.mask(p.to_numpy() > 0.01)
    matrix = open_matrix(shapes / name, MatrixOptions(), [])
    ((sites, values),) = matrix.blocks()
    assert (sites, matrix.samples) == (list(expected.index), list(expected.columns))
    np.testing.assert_allclose(values, expected, rtol=1e-13)


def test_raw_intensities_are_refused(shapes):
    with pytest.raises(InputError, match="raw intensities"):
        open_matrix(shapes / "GSE72120_signals_detp_excerpt.txt", MatrixOptions(), [])


@pytest.mark.parametrize(
    ("name", "reader"), [("GSE132203_phenotypes_real_missing.csv", pd.read_csv), ("nhefs.dta", pd.read_stata)]
)
def test_numeric_columns(shapes, name, reader):
    table, expected = read_table(shapes / name), reader(shapes / name)
    assert table.shape == expected.shape
    for column in expected.select_dtypes("number"):
        np.testing.assert_allclose(numbers(table[column], name), expected[column], rtol=1e-6)


def test_other_tables(shapes):
    assert read_table(shapes / "electric.sav").loc[1, ["FIRSTCHD", "AGE"]].tolist() == ["NONFATALMI", "40"]
    assert read_table(shapes / "GSE41169_series_matrix_excerpt.txt").loc[2, "age"] == "24"
    assert read_table(shapes / "plink_dat50_SIMULATED.tfam", ["family", "id"]).iloc[1].tolist() == ["0", "2"]
    assert read_ids(shapes / "EPICv2_probe_ids.txt") == (shapes / "EPICv2_probe_ids.txt").read_text().split()


def test_joins(shapes):
    sheet = {"sheet": read_table(shapes / "illumina_SampleSheet_EPIC.csv")}
    assert match_samples(sheet, ["X200144450018_R04C01"], "auto").table["Sample_Name"].item() == "NA12878.1"
    tables = {path.name: read_table(path) for path in shapes.glob("GSE42861_*")}
    row = match_samples(tables, ["GSM1051534", "GSM1051533"], "auto").table.loc["GSM1051534"]
    assert row[["Smoking", "Bcell"]].tolist() == ["never", "0.0436165832502484"]


def test_annotation(shapes, shared_data):
    illumina = read_manifest(shapes / "HM450_manifest_excerpt.csv", {}, pd.Index(["cg00035864"]))
    assert illumina.iloc[0, :2].tolist() == ["Y", 8553009]
    joehanes = shared_data / "gse50660/joehanes2016_sites.csv.gz"
    assert read_manifest(joehanes, {}, pd.Index(["cg05575921"])).iloc[0].tolist() == ["5", 373378, "AHRR"]
    assert read_published(joehanes)["cg16145216"] == 6.7e-48
