"""From an engine's weights, on however many rows, to a proved overlap on few."""

from collections.abc import Callable
from fractions import Fraction

import numpy as np
from scipy.linalg import lapack

from separability.evidence.geometry import HullPoints
from separability.points import Floats, Indices, Matrix, Points, Signs, SubsetPoints, dense
from separability.solver.gram import unit_columns
from separability.solver.high_precision import decide_precisely
from separability.solver.propose.balancing import NEGLIGIBLE, balance_sparsely, to_vertex
from separability.solver.propose.proposal import Cone, RowSpace
from separability.solver.prove.lifting import lifted_weights
from separability.solver.prove.overlap import has_grouped_solution, prove_overlap
from separability.solver.prove.proofs import ProvedOverlap
from separability.solver.prove.sparse_overlap import (
    exact_entries,
    has_positive_balance,
    unproved_dependences,
)
from separability.solver.reductions import ThroughOrigin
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
    return ProvedOverlap.on_rows(rows, later)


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


MOST_COLUMNS = 12_000
"""The proof on this many columns takes 2.3 GB."""
SPARE_ROWS = 7
"""Rows beyond a vertex's. With s of them, the weights have 1 / (s + 1) of the digits."""


def _spanning_columns(rows: Matrix) -> Indices:
    """As many columns as there are rows, on which these independent rows stay so."""
    _, swaps, _ = lapack.dgetrf(rows.toarray().T, overwrite_a=True)
    columns = np.arange(rows.shape[1])
    for i, j in enumerate(swaps.tolist()):
        columns[[i, j]] = columns[[j, i]]
    return columns[: rows.shape[0]]


class _ExactMultipliers:
    """Exact weights with a sum of 1, on few of some rows that are known to have them."""

    def __init__(self, signed: Points, guess: Floats, most_rows: int) -> None:
        self._signed, self._guess, self._most_rows = signed, guess, most_rows
        self._result: HullPoints | None = None

    def __call__(self, budget: Budget) -> HullPoints:
        if self._result is None:
            budget.check("computing the overlap's exact weights")
            self._result = self._on_few(budget) or self._on_all(budget)
        return self._result

    def _on_few(self, budget: Budget) -> HullPoints | None:
        values, _ = unit_columns(self._signed.floats(slice(None)))
        vertex = to_vertex(values.toarray(), self._guess, budget)
        if vertex is None or len(vertex.support) < 2:
            return None
        rows = vertex.support[np.argsort(vertex.weights)]
        columns = _spanning_columns(values[rows[:-1]])
        unused = np.bincount(values[rows].indices, minlength=values.shape[1]) == 0
        if len(columns) + unused.sum() == len(unused):
            spare = np.setdiff1d(np.flatnonzero(abs(values) @ unused == 0), rows)
            rows = np.append(rows, spare[: min(SPARE_ROWS, max(self._most_rows - len(rows), 0))])
        entries = exact_entries(self._signed, rows, budget)
        if (weights := lifted_weights(entries, columns.tolist(), budget)) is None:
            return None
        used, total = [i for i in np.argsort(rows) if weights[i]], sum(weights)
        return HullPoints(
            tuple(rows[used].tolist()), tuple(Fraction(weights[i], total) for i in used)
        )

    def _on_all(self, budget: Budget) -> HullPoints:
        """The dense way, which always ends: the rows overlap with the origin."""
        count = len(self._guess)
        guess = np.append(self._guess, self._guess.sum())
        posed = ThroughOrigin(self._signed)
        overlap = deferred_overlap(posed.points, posed.signs, np.arange(count + 1), guess)
        return posed.invert_overlap(overlap).weights(budget)


def prove_multipliers(signed: Points, slacks: Floats, budget: Budget) -> ProvedOverlap | None:
    """Prove that a positive combination of some of these sparse rows is zero.

    The `slacks` above 0 nearly balance the rows. The exact weights sum to 1.
    """
    rows = np.flatnonzero(slacks > NEGLIGIBLE * slacks.max())
    found = balance_sparsely(signed.floats(rows), slacks[rows], MOST_COLUMNS, budget)
    if found is None:
        return None
    rows = rows[found.support]
    if unproved_dependences(SubsetPoints(signed, rows, found.columns), found.null_vectors, budget):
        return None
    part = SubsetPoints(signed, rows, np.delete(found.columns, list(found.null_vectors)))
    values, errors = part.floats(slice(None)), part.error_by_column()
    if not has_positive_balance(values, part.relative_error, errors, found.weights, budget):
        return None
    later = _ExactMultipliers(part, found.weights, signed.shape[1] + 1)
    return ProvedOverlap.on_rows(rows, later)
