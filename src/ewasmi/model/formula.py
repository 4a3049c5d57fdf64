"""Reading a model's formula and exposure: its outcome, terms and random intercept, and what is tested."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from ewasmi.errors import InputError, listing, suggestion
from ewasmi.model.expansion import NAME, Factor, Term, expand

METHYLATION = "methylation"
MOST_CHARACTERS = 50_000

_RANDOM = re.compile(rf"\(\s*1\s*\|\s*({NAME})\s*\)")
_LEFT = re.compile(
    rf"\s*(?:Surv\s*\(\s*(?:time\s*=\s*)?({NAME})\s*,\s*(?:event\s*=\s*)?({NAME})\s*\)|({NAME}))?\s*~"
)


@dataclass(frozen=True)
class ModelSpec:
    """A parsed formula. The rest of the package reads this, and never the formula's text."""

    terms: tuple[Term, ...]
    """The right-hand side, without the intercept, methylation and the random term."""
    tested: tuple[Term, ...]
    """The exposure's terms, in the order of their columns; none if methylation is the predictor."""
    exposure: str
    """The exposure, for a heading."""
    outcome: tuple[str, ...]
    """The left side's variable, or its time and its event; none if methylation is the outcome."""
    cluster: str | None
    """The variable of `(1 | cluster)`."""
    categorical: frozenset[str]
    """The variables that `factor` marks as categories."""

    @property
    def variables(self) -> list[str]:
        return list(dict.fromkeys([*self.outcome, *variables_of(self.terms)]))


def variables_of(terms: Sequence[Term]) -> list[str]:
    """The variables that these terms are made from, each once."""
    return list(dict.fromkeys(name for term in terms for factor in term for name in factor.variables))


def label_of(term: Term) -> str:
    """Return a term's name as R prints it, such as `sex:smoking`."""
    return ":".join(factor.label for factor in term)


def in_order(terms: Sequence[Term]) -> list[Term]:
    """Return the terms in a fixed order, so that the order in which they were written changes no result."""
    return sorted(terms, key=lambda term: (len(term), sorted(factor.label for factor in term)))


def parse(model: str, exposure: str | Sequence[str] = ()) -> ModelSpec:
    """Parse a formula, and find the terms that are tested.

    Each item of `exposure` is a variable, which stands for all the terms that contain it, or a single term.
    """
    return _parse(model, (exposure,) if isinstance(exposure, str) else tuple(exposure))


@lru_cache(maxsize=64)
def _parse(model: str, exposure: tuple[str, ...]) -> ModelSpec:
    if len(model) > MOST_CHARACTERS:
        raise InputError(f"model: the formula is longer than {MOST_CHARACTERS:,} characters. Shorten it.")
    outcome, right = _sides(model)
    clusters = [name.strip("`") for name in _RANDOM.findall(right)]
    if len(clusters) > 1:
        raise InputError(
            f"model: there is room for one random intercept, not those of {listing(clusters)}. Keep the one "
            "with the most levels, and add the others as ordinary terms."
        )
    terms, categorical = expand(_RANDOM.sub("1", right), "model")
    cluster, exposure = clusters[0] if clusters else None, tuple(filter(None, exposure))
    if outcome:
        terms = _without_methylation(terms, outcome, exposure)
        return ModelSpec(tuple(terms), (), METHYLATION, outcome, cluster, categorical)
    if not exposure:
        raise InputError("exposure: this key is required. Name the variable or the term to test.")
    tested = [term for wanted in exposure for term in _tested(wanted, terms, model)]
    label = " and ".join(exposure)
    return ModelSpec(tuple(terms), tuple(dict.fromkeys(tested)), label, (), cluster, categorical)


def _sides(model: str) -> tuple[tuple[str, ...], str]:
    """Return the outcome's variables, of which there are none if it is methylation, and the right side."""
    if left := _LEFT.match(model):
        names = tuple(name.strip("`") for name in left.groups() if name)
        return () if names == (METHYLATION,) else names, model[left.end() :]
    if "~" in re.sub(r"`[^`]+`", "", model):
        raise InputError(
            f"model: cannot read the left side of {model[:200]!r}. Give one variable, or Surv(time, event) "
            "with one time and one column of events. For anything else, add a column to the sample table."
        )
    return (), model


def _without_methylation(
    terms: list[Term], outcome: tuple[str, ...], exposure: tuple[str, ...]
) -> list[Term]:
    """Check a model in which methylation is the predictor, and return its other terms."""
    held = [term for term in terms if METHYLATION in variables_of([term])]
    if held != [(Factor(METHYLATION, METHYLATION),)]:
        raise InputError(
            f"model: with {outcome[-1]!r} on the left side, the right side needs the plain term "
            f"`{METHYLATION}`, and no other term made from it (`scale` transforms it, and `strata` runs "
            "groups apart). If methylation is the outcome, give only the right-hand side."
        )
    if exposure not in ((), (METHYLATION,)):
        raise InputError(f"exposure: with a left side, it is {METHYLATION} that is tested. Remove this key.")
    if both := set(outcome) & set(variables_of(terms)):
        raise InputError(f"model: {listing(sorted(both))} is on both sides. Remove it from the right.")
    return [term for term in terms if term not in held]


def _tested(wanted: str, terms: list[Term], model: str) -> list[Term]:
    """Return the terms that one item of `exposure` stands for."""
    variables = variables_of(terms)
    if (name := wanted.strip().strip("`")) in variables:
        return in_order([term for term in terms if name in variables_of([term])])
    named = [] if re.fullmatch(r"[\w. ]+", wanted) else list(map(set, expand(wanted, "exposure")[0]))
    if not named or not all(one in map(set, terms) for one in named):
        raise InputError(
            f"The exposure {wanted!r} is not in the model {model[:200]!r}. Add it there. "
            + suggestion(wanted, [*variables, *map(label_of, terms)])
        )
    return in_order([term for term in terms if set(term) in named])
