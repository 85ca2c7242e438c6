"""A guess at a margin that is as thin as the rounding errors of some collinear columns.

Distances must be kept, so the basis of residuals is made orthonormal first. The caller measures the
guess on the original rows, so no proof depends on this module.
"""

import numpy as np
from scipy.linalg import qr, solve_triangular

from separability.points import Floats, Indices, Points, Signs, SubsetPoints, dense
from separability.points.base import UNDERFLOW
from separability.points.exact import Integers
from separability.points.rows import lowest
from separability.solver.margin_refinement import corrected_weights
from separability.solver.propose.interior_point import FIRST_ROWS, solve_margin
from separability.solver.propose.nearest_points import improve_support
from separability.solver.prove.margin_bounds import hull_difference, whole_weights
from separability.solver.prove.proofs import Plane
from separability.solver.prove.residuals import ResidualPoints
from separability.solver.residual_basis import with_residuals
from separability.support.budget import Budget


def _gram_factor(slopes: Floats) -> Floats:
    """A triangular U with UᵀU = I + CᵀC, for C = `slopes`.

    QR is used because forming that product would square the condition number.
    """
    size = slopes.shape[1]
    return qr(np.vstack([np.identity(size), slopes]), mode="r", check_finite=False)[0][:size]


def _solve_in_orthonormal_basis(
    part: ResidualPoints, signs: Signs, scores: Floats, budget: Budget
) -> tuple[Plane, Indices, Floats] | None:
    """The maximum-margin plane of `part` in floats, with its support and weights.

    The last axes of the basis hold the residuals at full precision. Write X for the columns that
    are not dependent, C for the slopes, and R = (dependent columns) - X C for the residuals. With
    UᵀU = I + CᵀC and VᵀV = I + CCᵀ, the coordinates on the last axes are R U⁻¹, and those on the
    other axes are (X + R (UᵀU)⁻¹ Cᵀ) Vᵀ.
    """
    change, width = part.substitution, part.shape[1]
    others = np.delete(np.arange(width), change.dependent)
    slopes = np.zeros((width, len(change.dependent)))
    slopes[change.kept] = np.sum(change.parts, axis=0)[:-1]
    slopes, centre = slopes[others], part.values.mean(axis=0)
    centred = part.values - centre
    factor_u, factor_v = _gram_factor(slopes), _gram_factor(slopes.T)
    thin_axes = solve_triangular(
        factor_u, centred[:, change.dependent].T, trans=1, check_finite=False
    ).T
    coupling = solve_triangular(factor_u, slopes.T, trans=1, check_finite=False)
    unit = np.abs(thin_axes).max()
    rows = np.hstack([(centred[:, others] + thin_axes @ coupling) @ factor_v.T, thin_axes]) / unit

    # The residuals are tiny, so they need huge coefficients. Coefficients on the kept columns add
    # almost nothing to the normal's length, so treat them as free, like the offset.
    free = np.column_stack([centred[:, change.kept], np.ones(len(signs))])
    free = np.linalg.qr(free)[0]
    working = lowest(scores, min(FIRST_ROWS, 2 * thin_axes.shape[1]) + 2 * free.shape[1])
    support = solve_margin(thin_axes / unit, free, signs, working, 0.0, budget).support
    if len(support) > width + 1 or not (found := improve_support(rows, signs, support, budget)):
        return None
    rotated, normal = found.coefficients[:-1] / unit, np.empty(width)
    normal[others] = rotated[: len(others)] @ factor_v
    normal[change.dependent] = solve_triangular(
        factor_u, rotated[len(others) :] + coupling @ normal[others], check_finite=False
    )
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
