"""Lawson and Hanson's active set on a working set of rows.

Both alternatives are one problem: minimise |Σ u_i z_i|² + (Σ u_i - 1)² over u >= 0. A zero
residual is an overlap; otherwise Σ u_i z_i separates.
"""

from functools import partial
from typing import Any

import numpy as np

from separability.points import Floats, Indices
from separability.solver.propose.protocol import Proposal
from separability.support.budget import Budget

ZERO_RESIDUAL = 1e-14
STEPS_PER_ROW = 10


def nearest_combination(columns: Floats, budget: Budget) -> tuple[Floats, float]:
    """The u >= 0 that brings `u @ columns` nearest to the last unit vector, and the distance."""
    from scipy.optimize import nnls

    count, size = columns.shape
    target = np.zeros(size)
    target[-1] = 1
    seconds = 1e-9 * count * size * min(count, size)
    try:
        return budget.call(
            partial(nnls, maxiter=STEPS_PER_ROW * count + 50),
            np.ascontiguousarray(columns.T),
            target,
            expected_seconds=seconds,
        )
    except RuntimeError:  # the step limit
        return np.zeros(count), np.inf


def lowest(scores: Floats, count: int) -> Indices:
    """Positions of the `count` lowest scores, in no order."""
    if count >= len(scores):
        return np.arange(len(scores))
    return np.argpartition(scores, count)[:count]


def active_set(rows: Floats, start: Floats | None, budget: Budget) -> Proposal:
    """Add the worst rows after each solve and keep those already added."""
    count, size = rows.shape
    batch = size + 10
    if count <= 5 * batch:
        working = np.arange(count)
    elif start is None:
        working = np.arange(0, count, count // (2 * batch))
    else:
        working = lowest(rows @ start, 2 * batch)
    while True:
        columns = np.ones((len(working), size + 1))
        columns[:, :-1] = rows[working]
        multipliers, distance = nearest_combination(columns, budget)
        used = multipliers > 0
        support, weights = working[used], multipliers[used]
        if not ZERO_RESIDUAL < distance < np.inf:
            return Proposal(None, support, weights)
        direction: Any = weights @ rows[support]
        if distance < 1e-6:  # The sum has cancelled; the support's equations keep more digits.
            direction = np.linalg.lstsq(rows[support], np.ones(len(support)), rcond=1e-16)[0]
        scores = rows @ direction
        if scores.min() > 0:
            return Proposal(direction, support, weights)
        if not scores[working].min() > 0:
            return Proposal(None, support, weights)
        scores[working] = np.inf
        working = np.union1d(working, lowest(scores, batch))
