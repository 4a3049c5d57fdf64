"""The columns of a term, for any values of its variables. Knots and centres come from the observed ones."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product

import numpy as np

from ewasmi.cohort.cohort import Variable
from ewasmi.errors import InputError
from ewasmi.model.expansion import CURVES, Factor, Term, Tree
from ewasmi.model.formula import label_of
from ewasmi.stats.linalg import indicators

type Values = Mapping[str, np.ndarray]
"""Each variable's (rows,) values, coded as those of `Variable`."""
type Columns = Callable[[Values], np.ndarray]

_FUNCTIONS: dict[tuple[str, int], Callable[..., np.ndarray]] = {
    **{(name, 1): getattr(np, name) for name in ("log", "log2", "log10", "log1p", "sqrt")},
    ("I", 1): np.positive,
    ("-", 1): np.negative,
    ("+", 2): np.add,
    ("-", 2): np.subtract,
    ("*", 2): np.multiply,
    ("/", 2): np.divide,
    ("^", 2): np.power,
}


@dataclass(frozen=True)
class Coding:
    """How one term becomes columns of the design."""

    names: tuple[str, ...]
    """Each column's name, as the results give it."""
    columns: Columns
    """A function from the variables' values to the (columns, rows) columns; NaN where a value is missing."""
    indicators: bool
    """Whether all the columns are 0/1 indicators."""


def code_term(term: Term, terms: Sequence[Term], variables: Mapping[str, Variable]) -> Coding:
    """Return the coding of one of the model's `terms`, as R's `model.matrix` would make it.

    A categorical factor loses its first level only if the term without that factor is also in the model.
    """
    margins = [set(), *map(set, terms)]
    parts = [_code_factor(factor, variables, set(term) - {factor} in margins) for factor in term]
    categories = all(part.indicators for part in parts)
    if categories and not any(set(term) - {factor} in margins for factor in term):
        raise InputError(
            f"model: {label_of(term)} needs its lower terms too. Write it with * in place of the colon."
        )

    def columns(values: Values) -> np.ndarray:
        with np.errstate(all="ignore"):
            each = [part.columns(values) for part in parts]
            return reduce(lambda left, right: (right[:, None] * left).reshape(-1, left.shape[1]), each)

    names = product(*(part.names for part in reversed(parts)))  # The first factor varies fastest.
    return Coding(tuple(":".join(reversed(name)) for name in names), columns, categories)


def _code_factor(factor: Factor, variables: Mapping[str, Variable], contrasts: bool) -> Coding:
    """Return one factor's coding. With `contrasts`, a categorical one has no column for its first level."""
    match factor.tree:
        case str(name) if levels := variables[name].levels:
            names = tuple(f"{name}_{level}" for level in levels[contrasts:])
            return Coding(names, lambda values: indicators(values[name], len(levels), contrasts), True)
        case ("trend", str(name)):
            if variables[name].kind == "nominal":
                raise InputError(
                    f"model: {factor.label} needs levels with an order. Declare "
                    f"`variables: {{{name}: {{type: ordinal, levels: [...]}}}}`, the lowest first."
                )
            return Coding((factor.label,), lambda values: values[name][None], False)
    observed = {name: variables[name].values for name in factor.variables}
    for name in observed:
        if variables[name].levels:
            raise InputError(f"model: {factor.label} needs numbers, and {name} has categories.")
    curve = isinstance(factor.tree, tuple) and factor.tree[0] in CURVES and factor.tree
    with np.errstate(all="ignore"):
        number = _arithmetic(curve[1] if curve else factor.tree, observed)
        known = np.all([~np.isnan(values) for values in observed.values()], axis=0)
        seen = number(observed)[known]
    if not np.isfinite(seen).all():
        at = np.flatnonzero(known)[~np.isfinite(seen)][0]
        where = " and ".join(f"{name} is {values[at]:g}" for name, values in observed.items())
        raise InputError(
            f"model: {factor.label} has no value where {where}. Transform it otherwise, as with log1p, or "
            "add it to the sample table as a column of its own."
        )
    if not curve:
        return Coding((factor.label,), lambda values: number(values)[None], False)
    size = int(curve[2])
    if len(np.unique(seen)) <= size:
        raise InputError(f"model: {factor.label} needs more than {size} different values. Use fewer columns.")
    basis = _polynomials(seen, size) if curve[0] == "poly" else _splines(seen, size, curve[0] == "ns", factor)
    names = tuple(f"{factor.label}_{at + 1}" for at in range(size))
    return Coding(names, lambda values: basis(number(values)), False)


def _arithmetic(tree: Tree, observed: Values) -> Columns:
    """Return a function that evaluates the tree to (rows,) values. `scale()` uses the observed values."""
    if isinstance(tree, str):
        return lambda values: values[tree]
    if not isinstance(tree, tuple):
        return lambda _: np.array(tree)
    arguments = [_arithmetic(argument, observed) for argument in tree[1:]]
    if tree[0] == "scale":
        seen = np.ma.masked_invalid(arguments[0](observed))
        centre, spread = np.ma.filled(seen.mean(), np.nan), np.ma.filled(seen.std(ddof=1), np.nan)
        return lambda values: (arguments[0](values) - centre) / spread
    function = _FUNCTIONS[tree[0], len(arguments)]
    return lambda values: function(*(argument(values) for argument in arguments))


def _polynomials(seen: np.ndarray, degree: int) -> Callable[[np.ndarray], np.ndarray]:
    """Return a function from (rows,) values to the (degree, rows) columns of R's `poly`.

    The polynomials are orthonormal over the values `seen`, and have positive leading coefficients.
    """

    def powers(values: np.ndarray) -> np.ndarray:
        return np.polynomial.chebyshev.chebvander(
            (2 * values - seen.max() - seen.min()) / np.ptp(seen), degree
        )

    triangle = np.linalg.qr(powers(seen), "r")
    weights = np.linalg.inv(triangle * np.sign(np.diag(triangle))[:, None])[:, 1:]
    return lambda values: (powers(values) @ weights).T


def _splines(seen: np.ndarray, df: int, natural: bool, factor: Factor) -> Callable[[np.ndarray], np.ndarray]:
    """Return a function from (rows,) values to the (df, rows) columns of R's `bs`, or of `ns` if `natural`.

    They are cubic B-splines with knots at quantiles of `seen`. Natural ones are linear beyond its range.
    """
    from scipy.interpolate import BSpline  # Few models need it, and it is slow to import.

    edges = np.quantile(seen, np.linspace(0, 1, df + 1 if natural else df - 1))
    if (np.diff(edges) <= 0).any():
        raise InputError(f"model: {factor.label} has tied values where its knots would be. Lower its df.")
    knots, ends = np.pad(edges, 3, "edge"), edges[[0, -1]]
    splines = BSpline(knots, np.eye(len(knots) - 4)[:, 1:], 3)
    if not natural:
        return lambda values: splines(values).T
    straight = np.linalg.qr(splines(ends, 2).T, "complete").Q[:, 2:]

    def columns(values: np.ndarray) -> np.ndarray:
        inside = np.clip(values, *ends)
        return ((splines(inside) + (values - inside)[:, None] * splines(inside, 1)) @ straight).T

    return columns
