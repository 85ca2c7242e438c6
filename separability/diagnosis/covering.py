"""The exact span of rows with many levels, as fixed effects have, without a dense matrix.

This is structured Gaussian elimination. Take a row in which all levels but one are already dealt
with. That row covers the remaining level: in a vector orthogonal to the row, the level's
coefficient follows from the other coefficients. When no such row is left, one level is set aside,
which frees more rows. The levels that were set aside and the columns that are no levels form the
core, and only the core needs dense elimination.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from separability.diagnosis.spans import Span, span_of
from separability.evidence.vectors import Vector, combine
from separability.families.signed import Problem, whole_numbers
from separability.points import Indices, Points
from separability.points.integers import IntegerPoints
from separability.support.budget import Budget


def _covering(levels: IntegerPoints, budget: Budget) -> Iterator[tuple[int, int]]:
    """Yield pairs of a row and the level that it covers, in the order of elimination.

    A level is open until it is covered or set aside.
    """
    order = np.argsort(levels.columns, kind="stable")
    sizes = np.bincount(levels.columns, minlength=levels.shape[1])
    members, ends = levels.rows[order], [0, *np.cumsum(sizes).tolist()]
    # For each row, `left` counts its open levels and `sums` adds up their indices. When only one
    # is left, the sum is its index.
    left = np.diff(levels.starts).tolist()
    sums = np.bincount(levels.rows, levels.columns, levels.shape[0]).astype(int).tolist()
    # These queues hold the rows with one open level, and those with two.
    ready, near = (deque(i for i, count in enumerate(left) if count == k) for k in (1, 2))
    is_open, by_size = (sizes > 0).tolist(), iter(np.argsort(-sizes, kind="stable").tolist())
    for step in range(np.count_nonzero(sizes)):
        if step % 4096 == 0:
            budget.check()
        while ready and left[ready[0]] != 1:
            ready.popleft()
        if ready:
            level = sums[ready[0]]
            yield ready.popleft(), level
        else:
            # Set aside the larger level of a row with two, or else the largest open level.
            while near and left[near[0]] != 2:
                near.popleft()
            candidates: Iterable[int] = by_size
            if near:
                start, end = levels.starts[near[0] : near[0] + 2]
                candidates = sorted(levels.columns[start:end].tolist(), key=lambda j: -sizes[j])
            level = next(j for j in candidates if is_open[j])
        is_open[level] = False
        for row in members[ends[level] : ends[level + 1]].tolist():
            sums[row] -= level
            left[row] = count = left[row] - 1
            if count == 1:
                ready.append(row)
            elif count == 2:
                near.append(row)


@dataclass(frozen=True)
class LevelCover:
    """A triangular set of rows: `rows[k]` is 1 or -1 at `pivots[k]`, and 0 at all later pivots."""

    rows: Indices
    pivots: list[int]
    numerators: list[Vector]
    core: Indices
    """The columns that are no pivots."""
    basis: IntegerPoints
    """The basis vectors orthogonal to the rows: one for each core column, which is 1 there."""

    @classmethod
    def of(
        cls, signed: IntegerPoints, rows: Indices, levels: Indices, budget: Budget
    ) -> "LevelCover":
        """Cover as many of the columns `levels` as possible with some of these rows."""
        part = signed.take(rows, columns=levels)
        others = part.columns[part.values != part.signs]  # a pivot must be 1 or -1
        if len(others):
            units = np.setdiff1d(np.arange(len(levels)), others)
            levels, part = levels[units], part.take(columns=units)
        pairs = np.array(list(_covering(part, budget)), np.intp).reshape(-1, 2)
        chosen, pivots = rows[pairs[:, 0]], levels[pairs[:, 1]]
        core = np.setdiff1d(np.arange(signed.shape[1]), pivots)
        numerators = signed.take(chosen).numerators()
        in_core: list[Vector] = [{} for _ in range(signed.shape[1])]
        for k, j in enumerate(core.tolist()):
            in_core[j] = {k: 1}
        for step, (row, pivot) in enumerate(zip(numerators, pivots.tolist(), strict=True)):
            if step % 4096 == 0:
                budget.check()
            in_core[pivot] = combine((-row[pivot] * x, in_core[j]) for j, x in row.items())
        # The substitution worked on numerators, so scale each core column by its denominator. The
        # denominator of a level is 1.
        denominators = [signed.denominators[j] for j in core.tolist()]
        for k, j in enumerate(core.tolist()):
            in_core[j] = {k: denominators[k]}
        basis = IntegerPoints.of_rows(in_core, denominators)
        return cls(chosen, pivots.tolist(), numerators, core, basis)

    def cancel(self, total: Vector) -> Vector:
        """Weights on the cover's rows whose sum, added to `total`, is zero at every pivot."""
        total, weights = dict(total), {}
        steps = zip(self.rows.tolist(), self.pivots, self.numerators, strict=True)
        for name, pivot, row in reversed(list(steps)):
            if value := total.get(pivot):
                weights[name] = weight = -value * row[pivot]
                for j, x in row.items():
                    total[j] = total.get(j, 0) + weight * x
        return weights


