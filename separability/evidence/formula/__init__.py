"""A regression's formula as data: what it means, apart from any table's values.

`syntax.py` parses the text, `spellings.py` rewrites it into a standard form, and `terms.py` expands
that into terms and columns. `variables.py` says what may stand in a term, and `values.py` how a
value is rounded or named. `features/formula.py` applies a formula to a table, and the checker does
so again with its own code. Both share this package, so a mistake here would fool both.
"""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, ClassVar

from separability.errors import InputError, InvalidCertificate
from separability.evidence.codec import Placement, Stored, encode
from separability.evidence.formula.spellings import UNLESS_TEXT, standard
from separability.evidence.formula.syntax import COMPARISONS, Node, name_node, parse, refusal
from separability.evidence.formula.terms import (
    Coding,
    Span,
    Term,
    check_size,
    code,
    expand,
    factor_coding,
    is_added_minus,
    numeric_coding,
)
from separability.evidence.formula.values import DIGITS, TRUTH, StoredType
from separability.evidence.formula.variables import (
    CENTRE_ON_ROWS_USED,
    CENTRING,
    FACTORS,
    MAX_TERM_DEGREE,
    Variable,
    degree,
    is_rounded,
    tests_level,
)

RULE = 2
"""Today's rule for reading a formula. `rules.py` says how rule 1 differs."""

_TRUTHS = (["0", "1"], ["0"], ["1"])

