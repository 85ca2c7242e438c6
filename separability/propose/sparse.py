"""Large sparse problems, which are never made dense."""

from collections.abc import Iterator

import numpy as np

from separability.budget import Budget
from separability.points import Floats, Matrix, Signs
from separability.propose.newton import step_length

MEMORY = 6


def descend(values: Matrix, signs: Signs, budget: Budget) -> Iterator[tuple[Floats, Floats]]:
    """L-BFGS on the squared hinge: yield the plane's coefficients and the rows' slacks.

    Along a direction the loss needs no product with the matrix, so each line search is exact, and
    a step costs two products. A general-purpose optimiser would spend several times as many.
    """
    count, width = values.shape
    squares = np.bincount(values.indices, values.data**2, minlength=width)
    centre = (np.ones(count) @ values) / count
    spread = squares - count * centre**2
    metric = np.append(np.where(spread > 1e-12 * squares, 1 / spread, 0.0), 1 / count)

    def precondition(gradient: Floats) -> Floats:
        """Divide by the Hessian's diagonal, as it would be with centred columns."""
        result = metric * np.append(gradient[:-1] - centre * gradient[-1], gradient[-1])
        result[-1] -= centre @ result[:-1]
        return result

    coefficients, slacks = np.zeros(width + 1), np.ones(count)
    history: list[tuple[Floats, Floats, float]] = []
    move = previous = None
    while True:
        budget.check()
        active = np.flatnonzero(slacks > 0)
        forces = signs * np.maximum(slacks, 0.0)
        few = len(active) < count // 4
        pull = forces[active] @ values[active] if few else forces @ values
        descent = np.append(pull, forces.sum())
        if move is not None and (curvature := move @ (turn := previous - descent)) > 0:
            history = [*history[1 - MEMORY :], (move, turn, curvature)]
        step, shares = descent.copy(), []
        for move, turn, curvature in reversed(history):
            shares.append(move @ step / curvature)
            step -= shares[-1] * turn
        step = precondition(step)
        if history:
            _, turn, curvature = history[-1]
            step *= curvature / (turn @ precondition(turn))
        for move, turn, curvature in history:
            step += (shares.pop() - turn @ step / curvature) * move
        change = signs * (values @ step[:-1] + step[-1])
        if not step @ descent > 0:
            return
        length = step_length(slacks, change, 0.0, 0.0)
        move, previous = length * step, descent
        coefficients, slacks = coefficients + move, slacks - length * change
        yield coefficients, slacks
