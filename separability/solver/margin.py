"""The maximum margin, as a pair of proved bounds that narrows for as long as time allows.

Any separator gives a lower bound, and any two points in the hulls of the two classes give an upper
bound. The search proposes better ones, first in floats and then by Wolfe's method in high
precision. The bounds are valid at every moment, so a time limit only leaves them wider.
"""

import math
from fractions import Fraction
from functools import partial

import numpy as np

from separability.points import Floats, Indices, Points, Signs, dense, nearest_float
from separability.points.arithmetic import ieee_arithmetic
from separability.points.base import Flags
from separability.points.exact import Integers
from separability.points.rows import (
    distinct_rows,
    floats_of,
    lowest,
    merge_rows,
    sample_rows,
    unlike_rows,
)
from separability.solver.enclosure_search import bracket_irrational
from separability.solver.float_search import MAX_PASSES, MIN_RESIDUAL_COLUMNS
from separability.solver.high_precision import working_rows
from separability.solver.margin_axes import MarginAxes, far_columns
from separability.solver.margin_refinement import refined_plane, refined_weights
from separability.solver.propose.nearest_points import (
    MarginGuess,
    improve_support,
    nearest_points,
    nearest_support,
)
from separability.solver.propose.sparse_margin import approach_margin
from separability.solver.prove.margin_bounds import (
    PRECISION,
    decimal_root,
    lower_squared,
    upper_squared,
    whole_weights,
)
from separability.solver.prove.proofs import Plane, hull_points
from separability.solver.prove.separator import LowRows, exact_scores, low_rows, with_precise_scores
from separability.solver.prove.wolfe import Wolfe, with_both_classes
from separability.solver.residual_basis import has_cancellation
from separability.solver.sparse_search import give_up_unless_small, is_large_sparse
from separability.solver.thin_margin import thin_margin
from separability.solver.verdicts import OUT_OF_MEMORY, Bracket, Separable
from separability.support.budget import Budget, LimitReached

DIGITS = 11
"""The significant digits of the bounds."""
TARGET_WIDTH = Fraction(7, 10**10)
"""The relative width at which the search stops. After rounding outwards it is still below 1e-9."""
ROUGH = 0.1
"""The relative precision of the bounds from a guess that a later one will probably replace."""
MAX_SCORE_ERROR = ROUGH / 4
"""A score with a larger relative error is too vague even for a rough bound on the margin."""
MAX_LEVEL_ERROR = 4.0
"""The same limit for a score that only sets the level below which rows are examined."""
TIE = 5e-11
"""A row whose score is within this of the pool's least score is not worth another pass."""
MAX_REPEATS = 10
"""A pass looks for a batch of distinct rows among this many batches of the lowest."""
UNLIKE_PASSES = 5
"""Only this many passes add just one of the rows that are alike, since an outlier can make all seem
alike.
"""
MIN_SIFTED_ENTRIES = 20_000
"""In a smaller pool, repeated rows cost less than looking for them does."""
MAX_TERM = 30.0
"""At first, no term of the best plane is expected to exceed this many typical scores."""
WOLFE_ACCURACY = 10**12
"""Wolfe's method stops on a working set when its relative duality gap is 1 in this many."""


def _falls_short(square: Fraction, plane: Plane) -> bool:
    """Whether a squared margin is clearly below what the plane has if its least score is 1."""
    integers, denominator = plane.ratio
    return square * integers[:-1].dot(integers[:-1]) / denominator**2 < 1 - 3 * PRECISION


def _is_vague(low: LowRows, allowed: float = MAX_SCORE_ERROR) -> Flags:
    """The rows whose error bounds reach this multiple of their scores."""
    return ~(low.errors < allowed * np.abs(low.scores))


