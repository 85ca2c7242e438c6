"""The separation of two classes, and the answers that follow from it."""

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from separability.diagnosis.coefficients import Coefficients, classify_coefficients
from separability.diagnosis.columns import ColumnSet, separating_columns
from separability.diagnosis.estimates import Estimates, estimate
from separability.diagnosis.removal import Removal, fewest_rows
from separability.diagnosis.separation import Separation, find_separation
from separability.evidence.diagnosis import DiagnosisClaim
from separability.evidence.vectors import Vector
from separability.families.signed import Problem
from separability.support.budget import Budget, LimitReached

FOLLOW_UP_SECONDS = 30.0
"""Without a time limit: for the coefficients, and again for the columns."""
NARROWING_SECONDS = 3.0
"""Without a time limit: for the fewest rows, a search that need never end."""
WIDE_SECONDS = 3.0
"""For the model without its omitted columns, where there are more columns than rows."""


@dataclass
class Findings:
    """Everything that was proved. `limit` says why the coefficients or columns are incomplete."""

    separation: Separation
    coefficients: Coefficients
    estimates: Estimates | None = None
    removal: Removal | None = None
    column_sets: list[ColumnSet] = field(default_factory=list)
    limit: str | None = None

    def claim(
        self, source_rows: Callable[[Iterable[int]], list[int]], budget: Budget
    ) -> DiagnosisClaim:
        """The exact evidence, on rows as the source counts them. Raises `LimitReached`."""
        separation = self.separation
        names = source_rows(range(len(separation.problem.signs)))

        def rows(own: Iterable[int]) -> tuple[int, ...]:
            return tuple(names[i] for i in own)

        def weights(own: Vector) -> Vector:
            return {names[i]: weight for i, weight in own.items()}

        statuses = self.coefficients.evidence(budget)
        statuses = replace(
            statuses,
            all_rows=replace(statuses.all_rows, rows=rows(statuses.all_rows.rows)),
            other_rows=replace(statuses.other_rows, rows=rows(statuses.other_rows.rows)),
            bounds=tuple(
                replace(bound, weights=weights(bound.weights)) for bound in statuses.bounds
            ),
        )
        sets = (each.evidence(budget) for each in self.column_sets)
        return DiagnosisClaim(
            intercept=separation.problem.intercept,
            separated_rows=rows(separation.rows.tolist()),
            separator=separation.vector,
            balance=weights(separation.multipliers(budget)),
            coefficients=statuses,
            removal=self.removal.evidence(names, budget) if self.removal else None,
            column_sets=tuple(replace(s, overlaps=tuple(map(weights, s.overlaps))) for s in sets),
        )


class Stages:
    """The work after the separation, which gets the budget's `share` of the time that is left."""

    def __init__(self, budget: Budget) -> None:
        self._later = Budget(budget.share * budget.remaining, budget.listener)
        self._limits: list[str] = []

    @property
    def limit(self) -> str | None:
        return "; ".join(self._limits) or None

    def part(self, fraction: float, default: float | None = None) -> Budget:
        """This fraction of what is left, or else so many seconds."""
        later, default = self._later, FOLLOW_UP_SECONDS if default is None else default
        seconds = default if math.isinf(later.seconds) else fraction * later.remaining
        return Budget(seconds, later.listener)

    def note(self, subject: str, limit: object, own: Budget) -> None:
        """Record a limit. A stage's own share of the time would mean nothing to the user."""
        if own.remaining:
            self._limits.append(f"for the {subject}, {limit}")
        else:
            self._limits.append(f"the {subject} need a longer time limit (--time-limit)")

    def columns(self, separation: Separation, sources: Sequence[int]) -> list[ColumnSet]:
        if separation.name == "complete":
            own = self.part(0.5)
            try:
                return separating_columns(separation.problem, separation.vector, sources, own)
            except LimitReached as limit:
                self.note("columns", limit, own)
        return []

    def removal(self, separation: Separation) -> Removal | None:
        """Some time is left over for a certificate."""
        if separation.name == "complete":
            return None
        return fewest_rows(separation, self.part(0.8, NARROWING_SECONDS))


def examine(problem: Problem, sources: Sequence[int], budget: Budget) -> Findings:
    """Raises `LimitReached` if the separation itself is undecided; later limits are recorded."""
    separation = find_separation(problem, budget)
    stages = Stages(budget)
    column_sets = stages.columns(separation, sources)
    coefficients, estimates = classify_coefficients(separation, own := stages.part(0.9)), None
    if coefficients.limit is not None:
        stages.note("coefficients", coefficients.limit, own)
    else:
        count, width = problem.points.shape
        own = stages.part(0.5, FOLLOW_UP_SECONDS if count > width else WIDE_SECONDS)
        with suppress(LimitReached):
            order = [width] * problem.intercept + list(range(width))
            estimates = estimate(separation, order, own, coefficients)
    removal = stages.removal(separation)
    return Findings(separation, coefficients, estimates, removal, column_sets, stages.limit)
