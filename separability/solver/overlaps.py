"""From float weights that nearly balance many rows to a proved overlap with exact weights on few.

`prove_weights` is for dense rows, and `prove_multipliers` for thousands of sparse ones. Where they
can, both prove only that weights exist, and compute them when a certificate needs them.
"""

from collections.abc import Callable

import numpy as np

from separability.evidence.geometry import HullPoints
from separability.points import Floats, Indices, Points, Signs, SubsetPoints, dense
from separability.solver.gram import pivot_rows, unit_columns
from separability.solver.high_precision import decide_in_high_precision
from separability.solver.propose.balancing import NEGLIGIBLE_SLACK, balance_sparsely, to_vertex
from separability.solver.propose.proposal import RowSpace, ScaledRows
from separability.solver.prove.lifting import lifted_weights
from separability.solver.prove.overlap import (
    has_grouped_balance,
    has_grouped_solution,
    prove_overlap,
)
from separability.solver.prove.proofs import ComputedOnce, ProvedOverlap, shares
from separability.solver.prove.sparse_overlap import (
    exact_entries,
    has_positive_balance,
    unproved_dependences,
)
from separability.solver.reductions import ThroughOrigin
from separability.solver.verdicts import Inseparable
from separability.support.budget import Budget

MIN_DEFERRED_COLUMNS = 200
"""With more columns than this, even the smallest overlap has too many rows for anyone to read.
Reducing it can then wait until its weights are wanted.
"""


def _prove_on_few_rows(
    points: Points, signs: Signs, rows: Indices, weights: Floats, budget: Budget
) -> ProvedOverlap | None:
    """Reduce the weights to at most d + 2 rows (Carathéodory), and prove an overlap on those."""
    signed = ScaledRows(dense(points.floats(rows)), signs[rows]).rows
    if signed.shape[1] > 2 * len(rows):
        signed = RowSpace(signed).rows
    if vertex := to_vertex(signed, weights, budget):
        rows, weights = rows[vertex.support], vertex.weights
    return prove_overlap(points, signs, rows, weights, budget)


def _weights_on_few_rows(points: Points, signs: Signs, guess: Floats, budget: Budget) -> HullPoints:
    """Exact weights on at most d + 2 of some points that are known to overlap."""
    rows = np.arange(len(signs))
    with np.errstate(all="ignore"):
        if (proof := _prove_on_few_rows(points, signs, rows, guess, budget)) is None:
            verdict = decide_in_high_precision(points, signs, rows, budget)
            if not isinstance(verdict, Inseparable):
                raise AssertionError("a verified overlap cannot be separable")
            proof = verdict.proof
    return proof.weights(budget)


def deferred_overlap(points: Points, signs: Signs, rows: Indices, guess: Floats) -> ProvedOverlap:
    """The overlap of ascending rows that are already proved to overlap near the weights `guess`."""
    compute_weights = ComputedOnce(_weights_on_few_rows, points.snapshot(rows), signs[rows], guess)
    return ProvedOverlap.on_rows(rows, compute_weights)


def prove_weights(
    points: Points,
    signs: Signs,
    rows: Indices,
    weights: Floats,
    budget: Budget,
    if_dependent: Callable[[], None] | None = None,
) -> ProvedOverlap | None:
    """Prove an overlap among these ascending rows, from weights on more rows than it needs.

    With many columns, two proofs that keep all the rows are tried first. Collinear columns make
    both fail, so `if_dependent` is called when they do. That function may raise to end the attempt.
    """
    if len(rows) < 2 or signs[rows].min() == signs[rows].max():
        return None
    if MIN_DEFERRED_COLUMNS < points.shape[1] < len(rows) - 2:
        values, radii = points.equations(rows)
        given = values, radii, signs[rows], weights
        if has_grouped_balance(*given, budget):
            return deferred_overlap(points, signs, rows, weights)
        # With few spare rows, reducing them costs little, and ends in a verified solve anyway.
        if points.shape[1] < len(rows) / 1.2:
            seconds = 2e-10 * points.shape[1] ** 3
            if budget.call(has_grouped_solution, *given, expected_seconds=seconds):
                return deferred_overlap(points, signs, rows, weights)
            if if_dependent:
                if_dependent()
    return _prove_on_few_rows(points, signs, rows, weights, budget)


