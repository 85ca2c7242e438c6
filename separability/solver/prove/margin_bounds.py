"""The two ends of a margin: a plane's least distance to a row, and two hull points' distance."""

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

PRECISION = 1e-10
"""An error bound wider than this share of its value is replaced by exact arithmetic."""
WEIGHT_BITS = 52
WORTH_SHARPENING, MOST_SHARPENED = 5000, 50_000_000


def _doubtful(low: LowRows) -> Flags:
    """The rows whose error bounds would cost the least score more than `PRECISION` of it."""
    return ~(low.scores - low.errors > (1 - PRECISION) * (low.scores + low.errors).min())


def sharpened(points: Points, signs: Signs, plane: Plane, low: LowRows, budget: Budget) -> LowRows:
    """The same rows, with long sums taken again so that their length adds no error."""
    vague = np.flatnonzero(_doubtful(low) & (low.errors < low.scores))
    if points.sparse or not WORTH_SHARPENING < len(vague) * points.shape[1] < MOST_SHARPENED:
        return low
    values = np.column_stack([points.floats(low.rows[vague]), np.ones(len(vague))])
    column = -plane.coefficients[:, None]
    sums, error = accurate_residuals(np.zeros((len(vague), 1)), values, column, budget)
    shares, floor = score_errors(
        plane.coefficients, points.relative_error, points.absolute_error, 0
    )
    scores, errors = low.scores.copy(), low.errors.copy()
    scores[vague] = sums[:, 0] * signs[low.rows[vague]]
    errors[vague] = np.abs(values[:, :-1]) @ shares + floor + 2 * error
    return LowRows(low.rows, scores, errors)


def lower_squared(
    points: Points, signs: Signs, plane: Plane, low: LowRows, budget: Budget
) -> Fraction:
    """At most the squared distance from the plane to every row; 0 unless it separates them.

    `low` comes from `low_rows` at a level that some row's true score does not exceed.
    """
    low = sharpened(points, signs, plane, low, budget)
    floors = np.nextafter(low.scores - low.errors, -np.inf)
    if (low.scores + low.errors).min() < 0:
        return Fraction(0)
    doubtful = _doubtful(low)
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


def upper_squared(points: Points, signs: Signs, rows: Indices, weights: Integers) -> Fraction:
    """At least the square of half the distance between the hull points with these weights.

    They are not negative, and have the same sum in both classes.
    """
    signed = (weights / (weights.sum() // 2)).astype(np.float64) * signs[rows]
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
    sums, denominator = hull_difference(points, signs, rows, weights)
    return Fraction(sums.dot(sums), 4 * denominator**2)


def hull_difference(
    points: Points, signs: Signs, rows: Indices, weights: Integers
) -> tuple[Integers, int]:
    """The positive hull point minus the negative one, as integers over a denominator."""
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
