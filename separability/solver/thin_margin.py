"""A guess at a margin that is as thin as the rounding errors of some collinear columns.

Distances must be kept, so the basis of residuals is made orthonormal first. The caller measures the
guess on the original rows, so no proof depends on this module.
"""

import numpy as np

from separability.points import Floats, Indices, Points, Signs, SubsetPoints, dense
from separability.points.base import UNDERFLOW
from separability.points.exact import Integers
from separability.points.rows import lowest
from separability.solver.margin_axes import ResidualAxes
from separability.solver.margin_refinement import corrected_weights
from separability.solver.propose.interior_point import FIRST_ROWS, solve_margin
from separability.solver.propose.nearest_points import improve_support
from separability.solver.prove.margin_bounds import hull_difference, whole_weights
from separability.solver.prove.proofs import Plane
from separability.solver.prove.residuals import ResidualPoints
from separability.solver.residual_basis import with_residuals
from separability.support.budget import Budget


def _solve_in_orthonormal_basis(
    part: ResidualPoints, signs: Signs, scores: Floats, budget: Budget
) -> tuple[Plane, Indices, Floats] | None:
    """The maximum-margin plane of `part` in floats, with its support and weights."""
    change, axes, centre = part.substitution, ResidualAxes(part), part.values.mean(axis=0)
    centred = part.values - centre
    rows = axes.coordinates(centred)
    unit = np.abs(rows[:, change.dependent]).max()
    rows /= unit
    thin_axes = rows[:, change.dependent]

    # The residuals are tiny, so they need huge coefficients. Coefficients on the kept columns add
    # almost nothing to the normal's length, so treat them as free, like the offset.
    free = np.column_stack([centred[:, change.kept], np.ones(len(signs))])
    free = np.linalg.qr(free)[0]
    working = lowest(scores, min(FIRST_ROWS, 2 * thin_axes.shape[1]) + 2 * free.shape[1])
    support = solve_margin(thin_axes, free, signs, working, scores, 0.0, budget).support
    if len(support) > part.shape[1] + 1:
        return None
    if not (found := improve_support(rows, signs, support, budget)):
        return None
    normal = axes.normal(found.coefficients[:-1] / unit)
    coefficients = np.append(normal, found.coefficients[-1] - normal @ centre)
    if not np.isfinite(coefficients).all():
        return None
    return change.original_plane(Plane.from_floats(coefficients)), found.support, found.weights


def _refined_weights(
    points: Points, signs: Signs, rows: Indices, guess: Floats, normal: Integers, kept: Indices
) -> Integers:
    """Integer weights, refined so that the hull points differ along the normal in the kept columns.

    Weights of only 52 bits would leave the two points further apart than the margin. One
    least-squares step on their exact difference adds more.
    """
    support_signs, weights = signs[rows], whole_weights(guess, signs[rows])
    gap, denominator = hull_difference(points, signs, rows, weights)
    length = normal.dot(normal)
    miss = (normal[kept] * gap.dot(normal) - gap[kept] * length) / (length * denominator)
    values = dense(points.floats(rows))[:, kept]
    values = values - values[0]
    spread = np.abs(values).max(axis=0) + UNDERFLOW
    system = (
        np.vstack([(values / spread).T * support_signs, support_signs > 0, support_signs < 0])
        * guess
    )
    right = np.append(miss.astype(float) / spread, [0, 0])
    return corrected_weights(weights, guess * np.linalg.lstsq(system, right)[0], support_signs)


def thin_margin(
    points: Points, signs: Signs, rows: Indices, scores: Floats, budget: Budget
) -> tuple[Plane, Indices, Integers] | None:
    """The best plane for these rows, its support and the support's weights; None if floats fail.

    `scores` are the rows' scores under some separator, and the search starts from the lowest. On
    other rows the kept columns alone may separate the classes, and the interior-point method would
    then have no optimum to approach.
    """
    part = with_residuals(SubsetPoints(points, rows), budget, exact_too=True)
    if part is None or not (
        found := _solve_in_orthonormal_basis(part, signs[rows], scores, budget)
    ):
        return None
    plane, support, guess = found
    support, guess, normal = rows[support[guess > 0]], guess[guess > 0], plane.ratio[0][:-1]
    if len(np.unique(signs[support])) < 2 or not normal.any():
        return None
    weights = _refined_weights(points, signs, support, guess, normal, part.substitution.kept)
    return (plane, support, weights) if weights.min() >= 0 else None
