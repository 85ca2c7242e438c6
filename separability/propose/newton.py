"""Newton's method on the squared hinge, for problems with many columns.

It minimises `ridge |w|² + Σ max(0, 1 - z_i·w)²` for a falling ridge. Either w comes to separate,
or the slacks come to balance the rows. A few factorisations replace thousands of pivots.
"""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import lapack
from scipy.linalg.blas import dsyrk

from separability.budget import Budget
from separability.points import Floats
from separability.propose.protocol import Proposal
from separability.propose.vertex import to_vertex

FIRST_RIDGE = 1e-2
LAST_RIDGE = 1e-13
STEPS_PER_RIDGE = 60


def step_length(slacks: Floats, change: Floats, slope: float, curvature: float) -> float:
    """Minimise `2 slope t + curvature t² + Σ max(0, slack - t change)²` by safeguarded Newton."""
    length, low, high = 1.0, 0.0, np.inf
    for _ in range(30):
        remaining = np.maximum(slacks - length * change, 0.0)
        moving = change[remaining > 0]
        second = curvature + moving @ moving
        first = slope + curvature * length - remaining @ change
        if abs(first) <= 1e-4 * second * length:
            break
        low, high = (low, length) if first > 0 else (length, high)
        length -= first / second
        if not low < length < high:
            length = (low + high) / 2
    return length


class SquaredHinge:
    """The iterate, and the Gram matrix of the rows that have slack."""

    def __init__(self, rows: Floats, start: Floats | None) -> None:
        self.rows = rows
        self.direction = np.zeros(rows.shape[1]) if start is None else start
        self.slacks = 1 - rows @ self.direction
        self._active = np.zeros(len(rows), dtype=bool)
        self._gram = np.zeros((rows.shape[1],) * 2, order="F")

    def _update_gram(self, active: np.ndarray) -> None:
        changes = [(1.0, active & ~self._active), (-1.0, self._active & ~active)]
        if np.count_nonzero(active != self._active) >= np.count_nonzero(active):
            self._gram[:] = 0
            changes = [(1.0, active)]
        for sign, which in changes:
            if which.any():
                self._gram = dsyrk(sign, self.rows[which].T, 1.0, self._gram, overwrite_c=True)
        self._active = active

    def steps(self, ridge: float, budget: Budget) -> Iterator[int]:
        """Descend at this ridge, and yield how many rows each step gave or took slack."""
        rows = self.rows
        for _ in range(STEPS_PER_RIDGE):
            budget.check()
            active = self.slacks > 0
            self._update_gram(active)
            hessian = self._gram.copy(order="F")
            hessian.flat[:: len(hessian) + 1] += ridge
            descent = np.maximum(self.slacks, 0.0) @ rows - ridge * self.direction
            _, step, failed = lapack.dposv(hessian, descent, overwrite_a=True)
            if failed or not step.any():
                return
            change = rows @ step
            length = step_length(
                self.slacks, change, ridge * (step @ self.direction), ridge * (step @ step)
            )
            self.direction = self.direction + length * step
            self.slacks -= length * change
            changed = int(np.count_nonzero(active != (self.slacks > 0)))
            yield changed
            if not changed:
                return


def newton(rows: Floats, start: Floats | None, budget: Budget) -> Proposal:
    """Stop at the first separator, or once the slacks reduce to an overlap."""
    hinge = SquaredHinge(rows, start)
    ridge = FIRST_RIDGE
    if start is not None and start.any():
        ridge = min(ridge, max(10 / (start @ start), 1e-8))
    while ridge >= LAST_RIDGE:
        balanced = False
        for changed in hinge.steps(ridge, budget):
            if hinge.slacks.max() < 0.99:
                return Proposal(hinge.direction)
            slacks = np.maximum(hinge.slacks, 0.0)
            share = ridge * (hinge.direction @ hinge.direction) / (slacks @ slacks)
            balanced = share < 1e-3 and ridge < 1e-7
            if not balanced and changed <= 0.03 * np.count_nonzero(slacks):
                break
        if balanced:
            support = np.flatnonzero(slacks > 10 * share * slacks.max() * 1e-2)
            if found := to_vertex(rows[support], slacks[support], budget):
                return Proposal(None, support[found.support], found.weights)
        ridge *= 0.01 if share < 1e-2 else 0.1
    return Proposal()
