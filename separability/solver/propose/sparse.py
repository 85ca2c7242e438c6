"""Large sparse problems, which are never made dense."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from separability.points import Floats, Matrix, Signs
from separability.solver.propose.nearest import Nearest
from separability.solver.propose.newton import step_length
from separability.support.budget import Budget

MEMORY = 6
ROUNDS = 40
STEPS_PER_ROUND = 1500


class SparseHinge:
    """L-BFGS on `ridge |w|² + Σ max(0, target_i - y_i (w·x_i + b))²`.

    Along a direction the loss needs no product with the matrix, so each line search is exact, and
    a step costs two products. A general-purpose optimiser would spend several times as many.
    """

    def __init__(self, values: Matrix, signs: Signs, ridge: float = 0.0) -> None:
        count, width = values.shape
        self._values, self._signs, self._ridge = values, signs, ridge
        squares = np.bincount(values.indices, values.data**2, minlength=width)
        self._centre = (np.ones(count) @ values) / count
        spread = squares - count * self._centre**2
        inverse = np.where(spread > 1e-12 * squares, 1 / (spread + ridge), 0.0)
        self._metric = np.append(inverse, 1 / count)
        self.coefficients, self.slacks = np.zeros(width + 1), np.ones(count)

    def _precondition(self, gradient: Floats) -> Floats:
        """Divide by the Hessian's diagonal, as it would be with centred columns."""
        result = self._metric * np.append(gradient[:-1] - self._centre * gradient[-1], gradient[-1])
        result[-1] -= self._centre @ result[:-1]
        return result

    def _direction(self, descent: Floats, history: list[tuple[Floats, Floats, float]]) -> Floats:
        step, shares = descent.copy(), []
        for move, turn, curvature in reversed(history):
            shares.append(move @ step / curvature)
            step -= shares[-1] * turn
        step = self._precondition(step)
        if history:
            _, turn, curvature = history[-1]
            step *= curvature / (turn @ self._precondition(turn))
        for move, turn, curvature in history:
            step += (shares.pop() - turn @ step / curvature) * move
        return step

    def steps(self, budget: Budget) -> Iterator[float]:
        """Descend, and yield the length of the gradient before each step."""
        values, signs, ridge = self._values, self._signs, self._ridge
        history: list[tuple[Floats, Floats, float]] = []
        last: tuple[Floats, Floats] | None = None
        while True:
            budget.check()
            forces, normal = signs * np.maximum(self.slacks, 0.0), self.coefficients[:-1]
            descent = np.append(forces @ values - ridge * normal, forces.sum())
            if last and (curvature := float(last[0] @ (turn := last[1] - descent))) > 0:
                history = [*history[1 - MEMORY :], (last[0], turn, curvature)]
            step = self._direction(descent, history)
            if not step @ descent > 0:
                return
            change = signs * (values @ step[:-1] + step[-1])
            slope, bend = ridge * float(step[:-1] @ normal), ridge * float(step[:-1] @ step[:-1])
            length = step_length(self.slacks, change, slope, bend)
            last = length * step, descent
            self.coefficients = self.coefficients + length * step
            self.slacks = self.slacks - length * change
            yield float(np.linalg.norm(descent))


def approach_margin(values: Matrix, signs: Signs, budget: Budget) -> Iterator[Nearest]:
    """Ever better guesses at the maximum margin, by the method of multipliers."""
    ridge = 1e-3 * float(values.data @ values.data) / len(signs)
    hinge = SparseHinge(values, signs, ridge)
    for _ in range(ROUNDS):
        first = None
        for gradient in islice(hinge.steps(budget), STEPS_PER_ROUND):
            first = first or gradient
            if gradient < 1e-3 * first:
                break
        multipliers = np.maximum(hinge.slacks, 0.0)
        plane, support = hinge.coefficients, np.flatnonzero(multipliers)
        if not (np.isfinite(plane).all() and np.isfinite(multipliers).all()):
            return
        yield Nearest(plane, support, multipliers[support])
        hinge.slacks = 1 + multipliers - signs * (values @ plane[:-1] + plane[-1])
