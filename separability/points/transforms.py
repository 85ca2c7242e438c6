"""Points built from other points: rows times signs, an intercept column, and centred columns."""

from fractions import Fraction

import numpy as np
from scipy import sparse

from separability.points.arrays import ArrayPoints
from separability.points.base import (
    ROUNDING,
    UNDERFLOW,
    Floats,
    Indices,
    Matrix,
    Points,
    Signs,
    View,
    dense,
)
from separability.points.exact import ExactRows


def constant_points(values: Matrix, like: Points) -> Points:
    """Points for a matrix of small integers, which are sparse if `like` is sparse."""
    return ArrayPoints(sparse.csr_array(values) if like.sparse else dense(values))


class Signed(View):
    """Each row multiplied by its sign, +1 or -1."""

    def __init__(self, points: Points, signs: Signs) -> None:
        self.points, self.signs = points, signs
        self.shape, self.sparse = points.shape, points.sparse
        self.relative_error, self.absolute_error = points.relative_error, points.absolute_error

    def floats(self, rows: slice | Indices) -> Matrix:
        values, signs = self.points.floats(rows), self.signs[rows]
        if not self.sparse:
            return values * signs[:, None]
        values = values.copy()
        values.data *= np.repeat(signs, np.diff(values.indptr))
        return values

    def exact(self, rows: Indices, columns: Indices | None = None) -> ExactRows:
        part = self.points.exact(rows, columns)
        return ExactRows(part.numerators * self.signs[rows, None].astype(object), part.denominators)

    def precise(self, rows: Indices) -> Points:
        return Signed(self.points.precise(rows), self.signs[rows])


class HStack(View):
    """The columns of `left`, then those of `right`. Both are sparse, or neither."""

    def __init__(self, left: Points, right: Points) -> None:
        self.left, self.right = left, right
        self.shape, self.sparse = (left.shape[0], left.shape[1] + right.shape[1]), left.sparse
        self.relative_error = max(left.relative_error, right.relative_error)
        self.absolute_error = np.concatenate([left.error_by_column(), right.error_by_column()])

    def floats(self, rows: slice | Indices) -> Matrix:
        parts = [self.left.floats(rows), self.right.floats(rows)]
        return sparse.hstack(parts, format="csr") if self.sparse else np.hstack(parts)

    def exact(self, rows: Indices, columns: Indices | None = None) -> ExactRows:
        columns = np.arange(self.shape[1]) if columns is None else columns
        numerators = np.empty((len(rows), len(columns)), dtype=object)
        denominators = np.ones(len(columns), dtype=object)
        split = self.left.shape[1]
        for side, selected, start in (
            (self.left, columns < split, 0),
            (self.right, columns >= split, split),
        ):
            if selected.any():
                part = side.exact(rows, columns[selected] - start)
                numerators[:, selected] = part.numerators
                denominators[selected] = np.array(part.denominators, dtype=object)
        return ExactRows(numerators, denominators.tolist())


def with_ones(points: Points) -> Points:
    """The points with a last column of ones, whose coefficient is the intercept."""
    return HStack(points, constant_points(np.ones((points.shape[0], 1), np.int8), points))


MIN_CENTRED_DEVIATIONS = 4.0
"""A column is centred if it lies more than this many standard deviations from zero."""


class CentredPoints(Points):
    """Each column minus its entry of `centre`, which is a double.

    If the points are sparse, each column with a nonzero centre must be stored on every row.
    """

    def __init__(self, points: Points, centre: Floats) -> None:
        self._points, self.centre = points, centre
        self.shape, self.sparse = points.shape, points.sparse
        # The new float is w = fl(v - c). The subtraction adds u|w| to the error, and the inherited
        # error ρ|v| is at most about ρ|w| + ρ|c|. The factor 1.001 covers the terms of second
        # order.
        self.relative_error = 1.001 * (points.relative_error + ROUNDING)
        inherited = points.relative_error * np.abs(centre) + UNDERFLOW * (centre != 0)
        self.absolute_error = 1.001 * (points.absolute_error + inherited)

    def floats(self, rows: slice | Indices) -> Matrix:
        values = self._points.floats(rows)
        if not self.sparse:
            return values - self.centre
        values = values.copy()
        values.data -= self.centre[values.indices]
        return values

    def exact(self, rows: Indices, columns: Indices | None = None) -> ExactRows:
        part = self._points.exact(rows, columns)
        centre = self.centre if columns is None else self.centre[columns]
        numerators, denominators = part.numerators.copy(), list(part.denominators)
        for j in np.flatnonzero(centre).tolist():
            top, bottom = (Fraction(centre[j]) * denominators[j]).as_integer_ratio()
            numerators[:, j] = numerators[:, j] * bottom - top
            denominators[j] *= bottom
        return ExactRows(numerators, denominators)

    def varying_columns(self, rows: Indices) -> Indices:
        return self._points.varying_columns(rows)


def centred(points: Points) -> Points:
    """The points with columns that lie far from zero, such as timestamps, shifted to lie near it.

    Such a column is nearly parallel to the intercept, which makes the matrix ill-conditioned. A
    shift changes no overlap.
    """
    values = points.floats(slice(None) if points.sparse else points.blocks()[0])
    filled = np.arange(points.shape[1])
    if points.sparse:
        # Only a column that is stored on every row can be shifted and stay sparse.
        filled = np.flatnonzero(np.bincount(values.indices) == points.shape[0])
        values = values[:, filled].toarray()
    spread, centre = values.std(axis=0), np.zeros(points.shape[1])
    far = (np.ptp(values, axis=0) > 0) & (MIN_CENTRED_DEVIATIONS * spread < np.abs(values[0]))
    centre[filled[far]] = values[0, far]
    return CentredPoints(points, centre) if far.any() else points
