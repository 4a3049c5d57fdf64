"""Reading and checking the table of visits."""

from pathlib import Path

import numpy as np
import pandas as pd

from ewasmi.cohort.names import FAMILY_NAMES, ID_NAMES, id_keys, select_columns, within_family
from ewasmi.cohort.pedigree import Pedigree
from ewasmi.config.longitudinal import LongitudinalConfig
from ewasmi.errors import InputError, listing
from ewasmi.io.tables import numbers, read_table

COLUMNS = {
    "id": ID_NAMES,
    "visit": ("exam", "period", "wave", "visitnumber", "visitno"),
    "age": ("ageyears",),
    "sex": ("gender",),
    "sbp": ("sysbp", "systolic", "systolicbp", "sbpmmhg"),
    "treated": ("treatment", "hrx", "bpmeds"),
    "bmi": (),
    "height": (),
    "weight": (),
    "cohort": (),
    "family": FAMILY_NAMES,
}
"""Each column's role, with the other names by which it is recognised."""
REQUIRED = ("id", "visit", "age", "sex", "sbp", "treated")
MOST_VISITS = 200

# Wide enough for any living person, and narrow enough to catch a wrong unit or a code such as -9.
RANGES = {"age": (0, 125), "sbp": (40, 350), "bmi": (8, 150), "height": (0.4, 2.6), "weight": (2, 500)}
TYPICAL_BMI = (14, 47)
TO_METRIC = {"m": 1, "cm": 0.01, "in": 0.0254, "kg": 1, "lb": 0.45359237}
SEXES = {
    **dict.fromkeys(["m", "male", "man", "men"], "male"),
    **dict.fromkeys(["f", "female", "woman", "women", "w"], "female"),
    **{code: code for code in "012"},
}
TREATMENTS = {
    **dict.fromkeys(["1", "y", "yes", "true", "treated"], 1.0),
    **dict.fromkeys(["0", "n", "no", "false", "untreated", "none"], 0.0),
}


def read_visits(path: Path, config: LongitudinalConfig, pedigree: Pedigree | None) -> pd.DataFrame:
    """Read a file of visits, and return the table that `parse_visits` makes of it."""
    return parse_visits(read_table(path), str(path), config, pedigree)


def parse_visits(
    table: pd.DataFrame, source: str, config: LongitudinalConfig, pedigree: Pedigree | None
) -> pd.DataFrame:
    """Check and recode a table that has one row for each visit. Messages name a row by its index.

    Returns
    -------
    pandas.DataFrame
        A column for each role, with height in metres, weight in kilograms, and treatment as 0 or 1. The added
        column `key` holds the id in the form that is matched to the pedigree. The rows are sorted by `key`
        and `visit`.
    """
    mapped = {str(role): name for role, name in config.columns.items()}
    found = select_columns(table, COLUMNS, mapped, REQUIRED, source, "columns")
    if "bmi" not in found and not {"height", "weight"} <= found.keys():
        raise InputError(
            f"{source}: needs a column 'bmi', or both 'height' and 'weight'. "
            "Rename yours, or name it in the config as `columns: {bmi: NAME}`."
        )
    for role in ("id", "visit"):
        _refuse(found[role], found[role].isna(), source, "is empty. Fill it in, or delete the row.")
    codes = id_keys(pd.Series(config.missing))
    for role in found.keys() & {*RANGES, "sex", "treated"}:
        found[role] = found[role].mask(id_keys(found[role]).isin(codes))

    records = pd.DataFrame({role: found[role] for role in ("family", "id") if role in found})
    records["key"] = _keys(found, pedigree, source)
    records["visit"] = _visit_numbers(found["visit"], source)
    units = {"height": config.height_unit, "weight": config.weight_unit}
    for role in RANGES:
        records[role] = _measure(found[role], role, units.get(role), source) if role in found else np.nan
    _check_units(records, config, source)
    records["treated"] = _coded(found["treated"], TREATMENTS, source, "Write 1 or yes, and 0 or no.")
    records["sex"] = _coded(found["sex"], SEXES, source, "Write male and female, M and F, or 1 and 2.")
    if records["sex"].nunique() > 2:
        raise InputError(
            f"{source}, column {found['sex'].name!r}: has the values "
            f"{listing(found['sex'].dropna().unique())}. Use two, and leave an unknown sex empty."
        )
    records["cohort"] = _cohorts(found["cohort"], records["key"], source) if "cohort" in found else "all"
    records = records.sort_values(["key", "visit"])
    _check_people(records, source)
    return records.astype({"treated": float}).reset_index(drop=True)


def _refuse(column: pd.Series, wrong: pd.Series | np.ndarray, source: str, problem: str) -> None:
    """Stop at the column's first cell that the mask `wrong` marks, and name its row and its problem."""
    if wrong.any():
        row, value = next(iter(column[wrong].items()))
        cell = "the cell" if pd.isna(value) else repr(str(value))
        raise InputError(f"{source}, row {row}, column {column.name!r}: {cell} {problem}")


