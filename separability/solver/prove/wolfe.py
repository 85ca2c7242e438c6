"""Wolfe's method for the nearest points of two convex hulls, on integer rows.

It is the solver's last resort, because it always ends, however thin the gap. Weights, differences
and scores are always exact, so every step is valid evidence. Only the linear solves are
approximate. Their precision rises until they too are exact. Then the distance falls strictly at
each step, so no support can recur, and the method ends at the optimum.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from separability.points import Indices, Signs
from separability.points.exact import Integers
from separability.solver.prove.integer_algebra import (
    balancing_weights,
    bit_length,
    from_flint,
    independent_columns,
    signed_rows,
    solve,
    solve_seconds,
    to_flint,
)
from separability.solver.prove.proofs import Plane, ProvedOverlap, exact_overlap
from separability.support.budget import Budget

FIRST_PRECISION = 256


@dataclass(frozen=True)
class Step:
    """Two hull points, and how well the direction between them separates.

    `weights` are positive and sum to `total` in each class. `normal` is `total` times the positive
    point minus the negative one. `normal · x` is at least `floor` on the positive class, and at
    most `ceiling` on the negative class.
    """

    support: Indices
    weights: Integers
    total: int
    normal: Integers
    floor: int
    ceiling: int

    @property
    def length_squared(self) -> int:
        return self.normal.dot(self.normal)

    def plane(self, denominator: int) -> Integers:
        """The coefficients of the plane midway between the classes, for data that equals the
        integer rows divided by `denominator`.
        """
        offset = np.array([-self.floor - self.ceiling], dtype=object)
        return np.concatenate([2 * self.normal * denominator, offset])


def _edges(rows: Integers, signs: Signs) -> tuple[list[int], Indices, Integers]:
    """The first row of each class, the other rows, and each one's signed difference from its
    class's first row.
    """
    firsts = [int(np.argmax(signs > 0)), int(np.argmax(signs < 0))]
    others = np.delete(np.arange(len(signs)), firsts)
    edges = rows[others] - rows[np.where(signs[others] > 0, *firsts)]
    edges[signs[others] < 0] *= -1
    return firsts, others, edges


def _independent(rows: Integers, signs: Signs) -> Indices:
    """Rows, including the first of each class, whose `_edges` are linearly independent."""
    firsts, others, edges = _edges(rows, signs)
    kept = others[independent_columns(to_flint(edges.T))]
    return np.sort(np.concatenate([firsts, kept]))


def _affine_optimum(rows: Integers, signs: Signs, precision: int | None) -> Integers:
    """Weights for the nearest points of the two classes' affine hulls. They may be negative."""
    firsts, others, edges = _edges(rows, signs)
    weights = np.zeros(len(signs), dtype=object)
    total = 1
    if len(others):
        matrix = to_flint(edges)
        gap = to_flint((rows[firsts[1]] - rows[firsts[0]])[:, None])
        solution, total = solve(matrix * matrix.transpose(), matrix * gap, precision)
        weights[others] = solution[:, 0]
    for first in firsts:
        weights[first] = total - weights[signs == signs[first]].sum()
    return weights


