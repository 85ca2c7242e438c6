"""Expand the right side of a formula into terms, and each term into columns, by R's rules."""

import itertools
import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from separability.errors import InputError
from separability.evidence.formula.syntax import Node, name_node, refusal
from separability.evidence.formula.values import as_levels
from separability.evidence.formula.variables import Variable, small_integer

MAX_TERMS = 5000
MAX_DESIGN_COLUMNS = 20_000
MAX_DESIGN_ENTRIES = 50_000_000
"""The most entries of a design matrix or its signed rows, without the zeros of factors."""
_MAX_EXPANSION_STEPS = 2_000_000
_MAX_NAME_CHARACTERS = 20_000_000

Term = tuple[Node, ...]
"""Variables that are multiplied. The empty term is the intercept."""


def check_size(found: int, limit: int, what: str, remedy: str = "use fewer interactions") -> None:
    """Refuse a formula that expands to more than `limit` of `what`."""
    if found > limit:
        raise InputError(f"the formula expands past the limit of {limit:,} {what}; {remedy}")


def expand(side: Node, others: Sequence[str], is_strict: bool) -> list[Term]:
    """The terms, main effects first. `others` are the columns that "." stands for.

    With `is_strict`, whatever R and patsy would expand differently is refused.

    >>> from separability.evidence.formula.syntax import parse
    >>> terms = expand(parse("a * . - b"), ["b", "c"], True)
    >>> [":".join(node.text for node in term) for term in terms]
    ['', 'a', 'c', 'a:b', 'a:c']
    """
    parts = side.parts if side.kind == "sum" else [side]
    return sorted(_Expansion(others, is_strict).sum([()], parts, None), key=len)


class _Expansion:
    """Expands nodes into terms. It counts its steps, since a short text can ask for very many."""

    def __init__(self, others: Sequence[str], is_strict: bool) -> None:
        self.others: list[Term] = [(name_node(name),) for name in others]
        self.is_strict, self.steps = is_strict, 0

    def _count(self, term: Term) -> frozenset[Node]:
        """Count the steps that a term takes, and give what identifies it: a:b and b:a are one."""
        self.steps += len(term) + 1
        check_size(self.steps, _MAX_EXPANSION_STEPS, "steps of expansion")
        return frozenset(term)

    def _distinct(self, terms: Iterable[Term]) -> list[Term]:
        found: dict[frozenset[Node], Term] = {}
        for term in terms:
            found.setdefault(self._count(term), term)
            check_size(len(found), MAX_TERMS, "terms")
        return list(found.values())

    def _products(self, left: list[Term], right: list[Term]) -> list[Term]:
        """The interaction of each left term with each right term."""
        return self._distinct(_joined([a, b]) for a in left for b in right)

    def sum(self, start: list[Term], parts: Sequence[Node], brackets: Node | None) -> list[Term]:
        """Add the terms of each part to `start`, or remove them where the part has a minus.

        `brackets` is the sum itself, if it is only a part of the formula's side.
        """
        found = {frozenset(term): term for term in start}
        for part in parts:
            removes = part.kind == "minus"
            inner = part.parts[0] if removes else part
            if self.is_strict and inner.kind != "number" and is_added_minus(part, parts):
                raise refusal(part, f"removes no term after '+' in R; write '- {inner.text[:60]}'")
            if inner.kind == "number" and inner.value == "0":  # "+ 0" means "- 1"
                removes, inner = not removes, Node("number", "1")
            terms = self._terms(inner)
            if self.is_strict and brackets and removes and () in terms:
                raise refusal(brackets, "removes the intercept inside brackets; move that outside")
            for term in terms:
                if removes:
                    found.pop(self._count(term), None)
                else:
                    found.setdefault(self._count(term), term)
            check_size(len(found), MAX_TERMS, "terms")
        return list(found.values())

    def _terms(self, node: Node) -> list[Term]:
        """The terms that one node stands for."""
        if node.kind in ("name", "call"):
            return [(node,)]
        if node.kind == ".":
            return self.others
        if node.kind == "number" and node.value == "1":
            return [()]
        if node.kind == "sum":
            return self.sum([], node.parts, node)
        if node.kind not in (":", "*", "/", "^", "%in%"):
            raise refusal(node, "is no term; put arithmetic inside I()")
        left = self._terms(node.parts[0])
        if node.kind == "^":
            return self._power(left, small_integer(node.parts[1], "power"))
        return self._crossed(node, left, self._terms(node.parts[1]))

    def _power(self, terms: list[Term], power: int) -> list[Term]:
        found, newest = terms, terms
        for _ in range(min(power, len(terms)) - 1):
            known = len(found)
            found = self._distinct([*found, *self._products(newest, terms)])
            newest = found[known:]
        return found

    def _crossed(self, node: Node, left: list[Term], right: list[Term]) -> list[Term]:
        """The terms of "*", "/", ":" or "%in%" between two lists of terms."""
        # R and patsy disagree about an intercept among these operands, and about a left side that
        # has no variable.
        operands = {"*": [], "/": right}.get(node.kind, left + right)
        if self.is_strict and (() in operands or not any(left)):
            raise refusal(node, "means different things in R and in patsy; write its terms out")
        if node.kind == "/":
            return self._distinct([*left, *self._products([_joined(left)], right)])
        if node.kind == "*":
            return self._distinct([*left, *right, *self._products(left, right)])
        return self._products(left, right if node.kind == ":" else [_joined(right)])


