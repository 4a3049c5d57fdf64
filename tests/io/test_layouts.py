"""Matrices as Illumina's programs, GEO and sequencing pipelines lay them out."""

import numpy as np
import pandas as pd
import pytest

import ewasmi
from ewasmi.cohort.matching import match_samples
from ewasmi.config.inputs import MatrixOptions
from ewasmi.errors import InputError
from ewasmi.io.annotation import read_manifest
from ewasmi.io.matrices import open_matrix
from ewasmi.io.tables import read_table

PEOPLE = [f"S{n}" for n in range(8)]
BETAS = pd.DataFrame(
    np.random.default_rng(1).uniform(0.02, 0.98, (40, 8)).round(4), [f"cg{n:08}" for n in range(40)], PEOPLE
)


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "betas.txt").write_text(text)
        matrix = open_matrix(tmp_path / "betas.txt", MatrixOptions(**options), PEOPLE)
        ((sites, values),) = matrix.blocks()
        return pd.DataFrame(values, sites, matrix.samples)

    return read


def same(frame, expected=BETAS):
    assert (list(frame.index), list(frame.columns)) == (list(expected.index), list(expected.columns))
    np.testing.assert_array_equal(frame, expected)


@pytest.mark.parametrize(
    "top",
    [
        "",
        "Illumina Inc. BeadStudio version 3\n" + "Error Model = none\n" * 50,
        "[Header]\nGSGX Version\t1.9.0\n[Sample Methylation Profile]\n",
    ],
)
@pytest.mark.parametrize(
    "others", [["Signal CY3", "Signal CY5", "Avg_NBEADS"], ["Intensity", "BEAD_STDERR_A"]]
)
def test_a_report_of_illuminas(read, top, others):
    columns = {"Index": range(1, 41), "TargetID": BETAS.index}
    for name, values in BETAS.items():
        columns |= {f"{name}.AVG_Beta": values} | {f"{name}.{other}": 900.5 for other in others}
        columns[f"{name}.Detection Pval"] = 0.5 * (values > 0.9)
    columns |= {"CHR": 7, "MAPINFO": 1234567, "UCSC_REFGENE_NAME": "AHRR;AHRR"}
    same(read(top + pd.DataFrame(columns).to_csv(sep="\t", index=False)), BETAS.mask(BETAS > 0.9))


def test_annotation_beside_the_samples(read):
    described = BETAS.assign(
        Genome_Build=37, Coordinate_36=5000, Gene_ID=57491, CpG_count=3, DMR=None, Islands="N_Shore"
    )
    same(read(described.to_csv(index_label="ID_REF")))


@pytest.mark.parametrize("names", [("chr", "pos"), ("#chrom", "start"), ("seqnames", "start")])
@pytest.mark.parametrize("prefix", ["chr", ""])
def test_sites_given_by_position(read, names, prefix):
    places = [(f"{prefix}{1 + n // 20}", 99990 + n % 20) for n in range(40)]
    text = BETAS.set_axis(pd.MultiIndex.from_tuples(places, names=names)).to_csv().replace("100000", "1e+05")
    same(read(text), BETAS.set_axis([f"{chromosome}:{position}" for chromosome, position in places]))


@pytest.mark.parametrize("transposed", [False, True])
def test_a_repeated_probe_is_tested_each_time(read, transposed):
    frame = BETAS.iloc[:4].set_axis(["cg00000001", "cg00000002", "cg00000001", "cg00000001"])
    names = ["cg00000001", "cg00000002", "cg00000001_rep2", "cg00000001_rep3"]
    same(read((frame.T if transposed else frame).to_csv()), frame.set_axis(names))


def test_a_range_index_in_parquet_holds_the_ids(tmp_path):
    BETAS.T.set_axis(pd.RangeIndex(101, 109)).to_parquet(path := tmp_path / "betas.parquet")
    matrix = open_matrix(path, MatrixOptions(), ids := [str(n) for n in range(101, 109)])
    assert matrix.samples == ids
    np.testing.assert_array_equal(next(matrix.blocks())[1], BETAS)