class Wolfe:
    """One search. `start` lists rows to begin with, the most promising first, and includes both
    classes.
    """

    def __init__(self, rows: Integers, signs: Signs, start: Indices, budget: Budget) -> None:
        self._rows, self._signs, self._budget = rows, signs, budget
        self._matrix = to_flint(rows)
        self._bits = bit_length(rows)
        self._support = start

    def precisions(self) -> Iterator[int | None]:
        """The precisions to use: doubling while that is cheaper than exact solves, then None for
        exact.
        """
        precision = FIRST_PRECISION
        while precision < 2 * min(self._rows.shape) * self._bits:
            yield precision
            precision *= 2
        yield None

    def steps(self, precision: int | None) -> Iterator[Step]:
        """Yield ever nearer hull points, until this precision can do no better.

        A later call resumes from the last support.
        """
        rows, signs = self._rows, self._signs
        start = self._support
        seconds = solve_seconds(len(start), 0)
        kept = self._budget.call(_independent, rows[start], signs[start], expected_seconds=seconds)
        support = start[kept]
        positive = signs[support] > 0
        weights = np.where(positive, (~positive).sum(), positive.sum()).astype(object)
        previous: tuple[int, int] | None = None
        while True:
            try:
                support, weights = self._descend(support, weights, precision)
            except ZeroDivisionError:
                if precision is None:
                    raise
                return
            step, entering = self._price(support, weights)
            length, scale = step.length_squared, step.total**2
            if previous is not None and length * previous[1] >= previous[0] * scale:
                return
            self._support, previous = support, (length, scale)
            yield step
            if entering is None or entering in support or len(support) > rows.shape[1] + 1:
                return
            support = np.append(support, entering)
            weights = np.append(weights, np.zeros(1, dtype=object))

    def _descend(
        self, support: Indices, weights: Integers, precision: int | None
    ) -> tuple[Indices, Integers]:
        """Move towards the affine optimum, dropping rows whose weight reaches 0 on the way."""
        while True:
            bits = 2 * self._bits if precision is None else precision
            target = self._budget.call(
                _affine_optimum,
                self._rows[support],
                self._signs[support],
                precision,
                expected_seconds=solve_seconds(len(support), bits),
            )
            if target.min() >= 0:
                return support[target > 0], target[target > 0]
            # Find the weight that reaches 0 first. Cross-multiplying keeps the ratio test in
            # integers.
            blocked = np.flatnonzero(target < 0).tolist()
            first = blocked[0]
            for i in blocked[1:]:
                if weights[i] * target[first] > weights[first] * target[i]:
                    first = i
            weights = target * weights[first] - weights * target[first]
            support, weights = support[weights > 0], weights[weights > 0]
            if precision is None:
                weights //= math.gcd(*weights)
            elif (excess := bit_length(weights) - precision) > 0:
                weights = (weights >> excess) + 1

    def _price(self, support: Indices, weights: Integers) -> tuple[Step, int | None]:
        """The `Step` for these weights, and the row that should enter the support, if any.

        That is the row that lies furthest beyond its class's hull point, towards the other class.
        """
        signs = self._signs.astype(object)
        normal = (weights * signs[support]).dot(self._rows[support])
        scores = from_flint(self._matrix * to_flint(normal[:, None]))[:, 0] * signs
        total = weights.sum() // 2
        entering, worst_violation, lowest = None, 0, []
        for sign in (1, -1):
            members = np.flatnonzero(self._signs == sign)
            row = int(members[np.argmin(scores[members])])
            own = self._signs[support] == sign
            lowest.append(scores[row])
            if (
                violation := weights[own].dot(scores[support[own]]) - total * scores[row]
            ) > worst_violation:
                entering, worst_violation = row, violation
        return Step(support, weights, total, normal, lowest[0], -lowest[1]), entering


def with_both_classes(start: Indices, signs: Signs) -> Indices:
    """These rows, and the first row of any class that they lack."""
    missing = [np.argmax(signs == sign) for sign in (1, -1) if sign not in signs[start]]
    return np.concatenate([start, np.array(missing, dtype=np.intp)])


Proof = Plane | ProvedOverlap


def solve_exactly(
    rows: Integers, signs: Signs, start: Indices, budget: Budget
) -> tuple[Proof, Indices]:
    """Decide integer rows by Wolfe's method, stopping at the first separator or at a distance of
    zero.

    Returns the proof and the support that led to it.
    """
    search = Wolfe(rows, signs, with_both_classes(start, signs), budget)
    for precision in search.precisions():
        budget.check(f"pivoting with {precision or 'unlimited'} bits")
        step = None
        for step in search.steps(precision):
            if step.floor > step.ceiling:
                return Plane.from_integers(step.plane(1)), step.support
            if not step.normal.any():
                return exact_overlap(step.support, step.weights), step.support
        # Approximate solves never reach a distance of exactly 0, so try this support exactly.
        if step is not None:
            guess = (step.weights / step.total).astype(np.float64)
            signed = signed_rows(rows[step.support], signs[step.support])
            if (weights := balancing_weights(signed, guess, budget)) is not None:
                return exact_overlap(step.support, weights), step.support
    raise AssertionError("exact pivoting ends at a separator or an overlap")
