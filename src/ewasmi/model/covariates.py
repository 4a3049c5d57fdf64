"""A cohort's variables as the model's columns."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ewasmi.cohort.cohort import Cohort, Variable
from ewasmi.errors import InputError
from ewasmi.model.expansion import Term, Tree
from ewasmi.model.formula import METHYLATION, ModelSpec, in_order, label_of, variables_of
from ewasmi.model.outcomes import Response, response_of
from ewasmi.model.terms import Coding, Values, code_term
from ewasmi.stats.linalg import indicators, standardised, whitener

MOST_COLUMNS = 600


@dataclass(frozen=True)
class Covariates:
    """The model's design, divided into the columns that imputation cannot change and the rest."""

    cohort: Cohort
    fixed: np.ndarray
    """(columns, samples) the intercept and the complete confounders, centred and of about unit scale."""
    codings: dict[Term, Coding]
    """How to compute the other columns: first the incomplete confounders' terms, and then the exposure's,
    whether or not it is complete."""
    tested: tuple[Term, ...]
    """The exposure's terms; none if methylation is the predictor."""
    auxiliary: tuple[Variable, ...]
    response: Response | None
    """The outcome, where methylation is the predictor."""
    fitted: tuple[Term, ...]
    """All the model's terms, without what is constant in these samples."""
    fallbacks: Counter[str]
    """A count of each departure from the plain method, by its description. Later steps add to it."""
    fixed_terms: tuple[str, ...]
    """The label of the term behind each row of `fixed`, apart from those that `adjusted_for` adds."""

    @property
    def terms(self) -> tuple[str, ...]:
        """The names of the tested columns."""
        return tuple(name for term in self.tested for name in self.codings[term].names) or (METHYLATION,)

    @property
    def exposure_columns(self) -> int:
        """How many of the last rows of `varying` are tested."""
        return len(self.terms) if self.tested else 0

    @cached_property
    def values(self) -> Values:
        return {variable.name: variable.values for variable in self.cohort.variables}

    @cached_property
    def incomplete(self) -> list[Variable]:
        """The model's variables that have missing values, sorted by name but with the exposure's last."""
        used, exposures = variables_of(list(self.codings)), variables_of(self.tested)
        gappy = (v for v in self.cohort.variables if v.name in used and v.missing.any())
        return sorted(gappy, key=lambda variable: (variable.name in exposures, variable.name))

    @property
    def complete(self) -> np.ndarray:
        """A (samples,) mask of the complete cases."""
        return ~np.isnan(self.varying).any(axis=0)

    @property
    def exposure_known(self) -> np.ndarray:
        """A (samples,) mask of those who have every variable of the exposure."""
        return ~np.isnan(self.varying[len(self.varying) - self.exposure_columns :]).any(axis=0)

    @property
    def width(self) -> int:
        """The number of columns in a site's regression."""
        return len(self.fixed) + len(self.varying) + bool(self.response)

    @cached_property
    def centres(self) -> np.ndarray:
        """The (columns, 1) means that `derive` subtracts, so that sums lose no digits; 0 for an indicator."""
        centres = [
            np.nanmean(coding.columns(self.values), axis=1) * (not coding.indicators)
            for coding in self.codings.values()
        ]
        return np.concatenate([np.empty(0), *centres])[:, None]

    @cached_property
    def varying(self) -> np.ndarray:
        """The (columns, samples) centred columns of `codings`, at the observed values; NaN where missing."""
        return self.derive(self.values)

    def derive(self, values: Values) -> np.ndarray:
        """Return the (columns, rows) centred columns of `codings`, at any (rows,) values of the variables."""
        none = np.empty((0, len(next(iter(values.values())))))
        return np.concatenate([none, *(one.columns(values) for one in self.codings.values())]) - self.centres

    def predictors(self) -> np.ndarray:
        """Return the (columns, samples) complete predictors for an imputation model, of full rank.

        They are `fixed`, and whichever columns of the exposure, the outcome and the auxiliaries have no gaps.
        """
        others = [_scale(coding.columns(self.values), coding.indicators) for coding in self.codings.values()]
        others += [standardised(self.response.predictors)] if self.response else []
        rows = np.concatenate([self.fixed, *others, *map(scaled, self.auxiliary)])
        rows = rows[~np.isnan(rows).any(axis=1)]
        return rows[whitener(rows @ rows.T)[1]]

    def tested_columns(self) -> np.ndarray:
        """Return the exposure's (columns, samples) columns, with NaN where it is missing.

        If methylation is the predictor, return the outcome's `Response.predictors` instead.
        """
        return self.response.predictors if self.response else self.varying[-self.exposure_columns :]

    def scale_of(self, variable: Variable) -> Callable[[np.ndarray], np.ndarray]:
        """Return the logarithm or root that is the model's only use of a variable, or else the identity."""
        match self._trees(variable):
            case [[("log" | "log2" | "log10" | "log1p" | "sqrt" as function, str())]]:
                return getattr(np, function)
        return np.positive

    def is_linear_in(self, variable: Variable) -> bool:
        """Return whether the variable is in one term only, which is linear on the scale of `scale_of`."""
        match self._trees(variable):
            case [[str() | ("trend" | "scale", str()) | ("I", ("/" | "*", str(), float()))]]:
                return True
        return self.scale_of(variable) is not np.positive

    def _trees(self, variable: Variable) -> list[list[Tree]]:
        """Return the factors' expression trees, for each term of `codings` that uses the variable."""
        return [
            [factor.tree for factor in term] for term in self.codings if variable.name in variables_of([term])
        ]

    def adjusted_for(self, rows: np.ndarray) -> Covariates:
        """Return the covariates with these (columns, samples) rows as further complete confounders."""
        return replace(self, fixed=np.concatenate([self.fixed, rows]))


