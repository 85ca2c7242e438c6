"""A formula's columns, exactly, and its design matrix."""

import itertools
import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from separability.errors import InputError
from separability.evidence.formula import Formula
from separability.evidence.formula.syntax import COMPARISONS, Node
from separability.evidence.formula.terms import (
    MAX_DESIGN_ENTRIES,
    Coding,
    check_size,
    column_names,
    width,
)
from separability.evidence.formula.variables import (
    CENTRING,
    TRUTH,
    Variable,
    as_decimals,
    as_levels,
    compared,
    level_name,
    nearest,
    refusal,
    rounded,
    tests_level,
)
from separability.points import Indices
from separability.points.exact import Integers
from separability.points.integers import Entries, IntegerPoints
from separability.support.text import quoted, quoted_list
from separability.tables.variables import Variables


class Exact(NamedTuple):
    """A column of integers over one positive denominator."""

    tops: Integers
    bottom: int

    def ranked(self) -> tuple[Integers, Indices]:
        """The distinct numerators in ascending order, and which one each row has."""
        with suppress(OverflowError):
            _, firsts, codes = np.unique(self.tops.astype(float), True, True)
            if (self.tops[firsts][codes] == self.tops).all():
                return self.tops[firsts], codes
        values, codes = np.unique(self.tops, return_inverse=True)
        return values, codes


class Factor(NamedTuple):
    """The levels that occur, in order, and which one each row has."""

    levels: list[str]
    codes: Indices


