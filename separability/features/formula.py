"""Apply a formula to a table: evaluate its variables exactly, and build the design matrix."""

import itertools
import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from separability.errors import InputError
from separability.evidence.formula import Formula
from separability.evidence.formula.rules import Rule
from separability.evidence.formula.syntax import COMPARISONS, Node, refusal
from separability.evidence.formula.terms import (
    MAX_DESIGN_ENTRIES,
    Coding,
    check_size,
    column_names,
    width,
)
from separability.evidence.formula.values import TRUTH, as_decimals, as_levels, days, rounded
from separability.evidence.formula.variables import (
    CENTRE_ON_ROWS_USED,
    CENTRING,
    Variable,
    divides_exactly,
    tests_level,
)
from separability.points import Indices
from separability.points.exact import Integers, over_common_denominator
from separability.points.integers import Entries, IntegerPoints
from separability.support.text import did_you_mean, quoted, quoted_list
from separability.tables.variables import Variables


class ExactColumn(NamedTuple):
    """A column of rational numbers, as integers over one positive denominator."""

    numerators: Integers
    denominator: int

    def ranked(self) -> tuple[Integers, Indices]:
        """The distinct numerators in ascending order, and for each row the index of its own."""
        # Doubles sort far faster than Python's integers, and suffice unless they merge two values.
        with suppress(OverflowError):
            doubles = self.numerators.astype(float)
            _, firsts, codes = np.unique(doubles, return_index=True, return_inverse=True)
            if (self.numerators[firsts][codes] == self.numerators).all():
                return self.numerators[firsts], codes
        values, codes = np.unique(self.numerators, return_inverse=True)
        return values, codes


class Factor(NamedTuple):
    """A categorical variable: the levels that occur, and for each row the index of its level."""

    levels: list[str]
    codes: Indices


def combination_codes(factors: Sequence[Indices], count: int) -> Indices:
    """Number the combinations of levels that occur in `count` rows, and give each row's number.

    >>> combination_codes([np.array([0, 0, 1]), np.array([3, 0, 0])], 3).tolist()
    [1, 0, 2]
    """
    combined = np.zeros(count, np.intp)
    for codes in factors:
        level_count = int(codes.max(initial=0)) + 1
        combined = np.unique(combined * level_count + codes, return_inverse=True)[1]
    return combined


