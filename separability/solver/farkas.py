"""Farkas multipliers on thousands of sparse rows: proved to exist, and computed on demand."""

from fractions import Fraction

import numpy as np
from scipy.linalg import lapack

from separability.evidence.geometry import HullPoints
from separability.points import Floats, Indices, Matrix, Points, SubsetPoints
from separability.points.derived import against_origin
from separability.solver.gram import unit_columns
from separability.solver.overlaps import deferred_overlap
from separability.solver.propose.cores import NEGLIGIBLE, balance_sparsely
from separability.solver.propose.vertex import to_vertex
from separability.solver.prove.balanced import has_positive_balance
from separability.solver.prove.dependence import exact_entries, unproved_dependences
from separability.solver.prove.hulls import ProvedOverlap
from separability.solver.prove.lifting import lifted_weights
from separability.support.budget import Budget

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
        overlap = deferred_overlap(*against_origin(self._signed), np.arange(count + 1), guess)
        found = overlap.weights(budget)
        return HullPoints(found.rows[:-1], found.weights[:-1])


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
    return ProvedOverlap(np.arange(len(rows)), later).among(rows)
