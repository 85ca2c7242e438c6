"""The nearest points of two convex hulls under a kernel, in doubles and without proof.

Δ is the set of vectors u that are convex weights on the positive class minus convex weights on the
negative class. The margin under a kernel K is ½√(uᵀKu) at the u of Δ that minimises it.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dgesv, dpotrf, dpotri, dpotrs

from theory.arrays import Floats, Indices

ROUNDING_ERROR = 1e-15
"""The usual error of a kernel's entry, relative to the largest entry. It is not a bound."""
MIN_BATCH = 16
TOLERANCE = 1e-6
"""A point enters the support if its gain exceeds this share of uᵀKu."""


@dataclass(frozen=True)
class Solution:
    """A vector u of Δ: the points where it is not 0, and its entries there."""

    support: Indices
    weights: Floats


class HardMargin:
    """Minimises ½uᵀKu - ξ·u over Δ, for fields ξ, by an active-set method.

    `rows` gives rows of K, and is asked only for those of a working set. `ridge` is added to the
    diagonal, so that a kernel which is singular or has rounding errors can be factored.
    """

    def __init__(self, rows: Callable[[Indices], Floats], signs: Floats, ridge: float) -> None:
        self.rows, self.signs, self.ridge = rows, signs, ridge
        self._classes = (signs > 0).astype(np.intp)
        self._indicators = np.eye(2)[self._classes]

    @classmethod
    def of_matrix(cls, kernel: Floats, signs: Floats) -> "HardMargin":
        """The problem for a kernel that is held whole, and is not 0."""
        return cls(kernel.__getitem__, signs, ROUNDING_ERROR * float(kernel.diagonal().max()))

    @classmethod
    def of_rows(
        cls, rows: Callable[[Indices], Floats], signs: Floats, ridge: float
    ) -> "HardMargin":
        """The problem for a kernel whose `rows` are costly. Each is computed at most once."""
        known: dict[int, Floats] = {}

        def remembered(indices: Indices) -> Floats:
            wanted = indices.tolist()
            if new := [index for index in wanted if index not in known]:
                known.update(zip(new, rows(np.array(new)), strict=True))
            return np.array([known[index] for index in wanted])

        return cls(remembered, signs, ridge)

    def solve(self, field: Floats | None = None, start: Indices | None = None) -> Solution:
        """The minimiser for this field, which is 0 by default.

        `start` is a guess at the support, with points of both classes. A good guess saves time.
        """
        field = np.zeros(len(self.signs)) if field is None else field
        if start is None:
            start = np.array([self.signs.argmin(), self.signs.argmax()])
        best = self._drop_at_once(start, field)
        value, gains = self._objective_and_gains(best, field)
        batch = max(MIN_BATCH, len(best.support) // 2)
        while len(entering := np.flatnonzero(gains > 0)):
            entering = entering[np.argsort(-gains[entering])[:batch]]
            support = np.concatenate([best.support, entering])
            if len(entering) > 1:
                trial = self._drop_at_once(support, field)
            else:
                trial = self._drop_in_turn(Solution(support, np.append(best.weights, 0)), field)
            trial_value, trial_gains = self._objective_and_gains(trial, field)
            if trial_value < value:
                best, value, gains = trial, trial_value, trial_gains
                batch = min(2 * batch, max(MIN_BATCH, len(best.support) // 2))
            elif len(entering) > 1:
                batch = max(1, len(entering) // 4)
            else:
                # In exact arithmetic one entering point always lowers the objective. So only
                # rounding error is left.
                break
        return best

    def squared_distance(self, solution: Solution) -> float:
        """uᵀKu without the ridge: the squared distance between the two points of the hulls."""
        support, weights = solution.support, solution.weights
        return float(weights @ self.rows(support)[:, support] @ weights)

    def response(self, support: Indices) -> Floats:
        """χ, the derivative of u with respect to the field while the support stays the same."""
        inverse = dpotri(self._factor(support), lower=True)[0]
        inverse += np.tril(inverse, -1).T
        moves = inverse @ self._indicators[support]
        return inverse - moves @ _solve_pair(self._indicators[support].T @ moves, moves.T)

    def _objective_and_gains(self, solution: Solution, field: Floats) -> tuple[float, Floats]:
        """The objective, and for each point the rate at which giving it weight would lower that."""
        support, weights = solution.support, solution.weights
        scores = weights @ self.rows(support)
        scores[support] += self.ridge * weights
        square, slopes = weights @ scores[support], scores - field
        mean_slopes = (np.abs(weights) * slopes[support]) @ self._indicators[support]  # by class
        gains = self.signs * (mean_slopes[self._classes] - slopes) - TOLERANCE * abs(square)
        gains[support] = 0
        return float(square / 2 - weights @ field[support]), gains

    def _drop_at_once(self, support: Indices, field: Floats) -> Solution:
        """Drop all points whose weights have the wrong sign, and repeat until none has.

        This is quick, but unlike `_drop_in_turn` it can raise the objective.
        """
        while True:
            weights = self._stationary(support, field)
            if (right := weights * self.signs[support] > 0).all():
                return Solution(support, weights)
            support = support[right]

    def _drop_in_turn(self, start: Solution, field: Floats) -> Solution:
        """Lawson and Hanson's step: move towards the stationary point until a weight reaches 0."""
        support, weights = start.support, start.weights
        while True:
            target = self._stationary(support, field)
            if not len(wrong := np.flatnonzero(target * self.signs[support] < 0)):
                return Solution(support, target)
            steps = weights[wrong] / (weights[wrong] - target[wrong])
            weights = weights + steps.min() * (target - weights)
            first = wrong[steps.argmin()]
            support, weights = np.delete(support, first), np.delete(weights, first)

    def _stationary(self, support: Indices, field: Floats) -> Floats:
        """The minimiser on this support if only the classes' sums, -1 and 1, are imposed."""
        # The right-hand sides are the field and the indicator of each class.
        sides = np.empty((len(support), 3), order="F")
        sides[:, 0], sides[:, 1:] = field[support], self._indicators[support]
        solved = dpotrs(self._factor(support), sides, lower=True)[0]
        sums = sides[:, 1:].T @ solved
        multipliers = _solve_pair(sums[:, 1:], (-1, 1) - sums[:, 0])
        return solved[:, 0] + solved[:, 1:] @ multipliers

    def _factor(self, support: Indices) -> Floats:
        """A lower Cholesky factor for K on the support. The ridge grows until there is one.

        A constant is added to every entry. That changes no u, whose entries sum to 0, and it keeps
        a centred kernel invertible when every point is in the support.
        """
        while 0 < self.ridge < math.inf:
            block = self.rows(support).take(support, axis=1)
            block += block.trace() / len(support) ** 2
            block.flat[:: len(support) + 1] += self.ridge
            factor, failed = dpotrf(block.T, lower=True, overwrite_a=True)
            if not failed:
                return np.asarray(factor)
            self.ridge *= 4
        raise FloatingPointError("the kernel is 0 or not finite")


def _solve_pair(matrix: Floats, sides: Floats) -> Floats:
    """Solve two equations. Where the classes overlap, rounding can make them exactly singular."""
    *_, solution, singular = dgesv(matrix, sides)
    if singular:
        solution = np.linalg.solve(matrix * (1 + ROUNDING_ERROR * np.eye(2)), sides)
    return np.asarray(solution)