class Frame:
    """The variables of a formula, evaluated on some `rows` of a table: what R calls a model frame.

    Each variable is computed once and kept.
    """

    def __init__(self, formula: Formula, table: Variables, rows: Indices | None = None) -> None:
        self.formula, self.table = formula, table
        self.rows = np.arange(table.count) if rows is None else rows
        self.counts = np.ones(len(self.rows), int)
        if table.counts is not None:
            self.counts = table.counts[self.rows]
        self.rule = Rule(formula.rule)
        self._known_numbers: dict[Node, ExactColumn] = {}
        self._known_factors: dict[Variable, Factor] = {}

    def only(self, rows: Indices) -> "Frame":
        """The frame of the rows at these positions."""
        frame = Frame(self.formula, self.table, self.rows[rows])
        frame.rule = self.rule
        return frame

    def with_all_rows_of(self, node: Node) -> "Frame":
        """The frame of every row that has the node's cells, which is where R evaluates the node."""
        positions = {self.formula.columns[name] for name in node.names()}
        if positions and (self.table.record.drop_rows or len(self.rows) < self.table.count):
            return Frame(self.formula, self.table.complete_in(positions))
        return self

    def numbers(self, node: Node) -> ExactColumn:
        """The value of an arithmetic expression in each row."""
        if node not in self._known_numbers:
            self._known_numbers[node] = self._evaluate(node)
        return self._known_numbers[node]

    def factor(self, variable: Variable) -> Factor:
        """A variable as a factor. The levels of a numeric one are its values, from low to high."""
        if variable not in self._known_factors:
            self._known_factors[variable] = self._make_factor(variable)
        return self._known_factors[variable]

    def source_rows(self, rows: Indices) -> list[int]:
        """The positions of these rows in the input, before any row was left out."""
        return self.table.source_rows(self.rows[rows])

    def place(self, row: int) -> str:
        """How a message names a row, such as "line 7"."""
        return self.table.source.place(self.source_rows(np.array([row]))[0])

    def _has_levels(self, node: Node) -> bool:
        """Whether the node is the bare name of a column that was read as text, or of dates."""
        return node.kind == "name" and self.formula.columns[node.value] in self.table.levels

    def is_text(self, node: Node) -> bool:
        """Whether the node is the bare name of a column of text."""
        return self._has_levels(node) and self.formula.type_of(node) != "date"

    def levels(self, variable: Variable) -> list[str] | None:
        """The levels of a factor, or None for a numeric variable."""
        return self.factor(variable).levels if self.is_factor(variable) else None

    def is_factor(self, variable: Variable) -> bool:
        """Whether the variable is categorical: written with C(), or a column of text."""
        return variable.is_factor or (variable.powers == 1 and self.is_text(variable.node))

    def _make_factor(self, variable: Variable) -> Factor:
        if self._has_levels(variable.node):
            position = self.formula.columns[variable.node.value]
            names, codes = self.table.levels[position]
            codes = codes[self.rows]
            present = {names[k] for k in np.unique(codes).tolist()}
            levels = [level for level in self.table.record.levels[position] if level in present]
            if self.table.record.format != "delimited" and not self.formula.type_of(variable.node):
                shown = dict(zip(levels, as_decimals(levels), strict=True))
                levels, names = list(shown.values()), [shown.get(name, name) for name in names]
        else:
            exact = self.numbers(variable.node)
            values, codes = exact.ranked()
            levels = names = self.rule.level_names(variable.node, [*values], exact.denominator)
        levels = variable.arranged(levels)
        rank = {level: k for k, level in enumerate(levels)}
        return Factor(levels, np.array([rank.get(name, -1) for name in names], np.intp)[codes])

    def cells(self, variables: Sequence[Variable]) -> Indices:
        """For each row, the number of its combination of these factors' levels."""
        return combination_codes([self.factor(each).codes for each in variables], len(self.rows))

    def _evaluate(self, node: Node) -> ExactColumn:
        if node.kind == "name":
            return self._column(node)
        if node.kind == "number":
            numerator, denominator = Fraction(node.value).as_integer_ratio()
            return ExactColumn(np.full(len(self.rows), numerator, object), denominator)
        if tests_level(node):
            return self._test_level(node)
        parts = list(map(self.numbers, node.parts))
        numerators, denominator = parts[0]
        if node.kind == "sum":
            if len(parts) == 1:
                self._refuse_yes_and_no(node)
            common = math.lcm(*(part.denominator for part in parts))
            scaled = [part.numerators * (common // part.denominator) for part in parts]
            return ExactColumn(np.sum(scaled, axis=0), common)
        if node.kind == "minus":
            return ExactColumn(-numerators, denominator)
        if node.kind == "^":
            exponent = parts[1].numerators[0]
            return ExactColumn(numerators**exponent, denominator**exponent)
        if node.kind == "call":
            return self._call(node, parts[0])
        return self._binary_operation(node, *parts)

    def _binary_operation(self, node: Node, left: ExactColumn, right: ExactColumn) -> ExactColumn:
        """A product, a comparison or a quotient."""
        common = left.denominator * right.denominator
        if node.kind == "*":
            return ExactColumn(left.numerators * right.numerators, common)
        # These are the numerators of the two sides over the common denominator.
        lefts, rights = left.numerators * right.denominator, right.numerators * left.denominator
        if node.kind in COMPARISONS:
            holds = self.rule.compare(node, zip(lefts, rights, strict=True), common)
            return ExactColumn(np.array(holds, object), 1)
        if divides_exactly(node) and rights[0]:
            return ExactColumn(lefts if rights[0] > 0 else -lefts, abs(rights[0]))
        return self._rounded(node, "/", lefts, rights)

    def _refuse_yes_and_no(self, conversion: Node) -> None:
        """Refuse `as.numeric` of words that R does not read as Booleans, and so not as 0 and 1."""
        (column,) = conversion.parts
        if self.is_text(column):
            words = self.factor(Variable(column)).levels
            if any(word.lower() in ("yes", "no") for word in words):
                raise refusal(conversion, "holds words; write a factor C(g) or a test g == 'yes'")

    def _column(self, node: Node) -> ExactColumn:
        """A column of the table as numbers. Words such as "yes" and "no" count as 1 and 0."""
        if self.formula.type_of(node) == "date":
            return self._days(node)
        if self.is_text(node):
            levels, codes = self.factor(Variable(node))
            if words := [level for level in levels if level.lower() not in TRUTH]:
                raise refusal(
                    node,
                    f"must be numbers, but holds categories ({quoted_list(words, 3)}); write a "
                    "factor as C(g), and a test as g == 'x'",
                )
            return ExactColumn(
                np.array([TRUTH[level.lower()] for level in levels], object)[codes], 1
            )
        points = self.table.numbers[self.formula.columns[node.value]]
        if points.shape[1] > 1:
            raise refusal(node, "is a column of vectors; give each of its numbers a column")
        exact = points.exact(self.rows)
        return ExactColumn(exact.numerators[:, 0], exact.denominators[0])

    def _days(self, node: Node) -> ExactColumn:
        """A column of dates or durations, in days."""
        levels, codes = self.factor(Variable(node))
        try:
            numerators, denominator = over_common_denominator(list(map(days, levels)))
        except ValueError as level:
            raise refusal(node, f"holds dates, but also {quoted(str(level))}") from None
        return ExactColumn(np.array(numerators, object)[codes], denominator)

    def _test_level(self, node: Node) -> ExactColumn:
        """1 in the rows where a test such as `status == 'dead'` holds, and 0 in the others."""
        column = node.parts[0]
        levels, codes = self.factor(Variable(column))
        wanted = as_levels([part.value for part in node.parts[1:]], levels)
        is_wanted = np.isin(np.array(levels, object), wanted)
        if wanted and not is_wanted.any():
            hint = did_you_mean(wanted[0], levels) or f"there are {quoted_list(levels)}"
            raise refusal(column, f"has no level {quoted(wanted[0])}; {hint}")
        holds = ~is_wanted[codes] if node.kind == "!=" else is_wanted[codes]
        return ExactColumn(holds.astype(int).astype(object), 1)

    def _call(self, node: Node, argument: ExactColumn) -> ExactColumn:
        numerators, denominator = argument
        if node.value == "I":
            return argument
        if node.value == "abs":
            return ExactColumn(abs(numerators), denominator)
        if node.value in CENTRING:
            mean = self._centre(node)
            common = math.lcm(denominator, mean.denominator)
            shifted = numerators * (common // denominator) - int(mean * common)
            return ExactColumn(shifted, common)
        return self._rounded(
            node, node.value, numerators, np.full(len(numerators), denominator, object)
        )

    def _centre(self, node: Node) -> Fraction:
        """The mean that a call such as `center(x)` subtracts.

        As in R, it is over all rows that have the argument's cells, even those that are left out.
        """
        (argument,) = node.parts
        mean = self._mean(argument)
        if node.value != CENTRE_ON_ROWS_USED:
            overall = self.with_all_rows_of(argument)._mean(argument)
            if overall != mean and self.rule.takes_mean_of_all_rows(node):
                mean = overall
        return mean

    def _mean(self, node: Node) -> Fraction:
        """The mean of an expression, weighted by the counts."""
        (numerators, denominator), counts = self.numbers(node), self.counts.astype(object)
        return Fraction(numerators @ counts, denominator * counts.sum())

    def _rounded(
        self, node: Node, function: str, numerators: Integers, denominators: Integers
    ) -> ExactColumn:
        """Apply a function whose values must be rounded, once to each distinct argument."""
        pairs = list(zip(numerators.tolist(), denominators.tolist(), strict=True))
        values = {}
        for pair in dict.fromkeys(pairs):
            try:
                values[pair] = rounded(function, *pair)
            except ValueError as needed:
                where = self.place(pairs.index(pair))
                raise refusal(node, f"needs {needed}, which {where} does not give") from None
        results, common = over_common_denominator(list(values.values()))
        scaled = dict(zip(values, results, strict=True))
        return ExactColumn(np.array([scaled[pair] for pair in pairs], object), common)


@dataclass(frozen=True, eq=False)
class Design:
    """The design matrix: a column for each level of the fixed effects, then the terms' columns."""

    frame: Frame
    has_intercept: bool
    """Whether the family has an intercept. The formula may still remove it."""

    @cached_property
    def terms(self) -> list[tuple[Coding, ...]]:
        """Each term, as the columns that each of its variables contributes."""
        return self.frame.formula.coded(self.frame.levels, self.has_intercept)

    @cached_property
    def names(self) -> list[str]:
        """The names of the terms' columns. The fixed effects have none."""
        return [name for term in self.terms for name in column_names(term)]

    @property
    def absorbed(self) -> int:
        """The number of columns that belong to fixed effects."""
        return self.points.shape[1] - len(self.names)

    @cached_property
    def points(self) -> IntegerPoints:
        """The matrix itself, exact and sparse."""
        count, effects = len(self.frame.rows), self.frame.formula.fixed_effects
        stored = sum(math.prod(coding.variable.powers for coding in term) for term in self.terms)
        check_size(
            count * (stored + len(effects)), MAX_DESIGN_ENTRIES, "entries", "use fewer terms"
        )
        parts: list[Entries] = []
        denominators: list[int] = []
        for codes in map(self.frame.cells, effects):
            parts.append((np.arange(count), codes + len(denominators), np.ones(count, int)))
            denominators += [1] * (codes.max() + 1)
        for term in self.terms:
            term_denominators = np.ones(width(term), object)
            for (rows, columns, values), denominator in self._entries(term):
                parts.append((rows, columns + len(denominators), values))
                term_denominators[columns] = denominator
            denominators += term_denominators.tolist()
        if not denominators:
            raise InputError("the model has no coefficient; give the formula a term")
        return IntegerPoints.summing(parts, count, denominators)

    def _entries(self, term: Sequence[Coding]) -> list[tuple[Entries, int]]:
        """The nonzero entries of one term, in parts that each have one denominator.

        A row's levels select one of the term's columns, and the entry there is the product of the
        numeric variables. With `poly`, each choice of powers has its own columns and its own part.
        """
        count = len(self.frame.rows)
        columns, is_coded, stride = np.zeros(count, np.intp), np.ones(count, bool), 1
        numeric = []
        for coding in term:
            if coding.levels is None:
                powers = enumerate(map(self.frame.numbers, coding.powers))
                numeric.append([(k * stride, *power) for k, power in powers])
            else:
                levels, codes = self.frame.factor(coding.variable)
                # The first levels may have no column, and then get a negative code.
                codes = codes - (len(levels) - len(coding.levels))
                is_coded &= codes >= 0
                columns += stride * codes
            stride *= len(coding.names)
        rows, found = np.flatnonzero(is_coded), []
        for choice in itertools.product(*numeric):
            values = math.prod(
                (numerators[rows] for _, numerators, _ in choice), start=np.ones(len(rows), int)
            )
            entries = rows, columns[rows] + sum(offset for offset, _, _ in choice), values
            found.append((entries, math.prod(denominator for _, _, denominator in choice)))
        return found
