"""Columns far from zero, such as years and timestamps, moved near it."""

from fractions import Fraction

import numpy as np

from separability.points.base import ROUNDING, UNDERFLOW, Floats, Indices, Matrix, Points
from separability.points.exact import ExactRows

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
