"""Exact linear algebra on integer matrices, through FLINT: ranks, solves and null vectors."""

import math
import random
from typing import Any

import numpy as np
from flint import arb_mat, ctx, fmpz, fmpz_mat, nmod_mat

from separability.points import Floats, Indices, Signs
from separability.points.exact import Integers
from separability.solver.prove.lifting import lifted_null_vector
from separability.support.budget import Budget

PRIME = 2**61 - 1
"""Ranks are computed modulo this prime, which is far faster than over the integers."""


def seeded_prime(seed: int) -> int:
    """A random prime of 61 bits. Another seed gets past a prime that happens to hide part of a
    rank.
    """
    candidate = random.Random(seed).getrandbits(60) | 1 << 60 | 1
    while not fmpz(candidate).is_prime():
        candidate += 2
    return candidate


def to_flint(matrix: Integers | list[list[int]]) -> Any:
    if isinstance(matrix, list):
        return fmpz_mat(matrix)
    return fmpz_mat(*matrix.shape, matrix.ravel().tolist())


def from_flint(matrix: Any) -> Integers:
    entries = np.array(list(map(int, matrix.entries())), dtype=object)
    return entries.reshape(matrix.nrows(), matrix.ncols())


def product(left: Integers, right: Integers) -> Integers:
    """The exact `left @ right`. Converting to FLINT pays only if each entry is used many times."""
    if min(*left.shape, right.shape[1]) < 8:
        return left.dot(right)
    return from_flint(to_flint(left) * to_flint(right))


def spans_last_column(matrix: Integers) -> bool:
    """Whether the last column is exactly a linear combination of the others."""
    echelon, _, rank = to_flint(matrix).rref()
    # It is one unless it holds the pivot of the last nonzero row of the echelon form.
    return not rank or any(echelon[rank - 1, j] for j in range(matrix.shape[1] - 1))


def bit_length(matrix: Integers) -> int:
    """The number of bits in the entry of largest magnitude."""
    return max(matrix.max(initial=0), -matrix.min(initial=0)).bit_length()


def independent_columns(matrix: Any, prime: int = PRIME) -> Indices:
    """The earliest columns of a FLINT matrix that are independent modulo a large prime.

    They are then independent over the integers too. Rarely there are fewer of them than the rank,
    so a caller must check any result that assumes that they span the rest.
    """
    echelon, count = nmod_mat(matrix, prime).rref()
    pivots: list[int] = []
    column = 0
    for row in range(count):
        while not int(echelon[row, column]):
            column += 1
        pivots.append(column)
    return np.array(pivots, dtype=np.intp)


def solve(matrix: Any, right: Any, precision: int | None = None) -> tuple[Integers, int]:
    """Solve a square system of FLINT matrices. Returns numerators and a positive denominator.

    Given a `precision` in bits, the answer is an approximation with no bound on its error. Raises
    ZeroDivisionError if the matrix is singular, or seems so at that precision.
    """
    if precision is None:
        numerators, denominator = matrix.solve(right).numer_denom()
        return from_flint(numerators), int(denominator)
    with ctx.workprec(precision):
        solution = arb_mat(matrix).solve(arb_mat(right), algorithm="approx")
    fixed = []
    for entry in solution.entries():
        mantissa, exponent = map(int, entry.mid().man_exp())
        shift = exponent + precision
        fixed.append(mantissa << shift if shift >= 0 else mantissa >> -shift)
    return np.array(fixed, dtype=object).reshape(right.nrows(), right.ncols()), 1 << precision


def solve_seconds(size: int, bits: int) -> float:
    """A rough estimate of a solve's time, which decides whether it runs in a child process."""
    return 4e-9 * size**3 * (1 + bits / 40) ** 1.5


def solve_arrays(square: Integers, right: Integers) -> tuple[Integers, int]:
    """Solve `square @ x = right` exactly. Returns the numerators of x and a positive denominator.

    >>> solve_arrays(np.array([[2, 0], [0, -3]]), np.array([[1], [1]]))
    (array([[3],
           [-2]], dtype=object), 6)
    """
    return solve(to_flint(square), to_flint(right))


def nonsingular_minor(matrix: Integers, seed: int) -> tuple[Indices, Indices]:
    """The earliest rows and columns that form a nonsingular square submatrix.

    Its size is the rank, unless the seed picks a prime that hides part of the rank.
    """
    whole, prime = to_flint(matrix), seeded_prime(seed)
    return independent_columns(whole.transpose(), prime), independent_columns(whole, prime)


