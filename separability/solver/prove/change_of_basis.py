"""Integer rows rewritten in a basis of their own, where doubles have enough digits again."""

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
"""Bits of a row that survive the step to doubles, whose exponents end at 1023."""
RESOLVED = 1e-13
"""Doubles know nothing of a column's distance from the others below this share of its length."""


@dataclass(frozen=True)
class Rebased:
    """`coordinates[i]` is `rows[i] @ transform`, scaled to length 1 and rounded."""

    coordinates: Floats
    transform: Integers


def _unit_rows(products: Integers) -> Floats:
    excess = np.array([[max(bit_length(row) - KEPT_BITS, 0)] for row in products], dtype=object)
    coordinates = (products >> excess).astype(np.float64)
    coordinates /= np.maximum(np.abs(coordinates).max(axis=1, keepdims=True), 1)
    coordinates /= np.maximum(np.linalg.norm(coordinates, axis=1, keepdims=True), 1)
    return coordinates


def _levelling_shifts(matrix: Integers) -> Integers:
    """The left shifts that give every column as many bits as the longest."""
    bits = np.array([bit_length(column) for column in matrix.T], dtype=object)
    return bits.max() - bits


def _whole(numbers: Floats) -> Integers:
    """Numbers of at most 1 in size, as integers of 61 bits."""
    return np.ldexp(numbers, 61).astype(np.int64).astype(object)


def whiten(rows: Integers) -> Rebased:
    """Take nearly orthogonal columns, by a map that floats find and integers apply.

    A column that was computed from others differs from their combination only by its rounding.
    The exact product brings that difference to full size, for far less than `rebase` costs.
    """
    shifts = _levelling_shifts(rows)
    values = ((rows << shifts) / (1 << bit_length(rows))).astype(np.float64)
    triangle, order = qr(values, mode="r", pivoting=True, check_finite=False)
    size = min(rows.shape)
    triangle, columns = triangle[:size, :size], order[:size]
    lengths = np.abs(triangle.diagonal())
    unresolved = lengths < RESOLVED * lengths[0]
    triangle[unresolved] = np.identity(size)[unresolved]
    inverse = solve_triangular(triangle, np.identity(size), check_finite=False)
    whole = _whole(inverse / np.abs(inverse).max(axis=0))
    transform = np.zeros((rows.shape[1], size), dtype=object)
    transform[columns] = whole << shifts[columns, None]
    products = product(rows[:, columns], transform[columns])
    shifts = _levelling_shifts(products)
    return Rebased(_unit_rows(products << shifts), transform << shifts)


def rebase(rows: Integers, order: Indices) -> Rebased:
    """Take the first independent rows in `order` as the basis.

    Neither a linear map nor a positive factor on a row changes which directions separate.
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
    return Rebased(_unit_rows(products), transform)


def stretch(rows: Integers, rebased: Rebased, support: Indices, weights: Floats) -> Rebased:
    """Magnify the directions in which these weights only seem to balance their rows.

    Any separator is then nearly orthogonal to the heavy rows, so shrinking their span widens the
    cone of separators. Unlike a fresh basis, this keeps what earlier rounds have gained.
    """
    identity = np.identity(rebased.coordinates.shape[1])
    heavy = rebased.coordinates[support] * (weights / weights.max())[:, None]
    triangle = np.linalg.qr(np.vstack([heavy, RESOLVED * identity]), mode="r")
    inverse = solve_triangular(triangle, identity, check_finite=False)
    transform = to_flint(rebased.transform) * to_flint(_whole(inverse / np.abs(inverse).max()))
    return Rebased(_unit_rows(from_flint(to_flint(rows) * transform)), from_flint(transform))
