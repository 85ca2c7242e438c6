"""On which side of a plane each row lies: by an error bound, or exactly where that is too wide.

A row's score is its sign times the plane's value there. docs/proofs/solver.md proves the bounds.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from separability.points import Floats, Indices, Matrix, Points, Signs
from separability.points.arithmetic import ieee_arithmetic
from separability.points.base import ROUNDING, UNDERFLOW
from separability.points.exact import Integers
from separability.solver.prove.proofs import Plane
from separability.support.budget import Budget

EXACT_ENTRIES = 100_000
"""Entries that are made exact between two looks at the clock."""
SAFE_MAGNITUDE = 1e300


@dataclass(frozen=True)
class LowRows:
    """Rows whose true score may be at or below some level. Each is within `errors` of `scores`."""

    rows: Indices
    scores: Floats
    errors: Floats


def score_errors(
    coefficients: Floats, relative_error: float, absolute_error: float | Floats, terms: int
) -> tuple[Floats, float]:
    """`|row| @ shares + floor` bounds the error of a score that is a sum of so many products."""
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
    normal, is_dense = coefficients[:-1], isinstance(values, np.ndarray)
    terms = len(normal) if is_dense else int(np.diff(values.indptr).max(initial=0))
    with ieee_arithmetic():
        shares, floor = score_errors(coefficients, relative_error, absolute_error, terms)
        scores = values @ normal
        scores += coefficients[-1]
        scores *= signs[start : start + len(scores)]
        entries = values.ravel(order="K") if is_dense else values.data
        # One fast pass bounds every entry, which settles nearly every row.
        largest = math.sqrt(entries @ entries + 2 * entries.size * UNDERFLOW)
        error = largest * shares.sum() + floor
        if error < ROUNDING * SAFE_MAGNITUDE:
            rows = np.flatnonzero(scores <= np.nextafter(level + error, np.inf))
            scores = scores[rows]
        else:
            rows = np.arange(len(scores))
        if not len(rows):
            return rows, scores, scores
        errors = abs(values[rows]) @ shares + floor
        unknown = ~(np.isfinite(scores) & np.isfinite(errors))
        scores[unknown], errors[unknown] = 0.0, np.inf
        low = scores <= np.nextafter(level + errors, np.inf)
    return start + rows[low], scores[low], errors[low]


def low_rows(points: Points, signs: Signs, plane: Plane, level: float, budget: Budget) -> LowRows:
    """One pass that proves the score of every row it leaves out to be above `level`."""
    errors = points.relative_error, points.absolute_error
    work = partial(_low_rows_of_block, plane.coefficients, *errors, level, signs)
    parts = []
    for part in points.scan(work):
        budget.check()
        parts.append(part)
    return LowRows(
        *(parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True)))
    )


def exact_scores(
    points: Points, signs: Signs, plane: Plane, rows: Indices, budget: Budget
) -> Iterator[tuple[Indices, Integers, int]]:
    """Yield (rows, numerators, positive denominator) of the true scores, a batch at a time."""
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
    """Some rows that are not strictly on their side, worst first; none only if there are none.

    `low` comes from `low_rows` at a level of 0 or more.
    """
    wrong = low.scores < -low.errors
    if wrong.any():
        return low.rows[wrong][np.argsort(low.scores[wrong])]
    doubtful = low.rows[low.scores <= low.errors]
    for batch, numerators, _ in exact_scores(points, signs, plane, doubtful, budget):
        if (wrong := numerators <= 0).any():
            return batch[wrong][np.argsort(numerators[wrong])]
    return low.rows[:0]


def all_wrong_rows(points: Points, signs: Signs, plane: Plane, budget: Budget) -> Indices:
    """`wrong_rows`, after a pass of its own."""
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


def least_leads(
    points: Points, codes: Indices, planes: Floats, budget: Budget
) -> Iterator[tuple[int, Floats]]:
    """Yield (first row, leads) for runs of rows, from the (K, d + 1) nearest doubles to K scores.

    Row i's true score for its own class exceeds that for class k by at least `leads[i, k]`, which
    is -inf where floats cannot tell, and +inf for the class itself.
    """
    normals, offsets = np.ascontiguousarray(planes[:, :-1].T), planes[:, -1]
    largest = np.abs(planes).max(axis=0)
    data_error = float(((largest[:-1] + UNDERFLOW) * points.absolute_error).sum())
    step = max(BLOCK_SCORES // len(planes), 256)
    for block in points.blocks():
        whole = points.floats(block)
        products = int(np.diff(whole.indptr).max(initial=0)) if points.sparse else len(normals)
        relative = 2 * ((products + 3) * ROUNDING + points.relative_error)
        shares = relative * largest[:-1] + 2 * UNDERFLOW
        floor = 2 * data_error + relative * largest[-1] + 4 * (products + 2) * UNDERFLOW
        for first in range(0, whole.shape[0], step):
            budget.check()
            values, start = whole[first : first + step], block.start + first
            own = np.arange(values.shape[0]), codes[start : start + values.shape[0]]
            leads = values @ normals
            leads += offsets
            errors = abs(values) @ shares + floor
            np.subtract((leads[own] - 2 * errors)[:, None], leads, out=leads)
            # The error is a fixed share of a bound on every score, so it tells of overflow too.
            leads[~(errors < relative * 1e300)] = -np.inf
            leads[own] = np.inf
            yield start, leads
