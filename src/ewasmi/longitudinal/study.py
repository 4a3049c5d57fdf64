"""From recorded visits to a study: who is in it, which gaps are imputed, and the filled covariates."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ewasmi.config.longitudinal import LongitudinalConfig
from ewasmi.errors import InputError, suggestion

MEASURES = ["age", "sbp", "treated", "bmi", "height", "weight"]
PERSONAL = ["family", "id", "cohort", "sex"]
AGE_CORRECTION = 3


@dataclass(frozen=True)
class Study:
    """The visits from each person's entry to their last recorded pressure."""

    visits: pd.DataFrame
    """Sorted by `key`, then `visit`. `person` counts the keys from 0.
    Beside them: `id`, `cohort`, `sex`, `age`, `bmi`, and `sbp` and `treated`, which alone have gaps."""
    notes: dict[str, tuple[str, ...]]
    """The people of whom something was assumed, under a phrase that says what."""
    left_out: dict[str, tuple[str, ...]]
    """The ids that are not analysed, under the reason."""

    @property
    def keys(self) -> pd.Index:
        """Each person's key, in the order of `person`."""
        return pd.Index(self.visits["key"].unique(), dtype=object)

    def column(self, name: str) -> np.ndarray:
        """A writable copy of one column."""
        return self.visits[name].to_numpy(copy=True)

    def missingness(self) -> pd.DataFrame:
        """For each cohort and visit: the readings, the gaps, and the people who had dropped out."""
        visits = self.visits.assign(
            recorded=self.visits["sbp"].notna(),
            sbp_gaps=self.visits["sbp"].isna(),
            treated_gaps=self.visits["treated"].isna(),
            last=~self.visits["key"].duplicated(keep="last"),
        )
        table = visits.groupby(["cohort", "visit"])[["recorded", "sbp_gaps", "treated_gaps", "last"]].sum()
        last = table.pop("last")
        return table.assign(dropped_out=last.groupby("cohort").cumsum() - last).reset_index()


@dataclass(frozen=True)
class Completed:
    """The data sets that one method makes of a study. A visit that it deletes is NaN."""

    sbp: np.ndarray
    """(data sets, visits)"""
    treated: np.ndarray
    """(data sets, visits)"""
    notes: tuple[str, ...] = ()


def prepare(records: pd.DataFrame, config: LongitudinalConfig, source: str) -> Study:
    """Select the people, add their skipped visits, and fill age and BMI by fixed rules.

    Parameters
    ----------
    records
        As `visits.parse_visits` returns them.
    """
    notes: dict[str, tuple[str, ...]] = {}
    records, left_out = _eligible(records, config.min_visits, source)
    visits = _follow_up(records, _calendar(records, config, source))
    visits["person"] = pd.factorize(visits["key"])[0]
    sized = visits["bmi"].notna() | (visits["height"].notna() & visits["weight"].notna())
    for name, rows in {"an age": visits["age"].isna(), "a BMI": ~sized}.items():
        notes[f"People with {name} filled by rule"] = _ids(visits[rows])
    visits["age"] = _fill_ages(visits)
    visits["bmi"] = _fill_bmi(visits, notes)
    if visits["bmi"].isna().any():
        raise InputError(
            f"{source}: nobody has both a height and a weight. Fill them in, or give a bmi column."
        )
    visits = visits.drop(columns=["height", "weight", "years"])
    return Study(visits, {phrase: ids for phrase, ids in notes.items() if ids}, left_out)


def _ids(rows: pd.DataFrame) -> tuple[str, ...]:
    """The id of each person who has one of these rows."""
    return tuple(map(str, rows.drop_duplicates("key")["id"]))


def _eligible(
    records: pd.DataFrame, min_visits: int, source: str
) -> tuple[pd.DataFrame, dict[str, tuple[str, ...]]]:
    """The records of those who can be analysed, and the others' ids under each reason."""
    counts = records.groupby("key")[[*MEASURES, "sex"]].transform("count")
    has_size = (counts["bmi"] > 0) | ((counts["weight"] > 0) & (records["height"].count() > 0))
    reasons = {
        f"fewer than {min_visits} recorded pressures (min_visits)": counts["sbp"] < min_visits,
        "no age at any visit": counts["age"] == 0,
        "no sex": counts["sex"] == 0,
        "no BMI, and none that height and weight can give": ~has_size,
    }
    kept, left_out = pd.Series(True, records.index), {}
    for reason, applies in reasons.items():
        if people := _ids(records.loc[kept & applies]):
            left_out[reason] = people
        kept &= ~applies
    if not kept.any():
        causes = "; ".join(f"{len(people):,} have {reason}" for reason, people in left_out.items())
        raise InputError(f"{source}: nobody is left to analyse: {causes}.")
    if records.loc[kept, "treated"].isna().all():
        raise InputError(
            f"{source}: treatment is never recorded. If nobody was treated, fill the column with 0."
        )
    return records[kept], left_out


