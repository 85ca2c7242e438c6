"""Verdicts on sparse data that is too large to be made dense."""

from collections.abc import Callable

import numpy as np

from separability.points import Floats, Indices, Matrix, Points, Signs, SubsetPoints
from separability.solver.propose.active_set import lowest
from separability.solver.propose.peeling import Peeling
from separability.solver.propose.sparse import SparseHinge
from separability.solver.prove.plane import Plane
from separability.solver.prove.separator import separates
from separability.solver.verdicts import Inseparable, Separable, Verdict
from separability.support.budget import Budget, LimitReached

DENSE_ENTRIES = 20_000_000
DENSE_COLUMNS = 2000
"""Up to this many columns, or entries, the dense copy of a pool of rows is affordable."""
LAST_RESORT_ENTRIES = 60_000_000
"""Up to this many, a slow dense search is better than no answer."""
MOST_SUSPECTS = 3000
STRETCH = 15
"""Steps between two looks at the loss."""


def is_large_sparse(points: Points) -> bool:
    count, columns = points.shape
    return points.sparse and columns > DENSE_COLUMNS and count * columns > DENSE_ENTRIES


def give_up_unless_small(points: Points, reason: str) -> None:
    """After a sparse search that failed: raise `LimitReached` if a dense one cannot follow."""
    if points.shape[0] * points.shape[1] > LAST_RESORT_ENTRIES:
        raise LimitReached(
            f"the search on sparse data {reason}; to go on, keep fewer columns or give the data "
            "as a dense array"
        )


def _suspects(values: Matrix, signs: Signs, slacks: Floats) -> Indices:
    """Rows with much slack, without those that a column of their own keeps out of any overlap."""
    rows = np.sort(lowest(-slacks, MOST_SUSPECTS))
    rows = rows[slacks[rows] > 1e-4 * slacks.max()]
    return rows[Peeling(values[rows], signs[rows]).rest]


def decide_sparse(
    points: Points, signs: Signs, decide: Callable[[Points, Signs], Verdict], budget: Budget
) -> Separable | Inseparable | None:
    """Descend towards a separator. Where the loss stalls, `decide` the rows that carry it.

    None leaves the question to a dense search.
    """
    values = points.floats(slice(None))
    loss, tried = np.inf, np.empty(0, dtype=np.intp)

    def look_for_overlap(slacks: Floats) -> Inseparable | None:
        nonlocal tried
        rows = _suspects(values, signs, slacks)
        if np.isin(rows, tried).all():
            return None
        tried = rows
        part = SubsetPoints(points, rows, points.varying_columns(rows))
        verdict = None if is_large_sparse(part) else decide(part, signs[rows])
        return Inseparable(verdict.proof.among(rows)) if isinstance(verdict, Inseparable) else None

    hinge, next_look = SparseHinge(values, signs), 0
    slacks = hinge.slacks
    for step, _ in enumerate(hinge.steps(budget), 1):
        coefficients, slacks = hinge.coefficients, hinge.slacks
        if slacks.max() < 0.99:
            plane = Plane.from_floats(coefficients)
            if np.isfinite(coefficients).all() and separates(points, signs, plane, budget):
                return Separable(plane)
            break
        if step % STRETCH == 0:
            budget.check(f"{np.count_nonzero(slacks >= 1):,} rows are still on the wrong side")
            before, loss = loss, float(slacks.clip(0) @ slacks.clip(0))
            if not loss < (1 - 1e-5) * before:
                break
            if loss > 0.8 * before and step >= next_look:
                next_look = 3 * step // 2
                if verdict := look_for_overlap(slacks):
                    return verdict
    if verdict := look_for_overlap(slacks):
        return verdict
    budget.check()
    give_up_unless_small(
        points,
        f"ended with {np.count_nonzero(slacks >= 1):,} rows on the wrong side and no overlap among "
        f"the worst {MOST_SUSPECTS:,}",
    )
    return None
