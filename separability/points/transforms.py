"""Points built from other points, so that each question becomes one of strict separation."""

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
    """Small integers, stored in the manner of `like`."""
    return ArrayPoints(sparse.csr_array(values) if like.sparse else dense(values))


class Signed(View):
    """Each row times its sign."""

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
        for side, own, start in (
            (self.left, columns < split, 0),
            (self.right, columns >= split, split),
        ):
            if own.any():
                part = side.exact(rows, columns[own] - start)
                numerators[:, own] = part.numerators
                denominators[own] = np.array(part.denominators, dtype=object)
        return ExactRows(numerators, denominators.tolist())


def with_ones(points: Points) -> Points:
    """The points with a last column of ones, whose coefficient is the intercept."""
    return HStack(points, constant_points(np.ones((points.shape[0], 1), np.int8), points))


FAR = 4.0
"""A column is moved if it lies this many standard deviations from zero."""


class Centred(Points):
    """Each column minus its entry of `centre`. Sparse points store all rows of a moved column."""

    def __init__(self, points: Points, centre: Floats) -> None:
        self._points, self._centre = points, centre
        self.shape, self.sparse = points.shape, points.sparse
        self.relative_error = 1.001 * (points.relative_error + ROUNDING)
        inherited = points.relative_error * np.abs(centre) + UNDERFLOW * (centre != 0)
        self.absolute_error = 1.001 * (points.absolute_error + inherited)

    def floats(self, rows: slice | Indices) -> Matrix:
        values = self._points.floats(rows)
        if not self.sparse:
            return values - self._centre
        values = values.copy()
        values.data -= self._centre[values.indices]
        return values

    def exact(self, rows: Indices, columns: Indices | None = None) -> ExactRows:
        part = self._points.exact(rows, columns)
        centre = self._centre if columns is None else self._centre[columns]
        numerators, denominators = part.numerators.copy(), list(part.denominators)
        for j in np.flatnonzero(centre).tolist():
            top, bottom = (Fraction(centre[j]) * denominators[j]).as_integer_ratio()
            numerators[:, j] = numerators[:, j] * bottom - top
            denominators[j] *= bottom
        return ExactRows(numerators, denominators)


def centred(points: Points) -> Points:
    """Points with the same overlaps, in which no column that varies is nearly constant."""
    values = points.floats(slice(None) if points.sparse else points.blocks()[0])
    full = np.arange(points.shape[1])
    if points.sparse:
        full = np.flatnonzero(np.bincount(values.indices) == points.shape[0])
        values = values[:, full].toarray()
    spread, centre = values.std(axis=0), np.zeros(points.shape[1])
    far = (np.ptp(values, axis=0) > 0) & (FAR * spread < np.abs(values[0]))
    centre[full[far]] = values[0, far]
    return Centred(points, centre) if far.any() else points
