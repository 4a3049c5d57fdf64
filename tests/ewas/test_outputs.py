import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from ewasmi.cohort.cohort import Cohort, Variable
from ewasmi.config.analysis import Settings
from ewasmi.config.base import validate
from ewasmi.config.outputs import OutputOptions
from ewasmi.downstream.disclosure import Disclosure
from ewasmi.downstream.exports import ewas_catalog
from ewasmi.downstream.methods_paragraph import methods_paragraph
from ewasmi.downstream.outputs import check_output_inputs, write_outputs
from ewasmi.downstream.plots import thin
from ewasmi.downstream.tables import missingness_patterns, p_text, table_one
from ewasmi.errors import InputError
from ewasmi.ewas.cautions import warnings_of
from ewasmi.ewas.outcome import Outcome

SMOKING = ("never", "former", "current")


def results_of(sites, terms, hits, seed):
    rng = np.random.default_rng(seed)
    p = rng.uniform(0.001, 1, len(sites))
    p[hits] = 10.0 ** -(9.0 + np.array(hits))
    columns = {"n": 8, "p": p, "neg_log10_p": -np.log10(p), "fdr": p, "significant": p < 1e-7}
    for term in terms:
        columns[f"{term}_estimate"] = rng.normal(size=len(sites))
        for name in ("se", "ci_low", "ci_high", "df", "fmi", "mc_error"):
            columns[f"{term}_{name}"] = rng.uniform(size=len(sites))
        columns[f"{term}_p"] = p
    frame = pd.DataFrame(columns | {"refined": p < 1e-3, "note": ""}, index=pd.Index(sites, name="site"))
    frame.loc[sites[-1], frame.select_dtypes(float).columns] = np.nan
    frame.loc[sites[-1], "note"] = "constant"
    return frame


def outcome_of(sites=None, levels=SMOKING, **config):
    sites = sites or [f"cg{number:08}" for number in range(8)]
    terms = tuple(f"smoking_{level}" for level in levels[1:])
    variables = (
        Variable("age", "continuous", (), np.array([30.0, 40, 50, 60, 70, 80, 20, 24])),
        Variable("smoking", "nominal", levels, np.array([0, 0, 0, 1, 1, 2, np.nan, np.nan])),
    )
    cohort = Cohort(
        tuple("abcdefgh"), np.arange(8), variables, (), "smoking", {"no methylation data": (levels[0],)}
    )
    settings = Settings(model="age + smoking", exposure="smoking", imputations=3).model_dump()
    record = {"config": settings | config, "versions": {"numpy": np.__version__}, "inputs": {}, "samples": 8}
    record |= {"sites": len(sites), "tested": len(sites) - 1, "bins": 2, "bin_size": 4, "threshold": 1e-7}
    record |= {"joint_test": "wald", "lambda": np.float64(1.02), "significant": np.int64(3), "fallbacks": {}}
    record |= {"selected_sites": [], "convergence": {}, "imputations_needed": None, "warnings": []}
    record |= {"terms_fitted": ["age", "smoking"], "outcome": None, "auxiliary": []}
    record |= {"scores": {"smoking": {"used": True, "out_of_fold_r2": float("nan"), "sites": 30}}}
    imputed = {"smoking": np.array([[0.0, 1], [0, 2], [1, 1]])}
    return Outcome(
        results_of(sites, terms, [0, 1, 2], 1),
        results_of(sites, terms, [2, 3], 2),
        terms,
        cohort,
        imputed,
        record,
    )


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    inputs, folder = tmp_path_factory.mktemp("inputs"), tmp_path_factory.mktemp("outputs")
    (inputs / "manifest.csv").write_text(
        "IlmnID,CHR,MAPINFO,UCSC_RefGene_Name\ncg00000002,2,50,AHRR;AHRR;X1\ncg00000000,10,900,\n"
        "cg00000001,10,80,F2RL3\ncg00000003,0,0,\ncg00000007,1,5,\n"
    )
    (inputs / "hits.csv").write_text(
        "CpG,P value\ncg00000001,1e-9\ncg00000002,1e-3\ncg00000005,1e-12\ncg99999999,1e-20\n"
    )
    keys = {
        "manifest": "manifest.csv",
        "published_hits": "hits.csv",
        "exports": ["metal", "ewas_catalog", "comb_p"],
    }
    options = validate(OutputOptions, keys, "config", inputs)
    check_output_inputs(options)
    write_outputs(folder, outcome_of(), options, Disclosure())
    files = {str(path.relative_to(folder)) for path in folder.rglob("*.*")}
    # `private/` has the results only if some are withheld, and the summary's rows are joined in the output.
    assert files ^ set(options.file_names()) == {
        "private/results.tsv.gz",
        "private/complete_case.tsv.gz",
        "summary.tsv",
    }
    return folder