@pytest.mark.parametrize("rescale", [lambda b: np.log2(b / (1 - b)), lambda b: 100 * b])
def test_mixed_scales_stop_and_one_scale_does_not(read, rescale):
    mixed = BETAS.assign(S6=rescale(BETAS["S6"]), S7=rescale(BETAS["S7"]))
    with pytest.raises(InputError, match="the scale of 'S6', 'S7' differs"):
        read(mixed.to_csv())
    same(read(mixed.to_csv(), same_scale=True), mixed)
    same(read(rescale(BETAS).to_csv()), rescale(BETAS))


@pytest.mark.parametrize("transposed", [False, True])
def test_a_sample_without_values_is_left_out(read, transposed):
    frame = BETAS.assign(S3=np.nan)
    samples = read((frame.T if transposed else frame).to_csv()).columns
    matched = match_samples({"pheno": pd.DataFrame({"id": PEOPLE})}, samples, "auto")
    assert matched.columns.tolist() == [0, 1, 2, 4, 5, 6, 7]
    assert matched.left_out == {"no methylation data": ("S3",)}


def test_the_python_call_screens_samples_as_the_workflow_does():
    people = pd.DataFrame({"age": np.arange(8) ** 1.5}, PEOPLE)
    keys = {"model": "age", "exposure": "age"}
    results = ewasmi.analyse(BETAS.assign(S3=np.nan), people, **keys)
    assert (results.attrs["samples"], results.attrs["left_out"]) == (7, {"no methylation data": ["S3"]})
    with pytest.raises(InputError, match="the scale of 'S7' differs"):
        ewasmi.analyse(BETAS.assign(S7=100 * BETAS["S7"]), people, **keys)


def series(folder, count, **lines):
    rows = {"geo_accession": [f"GSM{n:07}" for n in range(count)]} | lines
    text = "".join(f'!Sample_{key}\t"' + '"\t"'.join(cells) + '"\n' for key, cells in rows.items())
    text = '!Series_sample_id\t"' + " ".join(rows["geo_accession"]) + '"\n' + text
    (folder / "series.txt").write_text(text + "!series_matrix_table_begin\n")
    return read_table(folder / "series.txt")


def test_geo_characteristics_in_two_cases_and_a_stray_quote(tmp_path):
    heights = ["height: 5'6\"", 'height: "tall', "height: 6'"]
    table = series(
        tmp_path, 3, characteristics_ch1=heights, characteristics_ch2=["Age: 3", "age: 4", "AGE: 5"]
    )
    assert table["Age"].tolist() == ["3", "4", "5"]
    assert table["height"].tolist() == ["5'6\"", '"tall', "6'"]


def test_a_series_of_many_samples(tmp_path):
    table = series(tmp_path, 15_000, characteristics_ch1=[f"age: {n}" for n in range(15_000)])
    assert table.iloc[-1].tolist() == ["GSM0014999", "14999"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("sites.bed", "chr5\t373377\t373378\tcg05575921\t0\t+\n"),
        ("sites.bed", "track name=probes\nchr5 373377 373379 cg05575921\n"),
        ("sites.tsv", "#chrom\tchromStart\tchromEnd\tname\nchr5\t373377\t373378\tcg05575921\n"),
        ("sites.tsv", "chr\tstart\tend\tname\nchr5\t373377\t373379\tcg05575921\n"),
        ("sesame.tsv", "CpG_chrm\tCpG_beg\tCpG_end\tprobeID\nchr5\t373377\t373379\tcg05575921\n"),
        ("ranges.csv", "name,seqnames,start,end,width\ncg05575921,chr5,373378,373379,2\n"),
        ("points.csv", "name,chr,start,end\ncg05575921,chr5,373378,373378\n"),
    ],
)
def test_positions_count_from_one_whatever_the_manifest_does(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert read_manifest(tmp_path / name, {}, pd.Index(["cg05575921"]))["position"].item() == 373378