def is_added_minus(part: Node, parts: Sequence[Node]) -> bool:
    """Whether this part of a sum is written as in `a + -b` or `a + (-b)`."""
    return part.kind == "minus" and part.in_brackets and part is not parts[0]


def _joined(terms: Iterable[Term]) -> Term:
    """The interaction of all these terms."""
    return tuple(dict.fromkeys(itertools.chain(*terms)))


class Span:
    """What some terms span. A term spans its numbers times any function of its factors' levels."""

    def __init__(self) -> None:
        # Each value has bit k set if term k has these numbers, or has this factor.
        self._with_numbers: dict[frozenset[Node], int] = defaultdict(int)
        self._with_factor: dict[Hashable, int] = defaultdict(int)
        self._next_bit = 1

    def add(self, numbers: frozenset[Node], factors: Iterable[Hashable]) -> None:
        self._with_numbers[numbers] |= self._next_bit
        for factor in factors:
            self._with_factor[factor] |= self._next_bit
        self._next_bit <<= 1

    def holds(self, numbers: frozenset[Node], factors: Iterable[Hashable]) -> bool:
        """Whether one of the terms has just these numbers, and at least these factors."""
        terms = self._with_numbers.get(numbers, 0)
        for factor in factors:
            terms &= self._with_factor.get(factor, 0)
        return terms != 0


@dataclass(frozen=True)
class Coding:
    """The columns that one variable contributes to a term."""

    variable: Variable
    levels: tuple[str, ...] | None
    """The levels that get a column. None for a numeric variable, which has one for each power."""
    names: tuple[str, ...]
    """The name of each column."""
    powers: tuple[Node, ...] = ()
    """For a numeric variable, the expression that gives each column."""
    is_boolean: bool = False
    """Whether the variable is a Boolean or a comparison that is coded as a factor."""

    @property
    def is_complete(self) -> bool:
        """Whether the variable is a factor of which the formula leaves no level out."""
        return self.levels is not None and not self.variable.left_out


def code(terms: Sequence[Term], whole: Mapping[Node, Coding]) -> list[tuple[Coding, ...]]:
    """The columns of each term. `whole` has all the columns that each variable can give.

    A factor's first level gets no column if an earlier term, with the same numeric variables,
    contains the term's other variables. That column would add nothing to the span. So the span of
    the design matrix does not depend on which level is first.
    """
    contrasts = {node: _contrasts(node, each) for node, each in whole.items() if each.is_complete}
    earlier, coded = Span(), []
    for term in terms:
        factors = contrasts.keys() & term
        numbers = frozenset(term) - factors
        implied = {node for node in factors if earlier.holds(numbers, factors - {node})}
        coded.append(tuple((contrasts if node in implied else whole)[node] for node in term))
        earlier.add(numbers, factors)
    check_size(
        sum(map(width, coded)),
        MAX_DESIGN_COLUMNS,
        "columns",
        "put a factor with many levels after '|', as a fixed effect",
    )
    characters = sum(
        width(term) * len(coding.names[-1]) for term in coded if width(term) for coding in term
    )
    check_size(characters, _MAX_NAME_CHARACTERS, "characters in the names of its columns")
    return coded


def factor_coding(variable: Variable, levels: Sequence[str], is_boolean: bool) -> Coding:
    """A column for each of a factor's levels, except those that the formula leaves out."""
    levels = levels[len(set(as_levels(variable.left_out, levels))) :]
    shown = {"": "(missing)"} | ({"0": "False", "1": "True"} if is_boolean else {})
    names = tuple(f"{variable.node.text}={shown.get(level, level)}" for level in levels)
    return Coding(variable, tuple(levels), names, is_boolean=is_boolean)


def _contrasts(node: Node, whole: Coding) -> Coding:
    """A factor without its first level. What is left of a Boolean is its own column of 0 and 1."""
    levels, names = (whole.levels or ())[1:], whole.names[1:]
    return Coding(whole.variable, levels, (node.text,) if whole.is_boolean and levels else names)


def numeric_coding(node: Node, variable: Variable, is_centred: bool) -> Coding:
    """A column for each power of a numeric variable, less its mean if it `is_centred`."""
    base, exponents = variable.node, range(2, variable.powers + 1)
    powers = [base, *(Node("^", "", (base, Node("number", str(k))), node.text) for k in exponents)]
    if is_centred:
        powers = [Node("call", "center", (power,), node.text) for power in powers]
    names = [f"{node.text}{k}" for k in (1, *exponents)] if exponents else [node.text]
    return Coding(variable, None, tuple(names), tuple(powers))


def width(term: Sequence[Coding]) -> int:
    """The number of columns of a term."""
    return math.prod(len(coding.names) for coding in term)


def column_names(term: Sequence[Coding]) -> list[str]:
    """The names of a term's columns, in R's order: the first variable varies fastest."""
    cells = itertools.product(*(coding.names for coding in reversed(term)))
    return [":".join(reversed(cell)) or "(Intercept)" for cell in cells]
