"""A guess at the margin where large columns depend on each other, as a total does on its parts.

In any sum over such columns, the rounding errors act as one more column, which can be wider than
the margin. A rotation keeps distances, and if it is applied accurately, it gives the columns' true
difference a small column of its own. The caller measures the guess on the original rows, so no
proof depends on this module.
"""

import numpy as np
from scipy.linalg import qr

from separability.points import Floats, Indices, Signs
from separability.solver.margin_refinement import corrected_plane
from separability.solver.propose.interior_point import UNLIKE_UNITS
from separability.solver.propose.nearest_points import MarginGuess, nearest_points
from separability.solver.prove.proofs import Plane
from separability.solver.prove.residuals import accurate_residuals
from separability.support.budget import Budget

LARGE = 1e8
"""A column is large if its range is this many times a typical row's distance from the plane."""
DEPENDENT = 1e-4
"""A column is dependent if others explain all but this fraction of it."""


def _rotation(values: Floats, start: Floats) -> tuple[Indices, Floats] | None:
    """The large columns, and orthonormal axes on which they are independent; None if they are."""
    sizes = np.ptp(values, axis=0)
    distance = np.median(np.abs(values @ start[:-1] + start[-1])) / np.linalg.norm(start[:-1])
    smallest = sizes[sizes > 0].min(initial=np.inf)
    large = np.flatnonzero(sizes > np.maximum(LARGE * distance, smallest / UNLIKE_UNITS))
    if not 1 < len(large) < len(values):
        return None
    edges = values[:, large] - values[0, large]
    _, triangle, order = qr(edges, mode="raw", pivoting=True, check_finite=False)
    if (np.abs(triangle.diagonal()) > DEPENDENT * np.abs(triangle).max(axis=0)).all():
        return None
    axes = qr(triangle.T, check_finite=False)[0]
    return (large[order], axes) if np.isfinite(axes).all() else None


def guess_margin(
    values: Floats, signs: Signs, start: Floats, support: Indices, budget: Budget
) -> tuple[MarginGuess, Plane] | None:
    """What `nearest_points` guesses, after a rotation if one is needed, and the guess's plane.

    The plane can have more digits than doubles, because its terms in dependent columns cancel.
    """
    if (rotation := _rotation(values, start)) is None:
        guess = nearest_points(values, signs, start, support, budget)
        return None if guess is None else (guess, Plane.from_floats(guess.coefficients))
    large, axes = rotation
    part, values, start = values[:, large], values.copy(), start.copy()
    values[:, large] = accurate_residuals(np.zeros(part.shape), part, -axes, budget)[0]
    start[large] = start[large] @ axes
    if (guess := nearest_points(values, signs, start, support, budget)) is None:
        return None
    plane, excess = guess.coefficients, np.zeros(len(start))
    normal = plane[large]
    plane[large] = axes @ normal
    if not np.isfinite(plane).all():
        return None
    excess[large] = accurate_residuals(plane[None, large], normal[None], axes.T, budget)[0][0]
    return guess, corrected_plane(Plane.from_floats(plane), -excess)