MAX_SPARSE_PROOF_COLUMNS = 12_000
"""The proof factors a dense Gram matrix, and takes 2.3 GB for this many columns."""
SPARE_ROWS = 7
"""Rows that are added to a minimal support. With s of them, the exact weights need only 1 / (s + 1)
of the digits.
"""


def _exact_multipliers(signed: Points, guess: Floats, max_rows: int, budget: Budget) -> HullPoints:
    """Exact Farkas multipliers that sum to 1, on few of the signed rows.

    The rows must be known to have multipliers, and `guess` must be near some.
    """
    if lifted := _lifted_multipliers(signed, guess, max_rows, budget):
        return lifted
    # The slow method always succeeds. It finds the overlap of the rows with the origin.
    posed, with_origin = ThroughOrigin(signed), np.append(guess, guess.sum())
    overlap = deferred_overlap(posed.points, posed.signs, np.arange(len(with_origin)), with_origin)
    return posed.invert_overlap(overlap).weights(budget)


def _lifted_multipliers(
    signed: Points, guess: Floats, max_rows: int, budget: Budget
) -> HullPoints | None:
    """Reduce the support in floats, and solve by iterative refinement. None if that fails."""
    values, _ = unit_columns(signed.floats(slice(None)))
    vertex = to_vertex(values.toarray(), guess, budget)
    if vertex is None or len(vertex.support) < 2:
        return None
    rows = vertex.support[np.argsort(vertex.weights)]
    columns = pivot_rows(values[rows[:-1]].toarray().T)
    unused = np.bincount(values[rows].indices, minlength=values.shape[1]) == 0
    # Spare rows must lie in the span of the support. If the support has full rank on the columns
    # that it uses, any row within those columns does.
    if len(columns) + unused.sum() == len(unused):
        spare = np.setdiff1d(np.flatnonzero(abs(values) @ unused == 0), rows)
        rows = np.append(rows, spare[: min(SPARE_ROWS, max(max_rows - len(rows), 0))])
    entries = exact_entries(signed, rows, budget)
    if (weights := lifted_weights(entries, columns.tolist(), budget)) is None:
        return None
    used, total = [i for i in np.argsort(rows) if weights[i]], sum(weights)
    return HullPoints(tuple(rows[used].tolist()), shares([weights[i] for i in used], total))


def prove_multipliers(signed: Points, slacks: Floats, budget: Budget) -> ProvedOverlap | None:
    """Prove that a positive combination of some of these sparse signed rows is zero, or return
    None.

    The positive `slacks` should nearly balance the rows. The exact weights of the result sum to 1.
    """
    rows = np.flatnonzero(slacks > NEGLIGIBLE_SLACK * slacks.max())
    found = balance_sparsely(signed.floats(rows), slacks[rows], MAX_SPARSE_PROOF_COLUMNS, budget)
    if found is None:
        return None
    rows = rows[found.support]
    # The proof needs independent columns. A column may be left out only if it is exactly a
    # combination of the others.
    if unproved_dependences(SubsetPoints(signed, rows, found.columns), found.null_vectors, budget):
        return None
    part = SubsetPoints(signed, rows, np.delete(found.columns, list(found.null_vectors)))
    values, errors = part.floats(slice(None)), part.error_by_column()
    if not has_positive_balance(values, part.relative_error, errors, found.weights, budget):
        return None
    compute_weights = ComputedOnce(_exact_multipliers, part, found.weights, signed.shape[1] + 1)
    return ProvedOverlap.on_rows(rows, compute_weights)
