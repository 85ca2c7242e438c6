"""The two ends of a margin: a plane's least distance to a row, and two hull points' distance."""

import math
from fractions import Fraction

import numpy as np

from separability.points import Floats, Indices, Points, Signs
from separability.points.base import ROUNDING, UNDERFLOW
from separability.points.exact import Integers
from separability.solver.prove.plane import Plane
from separability.solver.prove.separator import EXACT_ENTRIES, LowRows, exact_scores
from separability.support.budget import Budget

PRECISION = 1e-10
"""An error bound wider than this share of its value is replaced by exact arithmetic."""
WEIGHT_BITS = 52


def lower_squared(
    points: Points, signs: Signs, plane: Plane, low: LowRows, budget: Budget
) -> Fraction:
    """At most the squared distance from the plane to every row; 0 unless it separates them.

    `low` comes from `low_rows` at a level that some row's true score does not exceed.
    """
    floors = np.nextafter(low.scores - low.errors, -np.inf)
    ceiling = (low.scores + low.errors).min()
    if ceiling < 0:
        return Fraction(0)
    doubtful = ~(floors > (1 - PRECISION) * ceiling)
    least = [] if doubtful.all() else [Fraction(floors[~doubtful].min())]
    for _, numerators, denominator in exact_scores(
        points, signs, plane, low.rows[doubtful], budget
    ):
        least.append(Fraction(numerators.min(), denominator))
    if min(least) <= 0:
        return Fraction(0)
    integers, denominator = plane.ratio
    return (min(least) * denominator) ** 2 / integers[:-1].dot(integers[:-1])


def whole_weights(weights: Floats, signs: Signs) -> Integers:
    """Integers near these positive weights, which sum to exactly 2**WEIGHT_BITS in each class."""
    whole = np.zeros(len(weights), dtype=np.int64)
    for side in map(np.flatnonzero, (signs > 0, signs < 0)):
        whole[side] = np.ldexp(weights[side] / weights[side].sum(), WEIGHT_BITS)
        whole[side[np.argmax(whole[side])]] += (1 << WEIGHT_BITS) - whole[side].sum()
    return whole.astype(object)


def upper_squared(points: Points, signs: Signs, rows: Indices, weights: Integers) -> Fraction:
    """At least the square of half the distance between the hull points with `whole_weights`."""
    signed = np.ldexp((weights * signs[rows].astype(object)).astype(np.float64), -WEIGHT_BITS)
    values = points.floats(rows)
    difference = np.abs(signed @ values)
    terms = np.bincount(values.indices, minlength=values.shape[1]) if points.sparse else len(rows)
    relative = (terms + 2) * ROUNDING + points.relative_error
    errors = 2 * (relative * (np.abs(signed) @ abs(values)) + 2 * points.absolute_error)
    errors += 4 * len(rows) * UNDERFLOW
    length = math.hypot(*difference.tolist())
    if 1e-140 < length < 1e140 and np.linalg.norm(errors) < PRECISION * length:
        widest = difference + errors
        square = Fraction(math.fsum((widest * widest).tolist())) + len(widest) * Fraction(UNDERFLOW)
        return square * (1 + 8 * Fraction(ROUNDING)) / 4
    sums = np.zeros(points.shape[1], dtype=object)
    step, denominator = max(EXACT_ENTRIES // min(points.shape[1], 5000), 1), 1
    for first in range(0, len(rows), step):
        batch = rows[first : first + step]
        columns = points.varying_columns(batch) if points.sparse else np.arange(len(sums))
        numerators, common = points.exact(batch, columns).common()
        shared = math.lcm(denominator, common)
        sums *= shared // denominator
        part = (weights[first : first + step] * signs[batch].astype(object)).dot(numerators)
        sums[columns] += part * (shared // common)
        denominator = shared
    return Fraction(sums.dot(sums), (denominator << (WEIGHT_BITS + 1)) ** 2)


def decimal_root(square: Fraction, digits: int, upward: bool) -> Fraction:
    """The square root, rounded down or up to this many significant digits.

    >>> decimal_root(Fraction(2), 3, upward=False), decimal_root(Fraction(2), 3, upward=True)
    (Fraction(141, 100), Fraction(71, 50))
    """
    if not square:
        return square
    bits = square.numerator.bit_length() - square.denominator.bit_length()
    unit = Fraction(10) ** (math.floor(bits * math.log10(2) / 2) - digits - 1)
    root = math.isqrt(math.floor(square / unit**2))
    while root >= 10**digits:
        root, unit = root // 10, unit * 10
    return (root + (upward and (root * unit) ** 2 < square)) * unit
