"""Each sample's chance of losing a value, and the masks drawn from those chances."""

from collections.abc import Callable
from dataclasses import replace
from zlib import crc32

import numpy as np
from scipy import special

from ewasmi.cohort.cohort import Cohort, Variable
from ewasmi.cohort.names import find_level
from ewasmi.cohort.subsets import meets
from ewasmi.config.simulation import OBSERVED, Mechanism
from ewasmi.errors import InputError, listing, suggestion
from ewasmi.simulation.mechanisms import PAPER, Gaps, own_gaps, paper_chances

AT_RANDOM = 0.22
"""The chance under `MCAR`, which is about the share that the paper's mechanisms mask."""
MASKS, ANALYSES, NULLS, REDUCTION, ILLUSTRATION = range(5)
"""The numbers that give each use of the study's seed a separate random stream."""

Chances = dict[str, np.ndarray] | Gaps
"""Either the (samples,) probabilities of losing each variable independently, or the cohort's own patterns."""


def stream(seed: int, use: int, repeat: int = 0, name: str = "") -> np.random.Generator:
    """Return a generator for one use, repeat and mechanism, which is independent of whatever else is run."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(use, repeat, crc32(name.encode()))))


def chances(
    mechanism: Mechanism,
    cohort: Cohort,
    column: Callable[[str], Variable],
    site: Callable[[str], np.ndarray],
    whole: Cohort | None = None,
) -> Chances:
    """Each sample's chances of losing the values that a mechanism masks.

    Parameters
    ----------
    column, site
        Give any variable of the sample table, and any site's standardised values, in the cohort's samples.
    whole
        The cohort before its incomplete samples were left out.
    """
    names = [variable.name for variable in (*cohort.variables, *cohort.auxiliary)]

    def complete(name: str) -> Variable:
        if (variable := column(name)).missing.any():
            raise InputError(f"it depends on {name!r}, which {variable.missing.sum():,} samples lack.")
        return variable

    try:
        if unknown := [name for name in mechanism.mask if name not in names]:
            raise InputError(f"{unknown[0]!r} is not in the analysis. {suggestion(unknown[0], names)}")
        if mechanism.name == OBSERVED:
            return own_gaps(whole or cohort, cohort.ids, mechanism.mask)
        chance = _chance(mechanism, len(cohort.ids), complete, site)
        if not (mechanism.mask or cohort.tested):
            raise InputError("methylation is the predictor, so name the variables to `mask`.")
        if not chance.any():
            raise InputError("it gives no sample a chance of losing a value. Choose another mechanism.")
    except InputError as error:
        raise InputError(f"mechanisms: {mechanism.name}: {error}") from None
    return dict.fromkeys(mechanism.mask or cohort.tested, chance)


def _chance(
    mechanism: Mechanism, samples: int, column: Callable[[str], Variable], site: Callable[[str], np.ndarray]
) -> np.ndarray:
    """Return each sample's (samples,) probability of losing a value, under any mechanism but `observed`."""
    if mechanism.name in PAPER:
        age, sex = column("age"), column("sex")
        male = [at for at, level in enumerate(sex.levels) if level.casefold() in ("male", "m")]
        if not male or age.levels:
            raise InputError(
                "it needs `age` in years, and `sex` with a level male or M. Name the codes under "
                "`variables`, as in `sex: {labels: {1: male, 2: female}}`."
            )
        return paper_chances(mechanism.name, age.values, np.isin(sex.values, male))
    chance = np.full(samples, AT_RANDOM if mechanism.chance is None else mechanism.chance)
    for group in reversed(mechanism.groups):
        inside = np.all(
            [meets(column(name), wanted, "where") for name, wanted in group.where.items()], axis=0
        )
        if not inside.any():
            raise InputError(f"no sample is in the group defined by {listing(group.where)}. Widen it.")
        chance[inside] = group.chance
    log_odds = special.logit(chance)
    for name, effect in mechanism.log_odds.items():
        log_odds += _shift(column(name), effect)
    for name, slope in mechanism.site_log_odds.items():
        log_odds += slope * site(name)
    return special.expit(log_odds)


def _shift(variable: Variable, effect: float | dict[str, float]) -> np.ndarray | float:
    """Return the (samples,) amount that one entry of `log_odds` adds to the log-odds of losing a value."""
    if isinstance(effect, dict):
        return sum(
            amount * (variable.values == find_level(variable.levels, level, repr(variable.name)))
            for level, amount in effect.items()
        )
    if variable.levels:
        raise InputError(f"give the log-odds of {variable.name!r} by level: {listing(variable.levels)}.")
    return effect * (variable.values - variable.values.mean()) / variable.values.std()


def shares(chance: Chances) -> dict[str, float]:
    """The share of samples that are expected to lose each variable."""
    each = chance.by_variable() if isinstance(chance, Gaps) else chance
    return {name: float(own.mean()) for name, own in each.items()}


def masked(cohort: Cohort, chance: Chances, rng: np.random.Generator) -> Cohort:
    """Return the cohort with one random mask applied."""
    if isinstance(chance, Gaps):
        lost = chance.draw(rng)
    else:
        names = [one.name for one in (*cohort.variables, *cohort.auxiliary) if one.name in chance]
        lost = {name: rng.random(len(cohort.ids)) < chance[name] for name in names}

    def lose(variable: Variable) -> Variable:
        return replace(variable, values=np.where(lost.get(variable.name, False), np.nan, variable.values))

    return replace(
        cohort, variables=tuple(map(lose, cohort.variables)), auxiliary=tuple(map(lose, cohort.auxiliary))
    )
