"""A model's keys, lists of exclusions, and the Python call's record."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ewasmi
from ewasmi.config.load import build_config
from ewasmi.errors import InputError

BASE = {"methylation": "b.csv", "samples": "s.csv", "model": "age + smoking", "exposure": "smoking"}


def test_a_model_adds_exclusions_and_merges_variables(tmp_path):
    variables = {"smoking": {"levels": ["never", "ever"]}}
    own = {"exclude_samples": ["b", "more.txt"], "variables": {"Smoking": {"missing": -9}}, "seed": "2"}
    config = build_config(
        BASE | {"exclude_samples": "a", "variables": variables, "models": {"m": own}}, "", tmp_path
    )
    for analysis in (one.analyses()["m"] for one in (config, build_config(config.model_dump(mode="json")))):
        assert analysis.exclude_samples == ["a", tmp_path / "more.txt", ["b"]]
        assert (analysis.variables["smoking"].levels, analysis.variables["smoking"].missing) == (
            ["never", "ever"],
            ["-9"],
        )
        assert analysis.seed == 2


def test_a_model_has_its_own_strata_exports_and_method():
    own = {
        "strata": {"site": "north"},
        "exports": "metal",
        "method": "separate",
        "exclude_sites": "~/sites.txt",
    }
    keys = {"strata": {"sex": "male"}, "bin_size": 9, "models": {"a": None, "b": own}}
    parts = build_config(BASE | keys).parts()
    assert {name: (part.outputs.exports, part.analysis.bin_size) for name, part in parts.items()} == {
        "a": ([], 9),
        "a_sex_male": ([], 9),
        "b": (["metal"], "auto"),
        "b_site_north": (["metal"], "auto"),
    }
    assert parts["b"].analysis.exclude_sites == [Path.home().resolve() / "sites.txt"]


@pytest.mark.parametrize(
    ("own", "phrase"),
    [
        ({"variables": ["x"]}, "models: m: variables"),
        ({"exports": "comb_p"}, "Give a `manifest`"),
        ({"exclude_chromosomes": "X"}, "Give a `manifest`"),
        ({"exclude_chromosomes": "X, Y", "manifest": "m.csv"}, "is not a chromosome"),
    ],
)
def test_a_models_mistake_is_named(own, phrase):
    with pytest.raises(InputError, match=re.escape(phrase)):
        build_config(BASE | {"models": {"m": own}})


def test_a_simulation_gives_each_method_the_keys_that_it_uses():
    keys = {"analysis": "simulation", "methods": ["separate", "wu_bins", "ipw"], "bin_size": 9}
    config = build_config(BASE | keys | {"selection_alpha": 0.1, "sandwich": "HC0"})
    settings = [config.settings(compared) for compared in config.compared()]
    assert [(one.bin_size, one.selection_alpha, one.sandwich) for one in settings] == [
        ("auto", 0.05, None),
        (9, 0.1, None),
        ("auto", 0.05, "HC0"),
    ]


@pytest.fixture(scope="module")
def data():
    rng, ids = np.random.default_rng(1), [f"s{at}" for at in range(60)]
    betas = pd.DataFrame(rng.uniform(size=(6, 60)), [f"cg{at:08}" for at in range(6)], ids)
    return betas, pd.DataFrame({"x": rng.normal(size=60)}, ids)


def test_lists_mix_ids_and_files_and_chromosomes_have_many_names(data, tmp_path):
    (sites := tmp_path / "sites.txt").write_text("cg00000001\n")
    (samples := tmp_path / "samples").write_text("s1\ns2\n")
    manifest = pd.DataFrame({"CHR": ["1", "1", "2", "chrX", "23", "Y"], "MAPINFO": 5}, data[0].index)
    manifest.to_csv(tmp_path / "manifest.csv", index_label="IlmnID")
    keys = {"exclude_sites": ["cg00000000", str(sites)], "exclude_samples": [str(samples), "s3"]}
    keys |= {"exclude_chromosomes": "x", "manifest": tmp_path / "manifest.csv"}
    results = ewasmi.analyse(*data, model="x", exposure="x", **keys)
    assert results["n"].tolist() == [0, 0, 57, 0, 0, 57]
    assert results["note"].str.contains("exclude_chromosomes").tolist() == [False] * 3 + [True] * 2 + [False]
    assert results.attrs["left_out"] == {"listed in exclude_samples": ["s1", "s2", "s3"]}


@pytest.mark.parametrize(("key", "known"), [("exclude_sites", "cg00000001"), ("exclude_samples", "s1")])
def test_a_list_that_matches_nothing_stops_the_analysis(data, key, known, tmp_path):
    with pytest.raises(InputError, match=f"{key}.*'other'"):
        ewasmi.analyse(*data, model="x", exposure="x", **{key: ["other"]})
    (path := tmp_path / "ids.txt").write_text("cg1\n")
    with pytest.raises(InputError, match=f"{key}: nothing in {path} matches"):
        ewasmi.analyse(*data, model="x", exposure="x", **{key: [known, path]})


def test_the_call_takes_a_transposed_matrix_and_gives_its_warnings(data):
    betas, people = data
    keys = {"model": "x", "exposure": "x", "method": "random_bins", "imputer": "polyreg", "imputations": 5}
    people = people.mask(people > 1)
    with pytest.warns(UserWarning) as caught:
        results, turned = (ewasmi.analyse(matrix, people, **keys) for matrix in (betas, betas.T))
    pd.testing.assert_frame_equal(turned, results)
    assert any("polyreg" in text for text in results.attrs["warnings"])
    assert {str(one.message) for one in caught} == set(results.attrs["warnings"])
    assert results.attrs["complete_cases"] == people["x"].count()
    assert results.attrs["config"]["imputations"] == 5
