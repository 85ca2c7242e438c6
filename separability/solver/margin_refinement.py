"""Adding digits to a margin's plane and weights, once floats have found the right support.

With columns in unlike units, rounding the weights to doubles can move a hull point by far more than
the margin. A step of iterative refinement computes what is wrong exactly, and solves for a
correction in floats. The caller measures the result, so no proof depends on this module.
"""

import math
from collections.abc import Iterator

import numpy as np

from separability.points import Floats, Indices, Points, Signs, nearest_float
from separability.points.exact import Integers
from separability.solver.margin_axes import MarginAxes, plane_of
from separability.solver.propose.spanned_basis import SpannedBasis
from separability.solver.prove.margin_bounds import hull_difference, with_class_sums
from separability.solver.prove.proofs import Plane
from separability.solver.prove.separator import exact_scores
from separability.support.budget import Budget

EXTRA_BITS = 60
"""The bits to which a correction of the weights is kept."""
NEARLY_ONE = 1e-6
"""A score that is this near to 1 is taken to differ from it only by rounding."""
EMPHASIS = 1e3
"""In a correction of the weights, the shrunk axes are enlarged again by up to this factor."""
MAX_STEPS = 100
MAX_IDLE_STEPS = 3


def corrected_weights(weights: Integers, change: Floats, signs: Signs) -> Integers:
    """Longer integer weights, each moved by `change` times the sum of its class."""
    change, total = np.nan_to_num(change, posinf=0, neginf=0), weights.sum() // 2
    # The sum of a class is a power of two, so scaling by it is a shift.
    bits = max(EXTRA_BITS - math.frexp(np.abs(change).max())[1], total.bit_length() - 1)
    tops, bottom = Plane.from_floats(change).ratio
    longer = (weights << bits) // total + (tops << bits) // bottom
    return with_class_sums(longer, signs, 1 << bits)


def refined_weights(
    points: Points, signs: Signs, axes: MarginAxes, rows: Indices, weights: Integers
) -> Iterator[tuple[Indices, Integers]]:
    """Yield rows and weights whose two hull points come ever nearer, until floats can do no better.

    The first step solves for the nearest points by least squares. On an axis that was shrunk, their
    difference must be far smaller than that leaves it. So each later step cancels it there, and
    changes the other axes as little as it can. Rows that mattered only to the cost of the shrunk
    axes lose their weight on the way, and are dropped.
    """
    factors = np.minimum(EMPHASIS * axes.factors, 1) / np.abs(axes.values).max()
    is_shrunk, undone = axes.factors < 1, None
    least, idle = math.inf, 0
    for _ in range(MAX_STEPS):
        places, own_signs = np.searchsorted(axes.pool, rows), signs[rows]
        if axes.residuals:
            tops, bottom = hull_difference(axes.residuals.part, signs[axes.pool], places, weights)
        else:
            tops, bottom = hull_difference(points, signs, rows, weights)
        miss = np.array([nearest_float(-top, bottom) for top in tops])
        if axes.residuals:
            miss = axes.residuals.coordinates(miss[None])[0]
        length = math.hypot(*miss.tolist())
        least, idle = min(least, length), 0 if length < least / 2 else idle + 1
        # Weight moves between each row and the heaviest of its class, so the class sums stay.
        heaviest = [np.argmax(weights * (own_signs == sign)) for sign in (1, -1)]
        others = np.delete(np.arange(len(rows)), heaviest)
        if not len(others) or idle == MAX_IDLE_STEPS:
            return
        values = axes.values[places] / axes.factors * factors
        edges = (values - values[np.where(own_signs > 0, *heaviest)]) * own_signs[:, None]
        miss *= factors
        if undone is not None and is_shrunk.any():
            miss[~is_shrunk] = undone[~is_shrunk]
        change = np.zeros(len(rows))
        change[others] = SpannedBasis(edges[others]).nearest_mix(miss)
        weights = corrected_weights(weights, change, own_signs)
        kept, total = weights > 0, weights.sum() // 2
        if not kept[heaviest].all():
            return
        undone = np.array([nearest_float(top, total) for top in weights[~kept]]) @ edges[~kept]
        rows, weights = rows[kept], with_class_sums(weights[kept], own_signs[kept], total)
        if weights.min() < 0:
            return
        yield rows, weights


def refined_plane(
    points: Points, signs: Signs, axes: MarginAxes, rows: Indices, plane: Plane, budget: Budget
) -> Plane:
    """The plane, corrected so that those of these rows that score about 1 are nearer to it."""
    batches = exact_scores(points, signs, plane, rows, budget)
    misses = np.array(
        [nearest_float(bottom - top, bottom) for _, tops, bottom in batches for top in tops]
    )
    misses *= signs[rows] * (np.abs(misses) < NEARLY_ONE)
    values = axes.values[np.searchsorted(axes.pool, rows)]
    normal, _ = SpannedBasis(values[1:] - values[0]).shortest_solution(misses[1:] - misses[0])
    if (change := axes.plane(np.append(normal, misses[0] - values[0] @ normal))) is None:
        return plane
    (old, old_bottom), (added, added_bottom) = plane.ratio, change.ratio
    bottom = math.lcm(old_bottom, added_bottom)
    return plane_of(old * (bottom // old_bottom) + added * (bottom // added_bottom), bottom)
