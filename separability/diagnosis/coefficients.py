"""Classify each coefficient by the signs that it takes over the cone of weak separators.

A coefficient that is always 0 is finite. One that takes only one sign runs to infinity that way,
and one that takes both is "either". A sign is shown by a weak separator that has it, and is ruled
out by Farkas multipliers on the separated rows together with a unit row for that sign.
"""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy import sparse

from separability.diagnosis.covering import AnySpan, span_of_rows
from separability.diagnosis.separation import Separation, working_size
from separability.diagnosis.spans import full_dependency
from separability.evidence.diagnosis import (
    Bound,
    CoefficientEvidence,
    CoefficientStatus,
    SpanEvidence,
)
from separability.evidence.vectors import Vector
from separability.families.signed import FarkasMultipliers, Problem, signs_along, through_origin
from separability.points import Points
from separability.points.integers import IntegerPoints
from separability.points.rows import spread_sample
from separability.points.transforms import constant_points
from separability.support.budget import Budget, LimitReached

Goal = tuple[int, int]
"""A column, and the sign that its coefficient might take."""


@dataclass
class Coefficients:
    """The status of each column of the signed rows, and what proves it so far."""

    separation: Separation
    statuses: list[CoefficientStatus]
    dependency: Vector = field(default_factory=dict)
    """A vector orthogonal to every row. The columns where it is not 0 are unidentified."""
    span: AnySpan | None = None
    """The span of all rows, if it had to be computed."""
    witnesses: list[Vector] = field(default_factory=list)
    """Weak separators that show which signs occur."""
    ruled_out: dict[Goal, FarkasMultipliers] = field(default_factory=dict)
    """For each sign that no weak separator has, the multipliers that prove so."""
    limit: str | None = None
    """Why some statuses are still "undecided"."""

    def evidence(self, budget: Budget) -> CoefficientEvidence:
        bounds = []
        for (column, sign), multipliers in self.ruled_out.items():
            weights = multipliers.weights(budget)
            unit_weight = weights.pop(goal_row(self.separation, column))
            bounds.append(Bound(column, sign * unit_weight, weights))
        return CoefficientEvidence(
            statuses=tuple(self.statuses),
            dependency=self.dependency,
            all_rows=_span_evidence(self.span),
            other_rows=_span_evidence(self.separation.span),
            separators=tuple(self.witnesses),
            bounds=tuple(bounds),
        )


def _span_evidence(span: AnySpan | None) -> SpanEvidence:
    return SpanEvidence(tuple(span.rows.tolist()), tuple(span.kernel)) if span else SpanEvidence()


def goal_row(separation: Separation, column: int) -> int:
    """The row number of a column's unit row. These numbers follow those of the signed rows."""
    return len(separation.problem.signs) + column


def unit_rows(goals: list[Goal], problem: Problem) -> Points:
    """For each goal the row ±e_column, stored so that it can be stacked on the signed rows."""
    if (integers := problem.integer_rows) is not None:
        rows = [{j: sign * integers.denominators[j]} for j, sign in goals]
        return IntegerPoints.of_rows(rows, integers.denominators)
    columns, signs = zip(*goals, strict=True)
    places, shape = (np.arange(len(goals)), columns), (len(goals), problem.signed.shape[1])
    return constant_points(sparse.csr_array((signs, places), shape), problem.signed)


