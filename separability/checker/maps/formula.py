"""A formula's columns and design matrix, as the checker computes them from the table."""

import itertools
import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from typing import Any, NoReturn

from separability.checker.arithmetic import require_affordable
from separability.checker.readers.rows import Variables
from separability.errors import InputError, InvalidCertificate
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
from separability.evidence.reading import ReadSpec
from separability.evidence.vectors import Vector

Numbers = tuple[list[int], int]
"""Numerators, and their positive denominator."""

_STEPS_FOR_ANY_TABLE = 20_000_000
_STEPS_PER_CELL = 1000
_STEPS_PER_ENTRY = 100
_STEPS_PER_ROUNDING = 200
_BITS_PER_STEP = 300
"""Multiplying or dividing two numbers of k times this length takes about k² steps."""


def refuse_formula(formula: Formula, rows: object) -> NoReturn:
    """Refuse a formula as a map of labelled rows. It reads a table, as only a regression does."""
    raise InvalidCertificate("only a claim about a regression can have a formula")


def _common_multiple(bottoms: Collection[int], count: int) -> int:
    """The least common denominator, if `count` numbers over it are affordable."""
    common = 1
    for bottom in bottoms:
        common = math.lcm(common, bottom)
        require_affordable(count, common.bit_length())
    return common


