"""Expanding the right-hand side of an R formula into terms. The text is checked, and never run.

Each name is first replaced by a placeholder, so formulaic and Python's parser see none of the user's words.
formulaic expands the terms. The inside of a call becomes an expression tree, which `terms.py` evaluates with
numpy.
"""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from formulaic.errors import FormulaicError
from formulaic.parser import DefaultFormulaParser
from formulaic.parser.types import ASTNode, Token

from ewasmi.errors import InputError

ELEMENTWISE = ("I", "log", "log2", "log10", "log1p", "sqrt", "scale")
CURVES = {"poly": ("degree", 1), "bs": ("df", 3), "ns": ("df", 1)}
"""For each kind of curve, the argument that gives its number of columns, and that argument's minimum."""
_CATEGORICAL = ("factor", "as.factor", "C")
_FUNCTIONS = (*ELEMENTWISE, *CURVES, *_CATEGORICAL, "trend")
MOST_NAMES, MOST_BRACKETS, MOST_TERMS, MOST_CURVE_COLUMNS = 700, 12, 2_000, 20

NAME = r"`[^`]+`|[^\W\d][\w.]*"
_TOKEN = re.compile(
    rf"(?P<function>[^\W\d][\w.]*)\s*\(|(?P<keyword>df|degree)\s*=|(?P<name>{NAME})"
    r"|(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)|(?P<sign>\*\*|[-+*/:^(),])|\s+"
)
_SIGNS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "^"}
_HELP = (
    "Join names with +, :, * and -, and transform them with factor, trend, "
    f"{', '.join([*ELEMENTWISE, *CURVES])}. Put a name with spaces or signs in backticks. "
    "For anything else, add a column to the sample table."
)

type Tree = str | float | tuple
"""An expression: a variable's name, a number, or a tuple of a function or operator and its arguments."""


@dataclass(frozen=True, order=True)
class Factor:
    """One part of a term, such as `age` or `log(bmi)`. It need not be categorical, as R's `factor` is."""

    label: str
    """As R would print it. It names the columns of the results."""
    tree: Tree

    @property
    def variables(self) -> list[str]:
        return list(dict.fromkeys(_names(self.tree)))


type Term = tuple[Factor, ...]
"""A product of factors: one for a main effect, and several for an interaction."""


def expand(text: str, key: str) -> tuple[list[Term], frozenset[str]]:
    """Return the terms of a right-hand side, and the names of the variables that it wraps in `factor()`.

    `key` is the config key that the text came from, for messages.
    """
    skeleton, names = _skeleton(text, key)
    parser, categorical = DefaultFormulaParser(include_intercept=False), set[str]()
    try:
        if _count(parser.get_ast(skeleton)) > MOST_TERMS:
            raise InputError(f"{key}: the formula expands to more than {MOST_TERMS:,} terms. Shorten it.")
        expanded = [
            [_tree(ast.parse(factor.expr, mode="eval").body, names) for factor in term.factors]
            for term in parser.get_terms(skeleton).root
        ]
        factors = [[_factor(tree, categorical) for tree in trees if tree != ""] for trees in expanded]
    except FormulaicError, SyntaxError, RecursionError:
        raise InputError(f"{key}: cannot read {text.strip()[:200]!r}. {_HELP}") from None
    # As in R, an interaction names its factors in the order in which they first appear.
    place = {factor: at for at, factor in enumerate(dict.fromkeys(f for term in factors for f in term))}
    terms = (tuple(sorted(set(term), key=place.__getitem__)) for term in factors if term)
    return list(dict.fromkeys(terms)), frozenset(categorical)


def _skeleton(text: str, key: str) -> tuple[str, list[str]]:
    """Return the text with its i-th name replaced by `v<i>`, and the list of names.

    Name 0 is empty, and stands for the intercept's 1. Anything that is not allowed raises an InputError.
    """
    names, parts, brackets, position = [""], list[str](), list[bool](), 0
    while position < len(text):
        token = _TOKEN.match(text, position)
        if not token or token["function"] not in (None, *_FUNCTIONS):
            remedy = "The one random term is an intercept, as in (1 | person)." if "|" in text else _HELP
            raise InputError(f"{key}: cannot read {text[position:][:60]!r} in {text[:200]!r}. {remedy}")
        position, part = token.end(), token[0].strip().replace("^", "**").replace("as.factor", "factor")
        bare_number = token["number"] and not any(brackets) and parts[-1:] != ["**"]
        if bare_number and (part != "1" or parts[-1:] == ["-"]):
            raise InputError(f"{key}: every model has an intercept, and a number cannot be a term. {_HELP}")
        if token["name"] or bare_number:
            if (name := (token["name"] or "").strip("`")) not in names:
                names.append(name)
            part = f"v{names.index(name)}"
        elif part.endswith("("):
            brackets.append(bool(token["function"]))
            part = "".join(part.split())
        elif part == ")":
            brackets = brackets[:-1]
        parts += filter(None, [part])
        if len(brackets) > MOST_BRACKETS or len(parts) > 4 * MOST_NAMES or len(names) > MOST_NAMES:
            raise InputError(
                f"{key}: the formula passes the limit of {MOST_NAMES} names, or of {MOST_BRACKETS} brackets "
                "within each other. Shorten it."
            )
    return " ".join(parts), names


