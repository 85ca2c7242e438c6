"""Warnings about a formula that may not say what its author means, or that R reads otherwise."""

from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from separability.errors import InputError, LeadingWarning, Option
from separability.evidence.formula.syntax import Node, written
from separability.evidence.formula.terms import Span
from separability.evidence.formula.variables import Variable
from separability.features.formula import Frame
from separability.support.text import column_name, counted, quoted
from separability.tables.cells.numbers import plain_number
from separability.tables.column_names import has_id_name
from separability.tables.warnings import has_many_levels, id_warnings, looks_like_id

_MAX_HARMLESS_LEVELS = 10


def formula_warnings(frame: Frame, family: str) -> Iterator[str]:
    """The warnings about a formula whose design matrix has been built on this frame."""
    formula = frame.formula
    yield from _about_columns(frame)
    if formula.repeats_outcome:
        yield f"the outcome {quoted(formula.label)} is also a term; it is left out there, as in R"
    if formula.adds_minus_one:
        yield "'+ -1' removes the intercept, as in R, but patsy keeps it; both remove it at '- 1'"
    for text in frame.rule.rounded_tests:
        yield (
            f"in {quoted(text)}, some numbers that differ are taken as equal, since they round to "
            "the same double; to compare them exactly, compare their difference with 0"
        )
    for text in frame.rule.exact_tests:
        yield (
            f"{quoted(text)} is decided exactly, but in some rows its sides round to the same "
            "double, so a program that reads them as doubles takes them as equal"
        )
    for variable, *crossed in formula.fixed_effects:
        if not crossed and _looks_measured(frame, variable, family):
            levels = counted(len(frame.factor(variable).levels), "fixed effect")
            yield (
                f"{quoted(variable.node.text)} looks like a measurement, but after '|' it gives "
                f"{levels}, which can separate almost anything; for one slope, make it a term "
                "before the '|'"
            )
    if test := _test_with_missing_cells(frame):
        yield (
            f"every row that misses a cell of {quoted(test.text)} is left out, but R keeps one in "
            "which the test is decided even so; to keep it, store the test as a column"
        )


def _about_columns(frame: Frame) -> Iterator[str]:
    """Warn of missing text that became a level, and of terms that look like ids."""
    formula, table, rows = frame.formula, frame.table, len(frame.rows)
    for name, position in formula.columns.items():
        if "" in table.record.levels.get(position, ()) and name not in formula.optional_columns:
            yield (
                f"the missing cells of column {quoted(name)} are taken as a level; to leave out "
                "their rows, as R does, name the column in the formula and pass "
                f"{Option('missing', 'drop-rows')}"
            )
    named, from_dot = set(formula.names()), []
    for node in dict.fromkeys(node for term in formula.terms for node in term):
        if frame.is_text(node):  # C(id) is no bare name, and so gets no warning
            levels = len(frame.factor(Variable(node)).levels)
            if has_many_levels(levels, rows):
                yield LeadingWarning(
                    f"column {quoted(node.value)} is text with {levels:,} levels in {rows:,} rows, "
                    "which can separate almost anything; if it is an id, leave it out, and if it "
                    "is a date or a quantity, write it as plain numbers"
                )
        elif node.kind == "name" and node.value not in named:  # only "." brought it in
            from_dot.append(formula.columns[node.value])
    yield from id_warnings(table.source, [j for j in from_dot if looks_like_id(table.source, j)])


def _test_with_missing_cells(frame: Frame) -> Node | None:
    """An "and", "or" or `%in%` that is the only reason why some rows are left out."""
    formula = frame.formula
    uses = Counter(formula.tree.names())
    for node in formula.tree.walk():
        if (node.kind, node.value) in ((">=", "logic"), ("%in%", "levels")):
            for name, count in Counter(node.names()).items():
                if count == uses[name] and formula.columns[name] in frame.table.incomplete:
                    return node
    return None


