"""Integer rows rewritten in a basis of their own, where doubles have enough digits again."""

from dataclasses import dataclass

import numpy as np

from separability.points import Floats, Indices
from separability.points.exact import Integers
from separability.prove.integers import bit_length, from_flint, independent_columns, solve, to_flint

KEPT_BITS = 900
"""Bits of a row that survive the step to doubles, whose exponents end at 1023."""


@dataclass(frozen=True)
class Rebased:
    """`coordinates[i]` is `rows[i] @ transform`, scaled to length 1 and rounded."""

    coordinates: Floats
    transform: Integers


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
    products = from_flint(to_flint(rows[:, columns]) * to_flint(inverse))
    excess = np.array([[max(bit_length(row) - KEPT_BITS, 0)] for row in products], dtype=object)
    coordinates = (products >> excess).astype(np.float64)
    coordinates /= np.maximum(np.abs(coordinates).max(axis=1, keepdims=True), 1)
    coordinates /= np.maximum(np.linalg.norm(coordinates, axis=1, keepdims=True), 1)
    transform = np.zeros((rows.shape[1], len(basis)), dtype=object)
    transform[columns] = inverse
    return Rebased(coordinates, transform)
