"""Proved bounds on the maximum margin, as squares so that they stay rational.

A plane's least distance to a row is a lower bound. Half the distance between a point in each
class's hull is an upper bound.
"""

import math
from fractions import Fraction

import numpy as np

from separability.points import Floats, Indices, Points, Signs
from separability.points.base import ROUNDING, UNDERFLOW, Flags
from separability.points.exact import Integers
from separability.solver.prove.proofs import Plane
from separability.solver.prove.residuals import accurate_residuals
from separability.solver.prove.separator import EXACT_ENTRIES, LowRows, exact_scores, score_errors
from separability.support.budget import Budget

PRECISION = 2e-10
"""Where an error bound exceeds this fraction of its value, exact arithmetic is used instead."""
WEIGHT_BITS = 52
"""Hull weights are integers that sum to 2 to this power, so that each is exact as a double."""
MIN_SHARPENED_ENTRIES, MAX_SHARPENED_ENTRIES = 5000, 50_000_000
"""With fewer entries exact scores are cheap enough, and with more `sharpened` needs too much
memory.
"""


def _doubtful(low: LowRows, precision: float = PRECISION) -> Flags:
    """The rows whose error bounds would lower the least score by more than `precision` of it."""
    return ~(low.scores - low.errors > (1 - precision) * (low.scores + low.errors).min())


def sharpened(points: Points, signs: Signs, plane: Plane, low: LowRows, budget: Budget) -> LowRows:
    """The rows of `low` with tighter error bounds, where the rounding of a long sum made them too
    wide.
    """
    imprecise = np.flatnonzero(_doubtful(low) & (low.errors < low.scores))
    if (
        points.sparse
        or not MIN_SHARPENED_ENTRIES < len(imprecise) * points.shape[1] < MAX_SHARPENED_ENTRIES
    ):
        return low
    values = np.column_stack([points.floats(low.rows[imprecise]), np.ones(len(imprecise))])
    column = -plane.coefficients[:, None]
    sums, error = accurate_residuals(np.zeros((len(imprecise), 1)), values, column, budget)
    # `accurate_residuals` bounds the error of the sum itself. What remains is the error of the data
    # and of the rounded plane, which is the usual bound for a sum of 0 terms.
    error_weights, floor = score_errors(
        plane.coefficients, points.relative_error, points.absolute_error, 0
    )
    scores, errors = low.scores.copy(), low.errors.copy()
    scores[imprecise] = sums[:, 0] * signs[low.rows[imprecise]]
    errors[imprecise] = np.abs(values[:, :-1]) @ error_weights + floor + 2 * error
    return LowRows(low.rows, scores, errors)


def lower_squared(
    points: Points,
    signs: Signs,
    plane: Plane,
    low: LowRows,
    budget: Budget,
    precision: float = PRECISION,
) -> Fraction:
    """A lower bound on the squared distance from the plane to its nearest row; 0 unless it
    separates.

    `low` must come from `low_rows`, at a level that at least one row's true score does not exceed.
    The nearest row is then among them. The bound is within about `precision` of the distance.
    """
    if _doubtful(low, precision).any():
        low = sharpened(points, signs, plane, low, budget)
    # The subtraction may round up, so step down to the next double.
    floors = np.nextafter(low.scores - low.errors, -np.inf)
    if (low.scores + low.errors).min() < 0:
        return Fraction(0)
    doubtful = _doubtful(low, precision)
    least = [] if doubtful.all() else [Fraction(floors[~doubtful].min())]
    for _, numerators, denominator in exact_scores(
        points, signs, plane, low.rows[doubtful], budget
    ):
        least.append(Fraction(numerators.min(), denominator))
    if min(least) <= 0:
        return Fraction(0)
    integers, denominator = plane.ratio
    return (min(least) * denominator) ** 2 / integers[:-1].dot(integers[:-1])


def with_class_sums(weights: Integers, signs: Signs, total: int) -> Integers:
    """The weights, with the heaviest of each class changed so that the class sums to `total`."""
    for side in map(np.flatnonzero, (signs > 0, signs < 0)):
        weights[side[np.argmax(weights[side])]] += total - weights[side].sum()
    return weights


def whole_weights(weights: Floats, signs: Signs) -> Integers:
    """Integers near these positive weights, which sum to exactly 2**WEIGHT_BITS in each class."""
    sums = np.where(signs > 0, weights[signs > 0].sum(), weights[signs < 0].sum())
    whole = np.ldexp(weights / sums, WEIGHT_BITS).astype(np.int64)
    return with_class_sums(whole, signs, 1 << WEIGHT_BITS).astype(object)


def upper_squared(
    points: Points, signs: Signs, rows: Indices, weights: Integers, precision: float = PRECISION
) -> Fraction:
    """An upper bound on the square of half the distance between two hull points.

    The points are given by `weights` on `rows`, which must not be negative, and must have the same
    sum in both classes. The bound is within about `precision` of that distance.
    """
    signed = (weights / (weights.sum() // 2)).astype(np.float64) * signs[rows]
    values = points.floats(rows)
    difference = np.abs(signed @ values)
    terms = np.bincount(values.indices, minlength=values.shape[1]) if points.sparse else len(rows)
    # Each entry of the difference is a sum of `terms` products. Its error, relative to the sum of
    # their sizes, comes from that sum, from rounding the weights, and from the data. The weights
    # sum to 1 in each of two classes, so the data's absolute error counts twice. A weight that
    # underflows is off by less than τ, but its row may be large enough to make that matter.
    relative = (terms + 2) * ROUNDING + points.relative_error
    errors = 2 * (relative * (np.abs(signed) @ abs(values)) + 2 * points.absolute_error)
    errors += 4 * len(rows) * UNDERFLOW + 2 * UNDERFLOW * abs(values).sum(axis=0)
    length, widest = math.hypot(*difference.tolist()), difference + errors
    # Floats suffice if the errors are small and no square overflows. The last factor covers the
    # roundings of the addition, the squares and `fsum`.
    if 1e-140 < length < 1e140 and math.hypot(*widest.tolist()) < (1 + precision) * length:
        square = Fraction(math.fsum((widest * widest).tolist())) + len(widest) * Fraction(UNDERFLOW)
        return square * (1 + 8 * Fraction(ROUNDING)) / 4
    sums, denominator = hull_difference(points, signs, rows, weights)
    return Fraction(sums.dot(sums), 4 * denominator**2)


def hull_difference(
    points: Points, signs: Signs, rows: Indices, weights: Integers
) -> tuple[Integers, int]:
    """The positive hull point minus the negative one, exactly: numerators and their denominator."""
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
    return sums, denominator * (weights.sum() // 2)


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
