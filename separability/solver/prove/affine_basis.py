"""Proving overlaps for many labellings of the same rows, from one nearly orthonormal basis.

Weights w balance the rows under signs y exactly when the vector y w is orthogonal to every affine
function of the rows. If its projection on those functions is shorter than the least weight, then
subtracting the projection leaves positive weights that balance. docs/proofs/solver.md has the
proof.
"""

import numpy as np
from scipy.linalg.blas import dtrmm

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


def _product(values: Floats, normals: Floats) -> Floats:
    """`values @ normals`, in half the time if the normals come from a whole triangular factor."""
    columns, size = normals.shape
    if size != columns + 1 or np.tril(normals, -1).any():
        return values @ normals
    padded = np.empty((len(values), size))
    padded[:, :-1], padded[:, -1] = values, 0
    triangle = np.vstack([normals, np.zeros(size)])
    return np.asarray(dtrmm(1.0, triangle, padded.T, trans_a=True, overwrite_b=True)).T


def _spans_all(points: Points, values: Floats, size: int, budget: Budget) -> bool:
    """Whether the affine functions on these rows are proved to span at most `size` dimensions.

    They span at most one more than the number of columns that are neither constant nor exactly
    dependent on the others.
    """
    if size > points.shape[1]:
        return True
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
        self.planes, self.basis = planes, _product(values, planes[:-1])
        self.basis += planes[-1]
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
        self.is_proved = (
            defect < 0.25 and self.error < 0.25 and _spans_all(points, values, size, budget)
        )

    def overlaps(self, signs: Floats, weights: Floats) -> Flags:
        """For each column of `signs`, whether positive weights near that column of `weights` are
        proved to balance the rows.
        """
        return self._corrections(signs, weights) < weights.min(axis=0)

    def least_loss(self, signs: Floats, weights: Floats, capacities: Floats) -> float:
        """A lower bound on every plane's Σ capacity max(0, 1 - score), from weights that nearly
        balance. The positive `capacities` may have been rounded three times.
        """
        (change,), count = self._corrections(signs[:, None], weights[:, None]), len(weights)
        if not change < weights.min():
            return 0.0
        total = (weights - change).sum() / ((weights + change) / capacities).max()
        return float(total * (1 - 2 * (count + 8) * ROUNDING))

    def _corrections(self, signs: Floats, weights: Floats) -> Floats:
        """For each column of `weights`, a bound on its distance from weights that balance."""
        projection = _lengths(self.basis.T @ (signs * weights))
        projection += (self._rounding + self.error) * _lengths(weights)
        # No singular value is below 1/2, so the true projection is at most twice as long as this.
        return np.where(self.is_proved, 2.01 * projection, np.inf)
