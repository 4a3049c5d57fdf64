"""One method's analysis: complete the study, form each data set's trait, and fit its models."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from zlib import crc32

import numpy as np
import pandas as pd

from ewasmi.cohort.kinship import relationships, unrelated
from ewasmi.cohort.pedigree import Pedigree, read_pedigree
from ewasmi.config.longitudinal import COMPLETE, LongitudinalConfig
from ewasmi.errors import InputError
from ewasmi.imputation.linear import draw_linear
from ewasmi.imputation.propensity import draw_propensity
from ewasmi.longitudinal.design import independent_columns
from ewasmi.longitudinal.family import impute_family
from ewasmi.longitudinal.stepwise import impute_stepwise
from ewasmi.longitudinal.study import PERSONAL, Completed, Study, prepare
from ewasmi.longitudinal.treatment import untreated_pressure
from ewasmi.longitudinal.visits import read_visits
from ewasmi.stats.variance_components import Families, PolygenicModel

FEWEST_PEOPLE = 10
MOST_IMPUTED_ROWS = 20_000_000
# The `family` method factorises each family's covariance some hundreds of times.
MOST_RELATIVES = 4_000


@dataclass(frozen=True)
class Inputs:
    """A study and its pedigree."""

    study: Study
    pedigree: Pedigree | None

    def families(self, people: np.ndarray | slice = slice(None)) -> Sequence[Families]:
        """The relationships among some of the study's people; without a pedigree there are none."""
        keys = self.study.keys[people]
        if self.pedigree is None:
            return [unrelated(np.arange(len(keys)))]
        return relationships(self.pedigree, self.pedigree.keys.get_indexer(keys))

    def notes(self) -> dict[str, tuple[str, ...] | int]:
        """Return each assumption made, with the ids that it concerns, or their number if not in the study."""
        notes: dict[str, tuple[str, ...] | int] = dict(self.study.notes)
        if self.pedigree is not None:
            absent = self.study.keys.difference(self.pedigree.keys)
            notes["People not in the pedigree, taken as unrelated"] = tuple(absent)
            notes["Parents without a row, taken as founders"] = self.pedigree.unlisted
        return {phrase: people for phrase, people in notes.items() if people}


@dataclass(frozen=True)
class MethodResult:
    """What one method gives. The column `imputation` counts its data sets from 1."""

    imputed: pd.DataFrame
    """One row a visit."""
    traits: pd.DataFrame
    """One row a person with a visit in the age window."""
    coefficients: pd.DataFrame
    """One row a term of the trait model: `estimate`, `se` and `df`."""
    components: pd.DataFrame
    """The fields of `Heritability`; no rows without a pedigree."""
    notes: pd.DataFrame
    """One row a fallback taken, in the column `note`."""


def load(config: LongitudinalConfig, method: str | None = None) -> Inputs:
    """Read and check what a method analyses."""
    pedigree = read_pedigree(config.pedigree, config.pedigree_columns) if config.pedigree else None
    path = config.complete_visits if method == COMPLETE and config.complete_visits else config.visits
    study = prepare(read_visits(path, config, pedigree), config, str(path))
    if pedigree is not None:
        pedigree.locate(study.keys, str(path))
    if len(study.visits) * config.imputations > MOST_IMPUTED_ROWS:
        raise InputError(
            f"{config.imputations} imputations of {len(study.visits):,} visits pass the limit of "
            f"{MOST_IMPUTED_ROWS:,} rows. Lower `imputations`."
        )
    pressures = study.visits["sbp"][people_in_window(study, config)].dropna()
    if pressures.nunique() == 1:
        raise InputError(
            f"{path}: every pressure within `age_window` is {pressures.iloc[0]:g}, so there is nothing to "
            "analyse. Check the column, or name the right one as `columns: {sbp: NAME}`."
        )
    return Inputs(study, pedigree)


def imputable_families(inputs: Inputs) -> Sequence[Families]:
    """The study's families, unless one is too large for the `family` method."""
    families = inputs.families()
    largest = max(group.members.shape[1] for group in families)
    if largest > MOST_RELATIVES:
        raise InputError(
            f"methods: one family has {largest:,} people with readings, and the limit for `family` is "
            f"{MOST_RELATIVES:,}. Remove that method, or split the pedigree."
        )
    return families


