"""Verdicts on sparse data, which is not made dense.

A descent either separates or stalls. An overlap is then sought on as few columns as will hold one.
"""

from bisect import bisect_left
from collections.abc import Callable
from enum import Enum
from fractions import Fraction
from functools import cache, partial

import numpy as np

from separability.evidence.geometry import HullPoints
from separability.points import Floats, Indices, Matrix, Points, Signs, SubsetPoints
from separability.points.rows import identical_groups
from separability.points.transforms import Signed, centred, with_ones
from separability.solver.overlaps import MOST_COLUMNS, prove_multipliers
from separability.solver.propose.balancing import NEGLIGIBLE, nested_cores
from separability.solver.propose.lbfgs import Descent, SparseRows
from separability.solver.propose.proposal import Peeling
from separability.solver.prove.proofs import Plane, ProvedOverlap, exact_overlap
from separability.solver.prove.separator import separates
from separability.solver.reductions import RowSubset
from separability.solver.verdicts import Inseparable, Separable, Verdict
from separability.support.budget import Budget, LimitReached

DENSE_COLUMNS = 300
DENSE_ENTRIES = 200_000
"""Up to this many columns, or entries, a dense search is at least as fast."""
FEW_ROWS = 600
"""Up to this many rows that carry the loss are decided densely, whatever their columns."""
LAST_RESORT_COLUMNS = 4000
LAST_RESORT_ENTRIES = 60_000_000
"""Up to this many columns, or entries, a slow dense search is better than no answer."""
FIRST_STEPS = 8
CORE_STEPS = 300
CORES_TRIED = (0, 1, 3, 7)


def is_large_sparse(points: Points) -> bool:
    count, columns = points.shape
    return points.sparse and columns > DENSE_COLUMNS and count * columns > DENSE_ENTRIES


def give_up_unless_small(points: Points, reason: str) -> None:
    """After a sparse search that failed: raise `LimitReached` if a dense one cannot follow."""
    count, columns = points.shape
    if columns > LAST_RESORT_COLUMNS and count * columns > LAST_RESORT_ENTRIES:
        raise LimitReached(
            f"the search for {columns:,} coefficients {reason}; to go on, merge rare levels or "
            "words, or keep fewer columns or classes"
        )


class _State(Enum):
    SEPARATES = "every row seems to be on its side"
    FALLING = "the loss still falls"
    STALLED = "the loss has all but stopped falling"
    ENDED = "floats can do no better"


