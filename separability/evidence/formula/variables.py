"""What may stand in a term of a formula: arithmetic on columns, a polynomial, or a factor."""

from collections.abc import Sequence
from dataclasses import dataclass

from separability.errors import InputError
from separability.evidence.formula.syntax import COMPARISONS, Node, refusal
from separability.evidence.formula.values import ROUNDED, as_levels
from separability.support.text import did_you_mean

MAX_TERM_DEGREE = 64

CENTRE_ON_ROWS_USED = "center on the rows used"
"""Stands for `center` where the choice of a mean does not change the model. It cannot be typed."""
_SCALING = ("scale", "standardize")
CENTRING = ("center", CENTRE_ON_ROWS_USED, *_SCALING)
FACTORS = ("C", "factor", "as.factor")
_FUNCTIONS = ("C", "I", "poly", "center", "scale", "abs", *ROUNDED, "log1p", "relevel", "i")
_WHOLE_TERMS = ("strata", "offset", "cluster")


def is_rounded(node: Node) -> bool:
    """Whether evaluating the node involves rounding."""
    return any(
        part.calls(*ROUNDED) or (part.kind == "/" and not divides_exactly(part))
        for part in node.walk()
    )


def divides_exactly(quotient: Node) -> bool:
    """Whether the divisor is the same in every row, so that the quotient needs no rounding."""
    return quotient.parts[1].kind == "number" or quotient.value == "by a constant"


def small_integer(node: Node, what: str) -> int:
    """Read a power or a degree, which `what` names in the error."""
    if (
        node.kind != "number"
        or not node.value.isdigit()
        or not 0 < int(node.value) <= MAX_TERM_DEGREE
    ):
        raise refusal(node, f"is no {what}; give a whole number from 1 to {MAX_TERM_DEGREE}")
    return int(node.value)


def tests_level(node: Node) -> bool:
    """Whether the node asks for a level, as `status == 'dead'` and `stage %in% c(3, 4)` do."""
    if node.kind in ("==", "!="):
        return [part.kind for part in node.parts] == ["name", "string"]
    return (node.kind, node.value) == ("%in%", "levels")


def degree(node: Node, may_scale: bool = True) -> int:
    """A bound on the node's degree. Raises `InputError` unless it is arithmetic.

    `scale` is computed as `center`, since dividing by a standard deviation is not exact. So it is
    allowed only where a positive factor changes no finding, which `may_scale` says.
    """
    if node.kind in ("name", "number"):
        found = 1
    elif tests_level(node):
        found = degree(node.parts[0], may_scale=False)
    elif node.kind == "sum" or node.kind in COMPARISONS:
        found = max(degree(part, may_scale=False) for part in node.parts)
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
    if node.value in _WHOLE_TERMS:
        raise refusal(node, "must be a term of its own")
    if node.value not in ("I", "abs", *CENTRING, *ROUNDED):
        hint = did_you_mean(node.value, _FUNCTIONS) or f"there are {', '.join(_FUNCTIONS)}"
        raise InputError(f"the formula calls {node.value[:40]!r}, an unknown function; {hint}")
    if len(node.parts) != 1:
        raise refusal(node, "needs exactly one argument")
    if node.value in _SCALING and not may_scale:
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
    reference: str | int | None = None
    """The level that `ref=` puts first, or its position from 1."""
    order: tuple[str, ...] | None = None
    """The levels as `levels=` lists them."""
    left_out: tuple[str, ...] = ()
    """The levels that get no column whatever the other terms are, as in fixest's `i(g, ref=)`."""
    is_orthogonal: bool = False
    """Whether it is a `poly()` without `raw=TRUE`, whose columns each have the mean 0."""

    @classmethod
    def of(cls, node: Node) -> "Variable":
        """The variable that a node of a term stands for."""
        if node.calls(*FACTORS) or (node.calls("strata") and len(node.parts) == 1):
            return _factor(node)
        powers, is_orthogonal = 1, False
        if node.calls("poly"):
            given = [part for part in node.parts if (part.kind, part.value) != ("keyword", "raw")]
            if len(given) != 2:
                raise refusal(node, "needs one column and a degree, as in poly(x, 2)")
            is_named = (given[1].kind, given[1].value) == ("keyword", "degree")
            powers = small_integer(given[1].parts[0] if is_named else given[1], "degree")
            raw = [part.parts[0].value for part in node.parts if part not in given]
            node, is_orthogonal = given[0], raw in ([], ["0"])
        if degree(node) * powers > MAX_TERM_DEGREE:
            raise refusal(node, f"gets a degree above {MAX_TERM_DEGREE}, the limit")
        return cls(node, powers, is_orthogonal=is_orthogonal)

    def arranged(self, levels: Sequence[str]) -> list[str]:
        """The levels that occur, in the order that the formula asks for."""
        if self.order is not None:
            listed = dict.fromkeys(as_levels(self.order, levels))
            present = set(levels)
            if unlisted := present.difference(listed):
                raise refusal(self.node, f"has the level {min(unlisted)[:40]!r}; add it to levels=")
            levels = [level for level in listed if level in present]
        if isinstance(self.reference, int):
            if self.reference > len(levels):
                raise refusal(self.node, f"has no level number {self.reference}; put it in quotes")
            firsts = [levels[self.reference - 1]]
        else:
            wanted = self.left_out if self.reference is None else [self.reference]
            firsts = as_levels(wanted, levels)
        if absent := set(firsts).difference(levels):
            hint = did_you_mean(min(absent), levels) or f"its first is {levels[0][:40]!r}"
            raise refusal(self.node, f"has no level {min(absent)[:40]!r}; {hint}")
        return list(dict.fromkeys([*firsts, *levels]))


def _factor(call: Node) -> Variable:
    """Read a call of `C()`, with its reference level or its order of levels."""
    usage = refusal(call, "should be like C(g), C(g, ref='x') or C(g, levels=['x', 'y'])")
    if not call.parts:
        raise usage
    degree(call.parts[0], may_scale=False)  # refuses anything but arithmetic
    reference: str | int | None = None
    lists = {}
    for option in call.parts[1:]:
        inner = option.parts[0] if len(option.parts) == 1 else option
        if option.kind == "keyword" and option.value in ("levels", "left out"):
            if inner.kind != "list" and not inner.calls("c"):
                raise usage
            lists[option.value] = tuple(dict.fromkeys(level_of(p, usage) for p in inner.parts))
        elif (option.kind, option.value) == ("keyword", "ref at"):
            reference = small_integer(inner, "position of a level")
        elif (option.kind, option.value) in (("keyword", "ref"), ("call", "Treatment")):
            reference = level_of(inner.parts[0] if inner.kind == "keyword" else inner, usage)
        else:
            raise usage
    return Variable(
        call.parts[0],
        is_factor=True,
        reference=reference,
        order=lists.get("levels"),
        left_out=lists.get("left out", ()),
    )


def level_of(node: Node, usage: InputError) -> str:
    """The level that a string or a number spells. Raises `usage` for any other node."""
    if node.kind == "minus" and node.parts[0].kind == "number":
        return f"-{node.parts[0].value}"
    if node.kind not in ("string", "number"):
        raise usage
    return node.value
