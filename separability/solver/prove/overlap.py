"""A verified linear solve, which shows that positive weights exist without computing them."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.linalg.lapack import dgetrf, dgetri, dgetrs
from scipy.sparse import csr_array

from separability.evidence.geometry import HullPoints
from separability.points import ExactRows, Floats, Indices, Points, Signs
from separability.points.base import ROUNDING, UNDERFLOW
from separability.points.collinearity import Dependence
from separability.points.exact import Integers
from separability.solver.prove.integer_algebra import (
    balancing_weights,
    signed_rows,
    solve_seconds,
    spans_last_column,
)
from separability.solver.prove.proofs import ProvedOverlap, exact_overlap, hull_points
from separability.solver.prove.wolfe import solve_exactly
from separability.support.budget import Budget


def without_offsets(values: Floats) -> Floats:
    """Subtract the first row in columns that lie close to it, where that is exact (Sterbenz).

    A shift changes no overlap, and a large offset would cost the verified solve its digits.
    """
    first = values[0]
    with np.errstate(all="ignore"):
        near = np.flatnonzero(np.abs(values[-1] - first) < np.abs(first) / 1000)
        near = near[(np.abs(values[:, near] - first[near]) < np.abs(first[near]) / 4).all(axis=0)]
    if len(near):
        values = values.copy()
        values[:, near] -= first[near]
    return values


def has_positive_solution(
    values: Floats, radii: Floats, signs: Signs, masses: Floats | float = 1.0
) -> bool:
    """Whether every (k, k - 2) matrix within `radii` of `values` is proved to have an overlap.

    Row i is a point times `masses[i]`.

    The weights solve A u = b: one balance for each column, and a sum of 1 in each class. With any
    R and any x > 0, `|R (b - A x)| + |I - R A| x < x` shows that A is nonsingular and u > 0
    (Krawczyk's test; docs/proofs/solver.md has the proof).
    """
    size = len(signs)
    system = np.empty((size, size), order="F")
    with np.errstate(all="ignore"):
        np.multiply(values.T, signs, out=system[:-2])
        system[-2], system[-1] = masses * (signs > 0), masses * (signs < 0)
        factors, pivots, singular = dgetrf(system)
        if singular:
            return False
        # Weights taken from the inverse would leave a residual as large as the condition number.
        right = np.zeros(size)
        right[-2:] = 1
        weights, _ = dgetrs(factors, pivots, right)
        inverse, _ = dgetri(factors, pivots, lwork=32 * size, overwrite_lu=True)
        return bool(
            weights.min() > 0 and (krawczyk_bound(system, radii, inverse, weights) < weights).all()
        )


def krawczyk_bound(system: Floats, radii: Floats, inverse: Floats, weights: Floats) -> Floats:
    """At least `|R (b - A x)| + |I - R A| x`, for every A whose balances are within the radii."""
    size = len(weights)
    residual = system @ weights
    residual[-2:] -= 1
    tiny = 4 * size * UNDERFLOW * (1 + weights.sum())
    # How far the true system, or a rounded product with it, can be from the computed one.
    spread = (size + 2) * ROUNDING * (np.abs(system) @ weights) + tiny
    spread[:-2] += weights @ radii
    defect = inverse @ system
    defect.flat[:: size + 1] -= 1
    bound = np.abs(inverse) @ (np.abs(residual) + 2 * spread) + np.abs(defect) @ weights
    return 2 * (bound + tiny)


def has_grouped_solution(values: Floats, radii: Floats, signs: Signs, guess: Floats) -> bool:
    """The same for more rows than d + 2: fixed mixtures of them stand in as the d + 2 points."""
    count, groups = len(signs), values.shape[1] + 2
    if not groups < count < 2**20:
        return False
    # Whole weights below 2**33, so that their sums are exact.
    weights = np.floor(np.ldexp(guess / guess.max(), 32)) + 1
    order = np.argsort(signs, kind="stable")
    negatives = np.count_nonzero(signs < 0)
    lower = min(max(negatives * groups // count, 1, groups - count + negatives), groups - 1)
    starts = np.concatenate(
        [
            np.arange(lower) * negatives // lower,
            negatives + np.arange(groups - lower) * (count - negatives) // (groups - lower),
            [count],
        ]
    )
    mixing = csr_array((weights[order], order, starts), shape=(groups, count))
    mixtures = enclose_mixtures(mixing, without_offsets(values), radii)
    return has_positive_solution(*mixtures, signs[order[starts[:-1]]], mixing @ np.ones(count))


def enclose_mixtures(mixing: csr_array, values: Floats, radii: Floats) -> tuple[Floats, Floats]:
    """Midpoints and radii of `mixing @ values`, for weights from 0 to 2**33."""
    terms = np.diff(mixing.indptr).max()
    with np.errstate(all="ignore"):
        slack = radii + (terms + 2) * ROUNDING * np.abs(values)
        return mixing @ values, 2 * (mixing @ slack) + 2.0**34 * terms * UNDERFLOW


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
        overlap = found.weights(budget)
        numbers = self._rows[list(overlap.rows)].tolist()
        rows, weights = zip(*sorted(zip(numbers, overlap.weights, strict=True)), strict=True)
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