def _over_common_denominator(ratios: Sequence[tuple[int, int]]) -> Numbers:
    common = _common_multiple({bottom for _, bottom in ratios}, len(ratios))
    return [top * (common // bottom) for top, bottom in ratios], common


def _bits(column: Numbers) -> int:
    """The length of the longest number in a column."""
    tops, bottom = column
    return max(max(tops), -min(tops), bottom).bit_length()


@dataclass
class Allowance:
    """How many more steps of arithmetic a formula may take.

    A short formula can ask for hours of work on a tiny table. A real one takes a bounded number of
    steps for each cell of the table, and for each entry of the columns that its certificate names.
    """

    steps: int

    @classmethod
    def of(cls, table: Variables, names: int) -> "Allowance":
        per_row = _STEPS_PER_CELL * len(table.columns) + _STEPS_PER_ENTRY * names
        return cls(_STEPS_FOR_ANY_TABLE + per_row * len(table.numbers))

    def spend(self, operations: int, bits: int = 0) -> None:
        """Pay in advance for this many operations on numbers of this length."""
        self.steps -= operations * (1 + (bits // _BITS_PER_STEP) ** 2)
        if self.steps < 0:
            raise InvalidCertificate(
                "its formula takes more arithmetic than the limit for a table of this size"
            )


class Frame:
    """The table as a formula sees it.

    `numbers(node)` evaluates an expression in every row, and `factor(variable)` gives a factor's
    levels and each row's level. Both remember their results. `complete_in` reads the table again,
    with all the rows that have a cell at each of some positions.
    """

    def __init__(
        self,
        formula: Formula,
        record: ReadSpec,
        table: Variables,
        complete_in: Callable[[Collection[int]], Variables],
        allowance: Allowance,
    ) -> None:
        self.formula, self.record, self.table = formula, record, table
        self.complete_in, self.count = complete_in, len(table.numbers)
        if not self.count:
            raise InvalidCertificate("no row takes part")
        self.rule, self.allowance = Rule(formula.rule), allowance
        self.lacks_rows = record.drop_rows
        self.numbers, self.factor = cache(self._numbers), cache(self._factor)

    def _of(self, table: Variables, *, lacks_rows: bool) -> "Frame":
        """The frame of other rows of the same data."""
        frame = Frame(self.formula, self.record, table, self.complete_in, self.allowance)
        frame.rule, frame.lacks_rows = self.rule, lacks_rows
        return frame

    def only(self, rows: Sequence[int]) -> "Frame":
        """The frame of the rows at these positions."""
        numbers, columns, counts = self.table
        kept = {j: [column[i] for i in rows] for j, column in columns.items()}
        table = Variables([numbers[i] for i in rows], kept, [counts[i] for i in rows])
        return self._of(table, lacks_rows=self.lacks_rows or len(rows) < self.count)

    def product(self, factors: Sequence[Numbers]) -> Numbers:
        """The product of these columns, entry by entry."""
        bits = sum(map(_bits, factors))
        require_affordable(self.count, bits)
        self.allowance.spend(self.count * len(factors))
        self.allowance.spend(self.count, bits)
        by_row = zip([1] * self.count, *(tops for tops, _ in factors), strict=True)
        return list(map(math.prod, by_row)), math.prod(bottom for _, bottom in factors)

    def _cells(self, node: Node) -> list[Any]:
        position = self.formula.columns.get(node.value)
        if position not in self.table.columns or position in self.record.vectors:
            raise refusal(node, "is not a column that was read")
        return self.table.columns[position]

    def _has_levels(self, node: Node) -> bool:
        return node.kind == "name" and self.formula.columns.get(node.value) in self.record.levels

    def is_text(self, node: Node) -> bool:
        return self._has_levels(node) and self.formula.type_of(node) != "date"

    def levels(self, variable: Variable) -> list[str] | None:
        """The levels of a factor, or None for a numeric variable."""
        is_factor = variable.is_factor or (variable.powers == 1 and self.is_text(variable.node))
        return self.factor(variable)[0] if is_factor else None

    def _factor(self, variable: Variable) -> tuple[list[str], list[int]]:
        """The levels that occur, in order, and the index of each row's level."""
        self.allowance.spend(10 * self.count)
        if self._has_levels(node := variable.node):
            cells = self._cells(node)
            present = set(cells)
            declared = self.record.levels[self.formula.columns[node.value]]
            self.allowance.spend(len(declared))
            used = [level for level in declared if level in present]
            used += sorted(present.difference(used))  # of rows that are read only for a mean
            is_as_stored = self.record.format == "delimited" or self.formula.type_of(node)
            shown = used if is_as_stored else as_decimals(used)
            names: dict[Any, str] = dict(zip(used, shown, strict=True))
        else:
            cells, bottom = column = self.numbers(node)
            tops = sorted(set(cells))
            self.allowance.spend(20 * len(tops), _bits(column))
            names = dict(zip(tops, self.rule.level_names(node, tops, bottom), strict=True))
        levels = variable.arranged(list(names.values()))
        rank = {level: k for k, level in enumerate(levels)}
        codes = {cell: rank[name] for cell, name in names.items()}
        return levels, [codes[cell] for cell in cells]

    def cells(self, variables: Sequence[Variable]) -> list[int]:
        """The index of each row's combination of these factors' levels, among those that occur."""
        self.allowance.spend(self.count * (len(variables) + 20))
        by_row = list(zip([0] * self.count, *(self.factor(v)[1] for v in variables), strict=True))
        rank = {cell: k for k, cell in enumerate(sorted(set(by_row)))}
        return [rank[cell] for cell in by_row]

    def _numbers(self, node: Node) -> Numbers:
        """The value of an expression in every row."""
        self.allowance.spend(self.count)
        if node.kind == "number":
            top, bottom = Fraction(node.value).as_integer_ratio()
            return [top] * self.count, bottom
        if node.kind == "name":
            return self._column(node)
        if tests_level(node):
            levels, codes = self.factor(Variable(node.parts[0]))
            self.allowance.spend(20 * len(levels))
            wanted = set(as_levels([part.value for part in node.parts[1:]], levels))
            return [int((levels[code] in wanted) != (node.kind == "!=")) for code in codes], 1
        self.allowance.spend(self.count * len(node.parts))
        parts = list(map(self.numbers, node.parts))
        if node.kind in ("*", "^"):
            return self.product(parts if node.kind == "*" else parts[:1] * int(node.parts[1].value))
        common = _common_multiple({bottom for _, bottom in parts}, self.count)
        self.allowance.spend(self.count * len(parts), max(common.bit_length(), *map(_bits, parts)))
        if node.kind == "sum":
            scaled = ([top * (common // bottom) for top in tops] for tops, bottom in parts)
            return list(map(sum, zip(*scaled, strict=True))), common
        return self._unary(node, *parts[0]) if len(parts) == 1 else self._binary(node, *parts)

    def _column(self, node: Node) -> Numbers:
        cells = self._cells(node)
        if not self._has_levels(node):
            return _over_common_denominator(cells)
        try:
            if self.is_text(node):
                return [TRUTH[level.lower()] for level in cells], 1
            return _over_common_denominator(list(map(cache(days), cells)))
        except (KeyError, ValueError):
            raise refusal(node, "must be numbers, but holds text") from None

    def _unary(self, node: Node, tops: list[int], bottom: int) -> Numbers:
        if node.kind == "minus":
            return [-top for top in tops], bottom
        if node.value == "I":
            return tops, bottom
        if node.value == "abs":
            return list(map(abs, tops)), bottom
        if node.value in CENTRING:
            total, size = self._centre(node).as_integer_ratio()
            common = math.lcm(bottom, size)
            factor, shift = common // bottom, total * (common // size)
            return [top * factor - shift for top in tops], common
        return self._rounded(node, node.value, [(top, bottom) for top in tops])

    def _centre(self, node: Node) -> Fraction:
        """The mean that a call such as `center(x)` subtracts."""
        (argument,) = node.parts
        mean = self._mean(argument)
        positions = {self.formula.columns[name] for name in argument.names()}
        if positions and self.lacks_rows and node.value != CENTRE_ON_ROWS_USED:
            table = self.complete_in(positions)
            self.allowance.spend(20 * len(table.numbers) * len(positions))
            try:
                overall = self._of(table, lacks_rows=len(positions) > 1)._mean(argument)
            except InputError:
                if self.rule.takes_mean_of_all_rows(node):
                    raise
                return mean  # Rule 1 never looked at the other rows, so they may hold anything.
            if overall != mean and self.rule.takes_mean_of_all_rows(node):
                return overall
        return mean

    def _mean(self, node: Node) -> Fraction:
        (tops, bottom), counts = self.numbers(node), self.table.counts
        total = sum(top * count for top, count in zip(tops, counts, strict=True))
        return Fraction(total, bottom * sum(counts))

    def _binary(self, node: Node, left: Numbers, right: Numbers) -> Numbers:
        pairs = [(a * right[1], b * left[1]) for a, b in zip(left[0], right[0], strict=True)]
        if node.kind in COMPARISONS:
            return self.rule.compare(node, pairs, left[1] * right[1]), 1
        if divides_exactly(node) and right[0][0]:
            return _over_common_denominator(pairs)
        return self._rounded(node, "/", pairs)

    def _rounded(self, node: Node, function: str, pairs: list[tuple[int, int]]) -> Numbers:
        """An inexact function of each fraction in `pairs`, rounded as the formula prescribes."""
        distinct = set(pairs)
        self.allowance.spend(_STEPS_PER_ROUNDING * len(distinct))
        try:
            values = {pair: rounded(function, *pair) for pair in distinct}
        except ValueError as needed:
            raise refusal(node, f"needs {needed}") from None
        return _over_common_denominator([values[pair] for pair in pairs])


class Design:
    """The design matrix as sparse `rows` of integers, which are the true rows times `unit`.

    The first `absorbed` columns are the levels of the fixed effects. The columns of the terms
    follow, and `names` names them.
    """

    def __init__(self, frame: Frame, has_intercept: bool) -> None:
        self.has_intercept = has_intercept
        terms = frame.formula.coded(frame.levels, has_intercept)
        stored = sum(math.prod(coding.variable.powers for coding in term) for term in terms)
        self.max_row_entries = stored + len(frame.formula.fixed_effects)
        check_size(frame.count * self.max_row_entries, MAX_DESIGN_ENTRIES, "entries")
        self.names = [name for term in terms for name in column_names(term)]
        self.term_of = [
            k if term else -1 for k, term in enumerate(terms) for _ in range(width(term))
        ]
        """For each named column, its term; -1 for the intercept."""
        parts: list[tuple[Sequence[int | None], Numbers]] = []
        self.absorbed = 0
        for codes in map(frame.cells, frame.formula.fixed_effects):
            parts.append(([self.absorbed + code for code in codes], ([1] * frame.count, 1)))
            self.absorbed += max(codes) + 1
        first = self.absorbed
        for term in terms:
            parts += _entries(frame, term, first)
            first += width(term)
        bottoms = {bottom for _, (_, bottom) in parts}
        self.unit = _common_multiple(bottoms, frame.count * len(parts))
        frame.allowance.spend(frame.count * len(parts), self.unit.bit_length())
        self.rows: list[Vector] = [{} for _ in range(frame.count)]
        for columns, (tops, bottom) in parts:
            factor = self.unit // bottom
            for row, j, top in zip(self.rows, columns, tops, strict=True):
                if top and j is not None:
                    row[j] = top * factor


def _entries(
    frame: Frame, term: Sequence[Coding], first: int
) -> list[tuple[Sequence[int | None], Numbers]]:
    """The entries of a term whose columns start at `first`.

    For each choice of a power of every numeric variable, a row has at most one entry. So each
    choice gives a pair: the column of each row's entry, or None, and the entries' values.
    """
    columns: list[int | None] = [first] * frame.count
    stride, numeric = 1, []
    for coding in term:
        if coding.levels is None:
            numeric.append([(k * stride, frame.numbers(n)) for k, n in enumerate(coding.powers)])
        else:
            frame.allowance.spend(frame.count)
            levels, codes = frame.factor(coding.variable)
            shifts = {level: k * stride for k, level in enumerate(coding.levels)}
            columns = [
                None if j is None or (shift := shifts.get(levels[code])) is None else j + shift
                for j, code in zip(columns, codes, strict=True)
            ]
        stride *= len(coding.names)
    found: list[tuple[Sequence[int | None], Numbers]] = []
    for choice in itertools.product(*numeric):
        offset = sum(shift for shift, _ in choice)
        values = frame.product([factor for _, factor in choice])
        found.append(([None if j is None else j + offset for j in columns], values))
    return found