SMALL_SUPPORT = 16
"""Up to this many rows, a direct null space is faster than choosing a basis modulo a prime."""

MIN_LIFTED_ROWS = 200
"""From this many rows on, iterative refinement through BLAS is faster than FLINT's solve."""


def signed_rows(numerators: Integers, signs: Signs) -> Integers:
    """The rows `sign * (x, 1)`. An overlap is a positive combination of them that is zero."""
    rows = np.ones((len(signs), numerators.shape[1] + 1), dtype=object)
    rows[:, :-1] = numerators
    rows[signs < 0] *= -1
    return rows


def _null_vector(rows: Integers, guess: Floats) -> Integers | None:
    """An integer vector with `vector @ rows == 0`, or None if the rows are independent.

    If there are several, the weights of the rows outside a basis follow `guess`. The caller must
    check the result, because the basis is chosen modulo a prime.
    """
    by_row = to_flint(rows)
    equations = by_row.transpose()
    count = len(rows)
    if count <= SMALL_SUPPORT:
        basis, nullity = equations.nullspace()
        if nullity == 0:
            return None
        if nullity == 1:
            vector = np.array([int(basis[i, 0]) for i in range(count)], dtype=object)
            return vector if vector.sum() > 0 else -vector
    basic = independent_columns(equations)
    if len(basic) == count:
        return None
    free = np.setdiff1d(np.arange(count), basic)
    kept = independent_columns(by_row)
    vector = np.zeros(count, dtype=object)
    vector[free] = 1 if len(free) == 1 else [int(2**52 * g / guess.max()) + 1 for g in guess[free]]
    right = -vector[free].dot(rows[np.ix_(free, kept)])
    solution, denominator = solve(to_flint(rows[np.ix_(basic, kept)].T), to_flint(right[:, None]))
    vector *= denominator
    vector[basic] = solution[:, 0]
    return vector


def _unbalanced(rows: Integers, vector: Integers) -> Indices:
    """The columns where `vector @ rows` is not zero."""
    if len(rows) > rows.shape[1] / 2:
        return np.flatnonzero(from_flint(to_flint(vector[None]) * to_flint(rows)))
    sums = np.zeros(rows.shape[1], dtype=object)
    for weight, row in zip(vector, rows, strict=True):
        used = row.nonzero()
        sums[used] += row[used] * weight
    return np.flatnonzero(sums)


def _without_common_factors(rows: Integers) -> Integers:
    """The rows with each column divided by its greatest common divisor, unless they are few.

    A network's scale is a long factor of whole columns, and would lengthen the determinant.
    """
    if len(rows) <= SMALL_SUPPORT:
        return rows
    return rows // np.array([math.gcd(*each) or 1 for each in rows.T.tolist()], dtype=object)


def balancing_weights(rows: Integers, guess: Floats, budget: Budget) -> Integers | None:
    """Integers u >= 0, not all 0, with `u @ rows == 0` exactly; None if none are found near
    `guess`.
    """
    count, columns = rows.shape
    if MIN_LIFTED_ROWS <= count <= columns + 1:
        rows = _without_common_factors(rows)
        with np.errstate(all="ignore"):
            lifted = lifted_null_vector(rows, guess, budget)
        if lifted is not None and not len(_unbalanced(rows, lifted)):
            return lifted if lifted.min() >= 0 and lifted.any() else None
    # With far more equations than rows, most follow from a few. Solve a sample, test the solution
    # on all, and add those that fail.
    batch = 2 * count + 50
    working = np.arange(columns)[:: -max(columns // batch, 1)]
    while True:
        part = _without_common_factors(rows[:, working])
        seconds = solve_seconds(count, bit_length(part)) if count > SMALL_SUPPORT else 0.0
        vector = budget.call(_null_vector, part, guess, expected_seconds=seconds)
        if vector is None:
            return None
        if not len(failed := _unbalanced(rows, vector)):
            return vector if vector.min() >= 0 and vector.any() else None
        # An equation that was solved has failed, so the prime hid part of the rank.
        if np.isin(failed, working).any():
            return None
        working = np.union1d(working, failed[:: max(len(failed) // batch, 1)])
