"""Proving on which side of a plane each row lies.

A row's score is its sign times the plane's value there. Floats give each score with an error bound,
and exact arithmetic decides the rows whose bound includes zero. `least_leads` does the same in
floats for the scores of several classes.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from separability.points import Floats, Indices, Matrix, Points, Signs
from separability.points.arithmetic import ieee_arithmetic
from separability.points.base import ROUNDING, UNDERFLOW, Flags
from separability.points.exact import Integers
from separability.solver.prove.proofs import Plane
from separability.support.budget import Budget

EXACT_ENTRIES = 100_000
"""The number of entries that are read exactly between two checks of the time limit."""
MIN_PRECISE_ENTRIES, MAX_PRECISE_ENTRIES = 500, 5_000_000
"""With fewer entries exact scores are cheap, and more would take too long without a break."""
SAFE_MAGNITUDE = 1e300
"""A sum whose terms are bounded by this in total cannot have overflowed."""


@dataclass(frozen=True)
class LowRows:
    """The rows whose true score may be at or below some level.

    The true score of `rows[i]` is within `errors[i]` of `scores[i]`.
    """

    rows: Indices
    scores: Floats
    errors: Floats


def score_errors(
    coefficients: Floats, relative_error: float, absolute_error: float | Floats, terms: int
) -> tuple[Floats, float]:
    """Return `error_weights` and `floor`, such that `|v| @ error_weights + floor` bounds a score's
    error.

    The score is v · w + b, computed from a row's floats v with `terms` products. `coefficients` are
    the nearest doubles (w, b) to the exact plane. The errors are:

    - relative to |v_j w_j| and to |b|: (terms + 1) u from the sum, u from rounding the plane, and ρ
      from the data, which `relative` covers twice over;
    - α_j |w_j| from the data's absolute error, which is `inherited`;
    - τ |v_j| from a coefficient that underflowed, and τ for each operation that underflows.
    """
    sizes, relative = np.abs(coefficients), 2 * ((terms + 3) * ROUNDING + relative_error)
    inherited = float(((sizes[:-1] + UNDERFLOW) * absolute_error).sum())
    floor = 2 * inherited + relative * sizes[-1] + 4 * (len(sizes) + 1) * UNDERFLOW
    return relative * sizes[:-1] + 2 * UNDERFLOW, floor


def _low_rows_of_block(
    coefficients: Floats,
    relative_error: float,
    absolute_error: float | Floats,
    level: float,
    signs: Signs,
    start: int,
    values: Matrix,
) -> tuple[Indices, Floats, Floats]:
    """`low_rows` on the block of floats that begins at row `start`: its rows, scores and errors."""
    normal, is_dense = coefficients[:-1], isinstance(values, np.ndarray)
    terms = len(normal) if is_dense else int(np.diff(values.indptr).max(initial=0))
    with ieee_arithmetic():
        error_weights, floor = score_errors(coefficients, relative_error, absolute_error, terms)
        scores = values @ normal
        scores += coefficients[-1]
        scores *= signs[start : start + len(scores)]
        entries = values.ravel(order="K") if is_dense else values.data
        # The Euclidean norm of the whole block bounds every entry, and takes one fast dot product.
        # The τ term allows for squares that underflow. The single error bound that results settles
        # nearly every row, and only the rest get bounds of their own.
        largest = math.sqrt(entries @ entries + 2 * entries.size * UNDERFLOW)
        error = largest * error_weights.sum() + floor
        if error < ROUNDING * SAFE_MAGNITUDE:
            rows = np.flatnonzero(scores <= np.nextafter(level + error, np.inf))
            scores = scores[rows]
        else:
            rows = np.arange(len(scores))
        if not len(rows):
            return rows, scores, scores
        errors = abs(values[rows]) @ error_weights + floor
        # Where anything overflowed, nothing is known about the score.
        unknown = ~(np.isfinite(scores) & np.isfinite(errors))
        scores[unknown], errors[unknown] = 0.0, np.inf
        low = scores <= np.nextafter(level + errors, np.inf)
    return start + rows[low], scores[low], errors[low]


def low_rows(points: Points, signs: Signs, plane: Plane, level: float, budget: Budget) -> LowRows:
    """The rows that may score `level` or less, in one pass. All others are proved to score more."""
    errors = points.relative_error, points.absolute_error
    work = partial(_low_rows_of_block, plane.coefficients, *errors, level, signs)
    parts = []
    for part in points.scan(work):
        budget.check()
        parts.append(part)
    return LowRows(
        *(parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True)))
    )


def with_precise_scores(
    points: Points, signs: Signs, plane: Plane, low: LowRows, which: Flags, budget: Budget
) -> LowRows:
    """`low`, with the scores that `which` marks computed again from `Points.precise`."""
    rows = low.rows[which]
    if not MIN_PRECISE_ENTRIES <= len(rows) * points.shape[1] <= MAX_PRECISE_ENTRIES:
        return low
    again = low_rows(points.precise(rows), signs[rows], plane, np.inf, budget)
    scores, errors = low.scores.copy(), low.errors.copy()
    scores[which], errors[which] = again.scores, again.errors
    return LowRows(low.rows, scores, errors)


def exact_scores(
    points: Points, signs: Signs, plane: Plane, rows: Indices, budget: Budget
) -> Iterator[tuple[Indices, Integers, int]]:
    """The exact scores of these rows. Yields (rows, numerators, positive denominator) for each
    batch.
    """
    if not len(rows):
        return
    integers, denominator = plane.ratio
    used = np.flatnonzero(integers[:-1])
    step = max(EXACT_ENTRIES // max(len(used), 1), 1)
    for first in range(0, len(rows), step):
        budget.check()
        batch = rows[first : first + step]
        columns = np.intersect1d(used, points.varying_columns(batch)) if points.sparse else used
        numerators, common = points.exact(batch, columns).common()
        values = numerators.dot(integers[columns]) + integers[-1] * common
        yield batch, values * signs[batch].astype(object), common * denominator


def wrong_rows(points: Points, signs: Signs, plane: Plane, low: LowRows, budget: Budget) -> Indices:
    """Some of the rows that are not strictly on their side, worst first.

    The result is empty only if every row is on its side. `low` must come from `low_rows` at a level
    of 0 or more.
    """
    if not (low.scores < -low.errors).any():
        low = with_precise_scores(points, signs, plane, low, low.scores <= low.errors, budget)
    wrong = low.scores < -low.errors
    if wrong.any():
        return low.rows[wrong][np.argsort(low.scores[wrong])]
    doubtful = low.rows[low.scores <= low.errors]
    for batch, numerators, _ in exact_scores(points, signs, plane, doubtful, budget):
        if (wrong := numerators <= 0).any():
            return batch[wrong][np.argsort(numerators[wrong])]
    return low.rows[:0]


def all_wrong_rows(points: Points, signs: Signs, plane: Plane, budget: Budget) -> Indices:
    """Pass over all rows, and return some that are not strictly on their side, if any are."""
    low = low_rows(points, signs, plane, 0.0, budget)
    return wrong_rows(points, signs, plane, low, budget) if len(low.rows) else low.rows


def separates(points: Points, signs: Signs, plane: Plane, budget: Budget) -> bool:
    """Whether every row is strictly on its side."""
    return not len(all_wrong_rows(points, signs, plane, budget))


@ieee_arithmetic()
def sides(points: Points, plane: Plane, budget: Budget | None = None) -> Signs:
    """The exact sign of the plane's value at every row: -1, 0 or 1."""
    budget = budget or Budget()
    ones = np.ones(points.shape[0], dtype=np.int8)
    low = low_rows(points, ones, plane, 0.0, budget)
    result = ones.copy()
    result[low.rows] = -1
    doubtful = low.rows[low.scores >= -low.errors]
    for batch, numerators, _ in exact_scores(points, ones, plane, doubtful, budget):
        result[batch] = np.sign(numerators)
    return result


