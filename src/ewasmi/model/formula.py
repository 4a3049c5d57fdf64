"""Reading a model's right-hand side. It is matched against a small grammar, and never evaluated."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ewasmi.errors import InputError

FUNCTIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "log1p": np.log1p,
    "sqrt": np.sqrt,
}
_CATEGORICAL = ("factor", "as.factor", "C")
_MOST_CROSSED = 4
_NAME = r"`[^`]+`|[^\W\d][\w.]*"
_FACTOR = re.compile(
    rf"""\s*(?: I\(\s*(?P<raised>{_NAME})\s*(?:\^|\*\*)\s*(?P<power>[2-9])\s*\)
              | (?P<function>[\w.]+)\(\s*(?P<argument>{_NAME})\s*\)
              | (?P<name>{_NAME})
              | 1
        )\s*(?P<operator>[+*:]|\Z)""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Factor:
    variable: str
    function: str = ""
    power: int = 1

    def __str__(self) -> str:
        if self.power > 1:
            return f"I({self.variable}^{self.power})"
        return f"{self.function}({self.variable})" if self.function else self.variable


Term = tuple[Factor, ...]
"""Factors that are multiplied."""


@dataclass(frozen=True)
class Formula:
    terms: tuple[Term, ...]
    categorical: frozenset[str]
    """The variables that it marks as categories."""

    @property
    def variables(self) -> list[str]:
        return list(dict.fromkeys(factor.variable for term in self.terms for factor in term))


def parse(model: str) -> Formula:
    """Read names joined by `+`, `:` and `*`, with `I(x^2)`, `factor(x)` and the FUNCTIONS."""
    text = model.strip().removeprefix("~")
    terms: dict[frozenset[Factor], Term] = {}
    categorical = set()
    crossed: list[list[Factor]] = [[]]
    position, operator = 0, "+"
    while operator:
        match = _FACTOR.match(text, position)
        function = (match and match["function"]) or ""
        if not match or function not in ("", *FUNCTIONS, *_CATEGORICAL) or len(crossed) > _MOST_CROSSED:
            raise InputError(
                f"model: cannot read {text[position:].strip()[:60]!r} in {model[:200]!r}. Give only the "
                "right-hand side: names joined by +, with a:b, a*b, I(x^2), factor(x) or "
                f"{', '.join(FUNCTIONS)}. Put a name with spaces or signs in backticks. "
                "For anything else, add a column to the sample table."
            )
        position, operator = match.end(), match["operator"]
        if name := (match["raised"] or match["argument"] or match["name"] or "").strip("`"):
            if function in _CATEGORICAL:
                categorical.add(name)
            crossed[-1].append(Factor(name, function * (function in FUNCTIONS), int(match["power"] or 1)))
        if operator == "*":
            crossed.append([])
        elif operator != ":":
            for size in range(1, len(crossed) + 1):
                for parts in combinations(crossed, size):
                    term = tuple(dict.fromkeys(factor for part in parts for factor in part))
                    terms.setdefault(frozenset(term), term)
            crossed = [[]]
    return Formula(tuple(term for term in terms.values() if term), frozenset(categorical))
