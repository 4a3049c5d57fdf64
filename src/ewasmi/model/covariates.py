"""Turning a cohort's variables into the model's columns, and refusing a model that cannot be fitted."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from ewasmi.cohort.cohort import Cohort, Variable
from ewasmi.errors import InputError, listing
from ewasmi.model.formula import FUNCTIONS, Factor, Term, parse
from ewasmi.stats.linalg import standardised, whitener

MOST_COLUMNS = 600
SPARE_ROWS = 10
"""The residual degrees of freedom that every model must keep."""


@dataclass(frozen=True)
class Covariates:
    """The model's variables by the part that they play."""

    fixed: np.ndarray
    """(columns, samples) the intercept and the complete confounders, centred and of about unit scale."""
    varying: tuple[Variable, ...]
    """The incomplete confounders, and last the exposure, complete or not."""
    auxiliary: tuple[Variable, ...]
    fallbacks: Counter[str]

    @property
    def terms(self) -> tuple[str, ...]:
        exposure = self.varying[-1]
        return tuple(f"{exposure.name}_{level}" for level in exposure.levels[1:]) or (exposure.name,)

    @property
    def incomplete(self) -> list[Variable]:
        return [variable for variable in self.varying if variable.missing.any()]

    @property
    def complete(self) -> np.ndarray:
        """(samples,) whether each is a complete case."""
        return ~np.any([variable.missing for variable in self.varying], axis=0)

    @property
    def width(self) -> int:
        return len(self.fixed) + sum(len(columns(variable)) for variable in self.varying)

    def predictors(self) -> np.ndarray:
        """`fixed`, and the exposure and the auxiliary variables where they are complete."""
        others = [scaled(v) for v in (self.varying[-1], *self.auxiliary) if not v.missing.any()]
        rows = np.concatenate([self.fixed, *others])
        return rows[whitener(rows @ rows.T)[1]]

    def adjusted_for(self, rows: np.ndarray) -> Covariates:
        return replace(self, fixed=np.concatenate([self.fixed, rows]))


def columns(variable: Variable) -> np.ndarray:
    """(width, samples) the values, or an indicator for each level but the first; NaN where missing."""
    if not variable.levels:
        return variable.values[None]
    return np.where(variable.missing, np.nan, variable.values == np.arange(1, len(variable.levels))[:, None])


def scaled(variable: Variable) -> np.ndarray:
    """The columns centred, and standardised unless they are indicators."""
    return _scale(columns(variable), bool(variable.levels))


def build_covariates(cohort: Cohort, model: str) -> Covariates:
    """Expand the model's terms. A confounder that is constant in these samples is dropped and counted."""
    fallbacks: Counter[str] = Counter()
    by_name = {variable.name: variable for variable in cohort.variables}
    constant = {
        v.name for v in (*cohort.variables, *cohort.auxiliary) if len(np.unique(v.values[~v.missing])) < 2
    }
    if cohort.exposure in constant:
        raise InputError(f"The exposure {cohort.exposure!r} does not vary in the samples analysed.")
    fallbacks.update(f"{name} is constant in these samples, and was left out" for name in sorted(constant))
    terms = [tuple(f for f in term if f.variable not in constant) for term in parse(model).terms]
    # Sorted, so that the order in which they are written does not change the draws.
    terms = sorted({tuple(sorted(term, key=str)) for term in terms if term}, key=lambda t: (len(t), str(t)))

    fixed, varying = {"the intercept": np.ones((1, len(cohort.ids)))}, []
    for term in terms:
        variable = by_name[term[0].variable]
        if term != (Factor(variable.name),):
            fixed[":".join(map(str, term))] = _derived(term, terms, by_name, cohort.exposure)
        elif variable.name == cohort.exposure or variable.missing.any():
            varying.append(variable)
        else:
            fixed[variable.name] = scaled(variable)
    varying.sort(key=lambda variable: variable.name == cohort.exposure)
    auxiliary = tuple(sorted((v for v in cohort.auxiliary if v.name not in constant), key=lambda v: v.name))
    covariates = Covariates(np.concatenate(list(fixed.values())), tuple(varying), auxiliary, fallbacks)
    if covariates.width > min(MOST_COLUMNS, len(cohort.ids) - 2):
        raise InputError(
            f"The model has {covariates.width} columns for {len(cohort.ids)} samples, and the limit is "
            f"{min(MOST_COLUMNS, len(cohort.ids) - 2)}. Drop terms or merge levels; a variable with a level "
            "for almost every sample may need `type: continuous`."
        )
    _check_fractions(
        [v for v in cohort.variables if (Factor(v.name),) in terms and v.name != cohort.exposure]
    )
    _check_rank(fixed | {variable.name: scaled(variable) for variable in varying})
    return covariates


