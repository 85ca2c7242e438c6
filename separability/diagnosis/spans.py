"""The exact span of some rows, and a basis of the vectors that are orthogonal to it."""

import itertools
import math
import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from operator import add

import numpy as np

from separability.evidence.vectors import Vector, combine
from separability.families.signed import signs_along, whole_numbers
from separability.points import (
    ExactRows,
    Indices,
    Points,
    SubsetPoints,
    rational_points,
)
from separability.points.base import row_batches, used_columns
from separability.points.exact import Integers, column_sums
from separability.points.integers import IntegerPoints
from separability.points.rows import nonzero_rows, spread_sample
from separability.points.transforms import HStack
from separability.solver.prove.integer_algebra import bit_length, nonsingular_minor, solve_arrays
from separability.support.budget import Budget, LimitReached

MAX_ELIMINATED_CELLS = 20_000_000
"""The most cells of a matrix in exact elimination, which stores every cell."""


def _no_indices() -> Indices:
    return np.arange(0)


def _scale_of(vector: Vector) -> int:
    """A power of two that brings the vector's entries into the range of doubles."""
    return 1 << max(map(int.bit_length, vector.values()))


@dataclass(frozen=True)
class Span:
    """The span of independent `rows`, which are nonsingular on the `pivots` columns.

    The vectors orthogonal to it have this basis: a unit vector for each column that is not
    `touched`, because all the rows are zero there, and then the `kernel`.
    """

    dimension: int
    rows: Indices = field(default_factory=_no_indices)
    pivots: Indices = field(default_factory=_no_indices)
    touched: Indices = field(default_factory=_no_indices)
    kernel: Sequence[Vector] = ()

    @property
    def is_everything(self) -> bool:
        return len(self.rows) == self.dimension

    @cached_property
    def untouched(self) -> Indices:
        return np.setdiff1d(np.arange(self.dimension), self.touched)

    @cached_property
    def pinned(self) -> set[int]:
        """The columns at which every orthogonal vector is zero."""
        return set(self.touched.tolist()).difference(*self.kernel)

    def generic_vector(self) -> Vector:
        """An orthogonal vector that is zero only at the pinned columns."""
        draw = random.Random(0)
        while True:
            vector = combine((draw.getrandbits(24), member) for member in self.kernel)
            if len(vector) + len(self.pinned) == len(self.touched):
                return vector | dict.fromkeys(self.untouched.tolist(), 1)

    @cached_property
    def basis(self) -> IntegerPoints:
        """The orthogonal basis, as columns."""
        vectors = [*({j: 1} for j in self.untouched.tolist()), *self.kernel]
        units = [1] * len(self.untouched) + list(map(_scale_of, self.kernel))
        return IntegerPoints.of_columns(vectors, self.dimension, units)

    def extended(self, points: Points, rows: Indices, budget: Budget) -> "Span":
        """The span with these rows added."""
        return span_of(points, rows, budget, self)

    def on_first(self, points: Points, columns: int, budget: Budget) -> "Span":
        """The span of this span's rows, cut off after the first `columns` columns."""
        return span_of(points.take(columns=np.arange(columns)), self.rows, budget)

    def project(self, points: Points, rows: Indices, budget: Budget) -> Points:
        """The products of these rows with the orthogonal basis."""
        if isinstance(points, IntegerPoints):
            return points.take(rows) @ self.basis
        kept = SubsetPoints(points, rows, self.untouched if len(self.touched) else None)
        if not self.kernel:
            return kept
        _check_size(len(rows), len(self.kernel))
        products = rational_points(self._products(points, rows, budget), sparse=points.sparse)
        return HStack(kept, products) if len(self.untouched) else products

    def lift(self, coordinates: Vector) -> Vector:
        """Undo `project`: the vector that has these coordinates in the orthogonal basis."""
        count = len(self.untouched)
        scale = max(map(_scale_of, self.kernel), default=1)
        terms: list[tuple[int, Vector]] = []
        for k, value in coordinates.items():
            if k < count:
                terms.append((value * scale, {int(self.untouched[k]): 1}))
            else:
                vector = self.kernel[k - count]
                terms.append((value * scale // _scale_of(vector), vector))
        return whole_numbers(combine(terms))

    def outside(self, points: Points, rows: Indices, budget: Budget) -> Indices:
        """Some of these rows that are not in the span. It is empty only if all are in the span."""
        if isinstance(points, IntegerPoints):
            return rows[np.unique((points.take(rows) @ self.basis).rows)]
        found = rows[nonzero_rows(SubsetPoints(points, rows, self.untouched))]
        if len(found) or not self.kernel:
            return found
        batches = row_batches(points, rows)
        masks = [self._products(points, batch, budget).numerators.any(axis=1) for batch in batches]
        return rows[np.concatenate(masks).astype(bool)] if masks else found

    def cancel(self, points: Points, sums: Sequence[Vector], budget: Budget) -> list[Vector]:
        """Extend weighted sums of rows that lie in the span to weighted sums that are zero.

        Each result is a positive multiple of the given weights, plus weights of any sign on the
        span's own rows.
        """
        if not len(self.rows):
            return list(sums)
        basis = points.exact(self.rows, self.pivots)
        totals = [_weighted_sum(points, weights, self.pivots, budget) for weights in sums]
        scaled = [
            [x * d for x, d in zip(total, basis.denominators, strict=True)] for total in totals
        ]
        common = math.lcm(*(x.denominator for total in scaled for x in total))
        right = [[int(x * common) for x in row] for row in zip(*scaled, strict=True)]
        solution, scale = _solve(basis.numerators.T, np.array(right, object), budget)
        cancelled = []
        for own, column in zip(sums, solution.T.tolist(), strict=True):
            correction = dict(zip(self.rows.tolist(), column, strict=True))
            cancelled.append(whole_numbers(combine([(scale * common, own), (-1, correction)])))
        return cancelled

    def _products(self, points: Points, rows: Indices, budget: Budget) -> ExactRows:
        """The exact product of each row with each vector of the kernel."""
        columns = sorted(set().union(*self.kernel))
        place = {j: k for k, j in enumerate(columns)}
        budget.check()
        numerators, denominator = points.exact(rows, np.array(columns)).common()
        products = np.empty((len(rows), len(self.kernel)), dtype=object)
        for k, vector in enumerate(self.kernel):
            budget.check()
            entries = np.array(list(vector.values()), dtype=object)
            products[:, k] = numerators[:, [place[j] for j in vector]] @ entries
        return ExactRows(products, [denominator * _scale_of(vector) for vector in self.kernel])


def _weighted_sum(
    points: Points, weights: Vector, columns: Indices, budget: Budget
) -> list[Fraction]:
    """`points.weighted_sum`, with a quicker way for a plain sum of rows that are exact doubles."""
    is_rounded = points.relative_error or points.error_by_column().any()
    if points.sparse or is_rounded or set(weights.values()) != {1}:
        return points.weighted_sum(weights, columns, budget)
    total = [Fraction(0)] * len(columns)
    for rows in row_batches(points, np.array(list(weights))):
        budget.check()
        total = list(map(add, total, column_sums(points.floats(rows)[:, columns])))
    return total


def _check_size(rows: int, columns: int) -> None:
    if rows * columns > MAX_ELIMINATED_CELLS:
        raise LimitReached(
            f"exact elimination on {rows:,} rows and {columns:,} columns passes the limit of "
            f"{MAX_ELIMINATED_CELLS:,} cells; use fewer columns"
        )


def _touched_part(points: Points, rows: Indices) -> tuple[Indices, ExactRows]:
    """The columns in which these rows are not all zero, and the rows on those columns."""
    columns = used_columns(points, rows)
    _check_size(len(rows), len(columns))
    exact = points.exact(rows, columns)
    touched = np.flatnonzero((exact.numerators != 0).any(axis=0))
    return columns[touched], exact.select(touched)


def _minor(matrix: Integers, seed: int, budget: Budget) -> tuple[Indices, Indices]:
    """The rows and columns of a largest submatrix that is nonsingular modulo a seeded prime."""
    cost = 1e-9 * matrix.size * min(matrix.shape)
    return budget.call(nonsingular_minor, matrix, seed, expected_seconds=cost)


def _solve(square: Integers, right: Integers, budget: Budget) -> tuple[Integers, int]:
    """X and a positive q with `square` X = q `right`."""
    bits, sides = bit_length(square[:8]), right.shape[1]
    cost = 1e-9 * len(square) ** 3 * (1 + sides * (bits + 1) / 30) * (1 + bits / 200)
    return budget.call(solve_arrays, square, right, expected_seconds=cost)


def _null_vectors(matrix: Integers, pivots: Indices, budget: Budget) -> list[Vector]:
    """A basis of the null space of independent rows: one vector for each other column."""
    free = np.setdiff1d(np.arange(matrix.shape[1]), pivots)
    solution, scale = _solve(matrix[:, pivots], matrix[:, free], budget)
    return [
        {j: scale} | {pivot: -x for pivot, x in zip(pivots.tolist(), column, strict=True) if x}
        for j, column in zip(free.tolist(), solution.T.tolist(), strict=True)
    ]


def _for_rows(vector: Vector, columns: Indices, exact: ExactRows) -> Vector:
    """Turn a null vector of the numerators into one of the rows."""
    return whole_numbers({int(columns[k]): v * exact.denominators[k] for k, v in vector.items()})


def _span_within(points: Points, rows: Indices, seed: int, budget: Budget) -> Span:
    """The span of a few rows, whose rank is found modulo a prime that the seed chooses.

    With an unlucky prime the result spans only some of the rows, so the caller must test the rest.
    """
    touched, exact = _touched_part(points, rows)
    if not len(touched):
        return Span(points.shape[1])
    chosen, pivots = _minor(exact.numerators, seed, budget)
    basis = exact.numerators[chosen]
    if not (basis != 0).any(axis=0).all():
        return _span_within(points, rows[chosen], seed, budget)
    kernel = _null_vectors(basis, pivots, budget) if len(pivots) < len(touched) else []
    kernel = [_for_rows(vector, touched, exact) for vector in kernel]
    return Span(points.shape[1], rows[chosen], touched[pivots], touched, kernel)


def span_of(points: Points, rows: Indices, budget: Budget, start: Span | None = None) -> Span:
    """The span of these rows and of `start`, whose rows stay in the basis.

    Only a sample is eliminated. Rows outside its span join the sample, until none is left.
    """
    size = 2 * points.shape[1] + 200
    sample = spread_sample(rows, size)
    if start is not None:
        sample, rows = np.concatenate([start.rows, sample]), np.concatenate([start.rows, rows])
    seeds = itertools.count()
    while True:
        span = _span_within(points, sample, next(seeds), budget)
        if span.is_everything:
            return span
        missed = span.outside(points, np.setdiff1d(rows, span.rows), budget)
        if not len(missed):
            return span
        sample = np.concatenate([span.rows, spread_sample(missed, size)])


def full_dependency(points: Points, budget: Budget) -> Vector | None:
    """A vector without zeros that is orthogonal to every row, or None if one solve finds none.

    Such a vector shows that every column is unidentified. With more columns than rows it usually
    exists, and it is far smaller than a basis of all orthogonal vectors.
    """
    touched, exact = _touched_part(points, np.arange(points.shape[0]))
    if not len(touched):
        return None
    chosen, pivots = _minor(exact.numerators, 0, budget)
    free = np.setdiff1d(np.arange(len(touched)), pivots)
    mixture = np.random.default_rng(0).integers(1, 1 << 24, len(free)).astype(object)
    basis = exact.numerators[chosen]
    folded = np.column_stack([basis[:, pivots], basis[:, free] @ mixture])
    (solution,) = _null_vectors(folded, np.arange(len(pivots)), budget)
    scale = solution.pop(len(pivots))
    entries = {int(pivots[k]): value for k, value in solution.items()}
    entries |= dict(zip(free.tolist(), (scale * mixture).tolist(), strict=True))
    if len(entries) < len(touched):
        return None
    vector = dict.fromkeys(range(points.shape[1]), 1) | _for_rows(entries, touched, exact)
    all_chosen = len(chosen) == points.shape[0]
    return vector if all_chosen or not signs_along(points, vector, budget).any() else None
