"""Classify the coefficients of the model that R would fit.

R omits each column that is a combination of earlier ones. That leaves a model of full rank, in
which every coefficient is identified.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from separability.diagnosis.coefficients import (
    Coefficients,
    classify_coefficients,
    goal_row,
    unit_rows,
)
from separability.diagnosis.covering import AnySpan, span_of_rows
from separability.diagnosis.separation import Separation, find_separation
from separability.evidence.diagnosis import CoefficientStatus, EstimatesEvidence, RankEvidence
from separability.evidence.vectors import Vector, combine
from separability.families.signed import Problem, whole_numbers
from separability.support.budget import Budget


def dependencies(span: AnySpan, order: Sequence[int], budget: Budget) -> dict[int, Vector]:
    """Find each column of `order` that, on the span's rows, is a combination of earlier columns.

    Each is mapped to its dependency: a vector orthogonal to the span that uses no other dependent
    column. Columns that are not in `order`, the fixed effects, count as earliest. The method is
    Gauss-Jordan elimination on the orthogonal vectors, from the last column to the first.
    """
    rank = {j: k for k, j in enumerate(order)}
    vectors = span.basis.transposed()
    found: dict[int, Vector] = {}

    def without(vector: Vector, j: int) -> Vector:
        budget.check()
        return whole_numbers(combine([(found[j][j], vector), (-vector[j], found[j])]))

    relevant = np.unique(vectors.rows[np.isin(vectors.columns, order)])
    for vector in vectors.take(relevant).numerators():
        while used := [j for j in vector if j in rank]:
            if (last := max(used, key=rank.__getitem__)) not in found:
                found[last] = whole_numbers(vector)
                break
            vector = without(vector, last)
    dependent = sorted(found, key=rank.__getitem__)
    for last in dependent:
        for j in [j for j in found[last] if j in found and j != last]:
            found[last] = without(found[last], j)
    return {j: found[j] for j in dependent}


@dataclass(frozen=True)
class Estimates:
    """The omitted columns, and the status of the coefficients without them."""

    separation: Separation
    all_rows: AnySpan
    """The span of all signed rows."""
    omitted: dict[int, Vector]
    """The columns that depend on earlier ones, each with its dependency."""
    dropped: dict[int, Vector]
    """The columns that depend on earlier ones once the separated rows are left out."""
    reduced: Coefficients | None
    """The coefficients, whose column k is `kept[k]`. None if no row is separated."""

    @property
    def kept(self) -> list[int]:
        return [j for j in range(self.separation.span.dimension) if j not in self.omitted]

    @property
    def statuses(self) -> list[CoefficientStatus]:
        """The status of every column of the signed rows. An omitted one is "unidentified"."""
        found: list[CoefficientStatus] = ["unidentified"] * self.separation.span.dimension
        for k, j in enumerate(self.kept):
            found[j] = self.reduced.statuses[k] if self.reduced else "finite"
        return found

    def evidence(self, budget: Budget) -> EstimatesEvidence:
        problem, kept = self.separation.problem, self.kept
        separators: list[Vector] = []
        bounds: list[Vector] = []
        if (reduced := self.reduced) is not None:
            vectors = [reduced.separation.vector, *reduced.witnesses]
            separators = [{kept[k]: value for k, value in each.items()} for each in vectors]
            bounds = _bounds(reduced, budget)
        return EstimatesEvidence(
            statuses=tuple(self.statuses[problem.absorbed :]),
            all_rows=_rank_evidence(problem, self.all_rows, self.omitted, budget),
            other_rows=_rank_evidence(problem, self.separation.span, self.dropped, budget),
            separators=tuple(separators),
            bounds=tuple(bounds),
        )


def _rank_evidence(
    problem: Problem, span: AnySpan, dependent: dict[int, Vector], budget: Budget
) -> RankEvidence:
    """Prove the rank: by independent combinations of rows in which the fixed effects cancel."""
    effects = span.on_first(problem.signed, problem.absorbed, budget) if problem.absorbed else None
    rows = span.rows if effects is None else np.setdiff1d(span.rows, effects.rows)
    combinations = [{i: 1} for i in rows.tolist()]
    if effects is not None and combinations:
        combinations = effects.cancel(problem.signed, combinations, budget)
    return RankEvidence(tuple(combinations), tuple(dependent.values()))


def _bounds(found: Coefficients, budget: Budget) -> list[Vector]:
    """For each sign that is ruled out, weights whose sum is a multiple of that unit vector."""
    if not found.ruled_out:
        return []
    separation = found.separation
    signed = separation.problem.signed
    points = signed.stack(unit_rows(list(found.ruled_out), separation.problem))
    sums = [multipliers.weights(budget) for multipliers in found.ruled_out.values()]
    for k, ((column, _), weights) in enumerate(zip(found.ruled_out, sums, strict=True)):
        weights[signed.shape[0] + k] = weights.pop(goal_row(separation, column))
    return [
        {i: weight for i, weight in weights.items() if i < signed.shape[0]}
        for weights in separation.span.cancel(points, sums, budget)
    ]


def estimate(
    separation: Separation, order: Sequence[int], budget: Budget, known: Coefficients | None = None
) -> Estimates:
    """Omit the dependent columns of `order`, and classify the rest. Raises `LimitReached`.

    `known` holds the coefficients of the model with all its columns, and saves repeating work.
    """
    problem = separation.problem
    dropped = dependencies(separation.span, order, budget)
    if not len(separation.rows):
        return Estimates(separation, separation.span, dropped, dropped, None)
    span = known.span if known else None
    if span is None and problem.signed.shape[0] < len(order) and known is not None:
        span, omitted = separation.span, _omitted_when_wide(problem, order, budget)
    else:
        span = span or span_of_rows(problem, separation.rows, budget, separation.span)
        omitted = dependencies(span, order, budget)
    if omitted:
        kept = np.setdiff1d(np.arange(span.dimension), list(omitted))
        reduced, known = find_separation(problem.only(kept), budget), None
    else:
        reduced = separation
    known = known or classify_coefficients(reduced, budget, full_rank=True)
    return Estimates(separation, span, omitted, dropped, known)


def _omitted_when_wide(problem: Problem, order: Sequence[int], budget: Budget) -> dict[int, Vector]:
    """The omitted columns of a table with more columns than rows, without their dependencies.

    Once the first columns have a rank equal to the number of rows, all later ones depend on them.
    """
    size = len(problem.signs) + 10
    while True:
        first = np.sort(order[:size])
        span = span_of_rows(problem.only(first), problem.all_rows, budget)
        if len(span.rows) == len(problem.signs) or size >= len(order):
            places = np.searchsorted(first, order[:size]).tolist()
            early = first[list(dependencies(span, places, budget))].tolist()
            return {j: {} for j in [*early, *order[size:]]}
        size *= 2