def _scale(rows: np.ndarray, indicators: bool) -> np.ndarray:
    return rows - np.nanmean(rows, axis=1, keepdims=True) if indicators else standardised(rows)


def _derived(term: Term, terms: list[Term], by_name: dict[str, Variable], exposure: str) -> np.ndarray:
    """The columns of a transformation or an interaction."""
    label = ":".join(map(str, term))
    way_round = "Add it to the sample table as a column of its own" + (
        ", or use `strata` to run each group apart." if len(term) > 1 else "."
    )
    parts = []
    for factor in term:
        variable = by_name[factor.variable]
        if variable.missing.any():
            raise InputError(
                f"model: {label} is made from {variable.name}, which has missing values. The imputation "
                f"model would lack the term, and so bias it towards zero. {way_round}"
            )
        if variable.name == exposure:
            raise InputError(
                f"model: {label} is made from the exposure, which is tested as it is. {way_round}"
            )
        if variable.levels and factor != Factor(variable.name):
            raise InputError(f"model: {factor} needs numbers, and {variable.name} has categories.")
        rest = set(term) - {factor}
        if variable.levels and rest not in map(set, terms):
            raise InputError(
                f"model: {label} needs its lower terms too. Write it with * in place of the colon."
            )
        with np.errstate(all="ignore"):
            values = FUNCTIONS.get(factor.function, np.asarray)(columns(variable)) ** factor.power
        if not np.isfinite(values).all():
            worst = variable.values[~np.isfinite(values[0])][0]
            raise InputError(f"model: {factor} has no value where {variable.name} is {worst:g}. {way_round}")
        parts.append(values)
    product = reduce(lambda left, right: (left[:, None] * right).reshape(-1, right.shape[1]), parts)
    return _scale(product, all(by_name[factor.variable].levels for factor in term))


def _check_fractions(variables: list[Variable]) -> None:
    """Fractions are often rounded, which hides from the rank that they sum to one."""
    for whole in (1, 100):
        shares = [v for v in variables if not v.levels and np.nanmax(np.abs(v.values / whole - 0.5)) <= 0.55]
        if len(shares) < 2:
            continue
        table = np.array([variable.values for variable in shares]) / whole
        table = table[:, ~np.isnan(table).any(axis=0)]
        if table.shape[1] < 2 * len(shares):
            continue
        parts = np.abs(np.linalg.lstsq(table.T, np.ones(table.shape[1]))[0] - 1) < 0.25
        if parts.sum() > 1 and np.abs(table[parts].sum(axis=0) - 1).mean() < 0.01:
            names = [variable.name for variable, part in zip(shares, parts, strict=True) if part]
            raise InputError(
                f"model: the fractions {listing(names, 20)} sum to {whole}, so one of them is collinear with "
                f"the rest. Drop the largest, {names[table[parts].mean(axis=1).argmax()]!r}."
            )


def _check_rank(terms: dict[str, np.ndarray]) -> None:
    """Stop at the first column that earlier ones determine, over the rows where they are all known."""
    names = np.array([name for name, rows in terms.items() for _ in rows])
    design = np.concatenate(list(terms.values()))
    known = np.logical_and.accumulate(~np.isnan(design))
    for first in np.unique(known.sum(axis=1), return_index=True)[1][::-1]:
        last = np.flatnonzero(known.sum(axis=1) == known[first].sum())[-1] + 1
        rows = design[:last, known[first]]
        if first and rows.shape[1] < 2 * last:
            return  # Too few complete rows to tell.
        aliased = ~whitener(rows @ rows.T)[1] & (np.arange(last) >= first) & (np.ptp(rows, axis=1) > 0)
        if aliased.any():
            at = aliased.argmax()
            weights = np.linalg.lstsq(rows[:at].T, rows[at])[0]
            others = dict.fromkeys(names[1:at][np.abs(weights[1:]) > 1e-6].tolist())
            others.pop(names[at], None)
            raise InputError(
                f"model: {str(names[at])!r} is collinear with {listing(others or [names[0]], 20)}, so their "
                "effects cannot be told apart. Drop one of them, or merge levels."
            )
