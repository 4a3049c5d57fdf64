import re

import pytest
import yaml
from commands import ROOT
from jsonschema import Draft202012Validator

from ewasmi.config import schema
from ewasmi.config.load import build_config, load_config
from ewasmi.config.reference import page
from ewasmi.errors import InputError

SCHEMA = ROOT / "config/schema.yaml"
BASE = "methylation: b.csv\nsamples: s.csv\nmodel: age + smoking\nexposure: smoking\n"
ALIASES = "k0: &k0 [x]\n" + "".join(f"k{at + 1}: &k{at + 1} [{f'*k{at}, ' * 9}]\n" for at in range(12))


def load(tmp_path, text):
    (tmp_path / "config.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_config(tmp_path / "config.yaml")


@pytest.mark.parametrize(
    "path", sorted(set(ROOT.glob("config/*.yaml")) - {SCHEMA}), ids=lambda path: path.name
)
def test_shipped_configs_are_valid_and_survive_the_trip_to_a_job(path):
    config = load_config(path)
    assert build_config(config.model_dump(mode="json")) == config


def test_the_reference_page_is_current():
    assert (ROOT / "docs/config.md").read_text() == page()


def test_the_schema_is_current_and_takes_what_is_shipped_but_no_unknown_key():
    assert SCHEMA.read_text() == schema.text()
    validator = Draft202012Validator(schema.schema())
    for path in set(ROOT.glob("config/*.yaml")) - {SCHEMA}:
        keys = yaml.safe_load(path.read_text())
        validator.validate(keys)
        assert not validator.is_valid(keys | {"imputatons": 5})


def test_the_templates_commented_keys_are_valid(tmp_path):
    text = re.sub(r"(?m)^# (?= *\w+:( |$))", "", (ROOT / "config/template.yaml").read_text())
    assert len(load(tmp_path, text).analyses()) == 6


def test_ids_and_levels_stay_text(tmp_path):
    more = (
        "exclude_samples: [007, 1e3, 12:30]\nvariables: {smoking: {levels: [no, yes]}}\nalpha: 1e-3\nseed:\n"
    )
    config = load(tmp_path, "\ufeff" + (BASE + more).replace("\n", "\r\n"))
    assert config.exclude_samples == ["007", "1e3", "12:30"]
    assert config.variables["smoking"].levels == ["no", "yes"]
    assert (config.alpha, config.seed, config.methylation) == (0.001, 1, tmp_path / "b.csv")


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        (BASE + "imputation: 5", "Did you mean 'imputations'"),
        (BASE + "seed: 1\nseed: 2", "line 6: 'seed' is given twice"),
        (BASE + "variables:\n\tage: {}", "line 6"),
        (BASE + "bin_size: 0", "bin_size: give auto or a whole number"),
        (BASE + "method: bins", "'random_bins'"),
        (BASE + "analysis: simulaton", "Did you mean 'simulation'"),
        (BASE + "models: {work: smoking}", "is taken"),
        (BASE + "models: {a: {methd: wu}}", "Did you mean 'method'"),
        (BASE + "strata: sex", "give each variable's levels"),
        (BASE + "title: !!python/name:os.getcwd", "line 5"),
        (BASE + "title: &a [*a]", "nested aliases"),
        (BASE + ALIASES, "nested aliases"),
        (BASE + "title: !!int x", "is not YAML"),
        ("model: age", "methylation: this key is required"),
        ("", "holds no `key: value` lines"),
        (BASE.encode("utf-16"), "not UTF-8"),
    ],
)
def test_mistakes_are_named(tmp_path, text, phrase):
    with pytest.raises(InputError, match=re.escape(phrase)):
        load(tmp_path, text)


def test_a_models_name_cannot_leave_the_output_folder(tmp_path):
    config = load(tmp_path, BASE + "models: {'../$(x)': smoking}\nstrata: {sex: ['a/b']}")
    assert list(config.analyses()) == ["_x_", "_x__sex_a_b"]
