"""Points built from other points, so that each question becomes one of strict separation."""

import math

import numpy as np
from scipy import sparse

from separability.points import (
    ArrayPoints,
    ExactRows,
    Indices,
    Matrix,
    Points,
    Signs,
    dense,
)
from separability.points.views import View


def row_numbers(rows: slice | Indices, count: int) -> Indices:
    """A slice or an array of rows, as an array."""
    return np.arange(*rows.indices(count)) if isinstance(rows, slice) else np.asarray(rows)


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


class VStack(View):
    """The rows of `top`, then those of `bottom`. Both are sparse, or neither."""

    def __init__(self, top: Points, bottom: Points) -> None:
        self.top, self.bottom = top, bottom
        self.shape, self.sparse = (top.shape[0] + bottom.shape[0], top.shape[1]), top.sparse
        self.relative_error = max(top.relative_error, bottom.relative_error)
        self.absolute_error = np.maximum(top.error_by_column(), bottom.error_by_column())

    def floats(self, rows: slice | Indices) -> Matrix:
        rows, split = row_numbers(rows, self.shape[0]), self.top.shape[0]
        low = rows >= split
        if not low.any():
            return self.top.floats(rows)
        parts = [self.top.floats(rows[~low]), self.bottom.floats(rows[low] - split)]
        values = sparse.vstack(parts, format="csr") if self.sparse else np.vstack(parts)
        if (low[:-1] <= low[1:]).all():
            return values
        return values[np.argsort(np.argsort(low, kind="stable"))]

    def exact(self, rows: Indices, columns: Indices | None = None) -> ExactRows:
        split = self.top.shape[0]
        low = rows >= split
        if not low.any():
            return self.top.exact(rows, columns)
        bottom = self.bottom.exact(rows[low] - split, columns)
        if low.all():
            return bottom
        top = self.top.exact(rows[~low], columns)
        common = list(map(math.lcm, top.denominators, bottom.denominators))
        numerators = np.empty((len(rows), len(common)), dtype=object)
        for own, part in ((~low, top), (low, bottom)):
            factors = [c // d for c, d in zip(common, part.denominators, strict=True)]
            numerators[own] = part.numerators * np.array(factors, dtype=object)
        return ExactRows(numerators, common)


def with_ones(points: Points) -> Points:
    """The points with a last column of ones, whose coefficient is the intercept."""
    return HStack(points, constant_points(np.ones((points.shape[0], 1), np.int8), points))


def against_origin(signed: Points) -> tuple[Points, Signs]:
    """The rows as one class, and the origin, which comes last, as the other."""
    count, columns = signed.shape
    origin = constant_points(np.zeros((1, columns), np.int8), signed)
    return VStack(signed, origin), np.append(np.ones(count, np.int8), np.int8(-1))


def used_columns(points: Points, rows: Indices) -> Indices:
    """All columns but some that are exactly zero on these rows."""
    if points.sparse:
        return np.unique(points.floats(rows).indices).astype(np.intp)
    return np.arange(points.shape[1])


def row_batches(points: Points, rows: Indices) -> list[Indices]:
    """The rows in runs that are small enough to hold exactly, on their `used_columns`."""
    step = max((1 << 18) // max(points.shape[1], 1), 64 if points.sparse else 1)
    return [rows[start : start + step] for start in range(0, len(rows), step)]


def nonzero_rows(points: Points) -> Indices:
    """The rows that are not exactly zero."""
    if not points.shape[1]:
        return np.arange(0)
    nonzero = np.zeros(points.shape[0], dtype=bool)
    doubtful = nonzero.copy()
    errors = points.error_by_column()
    for block in points.blocks():
        values = points.floats(block)
        if points.sparse:
            stored = np.diff(values.indptr)
            clear = np.isfinite(values.data) & (np.abs(values.data) > 2 * errors[values.indices])
            nonzero[block.start + np.repeat(np.arange(len(stored)), stored)[clear]] = True
            doubtful[block] = stored > 0
        else:
            nonzero[block] = (np.isfinite(values) & (np.abs(values) > 2 * errors)).any(axis=1)
            doubtful[block] = errors.any() or (values != 0).any(axis=1)
    for rows in row_batches(points, np.flatnonzero(doubtful & ~nonzero)):
        exact = points.exact(rows, used_columns(points, rows))
        nonzero[rows] = (exact.numerators != 0).any(axis=1)
    return np.flatnonzero(nonzero)


def spread_sample(rows: Indices, size: int) -> Indices:
    """At most `size` of the rows, the same ones every time, in their order."""
    if len(rows) <= size:
        return rows
    return rows[np.sort(np.random.default_rng(0).choice(len(rows), size, replace=False))]
