"""Expand the right side of a formula into terms, and each term into columns, by R's rules."""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from separability.errors import InputError
from separability.evidence.formula.syntax import Node, name_node
from separability.evidence.formula.variables import (
    MAX_TERM_DEGREE,
    Variable,
    degree,
    refusal,
    small_integer,
)

MAX_TERMS = 5000
MAX_DESIGN_COLUMNS = 20_000
MAX_DESIGN_ENTRIES = 50_000_000
"""The most entries of a design matrix or its signed rows, without the zeros of factors."""

Term = tuple[Node, ...]
"""Variables that are multiplied. The empty term is the intercept."""


def check_size(found: int, limit: int, what: str, remedy: str = "use fewer interactions") -> None:
    """Refuse a formula that expands to more than `limit` of `what`."""
    if found > limit:
        raise InputError(f"the formula expands past the limit of {limit:,} {what}; {remedy}")


def expand(side: Node, others: Sequence[str]) -> list[Term]:
    """The terms, main effects first. `others` are the columns that "." stands for.

    >>> from separability.evidence.formula.syntax import parse
    >>> [":".join(node.text for node in term) for term in expand(parse("a * . - b"), ["b", "c"])]
    ['', 'a', 'c', 'a:b', 'a:c']
    """
    terms = _sum([()], side.parts if side.kind == "sum" else [side], others)
    for term in terms:
        variables = map(Variable.of, term)
        check_size(sum(degree(v.node) * v.powers for v in variables), MAX_TERM_DEGREE, "in degree")
    return sorted(terms, key=len)


def _distinct(terms: Iterable[Term]) -> list[Term]:
    """The terms without repeats. As in R, a:b and b:a are one term."""
    found: dict[frozenset[Node], Term] = {}
    for term in terms:
        found.setdefault(frozenset(term), term)
        check_size(len(found), MAX_TERMS, "terms")
    return list(found.values())


def _products(left: list[Term], right: list[Term]) -> list[Term]:
    """The interaction of each left term with each right term."""
    check_size(len(left) * len(right), 20 * MAX_TERMS, "products of terms")
    return _distinct(tuple(dict.fromkeys(a + b)) for a in left for b in right)


def _sum(start: list[Term], parts: Sequence[Node], others: Sequence[str]) -> list[Term]:
    """Add the terms of each part to `start`, or remove them where the part has a minus."""
    found = {frozenset(term): term for term in start}
    for part in parts:
        removes = part.kind == "minus"
        inner = part.parts[0] if removes else part
        if inner.kind == "number" and inner.value == "0":  # "+ 0" means "- 1"
            removes, inner = not removes, Node("number", "1")
        for term in _terms(inner, others):
            if removes:
                found.pop(frozenset(term), None)
            else:
                found.setdefault(frozenset(term), term)
        check_size(len(found), MAX_TERMS, "terms")
    return list(found.values())


def _terms(node: Node, others: Sequence[str]) -> list[Term]:
    """The terms that one node stands for."""
    if node.kind in ("name", "call"):
        return [(node,)]
    if node.kind == ".":
        return [(name_node(name),) for name in others]
    if node.kind == "number" and node.value == "1":
        return [()]
    if node.kind == "sum":
        if any(part.text in ("0", "-1", "- 1") for part in node.parts):
            raise refusal(node, "removes the intercept inside brackets; move that outside")
        return _sum([], node.parts, others)
    if node.kind == "|":
        raise refusal(node, "is no term; all fixed effects follow one '|', as in 'y ~ x | a + b'")
    if node.kind not in (":", "*", "/", "^"):
        raise refusal(node, "is no term; put arithmetic inside I()")
    left = _terms(node.parts[0], others)
    if node.kind == "^":
        found = left
        for _ in range(min(small_integer(node.parts[1], "power"), len(left)) - 1):
            found = _distinct([*found, *_products(found, left)])
        return found
    right = _terms(node.parts[1], others)
    if node.kind == "/":
        return _distinct([*left, *_products([tuple(itertools.chain(*left))], right)])
    if node.kind == "*":
        return _distinct([*left, *right, *_products(left, right)])
    return _products(left, right)


@dataclass(frozen=True)
class Coding:
    """The columns that one variable contributes to a term."""

    variable: Variable
    levels: tuple[str, ...] | None
    """The levels that get a column. None for a numeric variable, which has one for each power."""
    names: tuple[str, ...]
    """The name of each column."""


def code(
    terms: Sequence[Term], levels_of: Callable[[Variable], Sequence[str] | None]
) -> list[tuple[Coding, ...]]:
    """The columns of each term. `levels_of` gives a factor's levels, and None for numbers.

    A factor's first level gets no column if an earlier term, with the same numeric variables,
    contains the term's other variables. That column would add nothing to the span. So the span of
    the design matrix does not depend on which level is first.
    """
    variables = {node: Variable.of(node) for term in terms for node in term}
    levels = {node: levels_of(variable) for node, variable in variables.items()}
    earlier: dict[frozenset[Node], list[frozenset[Node]]] = {}
    coded = []
    for term in terms:
        numeric = frozenset(node for node in term if levels[node] is None)
        whole, peers = frozenset(term), earlier.setdefault(numeric, [])
        codings = []
        for node in term:
            coded_levels = levels[node]
            if coded_levels is not None and any(whole - {node} <= peer for peer in peers):
                coded_levels = coded_levels[1:]
            codings.append(_coding(node, variables[node], coded_levels))
        coded.append(tuple(codings))
        peers.append(whole)
    check_size(
        sum(map(width, coded)),
        MAX_DESIGN_COLUMNS,
        "columns",
        "put a factor with many levels after '|', as a fixed effect",
    )
    return coded


def _coding(node: Node, variable: Variable, levels: Sequence[str] | None) -> Coding:
    if levels is not None:
        names = tuple(f"{variable.node.text}={level or '(missing)'}" for level in levels)
        return Coding(variable, tuple(levels), names)
    if variable.powers == 1:
        return Coding(variable, None, (node.text,))
    return Coding(variable, None, tuple(f"{node.text}{k + 1}" for k in range(variable.powers)))


def width(term: Sequence[Coding]) -> int:
    """The number of columns of a term."""
    return math.prod(len(coding.names) for coding in term)


def column_names(term: Sequence[Coding]) -> list[str]:
    """The names of a term's columns, in R's order: the first variable varies fastest."""
    cells = itertools.product(*(coding.names for coding in reversed(term)))
    return [":".join(reversed(cell)) or "(Intercept)" for cell in cells]
