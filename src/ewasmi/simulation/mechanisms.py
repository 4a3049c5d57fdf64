"""Rules that give each sample its chance of losing a value."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from ewasmi.cohort.cohort import Cohort, Variable
from ewasmi.errors import InputError
from ewasmi.stats.multinomial import fit_multinomial, probabilities

PAPER = {"MM1": (0.75, 0.0), "MM2": (0.5, 0.125)}
"""The chances of older men and of everyone else, in Mills et al. 2019."""
OLDER_FROM = 57
DONORS = 5
_PRECISION = 1 / 2.5**2
"""Of a weak prior on each standardised log-odds, which keeps the fit finite if a group has no gaps."""


def paper_chances(mechanism: str, age: np.ndarray, male: np.ndarray) -> np.ndarray:
    """Return the (samples,) probabilities of losing the exposure under MM1 or MM2."""
    return np.where(male & (age >= OLDER_FROM), *PAPER[mechanism])


@dataclass(frozen=True)
class Gaps:
    """The mechanism `observed`: a cohort's own missingness, in which variables go missing together."""

    names: tuple[str, ...]
    chance: np.ndarray
    """(samples,) the probability of losing any value."""
    patterns: np.ndarray
    """(samples, donors, variables) true for the variables that each nearest incomplete sample lacks."""

    def by_variable(self) -> dict[str, np.ndarray]:
        """The (samples,) chances of losing each variable."""
        return dict(zip(self.names, self.chance * self.patterns.mean(axis=1).T, strict=True))

    def draw(self, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """For each variable, (samples,) whether it is lost."""
        samples, donors, _ = self.patterns.shape
        patterns = self.patterns[np.arange(samples), rng.integers(donors, size=samples)]
        return dict(zip(self.names, patterns.T & (rng.random(samples) < self.chance), strict=True))


def own_gaps(whole: Cohort, ids: Sequence[str], names: Sequence[str]) -> Gaps:
    """Return the missingness that the `whole` cohort's own gaps predict for its samples `ids`.

    It covers the variables in `names` or, if there are none, the model's. The probability of having a gap
    comes from a logistic regression on every variable of the analysis. Which variables are lost is copied
    from one of the nearest samples that have a gap.
    """
    variables = (*whole.variables, *whole.auxiliary)
    chosen = [one for one in variables if one.name in names] or whole.variables
    if not (gappy := [one for one in chosen if one.missing.any()]):
        raise InputError("the sample table has no gaps to copy. Give the table with its gaps, or use MCAR.")
    absent = np.transpose([one.missing for one in gappy])
    has_gap = absent.any(axis=1)
    design = np.column_stack([np.ones(len(absent)), *map(_standardised, variables)])
    fit = fit_multinomial(design, np.column_stack([~has_gap, has_gap]).astype(float), _PRECISION)
    studied = design[np.isin(whole.ids, ids)]
    nearest = KDTree(design[has_gap]).query(studied, range(1, min(DONORS, has_gap.sum()) + 1))[1]
    chance = probabilities(studied, fit.coefficients)[:, 1]
    return Gaps(tuple(one.name for one in gappy), chance, absent[has_gap][nearest])


def _standardised(variable: Variable) -> np.ndarray:
    """(samples, columns) a variable or its levels' indicators, with 0, their mean, where it is missing."""
    values = variable.values[:, None]
    columns = values == np.arange(1, len(variable.levels)) if variable.levels else values
    known = columns[~variable.missing]
    spread = known.std(axis=0)
    return np.where(np.isnan(values), 0, (columns - known.mean(axis=0)) / np.where(spread > 0, spread, 1))
