"""The search for a verdict on large sparse data, which is never made dense as a whole.

L-BFGS minimises the squared hinge loss, and either finds a separator or stalls. After a stall, an
overlap is sought on a *core*: a subset of the rows that uses few columns. The proof of an overlap
costs the cube of its number of columns, so the smallest cores are tried first.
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
from separability.solver.overlaps import MAX_SPARSE_PROOF_COLUMNS, prove_multipliers
from separability.solver.propose.balancing import NEGLIGIBLE_SLACK, nested_cores
from separability.solver.propose.lbfgs import LBFGS, SparseRows
from separability.solver.propose.proposal import Peeling
from separability.solver.prove.proofs import Plane, ProvedOverlap, exact_overlap
from separability.solver.prove.separator import separates
from separability.solver.reductions import RowSubset
from separability.solver.verdicts import Inseparable, Separable, Verdict
from separability.support.budget import Budget, LimitReached

DENSE_COLUMNS = 300
DENSE_ENTRIES = 200_000
"""Up to this many columns, or this many entries, the dense search is at least as fast."""
FEW_ROWS = 600
"""If at most this many rows have slack, the dense search decides them, however many columns they
use.
"""
MAX_FALLBACK_COLUMNS = 4000
MAX_FALLBACK_ENTRIES = 60_000_000
"""Up to this many columns, or this many entries, a slow dense search follows a failed sparse one.
"""
MIN_ROUND_STEPS = 8
MAX_STALLED_STEPS = 10_000
"""After this many steps a stalled fit ends. On ill-conditioned rows it could creep on for ever."""
MAX_CORE_STEPS = 300
CORES_TRIED = (0, 1, 3, 7)
"""The cores on which a proof is tried, counted from the smallest on which the loss stalls."""


def is_large_sparse(points: Points) -> bool:
    """Whether the points are sparse, and large enough for the sparse search to be faster."""
    count, columns = points.shape
    return points.sparse and columns > DENSE_COLUMNS and count * columns > DENSE_ENTRIES


def give_up_unless_small(points: Points, reason: str) -> None:
    """After a failed sparse search, raise `LimitReached` if a dense one would be too large."""
    count, columns = points.shape
    if columns > MAX_FALLBACK_COLUMNS and count * columns > MAX_FALLBACK_ENTRIES:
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
    """L-BFGS, run in rounds that grow longer.

    `count` is the number of steps so far, and `progress` the fraction of the loss that the last
    round removed.
    """

    def __init__(self, values: Matrix, signs: Signs, intercept: bool, budget: Budget) -> None:
        self._descent = LBFGS(SparseRows(values, signs, intercept), np.zeros(values.shape[1] + 1))
        self._steps = self._descent.steps(budget)
        self.count, self.progress = 0, 1.0

    @property
    def plane(self) -> Floats:
        return self._descent.direction

    @property
    def slacks(self) -> Floats:
        return self._descent.slacks

    def advance(self) -> _State:
        """Run one round, and say how it ended."""
        descent, end = self._descent, self.count + max(self.count // 2, MIN_ROUND_STEPS)
        before = descent.loss
        for count in self._steps:
            self.count = count
            if descent.slacks.max() < 0.99:
                return _State.SEPARATES
            if self.count == end:
                self.progress = 1 - descent.loss / before
                if not self.progress > (1e-9 if count < MAX_STALLED_STEPS else 0.01):
                    break
                return _State.STALLED if self.progress < 0.01 else _State.FALLING
        return _State.ENDED


class _SparseSearch:
    """One sparse search.

    If the last row is the origin that `ThroughOrigin` added, the fit leaves that row out and has no
    intercept. `_origin` then holds the row's number, which every overlap must include, and is empty
    otherwise.
    """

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
        self._fallback_rows = np.arange(0)

    def run(self) -> Separable | Inseparable | None:
        signs = self._signs[: self._values.shape[0]]
        fit = _Fit(self._values, signs, self._intercept, self._budget)
        if verdict := self._descend(fit):
            return verdict
        # The sparse proof fails on columns that are collinear up to rounding. The dense search can
        # handle those, so give it a core that seemed to overlap.
        small = 0 < len(self._points.varying_columns(self._fallback_rows)) <= MAX_FALLBACK_COLUMNS
        if small and (verdict := self._decide_densely(self._fallback_rows)):
            return verdict
        give_up_unless_small(
            self._points,
            f"found no separator, and no overlap on up to {MAX_SPARSE_PROOF_COLUMNS:,} of them",
        )
        return None

    def _descend(self, fit: _Fit) -> Separable | Inseparable | None:
        """Fit until the rows are separated, and look for an overlap whenever progress is slow."""
        next_attempt, rows_compared = 0, False
        while (state := fit.advance()) is not _State.SEPARATES:
            wrong = np.count_nonzero(fit.slacks >= 1)
            self._budget.check(f"{wrong:,} rows are still on the wrong side")
            if not rows_compared and (fit.progress < 0.5 or state is _State.ENDED):
                rows_compared = True
                if verdict := self._identical_rows(fit.plane):
                    return verdict
            if state is _State.ENDED:
                return self._overlap(fit.slacks)
            if fit.progress < 0.1 and fit.count >= next_attempt:
                next_attempt = 3 * fit.count
                if verdict := self._overlap(fit.slacks):
                    return verdict
        coefficients = fit.plane.copy()
        if not self._intercept:
            # Put the plane halfway between the origin and the row with the lowest score.
            coefficients[-1] = (fit.slacks.max() - 1) / 2
        plane, is_finite = Plane.from_floats(coefficients), np.isfinite(coefficients).all()
        proved = is_finite and separates(self._points, self._signs, plane, self._budget)
        return Separable(plane) if proved else None

    def _identical_rows(self, plane: Floats) -> Inseparable | None:
        """An overlap of two equal rows with different signs. Only rows with equal scores are
        compared.
        """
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
        """Try to prove an overlap on the smallest cores where the loss stalls, and then on all
        rows.
        """
        cores = nested_cores(self._values, slacks)[::-1]
        fitted = cache(lambda k: self._stalled_slacks(cores[k]))
        # The cores are nested, so bisection finds the smallest that does not seem separable.
        first = bisect_left(range(len(cores)), True, key=lambda k: fitted(k) is not None)
        tried = [first + later for later in CORES_TRIED if first + later < len(cores)]
        for k in tried:
            if (core_slacks := fitted(k)) is not None and (
                verdict := self._prove(cores[k], core_slacks)
            ):
                return verdict
        if tried:
            # The smallest core may only just stall, so prefer the next one.
            self._fallback_rows = cores[tried[1] if len(tried) > 1 else tried[0]]
        return self._prove(np.arange(len(slacks)), slacks)

    def _stalled_slacks(self, rows: Indices) -> Floats | None:
        """Fit these rows alone. Returns their slacks if the loss stalls, and None otherwise."""
        values = self._values[rows]
        values = values[:, np.flatnonzero(np.bincount(values.indices))]
        fit = _Fit(values, self._signs[rows], self._intercept, self._budget)
        while (state := fit.advance()) in (_State.FALLING, _State.STALLED):
            if fit.progress < 1e-5 or fit.count > MAX_CORE_STEPS:
                break
        return fit.slacks if state in (_State.STALLED, _State.ENDED) else None

    def _prove(self, rows: Indices, slacks: Floats) -> Inseparable | None:
        """Try to prove an overlap among these rows, by the dense or the sparse method as suits
        their size.
        """
        heavy = np.flatnonzero(slacks > NEGLIGIBLE_SLACK * slacks.max())
        heavy = heavy[Peeling(self._values[rows[heavy]], self._signs[rows[heavy]]).rest]
        if not len(heavy) or not np.isfinite(slacks).all():
            return None
        if len(self._points.varying_columns(rows)) <= DENSE_COLUMNS:
            return self._decide_densely(rows)
        rows, slacks = rows[heavy], slacks[heavy]
        count, columns = len(rows), len(self._points.varying_columns(rows))
        if count > FEW_ROWS and columns > DENSE_COLUMNS and count > columns / 2:
            return self._prove_multipliers(rows, slacks)
        return self._decide_densely(rows) if count * columns < MAX_FALLBACK_ENTRIES else None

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
        """Try to prove an overlap among these rows without making them dense."""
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
    """Turn multipliers that sum to 1 over all rows into weights that sum to 1 in each class."""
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
