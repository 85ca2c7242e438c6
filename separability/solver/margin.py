"""The maximum margin, as a bracket that is valid at every moment and narrows with time."""

from fractions import Fraction

import numpy as np

from separability.points import Floats, Indices, Points, Signs, dense, nearest_float
from separability.points.arithmetic import ieee_arithmetic
from separability.points.exact import Integers
from separability.points.rows import lowest, merge_rows, sample_rows
from separability.solver.enclosure_search import bracket_irrational
from separability.solver.float_search import MOST_PASSES, SUBSTITUTION_COLUMNS
from separability.solver.high_precision import working_rows
from separability.solver.propose.nearest_points import Nearest, nearest_points, nearest_support
from separability.solver.propose.sparse_margin import approach_margin
from separability.solver.prove.margin_bounds import (
    decimal_root,
    lower_squared,
    upper_squared,
    whole_weights,
)
from separability.solver.prove.proofs import Plane, hull_points
from separability.solver.prove.separator import LowRows, exact_scores, low_rows
from separability.solver.prove.wolfe import Wolfe, with_both_classes
from separability.solver.residual_basis import has_cancellation
from separability.solver.sparse_search import give_up_unless_small, is_large_sparse
from separability.solver.thin_margin import thin_margin
from separability.solver.verdicts import Bracket, Separable
from separability.support.budget import Budget, LimitReached

DIGITS = 11
WIDTH = Fraction(7, 10**10)
"""The relative width to reach; rounding the ends outwards keeps it below 1e-9."""
WOLFE_WIDTH = 10**12


