"""The separation of two classes, and the answers that follow from it."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from separability.diagnosis.coefficients import Coefficients, classify_coefficients
from separability.diagnosis.columns import ColumnSet, separating_columns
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


@dataclass
class Findings:
    """Everything that was proved. `limit` says why the coefficients or columns are incomplete."""

    separation: Separation
    coefficients: Coefficients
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
            balance=weights(separation.balance(budget)),
            coefficients=statuses,
            removal=self.removal.evidence(names, budget) if self.removal else None,
            column_sets=tuple(replace(s, overlaps=tuple(map(weights, s.overlaps))) for s in sets),
        )


def examine(problem: Problem, sources: Sequence[int], budget: Budget, share: float) -> Findings:
    """Raises `LimitReached` if the separation itself is undecided; later limits are recorded.

    The separation may take all the time, and the later stages this `share` of what it leaves.
    """
    separation = find_separation(problem, budget)
    later = Budget(share * budget.remaining)

    def part(fraction: float, default: float) -> Budget:
        seconds = default if math.isinf(later.seconds) else fraction * later.remaining
        return Budget(seconds, budget.listener)

    column_sets, limits = [], []
    if separation.name == "complete":
        own = part(0.5, FOLLOW_UP_SECONDS)
        try:
            column_sets = separating_columns(problem, separation.vector, sources, own)
        except LimitReached as limit:
            limits.append(_cause("columns", str(limit), own))
    own = part(0.9, FOLLOW_UP_SECONDS)
    coefficients = classify_coefficients(separation, own)
    if coefficients.limit is not None:
        limits.append(_cause("coefficients", coefficients.limit, own))
    removal = None
    if separation.overlap is not None:
        # Some time is left over for a certificate.
        removal = fewest_rows(separation, separation.overlap, part(0.8, NARROWING_SECONDS))
    return Findings(separation, coefficients, removal, column_sets, "; ".join(limits) or None)


def _cause(subject: str, limit: str, budget: Budget) -> str:
    """A stage's own share of the time would mean nothing to the user."""
    if budget.remaining:
        return f"for the {subject}, {limit}"
    return f"the {subject} need a longer time limit (--time-limit, or time_limit= in Python)"
