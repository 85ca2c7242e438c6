"""What may stand in a term of a formula: arithmetic on columns, a polynomial, or a factor."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal

from separability.errors import InputError, Option
from separability.evidence.formula.syntax import COMPARISONS, Node
from separability.support.text import did_you_mean

DIGITS = 30
"""The significant digits to which logarithms, exponentials, roots and quotients are rounded."""
MAX_TERM_DEGREE = 64
MAX_EXP_ARGUMENT = 1000
"""The largest absolute value that `exp` accepts."""

ROUNDED = ("log", "exp", "sqrt")
CENTRING = ("center", "scale", "standardize")
FACTORS = ("C", "factor", "as.factor")
TRUTH = {"false": 0, "no": 0, "true": 1, "yes": 1}
"""Words that may stand for numbers, in any letter case."""
_FUNCTIONS = ("C", "I", "poly", "center", "scale", *ROUNDED)
_REMEDIES: dict[str, str | Option] = {
    "offset": "an offset changes no finding, so leave it out",
    "strata": Option("strata"),
    "cluster": "clusters change no finding, so leave it out",
}
"""What to do about each function of R's formulas that is not supported."""
_RATIO = re.compile(r"(-?[0-9]{1,400})(?:/([1-9][0-9]{0,400}))?")
_DECIMAL = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?")
_RESULT = Context(DIGITS, Emin=MIN_EMIN, Emax=MAX_EMAX)
_ARGUMENT = Context(1100, Emin=MIN_EMIN, Emax=MAX_EMAX)
"""Enough digits to hold every double exactly."""


def rounded(function: str, numerator: int, denominator: int) -> tuple[int, int]:
    """Apply "log", "exp" or "sqrt" to a fraction, and round correctly to `DIGITS` digits.

    The function "/" rounds the fraction itself. The result is a numerator and a denominator.
    Outside the function's domain, `ValueError` says what the argument must be.

    >>> rounded("sqrt", 9, 4), rounded("/", 1, 3)[0]
    ((3, 2), 333333333333333333333333333333)
    """
    if function == "/":
        if not denominator:
            raise ValueError("a divisor other than 0")
        return _RESULT.divide(Decimal(numerator), Decimal(denominator)).as_integer_ratio()
    argument = _ARGUMENT.divide(Decimal(numerator), Decimal(denominator))
    compute, is_allowed, allowed = {
        "log": (_RESULT.ln, argument > 0, "a positive number"),
        "sqrt": (_RESULT.sqrt, argument >= 0, "a number that is not negative"),
        "exp": (
            _RESULT.exp,
            argument.copy_abs() <= MAX_EXP_ARGUMENT,
            f"a number between -{MAX_EXP_ARGUMENT} and {MAX_EXP_ARGUMENT}",
        ),
    }[function]
    if not is_allowed:
        raise ValueError(allowed)
    return compute(argument).as_integer_ratio()


def compared(test: str, left: int, right: int, denominator: int) -> int:
    """1 if a test such as "<=" holds between two fractions over one denominator, and else 0.

    Fractions that round to the same double count as equal, as in R. Otherwise `dose == 0.3` would
    never hold in a column of doubles, since no double is exactly 0.3.

    >>> numerator, denominator = (0.3).as_integer_ratio()
    >>> compared(">=", 10 * numerator, 3 * denominator, 10 * denominator)
    1
    >>> compared("==", 2**60, 2**60 + 1, 1)
    0
    """
    with suppress(OverflowError):
        if (
            left % denominator or right % denominator
        ) and left / denominator == right / denominator != 0:
            right = left
    return int(COMPARISONS[test](left, right))


def is_rounded(node: Node) -> bool:
    """Whether evaluating the node involves rounding. Division by a plain number is exact."""
    return (
        (node.kind == "call" and node.value in ROUNDED)
        or (node.kind == "/" and node.parts[1].kind != "number")
        or any(map(is_rounded, node.parts))
    )


def small_integer(node: Node, what: str) -> int:
    """Read a power or a degree, which `what` names in the error."""
    if (
        node.kind != "number"
        or not node.value.isdigit()
        or not 0 < int(node.value) <= MAX_TERM_DEGREE
    ):
        raise refusal(node, f"is no {what}; give a whole number from 1 to {MAX_TERM_DEGREE}")
    return int(node.value)