class _MarginSearch:
    """The best plane and hull points so far. `lower` and `upper` are their bounds, squared."""

    def __init__(
        self, points: Points, signs: Signs, plane: Plane, budget: Budget, width: Fraction
    ) -> None:
        self.points, self.signs, self.budget, self.width = points, signs, budget, width
        self.plane, self.lower = plane, Fraction(0)
        self.support = with_both_classes(np.empty(0, dtype=np.intp), signs)
        self.weights = whole_weights(np.ones(2), signs[self.support])
        self.upper = upper_squared(points, signs, self.support, self.weights, ROUGH)
        # The last proposed support is kept beside the best one. If the margin is thin, rounded
        # weights can give a poor bound even though their rows are the right ones.
        self.last_support, self.last_weights = self.support, self.weights

    @property
    def is_narrow(self) -> bool:
        return self.upper <= self.lower * (1 + self.width) ** 2

    def offer_hull_points(self, square: Fraction, support: Indices, weights: Integers) -> None:
        """Keep these hull points if `square`, their squared bound, is the best so far.

        The weights come from proposals, so this checks that they give a point in each hull.
        """
        is_balanced = not weights.dot(self.signs[support].astype(object))
        if square < self.upper and is_balanced and weights.min() >= 0:
            self.upper, self.support, self.weights = square, support, weights

    def offer_plane(
        self, plane: Plane, near: Indices, reach: float = 1.0, precision: float = PRECISION
    ) -> LowRows:
        """Measure a plane, and keep it if its bound is the best so far.

        `near[0]` is a row that should be close to the plane. Returns the rows whose score may be
        below `reach` times that row's score.
        """
        points, signs, budget = self.points, self.signs, self.budget
        level = reach * self._score_ceiling(plane, near[:1], MAX_LEVEL_ERROR)
        low = low_rows(points, signs, plane, level, budget)
        low = with_precise_scores(points, signs, plane, low, _is_vague(low), budget)
        self._keep_plane(lower_squared(points, signs, plane, low, budget, precision), plane)
        return low

    def _keep_plane(self, square: Fraction, plane: Plane) -> None:
        if square > self.lower:
            self.lower, self.plane = square, plane

    def _score_ceiling(self, plane: Plane, row: Indices, allowed: float) -> float:
        """A positive number that the true score of this one row does not exceed.

        The score is computed again, more precisely, unless its relative error is below `allowed`.
        """
        points, signs, budget = self.points, self.signs, self.budget
        own = low_rows(points.take(row), signs[row], plane, np.inf, budget)
        is_vague = _is_vague(own, allowed)
        own = with_precise_scores(points.take(row), signs[row], plane, own, is_vague, budget)
        score = own.scores[0] + own.errors[0]
        if _is_vague(own, allowed)[0]:
            _, numerators, denominator = next(exact_scores(points, signs, plane, row, budget))
            score = nearest_float(numerators[0], denominator)
        return float(np.nextafter(max(score, 0.0), np.inf))

    def offer_guess(
        self,
        guess: MarginGuess,
        rows: Indices,
        reach: float,
        precision: float = PRECISION,
        plane: Plane | None = None,
    ) -> LowRows | None:
        """Offer the hull points and the plane of a guess that was made on these rows.

        `plane` is the guess's plane, if that is known to more digits than doubles have.
        Returns what `offer_plane` does, or None if the guess has no weight in one of the classes.
        """
        used = guess.weights > 0
        support = rows[guess.support[used]]
        if len(np.unique(self.signs[support])) < 2:
            return None
        self.last_support = support
        self.last_weights = weights = whole_weights(guess.weights[used], self.signs[support])
        square = upper_squared(self.points, self.signs, support, weights, precision)
        self.offer_hull_points(square, support, weights)
        plane = plane or Plane.from_floats(guess.coefficients)
        return self.offer_plane(plane, support[[np.argmax(weights)]], reach, precision)

    def search_from(self, support: Indices) -> None:
        """Run Wolfe's method in floats on all rows, from a support that is nearly right."""
        points, signs = self.points, self.signs
        guess = improve_support(dense(points.floats(slice(None))), signs, support, self.budget)
        if guess is not None and np.isfinite(guess.coefficients).all():
            self.offer_guess(guess, np.arange(len(signs)), 1.0, ROUGH)

    def search_in_floats(self) -> None:
        """Solve a pool of rows in floats, add the rows that lie nearer than its support, and
        repeat.
        """
        points, signs, budget = self.points, self.signs, self.budget
        batch = max(1000, 8 * points.shape[1])
        pool, plane = sample_rows(signs, batch), self.plane
        start = plane.coefficients
        scores = signs[pool] * (floats_of(points, pool) @ start[:-1] + start[-1])
        # A small problem is solved whole, so it needs no pass to choose its rows.
        is_whole = len(pool) == len(signs) and math.prod(points.shape) <= MIN_SIFTED_ENTRIES
        low = None if is_whole else self._first_pass(pool[np.argsort(scores)], batch)
        if is_large_sparse(points):
            self._search_sparse_rows()
            plane = self.plane
        elif min(points.shape) >= MIN_RESIDUAL_COLUMNS and has_cancellation(points, self.plane):
            self._search_residual_basis(pool, scores)
        if self.is_narrow:
            return
        if low is not None:
            pool = self._larger_pool(unlike_rows(points, pool, scores), low, batch, 0)
        max_term, is_forced = MAX_TERM, False
        for passes in range(1, MAX_PASSES):
            budget.check(f"narrowing the margin on {len(pool):,} rows")
            axes = MarginAxes(points, signs, pool, self.plane, max_term, is_forced, budget)
            support = np.searchsorted(pool, self.last_support)
            start = axes.coefficients(plane)
            guess = nearest_points(axes.values, signs[pool], start, support, budget, axes.is_shrunk)
            guessed = guess and axes.plane(guess.coefficients)
            if guess and guessed and (found := self.offer_guess(guess, pool, 1.5, ROUGH, guessed)):
                if self.is_narrow:
                    return
                plane, least = guessed, found.scores[np.isin(found.rows, pool)].min(initial=1)
                if len(missed := found.rows[found.scores < least - TIE]):
                    pool = self._larger_pool(pool, found, batch, passes)
                if np.isin(missed, pool).any():
                    continue
                if not axes.is_faithful(guess.coefficients):
                    # The shrunk columns cost too much, so the next pass shrinks them less.
                    max_term *= MAX_TERM
                    continue
                self._finish(plane, axes)
            if self.is_narrow or axes.is_shrunk or is_forced or not axes.can_shrink:
                return
            is_forced = True  # The large columns seemed harmless, but floats have failed.

    def _first_pass(self, sample: Indices, batch: int) -> LowRows:
        """Measure the verdict's plane, and find about one batch of the rows nearest to it.

        `sample` is in order of the scores under that plane.
        """
        size, count = len(sample), len(self.signs)
        rank = min(size * batch // count, size - 1) if size < count else 0
        return self.offer_plane(self.plane, sample[rank:], precision=ROUGH)

    def _larger_pool(self, pool: Indices, low: LowRows, batch: int, passes: int) -> Indices:
        """The pool and a batch of the lowest rows, without rows that repeat others."""
        fresh = np.flatnonzero(~np.isin(low.rows, pool))
        fresh = fresh[lowest(low.scores[fresh], MAX_REPEATS * batch)]
        fresh = fresh[np.argsort(low.scores[fresh])]
        known, added = np.append(self.last_support, pool), low.rows[fresh]
        if passes < UNLIKE_PASSES:
            added = unlike_rows(self.points, added, low.scores[fresh])
        rows = np.append(known, added)
        if len(fresh) <= batch and len(rows) * self.points.shape[1] < MIN_SIFTED_ENTRIES:
            return merge_rows(rows)
        places = distinct_rows(self.points, rows)
        places = places[: np.count_nonzero(places < len(known)) + batch]
        # Rows of different classes can have equal doubles, so the support is always kept whole.
        return merge_rows(rows[places], self.last_support)

    def _finish(self, plane: Plane, axes: MarginAxes) -> None:
        """Measure the last guess precisely, and refine it if rounding has left its bounds wide."""
        support, weights, budget = self.last_support, self.last_weights, self.budget
        level = self._score_ceiling(plane, support[[np.argmax(weights)]], MAX_SCORE_ERROR)
        # The row that is nearest to the plane is among these, so their bound holds for all rows.
        rows = merge_rows(support, low_rows(self.points, self.signs, plane, level, budget).rows)
        points, signs = self.points.precise(rows), self.signs[rows]
        places = np.searchsorted(rows, support)
        low = low_rows(points, signs, plane, level, budget)
        self._keep_plane(lower_squared(points, signs, plane, low, budget), plane)
        self.offer_hull_points(upper_squared(points, signs, places, weights), support, weights)
        if not self.is_narrow and _falls_short(self.lower, plane):
            plane = refined_plane(self.points, self.signs, axes, support, plane, budget)
            self.offer_plane(plane, support)
        steps = refined_weights(self.points, self.signs, axes, support, weights)
        while not self.is_narrow and (step := next(steps, None)):
            support, weights = step
            square = upper_squared(points, signs, np.searchsorted(rows, support), weights)
            self.offer_hull_points(square, support, weights)
            budget.check("refining the margin")

    def _search_sparse_rows(self) -> None:
        """Narrow the bounds on large sparse data, without making it dense."""
        everything = np.arange(len(self.signs))
        for guess in approach_margin(self.points.floats(slice(None)), self.signs, self.budget):
            self.offer_guess(guess, everything, reach=1.0)
            if self.is_narrow:
                return
            self.budget.check("narrowing the margin on sparse data")
        give_up_unless_small(self.points, "stopped narrowing the margin")

    def _search_residual_basis(self, pool: Indices, scores: Floats) -> None:
        """Narrow a margin that exists only because collinear columns were rounded."""
        self.budget.check("narrowing a margin that rests on rounding")
        values = dense(floats_of(self.points, pool))
        if len(far_columns(values, self.plane.coefficients[:-1], scores)):
            return  # These terms cancel against the offset, which `MarginAxes` allows for.
        if found := thin_margin(self.points, self.signs, pool, scores, self.budget):
            plane, support, weights = found
            square = upper_squared(self.points, self.signs, support, weights)
            self.offer_hull_points(square, support, weights)
            self.offer_plane(plane, support)
            self.last_support = support

    def search_in_high_precision(self) -> None:
        """Run Wolfe's method on a working set of exact rows, add nearer rows, and repeat."""
        points, signs, budget = self.points, self.signs, self.budget
        if self.is_narrow:
            return
        support = self.last_support
        working, batch = working_rows(points, signs, support)
        low = self.offer_plane(self.plane, support, reach=1.5)
        working = merge_rows(working, low.rows[lowest(low.scores, batch)])
        while not self.is_narrow:
            columns = points.varying_columns(working)
            rows, common = points.exact(working, columns).common()
            search = Wolfe(
                rows, signs[working], self._improved_support(working, columns, support), budget
            )
            for step in (s for precision in search.precisions() for s in search.steps(precision)):
                budget.check("narrowing the margin in high precision")
                length = step.length_squared
                if (length - (step.floor - step.ceiling) * step.total) * WOLFE_ACCURACY <= length:
                    break
            support = working[step.support]
            square = Fraction(length, (2 * common * step.total) ** 2)
            self.offer_hull_points(square, support, step.weights)
            integers = np.zeros(points.shape[1] + 1, dtype=object)
            integers[np.append(columns, -1)] = step.plane(common)
            plane = Plane.from_integers(integers)
            low = self.offer_plane(plane, support)
            if not self.is_narrow:
                working = merge_rows(working, self._nearest(plane, low, working, batch))

    def _improved_support(self, working: Indices, columns: Indices, support: Indices) -> Indices:
        """Improve the support in floats, where a pivot is far cheaper than in high precision.

        Returns positions in `working`.
        """
        points, signs, budget = self.points, self.signs[working], self.budget
        batches = exact_scores(points, self.signs, self.plane, working, budget)
        scores = [nearest_float(top, bottom) for _, tops, bottom in batches for top in tops]
        values, normal = dense(points.floats(working)[:, columns]), self.plane.coefficients[columns]
        start = np.searchsorted(working, support)
        return nearest_support(values, signs, normal, signs * np.array(scores), start, budget)

    def _nearest(self, plane: Plane, low: LowRows, known: Indices, count: int) -> Indices:
        """Of the low rows that are not in `known`, the `count` with the lowest exact scores."""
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
    width: Fraction = TARGET_WIDTH,
    support: Indices | None = None,
) -> Bracket:
    """Bracket the maximum margin of two separable classes, to this relative `width`.

    `support` is a guess at the rows that are nearest to the best plane. It changes only the time.
    """
    budget = budget or Budget()
    if points.irrational:
        bracket = partial(bracket_margin, signs=signs, verdict=verdict, budget=budget)
        return bracket_irrational(points, signs, verdict, bracket, budget)
    limit = None
    with ieee_arithmetic():
        search = _MarginSearch(points, signs, verdict.plane, budget, width)
        try:
            if support is not None:
                search.search_from(support)
            if not search.is_narrow:
                search.search_in_floats()
            search.search_in_high_precision()
        except LimitReached as reached:
            limit = None if search.is_narrow else str(reached)
        except MemoryError:
            limit = OUT_OF_MEMORY
    return Bracket(
        decimal_root(search.lower, DIGITS, upward=False),
        decimal_root(search.upper, DIGITS, upward=True),
        search.plane.exact,
        hull_points(search.support, search.weights),
        limit,
    )
