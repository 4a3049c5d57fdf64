"""A generated family study like Framingham's, with two cohorts, treatment and missed visits."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from ewasmi.io.files import atomic
from ewasmi.io.results import write_table

YEARS = {"original": np.arange(0, 41, 2), "offspring": np.array([0, 8, 12, 16, 20])}
ENTRY_AGES = {"original": (29, 50), "offspring": (20, 46)}
POLYGENIC_SD, PERSONAL_SD, VISIT_SD = 10, 5, 10
TREATMENT_EFFECT = -12

CONFIG = """\
# A generated family study: none of these people exist.
analysis: longitudinal
visits: visits.csv
pedigree: pedigree.csv
complete_visits: complete_visits.csv  # the same visits before any went missing
schedule: {original: 2, offspring: [8, 4]}
methods: [casewise, propensity, regression, family]
min_visits: 3
age_window: [35, 50]
imputations: 10
seed: 1
output: results
"""


@dataclass(frozen=True)
class Example:
    """The three tables of a generated study."""

    pedigree: pd.DataFrame
    visits: pd.DataFrame
    complete_visits: pd.DataFrame


def write_example(folder: Path, seed: int = 1) -> Path:
    """Write a study of about 2,700 people, and return the path of its config."""
    write_tables(simulate(np.random.default_rng(seed)), folder)
    with atomic(folder / "config.yaml") as temporary:
        temporary.write_text(CONFIG, encoding="utf-8")
    return folder / "config.yaml"


def write_tables(example: Example, folder: Path) -> None:
    """Write each table as a CSV file that is named after its field."""
    for name, table in vars(example).items():
        write_table(table, folder / f"{name}.csv", ",")


def simulate(
    rng: np.random.Generator, families: int = 320, informative: float = 0, slope_sd: float = 0
) -> Example:
    """Generate a study in which each family has its own rate of missed visits.

    Parameters
    ----------
    informative
        What each SD of a visit's own blood pressure adds to the log-odds of missing that visit. Unless it is
        0, the pressures are missing not at random.
    slope_sd
        The SD between people of the yearly rise in pressure, which no imputation method models.
    """
    people = _people(rng, families)
    absence = rng.normal(-1.2, 1.5, families)
    cohorts = [_visits(rng, group, str(name), slope_sd) for name, group in people.groupby("cohort")]
    complete = pd.concat(cohorts).sort_values(["id", "visit"], ignore_index=True)

    pressure = (complete["sbp"] - complete["sbp"].mean()) / complete["sbp"].std()
    chance = expit(absence[complete["family"] - 1] + informative * pressure)
    later = complete["visit"] > 1
    missed = later & (rng.random(len(complete)) < chance)
    leaves = later & (rng.random(len(complete)) < expit((complete["age"] - 95) / 10))
    visits = complete.astype({"age": "Int64", "treated": "Int64"})
    visits.loc[missed, ["age", "weight", "sbp", "treated"]] = np.nan
    visits.loc[rng.random(len(visits)) < 0.02, "treated"] = np.nan
    visits.loc[missed | (rng.random(len(visits)) < 0.2), "height"] = np.nan
    # Half of the missed visits have an empty row, and half have none.
    absent = leaves.groupby(complete["id"]).cummax() | (missed & (rng.random(len(visits)) < 0.5))
    return Example(people[["family", "id", "father", "mother"]], visits[~absent], complete)


def _people(rng: np.random.Generator, families: int) -> pd.DataFrame:
    """Return the pedigree, with each person's sex, cohort and standardised polygenic value (`genes`).

    Siblings and their spouses form the original cohort. Their children, and those children's spouses, form
    the offspring cohort. The siblings' parents are in neither.
    """
    rows: list[tuple] = []
    genes = [0.0]

    def add(family: int, cohort: str | None, male: bool, father: int = 0, mother: int = 0) -> int:
        """Add a person, and return their id. A parent of 0 is unknown."""
        # Half the variance comes from the parents and half from segregation; nobody is inbred.
        genes.append((genes[father] + genes[mother]) / 2 + rng.normal() * (0.5**0.5 if father else 1))
        rows.append((family, len(rows) + 1, father, mother, "male" if male else "female", cohort, genes[-1]))
        return len(rows)

    for family in range(1, families + 1):
        founders = add(family, None, True), add(family, None, False)
        for male in rng.random(rng.integers(1, 4)) < 0.5:
            couple = add(family, "original", bool(male), *founders), add(family, "original", not male)
            for son in rng.random(rng.poisson(1.7)) < 0.5:
                add(family, "offspring", bool(son), *(couple if male else couple[::-1]))
                if rng.random() < 0.3:
                    add(family, "offspring", not son)
    return pd.DataFrame(rows, columns=["family", "id", "father", "mother", "sex", "cohort", "genes"])


def _visits(rng: np.random.Generator, people: pd.DataFrame, cohort: str, slope_sd: float) -> pd.DataFrame:
    """Return a row for every scheduled visit of each person in one cohort, with no value missing."""
    years = YEARS[cohort]
    each, every = (len(people), 1), (len(people), len(years))
    male = (people[["sex"]] == "male").to_numpy()
    age = rng.integers(*ENTRY_AGES[cohort], each) + years
    height = rng.normal(162 + 13 * male, 6.5)
    bmi = 26 * rng.lognormal(0, 0.13, each) + 0.05 * (age - 40) + rng.normal(0, 0.7, every)
    sbp = 122 + 4 * male + (bmi - 26) + rng.normal(0.6, slope_sd, each) * (age - 40)
    sbp += POLYGENIC_SD * people[["genes"]].to_numpy() + rng.normal(0, PERSONAL_SD, each)
    sbp += rng.normal(0, VISIT_SD, every)
    treated = np.zeros(every, int)
    for visit in range(1, len(years)):
        chance = np.where(treated[:, visit - 1], 0.93, expit((sbp[:, visit - 1] - 162) / 7))
        treated[:, visit] = rng.random(len(people)) < chance
        sbp[:, visit] += TREATMENT_EFFECT * treated[:, visit]
    measures = {
        "visit": np.arange(1, len(years) + 1),
        "age": age,
        "height": height.round(),
        "weight": (bmi * (height / 100) ** 2).round(1),
        "sbp": sbp.round().clip(min=60),
        "treated": treated,
    }
    rows = people.loc[people.index.repeat(len(years)), ["family", "id", "cohort", "sex"]]
    return rows.assign(**{name: np.broadcast_to(values, every).ravel() for name, values in measures.items()})
