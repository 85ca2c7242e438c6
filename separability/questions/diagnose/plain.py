"""The diagnosis without a formula: a label of two classes, on all the other columns."""

import os
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from separability.diagnosis.findings import Findings, examine
from separability.errors import InputError, LimitReached, Option, for_caller
from separability.families.regression.base import fitting_families
from separability.families.signed import MANY_LEVELS, Problem
from separability.features.formula import Exact
from separability.points import Points
from separability.points.integers import IntegerPoints
from separability.questions.diagnose.causes import Scale, Split, name_causes
from separability.questions.diagnose.leaks import ColumnErrors, screen
from separability.questions.diagnose.report import leaks
from separability.questions.diagnose.result import (
    INTERCEPT,
    Diagnosis,
    FewestRows,
    distinct,
    with_estimates,
)
from separability.questions.diagnose.rounding import rounding_warnings
from separability.questions.inputs import as_table, certify
from separability.support.budget import Budget
from separability.support.text import quoted, quoted_list
from separability.tables.column_names import find_columns
from separability.tables.options import ReadOptions
from separability.tables.table import Table, TwoClasses

_EXACT_CELLS = 2_000_000
"""The most numbers that are made exact where a proof does not need them all."""
_MOST_SPLITS = 50


def diagnose_table(
    X: Any, y: Any, options: ReadOptions, classes: tuple[Any, Any], intercept: bool, budget: Budget
) -> Diagnosis:
    question = _read(X, y, options, classes)
    table, names = question.table, distinct([*[INTERCEPT] * intercept, *question.table.columns])
    asked = Diagnosis(
        coefficients=dict.fromkeys(names[intercept:], "undecided"),
        intercept="undecided" if intercept else None,
        column_errors=_screen(question, options),
        rows=table.points.shape[0],
        columns=table.points.shape[1],
        label=table.label,
        positive=question.labels[0],
        negative=question.labels[1],
        notes=(*["no intercept"] * (not intercept), *table.notes),
        warnings=table.warnings,
        _classes=question.describe(),
        _line_of=table.line_of,
    )
    try:
        found = examine(Problem(_points(table), question.signs, intercept), table.sources, budget)
    except LimitReached as limit:
        return replace(asked, reason=str(limit))
    return _adopt(asked, found, question, budget)


def _read(X: Any, y: Any, options: ReadOptions, classes: tuple[Any, Any]) -> TwoClasses:
    try:
        table = as_table(X, y, options)
    except InputError as error:
        # Being missing may itself be the leak, and dropping such rows would only hide it.
        can_reread = os.path.exists(X) if isinstance(X, str | os.PathLike) else True
        if can_reread and options.missing != "drop-columns":
            with suppress(InputError):
                options = replace(options, missing="drop-columns")
                screened = _screen(as_table(X, y, options).two_classes(*classes), options)
                if any(each.stands_out and each.rule == "being missing" for each in screened):
                    error.args = (f"{error.args[0]}. Some columns may leak: {leaks(screened)}",)
        raise
    if classes[0] is None and len(table.classes) > 2:
        try:
            numbers = [float(label) for label in table.classes]
        except (TypeError, ValueError, OverflowError):
            numbers = None
        raise InputError(
            f"the label {quoted(table.label)} has {len(table.classes):,} values "
            f"({quoted_list(table.classes, 4)}); {fitting_families(len(table.classes), numbers)}; "
            "to compare one class with the rest, name it with --positive"
        )
    return table.two_classes(*classes)


def _screen(question: TwoClasses, options: ReadOptions) -> tuple[ColumnErrors, ...]:
    incomplete: set[int] = set()
    if (source := question.table.source) is not None and options.missing == "drop-columns":
        incomplete = set(question.table.record.dropped) - set(source.index_columns)
        incomplete -= find_columns(source, options.drop, Option("drop"))
        incomplete &= find_columns(source, options.columns, Option("columns")) or incomplete
    return screen(question, incomplete)