class _MarginSearch:
    """The best plane and the best hull points so far, with their squared bounds."""

    def __init__(self, points: Points, signs: Signs, plane: Plane, budget: Budget) -> None:
        self.points, self.signs, self.budget = points, signs, budget
        self.plane, self.lower = plane, Fraction(0)
        self.support = with_both_classes(np.empty(0, dtype=np.intp), signs)
        self.weights = whole_weights(np.ones(2), signs[self.support])
        self.upper = upper_squared(points, signs, self.support, self.weights)
        # Rounded weights may miss a thin margin by far, though their rows are the right ones.
        self.latest = self.support

    @property
    def narrow(self) -> bool:
        return self.upper <= self.lower * (1 + WIDTH) ** 2

    def offer_hull_points(self, square: Fraction, support: Indices, weights: Integers) -> None:
        if square < self.upper:
            self.upper, self.support, self.weights = square, support, weights

    def offer_plane(self, plane: Plane, near: Indices, reach: float = 1.0) -> LowRows:
        """Measure a plane. Returns the rows that score below `reach` times the first near row."""
        points, signs, budget = self.points, self.signs, self.budget
        _, numerators, denominator = next(exact_scores(points, signs, plane, near[:1], budget))
        level = np.nextafter(max(nearest_float(numerators[0], denominator), 0.0), np.inf)
        low = low_rows(points, signs, plane, reach * level, budget)
        if (square := lower_squared(points, signs, plane, low, budget)) > self.lower:
            self.lower, self.plane = square, plane
        return low

    def offer_guess(self, guess: Nearest, rows: Indices, reach: float) -> LowRows | None:
        """Measure both ends of a guess that was made on these rows; None if it is no use."""
        used = guess.weights > 0
        support = rows[guess.support[used]]
        if len(np.unique(self.signs[support])) < 2:
            return None
        self.latest = support
        weights = whole_weights(guess.weights[used], self.signs[support])
        square = upper_squared(self.points, self.signs, support, weights)
        self.offer_hull_points(square, support, weights)
        return self.offer_plane(Plane.from_floats(guess.coefficients), support, reach)

    def in_floats(self) -> None:
        """Solve a pool of rows, and add those that turn out nearer than its support."""
        points, signs, budget = self.points, self.signs, self.budget
        batch = max(1000, 8 * points.shape[1])
        pool, start = sample_rows(signs, batch), self.plane.coefficients
        scores = signs[pool] * (points.floats(pool) @ start[:-1] + start[-1])
        low: LowRows | None = self.offer_plane(self.plane, pool[[np.argmin(scores)]])
        if is_large_sparse(points):
            self._sparsely()
            start = self.plane.coefficients
        elif min(points.shape) >= SUBSTITUTION_COLUMNS and has_cancellation(points, self.plane):
            self._thinly(pool, scores)
        for _ in range(MOST_PASSES):
            if low is None or self.narrow:
                return
            pool = merge_rows(pool, low.rows[lowest(low.scores, batch)], self.latest)
            budget.check(f"narrowing the margin on {len(pool):,} rows")
            values, support = dense(points.floats(pool)), np.searchsorted(pool, self.latest)
            guess = nearest_points(values, signs[pool], start, support, budget)
            if guess is None:
                return
            start, low = guess.coefficients, self.offer_guess(guess, pool, reach=1.5)
            if low is not None and np.isin(low.rows[low.scores < 1], pool).all():
                return

    def _sparsely(self) -> None:
        everything = np.arange(len(self.signs))
        for guess in approach_margin(self.points.floats(slice(None)), self.signs, self.budget):
            self.offer_guess(guess, everything, reach=1.0)
            if self.narrow:
                return
            self.budget.check("narrowing the margin on sparse data")
        give_up_unless_small(self.points, "stopped narrowing the margin")

    def _thinly(self, pool: Indices, scores: Floats) -> None:
        self.budget.check("narrowing a margin that rests on rounding")
        if found := thin_margin(self.points, self.signs, pool, scores, self.budget):
            plane, support, weights = found
            square = upper_squared(self.points, self.signs, support, weights)
            self.offer_hull_points(square, support, weights)
            self.offer_plane(plane, support)
            self.latest = support

    def precisely(self) -> None:
        """Wolfe's method on a working set of exact rows, grown in the same way."""
        points, signs, budget = self.points, self.signs, self.budget
        if self.narrow:
            return
        support = self.latest
        working, batch = working_rows(points, signs, support)
        low = self.offer_plane(self.plane, support, reach=1.5)
        working = merge_rows(working, low.rows[lowest(low.scores, batch)])
        while not self.narrow:
            columns = points.varying_columns(working)
            rows, common = points.exact(working, columns).common()
            search = Wolfe(rows, signs[working], self._start(working, columns, support), budget)
            for step in (s for precision in search.precisions() for s in search.steps(precision)):
                budget.check("narrowing the margin in high precision")
                length = step.length_squared
                if (length - (step.floor - step.ceiling) * step.total) * WOLFE_WIDTH <= length:
                    break
            support = working[step.support]
            square = Fraction(length, (2 * common * step.total) ** 2)
            self.offer_hull_points(square, support, step.weights)
            integers = np.zeros(points.shape[1] + 1, dtype=object)
            integers[np.append(columns, -1)] = step.plane(common)
            plane = Plane.from_integers(integers)
            low = self.offer_plane(plane, support)
            if not self.narrow:
                working = merge_rows(working, self._nearest(plane, low, working, batch))

    def _start(self, working: Indices, columns: Indices, support: Indices) -> Indices:
        """Positions in `working` of a better support: a pivot in floats saves a far slower one."""
        points, signs, budget = self.points, self.signs[working], self.budget
        batches = exact_scores(points, self.signs, self.plane, working, budget)
        scores = [nearest_float(top, bottom) for _, tops, bottom in batches for top in tops]
        values, normal = dense(points.floats(working)[:, columns]), self.plane.coefficients[columns]
        start = np.searchsorted(working, support)
        return nearest_support(values, signs, normal, signs * np.array(scores), start, budget)

    def _nearest(self, plane: Plane, low: LowRows, known: Indices, count: int) -> Indices:
        """Up to `count` of the low rows that are not yet known, with the lowest true scores."""
        fresh = ~np.isin(low.rows, known)
        rows, scores, errors = low.rows[fresh], low.scores[fresh], low.errors[fresh]
        ceiling = (scores + errors)[lowest(scores + errors, count)].max()
        candidates = rows[scores - errors <= ceiling]
        batches = exact_scores(self.points, self.signs, plane, candidates, self.budget)
        ranked = [
            (Fraction(numerators[i], denominator), batch[i])
            for batch, numerators, denominator in batches
            for i in np.argsort(numerators)[:count]
        ]
        return np.array([row for _, row in sorted(ranked)[:count]], dtype=np.intp)


def bracket_margin(
    points: Points,
    signs: Signs,
    verdict: Separable,
    budget: Budget | None = None,
) -> Bracket:
    """Bracket the maximum margin of two separable classes to a relative width of 1e-9."""
    if points.irrational:
        return bracket_irrational(
            points, signs, verdict, lambda near: bracket_margin(near, signs, verdict, budget)
        )
    limit = None
    with ieee_arithmetic():
        search = _MarginSearch(points, signs, verdict.plane, budget or Budget())
        try:
            search.in_floats()
            search.precisely()
        except LimitReached as reached:
            limit = None if search.narrow else str(reached)
        except MemoryError:
            limit = "memory ran out; allow more to go on"
    return Bracket(
        decimal_root(search.lower, DIGITS, upward=False),
        decimal_root(search.upper, DIGITS, upward=True),
        search.plane.exact,
        hull_points(search.support, search.weights),
        limit,
    )
