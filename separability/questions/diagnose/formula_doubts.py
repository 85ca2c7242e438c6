"""Warnings about a formula that may not say what its author means, or that R reads otherwise."""

from collections import Counter
from collections.abc import Iterator
from decimal import Decimal

import numpy as np

from separability.evidence.formula.syntax import Node, written
from separability.evidence.formula.variables import Variable
from separability.features.formula import Frame
from separability.support.text import counted, quoted
from separability.tables.cells.numbers import plain_number
from separability.tables.column_names import has_id_name

_MAX_HARMLESS_LEVELS = 10


def formula_doubts(frame: Frame, family: str) -> Iterator[str]:
    """The warnings about a formula whose design matrix has been built on this frame."""
    formula = frame.formula
    if formula.repeats_outcome:
        yield f"the outcome {quoted(formula.label)} is also a term; it is left out there, as in R"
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


def digit_warnings(frame: Frame) -> Iterator[str]:
    """Warn of each term that is a factor only because its numbers are stored as text."""
    for node in frame.formula.predictors:
        if node.kind == "name" and frame.formula.columns[node.value] in frame.table.digits:
            yield (
                f"column {quoted(node.value)} holds numbers that are stored as text, so it is a "
                "factor, as in R and patsy; for the numbers, write "
                f"as.numeric({written(node.value)})"
            )


def _looks_measured(frame: Frame, variable: Variable, family: str) -> bool:
    """Whether a fixed effect has many numbers as its levels, which do not behave as codes do."""
    levels, codes = frame.factor(variable)
    if len(levels) <= _MAX_HARMLESS_LEVELS or has_id_name(variable.node.text):
        return False
    numbers = [plain_number(level, frame.table.record.decimal) for level in levels]
    if None in numbers:
        return False
    if family == "multinomial":  # R's mlogit writes ordinary terms after a bar
        return True
    has_fractions = any((value := Decimal(str(n))) != value.to_integral() for n in numbers)
    return has_fractions or bool(np.mean(np.bincount(codes) == 1) > 0.5)