def _points(table: Table) -> Points:
    """The features; as an exact sparse matrix if most are levels, so that none is made dense."""
    from scipy.sparse import coo_array

    points, (count, width) = table.points, table.points.shape
    is_level = np.isin(table.sources, list(table.record.levels))
    numeric = np.flatnonzero(~is_level)
    few_numbers = count * len(numeric) <= _EXACT_CELLS and len(numeric) <= MANY_LEVELS
    if width - len(numeric) <= MANY_LEVELS or not few_numbers:
        return points
    parts, denominators = [], np.ones(width, object)
    for block in points.blocks():
        rows, columns = coo_array(points.floats(block)).nonzero()
        rows, columns = rows[is_level[columns]].astype(np.intp), columns[is_level[columns]]
        parts.append((rows + block.start, columns, np.ones(len(rows), int)))
    exact = points.exact(np.arange(count), numeric)
    denominators[numeric] = exact.denominators
    rows, columns = np.nonzero(exact.numerators)
    parts.append((rows, numeric[columns], exact.numerators[rows, columns]))
    return IntegerPoints.summing(parts, count, denominators.tolist())


def _adopt(asked: Diagnosis, found: Findings, question: TwoClasses, budget: Budget) -> Diagnosis:
    table, separation, statuses = question.table, found.separation, found.coefficients.statuses
    intercept = {asked.columns: INTERCEPT} if asked.intercept else {}
    names = intercept | dict(enumerate(asked.coefficients))
    rounding = rounding_warnings(separation, [*asked.coefficients, INTERCEPT], budget)
    result = replace(
        asked,
        separation=separation.name,
        separated_rows=tuple(table.source_rows(separation.rows)),
        causes=_causes(found, question),
        coefficients=dict(zip(asked.coefficients, statuses, strict=False)),
        intercept=statuses[-1] if intercept else None,
        separating_columns=tuple(
            tuple(table.source_name(table.sources[group[0]]) for group in each.groups)
            for each in found.column_sets
        ),
        reason=found.limit and for_caller(found.limit),
        warnings=(*asked.warnings, *rounding),
        _certify=lambda own: certify(found.claim(table.source_rows, own), question),
    )
    if (removal := found.removal) is not None:
        rows = tuple(table.source_rows(removal.rows))
        result = replace(
            result,
            fewest_rows=FewestRows(removal.search.lower, len(rows), rows),
            identical_rows=tuple(tuple(table.source_rows(group)) for group in removal.identical),
        )
    return with_estimates(result, found.estimates, names, True) if found.estimates else result


def _causes(found: Findings, question: TwoClasses) -> tuple[str, ...]:
    table, separation, count = question.table, found.separation, len(question.signs)
    if not len(separation.rows):
        return ()
    splits, has_intercept = [], separation.problem.intercept
    for j in list(table.record.levels)[:_MOST_SPLITS]:
        own = np.flatnonzero(np.array(table.sources) == j)
        codes = np.zeros(table.points.shape[1])
        codes[own] = np.arange(1, len(own) + 1)
        cells = np.concatenate(
            [table.points.floats(rows) @ codes for rows in table.points.blocks()]
        )
        if np.isfinite(cells).all():
            scale = Scale.of_factor(table.source_name(j), table.record.levels[j], cells.astype(int))
            splits.append(Split((scale,), has_reference=has_intercept))
    statuses = zip(table.sources, found.coefficients.statuses, strict=False)
    numeric = [
        k for k, (j, own) in enumerate(statuses) if j not in table.record.levels and own != "finite"
    ]
    for k in numeric[: min(_MOST_SPLITS, _EXACT_CELLS // count)]:
        exact = table.points.exact(np.arange(count), np.array([k]))
        column = Exact(exact.numerators[:, 0], exact.denominators[0])
        splits.append(Split((), Scale.of_numbers(table.columns[k], column)))
    excluded = np.zeros((count, 2), bool)
    excluded[separation.rows, (question.signs[separation.rows] > 0).astype(int)] = True
    positive, negative = question.labels
    rest = f" other than {positive}" if negative is None else f"={negative}"
    return name_causes(splits, [f"{table.label}={positive}", f"{table.label}{rest}"], excluded)