def people_in_window(
    study: Study, config: LongitudinalConfig, usable: np.ndarray | bool = True
) -> np.ndarray:
    """Return a (visits,) mask of the usable visits in `age_window`. Stop if too few people have one."""
    age = study.visits["age"]
    counted = age.between(*config.age_window).to_numpy() & usable
    people = study.visits["person"][counted].nunique()
    if people < FEWEST_PEOPLE:
        raise InputError(
            f"age_window: only {people} people have a usable visit between {config.age_window[0]:g} and "
            f"{config.age_window[1]:g}, and {FEWEST_PEOPLE} are needed. The study's ages run from "
            f"{age.min():g} to {age.max():g}; widen the window."
        )
    return counted


def _delete(inputs: Inputs, imputations: int, rng: np.random.Generator) -> Completed:
    """Case-wise deletion drops the incomplete visits, not the people."""
    values = inputs.study.visits[["sbp", "treated"]].to_numpy()
    sbp, treated = np.where(np.isnan(values).any(axis=1), np.nan, values.T)
    return Completed(sbp[None], treated[None])


METHODS: dict[str, Callable[[Inputs, int, np.random.Generator], Completed]] = {
    COMPLETE: _delete,
    "casewise": _delete,
    "propensity": lambda inputs, count, rng: impute_stepwise(inputs.study, draw_propensity, count, rng),
    "regression": lambda inputs, count, rng: impute_stepwise(inputs.study, draw_linear, count, rng),
    "family": lambda inputs, count, rng: impute_family(inputs.study, imputable_families(inputs), count, rng),
}


def analyse_method(inputs: Inputs, method: str, config: LongitudinalConfig) -> MethodResult:
    """Run one method. Its random stream does not depend on which others are run."""
    rng = np.random.default_rng([config.seed, crc32(method.encode())])
    completed = METHODS[method](inputs, config.imputations, rng)
    kept = ~np.isnan(completed.sbp[0])
    counted = people_in_window(inputs.study, config, kept)[kept]
    visits = inputs.study.visits[kept]
    names = list(visits.columns.intersection(PERSONAL))
    window = visits[counted].groupby("person")
    people = window[names].first().assign(visits=window.size(), bmi=window["bmi"].mean())
    terms, design = _trait_design(people)
    inverse = np.linalg.pinv(design)
    df = len(design) - len(terms)
    model = PolygenicModel(inputs.families(people.index.to_numpy())) if inputs.pedigree else None

    age, sex = visits["age"].to_numpy(), pd.factorize(visits["sex"])[0]
    flags = {f"{name}_imputed": visits[name].isna() for name in ("sbp", "treated")}
    imputed, traits, coefficients, components = [], [], [], []
    for sbp, treated in zip(completed.sbp[:, kept], completed.treated[:, kept], strict=True):
        adjusted = untreated_pressure(sbp, treated, age, sex) if config.adjust_treated else sbp
        data = visits[[*names, "visit", "age", "bmi"]].assign(
            treated=treated.astype(int), sbp=sbp, sbp_adjusted=adjusted, **flags
        )
        trait = data["sbp_adjusted"][counted].groupby(visits["person"]).mean().to_numpy()
        estimate = inverse @ trait
        residual = trait - design @ estimate
        if np.abs(residual).max() < 1e-9 * np.abs(trait).max():
            raise InputError("Sex and BMI give everyone's mean pressure exactly. Check the column `sbp`.")
        se = np.sqrt((inverse**2).sum(axis=1) * (residual @ residual) / df)
        imputed.append(data)
        traits.append(people.assign(sbp=trait, residual=residual))
        coefficients.append(pd.DataFrame({"term": terms, "estimate": estimate, "se": se, "df": df}))
        fits = [asdict(model.fit(residual, design[:, :1], config.likelihood))] if model else []
        components.append(pd.DataFrame(fits))
    notes = pd.DataFrame({"note": completed.notes}, dtype=str)
    return MethodResult(
        _numbered(imputed), _numbered(traits), _numbered(coefficients), _numbered(components), notes
    )


def _trait_design(people: pd.DataFrame) -> tuple[list[str], np.ndarray]:
    """Return the terms' names and the (people, terms) design, to regress mean pressure on sex and BMI."""
    level = people["sex"].max()
    columns = {"intercept": 1.0, f"sex_{level}": people["sex"] == level, "bmi": people["bmi"]}
    design = pd.DataFrame(columns).astype(float)
    design = design.iloc[:, independent_columns(design.to_numpy())]
    return list(design.columns), design.to_numpy()


def stack(tables: Mapping, name: str) -> pd.DataFrame:
    """Tables one under another, with their keys in a first column called `name`."""
    return pd.concat(tables, names=[name]).reset_index(name).reset_index(drop=True)


def _numbered(tables: list[pd.DataFrame]) -> pd.DataFrame:
    return stack(dict(enumerate(tables, 1)), "imputation")
