"""Overlaps under many labellings of the same rows, proved from one nearly orthonormal basis.

docs/proofs/solver.md has the proof.
"""

import numpy as np

from separability.points import Floats, Points
from separability.points.base import ROUNDING, Flags
from separability.points.collinearity import Dependence
from separability.solver.prove.integer_algebra import spans_last_column
from separability.support.budget import Budget

TINY = 1e-100
"""Far more than all underflows together, in a sum or in a length."""
MOST_SOURCES = 40


def _lengths(columns: Floats) -> Floats:
    return np.sqrt(np.einsum("ij,ij->j", columns, columns)) + TINY


def _spans_all(points: Points, values: Floats, size: int, budget: Budget) -> bool:
    """Whether the affine functions on these rows are proved to have at most `size` dimensions."""
    rows = np.arange(len(values))
    needed = set(points.varying_columns(rows).tolist())
    if len(needed) >= size and not points.irrational:
        found = Dependence(values)
        for position, column in enumerate(found.dependent.tolist()):
            budget.check()
            if len(sources := found.sources(position)) > MOST_SOURCES:
                break
            numerators = points.exact(rows, np.append(sources, column)).numerators
            if not spans_last_column(numerators[1:] - numerators[0]):
                break
            needed.discard(column)
    return len(needed) < size


class AffineBasis:
    """`basis` holds the rounded values of some affine functions, a column of `planes` for each.

    `values` are the points' floats. In Frobenius norm the true values are within `error`.
    """

    def __init__(self, points: Points, values: Floats, planes: Floats, budget: Budget) -> None:
        (count, columns), size = values.shape, planes.shape[1]
        self.planes, self.basis = planes, values @ planes[:-1] + planes[-1]
        rounding = (columns + 2) * ROUNDING
        radii = (rounding + points.relative_error) * _lengths(values)
        radii = np.append(radii + np.sqrt(count) * points.absolute_error, rounding * np.sqrt(count))
        self.error = 2 * float(np.linalg.norm(radii @ np.abs(planes))) + TINY
        gram = self.basis.T @ self.basis
        self._rounding = 2 * (count + 2) * ROUNDING * (1 + np.trace(gram))
        defect = np.linalg.norm(gram - np.eye(size)) + self._rounding
        # Then the true values have no singular value below 1/2, and span all affine functions.
        self._is_whole = (
            defect < 0.25 and self.error < 0.25 and _spans_all(points, values, size, budget)
        )

    def overlaps(self, signs: Floats, weights: Floats) -> Flags:
        """For each column of `signs`, whether positive weights near these are proved to balance."""
        left_over = _lengths(self.basis.T @ (signs * weights))
        left_over += (self._rounding + self.error) * _lengths(weights)
        return (2.01 * left_over < weights.min(axis=0)) & self._is_whole
