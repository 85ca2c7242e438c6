"""Find small sets of columns that separate by themselves, as a leak of the label does."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from separability.evidence.diagnosis import ColumnsEvidence
from separability.evidence.vectors import Vector
from separability.families.signed import FarkasMultipliers, Problem, Strict
from separability.points import Floats, Indices, dense
from separability.points.rows import spread_sample
from separability.support.budget import Budget

MAX_LISTED_COLUMNS = 20
"""Columns that separate alone are listed up to this many."""
_SAMPLE_ROWS = 2000


@dataclass(frozen=True)
class ColumnSet:
    """Columns that separate together, and of which none can be dropped."""

    groups: tuple[Indices, ...]
    """The features of each column. A text column has one for each level."""
    separator: Vector
    needed: tuple[FarkasMultipliers, ...] = ()
    """For each group, an overlap on the other groups. Empty if there is only one group."""

    def evidence(self, budget: Budget) -> ColumnsEvidence:
        groups = tuple(tuple(group.tolist()) for group in self.groups)
        overlaps = tuple(overlap.weights(budget) for overlap in self.needed)
        return ColumnsEvidence(groups, self.separator, overlaps)


def separating_columns(
    problem: Problem, separator: Vector, sources: Sequence[int], budget: Budget
) -> list[ColumnSet]:
    """The columns that separate alone or, if none does, one set from which none can be dropped.

    `separator` separates with all features. Features with the same entry in `sources` count as one
    column, and those with -1 are part of every set. Raises `LimitReached`.
    """
    origins = np.array(sources)
    order = np.argsort(origins, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(origins[order])) + 1)
    fixed = groups.pop(0) if origins.min() < 0 else np.arange(0)

    def separate(some: Sequence[Indices]) -> Strict | FarkasMultipliers:
        return problem.separate(budget, columns=np.sort(np.concatenate([fixed, *some])))

    if len(fixed) and isinstance(separate([]), Strict):
        return []
    with np.errstate(all="ignore"):
        may_separate = _apart(problem, budget) if problem.intercept else _one_signed(problem)
        found: list[ColumnSet] = []
        for group in groups:
            if len(found) < MAX_LISTED_COLUMNS and (len(group) > 1 or may_separate[group[0]]):
                outcome = separate([group])
                if isinstance(outcome, Strict):
                    found.append(ColumnSet((group,), outcome.vector))
        return found or [_eliminate(separate, separator, groups, _log_spreads(problem), budget)]


def _one_signed(problem: Problem) -> NDArray[np.bool_]:
    """Mark the columns that may separate alone without an intercept, which takes a single sign.

    Only a sample is tested, so a marked column need not separate.
    """
    if problem.integer_rows is not None:
        return np.ones(problem.signed.shape[1], bool)
    values = problem.signed.floats(spread_sample(problem.all_rows, _SAMPLE_ROWS))
    error = 2 * problem.signed.absolute_error
    low, high = (dense(end(axis=0)).ravel() for end in (values.min, values.max))
    return np.asarray(~((low <= -error) & (high >= error)))


def _apart(problem: Problem, budget: Budget) -> NDArray[np.bool_]:
    """For each column, whether one class lies wholly above the other."""
    # For each class, `low` is the minimum and `negated_high` is minus the maximum.
    low, negated_high = np.full((2, 2, problem.points.shape[1]), np.inf)
    for block in problem.points.blocks():
        values = problem.points.floats(block)
        for k, sign in enumerate((1, -1)):
            if (own := values[problem.signs[block] == sign]).shape[0]:
                low[k] = np.minimum(low[k], dense(own.min(axis=0)).ravel())
                negated_high[k] = np.minimum(negated_high[k], -dense(own.max(axis=0)).ravel())
    # Rounding may hide a gap, so only an overlap wider than its error rules a column out.
    error = problem.points.relative_error * np.maximum(abs(low), abs(negated_high)).max(axis=0)
    error = 4 * (error + problem.points.absolute_error)
    gap = (low + negated_high[::-1]).max(axis=0)
    apart = ~(gap <= -error)
    tied = np.flatnonzero(apart & ~(gap > error))
    apart[tied] = _apart_exactly(problem, tied, budget)
    return np.asarray(apart)


def _apart_exactly(problem: Problem, columns: Indices, budget: Budget) -> list[bool]:
    """Decide `_apart` exactly for these columns. A small sample rules most of them out."""
    apart = []
    sample = spread_sample(problem.all_rows, 64)
    for j in columns.tolist():
        budget.check()
        for rows in (sample, problem.all_rows):
            values = problem.points.exact(rows, np.array([j])).numerators[:, 0]
            ours, theirs = values[problem.signs[rows] > 0], values[problem.signs[rows] < 0]
            if len(ours) and len(theirs) and min(ours) <= max(theirs) and min(theirs) <= max(ours):
                apart.append(False)
                break
        else:
            apart.append(True)
    return apart


def _log_spreads(problem: Problem) -> Floats:
    """The logarithm of each feature's typical size, which makes coefficients comparable."""
    values = problem.points.floats(spread_sample(problem.all_rows, _SAMPLE_ROWS))
    if not problem.points.sparse:
        values = values - values.mean(axis=0)
    return np.nan_to_num(np.log(abs(values).mean(axis=0)), nan=0, posinf=700, neginf=-750)


def _eliminate(
    separate: Callable[[Sequence[Indices]], Strict | FarkasMultipliers],
    separator: Vector,
    groups: list[Indices],
    spreads: Floats,
    budget: Budget,
) -> ColumnSet:
    """Backward elimination: drop the columns that matter least to the latest separator.

    Many are dropped at once while the rest still separates. If the classes overlap without a
    column, they still do after more are dropped. So that column is needed, and is not tried again.
    """

    def importance(k: int) -> float:
        terms = (math.log(abs(separator[j])) + spreads[j] for j in groups[k] if j in separator)
        return max(terms, default=-math.inf)

    needed: dict[int, FarkasMultipliers] = {}
    open_groups = list(range(len(groups)))
    step = len(groups)
    while open_groups and len(open_groups) + len(needed) > 1:
        budget.check(f"{len(open_groups) + len(needed):,} columns still separate")
        open_groups.sort(key=importance)
        step = max(min(step, len(open_groups) // 3), 1)
        kept = sorted([*needed, *open_groups[step:]])
        outcome = separate([groups[k] for k in kept])
        if isinstance(outcome, Strict):
            separator, open_groups = outcome.vector, open_groups[step:]
        elif step == 1:
            needed[open_groups.pop(0)] = outcome
        else:
            step //= 2
    kept = sorted([*needed, *open_groups])
    overlaps = tuple(needed[k] for k in kept) if len(kept) > 1 else ()
    return ColumnSet(tuple(groups[k] for k in kept), separator, overlaps)
