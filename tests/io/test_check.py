"""What `ewasmi check` finds in the files, so that a run need not."""

import numpy as np
import pandas as pd
import pytest
import yaml

from ewasmi.config.load import load_config
from ewasmi.errors import InputError
from ewasmi.io import matrix_text
from ewasmi.workflow.check import describe

RNG = np.random.default_rng(1)
PEOPLE = pd.DataFrame(
    {"age": RNG.normal(50, 9, 30).round(1)}, pd.Index([f"S{n}" for n in range(30)], name="id")
)
BETAS = pd.DataFrame(RNG.uniform(size=(8, 30)).round(4), [f"cg{n:08}" for n in range(8)], PEOPLE.index)


@pytest.fixture
def check(tmp_path):
    def check(betas=BETAS, **keys):
        betas.to_csv(tmp_path / "betas.csv")
        PEOPLE.to_excel(tmp_path / "people.xlsx", sheet_name="Wave 2")
        keys |= {"methylation": "betas.csv", "samples": "people.xlsx", "model": "age", "exposure": "age"}
        (tmp_path / "config.yaml").write_text(yaml.safe_dump(keys))
        return describe(load_config(tmp_path / "config.yaml"))

    return check


def test_it_names_the_sheet_an_empty_sample_and_a_code_that_nobody_has(check):
    said = check(BETAS.assign(S7=np.nan), variables={"age": {"missing": -9}})
    for phrase in ("Read the sheet 'Wave 2' of", "(no methylation data): 'S7'", "Nobody has age '-9'"):
        assert phrase in said


def test_m_values_are_not_betas(check):
    with pytest.raises(InputError, match="needs betas between 0 and 1"):
        check(np.log2(BETAS / (1 - BETAS)), scale="m_value")
    stray = BETAS.mask(BETAS.index.str.endswith("3")[:, None] & (BETAS > 0.8), 1.01)
    with pytest.raises(InputError, match=r"holds 1\.01"):
        check(stray, scale="m_value")
    assert "30 matched" in check(stray, scale="m_value", exclude_sites=["cg00000003"])


def test_components_need_sites(check):
    with pytest.raises(InputError, match="principal_components"):
        check(principal_components=8)
    assert "30 matched" in check(principal_components=7)


def test_a_manifest_must_list_a_site_even_if_only_the_last(check, tmp_path, monkeypatch):
    monkeypatch.setattr(matrix_text, "_BATCH_CHARACTERS", 400)
    (tmp_path / "sites.csv").write_text("name,chr,pos\ncg00000007,1,100\n")
    assert "30 matched" in check(manifest="sites.csv")
    (tmp_path / "sites.csv").write_text("name,chr,pos\ncg00000009,1,100\n")
    with pytest.raises(InputError, match="lists none of the matrix's sites"):
        check(manifest="sites.csv")
