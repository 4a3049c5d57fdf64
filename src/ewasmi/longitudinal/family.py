"""The `family` method: a gap is informed by all of a person's visits, and by their relatives'."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ewasmi.errors import InputError
from ewasmi.longitudinal.design import independent_columns, standard_design
from ewasmi.longitudinal.mixed_model import MixedModel
from ewasmi.longitudinal.study import Completed, Study
from ewasmi.stats.multinomial import fit_multinomial, probabilities
from ewasmi.stats.variance_components import Families

BURN_IN = 20
SWEEPS = 2
# A normal prior of SD 2.5 on standardised predictors (Gelman et al. 2008); the intercept's is far wider.
SLOPE_PRECISION = 1 / 2.5**2
INTERCEPT_PRECISION = 1e-3


def impute_family(
    study: Study, families: Sequence[Families], imputations: int, rng: np.random.Generator
) -> Completed:
    """Draw treatment from a logistic model, and then pressure from the mixed model.

    The fixed effects are age, its square, sex, BMI, cohort and treatment.
    """
    visits = study.visits
    groups = pd.get_dummies(visits[["sex", "cohort"]], dtype=float)
    curvature = (visits["age"] - visits["age"].mean()) ** 2
    covariates = np.column_stack([visits[["age", "bmi"]], curvature, groups])
    treated = _draw_treatment(visits, covariates, imputations, rng)

    person, recorded = study.column("person"), study.column("sbp")
    gap = np.isnan(recorded)
    sbp = np.tile(recorded, (imputations, 1))
    shares = np.array([0.5, 0.5])
    for index in range(imputations if gap.any() else 0):
        design = standard_design(np.column_stack([covariates, treated[index]]), ~gap)
        if len(independent_columns(np.column_stack([design, recorded])[~gap])) == design.shape[1]:
            raise InputError(
                "The recorded pressures do not vary once age, sex, BMI, cohort and treatment are removed, "
                "so `family` cannot impute them. Check the sbp column, and that the study has enough people."
            )
        model = MixedModel(families, person[~gap], design[~gap], recorded[~gap])
        shares = model.move(shares, SWEEPS if index else BURN_IN, rng)
        sbp[index, gap] = model.predict(shares, person[gap], design[gap], rng)
    return Completed(sbp, treated)


def _draw_treatment(
    visits: pd.DataFrame, covariates: np.ndarray, imputations: int, rng: np.random.Generator
) -> np.ndarray:
    """(imputations, visits) treatments, each from a fit to a Bayesian bootstrap of the people."""
    recorded = visits["treated"].to_numpy()
    known = ~np.isnan(recorded)
    treated = np.tile(recorded, (imputations, 1))
    if known.all() or np.ptp(recorded[known]) == 0:
        return np.nan_to_num(treated, nan=recorded[known][0])
    person = visits["person"].to_numpy()
    design = standard_design(np.column_stack([covariates, *_neighbours(visits)]), known)
    precision = np.append(INTERCEPT_PRECISION, np.full(design.shape[1] - 1, SLOPE_PRECISION))
    outcomes = np.column_stack([1 - recorded, recorded])[known]
    for values in treated:
        weights = rng.exponential(size=person.max() + 1)[person[known], None]
        fit = fit_multinomial(design[known], outcomes * weights, precision)
        chance = probabilities(design[~known], fit.coefficients)[:, 1]
        # One uniform for a run of gaps: treatment, once begun, seldom flickers from visit to visit.
        run = np.cumsum(known | (np.diff(person, prepend=-1) > 0))[~known]
        values[~known] = rng.random(run.max() + 1)[run] < chance
    return treated


def _neighbours(visits: pd.DataFrame) -> list[pd.Series]:
    """Return (visits,) predictors of treatment from a person's other visits; 0 where there is no such visit.

    They are the previous and next recorded treatments, each with its distance in age and the neighbouring
    pressure, and then the person's mean pressure and this visit's difference from it.
    """
    person, age = visits["person"], visits["age"]
    pressure = visits["sbp"] - visits["sbp"].mean()
    records = pd.DataFrame(
        {"treated": visits["treated"], "age": age.where(visits["treated"].notna()), "pressure": pressure}
    ).groupby(person)
    columns = []
    for nearest in (records.shift(1).groupby(person).ffill(), records.shift(-1).groupby(person).bfill()):
        distance = np.log1p((nearest["age"] - age).abs())
        for state in (0, 1):
            applies = (nearest["treated"] == state).astype(float)
            columns += [applies, applies * distance, applies * nearest["pressure"]]
    personal = pressure.groupby(person).transform("mean")
    return [column.fillna(0) for column in (*columns, personal, pressure - personal)]
