"""A formula's columns and design matrix, as the checker computes them from the table."""

import itertools
import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cache
from typing import Any, NoReturn

from separability.checker.arithmetic import require_affordable
from separability.checker.readers.rows import Variables
from separability.errors import InvalidCertificate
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
    refusal,
    rounded,
    tests_level,
)
from separability.evidence.reading import ReadSpec
from separability.evidence.vectors import Vector

Numbers = tuple[list[int], int]
"""Numerators, and their positive denominator."""


def refuse_formula(formula: Formula, rows: object) -> NoReturn:
    """Refuse a formula as a map of labelled rows. It reads a table, as only a regression does."""
    raise InvalidCertificate("only a claim about a regression can have a formula")


def _over_common_denominator(ratios: Sequence[tuple[int, int]]) -> Numbers:
    common = 1
    for bottom in {bottom for _, bottom in ratios}:
        common = math.lcm(common, bottom)
        require_affordable(len(ratios), common.bit_length())
    return [top * (common // bottom) for top, bottom in ratios], common


def _product(factors: Sequence[Numbers], count: int) -> Numbers:
    """The product of these columns, entry by entry. Each has `count` rows."""
    bits = sum(max(max(tops), -min(tops), bottom).bit_length() for tops, bottom in factors)
    require_affordable(count, bits)
    tops = list(map(math.prod, zip([1] * count, *(tops for tops, _ in factors), strict=True)))
    return tops, math.prod(bottom for _, bottom in factors)


class Frame:
    """The table as a formula sees it.

    `numbers(node)` evaluates an expression in every row, and `factor(variable)` gives a factor's
    levels and each row's level. Both remember their results.
    """

    def __init__(self, formula: Formula, record: ReadSpec, table: Variables) -> None:
        self.formula, self.record, self.table = formula, record, table
        self.count = len(table.numbers)
        if not self.count:
            raise InvalidCertificate("no row takes part")
        self.numbers, self.factor = cache(self._numbers), cache(self._factor)

    def only(self, rows: Sequence[int]) -> "Frame":
        """The frame of the rows at these positions."""
        numbers, columns, counts = self.table
        kept = {j: [column[i] for i in rows] for j, column in columns.items()}
        table = Variables([numbers[i] for i in rows], kept, [counts[i] for i in rows])
        return Frame(self.formula, self.record, table)

    def _cells(self, node: Node) -> list[Any]:
        position = self.formula.columns.get(node.value)
        if position not in self.table.columns or position in self.record.vectors:
            raise refusal(node, "is not a column that was read")
        return self.table.columns[position]

    def is_text(self, node: Node) -> bool:
        return node.kind == "name" and self.formula.columns.get(node.value) in self.record.levels

    def levels(self, variable: Variable) -> list[str] | None:
        """The levels of a factor, or None for a numeric variable."""
        is_factor = variable.is_factor or (variable.powers == 1 and self.is_text(variable.node))
        return self.factor(variable)[0] if is_factor else None

    def _factor(self, variable: Variable) -> tuple[list[str], list[int]]:
        """The levels that occur, in order, and the index of each row's level."""
        if self.is_text(node := variable.node):
            cells = self._cells(node)
            present = set(cells)
            declared = self.record.levels[self.formula.columns[node.value]]
            used = [level for level in declared if level in present]
            shown = used if self.record.format == "delimited" else as_decimals(used)
            names: dict[Any, str] = dict(zip(used, shown, strict=True))
        else:
            cells, bottom = self.numbers(node)
            names = {top: level_name(top, bottom) for top in sorted(set(cells))}
        levels = variable.arranged(list(names.values()))
        rank = {level: k for k, level in enumerate(levels)}
        codes = {cell: rank[name] for cell, name in names.items()}
        return levels, [codes[cell] for cell in cells]

    def cells(self, variables: Sequence[Variable]) -> list[int]:
        """The index of each row's combination of these factors' levels, among those that occur."""
        by_row = list(zip([0] * self.count, *(self.factor(v)[1] for v in variables), strict=True))
        rank = {cell: k for k, cell in enumerate(sorted(set(by_row)))}
        return [rank[cell] for cell in by_row]

    def _numbers(self, node: Node) -> Numbers:
        """The value of an expression in every row."""
        if node.kind == "number":
            top, bottom = Fraction(node.value).as_integer_ratio()
            return [top] * self.count, bottom
        if self.is_text(node):
            if not TRUTH.keys() >= {level.lower() for level in self._cells(node)}:
                raise refusal(node, "must be numbers, but holds text")
            return [TRUTH[level.lower()] for level in self._cells(node)], 1
        if node.kind == "name":
            return _over_common_denominator(self._cells(node))
        if tests_level(node):
            levels, codes = self.factor(Variable(node.parts[0]))
            test, (level,) = COMPARISONS[node.kind], as_levels([node.parts[1].value], levels)
            return [int(test(levels[code], level)) for code in codes], 1
        parts = list(map(self.numbers, node.parts))
        if node.kind == "sum":
            common = math.lcm(*(bottom for _, bottom in parts))
            require_affordable(self.count, common.bit_length())
            scaled = ([top * (common // bottom) for top in tops] for tops, bottom in parts)
            return list(map(sum, zip(*scaled, strict=True))), common
        if node.kind in ("*", "^"):
            factors = parts if node.kind == "*" else parts[:1] * int(node.parts[1].value)
            return _product(factors, self.count)
        return self._unary(node, *parts[0]) if len(parts) == 1 else self._binary(node, *parts)

    def _unary(self, node: Node, tops: list[int], bottom: int) -> Numbers:
        if node.kind == "minus":
            return [-top for top in tops], bottom
        if node.value == "I":
            return tops, bottom
        if node.value in CENTRING:
            size = sum(self.table.counts)
            total = sum(top * count for top, count in zip(tops, self.table.counts, strict=True))
            return [top * size - total for top in tops], bottom * size
        return _rounded(node, node.value, [(top, bottom) for top in tops])

    def _binary(self, node: Node, left: Numbers, right: Numbers) -> Numbers:
        pairs = [(a * right[1], b * left[1]) for a, b in zip(left[0], right[0], strict=True)]
        if node.kind in COMPARISONS:
            return [compared(node.kind, *pair, left[1] * right[1]) for pair in pairs], 1
        if node.parts[1].kind == "number" and right[0][0]:
            return _over_common_denominator(pairs)
        return _rounded(node, "/", pairs)


def _rounded(node: Node, function: str, pairs: list[tuple[int, int]]) -> Numbers:
    """An inexact function of each fraction in `pairs`, rounded as the formula prescribes."""
    try:
        values = {pair: rounded(function, *pair) for pair in set(pairs)}
    except ValueError as needed:
        raise refusal(node, f"needs {needed}") from None
    return _over_common_denominator([values[pair] for pair in pairs])


class Design:
    """The design matrix as sparse `rows` of integers, which are the true rows times `unit`.

    The first `absorbed` columns are the levels of the fixed effects. The columns of the terms
    follow, and `names` names them.
    """

    def __init__(self, frame: Frame, has_intercept: bool) -> None:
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
        self.unit = math.lcm(*(bottom for _, (_, bottom) in parts))
        require_affordable(frame.count * len(parts), self.unit.bit_length())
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
            base = frame.numbers(coding.variable.node)
            powers = range(coding.variable.powers)
            numeric.append([(k * stride, [base] * (k + 1)) for k in powers])
        else:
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
        values = _product([factor for _, factors in choice for factor in factors], frame.count)
        found.append(([None if j is None else j + offset for j in columns], values))
    return found