@dataclass(frozen=True)
class CoveredSpan:
    """A span with the methods of `Span`, held as a cover and the span of the other rows."""

    signed: IntegerPoints
    cover: LevelCover
    reduced: IntegerPoints
    """All signed rows, times the cover's basis."""
    core: "AnySpan"
    """The span of the other rows, in the coordinates of `reduced`."""

    @property
    def dimension(self) -> int:
        return self.cover.basis.shape[0]

    @cached_property
    def rows(self) -> Indices:
        return np.concatenate([self.cover.rows, self.core.rows])

    @property
    def is_everything(self) -> bool:
        return self.core.is_everything

    @cached_property
    def basis(self) -> IntegerPoints:
        return self.cover.basis @ self.core.basis

    @property
    def pinned(self) -> set[int]:
        return set(np.flatnonzero(np.diff(self.basis.starts) == 0).tolist())

    @property
    def kernel(self) -> list[Vector]:
        """The basis, without the unit vectors of columns that no row uses."""
        touched = set(self.signed.take(self.rows).columns.tolist())
        vectors = self.basis.transposed().numerators()
        return [whole_numbers(vector) for vector in vectors if touched.issuperset(vector)]

    def generic_vector(self) -> Vector:
        draw = np.random.default_rng(0)
        while True:
            mixture = draw.integers(1, 1 << 40, self.basis.shape[1]).tolist()
            vector = self.lift(dict(enumerate(mixture)))
            if len(vector) + len(self.pinned) == self.dimension:
                return vector

    def extended(self, points: Points, rows: Indices, budget: Budget) -> "CoveredSpan":
        return replace(self, core=self.core.extended(self.reduced, rows, budget))

    def on_first(self, points: Points, columns: int, budget: Budget) -> "CoveredSpan":
        """The span on the first columns, which must include every pivot of the cover.

        Only `rows` and `cancel` may be used on the result.
        """
        count = int(np.searchsorted(self.cover.core, columns))
        return replace(self, core=self.core.on_first(self.reduced, count, budget))

    def project(self, points: Points, rows: Indices, budget: Budget) -> IntegerPoints:
        budget.check()
        return _integers(points).take(rows) @ self.basis

    def lift(self, coordinates: Vector) -> Vector:
        return whole_numbers(dict(enumerate(self.basis.products(coordinates).tolist())))

    def outside(self, points: Points, rows: Indices, budget: Budget) -> Indices:
        return self.core.outside(self.reduced, rows, budget)

    def cancel(self, points: Points, sums: Sequence[Vector], budget: Budget) -> list[Vector]:
        """As `Span.cancel`. `points` holds the signed rows, and may have more rows below them."""
        signed = _integers(points)
        reduced = self.reduced if signed is self.signed else signed @ self.cover.basis
        parts = self.core.cancel(reduced, sums, budget)
        totals = IntegerPoints.of_rows(parts, [1] * signed.shape[0]) @ signed
        found = []
        for part, total in zip(parts, totals.numerators(), strict=True):
            budget.check()
            found.append(combine([(1, part), (1, self.cover.cancel(total))]))
        return found


AnySpan = Span | CoveredSpan


def _integers(points: Points) -> IntegerPoints:
    if not isinstance(points, IntegerPoints):
        raise TypeError("only integer points have levels")
    return points


def span_of_rows(
    problem: Problem, rows: Indices, budget: Budget, start: AnySpan | None = None
) -> AnySpan:
    """The span of these signed rows and of `start`, through a cover if the problem has levels."""
    if len(problem.levels):
        return _covered(_integers(problem.signed), problem.levels, rows, budget, start)
    return (start or Span(problem.signed.shape[1])).extended(problem.signed, rows, budget)


def _covered(
    signed: IntegerPoints, levels: Indices, rows: Indices, budget: Budget, start: AnySpan | None
) -> CoveredSpan:
    if isinstance(start, CoveredSpan):
        # Keep the cover of `start`, and cover the levels that are still in its core.
        left = np.flatnonzero(np.isin(start.cover.core, levels))
        return replace(start, core=_covered(start.reduced, left, rows, budget, start.core))
    rows = rows if start is None else np.union1d(start.rows, rows)
    cover = LevelCover.of(signed, rows, levels, budget)
    reduced = signed @ cover.basis
    rows = rows[np.diff(reduced.starts)[rows] > 0]
    return CoveredSpan(signed, cover, reduced, span_of(reduced, rows, budget))
