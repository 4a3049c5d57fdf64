import numpy as np
import pandas as pd
import pytest

from ewasmi.cohort.variables import parse_variable
from ewasmi.config.variables import VariableSpec
from ewasmi.errors import InputError

NAN = np.nan
AGES = "31 45 52 38 60 47"


def parse(cells, **keys):
    cells = cells.split() if isinstance(cells, str) else cells
    column = pd.Series(cells, [f"S{at}" for at in range(len(cells))], name="x")
    return parse_variable(column, VariableSpec(**keys), "pheno.csv")


@pytest.mark.parametrize(
    ("cells", "keys", "kind", "levels", "values"),
    [
        ("1.5 NA -2 -0.4", {}, "continuous", (), [1.5, NAN, -2, -0.4]),
        ("31 45 52 -9", {"missing": -9}, "continuous", (), [31, 45, 52, NAN]),
        ("31 45 99", {"valid": 99}, "continuous", (), [31, 45, 99]),
        ("60 80 95 99", {}, "continuous", (), [60, 80, 95, 99]),
        ("0 1 2", {"type": "continuous"}, "continuous", (), [0, 1, 2]),
        ("10 2 1", {"type": "ordinal"}, "ordinal", ("1", "2", "10"), [2, 1, 0]),
        ("1 0 1.0", {}, "binary", ("0", "1"), [1, 0, 1]),
        ("former Never never never current", {}, "nominal", ("never", "current", "former"), [2, 0, 0, 0, 1]),
        (
            "male male male. \uff4d\uff41\uff4c\uff45 female",
            {},
            "binary",
            ("female", "male"),
            [1, 1, 1, 1, 0],
        ),
        ("caf\u00e9 caf\u00e9 cafe\u0301 tea", {}, "binary", ("caf\u00e9", "tea"), [0, 0, 0, 1]),
        ("None some", {}, "binary", ("None", "some"), [0, 1]),
        ("Yes No", {"levels": [False, True]}, "binary", ("No", "Yes"), [1, 0]),
        ("2 0 1", {"labels": {0: "low", 1: "mid", 2: "top"}}, "nominal", ("low", "mid", "top"), [2, 0, 1]),
        ("2 0 1", {"labels": {0: "never", 1: "ever", 2: "ever"}}, "binary", ("never", "ever"), [1, 0, 1]),
        ("<script> $(x)", {}, "binary", ("$(x)", "<script>"), [1, 0]),
        (pd.Categorical(list("abc"), list("cba"), ordered=True), {}, "ordinal", tuple("cba"), [2, 1, 0]),
    ],
)
def test_types_and_levels(cells, keys, kind, levels, values):
    variable = parse(cells, **keys)
    assert (variable.kind, variable.levels) == (kind, levels)
    np.testing.assert_array_equal(variable.values, values)


@pytest.mark.parametrize(
    ("cells", "keys", "message"),
    [
        (f"{AGES} -9", {}, r"'-9' \(first in sample 'S6'\) looks like a code"),
        (f"{AGES} 999", {"type": "continuous"}, "looks like a code"),
        ("0 1 0 1 9", {}, "looks like a code"),
        ("yes no Unknown", {}, "looks like a code"),
        ("0 1 2 0 1 2", {}, "amounts or categories"),
        ("200144450018 200144450019 200144450021 200144450018", {}, "amounts or categories"),
        (f"{AGES} 50y", {}, "sample 'S6'.*'50y' is not a number"),
        ("never " * 8 + "nevr former", {}, "another spelling of 'never'"),
        ("never " * 8 + "**never** former", {}, "another spelling of 'never'"),
        ("male female M", {}, "another spelling of 'male'"),
        ("low mid top", {"type": "ordinal"}, "order .* is not known"),
        ("a b c", {"levels": ["a", "b"]}, "not among the levels"),
        ("a b", {"levels": ["a", "b", "c"]}, "nobody has the level 'c'"),
        ("a b c", {"type": "binary"}, "a binary variable has 2"),
        ("a a NA", {}, "every value is 'a'"),
        ([f"L{n}" for n in range(501)], {"type": "nominal"}, "2 to 500"),
    ],
)
def test_what_is_unclear_is_asked_about(cells, keys, message):
    with pytest.raises(InputError, match=f"pheno.csv.*{message}"):
        parse(cells, **keys)
