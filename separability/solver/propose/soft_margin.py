"""A guess at the rows that determine the maximum margin, from ever harder soft margins."""

from typing import Any

import numpy as np

from separability.points import Floats, Indices, Points, Signs, dense
from separability.points.arithmetic import ieee_arithmetic
from separability.points.base import Flags
from separability.solver.gram import cholesky, solve_factored
from separability.solver.propose.newton import SquaredHinge
from separability.support.budget import Budget

MIN_SIZE, MAX_ROWS_A_COLUMN, MAX_NEAR_ROWS = 64, 16, 3000
RIDGES = 1e-2, 1e-3, 1e-4, 1e-5, 1e-6
MAX_SLACK = 0.2
"""A soft margin is hard enough once no row is further inside it than this fraction of it."""
NEAR = 0.2
"""Only the rows within this fraction of that margin are considered for the support."""
MAX_EXCHANGES = 12


def _soft_slacks(rows: Floats, signs: Signs, budget: Budget) -> Floats | None:
    """How far each signed row is inside a nearly hard margin. Single precision suffices."""
    single: Any = np.empty((len(rows), rows.shape[1] + 1), np.float32)
    single[:, :-1], single[:, -1] = rows, signs
    hinge = SquaredHinge(single, None)
    hinge.warm_up(RIDGES[0], budget)
    for ridge in RIDGES:
        for gain in hinge.steps(ridge, budget, reuses=2):
            if gain < 0.01:
                break
        if hinge.slacks.max() < MAX_SLACK:
            return hinge.slacks
    return None


def _exchanged(rows: Floats, signs: Floats, used: Flags, budget: Budget) -> Flags | None:
    """Drop the signed rows with negative weight and add those inside the margin, until none are."""
    # The second term keeps the matrix definite, and adds nothing while the classes' weights agree.
    gram = rows @ rows.T + np.outer(signs, signs)
    for _ in range(MAX_EXCHANGES):
        budget.check()
        block, own = gram[used], signs[used]
        if not abs(own.sum()) < len(own) or (factor := cholesky(block[:, used], 0)) is None:
            return None
        weights, shift = solve_factored(factor, np.ones(len(own))), solve_factored(factor, own)
        offset = (own @ weights) / (own @ shift)
        weights -= offset * shift
        wanted = weights @ block + offset * signs < 1 - 1e-9
        wanted[used] = weights > 0
        if (wanted == used).all():
            return used
        used = wanted
    return None


@ieee_arithmetic()
def guess_support(points: Points, signs: Signs, budget: Budget) -> Indices | None:
    """A `support` for `bracket_margin`, or None if no guess is likely to be right.

    A right guess saves most of the time on embeddings, but each wrong row costs a factorisation.
    """
    count, columns = points.shape
    if points.irrational or min(count, columns) < MIN_SIZE or count > MAX_ROWS_A_COLUMN * columns:
        return None
    values = dense(points.floats(slice(None)))
    rows = values - values.mean(axis=0)
    if not 1e-100 < (radius := np.linalg.norm(rows) / count**0.5) < 1e100:
        return None
    rows *= signs[:, None] / radius
    # Independent rows can all be on the margin, so the exchanges can start from all of them.
    slacks = np.ones(count) if 2 * count <= columns else _soft_slacks(rows, signs, budget)
    if slacks is None or len(near := np.flatnonzero(slacks > -NEAR)) > MAX_NEAR_ROWS:
        return None
    used = _exchanged(rows[near], signs[near].astype(float), slacks[near] > 0, budget)
    return None if used is None or used.sum() > columns + 1 else near[used]