def test_results_keep_their_order_and_digits_and_gain_the_annotation(written):
    table = pd.read_csv(written / "results.tsv.gz", sep="\t", index_col="site", dtype={"p": str})
    np.testing.assert_array_equal(table["p"].map(float), outcome_of().results["p"])
    assert table.loc["cg00000002", ["chromosome", "position", "gene"]].tolist() == [2, 50, "AHRR;X1"]
    assert table["position"].isna().tolist() == [False] * 3 + [True] * 4 + [False]
    hits = pd.read_csv(written / "significant.tsv", sep="\t")
    assert hits["site"].tolist() == ["cg00000002", "cg00000001", "cg00000000"]


def test_the_record_is_strict_json(written):
    record = json.loads((written / "run.json").read_text(), parse_constant=pytest.fail)
    assert (record["significant"], record["scores"]["smoking"]["out_of_fold_r2"]) == (3, None)
    assert record["left_out"] == {"no methylation data": 1}
    assert json.loads((written / "private/run.json").read_text())["left_out"] == {
        "no methylation data": ["never"]
    }


def test_exports(written):
    bed = pd.read_csv(written / "comb_p.bed", sep="\t")
    assert bed.iloc[:, :3].to_numpy().tolist() == [["chr10", 79, 80], ["chr10", 899, 900], ["chr2", 49, 50]]
    assert bed["p"].tolist() == pytest.approx([1e-10, 1e-9, 1e-11], rel=1e-12, abs=0)
    catalog = pd.read_csv(written / "ewas_catalog.csv")
    assert list(catalog) == ["CpG", "Beta", "SE", "P", "Details"]
    assert (len(catalog), catalog["CpG"][0], catalog["Details"][0]) == (6, "cg00000002", "smoking_former")
    assert catalog["Beta"][0] == pytest.approx(outcome_of().results["smoking_former_estimate"].iloc[2])
    metal = pd.read_csv(written / "metal.tsv", sep="\t")
    assert metal.shape == (7, 8)
    assert metal.notna().all(axis=None)


def test_the_metal_script_names_the_columns_of_its_table(written):
    commands = [line.split() for line in (written / "metal.txt").read_text().splitlines()]
    named = {
        words[-1]
        for words in commands
        if words and words[0] in ("MARKER", "EFFECT", "STDERR", "PVALUE", "LABEL")
    }
    assert named == set(pd.read_csv(written / "metal.tsv", sep="\t"))
    assert ["EFFECT_PRINT_PRECISION", "20"] in commands


def test_the_catalog_gets_only_what_its_check_accepts():
    results = results_of(["rs123", "ch.1.2F", "cg00000001_TC21", "z"], ["x"], [0, 1, 2], 1)
    results["x_estimate"] = -0.00012345678901234567
    table = ewas_catalog(results.reset_index(), ("x",))
    assert sorted(table["CpG"]) == ["cg00000001_TC21", "ch.1.2F"]
    assert table["Beta"].tolist() == ["-0.000123456789"] * 2


