"""Warnings that an answer may rest on an accident: rounding, missing cells, or a column of ids."""

from collections.abc import Iterator, Sequence

import numpy as np

from separability.diagnosis.separation import Separation, find_separation
from separability.errors import LeadingWarning, LimitReached, Option
from separability.evidence.formula.variables import Variable
from separability.features.formula import Frame
from separability.points import Points, SubsetPoints
from separability.points.base import VStack
from separability.points.transforms import Signed
from separability.solver.rounding import describe_rounding, rounded_columns, rounded_ties
from separability.support.budget import Budget
from separability.support.text import quoted
from separability.tables.warnings import has_many_levels, id_warnings, looks_like_id


def formula_warnings(frame: Frame) -> Iterator[str]:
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


def rounding_warnings(separation: Separation, names: Sequence[str], budget: Budget) -> list[str]:
    """Warn if the answer rests on a column that, but for rounding, is a combination of others.

    `names` are those of the signed rows' columns. Models with many levels are not examined.
    """
    if len(separation.problem.levels):
        return []
    try:
        warning = _separated_by_rounding(separation, names, budget)
        warning = warning or _overlapping_by_rounding(separation, names, budget)
    except LimitReached:
        return []
    return [warning] if warning else []


def _separated_by_rounding(
    separation: Separation, names: Sequence[str], budget: Budget
) -> str | None:
    """The warning for rows that are separated only by the rounding errors in a column."""
    problem, signed = separation.problem, separation.problem.signed
    if not len(separation.rows) or not (found := rounded_columns(signed, None, False, budget)):
        return None
    kept = np.setdiff1d(np.arange(signed.shape[1]), [each.column for each in found])
    still_separated = len(find_separation(problem.only(kept), budget).rows)
    if still_separated >= len(separation.rows):
        return None
    return (
        f"{describe_rounding(found, names)}, and the answer rests on that: without it there is "
        f"{'less' if still_separated else 'no'} separation; leave it out, or compute it in a "
        "formula, whose arithmetic is exact"
    )


def _overlapping_by_rounding(
    separation: Separation, names: Sequence[str], budget: Budget
) -> str | None:
    """The warning for rows that overlap only because rounding broke a tie between them."""
    problem, signed = separation.problem, separation.problem.signed
    overlapping: Points = SubsetPoints(signed, np.setdiff1d(problem.all_rows, separation.rows))
    if len(equalities := problem.equalities):
        negated = Signed(SubsetPoints(signed, equalities), np.full(len(equalities), -1, np.int8))
        overlapping = VStack(overlapping, negated)
    if not (found := rounded_ties(overlapping, budget)):
        return None
    return (
        f"on some rows {describe_rounding(found, names)}, and the answer rests on that: with "
        "exact numbers more rows may be separated, and a fit in floats diverges; compute such a "
        "column in a formula, whose arithmetic is exact"
    )
