"""A regression's formula as data: what it means, apart from any table's values.

`syntax.py` parses the text, `terms.py` expands it into terms and columns, and `variables.py` says
what may stand in a term. `features/formula.py` applies a formula to a table, and the checker does
so again with its own code. Both share this package, so a mistake here would fool both.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

from separability.errors import InputError
from separability.evidence.codec import Stored, encode
from separability.evidence.formula.syntax import COMPARISONS, Node, name_node, parse
from separability.evidence.formula.terms import Coding, Term, code, expand
from separability.evidence.formula.variables import (
    DIGITS,
    Variable,
    degree,
    is_rounded,
    refusal,
)


@dataclass(frozen=True)
class Formula(Stored):
    """A formula `outcome ~ terms | fixed effects`, and the table's position for each name in it.

    >>> formula = Formula("cbind(dead, alive) ~ . | site^year", {"dead": 0, "dose": 1, "site": 2})
    >>> formula.response, len(formula.terms), [len(effect) for effect in formula.fixed_effects]
    ('cbind', 2, [2])
    """

    kind: ClassVar[str] = "formula"
    text: str
    columns: Mapping[str, int]
    """The position, from 0, of each column that is read."""
    strata: str | None = None
    """The column of a conditional logit's matched sets, or of Cox's strata."""
    intercept: bool = True
    """False removes the intercept, as "- 1" does."""

    @cached_property
    def _sides(self) -> tuple[Node, Node, Node | None]:
        """The outcome, the terms, and the fixed effects if there are any."""
        tree = parse(self.text)
        if tree.kind != "~" or tree.parts[0].kind == "~":
            raise InputError("the formula needs one '~' after the outcome, as in 'y ~ a + b'")
        left, right = tree.parts
        if right.kind == "|":
            return left, right.parts[0], right.parts[1]
        return left, right, None

    @property
    def label(self) -> str:
        """The outcome, as it is written."""
        return (self._sides[0] if self.response else self.outcomes[0].node).text

    @cached_property
    def response(self) -> str | None:
        """Either "cbind" or "Surv"; None for an outcome of one column."""
        left = self._sides[0]
        return left.value if left.kind == "call" and left.value in ("cbind", "Surv") else None

    @cached_property
    def outcomes(self) -> tuple[Variable, ...]:
        """The outcome, or the two arguments of `cbind` or `Surv`."""
        left = self._sides[0]
        if self.response is None:
            is_column = left.kind in ("name", "call", *COMPARISONS)
            if not is_column or (found := Variable.of(left)).powers > 1:
                raise refusal(left, "is no outcome; name one column, or use cbind() or Surv()")
            return (found,)
        if len(left.parts) != 2:
            usage = "cbind(successes, failures)" if left.value == "cbind" else "Surv(time, event)"
            raise refusal(left, f"needs two arguments, as in {usage}")
        for part in left.parts:
            degree(part, may_scale=False)  # refuses anything but arithmetic
        return tuple(map(Variable, left.parts))

    @cached_property
    def fixed_effects(self) -> list[tuple[Variable, ...]]:
        """For each effect, the columns whose combinations are its levels."""
        if (side := self._sides[2]) is None:
            return []
        return [_crossed(part) for part in (side.parts if side.kind == "sum" else [side])]

    @cached_property
    def stratum(self) -> Variable | None:
        """The column of the strata, as a factor."""
        return None if self.strata is None else Variable(name_node(self.strata), is_factor=True)

    @cached_property
    def terms(self) -> list[Term]:
        """The terms, main effects before interactions. The intercept is the empty term."""
        left, right, effects = self._sides
        taken = {*left.names(), *(effects.names() if effects else ()), self.strata}
        others = sorted(self.columns, key=self.columns.__getitem__)
        terms = expand(right, [name for name in others if name not in taken])
        return [term for term in terms if term or self.intercept]

    @cached_property
    def variables(self) -> list[Variable]:
        """Every variable of the outcome, the terms, the fixed effects and the strata, once each."""
        found = [*self.outcomes, *(Variable.of(node) for term in self.terms for node in term)]
        found += [variable for effect in self.fixed_effects for variable in effect]
        return list(dict.fromkeys([*found, *filter(None, [self.stratum])]))

    @property
    def has_dot(self) -> bool:
        """Whether the terms include ".", which stands for all other columns."""
        nodes = [self._sides[1]]
        for node in nodes:
            nodes += node.parts
        return any(node.kind == "." for node in nodes)

    def names(self) -> list[str]:
        """The columns that the text and the strata name."""
        named = [name for side in self._sides if side for name in side.names()]
        return list(dict.fromkeys([*named, *filter(None, [self.strata])]))

    def coded(
        self, levels_of: Callable[[Variable], Sequence[str] | None], has_intercept: bool
    ) -> list[tuple[Coding, ...]]:
        """The columns of each term, after those of the fixed effects.

        `levels_of` gives a factor's levels, and None for numbers. Fixed effects already span a
        constant, and in a family without an intercept a constant has no effect. In both cases the
        factors are coded as if there were an intercept, which is then left out.
        """
        if has_intercept and not self.fixed_effects:
            return code(self.terms, levels_of)
        return code([(), *filter(None, self.terms)], levels_of)[1:]

    def rounding(self) -> str | None:
        """A note that names the rounded variables, or None if all are exact."""
        if not (inexact := [v.node.text for v in self.variables if is_rounded(v.node)]):
            return None
        return f"{', '.join(map(repr, dict.fromkeys(inexact)))} rounded to {DIGITS} digits"

    def describe(self) -> str:
        """The formula and all that qualifies it, as `check` states them."""
        parts = [repr(self.text)]
        if rounding := self.rounding():
            parts.append(rounding)
        if self.strata:
            parts.append(f"within strata of {self.strata!r}")
        if not self.intercept:
            parts.append("without an intercept")
        return ", ".join(parts)

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind, **encode(self)}


def _crossed(node: Node) -> tuple[Variable, ...]:
    """The factors of one fixed effect, such as `site^year`."""
    if node.kind in ("^", ":"):
        return _crossed(node.parts[0]) + _crossed(node.parts[1])
    if node.kind == "name":
        return (Variable(node, is_factor=True),)
    if node.kind != "call" or not (found := Variable.of(node)).is_factor:
        raise refusal(node, "is no fixed effect; after '|', write columns such as a + b^c")
    return (found,)