def refusal(node: Node, problem: str) -> InputError:
    """The error for a part of the formula. `problem` continues a sentence about that part."""
    return InputError(f"in the formula, {node.text[:60]!r} {problem}")


def tests_level(node: Node) -> bool:
    """Whether the node compares a column with a string, as `status == 'dead'` does."""
    return node.kind in ("==", "!=") and [part.kind for part in node.parts] == ["name", "string"]


def degree(node: Node, may_scale: bool = True) -> int:
    """A bound on the node's degree. Raises `InputError` unless it is arithmetic.

    `scale` is computed as `center`, since dividing by a standard deviation is not exact. So it is
    allowed only where a positive factor changes no finding, which `may_scale` says.
    """
    if node.kind in ("name", "number") or tests_level(node):
        found = 1
    elif node.kind == "sum" or node.kind in COMPARISONS:
        found = max(degree(part, False) for part in node.parts)
    elif node.kind in ("minus", "*", "/"):
        found = sum(degree(part, may_scale) for part in node.parts)
    elif node.kind == "^":
        found = degree(node.parts[0], may_scale) * small_integer(node.parts[1], "power")
    elif node.kind == "call":
        found = _degree_of_call(node, may_scale)
    else:
        raise refusal(node, "stands where a number or a numeric column is needed")
    if found > MAX_TERM_DEGREE:
        raise refusal(node, f"has a degree above {MAX_TERM_DEGREE}, the limit")
    return found


def _degree_of_call(node: Node, may_scale: bool) -> int:
    if node.value in ("poly", "cbind", "Surv", *FACTORS):
        raise refusal(node, "stands where one number is needed")
    if node.value in _REMEDIES:
        remedy = _REMEDIES[node.value]
        advice = f"name the column with {remedy}" if isinstance(remedy, Option) else remedy
        raise refusal(node, f"calls an unknown function; {advice}")
    if node.value not in ("I", *CENTRING, *ROUNDED):
        hint = did_you_mean(node.value, _FUNCTIONS) or f"there are {', '.join(_FUNCTIONS)}"
        raise InputError(f"the formula calls {node.value[:40]!r}, an unknown function; {hint}")
    if len(node.parts) != 1:
        raise refusal(node, "needs exactly one argument")
    if node.value in CENTRING[1:] and not may_scale:
        raise refusal(node, "is irrational inside a sum or a function; use center()")
    return degree(node.parts[0], may_scale and node.value not in ROUNDED)


@dataclass(frozen=True)
class Variable:
    """One variable of a term: an arithmetic expression, a polynomial in one, or a factor."""

    node: Node
    """The expression or the column, without any `poly()` or `C()` around it."""
    powers: int = 1
    """The degree given to `poly()`. Each power from 1 to this one is a column."""
    is_factor: bool = False
    """Whether the formula asks for a factor. A column of text is a factor in any case."""
    reference: str | None = None
    """The level that `ref=` puts first."""
    order: tuple[str, ...] | None = None
    """The levels as `levels=` lists them."""

    @classmethod
    def of(cls, node: Node) -> "Variable":
        """The variable that a node of a term stands for."""
        if node.kind == "call" and node.value in FACTORS:
            return _factor(node)
        powers = 1
        if node.kind == "call" and node.value == "poly":
            given = [part for part in node.parts if (part.kind, part.value) != ("keyword", "raw")]
            if len(given) != 2:
                raise refusal(node, "needs a column and a degree, as in poly(x, 2)")
            is_named = (given[1].kind, given[1].value) == ("keyword", "degree")
            powers = small_integer(given[1].parts[0] if is_named else given[1], "degree")
            node = given[0]
        if degree(node) * powers > MAX_TERM_DEGREE:
            raise refusal(node, f"gets a degree above {MAX_TERM_DEGREE}, the limit")
        return cls(node, powers)

    def arranged(self, levels: Sequence[str]) -> list[str]:
        """The levels that occur, in the order that the formula asks for."""
        if self.order is not None:
            listed = dict.fromkeys(as_levels(self.order, levels))
            if unlisted := (present := set(levels)).difference(listed):
                raise refusal(self.node, f"has the level {min(unlisted)[:40]!r}; add it to levels=")
            levels = [level for level in listed if level in present]
        if self.reference is None:
            return list(levels)
        if (first := as_levels([self.reference], levels)[0]) not in levels:
            hint = did_you_mean(self.reference, levels) or f"its first is {levels[0][:40]!r}"
            raise refusal(self.node, f"has no level {self.reference[:40]!r}; {hint}")
        return [first, *(level for level in levels if level != first)]


