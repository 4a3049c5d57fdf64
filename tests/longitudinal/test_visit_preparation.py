"""Reading visits, the paper's rules for filling them, and Levy's adjustment."""

import numpy as np
import pandas as pd
import pytest

from ewasmi import InputError
from ewasmi.config.base import validate
from ewasmi.config.longitudinal import LongitudinalConfig
from ewasmi.longitudinal.study import prepare
from ewasmi.longitudinal.treatment import adjust_residuals, untreated_pressure
from ewasmi.longitudinal.visits import read_visits

HEADER = "id,visit,age,sex,sbp,treated,bmi\n"
REGULAR = HEADER + "".join(
    f"{person},{visit},{38 + 2 * visit},M,120,0,25\n" for person in "ab" for visit in range(1, 7)
)


@pytest.fixture
def study(tmp_path):
    def make(text, **keys):
        (tmp_path / "visits.csv").write_text(text)
        config = validate(LongitudinalConfig, {"visits": "visits.csv", **keys}, "config", tmp_path)
        return prepare(read_visits(config.visits, config, None), config, "visits.csv")

    return make


def person(study, key="z"):
    return study.visits[study.visits["key"] == key]


def test_gaps_are_kept_and_drop_out_is_not(study):
    rows = "z,1,30,F,110,0,20\nz,2,,,,,\nz,4,36,F,115,,22\nz,5,38,F,118,1,\nz,6,40,F,,1,23\n"
    made = study(REGULAR + rows + "y,1,30,F,110,0,20\ny,2,32,F,110,0,20\ny,3,34,F,,0,20\n")
    assert list(made.keys) == ["a", "b", "z"]
    assert list(made.left_out) == ["fewer than 3 recorded pressures (min_visits)"]
    z = person(made)
    np.testing.assert_array_equal(z["sbp"], [110, np.nan, np.nan, 115, 118])
    assert list(z["age"]) == [30, 32, 34, 36, 38]
    assert list(z["bmi"]) == [20, 20, 20, 22, 22]
    counts = made.missingness()
    assert list(counts["sbp_gaps"]) == [0, 1, 1, 0, 0, 0]
    assert list(counts["dropped_out"]) == [0, 0, 0, 0, 0, 1]


@pytest.mark.parametrize(
    ("ages", "filled"),
    [
        ([30, "", 42, "", 50], [30, 38, 42, 46, 50]),
        ([30, 38, 42, "", 46], [30, 38, 42, 43, 46]),
        ([30, 38, 42, "", 44], [30, 38, 42, 43, 44]),
        (["", 38, 42, 46, ""], [30, 38, 42, 46, 50]),
    ],
)
@pytest.mark.parametrize("schedule", [[8, 4], None])
def test_ages_follow_the_offspring_schedule_with_the_correction(study, ages, filled, schedule):
    people = {"a": [20, 28, 32, 36, 40], "b": [21, 29, 33, 37, 41], "z": ages}
    rows = [f"{key},{at},{age},M,120,0,25\n" for key in people for at, age in enumerate(people[key], 1)]
    assert list(person(study(HEADER + "".join(rows), schedule=schedule))["age"]) == filled


def test_size_is_carried_and_an_absent_height_is_regressed_on_weight(study):
    rows = [
        "a,1,40,M,120,0,160,60",
        "b,1,40,M,120,0,180,80",
        "y,1,40,M,120,0,170,70\ny,2,42,M,120,0,,\ny,3,44,M,120,0,,70",
        "z,1,40,M,120,0,,75",
    ]
    made = study("id,visit,age,sex,sbp,treated,height,weight\n" + "\n".join(rows), min_visits=1)
    np.testing.assert_allclose(person(made, "y")["bmi"], [70 / 1.7**2] * 3)
    np.testing.assert_allclose(person(made)["bmi"], [75 / 1.75**2])


def test_other_spellings_give_the_same_study(study):
    clean = study(
        HEADER + "7,1,40,male,120.5,0,25\n7,2,42,male,,1,26\n7,3,44,male,130,,26\n7,4,46,male,131,1,26\n"
    )
    typed = study(
        "Subject ID;Exam;AGE;Gender;Pressure;HRX;BMI\n"
        "7;Visit 3;44;m;130;-9;26\n7;V1;40;M;120,5;No;25\n7;2;42;;-9,0;YES;26\n7;4;46;Male;131;y;-9\n",
        columns={"sbp": "pressure"},
        missing=-9,
    )
    pd.testing.assert_frame_equal(clean.visits, typed.visits)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("z,1,40,M,-9,0,25", "row 14, column 'sbp': '-9' is not a possible sbp.*`missing`"),
        ("z,1,40,M,120/80,0,25", "row 14, column 'sbp': '120/80' is not a number"),
        ("z,1,40,M,120,2,25", "row 14, column 'treated': '2' is not understood"),
        ("z,1.5,40,M,120,0,25", "not a visit's number"),
        (",1,40,M,120,0,25", "row 14, column 'id': the cell is empty"),
        ("a,1,40,M,125,0,25", "'a' has the same visit twice"),
        ("a,7,52,F,120,0,25", "'a' has more than one sex .'male', 'female'"),
        ("a,7,30,M,120,0,25", "'a' is younger than at an earlier visit"),
    ],
)
def test_faulty_rows_are_named(study, row, message):
    with pytest.raises(InputError, match=message):
        study(REGULAR + row)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"schedule": [8, 4]}, "puts 8 years before visit 2.*rise by 2"),
        ({"schedule": {"first": 2}}, "no cohort 'first'"),
        ({"columns": {"sbp": "sbq"}}, "Did you mean 'sbp'"),
        ({"min_visits": 7}, "nobody is left"),
        ({"age_window": [50, 35]}, "lower age first"),
    ],
)
def test_settings_that_contradict_the_data(study, keys, message):
    with pytest.raises(InputError, match=message):
        study(REGULAR, **keys)


def test_pounds_and_inches_must_be_declared(study):
    text = "id,visit,age,sex,sbp,treated,height,weight\nz,1,40,M,120,0,70,170\n"
    for keys in ({}, {"height_unit": "in"}, {"weight_unit": "lb"}):
        with pytest.raises(InputError, match="weight_unit"):
            study(text, min_visits=1, **keys)
    made = study(text, min_visits=1, height_unit="in", weight_unit="lb")
    assert made.visits["bmi"][0] == pytest.approx(703.07 * 170 / 70**2, rel=1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_levy_matches_its_definition(seed):
    rng = np.random.default_rng(seed)
    residuals, treated = rng.normal(size=300), rng.random(300) < seed / 4
    expected, above = residuals.copy(), []
    for row in np.argsort(-residuals):
        if treated[row]:
            expected[row] = (residuals[row] + sum(above)) / (len(above) + 1)
        above.append(expected[row])
    np.testing.assert_allclose(adjust_residuals(residuals, treated), expected)


def test_levy_only_raises_the_treated_and_ignores_the_order_of_ties():
    rng = np.random.default_rng(1)
    columns = [rng.integers(*bounds, 500).astype(float) for bounds in [(120, 130), (0, 2), (40, 45), (0, 2)]]
    adjusted, order = untreated_pressure(*columns), rng.permutation(500)
    np.testing.assert_allclose(untreated_pressure(*(column[order] for column in columns)), adjusted[order])
    rise = adjusted - columns[0]
    assert (rise[columns[1] == 0] == 0).all()
    assert rise.min() > -1e-9
    assert rise[columns[1] == 1].mean() > 1
