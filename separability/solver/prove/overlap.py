"""Proof that the hulls meet on a proposed support."""

from collections.abc import Callable
from functools import partial

import numpy as np

from separability.evidence.geometry import HullPoints
from separability.points import ExactRows, Floats, Indices, Points, Signs
from separability.points.base import ROUNDING, UNDERFLOW
from separability.points.dependence import Dependence
from separability.points.exact import Integers
from separability.solver.prove.exact import solve_exactly
from separability.solver.prove.hulls import ProvedOverlap, exact_overlap
from separability.solver.prove.integers import solve_seconds, spans_last_column
from separability.solver.prove.nullvector import balancing_weights, hull_points, signed_rows
from separability.solver.prove.verified import has_positive_solution, without_offsets
from separability.support.budget import Budget

NEGLIGIBLE = (1e-11, 1e-8, 0.0)
"""A weight this far below the largest may be a rounded zero. Each cut is tried in turn."""
WORTH_ROUNDING = 24
"""From this many rows, a second verified solve is much cheaper than an exact one."""
WORTH_RANKS = 100
"""From this many rows, so is a proof that the surplus equations follow from the others."""


class _Weights:
    """Exact weights on rows that are known to hold an overlap, computed on first use."""

    def __init__(self, exact: Callable[[], ExactRows], signs: Signs, rows: Indices, guess: Floats):
        self._exact, self._signs, self._rows, self._guess = exact, signs, rows, guess
        self._result: HullPoints | None = None

    def __call__(self, budget: Budget) -> HullPoints:
        if self._result is None:
            budget.check("computing the overlap's exact weights")
            numerators = self._exact().numerators
            weights = balancing_weights(signed_rows(numerators, self._signs), self._guess, budget)
            if weights is None:
                self._result = self._by_pivoting(numerators, budget)
            else:
                self._result = hull_points(self._rows, weights)
        return self._result

    def _by_pivoting(self, numerators: Integers, budget: Budget) -> HullPoints:
        found, _ = solve_exactly(numerators, self._signs, np.arange(len(self._rows)), budget)
        if not isinstance(found, ProvedOverlap):
            raise AssertionError("a verified overlap cannot be separable")
        overlap = found.among(self._rows).weights(budget)
        rows, weights = zip(*sorted(zip(overlap.rows, overlap.weights, strict=True)), strict=True)
        return HullPoints(rows, weights)


def _exact_rows(points: Points, rows: Indices) -> ExactRows:
    return points.exact(rows, points.varying_columns(rows))


def _later(points: Points, signs: Signs, rows: Indices, guess: Floats) -> ProvedOverlap:
    # A copy, so that the evidence outlives later changes to the caller's array.
    kept = partial(_exact_rows, points.original().snapshot(rows), np.arange(len(rows)))
    return ProvedOverlap(np.sort(rows), _Weights(kept, signs, rows, guess))


def _by_enclosure(
    points: Points, signs: Signs, rows: Indices, guess: Floats
) -> ProvedOverlap | None:
    values, radii = points.equations(rows)
    if len(rows) >= WORTH_RANKS:
        values = without_offsets(values)
    if values.shape[1] + 2 == len(rows) and has_positive_solution(values, radii, signs):
        return _later(points, signs, rows, guess)
    return None


def _needed_columns(numerators: Integers, values: Floats, budget: Budget) -> Indices:
    """All columns, or all but some that are exactly affine functions of a few that stay."""
    count, columns = values.shape
    found = Dependence(values)
    sources = [found.sources(position) for position in range(len(found.dependent))]
    if columns - len(sources) + 2 != count or sum(len(s) ** 3 for s in sources) > 2 * count**3:
        return np.arange(columns)
    for column, others in zip(found.dependent, sources, strict=True):
        edges = numerators[1:, np.append(others, column)] - numerators[0, np.append(others, column)]
        seconds = solve_seconds(len(others), 0)
        if not budget.call(spans_last_column, edges, expected_seconds=seconds):
            return np.arange(columns)
    return np.delete(np.arange(columns), found.dependent)


def _by_exact_rows(
    points: Points, signs: Signs, rows: Indices, guess: Floats, budget: Budget
) -> ProvedOverlap | None:
    exact = _exact_rows(points, rows)
    surplus = exact.numerators.shape[1] + 2 - len(rows)
    if (surplus == 0 and len(rows) >= WORTH_ROUNDING) or 0 < surplus < len(rows) >= WORTH_RANKS:
        values = exact.rounded()  # A deep network's error bound is far wider than one rounding.
        if surplus:
            values = values[:, _needed_columns(exact.numerators, values, budget)]
        radii = ROUNDING * np.abs(values) + UNDERFLOW
        if values.shape[1] + 2 == len(rows) and has_positive_solution(values, radii, signs):
            return _later(points, signs, rows, guess)
    weights = balancing_weights(signed_rows(exact.numerators, signs), guess, budget)
    return None if weights is None else exact_overlap(rows, weights)


def prove_overlap(
    points: Points, signs: Signs, rows: Indices, guess: Floats, budget: Budget
) -> ProvedOverlap | None:
    """Prove an overlap on these distinct rows, near these positive weights, if there is one."""
    supports: dict[int, tuple[Signs, Indices, Floats]] = {}
    for cut in NEGLIGIBLE:
        large = guess > cut * guess.max(initial=0)
        kept = rows[large]
        both_classes = abs(int(signs[kept].sum())) < len(kept)
        if both_classes and len(kept) <= points.shape[1] + 2 and len(kept) not in supports:
            supports[len(kept)] = signs[kept], kept, guess[large]
            if proof := _by_enclosure(points, *supports[len(kept)]):
                return proof
    for support in supports.values():
        budget.check()
        if proof := _by_exact_rows(points, *support, budget):
            return proof
    return None