LevelsOf = Callable[[Variable], Sequence[str] | None]
"""Gives the levels of a variable that is a factor in some table, and None for numbers."""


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
    rule: Annotated[int, Placement(omit_default=True)] = 1
    """The rule by which the text is read."""
    types: Annotated[Mapping[str, StoredType] | None, Placement(omit_default=True)] = None
    """The columns that are taken as Booleans, as dates, or as strings exactly as they are."""

    def __post_init__(self) -> None:
        if self.rule not in (1, RULE):
            raise InvalidCertificate("the formula's rule is unknown; a newer release may read it")
        if self.types and (self.rule == 1 or self.types.keys() - self.columns.keys()):
            raise InvalidCertificate("'types': expected columns of a formula of rule 2")

    @cached_property
    def tree(self) -> Node:
        """The whole formula, in standard spellings."""
        tree = parse(self.text)
        if tree.kind != "~" or tree.parts[0].kind == "~":
            raise InputError("the formula needs one '~' after the outcome, as in 'y ~ a + b'")
        return tree if self.rule == 1 else standard(tree, self.columns)

    @property
    def _sides(self) -> tuple[Node, Node, Node | None]:
        """The outcome, the terms, and the fixed effects if there are any."""
        left, right = self.tree.parts
        if right.kind == "|":
            return left, right.parts[0], right.parts[1]
        return left, right, None

    def type_of(self, node: Node) -> StoredType | None:
        """The type of the column that the node names, if it names one that is in `types`."""
        return self.types.get(node.value) if self.types and node.kind == "name" else None

    @property
    def label(self) -> str:
        """The outcome, as it is written."""
        return (self._sides[0] if self.response else self.outcomes[0].node).text

    @cached_property
    def response(self) -> str | None:
        """Either "cbind" or "Surv"; None for an outcome of one column."""
        left = self._sides[0]
        return left.value if left.calls("cbind", "Surv") else None

    @cached_property
    def outcomes(self) -> tuple[Variable, ...]:
        """The outcome, or the two arguments of `cbind` or `Surv`."""
        left = self._sides[0]
        if self.response is None:
            is_column = left.kind in ("name", "call", *COMPARISONS)
            if not is_column or Variable.of(left).powers > 1:
                raise refusal(left, "is no outcome; name one column, or use cbind() or Surv()")
            return (Variable.of(left),)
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
    def _expanded(self) -> list[Term]:
        """All that stands between "~" and "|", with strata, offsets and the outcome."""
        left, right, effects = self._sides
        taken = {*left.names(), *(effects.names() if effects else ()), self.strata}
        strata = [part for node in right.walk() if node.calls("strata") for part in node.parts]
        taken.update(part.value for part in strata if part.kind == "name")
        others = sorted(self.columns, key=self.columns.__getitem__)
        return expand(right, [name for name in others if name not in taken], self.rule > 1)

    def _arguments_of(self, function: str) -> list[Node]:
        """The arguments of the calls of this function among the terms."""
        calls = dict.fromkeys(n for term in self._expanded for n in term if n.calls(function))
        if empty := [call for call in calls if not call.parts]:
            raise refusal(empty[0], "needs a column")
        return [part for call in calls for part in call.parts]

    @cached_property
    def stratifiers(self) -> tuple[Variable, ...]:
        """The factors whose combinations of levels are the strata; none in most models."""
        nodes = [] if self.strata is None else [name_node(self.strata)]
        return tuple(map(_as_factor, [*nodes, *self._arguments_of("strata")]))

    @cached_property
    def offsets_and_clusters(self) -> list[Variable]:
        """The arguments of `offset()` and `cluster()`. Only their missing cells matter here."""
        offsets = self._arguments_of("offset")
        for offset in offsets:
            degree(offset)  # refuses anything but arithmetic
        return [*map(Variable, offsets), *map(_as_factor, self._arguments_of("cluster"))]

    @property
    def repeats_outcome(self) -> bool:
        """Whether the outcome is also written as a term, which R leaves out."""
        return (self._sides[0],) in self._expanded

    @property
    def adds_minus_one(self) -> bool:
        """Whether the intercept is removed as in `x + -1`, which patsy does not honour."""
        parts = self._sides[1].parts
        added = [part.parts[0].value for part in parts if is_added_minus(part, parts)]
        return "1" in added and () not in self._expanded

    @cached_property
    def terms(self) -> list[Term]:
        """The terms, main effects before interactions. The intercept is the empty term."""

        def has_columns(term: Term) -> bool:
            if not term:
                return self.intercept
            if all(node.calls("strata") for node in term):
                return False
            is_outcome = self.rule > 1 and term[0] == self._sides[0]
            return len(term) > 1 or not (is_outcome or term[0].calls("offset", "cluster"))

        return list(filter(has_columns, self._expanded))

    @cached_property
    def predictors(self) -> dict[Node, Variable]:
        """The variable that each node of the terms stands for."""
        nodes = dict.fromkeys(node for term in self.terms for node in term)
        found = {node: Variable.of(node) for node in nodes}
        degrees = {node: degree(each.node) * each.powers for node, each in found.items()}
        for term in self.terms:
            check_size(sum(map(degrees.__getitem__, term)), MAX_TERM_DEGREE, "in degree")
        return found

    @cached_property
    def variables(self) -> list[Variable]:
        """Every variable of the outcome, the terms, the fixed effects and the strata, once each."""
        found = [*self.outcomes, *self.predictors.values()]
        found += [variable for effect in self.fixed_effects for variable in effect]
        return list(dict.fromkeys([*found, *self.stratifiers]))

    @cached_property
    def plain_columns(self) -> set[str]:
        """The columns that stand in a term as they are, so that their type decides their coding."""
        predictors = (each for each in self.predictors.values() if not each.is_factor)
        return {column.value for each in predictors if (column := _uncomputed(each))}

    @cached_property
    def numeric_columns(self) -> set[str]:
        """The columns that are in the outcome, or that the formula computes with."""
        found = {name for outcome in self.outcomes for name in outcome.node.names()}
        for variable in (*self.variables, *self.offsets_and_clusters):
            waiting = [] if _uncomputed(variable) else [variable.node]
            while waiting:
                node = waiting.pop()
                if node.kind == "name":
                    found.add(node.value)
                elif not (tests_level(node) and node.parts[0].kind == "name"):
                    waiting += node.parts
        offsets = [each for each in self.offsets_and_clusters if not each.is_factor]
        return found | {name for offset in offsets for name in offset.node.names()}

    @cached_property
    def factor_columns(self) -> set[str]:
        """The columns that are only ever used for their levels, as in `C(g)` and `g == 'x'`."""
        used = {
            name for v in (*self.variables, *self.offsets_and_clusters) for name in v.node.names()
        }
        return used - self.plain_columns - self.numeric_columns

    @cached_property
    def optional_columns(self) -> set[str]:
        """The columns that are only ever tested with `%in%`, which is false for a missing cell."""
        nodes = list(self.tree.walk())
        tested = [n.parts[0].value for n in nodes if n.kind == "%in%" and tests_level(n)]
        others = Counter(self.tree.names()) - Counter(tested)
        return (self.factor_columns & set(tested)) - others.keys()

    @cached_property
    def has_dot(self) -> bool:
        """Whether the terms include ".", which stands for all other columns."""
        return any(node.kind == "." for node in self._sides[1].walk())

    def names(self) -> list[str]:
        """The columns that the text and the strata name."""
        named = [name for side in self._sides if side for name in side.names()]
        return list(dict.fromkeys([*named, *filter(None, [self.strata])]))

    def codings(self, levels_of: LevelsOf, has_intercept: bool) -> dict[Node, Coding]:
        """All the columns that each variable of the terms can give.

        In R, a Boolean is a factor, the powers of `poly` are centred, and `center` takes its mean
        over all rows, even those that are left out. These choices matter only for a variable whose
        shift by a constant changes the span of the design matrix. Any other variable gets the
        simpler form: one column of 0 and 1, raw powers, or the mean of the rows that are used.
        """
        variables = {node: _resolved(each, levels_of) for node, each in self.predictors.items()}
        levels = {node: levels_of(variable) for node, variable in variables.items()}
        numbers = {node for node in variables if levels[node] is None}
        booleans = {node for node in numbers if self._is_factor_in_r(node, levels_of)}
        if self.rule == 1 or not booleans & self._shift_sensitive(numbers, has_intercept):
            booleans = set()
        shift_sensitive = self._shift_sensitive(numbers - booleans, has_intercept)
        found = {}
        for node, variable in variables.items():
            if node in booleans:
                variable = replace(variable, node=_without_identity(node), is_factor=True)
                levels[node] = levels_of(variable)
            elif node.calls(*CENTRING) and node not in shift_sensitive:
                variable = Variable(replace(node, value=CENTRE_ON_ROWS_USED))
            own = levels[node]
            if own is None:
                is_centred = self.rule > 1 and variable.is_orthogonal and node in shift_sensitive
                found[node] = numeric_coding(node, variable, is_centred)
            else:
                is_boolean = node in booleans or variable.node.kind in (*COMPARISONS, "%in%")
                found[node] = factor_coding(variable, own, is_boolean and [*own] in _TRUTHS)
        return found

    def _is_factor_in_r(self, node: Node, levels_of: LevelsOf) -> bool:
        """Whether a node that has a number in each row is a Boolean, or `I()` of a text column."""
        inner = _without_identity(node)
        if inner.kind in (*COMPARISONS, "%in%") or self.type_of(inner) == "boolean":
            return True
        return inner.kind == "name" and levels_of(Variable(inner)) is not None

    def absorbed_span(self, has_intercept: bool) -> Span:
        """What the fixed effects span. Without an intercept, a stratum's constant is free too."""
        span = Span()
        for group in [*self.fixed_effects, *([] if has_intercept else [self.stratifiers])]:
            span.add(frozenset(), [variable.node for variable in group])
        return span

    def _shift_sensitive(self, numbers: Collection[Node], has_intercept: bool) -> set[Node]:
        """The `numbers` to which adding a constant can change the span of the design matrix.

        They are those of a term whose other variables are not in the model by themselves.
        """
        span, parts = self.absorbed_span(has_intercept), []
        for term in self.terms:
            own = frozenset(n for n in term if n in numbers or self.predictors[n].left_out)
            parts.append((own, [self.predictors[node].node for node in term if node not in own]))
            span.add(*parts[-1])
        return {
            node for own, factors in parts for node in own if not span.holds(own - {node}, factors)
        }

    def coded(self, levels_of: LevelsOf, has_intercept: bool) -> list[tuple[Coding, ...]]:
        """The columns of each term, after those of the fixed effects.

        Fixed effects already span a constant, and in a family without an intercept a constant has
        no effect. In both cases the factors are coded as if there were an intercept, which is then
        left out. The same goes for `strata()` that are also part of an interaction.
        """
        codings = self.codings(levels_of, has_intercept)
        if has_intercept and not self.fixed_effects:
            return code(self.terms, codings)
        strata = [(node,) for node in codings if node.calls("strata")]
        return code([(), *strata, *filter(None, self.terms)], codings)[1 + len(strata) :]

    def rounding(self) -> str | None:
        """A note that names the rounded variables, or None if all are exact."""
        inexact = [each.node.text for each in self.variables if is_rounded(each.node)]
        if not inexact:
            return None
        return f"{', '.join(map(repr, dict.fromkeys(inexact)))} rounded to {DIGITS} digits"

    def describe(self) -> str:
        """The formula and all that qualifies it, as `check` states them."""
        parts = [repr(self.text)]
        if rounding := self.rounding():
            parts.append(rounding)
        meanings = {"date": "as days since 1970", "string": "exactly as its strings are"}
        for name, kind in (self.types or {}).items():
            parts.append(f"{name!r} {meanings.get(kind, 'as a Boolean')}")
        if self.strata:
            parts.append(f"within strata of {self.strata!r}")
        if not self.intercept:
            parts.append("without an intercept")
        return ", ".join(parts)

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind, **encode(self)}


