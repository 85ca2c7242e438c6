"""Exact overlap weights on a given support."""

from fractions import Fraction

import numpy as np

from separability.evidence.geometry import HullPoints
from separability.points import Floats, Indices, Signs
from separability.points.exact import Integers
from separability.solver.prove.integers import (
    bit_length,
    from_flint,
    independent_columns,
    solve,
    solve_seconds,
    to_flint,
)
from separability.support.budget import Budget

SMALL_SUPPORT = 16
"""Up to this many rows, plain elimination beats the modular route."""


def signed_rows(numerators: Integers, signs: Signs) -> Integers:
    """The rows `sign * (x, 1)`. An overlap is a positive combination of them that is zero."""
    rows = np.ones((len(signs), numerators.shape[1] + 1), dtype=object)
    rows[:, :-1] = numerators
    rows[signs < 0] *= -1
    return rows


def _null_vector(rows: Integers, guess: Floats) -> Integers | None:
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


def balancing_weights(rows: Integers, guess: Floats, budget: Budget) -> Integers | None:
    """Integers u >= 0, not all 0, with `u @ rows == 0`, if some lie near the positive guess."""
    count, columns = rows.shape
    # Of very many equations nearly all follow from a few, so solve a few and test the rest.
    batch = 2 * count + 50
    working = np.arange(columns)[:: -max(columns // batch, 1)]
    while True:
        part = rows[:, working]
        seconds = solve_seconds(count, bit_length(part)) if count > SMALL_SUPPORT else 0.0
        vector = budget.call(_null_vector, part, guess, expected_seconds=seconds)
        if vector is None:
            return None
        if not len(failed := _unbalanced(rows, vector)):
            return vector if vector.min() >= 0 and vector.any() else None
        if np.isin(failed, working).any():  # The prime hid part of the rank.
            return None
        working = np.union1d(working, failed[:: max(len(failed) // batch, 1)])


def hull_points(rows: Indices, weights: Integers) -> HullPoints:
    """Normalise weights whose sums over the two classes are equal, and drop the zeros."""
    total = weights.sum() // 2
    used = [i for i in np.argsort(rows).tolist() if weights[i]]
    return HullPoints(tuple(rows[used].tolist()), tuple(Fraction(w, total) for w in weights[used]))
