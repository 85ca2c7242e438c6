"""From an engine's weights, on however many rows, to a proved overlap on few."""

from collections.abc import Callable

import numpy as np

from separability.evidence.geometry import HullPoints
from separability.points import Floats, Indices, Points, Signs, dense
from separability.solver.precise import decide_precisely
from separability.solver.propose.conditioning import Cone, RowSpace
from separability.solver.propose.vertex import to_vertex
from separability.solver.prove.hulls import ProvedOverlap
from separability.solver.prove.overlap import prove_overlap
from separability.solver.prove.verified import has_grouped_solution
from separability.solver.verdicts import Inseparable
from separability.support.budget import Budget

LONG_LIST = 200
"""No one reads an overlap of more rows, so thinning it can wait until its weights are wanted."""


def _prove_thinned(
    points: Points, signs: Signs, rows: Indices, weights: Floats, budget: Budget
) -> ProvedOverlap | None:
    signed = Cone(dense(points.floats(rows)), signs[rows]).rows
    if signed.shape[1] > 2 * len(rows):
        signed = RowSpace(signed).rows
    if thin := to_vertex(signed, weights, budget):
        rows, weights = rows[thin.support], thin.weights
    return prove_overlap(points, signs, rows, weights, budget)


class _ThinWeights:
    """Exact weights on at most d + 2 of some rows that are known to hold an overlap."""

    def __init__(self, points: Points, signs: Signs, guess: Floats) -> None:
        self._points, self._signs, self._guess = points, signs, guess
        self._proof: ProvedOverlap | None = None

    def __call__(self, budget: Budget) -> HullPoints:
        points, signs, rows = self._points, self._signs, np.arange(len(self._signs))
        with np.errstate(all="ignore"):
            self._proof = self._proof or _prove_thinned(points, signs, rows, self._guess, budget)
            if self._proof is None:
                verdict = decide_precisely(points, signs, rows, budget)
                if not isinstance(verdict, Inseparable):
                    raise AssertionError("a verified overlap cannot be separable")
                self._proof = verdict.proof
        return self._proof.weights(budget)


def deferred_overlap(points: Points, signs: Signs, rows: Indices, guess: Floats) -> ProvedOverlap:
    """Wrap ascending rows that are proved to have an overlap near these weights."""
    later = _ThinWeights(points.snapshot(rows), signs[rows], guess)
    return ProvedOverlap(np.arange(len(rows)), later).among(rows)


def prove_weights(
    points: Points,
    signs: Signs,
    rows: Indices,
    weights: Floats,
    budget: Budget,
    if_dependent: Callable[[], None] | None = None,
) -> ProvedOverlap | None:
    """Prove an overlap among these ascending rows, whose weights are at no vertex.

    `if_dependent` is told when the verified solve fails, as dependent columns make it, and may
    raise.
    """
    if len(rows) < 2 or signs[rows].min() == signs[rows].max():
        return None
    if LONG_LIST < points.shape[1] < len(rows) / 1.2:
        given, seconds = (
            (*points.equations(rows), signs[rows], weights),
            2e-10 * points.shape[1] ** 3,
        )
        if budget.call(has_grouped_solution, *given, expected_seconds=seconds):
            return deferred_overlap(points, signs, rows, weights)
        if if_dependent:
            if_dependent()
    return _prove_thinned(points, signs, rows, weights, budget)