def _keys(found: dict[str, pd.Series], pedigree: Pedigree | None, source: str) -> pd.Series:
    """Return each row's key: its normalised id, joined to its family if ids repeat between families."""
    keys = id_keys(found["id"])
    if "family" not in found:
        if pedigree is not None and pedigree.by_family:
            raise InputError(f"{source}: the pedigree's ids repeat between families. Add a 'family' column.")
        return keys
    paired = within_family(found["family"], found["id"])
    repeats = paired[found["family"].notna()].groupby(keys).transform("nunique") > 1
    if pedigree is not None and not pedigree.by_family:
        _refuse(
            found["id"],
            repeats.reindex(keys.index, fill_value=False),
            source,
            "is in several families here, and in one in the pedigree. Make the two agree.",
        )
    if repeats.any() or (pedigree is not None and pedigree.by_family):
        _refuse(found["family"], found["family"].isna(), source, "is empty, but ids repeat. Fill it in.")
        return paired
    return keys


def _visit_numbers(column: pd.Series, source: str) -> np.ndarray:
    """Return the (rows,) visit numbers as integers, without any prefix such as "exam"."""
    digits = column.astype("string").str.replace(r"(?i)^(?:visit|exam|wave|v)[ _]?(?=\d)", "", regex=True)
    values = numbers(digits, source, "Number the visits 1, 2, 3 in order of time.")
    wrong = (values % 1 != 0) | (np.abs(values) > 1e6)
    _refuse(column, wrong, source, "is not a visit's number. Number the visits 1, 2, 3 in order of time.")
    if len(np.unique(values)) > MOST_VISITS:
        raise InputError(
            f"{source}, column {column.name!r}: has {len(np.unique(values)):,} different visits, and the "
            f"limit is {MOST_VISITS}. Give the number of the scheduled visit, not its date."
        )
    return values.astype(int)


def _measure(column: pd.Series, role: str, unit: str | None, source: str) -> np.ndarray:
    """Return the (rows,) values in metric units. Stop at one that is outside the role's range."""
    remedy = "If it is a code for missing, list it under `missing` in the config."
    values = numbers(column, source, remedy) * TO_METRIC.get(unit or "", 1)
    if unit:
        remedy += f" If the unit is not {unit}, set `{role}_unit`."
    low, high = RANGES[role]
    _refuse(column, (values < low) | (values > high), source, f"is not a possible {role}. {remedy}")
    return values


def _check_units(records: pd.DataFrame, config: LongitudinalConfig, source: str) -> None:
    """Stop if the median height and weight give an implausible BMI, as they do if a unit is wrong.

    The range check cannot catch this, since most weights in pounds are possible weights in kilograms.
    """
    if records["height"].count() and records["weight"].count():
        typical = records["weight"].median() / records["height"].median() ** 2
        if not TYPICAL_BMI[0] <= typical <= TYPICAL_BMI[1]:
            raise InputError(
                f"{source}: heights in {config.height_unit} and weights in {config.weight_unit} make the "
                f"typical BMI {typical:.0f}. Set `height_unit` and `weight_unit`, or give only a bmi column."
            )


def _coded(column: pd.Series, meanings: dict, source: str, remedy: str) -> pd.Series:
    """Return the meaning of each of the column's codes. Stop at a code that has none."""
    values = id_keys(column).map(meanings)
    _refuse(column, values.isna() & column.notna(), source, f"is not understood. {remedy}")
    return values


def _cohorts(column: pd.Series, keys: pd.Series, source: str) -> pd.Series:
    """Return each row's cohort, in one spelling. An empty cell is filled from the person's other rows."""
    spelled = column.astype("string").groupby(id_keys(column)).transform("min")
    cohorts = spelled.fillna(spelled.groupby(keys).transform("first"))
    _refuse(column, cohorts.isna(), source, "is empty at all of this person's visits. Name their cohort.")
    return cohorts


def _check_people(records: pd.DataFrame, source: str) -> None:
    """Stop at a person who has a visit twice, has more than one sex or cohort, or gets younger."""

    def refuse(wrong: pd.Series, role: str, problem: str, remedy: str) -> None:
        if wrong.any():
            rows = records[wrong & (records["key"] == records["key"][wrong].iloc[0])]
            raise InputError(
                f"{source}, rows {listing(rows.index)}: {str(rows['id'].iloc[0])!r} {problem} "
                f"({listing(rows[role].dropna().unique())}). {remedy}"
            )

    people = records.groupby("key")
    refuse(
        records.duplicated(["key", "visit"], keep=False),
        "visit",
        "has the same visit twice",
        "Keep one row a visit.",
    )
    for role in ("sex", "cohort"):
        refuse(
            people[role].transform("nunique") > 1, role, f"has more than one {role}", "Make the rows agree."
        )
    # Ages that are rounded, or given from memory, may slip back by a year.
    younger = records["age"] < people["age"].cummax() - 1
    refuse(younger, "age", "is younger than at an earlier visit", "Correct the age or the visit's number.")