def test_published_comparison(written):
    table = pd.read_csv(written / "published_comparison.tsv", sep="\t", index_col=[0, 1])
    assert table.loc[("score_bins", "all")].tolist() == pytest.approx([4, 3, 3, 2, 200 / 3, 200 / 3])
    assert table.loc[("complete_case", "p < 1e-07")].tolist() == [3, 2, 2, 0, 0, 0]
    assert table.loc[("either", "p < 1e-07")].tolist() == [3, 2, 4, 1, 25, 50]


def test_the_report_is_self_contained(written):
    page = (written / "report.html").read_text()
    assert page.count("data:image/png") == 8
    assert not re.search(r'(src|href)="(?!data:|#)', page)
    assert "AHRR;X1" in page


def test_markup_in_ids_and_labels_stays_text(tmp_path):
    sites = ["<script>alert(1)</script>", '=1+1"', "$(echo x)", "a\tb", "z"]
    levels = ("<script>x</script>", r"$\bad{$", '" onerror="x')
    write_outputs(
        tmp_path, outcome_of(sites, levels), OutputOptions(title="<script>t</script>"), Disclosure()
    )
    page = (tmp_path / "report.html").read_text()
    assert "<script" not in page
    assert '" onerror' not in page
    assert "&lt;script&gt;alert(1)" in page
    assert pd.read_csv(tmp_path / "results.tsv.gz", sep="\t")["site"].tolist() == [
        sites[0],
        "'" + sites[1],
        *sites[2:],
    ]


def test_an_analysis_without_any_result_is_reported_and_other_files_stay(tmp_path):
    outcome = outcome_of(method="complete_case")
    record = outcome.record | {"tested": 0, "lambda": None}
    record["warnings"] = warnings_of(record, Settings(model="smoking", exposure="smoking"), False)
    (tmp_path / "metal.tsv").write_text("old")
    empty = replace(outcome, results=outcome.results.iloc[-1:], complete_case=None, imputed={}, record=record)
    write_outputs(tmp_path, empty, OutputOptions(), Disclosure())
    assert "No site has a result" in (tmp_path / "report.html").read_text()
    assert (tmp_path / "metal.tsv").read_text() == "old"


def test_comb_p_needs_a_manifest():
    with pytest.raises(InputError, match="Give a `manifest`"):
        validate(OutputOptions, {"exports": "comb_p"}, "config")


def test_tables_of_the_cohort():
    cohort = outcome_of().cohort
    rows = table_one(cohort, Disclosure()).to_numpy().tolist()
    assert rows[0] == ["age", "mean (SD)", "46.8 (22.0)", "55.0 (18.7)", "22.0 (2.83)"]
    assert rows[1] == ["smoking", "never", "3 (50.0%)", "3 (50.0%)", "0"]
    assert rows[4] == ["", "missing", "2", "0", "2"]
    assert missingness_patterns(cohort, Disclosure()).to_numpy().tolist() == [
        ["nothing", 6, 75],
        ["smoking", 2, 25],
    ]


def test_p_values_below_the_smallest_float_are_shown():
    assert (p_text(400 - np.log10(2.5)), p_text(2.0)) == ("2.50e-400", "0.0100")


def test_thinning_keeps_lone_points():
    x, y = np.random.default_rng(1).normal(size=(2, 300_000))
    y[[7, 9]] = 60, np.nan
    kept = thin(x, y)
    assert 7 in kept
    assert 9 not in kept
    assert len(kept) < 30_000


@pytest.mark.parametrize(
    ("config", "phrase"),
    [
        ({"method": "random_bins"}, "2 bins of up to 4"),
        ({}, "2 of 8 samples lacked a value of smoking"),
        ({"regression": "sandwich", "sandwich": "HC3"}, "HC3 sandwich"),
        ({"method": "ipw"}, "weighted by the inverse"),
        ({"delta": {"smoking": {"current": 0.5}}}, "smoking by 0.5 (current)"),
    ],
)
def test_the_methods_paragraph_follows_the_settings(config, phrase):
    assert phrase in methods_paragraph(outcome_of(**config))