def _count(node: ASTNode | Token | None) -> int:
    """Return an upper bound on the number of terms that a parsed formula expands to."""
    if not isinstance(node, ASTNode):
        if node is None:
            raise SyntaxError
        return 1
    total = 0
    while isinstance(node, ASTNode) and node.operator.symbol in ("+", "-"):  # Sums are long, so no recursion.
        node, *others = node.args
        total += sum(map(_count, others))
    if not isinstance(node, ASTNode):
        return total + 1
    match node.operator.symbol, *node.args:
        case ":", left, right:
            return total + _count(left) * _count(right)
        case "*", left, right:
            return total + (_count(left) + 1) * (_count(right) + 1) - 1
        case "**", left, Token(token=power) if re.fullmatch("[1-9]", power):
            return total + min(_count(left), MOST_TERMS + 1) ** int(power)
    raise SyntaxError


def _tree(node: ast.expr, names: list[str]) -> Tree:
    """Convert Python's parse of one factor to a `Tree`, with the names put back. Refuse other syntax."""
    match node:
        case ast.Name(id=placeholder) if re.fullmatch(r"v\d+", placeholder):
            return names[int(placeholder[1:])]
        case ast.Constant(value=int() | float() as number) if number < 1e300:
            return float(number)
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return ("-", _tree(operand, names))
        case ast.BinOp(left=left, op=sign, right=right) if type(sign) in _SIGNS:
            return (_SIGNS[type(sign)], _tree(left, names), _tree(right, names))
        case ast.Call(func=ast.Name(id=function), args=[first, *others], keywords=keywords):
            keyword = CURVES[function][0] if function in CURVES else None
            others += [given.value for given in keywords]
            if len(others) <= bool(keyword) and all(given.arg == keyword for given in keywords):
                return (function, *(_tree(one, names) for one in [first, *others]))
    raise SyntaxError


def _factor(tree: Tree, categorical: set[str]) -> Factor:
    """Return the labelled factor for a tree, and add a variable that `factor()` wraps to `categorical`.

    Only the outermost call may give several columns, or take a categorical variable.
    """
    match tree:
        case (function, str(name)) if function in _CATEGORICAL:
            categorical.add(name)
            return Factor(name, name)
        case ("trend", str(name)):
            return Factor(f"trend({name})", tree)
        case (function, inner, *given) if function in CURVES:
            keyword, fewest = CURVES[function]
            size = given[0] if given else fewest
            if size not in range(fewest, MOST_CURVE_COLUMNS + 1):
                raise InputError(f"model: {function} takes a {keyword} of {fewest} to {MOST_CURVE_COLUMNS}.")
            shown = f"{size:g}" if function == "poly" else f"df = {size:g}"
            factor = Factor(f"{function}({_text(inner)}, {shown})", (function, inner, float(size)))
        case _:
            factor = Factor(_text(tree), tree)
    if tree != "" and not factor.variables:
        raise SyntaxError
    return factor


def _text(tree: Tree, binding: int = 0) -> str:
    """Return the expression as R prints it, in brackets if its operator's precedence is below `binding`."""
    match tree:
        case str():
            return tree
        case float():
            return f"{tree:.15g}"
        case ("-", inner):
            precedence, text = 3, f"-{_text(inner, 3)}"
        case (sign, left, right) if sign in _SIGNS.values():
            precedence = {"+": 1, "-": 1, "*": 2, "/": 2, "^": 4}[sign]
            spaced = sign if sign in "^/" else f" {sign} "
            text = f"{_text(left, precedence + (sign == '^'))}{spaced}{_text(right, precedence + 1)}"
        case (function, inner) if function in ELEMENTWISE:
            return f"{function}({_text(inner)})"
        case _:
            raise SyntaxError
    return f"({text})" if precedence < binding else text


def _names(tree: Tree) -> Iterator[str]:
    if isinstance(tree, str):
        yield tree
    elif isinstance(tree, tuple):
        for argument in tree[1:]:
            yield from _names(argument)
