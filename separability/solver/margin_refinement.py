"""Adding digits to a margin's plane and weights, once floats have found the right support.

With columns in unlike units, rounding the weights to doubles can move a hull point by far more than
the margin. A step of iterative refinement computes what is wrong exactly, and solves for a
correction in floats. The caller measures the result, so no proof depends on this module.
"""

import math

import numpy as np

from separability.points import Floats, Indices, Points, Signs, dense, nearest_float
from separability.points.exact import Integers
from separability.solver.propose.nearest_points import SpannedBasis
from separability.solver.prove.margin_bounds import hull_difference, with_class_sums
from separability.solver.prove.proofs import Plane
from separability.solver.prove.separator import exact_scores
from separability.support.budget import Budget

EXTRA_BITS = 60
"""The bits that a correction adds to the weights of the hull points."""
NEARLY_ONE = 1e-6
"""A score that is this near to 1 is taken to differ from it only by rounding."""


def corrected_weights(weights: Integers, change: Floats, signs: Signs) -> Integers:
    """Longer integer weights, each moved by `change` times the sum of its class."""
    total = weights.sum() // 2 << EXTRA_BITS
    steps = np.nan_to_num(change * float(total))
    longer = (weights << EXTRA_BITS) + np.array(list(map(int, steps)), object)
    return with_class_sums(longer, signs, total)


def refined_weights(points: Points, signs: Signs, rows: Indices, weights: Integers) -> Integers:
    """Weights on the same rows that bring the two hull points nearer, or else the same weights."""
    gap, denominator = hull_difference(points, signs, rows, weights)
    values, own_signs = dense(points.floats(rows)), signs[rows]
    # Weight moves between each row and the heaviest of its class, so the class sums stay.
    heaviest = [np.argmax(weights * (own_signs == sign)) for sign in (1, -1)]
    others = np.delete(np.arange(len(rows)), heaviest)
    if not len(others):
        return weights
    edges = values[others] - values[np.where(own_signs[others] > 0, *heaviest)]
    change = np.zeros(len(rows))
    miss = np.array([nearest_float(-entry, denominator) for entry in gap])
    change[others] = SpannedBasis(edges).nearest_mix(miss) * own_signs[others]
    refined = corrected_weights(weights, change, own_signs)
    return refined if refined.min() >= 0 else weights


def refined_plane(
    points: Points, signs: Signs, rows: Indices, plane: Plane, budget: Budget
) -> Plane:
    """The plane, corrected so that those of these rows that score about 1 are nearer to it."""
    batches = exact_scores(points, signs, plane, rows, budget)
    misses = np.array(
        [nearest_float(bottom - top, bottom) for _, tops, bottom in batches for top in tops]
    )
    misses *= signs[rows] * (np.abs(misses) < NEARLY_ONE)
    values = dense(points.floats(rows))
    normal, _ = SpannedBasis(values[1:] - values[0]).shortest_solution(misses[1:] - misses[0])
    return corrected_plane(plane, np.append(normal, misses[0] - values[0] @ normal))


def corrected_plane(plane: Plane, change: Floats) -> Plane:
    """The exact sum of the plane's coefficients and `change`, or the plane if that overflows."""
    if not np.isfinite(2 * (plane.coefficients + change)).all():
        return plane
    (old, old_bottom), (added, added_bottom) = plane.ratio, Plane.from_floats(change).ratio
    bottom = math.lcm(old_bottom, added_bottom)
    tops = old * (bottom // old_bottom) + added * (bottom // added_bottom)
    return Plane((tops / bottom).astype(np.float64), (tops, bottom))
