"""Proof that sparse rows have positive weights that balance them, without computing those.

Weights that nearly balance can be corrected if the rows' least singular value is large beside what
is left over. docs/proofs/sparse.md has the proof.
"""

from collections import defaultdict
from fractions import Fraction

import numpy as np

from separability.points import Floats, Indices, Matrix, Points
from separability.points.base import ROUNDING, UNDERFLOW, row_batches, used_columns
from separability.solver.gram import STRIPE, factorise, unit_columns, upper_gram
from separability.support.budget import Budget

TINY = 1e-100
"""Far more than all underflows together, once the columns have a length near 1."""


def _exceeds(rows: Matrix, least: float, budget: Budget) -> bool:
    """Whether every eigenvalue of `rows.T @ rows` is proved to be above `least`."""
    count, width = rows.shape
    total = float(rows.data @ rows.data)
    gram_error = 2 * (count + 2) * ROUNDING * total + TINY
    shift = 2 * (least + gram_error + 3 * (width + 3) * ROUNDING * total)
    gram = upper_gram(rows, budget)
    factor = gram.copy(order="F")
    if not factorise(factor, -shift, budget):
        return False
    # Nothing is assumed of the factor: its product is compared with the Gram matrix.
    defect = size = 0.0
    for first in range(0, width, STRIPE):
        budget.check()
        own = slice(first, first + STRIPE)
        factor[own, own] = np.triu(factor[own, own])
        above = factor[: first + STRIPE, first:]
        difference = gram[own, first:] - above[:, :STRIPE].T @ above
        difference[np.diag_indices(len(difference))] -= shift
        difference[:, :STRIPE] = np.triu(difference[:, :STRIPE])
        defect += float(np.einsum("ij,ij->", difference, difference))
        size += float(np.einsum("ij,ij->", factor[own, first:], factor[own, first:]))
    factor_error = 2 * np.sqrt(defect) + 2 * (width + 3) * ROUNDING * size + TINY
    return bool(1.001 * (least + gram_error + factor_error) < shift)


def has_positive_balance(
    values: Matrix, relative_error: float, absolute_error: Floats, guess: Floats, budget: Budget
) -> bool:
    """Whether every matrix Z within these errors of the stored entries has Zᵀu = 0 for a u > 0."""
    rows, scales = unit_columns(values)
    weights = guess / guess.max()
    if not (weights.min() > TINY and np.isfinite(rows.data).all()):
        return False
    radii = abs(rows)
    stored = np.bincount(rows.indices, minlength=rows.shape[1])
    rounding = (stored + 2) * ROUNDING * (weights @ radii)
    radii.data = relative_error * radii.data + (absolute_error * scales + UNDERFLOW)[rows.indices]
    left_over = np.abs(weights @ rows) + 2 * (rounding + weights @ radii) + TINY
    needed = np.linalg.norm(left_over) / weights.min() + np.linalg.norm(radii.data) + TINY
    return bool(needed < 1) and _exceeds(rows, 1.001 * float(needed) ** 2, budget)


Entries = dict[int, Fraction]
"""Numbers other than zero, by column."""
SMALL_DENOMINATOR = 1000


def exact_entries(points: Points, rows: Indices, budget: Budget) -> list[Entries]:
    """These rows of sparse points, exactly."""
    found: list[Entries] = []
    for batch in row_batches(points, rows):
        budget.check()
        columns = used_columns(points, batch)
        exact, names = points.exact(batch, columns), columns.tolist()
        found += (
            {names[j]: Fraction(row[j], exact.denominators[j]) for j in row.nonzero()[0].tolist()}
            for row in exact.numerators
        )
    return found


def _has_null_vector(rows: list[Entries], column: int, guess: dict[int, float]) -> bool:
    """Whether a vector that is 1 at `column`, and 0 outside `guess`, is orthogonal to the rows.

    A row with one unknown entry of the vector gives that entry. The guess serves where none does.
    """
    users = defaultdict(list)
    for i, row in enumerate(rows):
        for j in row:
            users[j].append(i)
    unknown, sums = [set(row) for row in rows], [Fraction(0)] * len(rows)
    ready: list[int] = []
    solved: set[int] = set()

    def assign(j: int, value: Fraction) -> None:
        solved.add(j)
        for i in users[j]:
            unknown[i].remove(j)
            sums[i] += rows[i][j] * value
            if len(unknown[i]) == 1:
                ready.append(i)

    for start in (column, *guess):
        if start not in solved:
            near = Fraction(guess[start]).limit_denominator(SMALL_DENOMINATOR)
            assign(start, Fraction(1) if start == column else near)
        while ready:
            if unknown[i := ready.pop()]:
                (j,) = unknown[i]
                assign(j, -sums[i] / rows[i][j])
    return not any(sums)


def unproved_dependences(
    points: Points, guesses: dict[int, dict[int, float]], budget: Budget
) -> list[int]:
    """Those columns of sparse points that are not proved to follow from the others.

    `guesses[j]` is near a null vector that is 1 at column j, and has no other key of `guesses`.
    """
    if not guesses:
        return []
    by_column = points.floats(slice(None)).tocsc()
    touching = {j: np.unique(by_column[:, list(guess)].indices) for j, guess in guesses.items()}
    rows = np.unique(np.concatenate(list(touching.values())))
    entries = dict(zip(rows.tolist(), exact_entries(points, rows, budget), strict=True))
    failed = []
    for column, guess in guesses.items():
        budget.check()
        own = [entries[i] for i in touching[column].tolist()]
        parts = [{j: x for j, x in row.items() if j in guess} for row in own]
        if guess.keys() & guesses.keys() != {column} or not _has_null_vector(parts, column, guess):
            failed.append(column)
    return failed
