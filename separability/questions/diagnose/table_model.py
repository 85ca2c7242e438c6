"""The default model: a logistic regression of a table's label on all its other columns."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from separability.diagnosis.findings import FewestErrors, Findings
from separability.errors import InputError
from separability.evidence.certificate import Certificate
from separability.evidence.diagnosis import DiagnosisClaim
from separability.evidence.vectors import Vector
from separability.families.regression.outcome import Outcome
from separability.families.signed import MANY_LEVELS, Problem
from separability.points import Indices, Points
from separability.points.integers import IntegerPoints
from separability.questions.diagnose.causes import MAX_EXACT_CELLS, table_causes
from separability.questions.diagnose.leaks import ColumnErrors, possible_leaks, screen
from separability.questions.diagnose.report import column_accuracies
from separability.questions.diagnose.summary import INTERCEPT, FewestRows, Summary, distinct
from separability.questions.inputs import as_table, certify
from separability.support.budget import Budget
from separability.tables.options import ReadOptions
from separability.tables.table import Table, TwoClasses


@dataclass(frozen=True, eq=False)
class TableModel:
    """A `Model` whose signed row i is row i of the table. The intercept is its last column."""

    classes: TwoClasses
    has_intercept: bool
    column_errors: tuple[ColumnErrors, ...]

    is_default = True
    can_drop_rows = True

    @property
    def table(self) -> Table:
        return self.classes.table

    @cached_property
    def names(self) -> dict[int, str]:
        features = self.table.columns
        if not self.has_intercept:
            return dict(enumerate(distinct(features)))
        _, *names = distinct([INTERCEPT, *features])
        return {len(features): INTERCEPT} | dict(enumerate(names))

    @property
    def terms(self) -> list[int]:
        return self.table.sources

    def summary(self) -> Summary:
        table, (rows, columns) = self.table, self.table.points.shape
        positive, negative = self.classes.labels
        return Summary(
            coefficients={self.names[column]: "undecided" for column in range(columns)},
            intercept="undecided" if self.has_intercept else None,
            column_errors=self.column_errors,
            rows=rows,
            columns=columns,
            label=table.label,
            positive=positive,
            negative=negative,
            notes=table.notes if self.has_intercept else ("no intercept", *table.notes),
            warnings=table.warnings,
            _positive_rows=int(np.count_nonzero(self.classes.signs > 0)),
            _line_of=table.line_of,
        )

    def problem(self) -> Problem:
        return Problem(_features(self.table), self.classes.signs, self.has_intercept)

    def term_name(self, column: int) -> str:
        return self.table.source_name(self.table.sources[column])

    def separated_rows(self, strict: Indices) -> list[int]:
        return self.table.source_rows(strict)

    def causes(self, findings: Findings) -> tuple[str, ...]:
        return table_causes(self.classes, findings)

    def comparisons(self, strict: Indices) -> list[str]:
        return []

    def identical_rows(self, findings: Findings) -> list[list[int]]:
        errors = findings.fewest_errors  # that search starts from the identical rows
        groups = errors.removal.identical if errors and errors.removal else []
        return [self.table.source_rows(group) for group in groups]

    def fewest_rows(self, errors: FewestErrors) -> FewestRows:
        rows = tuple(self.table.source_rows(errors.rows))
        return FewestRows(errors.min_inequalities, len(rows), rows)

    def certificate(self, findings: Findings, budget: Budget) -> Certificate:
        source_rows = self.table.source_rows(range(len(self.classes.signs)))
        return certify(_claim(findings, source_rows, budget).shortened(), self.classes)

    def numbers_in_certificate(self, signed_rows: Indices) -> list[int]:
        return self.table.source_rows(signed_rows)


def read_table_model(
    X: Any, y: Any, options: ReadOptions, positive: Any, negative: Any, intercept: bool
) -> TableModel:
    """Read the table, choose its two classes, and screen its columns for leaks."""
    options = replace(options, reference_levels=True)

    def model_of(table: Table, how: ReadOptions) -> TableModel:
        chosen = Outcome.of_table(table).two_classes(positive, negative, table.labels.find)
        classes = table.split(*chosen)
        return TableModel(classes, intercept, screen(classes, how))

    try:
        table = as_table(X, y, options)
    except InputError as error:
        is_stream = isinstance(X, str | os.PathLike) and not os.path.exists(X)
        if is_stream or options.missing == "drop-columns":
            raise
        # Being missing may itself give the label away, and dropping such rows would only hide
        # that. So read the table again with all its rows, and screen it for such a leak.
        all_rows = replace(options, missing="drop-columns")
        try:
            screened = model_of(as_table(X, y, all_rows), all_rows).column_errors
        except InputError:
            screened = ()
        leaks = possible_leaks(screened)
        if not any(column.leaks_by_absence for column in leaks):
            raise
        problem = f"{error.problem} (some columns may leak the label: {column_accuracies(leaks)})"
        raise InputError(problem, remedies=error.remedies, names_file=error.names_file) from None
    return model_of(table, options)


def _features(table: Table) -> Points:
    """The table's matrix, made exact and sparse if nearly all its columns are levels of text.

    In that form, `diagnosis/` eliminates the levels without ever making them dense.
    """
    from scipy.sparse import coo_array

    points, (count, width) = table.points, table.points.shape
    is_level = np.isin(table.sources, list(table.record.levels))
    numeric = np.flatnonzero(~is_level)
    few_numbers = count * len(numeric) <= MAX_EXACT_CELLS and len(numeric) <= MANY_LEVELS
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


def _claim(findings: Findings, source_rows: list[int], budget: Budget) -> DiagnosisClaim:
    """The exact evidence, in which signed row i has its number in the input, `source_rows[i]`."""

    def rows(signed_rows: Iterable[int]) -> tuple[int, ...]:
        return tuple(source_rows[i] for i in signed_rows)

    def weights(on_signed_rows: Vector) -> Vector:
        return {source_rows[i]: weight for i, weight in on_signed_rows.items()}

    assert findings.full_model is not None
    separation = findings.separation
    proof = findings.full_model.evidence(budget)
    column_sets = (each.evidence(budget) for each in findings.column_sets)
    return DiagnosisClaim(
        intercept=separation.problem.intercept,
        separated_rows=rows(separation.rows.tolist()),
        separator=separation.vector,
        balance=weights(separation.multipliers(budget)),
        coefficients=replace(
            proof,
            all_rows=replace(proof.all_rows, rows=rows(proof.all_rows.rows)),
            other_rows=replace(proof.other_rows, rows=rows(proof.other_rows.rows)),
            bounds=tuple(replace(bound, weights=weights(bound.weights)) for bound in proof.bounds),
        ),
        column_sets=tuple(
            replace(each, overlaps=tuple(map(weights, each.overlaps))) for each in column_sets
        ),
    )
