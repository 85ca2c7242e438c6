"""Proof that some columns are exact combinations of the others, as a text column's levels are."""

from collections import defaultdict
from fractions import Fraction

import numpy as np

from separability.points import Indices, Points
from separability.points.derived import row_batches, used_columns
from separability.support.budget import Budget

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
