"""Exact changes of basis for integer rows, after which doubles have enough digits again.

Floats or approximate solves choose each matrix, and integers apply it. A direction found in the new
basis is mapped back and tested exactly, so a poor choice cannot cause a wrong verdict.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import qr, solve_triangular

from separability.points import Floats, Indices
from separability.points.exact import Integers
from separability.solver.prove.integer_algebra import (
    bit_length,
    from_flint,
    independent_columns,
    product,
    solve,
    to_flint,
)

KEPT_BITS = 900
"""Rows are cut to this many bits before conversion to doubles, whose exponents end at 1023."""
RESOLUTION = 1e-13
"""Doubles cannot resolve a column's distance from the others below this fraction of its length."""


@dataclass(frozen=True)
class BasisChange:
    """Rows in a new basis: `coordinates[i]` is `rows[i] @ transform`, scaled to length 1 and
    rounded.
    """

    coordinates: Floats
    transform: Integers


def _unit_rows(products: Integers) -> Floats:
    """Integer rows as doubles, each scaled to length 1."""
    excess = np.array([[max(bit_length(row) - KEPT_BITS, 0)] for row in products], dtype=object)
    coordinates = (products >> excess).astype(np.float64)
    coordinates /= np.maximum(np.abs(coordinates).max(axis=1, keepdims=True), 1)
    coordinates /= np.maximum(np.linalg.norm(coordinates, axis=1, keepdims=True), 1)
    return coordinates


def _levelling_shifts(matrix: Integers) -> Integers:
    """The left shifts that give every column as many bits as the longest."""
    bits = np.array([bit_length(column) for column in matrix.T], dtype=object)
    return bits.max() - bits


def _as_integers(numbers: Floats) -> Integers:
    """Numbers of magnitude at most 1, scaled to integers of 61 bits."""
    return np.ldexp(numbers, 61).astype(np.int64).astype(object)


def whiten(rows: Integers) -> BasisChange:
    """Change to nearly orthogonal columns, by the inverse of a QR factor that is computed in
    floats.

    A column that was computed from others differs from their combination only by its rounding
    errors. The exact product magnifies that difference to full size, for far less than `rebase`
    costs.
    """
    shifts = _levelling_shifts(rows)
    values = ((rows << shifts) / (1 << bit_length(rows))).astype(np.float64)
    triangle, order = qr(values, mode="r", pivoting=True, check_finite=False)
    size = min(rows.shape)
    triangle, columns = triangle[:size, :size], order[:size]
    lengths = np.abs(triangle.diagonal())
    unresolved = lengths < RESOLUTION * lengths[0]
    triangle[unresolved] = np.identity(size)[unresolved]
    inverse = solve_triangular(triangle, np.identity(size), check_finite=False)
    whole = _as_integers(inverse / np.abs(inverse).max(axis=0))
    transform = np.zeros((rows.shape[1], size), dtype=object)
    transform[columns] = whole << shifts[columns, None]
    products = product(rows[:, columns], transform[columns])
    shifts = _levelling_shifts(products)
    return BasisChange(_unit_rows(products << shifts), transform << shifts)


def rebase(rows: Integers, order: Indices) -> BasisChange:
    """Change to the basis formed by the first independent rows in `order`, which become unit
    vectors.

    The inverse is computed in whatever precision makes it accurate. Neither an invertible linear
    map nor a positive factor on a row changes whether the rows are separable.
    """
    basis = order[independent_columns(to_flint(rows[order].T))]
    columns = independent_columns(to_flint(rows[basis]))
    square = to_flint(rows[np.ix_(basis, columns)])
    identity = np.identity(len(basis), dtype=int).astype(object)
    precision = 2 * bit_length(rows) + 128
    while True:
        try:
            inverse, one = solve(square, to_flint(identity), precision)
            defect = from_flint(square * to_flint(inverse)) - identity * one
            if bit_length(defect) < precision // 2:
                break
        except ZeroDivisionError:
            pass
        precision *= 2
    products = product(rows[:, columns], inverse)
    transform = np.zeros((rows.shape[1], len(basis)), dtype=object)
    transform[columns] = inverse
    return BasisChange(_unit_rows(products), transform)


def stretch(rows: Integers, current: BasisChange, support: Indices, weights: Floats) -> BasisChange:
    """Magnify the directions in which these weights only seem to balance their rows.

    If the weights nearly balance, every separator is nearly orthogonal to the heavily weighted
    rows. Shrinking the span of those rows therefore widens the cone of separators. Unlike a new
    basis, this keeps what earlier changes have gained.
    """
    identity = np.identity(current.coordinates.shape[1])
    heavy = current.coordinates[support] * (weights / weights.max())[:, None]
    triangle = np.linalg.qr(np.vstack([heavy, RESOLUTION * identity]), mode="r")
    inverse = solve_triangular(triangle, identity, check_finite=False)
    transform = to_flint(current.transform) * to_flint(
        _as_integers(inverse / np.abs(inverse).max())
    )
    return BasisChange(_unit_rows(from_flint(to_flint(rows) * transform)), from_flint(transform))
