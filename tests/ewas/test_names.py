import pandas as pd
import pytest

from ewasmi.cohort.matching import match_samples
from ewasmi.cohort.names import find_column, find_level
from ewasmi.cohort.variables import find_spec
from ewasmi.config.variables import VariableSpec
from ewasmi.errors import InputError


@pytest.mark.parametrize(
    ("levels", "wanted", "place"),
    [
        (["Female", "Male"], "male", 1),
        (["No", "Yes"], True, 1),
        (["true", "false"], False, 1),
        (["No", "Yes"], "True", 1),
        (["1", "2"], 2.0, 1),
        (["ex smoker", "never"], " Ex  smoker", 0),
    ],
)
def test_a_level_is_found_however_it_is_typed(levels, wanted, place):
    assert find_level(levels, wanted, "strata") == place


def test_a_name_that_is_absent_or_unclear_stops():
    with pytest.raises(InputError, match=r"strata: 'sex' has no level 'mael'. Did you mean 'male'"):
        find_level(["female", "male"], "mael", "strata: 'sex'")
    with pytest.raises(InputError, match="continuous"):
        find_level([], "male", "strata: 'age'")
    with pytest.raises(InputError, match="could be any of 'Age', 'AGE'"):
        find_column(["Age", "AGE"], "age", "pheno.csv")


def test_a_key_finds_its_column_as_a_name_in_the_formula_does():
    table = pd.DataFrame({"id": ["a", "b"], "body.mass": "1", "CD4+": "1", "CD4-": "2"})
    matched, spec = match_samples({"pheno": table}, ["a", "b"], "auto"), VariableSpec(missing=[0])
    assert find_spec(matched, "body_mass", {"Body mass": spec}) is spec
    assert find_spec(matched, "CD4-", {"CD4+": spec}) is None
    with pytest.raises(InputError, match="both declare"):
        find_spec(matched, "body_mass", {"Body mass": spec, "body_mass": spec})