def columns(variable: Variable) -> np.ndarray:
    """Return the (width, samples) values, or indicators of each level but the first; NaN where missing."""
    return indicators(variable.values, len(variable.levels)) if variable.levels else variable.values[None]


def scaled(variable: Variable) -> np.ndarray:
    """Return the variable's (width, samples) centred columns, standardised unless they are indicators."""
    return _scale(columns(variable), bool(variable.levels))


def build_covariates(cohort: Cohort, spec: ModelSpec) -> Covariates:
    """Expand the model's terms. A confounder that is constant in these samples is dropped and counted."""
    by_name = {variable.name: variable for variable in cohort.variables}
    response = response_of([by_name[name] for name in spec.outcome]) if spec.outcome else None
    if unseen := [variable.name for variable in cohort.variables if variable.missing.all()]:
        raise InputError(
            f"{unseen[0]!r} is missing in all the samples analysed, so they cannot be adjusted for it. Give "
            "them a model without it or, if the question was skipped, its value with `fill` under "
            "`variables`."
        )
    constant = {
        v.name for v in (*cohort.variables, *cohort.auxiliary) if len(np.unique(v.values[~v.missing])) < 2
    }
    fallbacks = Counter(f"{name} is constant in these samples, and was left out" for name in sorted(constant))

    def reduced(term: Term) -> Term:
        return tuple(factor for factor in term if not constant.issuperset(factor.variables))

    tested = tuple(term for term in spec.tested if term == reduced(term))
    if any(reduced(term) not in tested for term in spec.tested):
        raise InputError(f"The exposure {spec.exposure!r} does not vary in the samples analysed.")
    fitted = list(dict.fromkeys(filter(None, map(reduced, spec.terms))))
    terms = in_order(fitted)
    fixed, codings = {"the intercept": np.ones((1, len(cohort.ids)))}, {}
    for term in [*(term for term in terms if term not in tested), *tested]:
        coding = code_term(term, terms, by_name)
        _check_width(len(coding.names), len(cohort.ids))
        if np.any([by_name[name].missing for name in variables_of([term])], axis=0).all():
            raise InputError(f"model: no sample has all the variables of {label_of(term)}. Drop that term.")
        if term in tested or any(by_name[name].missing.any() for name in variables_of([term])):
            codings[term] = coding
        else:
            block = coding.columns({name: variable.values for name, variable in by_name.items()})
            fixed[label_of(term)] = _scale(block, coding.indicators)
    auxiliary = tuple(sorted((v for v in cohort.auxiliary if v.name not in constant), key=lambda v: v.name))
    rows = np.concatenate(list(fixed.values()))
    names = tuple(name for name, block in fixed.items() for _ in block)
    covariates = Covariates(
        cohort, rows, codings, tested, auxiliary, response, tuple(fitted), fallbacks, names
    )
    _check_width(covariates.width, len(cohort.ids))
    return covariates


def _check_width(width: int, samples: int) -> None:
    if width > (most := min(MOST_COLUMNS, samples - 2)):
        raise InputError(
            f"The model has at least {width} columns for {samples} samples, and the limit is {most}. Drop "
            "terms or merge levels; a variable with a level for almost every sample may need "
            "`type: continuous`."
        )


def _scale(rows: np.ndarray, indicators: bool) -> np.ndarray:
    return rows - np.nanmean(rows, axis=1, keepdims=True) if indicators else standardised(rows)
