"""One linear classifier for several classes, by Kesler's construction.

Each class has an affine score, and each row's own class must score highest. That gives one
constraint for each row and each rival class. The *lead* of a constraint is the own score minus the
rival's. Kesler's construction writes each lead as the product of a signed row with the coefficients
of all scores, so that the question becomes one about a single hyperplane.

There are too many constraints to build, so `JointSearch` fits the scores on a pool of them. Each
pass over the data either proves that every lead is positive, or adds the worst constraints.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
from scipy import sparse

from separability.families import Family
from separability.families.two_class import TwoClass
from separability.points import ExactRows, Floats, Indices, Matrix, Points, SubsetPoints
from separability.points.base import View
from separability.points.rows import lowest, merge_rows, spread_sample
from separability.points.transforms import centred, with_ones
from separability.solver import Inseparable, Separable, Verdict
from separability.solver.overlaps import MAX_SPARSE_PROOF_COLUMNS, prove_multipliers
from separability.solver.propose.lbfgs import LBFGS, KeslerProducts, Whitening, nearest_mean
from separability.solver.prove.proofs import Plane, ProvedOverlap
from separability.solver.prove.separator import least_leads
from separability.support.budget import Budget

SPARSE_COLUMNS = 400
"""From this many columns on, Kesler's rows are stored as a sparse matrix."""


