"""The separation of a regression's signed rows, and the answers that follow from it."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

from separability.diagnosis.columns import ColumnSet
from separability.diagnosis.estimates import Estimates, estimate
from separability.diagnosis.findings import Stages
from separability.diagnosis.removal import Removal
from separability.diagnosis.separation import Separation, find_separation
from separability.evidence.diagnosis import RegressionClaim
from separability.families.regression.base import Regression
from separability.families.signed import Problem
from separability.points import Indices
from separability.support.budget import Budget, LimitReached


@dataclass(frozen=True)
class ModelRemoval:
    """Every equality must go. `search` is among the other signed rows, unless they separate."""

    model: Regression
    inequalities: Indices
    search: Removal | None

    @property
    def rows(self) -> Indices:
        """Rows of the model without which the separation is complete."""
        missed = self.inequalities[self.search.rows] if self.search else self.inequalities[:0]
        return np.unique(self.model.owners[np.append(self.model.equalities, missed)])

    @property
    def lower(self) -> int:
        """One row takes with it at most as many signed rows as it has a part in."""
        model = self.model
        most = int(np.bincount(np.append(model.owners, model.others)).max())
        signed_rows = self.search.search.lower if self.search else 0
        return len(model.equalities) + math.ceil(signed_rows / most)


@dataclass(frozen=True)
class ModelFindings:
    """Everything that was proved. `limit` says why the rest is missing."""

    model: Regression
    separation: Separation
    estimates: Estimates | None
    column_sets: list[ColumnSet]
    removal: ModelRemoval | None
    limit: str | None

    @property
    def separated_rows(self) -> list[int]:
        """As the source counts its rows."""
        return self.model.frame.source_rows(self.model.observations(self.separation.rows))

    def claim(self, budget: Budget) -> RegressionClaim:
        """The exact evidence. Raises `LimitReached`."""
        weights, free = self.separation.multipliers(budget), set(self.model.equalities.tolist())
        counts = Counter(weight for i, weight in weights.items() if i not in free)
        usual = max(counts, key=counts.__getitem__, default=1)
        removal = None
        if self.removal is not None and self.removal.search is not None:
            removal = self.removal.search.evidence(self.removal.inequalities.tolist(), budget)
        return RegressionClaim(
            family=self.model.name,
            verdict=self.separation.name,
            names=tuple(self.model.names),
            separated_rows=tuple(self.separated_rows),
            separator=self.separation.vector,
            balance={i: weight for i, weight in weights.items() if weight != usual or i in free},
            usual_weight=usual,
            estimates=self.estimates.evidence(budget) if self.estimates else None,
            removal=removal,
            column_sets=tuple(each.evidence(budget) for each in self.column_sets),
        )


def examine_model(model: Regression, budget: Budget, *, fewest_rows: bool) -> ModelFindings:
    """Raises `LimitReached` if the separation itself is undecided; later limits are recorded."""
    problem = Problem.of_rows(model.signed, model.equalities, model.absorbed)
    separation = find_separation(problem, budget)
    stages, estimates, removal = Stages(budget), None, None
    column_sets = stages.columns(separation, [-1] * model.absorbed + model.term_of)
    own = stages.part(0.9)
    try:
        estimates = estimate(separation, range(model.absorbed, model.signed.shape[1]), own)
    except LimitReached as limit:
        stages.note("coefficients", limit, own)
    if estimates and estimates.reduced and estimates.reduced.limit:
        stages.note("coefficients", estimates.reduced.limit, own)
    if fewest_rows and separation.name != "complete":
        own = stages.part(0.5)
        try:
            removal = _removal(model, separation, stages, own)
        except LimitReached as limit:
            stages.note("fewest rows", limit, own)
    return ModelFindings(model, separation, estimates, column_sets, removal, stages.limit)


def _removal(
    model: Regression, separation: Separation, stages: Stages, budget: Budget
) -> ModelRemoval:
    rows = np.setdiff1d(separation.problem.all_rows, model.equalities)
    if not len(rows):
        return ModelRemoval(model, rows, None)
    if len(model.equalities):
        problem = Problem.of_rows(model.signed.take(rows), rows[:0], model.absorbed)
        separation = find_separation(problem, budget)
    return ModelRemoval(model, rows, stages.removal(separation))
