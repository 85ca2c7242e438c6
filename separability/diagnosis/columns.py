"""Small sets of columns that separate by themselves: where a leaked label shows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from separability.evidence.columns import ColumnsEvidence
from separability.evidence.vectors import Vector
from separability.families.signed import FarkasMultipliers, Problem, Strict
from separability.points import Floats, Indices, dense
from separability.points.derived import spread_sample
from separability.support.budget import Budget

MOST_ALONE = 20
"""Columns that separate alone are listed up to this many."""
_SAMPLE = 2000


@dataclass(frozen=True)
class ColumnSet:
    """Groups of features that separate. `needed[k]` is an overlap on all but group k."""

    groups: tuple[Indices, ...]
    separator: Vector
    needed: tuple[FarkasMultipliers, ...] = ()

    def evidence(self, budget: Budget) -> ColumnsEvidence:
        groups = tuple(tuple(group.tolist()) for group in self.groups)
        overlaps = tuple(overlap.weights(budget) for overlap in self.needed)
        return ColumnsEvidence(groups, self.separator, overlaps)


def separating_columns(
    problem: Problem, separator: Vector, sources: Sequence[int], budget: Budget
) -> list[ColumnSet]:
    """Columns that separate alone; failing that, one set from which none can be dropped.

    Features with the same source, which are adjacent, count as one column. Raises `LimitReached`.
    """
    groups = np.split(np.arange(len(sources)), np.flatnonzero(np.diff(sources)) + 1)
    with np.errstate(all="ignore"):
        return _alone(problem, groups, budget) or [_eliminate(problem, separator, groups, budget)]


def _alone(problem: Problem, groups: list[Indices], budget: Budget) -> list[ColumnSet]:
    low, high = np.full((2, 2, problem.points.shape[1]), np.inf)
    for block in problem.points.blocks():
        values = problem.points.floats(block)
        for k, sign in enumerate((1, -1)):
            if (own := values[problem.signs[block] == sign]).shape[0]:
                low[k] = np.minimum(low[k], dense(own.min(axis=0)).ravel())
                high[k] = np.minimum(high[k], -dense(own.max(axis=0)).ravel())
    # A gap that the doubles hide is left to the elimination.
    apart = (low > -high[::-1]).any(axis=0)
    found: list[ColumnSet] = []
    for group in groups:
        if len(found) < MOST_ALONE and (len(group) > 1 or apart[group[0]]):
            outcome = problem.separate(budget, columns=group)
            if isinstance(outcome, Strict):
                found.append(ColumnSet((group,), outcome.vector))
    return found


def _log_spreads(problem: Problem) -> Floats:
    values = problem.points.floats(spread_sample(problem.all_rows, _SAMPLE))
    if not problem.points.sparse:
        values = values - values.mean(axis=0)
    return np.nan_to_num(np.log(abs(values).mean(axis=0)), nan=0, posinf=700, neginf=-750)


def _eliminate(
    problem: Problem, separator: Vector, groups: list[Indices], budget: Budget
) -> ColumnSet:
    """Drop the columns that the latest separator leans on least, many at once while that works.

    An overlap without one column stays an overlap as others go, so each column fails only once.
    """
    spreads = _log_spreads(problem).tolist()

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
        outcome = problem.separate(budget, columns=np.concatenate([groups[k] for k in kept]))
        if isinstance(outcome, Strict):
            separator, open_groups = outcome.vector, open_groups[step:]
        elif step == 1:
            needed[open_groups.pop(0)] = outcome
        else:
            step //= 2
    kept = sorted([*needed, *open_groups])
    overlaps = tuple(needed[k] for k in kept) if len(kept) > 1 else ()
    return ColumnSet(tuple(groups[k] for k in kept), separator, overlaps)
