"""A guess at the rows that determine the maximum margin, from ever harder soft margins."""

from typing import Any

import numpy as np

from separability.points import Indices, Points, Signs, dense
from separability.points.arithmetic import ieee_arithmetic
from separability.solver.propose.newton import SquaredHinge
from separability.support.budget import Budget

MIN_COLUMNS, MAX_ROWS_A_COLUMN = 64, 16
RIDGES = 1e-2, 1e-3, 1e-4, 1e-5, 1e-6
MAX_SLACK = 0.01
"""Once no row is further inside the margin than this fraction of it, those inside are the guess."""


@ieee_arithmetic()
def guess_support(points: Points, signs: Signs, budget: Budget) -> Indices | None:
    """A `support` for `bracket_margin`. None if there is none, or it would save no time.

    Newton's method needs only single precision here, and reads few rows after its first steps.
    """
    count, columns = points.shape
    if points.irrational or not MIN_COLUMNS <= columns < count <= MAX_ROWS_A_COLUMN * columns:
        return None
    values = dense(points.floats(slice(None)))
    rows: Any = np.zeros((count, columns + 1), np.float32)
    np.subtract(values, values.mean(axis=0), out=rows[:, :-1])
    if not 1e-15 < (radius := np.linalg.norm(rows) / count**0.5) < 1e15:
        return None
    rows[:, -1] = radius
    rows *= signs[:, None] / np.float32(radius)
    hinge = SquaredHinge(rows, None)
    hinge.warm_up(RIDGES[0], budget)
    for ridge in RIDGES:
        next((gain for gain in hinge.steps(ridge, budget, reuses=2) if gain < 0.01), None)
        if hinge.slacks.max() < MAX_SLACK:
            inside = np.flatnonzero(hinge.slacks > 0)
            is_usable = len(inside) <= columns + 1 and len(np.unique(signs[inside])) == 2
            return inside if is_usable else None
    return None