class _Fit:
    """A descent in rounds, each longer than the last."""

    def __init__(self, values: Matrix, signs: Signs, intercept: bool, budget: Budget) -> None:
        self._descent = Descent(SparseRows(values, signs, intercept), np.zeros(values.shape[1] + 1))
        self._steps = self._descent.steps(budget)
        self.count, self.shed = 0, 1.0

    @property
    def plane(self) -> Floats:
        return self._descent.direction

    @property
    def slacks(self) -> Floats:
        return self._descent.slacks

    def advance(self) -> _State:
        descent, end = self._descent, self.count + max(self.count // 2, FIRST_STEPS)
        before = descent.loss
        for count in self._steps:
            self.count = count
            if descent.slacks.max() < 0.99:
                return _State.SEPARATES
            if self.count == end:
                self.shed = 1 - descent.loss / before
                if not self.shed > 1e-9:
                    break
                return _State.STALLED if self.shed < 0.01 else _State.FALLING
        return _State.ENDED


class _SparseSearch:
    """Against a lone row at the origin, the others are separated by a plane through it."""

    def __init__(
        self,
        points: Points,
        signs: Signs,
        densely: Callable[[Points, Signs], Verdict],
        budget: Budget,
        last_row_is_origin: bool,
    ) -> None:
        self._points, self._signs, self._densely, self._budget = points, signs, densely, budget
        values = points.floats(slice(None))
        self._intercept = not last_row_is_origin
        self._values = values[:-1] if last_row_is_origin else values
        self._origin = np.arange(self._values.shape[0], len(signs))
        self._suspects = np.arange(0)

    def run(self) -> Separable | Inseparable | None:
        signs = self._signs[: self._values.shape[0]]
        fit = _Fit(self._values, signs, self._intercept, self._budget)
        if verdict := self._descend(fit):
            return verdict
        # Columns that are dependent but for rounding are beyond the sparse proof.
        small = 0 < len(self._points.varying_columns(self._suspects)) <= LAST_RESORT_COLUMNS
        if small and (verdict := self._decide_densely(self._suspects)):
            return verdict
        give_up_unless_small(
            self._points,
            f"found no separator, and no overlap on up to {MOST_COLUMNS:,} of them",
        )
        return None

    def _descend(self, fit: _Fit) -> Separable | Inseparable | None:
        next_look, compared = 0, False
        while (state := fit.advance()) is not _State.SEPARATES:
            wrong = np.count_nonzero(fit.slacks >= 1)
            self._budget.check(f"{wrong:,} rows are still on the wrong side")
            if not compared and (fit.shed < 0.5 or state is _State.ENDED):
                compared = True
                if verdict := self._identical_rows(fit.plane):
                    return verdict
            if state is _State.ENDED:
                return self._overlap(fit.slacks)
            if fit.shed < 0.1 and fit.count >= next_look:
                next_look = 3 * fit.count
                if verdict := self._overlap(fit.slacks):
                    return verdict
        coefficients = fit.plane.copy()
        if not self._intercept:
            coefficients[-1] = (fit.slacks.max() - 1) / 2
        plane, sound = Plane.from_floats(coefficients), np.isfinite(coefficients).all()
        proved = sound and separates(self._points, self._signs, plane, self._budget)
        return Separable(plane) if proved else None

    def _identical_rows(self, plane: Floats) -> Inseparable | None:
        """Two equal rows with different signs, sought among those with equal scores."""
        scores = self._values @ plane[:-1]
        signs = self._signs[: len(scores)]
        rows = np.flatnonzero(np.isin(scores, np.intersect1d(scores[signs > 0], scores[signs < 0])))
        if not len(rows):
            return None
        for group in identical_groups(SubsetPoints(self._points, rows), signs[rows], self._budget):
            ends = rows[group][[signs[rows[group]].argmin(), signs[rows[group]].argmax()]]
            return Inseparable(exact_overlap(ends, np.ones(2, dtype=object)))
        return None

    def _overlap(self, slacks: Floats) -> Inseparable | None:
        """Try the smallest cores on which the loss stalls, and then all rows that carry loss."""
        cores = nested_cores(self._values, slacks)[::-1]
        fitted = cache(lambda k: self._stalled_slacks(cores[k]))
        first = bisect_left(range(len(cores)), True, key=lambda k: fitted(k) is not None)
        tried = [first + later for later in CORES_TRIED if first + later < len(cores)]
        for k in tried:
            if (own := fitted(k)) is not None and (verdict := self._prove(cores[k], own)):
                return verdict
        self._suspects = cores[tried[min(1, len(tried) - 1)]] if tried else self._suspects
        return self._prove(np.arange(len(slacks)), slacks)

    def _stalled_slacks(self, rows: Indices) -> Floats | None:
        values = self._values[rows]
        values = values[:, np.flatnonzero(np.bincount(values.indices))]
        fit = _Fit(values, self._signs[rows], self._intercept, self._budget)
        while (state := fit.advance()) in (_State.FALLING, _State.STALLED):
            if fit.shed < 1e-5 or fit.count > CORE_STEPS:
                break
        return fit.slacks if state in (_State.STALLED, _State.ENDED) else None

    def _prove(self, rows: Indices, slacks: Floats) -> Inseparable | None:
        """An overlap among these rows, which the slacks nearly balance."""
        heavy = np.flatnonzero(slacks > NEGLIGIBLE * slacks.max())
        heavy = heavy[Peeling(self._values[rows[heavy]], self._signs[rows[heavy]]).rest]
        if not len(heavy) or not np.isfinite(slacks).all():
            return None
        if len(self._points.varying_columns(rows)) <= DENSE_COLUMNS:
            return self._decide_densely(rows)
        rows, slacks = rows[heavy], slacks[heavy]
        count, columns = len(rows), len(self._points.varying_columns(rows))
        if count > FEW_ROWS and columns > DENSE_COLUMNS and count > columns / 2:
            return self._prove_multipliers(rows, slacks)
        return self._decide_densely(rows) if count * columns < LAST_RESORT_ENTRIES else None

    def _decide_densely(self, rows: Indices) -> Inseparable | None:
        """An overlap among these rows, found by the dense search on the columns that they use."""
        rows = np.append(rows, self._origin)
        columns = self._points.varying_columns(rows)
        subset = RowSubset(self._points, self._signs, rows, columns)
        if not np.ptp(subset.signs):
            return None
        verdict = self._densely(subset.points, subset.signs)
        return subset.invert(verdict) if isinstance(verdict, Inseparable) else None

    def _prove_multipliers(self, rows: Indices, slacks: Floats) -> Inseparable | None:
        points = self._points.snapshot(rows)
        signed = Signed(
            with_ones(centred(points)) if self._intercept else points, self._signs[rows]
        )
        if (found := prove_multipliers(signed, slacks, self._budget)) is None:
            return None
        subset = RowSubset(self._points, self._signs, rows)
        multipliers = subset.invert(Inseparable(found)).proof
        weights = partial(_hull_points, multipliers, self._origin.tolist())
        return Inseparable(ProvedOverlap(np.append(multipliers.rows, self._origin), weights))


def _hull_points(balance: ProvedOverlap, origin: list[int], budget: Budget) -> HullPoints:
    """From weights that sum to 1 in all, to weights that do in each class."""
    found = balance.weights(budget)
    if origin:
        return HullPoints((*found.rows, *origin), (*found.weights, Fraction(1)))
    return HullPoints(found.rows, tuple(2 * weight for weight in found.weights))


def decide_sparse(
    points: Points,
    signs: Signs,
    densely: Callable[[Points, Signs], Verdict],
    budget: Budget,
    last_row_is_origin: bool,
) -> Separable | Inseparable | None:
    """A proved verdict on large sparse data, or None if the dense search should take over.

    `densely` decides small parts of the data. `last_row_is_origin` is as in `decide`.
    """
    return _SparseSearch(points, signs, densely, budget, last_row_is_origin).run()