def _factor(call: Node) -> Variable:
    """Read a call of `C()`, with its reference level or its order of levels."""
    usage = refusal(call, "should be like C(g), C(g, ref='x') or C(g, levels=['x', 'y'])")
    if not call.parts or call.parts[0].kind != "name":
        raise usage
    reference, order = None, None
    for option in call.parts[1:]:
        inner = option.parts[0] if len(option.parts) == 1 else option
        if (option.kind, option.value) == ("keyword", "levels"):
            if inner.kind != "list" and (inner.kind, inner.value) != ("call", "c"):
                raise usage
            order = tuple(dict.fromkeys(_level(part, usage) for part in inner.parts))
        elif (option.kind, option.value) in (("keyword", "ref"), ("call", "Treatment")):
            reference = _level(inner.parts[0] if inner.kind == "keyword" else inner, usage)
        else:
            raise usage
    return Variable(call.parts[0], is_factor=True, reference=reference, order=order)


def _level(node: Node, usage: InputError) -> str:
    if node.kind == "minus" and node.parts[0].kind == "number":
        return f"-{node.parts[0].value}"
    if node.kind not in ("string", "number"):
        raise usage
    return node.value


def as_levels(given: Sequence[str], levels: Sequence[str]) -> list[str]:
    """The level that each given text means: itself, or else the only level of equal value.

    >>> as_levels(["10", "True", "1/2", "x"], ["0.5", "1", "10.0"])
    ['10.0', '1', '0.5', 'x']
    """
    if (present := set(levels)).issuperset(given):
        return list(given)
    meant: dict[Decimal | str, str | None] = {}
    for level in levels:
        value = _value(level)
        meant[value] = None if value in meant else level
    return [text if text in present else meant.get(_value(text)) or text for text in given]


def _value(level: str) -> Decimal | str:
    (text,) = as_decimals([{"false": "0", "true": "1"}.get(level.lower(), level)])
    return Decimal(text) if _DECIMAL.fullmatch(text) else level


def as_decimals(levels: Sequence[str]) -> list[str]:
    """Rewrite levels such as "1/2" as decimals, if all the levels are such numbers.

    Readers of binary formats name a numeric level by its exact ratio, which no user would write.

    >>> as_decimals(["1/2", "3", ""]), as_decimals(["1/2", "3/x"]), as_decimals(["1/2", "2/4"])
    (['0.5', '3', ''], ['1/2', '3/x'], ['1/2', '2/4'])
    """
    if "/" not in "".join(levels):
        return list(levels)
    names = {"": ""}
    for level in filter(None, levels):
        if (ratio := _RATIO.fullmatch(level)) is None:
            return list(levels)
        numerator, denominator = int(ratio[1]), int(ratio[2] or 1)
        if math.gcd(numerator, denominator) > 1 or 10 ** denominator.bit_length() % denominator:
            return list(levels)
        names[level] = level_name(numerator, denominator)
    return [names[level] for level in levels] if len({*names.values()}) == len(names) else [*levels]


def level_name(numerator: int, denominator: int) -> str:
    """The name of a numeric level: its decimal, or for a double the shortest that rounds to it.

    >>> level_name(6, 2), level_name(1, 10), level_name(*(0.1).as_integer_ratio())
    ('3', '0.1', '0.1')
    """
    exact = _ARGUMENT.divide(Decimal(numerator), Decimal(denominator))
    if numerator % denominator and Decimal(float(exact)) == exact:
        return repr(float(exact))
    return format(_ARGUMENT.normalize(exact), "f")