def _resolved(variable: Variable, levels_of: LevelsOf) -> Variable:
    """The variable, or a factor if it is a column of words inside `I()` or `i()`."""
    if (column := _uncomputed(variable)) is None or column is variable.node:
        return variable
    truths = TRUTH if _without_identity(variable.node) is column else ("true", "false")
    has_words = any(word.lower() not in truths for word in levels_of(Variable(column)) or ())
    return Variable(column, is_factor=True) if has_words else variable


def _uncomputed(variable: Variable) -> Node | None:
    """The column that the variable is, as in `x`, `I(x)` and `i(g, x)`; None if it is computed."""
    node = variable.node if variable.is_factor else _without_identity(variable.node)
    if (node.kind, node.value) == ("sum", UNLESS_TEXT):
        node = node.parts[0]
    is_power = variable.powers > 1 or variable.is_orthogonal
    return node if node.kind == "name" and not is_power else None


def _without_identity(node: Node) -> Node:
    """What is inside any calls of `I()`."""
    return _without_identity(node.parts[0]) if node.calls("I") else node


def _as_factor(node: Node) -> Variable:
    """The variable whose levels are the node's values."""
    return Variable.of(node if node.calls(*FACTORS) else Node("call", "C", (node,), node.text))


def _crossed(node: Node) -> tuple[Variable, ...]:
    """The factors of one fixed effect, such as `site^year`."""
    if node.kind in ("^", ":"):
        return _crossed(node.parts[0]) + _crossed(node.parts[1])
    if node.kind != "name" and not (node.kind == "call" and Variable.of(node).is_factor):
        raise refusal(node, "is no fixed effect; after '|', write columns such as a + b^c")
    return (_as_factor(node),)
