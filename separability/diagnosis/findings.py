"""Examine signed rows: first their separation, and then what follows from it."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from separability.diagnosis.coefficients import Coefficients, classify_coefficients
from separability.diagnosis.columns import ColumnSet, separating_columns
from separability.diagnosis.estimates import Estimates, estimate
from separability.diagnosis.removal import Removal, fewest_rows
from separability.diagnosis.separation import Separation, find_separation
from separability.errors import LimitReached, Option
from separability.evidence.diagnosis import CoefficientStatus
from separability.families.signed import Problem
from separability.points import Indices
from separability.support.budget import Budget

FOLLOW_UP_SECONDS = 30.0
"""Without a time limit, the time for the separating columns, and again for the coefficients."""
NARROWING_SECONDS = 3.0
"""The time for the fewest misclassified rows, which are NP-hard to find."""
WIDE_SECONDS = 3.0
"""The time for the omitted columns of a table that is wider than tall."""


@dataclass(frozen=True)
class FewestErrors:
    """A bracket on the fewest signed rows whose removal leaves complete separation.

    No vector is strict on an equality, so all equalities must go, and only the rest is searched.
    """

    equalities: Indices
    inequalities: Indices
    removal: Removal | None
    """The search, whose row i is `inequalities[i]`. None if no inequality has to go."""

    @property
    def rows(self) -> Indices:
        """The best set of signed rows that was found, with the equalities."""
        if self.removal is None:
            return self.equalities
        return np.append(self.equalities, self.inequalities[self.removal.rows])

    @property
    def min_inequalities(self) -> int:
        """The proved least number of inequalities that must go."""
        return 0 if self.removal is None else self.removal.search.lower


@dataclass(frozen=True)
class Findings:
    """All that was proved about some signed rows."""

    separation: Separation
    column_sets: list[ColumnSet]
    """Under complete separation, small sets of terms that separate by themselves."""
    full_model: Coefficients | None
    """The coefficients with no column omitted, if their own proof was asked for."""
    estimates: Estimates | None
    """The coefficients without the columns that depend on earlier ones. None after a limit."""
    limits: tuple[str, ...]
    """Why a finding is missing or incomplete."""
    fewest_errors: FewestErrors | None = None

    @property
    def statuses(self) -> list[CoefficientStatus]:
        """The status of each column of the signed rows, with no column omitted."""
        if self.full_model is not None:
            return self.full_model.statuses
        if self.estimates is None:
            return ["undecided"] * self.separation.span.dimension
        in_a_dependency = set[int]().union(*self.estimates.omitted.values())
        return [
            "unidentified" if column in in_a_dependency else status
            for column, status in enumerate(self.estimates.statuses)
        ]


def examine(
    problem: Problem,
    terms: Sequence[int],
    order: Sequence[int],
    budget: Budget,
    *,
    prove_full_model: bool,
) -> Findings:
    """Find the separation, the separating terms and the coefficients.

    `terms[j]` numbers the term that feature j belongs to, and is -1 for a feature that always stays
    in the model. `order` lists the columns whose coefficients are wanted; one is omitted if it
    depends on those before it.

    Raises `LimitReached` if the separation itself is undecided. Later limits are recorded.
    """
    separation = find_separation(problem, budget)
    stages = _Stages(separation, budget)
    is_complete = separation.name == "complete"
    column_sets = stages.column_sets(terms) if is_complete else []
    if prove_full_model:
        full_model, estimates = stages.full_model_and_estimates(order)
    else:
        full_model, estimates = None, stages.estimates(order)
    return Findings(separation, column_sets, full_model, estimates, tuple(stages.limits))


def with_fewest_errors(findings: Findings, budget: Budget, *, is_asked_for: bool) -> Findings:
    """Add the bracket on the fewest errors, unless the separation is complete.

    The search uses all the time that it gets. So a time limit gives it more than
    `NARROWING_SECONDS` only if the search itself was asked for.
    """
    if findings.separation.name == "complete":
        return findings
    stages = _Stages(findings.separation, budget)
    errors = stages.fewest_errors(math.inf if is_asked_for else NARROWING_SECONDS)
    return replace(findings, fewest_errors=errors, limits=(*findings.limits, *stages.limits))


class _Stages:
    """The stages after the separation. Each gets only a part of the time that is left."""

    def __init__(self, separation: Separation, budget: Budget) -> None:
        self.separation = separation
        self.limits: list[str] = []
        self._total = Budget(budget.share * budget.remaining, budget.listener)

    def column_sets(self, terms: Sequence[int]) -> list[ColumnSet]:
        separation, budget = self.separation, self._budget(0.5, FOLLOW_UP_SECONDS)
        try:
            return separating_columns(separation.problem, separation.vector, terms, budget)
        except LimitReached as limit:
            self._record_limit("columns", str(limit), budget)
            return []

    def estimates(self, order: Sequence[int]) -> Estimates | None:
        budget = self._budget(0.9, FOLLOW_UP_SECONDS)
        try:
            estimates = estimate(self.separation, order, budget)
        except LimitReached as limit:
            self._record_limit("coefficients", str(limit), budget)
            return None
        if estimates.reduced and estimates.reduced.limit:
            self._record_limit("coefficients", estimates.reduced.limit, budget)
        return estimates

    def full_model_and_estimates(
        self, order: Sequence[int]
    ) -> tuple[Coefficients, Estimates | None]:
        """The full model answers the question, so a limit on the estimates is not recorded."""
        budget = self._budget(0.9, FOLLOW_UP_SECONDS)
        full_model, estimates = classify_coefficients(self.separation, budget), None
        if full_model.limit is not None:
            self._record_limit("coefficients", full_model.limit, budget)
            return full_model, None
        rows, columns = self.separation.problem.points.shape
        seconds = FOLLOW_UP_SECONDS if rows > columns else WIDE_SECONDS
        budget = self._budget(0.5, seconds, max_seconds=seconds)
        with suppress(LimitReached):
            estimates = estimate(self.separation, order, budget, full_model)
        return full_model, estimates

    def fewest_errors(self, max_seconds: float) -> FewestErrors | None:
        separation, problem = self.separation, self.separation.problem
        equalities = problem.equalities
        inequalities = np.delete(problem.all_rows, equalities)
        if not len(inequalities):
            return FewestErrors(equalities, inequalities, None)
        if len(equalities):
            budget = self._budget(0.5, FOLLOW_UP_SECONDS)
            signed = problem.signed.take(inequalities)
            rest = Problem.of_rows(signed, np.arange(0), problem.absorbed)
            try:
                separation = find_separation(rest, budget)
            except LimitReached as limit:
                self._record_limit("fewest rows", str(limit), budget)
                return None
        if separation.name == "complete":
            return FewestErrors(equalities, inequalities, None)
        # This search uses all the time that it gets, so leave some for reporting its result.
        narrowing = partial(self._budget, 0.8, NARROWING_SECONDS, max_seconds)
        removal = fewest_rows(separation, self._budget(0.8, FOLLOW_UP_SECONDS), narrowing)
        return FewestErrors(equalities, inequalities, removal)

    def _budget(
        self, fraction: float, default_seconds: float, max_seconds: float = math.inf
    ) -> Budget:
        """A fraction of the time that is left, or `default_seconds` if there is no time limit."""
        total = self._total
        seconds = default_seconds if math.isinf(total.seconds) else fraction * total.remaining
        return Budget(min(seconds, max_seconds), total.listener)

    def _record_limit(self, subject: str, limit: str, budget: Budget) -> None:
        if budget.remaining:  # time is left, so a limit on size was met
            self.limits.append(f"for the {subject}, {limit}")
        else:  # `limit` would quote the stage's seconds, which the user never chose
            self.limits.append(f"the {subject} need a longer time limit ({Option('time_limit')})")