BLOCK_SCORES = 1 << 17
"""The number of scores that are computed at once, so that they stay in the cache."""


def least_leads(
    points: Points, codes: Indices, planes: Floats, budget: Budget
) -> Iterator[tuple[int, Floats]]:
    """Proved lower bounds on how far each row's own class outscores each other class.

    `planes` is (K, d + 1), and holds the nearest doubles to the coefficients of K scores. Yields
    (first row, leads) for consecutive blocks of rows. Row i's true score for its own class exceeds
    its score for class k by at least `leads[i, k]`. That is -inf where floats cannot tell, and +inf
    for the own class.
    """
    normals, offsets = np.ascontiguousarray(planes[:, :-1].T), planes[:, -1]
    # This is the bound of `score_errors` with each coefficient's largest size over the classes, so
    # that one bound for each row serves all its scores.
    largest = np.abs(planes).max(axis=0)
    data_error = float(((largest[:-1] + UNDERFLOW) * points.absolute_error).sum())
    step = max(BLOCK_SCORES // len(planes), 256)
    for block in points.blocks():
        whole = points.floats(block)
        products = int(np.diff(whole.indptr).max(initial=0)) if points.sparse else len(normals)
        relative = 2 * ((products + 3) * ROUNDING + points.relative_error)
        error_weights = relative * largest[:-1] + 2 * UNDERFLOW
        floor = 2 * data_error + relative * largest[-1] + 4 * (products + 2) * UNDERFLOW
        for first in range(0, whole.shape[0], step):
            budget.check()
            values, start = whole[first : first + step], block.start + first
            own = np.arange(values.shape[0]), codes[start : start + values.shape[0]]
            leads = values @ normals
            leads += offsets
            errors = abs(values) @ error_weights + floor
            # Both scores can be off by `errors`. Its spare factor covers the two subtractions.
            np.subtract((leads[own] - 2 * errors)[:, None], leads, out=leads)
            # `errors / relative` bounds every partial sum, so it shows where one may have
            # overflowed.
            leads[~(errors < relative * 1e300)] = -np.inf
            leads[own] = np.inf
            yield start, leads
