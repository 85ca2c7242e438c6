"""Proving that positive weights balance some signed rows, without computing the weights.

Weights λ that leave a residual r = Zᵀλ can be corrected by a vector of length at most |r| / σ,
where σ is the least singular value of Z. If that is below every weight, the corrected weights are
still positive. σ is 0 if columns are dependent, so those are first proved dependent and left out.
docs/proofs/sparse.md has the details.
"""

from collections import defaultdict
from fractions import Fraction

import numpy as np

from separability.points import Floats, Indices, Matrix, Points
from separability.points.base import ROUNDING, UNDERFLOW, row_batches, used_columns
from separability.solver.gram import STRIPE, factorise, stored_entries, unit_columns, upper_gram
from separability.support.budget import Budget

TINY = 1e-100
"""An allowance that far exceeds all underflows together, once the columns have lengths near 1."""


def _eigenvalues_exceed(rows: Matrix, least: float, budget: Budget) -> bool:
    """Whether every eigenvalue of VᵀV, for V = `rows`, is proved to be above `least`.

    Let G be the computed Gram matrix, c a shift, R any matrix, and E = G - cI - RᵀR. RᵀR has no
    negative eigenvalue, so those of VᵀV are at least c - ‖E‖ - ‖G - VᵀV‖. R is the computed
    Cholesky factor of G - cI, which makes E small.
    """
    count, width = rows.shape
    entries = stored_entries(rows)[0].ravel()
    total = float(entries @ entries)
    # Each entry of G is a sum of `count` products, so ‖G - VᵀV‖ is at most about count u ‖V‖², in
    # the Frobenius norm, whose square is `total`.
    gram_error = 2 * (count + 2) * ROUNDING * total + TINY
    # The shift is only a choice, with room for the factor's error. The last line tests it.
    shift = 2 * (least + gram_error + 3 * (width + 3) * ROUNDING * total)
    gram = upper_gram(rows, budget)
    factor = gram.copy(order="F")
    if not factorise(factor, -shift, budget):
        return False
    # The factorisation is not trusted, so E is computed. `defect` is the squared Frobenius norm of
    # its upper triangle, and `size` is that of R.
    defect = size = 0.0
    step = min(STRIPE, max(width // 8, 64))  # Wider stripes waste more work below the diagonal.
    for first in range(0, width, step):
        budget.check()
        own = slice(first, first + step)
        factor[own, own] = np.triu(factor[own, own])
        above = factor[: first + step, first:]
        difference = gram[own, first:] - above[:, :step].T @ above
        difference[np.diag_indices(len(difference))] -= shift
        difference[:, :step] = np.triu(difference[:, :step])
        defect += float(np.einsum("ij,ij->", difference, difference))
        size += float(np.einsum("ij,ij->", factor[own, first:], factor[own, first:]))
    # The first term bounds the whole computed E by its upper triangle. The second covers the
    # rounding in computing RᵀR.
    factor_error = 2 * np.sqrt(defect) + 2 * (width + 3) * ROUNDING * size + TINY
    return bool(1.001 * (least + gram_error + factor_error) < shift)


def has_positive_balance(
    values: Matrix, relative_error: float, absolute_error: Floats, guess: Floats, budget: Budget
) -> bool:
    """Whether Zᵀλ = 0 has a solution λ > 0 for every Z within these errors of the stored entries.

    If `values` is sparse, the entries that it does not store are exactly zero. `guess` should
    nearly balance the rows.
    """
    rows, scales = unit_columns(values)
    weights = guess / guess.max()
    if not (weights.min() > TINY and np.isfinite(stored_entries(rows)[0]).all()):
        return False
    radii = abs(rows)
    entries, columns = stored_entries(radii)  # Writing to `entries` changes `radii`.
    count, width = rows.shape
    stored = count if isinstance(columns, slice) else np.bincount(columns, minlength=width)
    # `radii` is |V| for now. A column with n stored entries rounds its sum by about n u |V|ᵀλ.
    rounding = (stored + 2) * ROUNDING * (weights @ radii)
    # From here `radii` is Δ, which bounds |Z - V| entry by entry, in the scaled columns.
    entries *= relative_error
    entries += (absolute_error * scales + UNDERFLOW)[columns]
    residual = np.abs(weights @ rows) + 2 * (rounding + weights @ radii) + TINY
    # σ(Z) >= σ(V) - ‖Δ‖, so the proof holds if σ(V) exceeds this. Columns have lengths near 1, so
    # there is no point in trying for more than 1.
    needed = np.linalg.norm(residual) / weights.min() + np.linalg.norm(entries) + TINY
    return bool(needed < 1) and _eigenvalues_exceed(rows, 1.001 * float(needed) ** 2, budget)


Entries = dict[int, Fraction]
"""A sparse row: its nonzero entries by column."""
SMALL_DENOMINATOR = 1000
"""A guessed entry of a null vector is rounded to a fraction with at most this denominator."""


def exact_entries(points: Points, rows: Indices, budget: Budget) -> list[Entries]:
    """These rows of sparse points, exactly, with only their nonzero entries."""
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
    """Whether an exact vector is found that is 1 at `column`, 0 outside `guess`, and orthogonal to
    the rows.

    A row in which only one entry of the vector is still unknown determines that entry. When no row
    does, an entry is taken from the guess. Every row's product is checked at the end.
    """
    rows_using = defaultdict(list)
    for i, row in enumerate(rows):
        for j in row:
            rows_using[j].append(i)
    unknown, sums = [set(row) for row in rows], [Fraction(0)] * len(rows)
    ready: list[int] = []
    solved: set[int] = set()

    def assign(j: int, value: Fraction) -> None:
        solved.add(j)
        for i in rows_using[j]:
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
    """The keys of `guesses` that are not proved to be exact combinations of the other columns.

    `guesses[j]` should be near a null vector that is 1 at column j. It must not involve another key
    of `guesses`, since all those columns are to be left out together.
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
