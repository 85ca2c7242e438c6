"""A guess at a margin that is as thin as the rounding of some dependent columns."""

import numpy as np
from scipy.linalg import qr, solve_triangular

from separability.points import Floats, Indices, Points, Signs, SubsetPoints, dense
from separability.points.base import UNDERFLOW
from separability.points.exact import Integers
from separability.solver.propose.nearest_points import improve_support, interior_support
from separability.solver.prove.margin_bounds import (
    WEIGHT_BITS,
    hull_difference,
    whole_weights,
    with_class_sums,
)
from separability.solver.prove.proofs import Plane
from separability.solver.prove.residuals import ResidualPoints
from separability.solver.residual_basis import with_residuals
from separability.support.budget import Budget

EXTRA_BITS = 60


def _root(slopes: Floats) -> Floats:
    """U with UᵀU = I + CᵀC. Forming that product would square its condition number."""
    size = slopes.shape[1]
    return qr(np.vstack([np.identity(size), slopes]), mode="r", check_finite=False)[0][:size]


def _nearest(
    part: ResidualPoints, signs: Signs, scores: Floats, budget: Budget
) -> tuple[Plane, Indices, Floats] | None:
    """Solve in an orthonormal basis whose last axes hold the residuals, at their full precision.

    With residuals R = X_dependent - X_other C, those axes give R U⁻¹ for UᵀU = I + CᵀC, and the
    others give (X_other + R (UᵀU)⁻¹ Cᵀ) Vᵀ for VᵀV = I + CCᵀ.
    """
    change, width = part.substitution, part.shape[1]
    others = np.delete(np.arange(width), change.dependent)
    slopes = np.zeros((width, len(change.dependent)))
    slopes[change.kept] = np.sum(change.parts, axis=0)[:-1]
    slopes, centre = slopes[others], part.values.mean(axis=0)
    centred = part.values - centre
    short, long = _root(slopes), _root(slopes.T)
    thin = solve_triangular(short, centred[:, change.dependent].T, trans=1, check_finite=False).T
    leak = solve_triangular(short, slopes.T, trans=1, check_finite=False)
    unit = np.abs(thin).max()
    rows = np.hstack([(centred[:, others] + thin @ leak) @ long.T, thin]) / unit

    # Beside the residuals, the normal's entries for the kept columns cost almost nothing.
    free = np.column_stack([centred[:, change.kept], np.ones(len(signs))])
    free = np.linalg.qr(free)[0] * signs[:, None]
    support = interior_support(thin * (signs / unit)[:, None], free, scores, budget)
    if len(support) > width + 1 or not (found := improve_support(rows, signs, support, budget)):
        return None
    turned, normal = found.coefficients[:-1] / unit, np.empty(width)
    normal[others] = turned[: len(others)] @ long
    normal[change.dependent] = solve_triangular(
        short, turned[len(others) :] + leak @ normal[others], check_finite=False
    )
    coefficients = np.append(normal, found.coefficients[-1] - normal @ centre)
    if not np.isfinite(coefficients).all():
        return None
    return change.original_plane(Plane.from_floats(coefficients)), found.support, found.weights


def _refined(
    points: Points, signs: Signs, rows: Indices, guess: Floats, normal: Integers, kept: Indices
) -> Integers:
    """Weights whose hull points differ, in the kept columns, as the normal says that they should.

    Weights of 52 bits alone would leave the points further apart than the margin.
    """
    own, weights = signs[rows], whole_weights(guess, signs[rows])
    gap, denominator = hull_difference(points, signs, rows, weights)
    length = normal.dot(normal)
    miss = (normal[kept] * gap.dot(normal) - gap[kept] * length) / (length * denominator)
    values = dense(points.floats(rows))[:, kept]
    values = values - values[0]
    spread = np.abs(values).max(axis=0) + UNDERFLOW
    system = np.vstack([(values / spread).T * own, own > 0, own < 0]) * guess
    right = np.append(miss.astype(float) / spread, [0, 0])
    change = np.ldexp(guess * np.linalg.lstsq(system, right)[0], WEIGHT_BITS + EXTRA_BITS)
    longer = (weights << EXTRA_BITS) + np.array(list(map(int, np.nan_to_num(change))), object)
    return with_class_sums(longer, own, 1 << WEIGHT_BITS + EXTRA_BITS)


def thin_margin(
    points: Points, signs: Signs, rows: Indices, scores: Floats, budget: Budget
) -> tuple[Plane, Indices, Integers] | None:
    """The best plane for these rows, its support and their weights; None if floats find none.

    The search starts from the rows with low `scores` under a separator. On others the kept columns
    alone may separate, and the interior-point method then has no optimum to approach.
    """
    part = with_residuals(SubsetPoints(points, rows), budget, exact_too=True)
    if part is None or not (found := _nearest(part, signs[rows], scores, budget)):
        return None
    plane, support, guess = found
    support, guess, normal = rows[support[guess > 0]], guess[guess > 0], plane.ratio[0][:-1]
    if len(np.unique(signs[support])) < 2 or not normal.any():
        return None
    weights = _refined(points, signs, support, guess, normal, part.substitution.kept)
    return (plane, support, weights) if weights.min() >= 0 else None