def _calendar(records: pd.DataFrame, config: LongitudinalConfig, source: str) -> pd.DataFrame:
    """Each cohort's visits at which anyone's pressure was taken, and their time in years."""
    cohorts = sorted(records["cohort"].unique())
    schedules = (
        config.schedule if isinstance(config.schedule, dict) else dict.fromkeys(cohorts, config.schedule)
    )
    for name in schedules.keys() - set(cohorts):
        raise InputError(f"schedule: {source} has no cohort {name!r}. {suggestion(name, cohorts)}")
    calendars = []
    for cohort, rows in records.groupby("cohort"):
        numbers = np.unique(rows.loc[rows["sbp"].notna(), "visit"])
        gaps = rows.pivot(index="key", columns="visit", values="age")[numbers].diff(axis=1).median()
        if steps := schedules.get(str(cohort)):
            elapsed = numbers - min(numbers[0], 1)
            listed = np.minimum(elapsed, len(steps))
            years = np.cumsum([0, *steps])[listed] + (elapsed - listed) * steps[-1]
            planned = pd.Series(years, numbers).diff()
            for visit in numbers[(gaps - planned).abs() > 1 + np.fmin(gaps, planned) / 2]:
                raise InputError(
                    f"schedule: it puts {planned[visit]:g} years before visit {visit} of cohort {cohort!r}, "
                    f"but the ages in {source} rise by {gaps[visit]:g}. Correct or remove it."
                )
        elif len(numbers) > 1 and gaps.isna().all():
            raise InputError(
                f"{source}: nobody in cohort {cohort!r} has an age at two successive visits. "
                "Give the years between visits in the config, as in `schedule: [8, 4]`."
            )
        else:
            years = gaps.ffill().bfill().fillna(0).cumsum().to_numpy()
        calendars.append(pd.DataFrame({"cohort": cohort, "visit": numbers, "years": years}))
    return pd.concat(calendars)


def _follow_up(records: pd.DataFrame, calendar: pd.DataFrame) -> pd.DataFrame:
    """One row for every visit held between a person's first record and last pressure."""
    personal = list(records.columns.intersection(PERSONAL))
    people = records.groupby("key")[personal].first()
    people["entry"] = records.dropna(subset=MEASURES, how="all").groupby("key")["visit"].min()
    people["exit"] = records.dropna(subset="sbp").groupby("key")["visit"].max()
    grid = people.reset_index().merge(calendar, on="cohort")
    rows = grid.merge(records[["key", "visit", *MEASURES]], on=["key", "visit"], how="outer", sort=True)
    inside = rows["visit"].between(rows.pop("entry"), rows.pop("exit"))
    # Someone measured only outside those visits would have nothing to carry, so they borrow from there.
    key = rows["key"]
    rows["years"] = rows["years"].fillna(rows["years"].groupby(key).ffill()).fillna(rows["years"].min())
    for name in ("bmi", "height", "weight", "age"):
        shift = rows["years"] if name == "age" else 0
        lacking = rows[name].where(inside).groupby(key).transform("count") == 0
        rows[name] = rows[name].mask(lacking, (rows[name] - shift).groupby(key).transform("first") + shift)
    return rows[inside].reset_index(drop=True)


def _fill_ages(visits: pd.DataFrame) -> np.ndarray:
    """Return the (visits,) ages, with each missing one as the previous age plus the scheduled years.

    If that reaches the next recorded age, it is three years less than that age. If this in turn reaches the
    previous age, the midpoint of the two keeps the visits in order.
    """
    age, years = visits["age"].to_numpy(copy=True), visits["years"].to_numpy()
    person = visits["person"]
    following = visits["age"].groupby(person).bfill().to_numpy()
    before_any = visits["age"].groupby(person).ffill().isna().to_numpy()
    age[before_any] = ((visits["age"] - years).groupby(person).bfill() + years)[before_any]
    for row in np.flatnonzero(np.isnan(age)):
        age[row] = age[row - 1] + years[row] - years[row - 1]
        if age[row] >= following[row]:
            corrected = following[row] - AGE_CORRECTION
            age[row] = corrected if corrected > age[row - 1] else (age[row - 1] + following[row]) / 2
    return age


def _carried(values: pd.Series, person: pd.Series) -> pd.Series:
    """The most recent value, or the first one for the visits before it."""
    return values.groupby(person).ffill().groupby(person).bfill()


def _fill_bmi(visits: pd.DataFrame, notes: dict[str, tuple[str, ...]]) -> pd.Series:
    """Return each visit's BMI, carried from other visits where it is missing, and add to `notes`."""
    person = visits["person"]
    height, weight = _carried(visits["height"], person), _carried(visits["weight"], person)
    unmeasured = height.isna() & weight.notna() & (visits["bmi"].groupby(person).transform("count") == 0)
    if unmeasured.any():
        means = pd.DataFrame({"height": height, "weight": weight}).groupby(person).mean()
        known = means.dropna()
        centred = known - known.mean()
        slope = np.linalg.lstsq(centred[["weight"]], centred["height"])[0][0]
        predicted = known["height"].mean() + slope * (means["weight"] - known["weight"].mean())
        height = height.mask(unmeasured, person.map(predicted))
        notes["People whose height was predicted from weight"] = _ids(visits[unmeasured])
    computed = weight / height**2
    # A BMI recorded at an earlier visit is more recent than a height and weight carried past it.
    recorded = visits["bmi"].fillna(computed.where(visits["height"].notna() | visits["weight"].notna()))
    return _carried(recorded, person)