class Frame:
    """A table's `rows` as a formula sees them."""

    def __init__(self, formula: Formula, table: Variables, rows: Indices | None = None) -> None:
        self.formula, self.table = formula, table
        self.rows = np.arange(table.count) if rows is None else rows
        self.counts = np.ones(len(self.rows), int)
        if table.counts is not None:
            self.counts = table.counts[self.rows]
        self.numbers, self.factor = cache(self._numbers), cache(self._factor)

    def source_rows(self, rows: Indices) -> list[int]:
        return self.table.source_rows(self.rows[rows])

    def place(self, row: int) -> str:
        """A row as a person would look for it."""
        return self.table.source.place(self.source_rows(np.array([row]))[0])

    def is_text(self, node: Node) -> bool:
        return node.kind == "name" and self.formula.columns[node.value] in self.table.levels

    def is_factor(self, variable: Variable) -> bool:
        return variable.is_factor or (variable.powers == 1 and self.is_text(variable.node))

    def _factor(self, variable: Variable) -> Factor:
        """Numbers are levels in ascending order."""
        if self.is_text(variable.node):
            position = self.formula.columns[variable.node.value]
            names, codes = self.table.levels[position]
            codes = codes[self.rows]
            present = {names[k] for k in np.unique(codes).tolist()}
            levels = [level for level in self.table.record.levels[position] if level in present]
            if self.table.record.format != "delimited":
                shown = dict(zip(levels, as_decimals(levels), strict=True))
                levels, names = list(shown.values()), [shown.get(name, name) for name in names]
        else:
            exact = self.numbers(variable.node)
            values, codes = exact.ranked()
            levels = names = [level_name(top, exact.bottom) for top in values]
        levels = variable.arranged(levels)
        rank = {level: k for k, level in enumerate(levels)}
        return Factor(levels, np.array([rank.get(name, -1) for name in names], np.intp)[codes])

    def cells(self, variables: Sequence[Variable]) -> Indices:
        """Which combination of these factors' levels each row has, among those that occur."""
        codes = np.zeros(len(self.rows), np.intp)
        for levels, own in map(self.factor, variables):
            codes = np.unique(codes * len(levels) + own, return_inverse=True)[1]
        return codes

    def _numbers(self, node: Node) -> Exact:
        if node.kind == "name":
            return self._column(node)
        if node.kind == "number":
            top, bottom = Fraction(node.value).as_integer_ratio()
            return Exact(np.full(len(self.rows), top, object), bottom)
        if tests_level(node):
            return self._test_level(node)
        parts = list(map(self.numbers, node.parts))
        tops, bottom = parts[0]
        if node.kind == "sum":
            common = math.lcm(*(part.bottom for part in parts))
            return Exact(np.sum([t * (common // b) for t, b in parts], axis=0), common)
        if node.kind == "minus":
            return Exact(-tops, bottom)
        if node.kind == "^":
            return Exact(tops ** parts[1].tops[0], bottom ** parts[1].tops[0])
        if node.kind == "call":
            return self._call(node, parts[0])
        other, under = parts[1]
        if node.kind == "*":
            return Exact(tops * other, bottom * under)
        if node.kind in COMPARISONS:
            pairs = zip(tops * under, other * bottom, strict=True)
            holds = [compared(node.kind, *pair, bottom * under) for pair in pairs]
            return Exact(np.array(holds, object), 1)
        if node.parts[1].kind == "number" and other[0]:
            return Exact(tops * under, bottom * other[0])
        return self._rounded(node, "/", tops * under, other * bottom)

    def _column(self, node: Node) -> Exact:
        if self.is_text(node):
            levels, codes = self.factor(Variable(node))
            if words := [level for level in levels if level.lower() not in TRUTH]:
                raise refusal(node, f"must be numbers, but holds text ({quoted_list(words, 3)})")
            return Exact(np.array([TRUTH[level.lower()] for level in levels], object)[codes], 1)
        points = self.table.numbers[self.formula.columns[node.value]]
        if points.shape[1] > 1:
            raise refusal(node, "is a column of vectors; give each of its numbers a column")
        exact = points.exact(self.rows)
        return Exact(exact.numerators[:, 0], exact.denominators[0])

    def _test_level(self, node: Node) -> Exact:
        levels, codes = self.factor(Variable(column := node.parts[0]))
        (level,) = as_levels([node.parts[1].value], levels)
        if level not in levels:
            raise refusal(column, f"has no level {quoted(level)}{nearest(level, levels)}")
        holds = (codes == levels.index(level)) == (node.kind == "==")
        return Exact(holds.astype(int).astype(object), 1)

    def _call(self, node: Node, argument: Exact) -> Exact:
        tops, bottom = argument
        if node.value == "I":
            return argument
        if node.value in CENTRING:
            counts = self.counts.astype(object)
            return Exact(tops * counts.sum() - tops @ counts, bottom * counts.sum())
        return self._rounded(node, node.value, tops, np.full(len(tops), bottom, object))

    def _rounded(self, node: Node, function: str, tops: Integers, bottoms: Integers) -> Exact:
        pairs = list(zip(tops.tolist(), bottoms.tolist(), strict=True))
        values = {}
        for pair in dict.fromkeys(pairs):
            try:
                values[pair] = rounded(function, *pair)
            except ValueError as needed:
                where = self.place(pairs.index(pair))
                raise refusal(node, f"needs {needed}, which {where} does not give") from None
        common = math.lcm(*{bottom for _, bottom in values.values()})
        scaled = {pair: top * (common // bottom) for pair, (top, bottom) in values.items()}
        return Exact(np.array([scaled[pair] for pair in pairs], object), common)


@dataclass(frozen=True, eq=False)
class Design:
    """The design matrix: a column for each level of the fixed effects, and then the terms'."""

    frame: Frame
    has_intercept: bool
    """Whether the family has one. The formula may still remove it."""

    @cached_property
    def terms(self) -> list[tuple[Coding, ...]]:
        frame = self.frame
        return frame.formula.coded(
            lambda own: frame.factor(own).levels if frame.is_factor(own) else None,
            self.has_intercept,
        )

    @cached_property
    def names(self) -> list[str]:
        """Of the terms' columns."""
        return [name for term in self.terms for name in column_names(term)]

    @property
    def absorbed(self) -> int:
        return self.points.shape[1] - len(self.names)

    @cached_property
    def points(self) -> IntegerPoints:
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
            own = np.ones(width(term), object)
            for (rows, columns, values), bottom in self._entries(term):
                parts.append((rows, columns + len(denominators), values))
                own[columns] = bottom
            denominators += own.tolist()
        if not denominators:
            raise InputError("the model has no coefficient; give the formula a term")
        return IntegerPoints.summing(parts, count, denominators)

    def _entries(self, term: Sequence[Coding]) -> list[tuple[Entries, int]]:
        """For each choice of a power of each numeric variable, its entries and denominator."""
        count = len(self.frame.rows)
        columns, is_coded, stride = np.zeros(count, np.intp), np.ones(count, bool), 1
        numeric = []
        for coding in term:
            if coding.levels is None:
                tops, bottom = self.frame.numbers(coding.variable.node)
                powers = range(1, coding.variable.powers + 1)
                numeric.append([((k - 1) * stride, tops**k, bottom**k) for k in powers])
            else:
                levels, codes = self.frame.factor(coding.variable)
                codes = codes - (len(levels) - len(coding.levels))
                is_coded &= codes >= 0
                columns += stride * codes
            stride *= len(coding.names)
        rows, found = np.flatnonzero(is_coded), []
        for choice in itertools.product(*numeric):
            values = math.prod((tops[rows] for _, tops, _ in choice), start=np.ones(len(rows), int))
            entries = rows, columns[rows] + sum(offset for offset, _, _ in choice), values
            found.append((entries, math.prod(bottom for _, _, bottom in choice)))
        return found
