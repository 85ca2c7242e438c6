"""Proving overlaps for many labellings of the same rows, from one nearly orthonormal basis.

Weights w balance the rows under signs y exactly when the vector y w is orthogonal to every affine
function of the rows. If its projection on those functions is shorter than the least weight, then
subtracting the projection leaves positive weights that balance. docs/proofs/solver.md has the
proof.
"""

import numpy as np

from separability.points import Floats, Points
from separability.points.base import ROUNDING, Flags
from separability.points.collinearity import Collinearity
from separability.solver.prove.integer_algebra import spans_last_column
from separability.support.budget import Budget

TINY = 1e-100
"""An allowance that far exceeds all underflows together, in a sum or in a length."""
MAX_SOURCE_COLUMNS = 40
"""A column is tested exactly for dependence only if it seems to depend on at most this many."""


def _lengths(columns: Floats) -> Floats:
    """The Euclidean length of each column, with an allowance for squares that underflow."""
    return np.sqrt(np.einsum("ij,ij->j", columns, columns)) + TINY


def _spans_all(points: Points, values: Floats, size: int, budget: Budget) -> bool:
    """Whether the affine functions on these rows are proved to span at most `size` dimensions.

    They span at most one more than the number of columns that are neither constant nor exactly
    dependent on the others.
    """
    rows = np.arange(len(values))
    needed = set(points.varying_columns(rows).tolist())
    if len(needed) >= size and not points.irrational:
        found = Collinearity(values)
        for position, column in enumerate(found.dependent.tolist()):
            budget.check()
            if len(sources := found.sources(position)) > MAX_SOURCE_COLUMNS:
                break
            numerators = points.exact(rows, np.append(sources, column)).numerators
            if not spans_last_column(numerators[1:] - numerators[0]):
                break
            needed.discard(column)
    return len(needed) < size


class AffineBasis:
    """A nearly orthonormal basis of the affine functions on some rows.

    Each column of `planes` is one function, and the same column of `basis` holds its computed
    values on the rows. In the Frobenius norm, the true values are within `error` of `basis`.
    `values` must be the points' floats.
    """

    def __init__(self, points: Points, values: Floats, planes: Floats, budget: Budget) -> None:
        (count, columns), size = values.shape, planes.shape[1]
        self.planes, self.basis = planes, values @ planes[:-1] + planes[-1]
        # `radii[j]` bounds the length of the error that column j causes for each unit of its
        # coefficient, through the data's errors and the product's rounding. The last entry is for
        # the offset.
        rounding = (columns + 2) * ROUNDING
        radii = (rounding + points.relative_error) * _lengths(values)
        radii = np.append(radii + np.sqrt(count) * points.absolute_error, rounding * np.sqrt(count))
        self.error = 2 * float(np.linalg.norm(radii @ np.abs(planes))) + TINY
        gram = self.basis.T @ self.basis
        # For Q = `basis`, this bounds the rounding of QᵀQ, and that of Qᵀz for each unit of ‖z‖.
        self._rounding = 2 * (count + 2) * ROUNDING * (1 + np.trace(gram))
        defect = np.linalg.norm(gram - np.eye(size)) + self._rounding
        # With both below 1/4, no singular value of the true values is below √(3/4) - 1/4 > 1/2.
        # They are then independent, and a basis if the space has no more dimensions than that.
        self._is_proved_basis = (
            defect < 0.25 and self.error < 0.25 and _spans_all(points, values, size, budget)
        )

    def overlaps(self, signs: Floats, weights: Floats) -> Flags:
        """For each column of `signs`, whether positive weights near that column of `weights` are
        proved to balance the rows.
        """
        projection = _lengths(self.basis.T @ (signs * weights))
        projection += (self._rounding + self.error) * _lengths(weights)
        # No singular value is below 1/2, so the true projection is at most twice as long as this.
        return (2.01 * projection < weights.min(axis=0)) & self._is_proved_basis