class _SeparatorCone:
    """The cone of weak separators, in coordinates orthogonal to the balanced rows."""

    def __init__(self, separation: Separation, budget: Budget) -> None:
        self.separation, self.budget = separation, budget
        self.signed, self.span = separation.problem.signed, separation.span
        self.size = working_size(separation.problem) if self.span.kernel else len(separation.rows)
        self.working = spread_sample(separation.rows, self.size)
        self.projected: Points = self.span.project(self.signed, self.working, budget)

    def tied_columns(self, columns: list[int]) -> dict[int, list[Goal]]:
        """Group the columns whose coefficients are equal up to sign on the whole cone.

        Each group is stored under its first column, as pairs of a column and its sign relative to
        the first. One test then settles the group. For example, where a reference level is
        separated, all other levels of its factor form one group.
        """
        if self.separation.problem.integer_rows is None:
            return {j: [(j, 1)] for j in columns}
        groups: dict[frozenset[tuple[int, int]], list[Goal]] = {}
        coordinates = self.span.basis.take(np.array(columns)).numerators()
        for j, row in zip(columns, coordinates, strict=True):
            sign = 1 if row[min(row)] > 0 else -1
            up_to_sign = frozenset((k, sign * x) for k, x in row.items())
            groups.setdefault(up_to_sign, []).append((j, sign))
        tied = {}
        for group in groups.values():
            first, first_sign = group[0]
            tied[first] = [(j, sign * first_sign) for j, sign in group]
        return tied

    def separator_with(self, goals: list[Goal]) -> Vector | FarkasMultipliers:
        """A weak separator with all these signs, or multipliers that prove there is none.

        The cone has an interior in these coordinates, so strict inequalities lose nothing.
        """
        units = unit_rows(goals, self.separation.problem)
        wanted = self.span.project(units, np.arange(len(goals)), self.budget)
        names = [goal_row(self.separation, column) for column, _ in goals]
        while True:
            rows = np.concatenate([self.working, names])
            outcome = through_origin(self.projected.stack(wanted), rows, self.budget)
            if isinstance(outcome, FarkasMultipliers):
                return outcome
            vector = self.span.lift(outcome.vector)
            others = np.setdiff1d(self.separation.rows, self.working, assume_unique=True)
            if len(others):
                side = signs_along(self.signed.take(others), vector, self.budget)
                others = others[side < 0]
            if not len(others):
                return vector
            self.working = np.union1d(self.working, spread_sample(others, self.size))
            self.projected = self.span.project(self.signed, self.working, self.budget)


def classify_coefficients(
    separation: Separation, budget: Budget, *, full_rank: bool = False
) -> Coefficients:
    """Classify every coefficient. Those that a limit leaves open are "undecided".

    With `full_rank`, the caller knows that no column is a combination of others.
    """
    result = Coefficients(separation, ["undecided"] * separation.span.dimension)
    for column in separation.span.pinned:
        result.statuses[column] = "finite"
    try:
        if not full_rank:
            _find_dependencies(result, budget)
        _find_signs(result, budget)
    except LimitReached as limit:
        result.limit = str(limit)
    return result


def _find_dependencies(result: Coefficients, budget: Budget) -> None:
    """Mark as unidentified each column that takes part in an exact linear dependency."""
    separation = result.separation
    signed = separation.problem.signed
    if separation.name == "none":
        result.dependency = separation.span.generic_vector()
    elif signed.shape[0] < signed.shape[1] and (vector := full_dependency(signed, budget)):
        result.dependency = vector
    else:
        result.span = span_of_rows(separation.problem, separation.rows, budget, separation.span)
        result.dependency = result.span.generic_vector()
    for column in result.dependency:
        result.statuses[column] = "unidentified"


def _find_signs(result: Coefficients, budget: Budget) -> None:
    """Settle each remaining column as "+inf", "-inf" or "either"."""
    reported = range(result.separation.problem.absorbed, len(result.statuses))
    columns = [j for j in reported if result.statuses[j] == "undecided"]
    if not columns:
        return
    cone = _SeparatorCone(result.separation, budget)
    reached, tied = _signs_of(result.separation.vector), cone.tied_columns(columns)
    columns = list(tied)
    # In a wide cone one separator has many of the wanted signs, so each success doubles the number
    # of signs that are asked for at once.
    batch = 1
    while columns:
        budget.check(f"{len(columns):,} coefficients left")
        goals = [(j, -1 if (j, 1) in reached else 1) for j in columns[:batch]]
        outcome = cone.separator_with(goals)
        if isinstance(outcome, FarkasMultipliers):
            blocked = [goal for goal in goals if goal_row(cone.separation, goal[0]) in outcome.rows]
            if len(blocked) == 1:
                # This sign is ruled out. The opposite sign occurs, since the separation's own
                # vector lies in the interior of the cone.
                column, sign = blocked[0]
                is_goal = outcome.names == goal_row(cone.separation, column)
                for j, factor in tied[column]:
                    names = np.where(is_goal, goal_row(cone.separation, j), outcome.names)
                    result.ruled_out[j, sign * factor] = replace(outcome, names=names)
                    result.statuses[j] = "-inf" if sign * factor > 0 else "+inf"
            batch = max(batch // 4, 1)
        else:
            result.witnesses.append(outcome)
            reached |= _signs_of(outcome)
            batch *= 2
        for j in columns:
            if (j, 1) in reached and (j, -1) in reached:
                for member, _ in tied[j]:
                    result.statuses[member] = "either"
        columns = [j for j in columns if result.statuses[j] == "undecided"]


def _signs_of(vector: Vector) -> set[Goal]:
    return {(j, 1 if value > 0 else -1) for j, value in vector.items()}
