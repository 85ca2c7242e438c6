"""The exact span of rows with many levels, as fixed effects have, without a dense matrix.

A row with only one level that is not yet covered covers it: on the vectors orthogonal to that row,
the level's coefficient follows from those before it. When no such row is left, a level is set
aside. Only the levels set aside and the other columns, the core, need dense elimination.
"""

from collections import deque
from collections.abc import Iterator, Sequence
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
    """Rows, each with the level that it covers, in order."""
    order = np.argsort(levels.columns, kind="stable")
    sizes = np.bincount(levels.columns, minlength=levels.shape[1])
    members, ends = levels.rows[order], [0, *np.cumsum(sizes).tolist()]
    # The sum of a row's open levels is that level itself, once only one is left.
    left = np.diff(levels.starts).tolist()
    sums = np.bincount(levels.rows, levels.columns, levels.shape[0]).astype(int).tolist()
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
            while near and left[near[0]] != 2:
                near.popleft()
            own = levels.columns[slice(*levels.starts[near[0] :][:2])].tolist() if near else []
            candidates = sorted(own, key=lambda j: -sizes[j]) or by_size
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
    """Row `rows[k]` is 1 or -1 at `pivots[k]`, and 0 at all later pivots."""

    rows: Indices
    pivots: list[int]
    numerators: list[Vector]
    core: Indices
    """The other columns."""
    basis: IntegerPoints
    """Of the vectors orthogonal to the rows: for each core column, one that is 1 there."""

    @classmethod
    def of(
        cls, signed: IntegerPoints, rows: Indices, levels: Indices, budget: Budget
    ) -> "LevelCover":
        part = signed.take(rows, columns=levels)
        if len(others := part.columns[part.values != part.signs]):
            units = np.setdiff1d(np.arange(len(levels)), others)
            levels, part = levels[units], part.take(columns=units)
        pairs = np.array(list(_covering(part, budget)), np.intp)
        chosen, pivots = rows[pairs.reshape(-1, 2)[:, 0]], levels[pairs.reshape(-1, 2)[:, 1]]
        core = np.setdiff1d(np.arange(signed.shape[1]), pivots)
        numerators = signed.take(chosen).numerators()
        in_core: list[Vector] = [{} for _ in range(signed.shape[1])]
        for k, j in enumerate(core.tolist()):
            in_core[j] = {k: 1}
        for step, (row, pivot) in enumerate(zip(numerators, pivots.tolist(), strict=True)):
            if step % 4096 == 0:
                budget.check()
            in_core[pivot] = combine((-row[pivot] * x, in_core[j]) for j, x in row.items())
        # That was in units of the numerators. A level's denominator is 1.
        denominators = [signed.denominators[j] for j in core.tolist()]
        for k, j in enumerate(core.tolist()):
            in_core[j] = {k: denominators[k]}
        basis = IntegerPoints.of_rows(in_core, denominators)
        return cls(chosen, pivots.tolist(), numerators, core, basis)

    def cancel(self, total: Vector) -> Vector:
        """Weights on the rows that make these numerators zero at every pivot."""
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
    """What `Span` offers. `core` is the span of the other rows on the cover's basis."""

    signed: IntegerPoints
    cover: LevelCover
    reduced: IntegerPoints
    """All signed rows, times the cover's basis."""
    core: "AnySpan"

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
        """Only for `rows` and `cancel`. The first columns must hold every pivot of the cover."""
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
        """`points` may have more rows below the signed ones."""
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
        # Its cover stays, and the levels that it leaves get another.
        left = np.flatnonzero(np.isin(start.cover.core, levels))
        return replace(start, core=_covered(start.reduced, left, rows, budget, start.core))
    rows = rows if start is None else np.union1d(start.rows, rows)
    cover = LevelCover.of(signed, rows, levels, budget)
    reduced = signed @ cover.basis
    rows = rows[np.diff(reduced.starts)[rows] > 0]
    return CoveredSpan(signed, cover, reduced, span_of(reduced, rows, budget))