class KeslerRows(View):
    """A signed row for each of `constraints`, with a block of columns for each class.

    Constraint number `i * classes + k` says that data row i scores higher for its own class than
    for class k. Its signed row holds x in the block of the own class and -x in the block of class
    k, where x ends in a 1 if there is an intercept. Only differences of scores matter, so the last
    class's score is fixed at 0 and has no block.
    """

    def __init__(
        self,
        points: Points,
        codes: Indices,
        classes: int,
        constraints: Indices,
        intercept: bool = True,
    ) -> None:
        self.base = with_ones(points) if intercept else points
        self.codes, self.classes, self.constraints = codes, classes, constraints
        self.width = self.base.shape[1]
        self.shape = (len(constraints), (classes - 1) * self.width)
        self.sparse = points.sparse or (classes > 3 and self.shape[1] >= SPARSE_COLUMNS)
        self.relative_error = points.relative_error
        self._errors = self.base.error_by_column()
        self.absolute_error = np.tile(self._errors, classes - 1)

    def floats(self, rows: slice | Indices) -> Matrix:
        sources, rivals = np.divmod(self.constraints[rows], self.classes)
        values, count = self.base.floats(sources), len(sources)
        if not self.sparse:
            result = np.zeros((count, self.classes, self.width))
            result[np.arange(count), self.codes[sources]] = values
            result[np.arange(count), rivals] = -values
            return result[:, :-1].reshape(count, self.shape[1])
        if not self.base.sparse:
            # Store a zero that has an error bound, because the exact number may not be zero.
            stored = (values != 0) | (self._errors != 0)
            starts = np.append(0, np.cumsum(stored.sum(axis=1)))
            values = sparse.csr_array((values[stored], stored.nonzero()[1], starts), values.shape)
        # Each data row is copied twice: into the earlier of its two blocks, then into the later.
        blocks = np.sort(np.column_stack([self.codes[sources], rivals]), axis=1).ravel()
        kept = np.flatnonzero(blocks < self.classes - 1)
        copies, blocks = values[kept // 2], blocks[kept]
        lengths = np.diff(copies.indptr)
        data = copies.data * np.repeat(np.where(blocks == rivals[kept // 2], -1.0, 1.0), lengths)
        columns = copies.indices + np.repeat(blocks * self.width, lengths)
        starts = copies.indptr[np.searchsorted(kept, 2 * np.arange(count + 1))]
        return sparse.csr_array((data, columns, starts), (count, self.shape[1]))

    def exact(self, rows: Indices, columns: Indices | None = None) -> ExactRows:
        sources, rivals = np.divmod(self.constraints[rows], self.classes)
        blocks, features = np.divmod(
            np.arange(self.shape[1]) if columns is None else columns, self.width
        )
        distinct, places = np.unique(features, return_inverse=True)
        part = self.base.exact(sources, distinct).select(places)
        numerators = np.where(self.codes[sources, None] == blocks, part.numerators, 0)
        against = rivals[:, None] == blocks
        numerators[against] = -part.numerators[against]
        return ExactRows(numerators, part.denominators)

    def invert(self, overlap: ProvedOverlap) -> Inseparable:
        """Turn multipliers on these rows into a verdict whose rows are constraint numbers."""
        return Inseparable(overlap.renumbered(self.constraints))


@dataclass(eq=False)
class SeveralClasses(Family):
    """The question whether scores exist that meet these ascending `constraints` of `KeslerRows`."""

    points: Points
    codes: Indices
    classes: int
    constraints: Indices
    intercept: bool = True

    @cached_property
    def signed(self) -> KeslerRows:
        return KeslerRows(self.points, self.codes, self.classes, self.constraints, self.intercept)

    def decide(self, engine: str, budget: Budget) -> Verdict:
        """The verdict, in the form that `JointSearch.settle` describes."""
        signs, width = np.ones(len(self.constraints), np.int8), self.signed.width
        verdict = TwoClass(self.signed, signs, intercept=False).decide(engine, budget)
        if isinstance(verdict, Inseparable):
            return self.signed.invert(verdict.proof)
        if not isinstance(verdict, Separable):
            return verdict
        scores = np.zeros((self.classes, self.points.shape[1] + 1), dtype=object)
        scores[:-1, :width] = verdict.plane.ratio[0][:-1].reshape(-1, width)
        return Separable(Plane.from_integers(scores.ravel()))


RIVALS_PER_PASS = 2
"""A pass adds at most this many constraints of each row to the pool."""
FIRST_ROUND_STEPS = 8
"""The L-BFGS steps before the second pass. Each later round has a third more."""
MAX_BALANCING_STEPS = 1000
"""The most L-BFGS steps that are spent on slacks from which to prove a conflict."""
WATCHED_LEAD = 2.0
"""The fit aims at leads of 1. A constraint belongs in the pool while its lead is below this."""
SMALL_COLUMNS = 400
"""With up to this many coefficients in all, the dense solver is faster than a long L-BFGS run."""
CLEAR_CONFLICT_LOSS = 0.6
"""Classes conflict clearly if their loss stalls before it falls to this fraction of its peak."""


class _ClassSubset:
    """The joint problem restricted to the rows of the `kept` classes, which are renumbered."""

    def __init__(self, points: Points, codes: Indices, classes: int, kept: Indices) -> None:
        rows = np.flatnonzero(np.isin(codes, kept))
        self.points, self.codes = SubsetPoints(points, rows), np.searchsorted(kept, codes[rows])
        self._rows, self._classes, self._kept = rows, classes, kept

    def invert(self, verdict: Inseparable) -> Inseparable:
        """Turn a conflict among the kept classes into a conflict of the whole problem."""
        constraints = self._rows[:, None] * self._classes + self._kept
        return Inseparable(verdict.proof.renumbered(constraints.ravel()))


class JointSearch:
    """Searches for the classes' scores, or for a conflict: constraints that no scores can all meet.

    `codes` gives each row's class, counted from 0. `planes[k]` holds the normal and offset of class
    k's current score. On every row of class a, the score of a is proved to exceed the score of b by
    at least `leads[a, b]`.
    """

    def __init__(self, points: Points, codes: Indices, intercept: bool, budget: Budget) -> None:
        self._points, self._codes, self._intercept, self._budget = points, codes, intercept, budget
        self._classes = classes = int(codes.max()) + 1
        self._size = (classes - 1) * (points.shape[1] + 1)
        self._batch = max(2000, 4 * self._size)
        rows = spread_sample(np.arange(len(codes)), self._batch)
        rows = merge_rows(rows, np.unique(codes, return_index=True)[1])
        values = points.floats(rows)
        self._whitening = Whitening(values, intercept)
        self._pool, self._slacks = rows[:0], np.empty(0)
        self._steps, self._stalled = FIRST_ROUND_STEPS, False
        planes = nearest_mean(values, codes[rows], classes, self._whitening)
        self._measure(np.nan_to_num(planes, posinf=0, neginf=0), np.inf)

    @property
    def separates(self) -> bool:
        """Whether the current scores are proved to classify every row correctly."""
        return bool(self.leads.min() > 0)

    def _measure(self, planes: Floats, level: float) -> None:
        """Adopt these scores, and bound their leads in one pass over the data.

        The worst constraints outside the pool, with leads below `level`, become candidates for it.
        """
        classes, pool = self._classes, self._pool
        if not self._intercept:
            planes[:, -1] = 0  # An overflow can leave offsets in a proposal.
        least, numbers, found = np.full((classes, classes), np.inf), [], []
        for start, leads in least_leads(self._points, self._codes, planes, self._budget):
            codes, rows = self._codes[start : start + len(leads)], np.arange(len(leads))
            order = np.argsort(codes)
            for members in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1):
                row = least[codes[members[0]]]
                np.minimum(row, leads[members].min(axis=0), out=row)
            # Hide the constraints that are in the pool already.
            first, last = np.searchsorted(pool, [start * classes, start * classes + leads.size])
            leads.put(pool[first:last] - start * classes, np.inf)
            for _ in range(RIVALS_PER_PASS):
                rivals = leads.argmin(axis=1)
                low = np.flatnonzero(leads[rows, rivals] < level)
                numbers.append((start + low) * classes + rivals[low])
                found.append(leads[low, rivals[low]])
                leads[rows, rivals] = np.inf
        candidate_leads = np.concatenate(found)
        worst = lowest(candidate_leads, max(self._batch, len(pool)))
        self.planes, self.leads = planes, least
        self._candidates = np.concatenate(numbers)[worst]
        self._holds_outside_pool = not (candidate_leads <= 0).any()

    def descend(self, max_steps: float, min_loss_share: float = 0.0) -> None:
        """Improve the scores until they separate, the loss stalls, or a round would exceed
        `max_steps`. Stop too once the loss is below `min_loss_share` of its peak.
        """
        peak = 0.0
        while not (self.separates or self._stalled) and self._steps <= max_steps:
            self._budget.check(f"fitting scores for {self._classes:,} classes")
            self._pool = merge_rows(self._pool, self._candidates)
            descent = self._minimiser()
            halfway, self._stalled = np.inf, True
            for step in descent.steps(self._budget):
                if step == self._steps // 2:
                    halfway = descent.loss
                if step == self._steps or descent.slacks.max() < 0.5:
                    self._stalled = step == self._steps and descent.loss > 0.98 * halfway
                    break
            self._steps += self._steps // 3
            near = descent.slacks > 1 - WATCHED_LEAD
            self._pool, self._slacks = self._pool[near], descent.slacks[near]
            if not np.isfinite(descent.direction).all():
                self._stalled = True
                return
            self._measure(descent.direction.reshape(self.planes.shape), WATCHED_LEAD)
            peak = max(peak, descent.loss)
            if descent.loss < min_loss_share * peak:
                return

    def _minimiser(self) -> LBFGS:
        """L-BFGS on the pool's constraints, starting from the current scores."""
        sources, rivals = np.divmod(self._pool, self._classes)
        rows, places = np.unique(sources, return_inverse=True)
        values, codes = self._points.floats(rows), self._codes[rows]
        constraints = KeslerProducts(values, codes, places, rivals, self._classes, self._whitening)
        return LBFGS(constraints, self.planes.ravel())

    def settle(self, engine: str) -> Verdict:
        """The verdict on all constraints.

        A separator's coefficients are the normal and offset of each class in turn. The rows of an
        overlap are constraint numbers.
        """
        # Look among a few classes first. That is faster on large problems, and necessary for
        # irrational features, where enclosures cannot prove a conflict if the equations include
        # classes that take no part in it.
        if self._size > SMALL_COLUMNS or self._points.irrational:
            self.descend(np.inf)
            for kept in () if self.separates else self._confused_classes():
                if verdict := self._conflict_among(kept, engine):
                    return verdict
        return self._decide_pool(engine)

    def _confused_classes(self) -> Iterator[Indices]:
        """Ever larger sets of the classes that are most confused with each other, judged by the
        loss.
        """
        sources, rivals = np.divmod(self._pool, self._classes)
        losses = np.zeros(self.leads.shape)
        np.add.at(losses, (self._codes[sources], rivals), self._slacks.clip(0, 1e100))
        losses += losses.T
        # Repeatedly remove the class with the least loss against those that remain.
        totals, order = losses.sum(axis=1), []
        for _ in range(self._classes):
            order.append(int(totals.argmin()))
            totals -= losses[order[-1]]
            totals[order[-1]] = np.inf
        size = 3
        while size < 0.85 * self._classes:
            yield np.sort(order[-size:])
            size += size // 3

    def _conflict_among(self, kept: Indices, engine: str) -> Inseparable | None:
        """A proof that the `kept` classes alone have no joint classifier, if one is found."""
        subset = _ClassSubset(self._points, self._codes, self._classes, kept)
        search = JointSearch(subset.points, subset.codes, self._intercept, self._budget)
        # If the whole problem has more unmet constraints than coefficients, some larger set of
        # classes is likely to conflict clearly. So give up on this set unless it does, since a
        # close case is slow to decide.
        if np.count_nonzero(self._slacks > 0) > self._size and not self._points.irrational:
            search.descend(np.inf, CLEAR_CONFLICT_LOSS)
            if not search._stalled:
                return None
        search.descend(np.inf)
        verdict = search._decide_pool(engine)
        return subset.invert(verdict) if isinstance(verdict, Inseparable) else None

    def _prove_sparse_conflict(self) -> Inseparable | None:
        """Try to prove Farkas multipliers on the pool, starting from the slacks at the loss's
        minimum.
        """
        if self._points.irrational or not (
            self._stalled and self._size <= MAX_SPARSE_PROOF_COLUMNS
        ):
            return None
        points = centred(self._points) if self._intercept else self._points
        rows = KeslerRows(points, self._codes, self._classes, self._pool, self._intercept)
        if not (rows.sparse and len(self._pool)):
            return None
        descent, loss = self._minimiser(), np.inf
        for step in islice(descent.steps(self._budget), MAX_BALANCING_STEPS):
            if step % 20 == 0:
                before, loss = loss, descent.loss
                if not 0 < loss < (1 - 1e-7) * before:
                    break
        if not descent.slacks.max() > 1:
            return None
        found = prove_multipliers(rows, descent.slacks, self._budget)
        return rows.invert(found) if found else None

    def _decide_pool(self, engine: str) -> Verdict:
        """Give the pool to the two-class solver, and enlarge it until the scores meet all
        constraints.
        """
        if self.separates:
            return Separable(Plane.from_floats(self.planes.ravel()))
        if self._size > SMALL_COLUMNS and (conflict := self._prove_sparse_conflict()):
            return conflict
        while True:
            self._pool = pool = merge_rows(self._pool, self._candidates)
            family = SeveralClasses(self._points, self._codes, self._classes, pool, self._intercept)
            if not isinstance(verdict := family.decide(engine, self._budget), Separable):
                return verdict
            self._measure(verdict.plane.coefficients.reshape(self.planes.shape), np.inf)
            if self._holds_outside_pool:
                return verdict