def require_one_meaning(frame: Frame) -> None:
    """Refuse a column of numbers stored as text that is both a factor and computed with."""
    formula = frame.formula
    for name in sorted(formula.plain_columns & formula.numeric_columns):
        if formula.columns[name] in frame.table.digits:
            raise InputError(
                f"column {quoted(name)} holds numbers that are stored as text, which makes it a "
                "factor in R and patsy, but the formula also computes with it",
                remedies=[
                    f"where it stands alone, write C({written(name)}) for the factor or "
                    f"as.numeric({written(name)}) for the numbers"
                ],
            )


def storage_warnings(frame: Frame, data: Any) -> Iterator[str]:
    """Warn of each term whose meaning depends on how its column of numbers is stored."""
    formula, digits = frame.formula, frame.table.digits
    for name in sorted(formula.plain_columns):
        if (position := formula.columns[name]) in digits:
            yield (
                f"column {quoted(name)} holds numbers that are stored as text, so it is a "
                f"factor, as in R and patsy; for the numbers, write as.numeric({written(name)})"
            )
        elif position in frame.table.numbers and _holds_objects(data, name, position):
            yield (
                f"column {quoted(name)} is taken as numbers, but patsy takes it as a factor, since "
                f"its dtype is object; for the factor, write C({written(name)})"
            )
    for test in (node for node in formula.tree.walk() if node.kind in ("<", "<=", ">", ">=")):
        if digits & {formula.columns[part.value] for part in test.parts if part.kind == "name"}:
            yield (
                f"{quoted(test.text)} compares numbers, but they are stored as text, which R "
                "compares in alphabetical order"
            )


def marginality_warnings(frame: Frame, has_intercept: bool) -> Iterator[str]:
    """Warn of the first term to which R may give fewer columns than patsy does.

    R drops a factor's first level if the term's other variables are all in one earlier term. That
    loses part of the span where the earlier term also has a numeric variable of its own.
    """
    formula = frame.formula
    codings = formula.codings(frame.levels, has_intercept)
    spanned, mentioned = formula.absorbed_span(has_intercept), Span()
    for term in formula.terms:
        factors = {n: codings[n].variable.node for n in term if codings[n].is_complete}
        numbers = frozenset(term).difference(factors)
        for node in factors:
            rest = [other for other in term if other != node]
            is_spanned = spanned.holds(numbers, (factors[n] for n in rest if n in factors))
            if rest and mentioned.holds(frozenset(), rest) and not is_spanned:
                yield (
                    f"{quoted(':'.join(n.text for n in term))} has a column for every level of "
                    f"{quoted(node.text)}, as in patsy, but R may leave one out and fit a smaller "
                    f"model; they agree if {quoted(':'.join(n.text for n in rest))} is also a term"
                )
                return
        spanned.add(numbers, factors.values())
        mentioned.add(frozenset(), term)


def _holds_objects(data: Any, name: str, position: int) -> bool:
    """Whether this is a DataFrame's column of objects, and not of Booleans or exact fractions."""
    # A column without a name of its own is one that `with_column` made from a list.
    if not hasattr(data, "iloc") or name == column_name((), position):
        return False
    column = data.iloc[:, position]
    return column.dtype == "O" and {bool, np.bool_, Decimal, Fraction}.isdisjoint(map(type, column))


def _looks_measured(frame: Frame, variable: Variable, family: str) -> bool:
    """Whether a fixed effect has many numeric levels that look like measurements, not codes."""
    levels, codes = frame.factor(variable)
    if len(levels) <= _MAX_HARMLESS_LEVELS or has_id_name(variable.node.text):
        return False
    numbers = [plain_number(level, frame.table.record.decimal) for level in levels]
    if None in numbers:
        return False
    if family == "multinomial":  # R's mlogit writes ordinary terms after a bar
        return True
    values = [Decimal(str(number)) for number in numbers]
    has_fractions = any(value != value.to_integral() for value in values)
    most_levels_have_one_row = bool(np.mean(np.bincount(codes) == 1) > 0.5)
    return has_fractions or most_levels_have_one_row
