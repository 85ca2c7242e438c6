"""Kesler's construction, which makes one classifier for several classes a question of one plane."""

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
from separability.solver.overlaps import MOST_COLUMNS, prove_multipliers
from separability.solver.propose.lbfgs import Descent, KeslerProducts, Whitening, nearest_mean
from separability.solver.prove.proofs import Plane, ProvedOverlap
from separability.solver.prove.separator import least_leads
from separability.support.budget import Budget

SPARSE_COLUMNS = 400
"""From this many columns, the zeros of the other classes' blocks are worth leaving out."""


class KeslerRows(View):
    """A row for each of `demands`, and a block of columns for each class.

    Demand `i * classes + k` is that data row i scores more for its own class than for class k. Its
    row holds x in the block of the own class and -x in the rival's, where x ends in a 1 if there is
    an intercept. The last class has no block, since only differences of scores matter.
    """

    def __init__(
        self, points: Points, codes: Indices, classes: int, demands: Indices, intercept: bool = True
    ) -> None:
        self.base = with_ones(points) if intercept else points
        self.codes, self.classes, self.demands = codes, classes, demands
        self.width = self.base.shape[1]
        self.shape = (len(demands), (classes - 1) * self.width)
        self.sparse = points.sparse or (classes > 3 and self.shape[1] >= SPARSE_COLUMNS)
        self.relative_error = points.relative_error
        self._errors = self.base.error_by_column()
        self.absolute_error = np.tile(self._errors, classes - 1)

    def floats(self, rows: slice | Indices) -> Matrix:
        sources, rivals = np.divmod(self.demands[rows], self.classes)
        values, count = self.base.floats(sources), len(sources)
        if not self.sparse:
            result = np.zeros((count, self.classes, self.width))
            result[np.arange(count), self.codes[sources]] = values
            result[np.arange(count), rivals] = -values
            return result[:, :-1].reshape(count, self.shape[1])
        if not self.base.sparse:
            # A rounded zero is stored, as the number behind it may not be zero.
            stored = (values != 0) | (self._errors != 0)
            starts = np.append(0, np.cumsum(stored.sum(axis=1)))
            values = sparse.csr_array((values[stored], stored.nonzero()[1], starts), values.shape)
        # Each row twice, for its earlier block and then its later one.
        blocks = np.sort(np.column_stack([self.codes[sources], rivals]), axis=1).ravel()
        kept = np.flatnonzero(blocks < self.classes - 1)
        copies, blocks = values[kept // 2], blocks[kept]
        lengths = np.diff(copies.indptr)
        data = copies.data * np.repeat(np.where(blocks == rivals[kept // 2], -1.0, 1.0), lengths)
        columns = copies.indices + np.repeat(blocks * self.width, lengths)
        starts = copies.indptr[np.searchsorted(kept, 2 * np.arange(count + 1))]
        return sparse.csr_array((data, columns, starts), (count, self.shape[1]))

    def exact(self, rows: Indices, columns: Indices | None = None) -> ExactRows:
        sources, rivals = np.divmod(self.demands[rows], self.classes)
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
        return Inseparable(overlap.renumbered(self.demands))


@dataclass(eq=False)
class SeveralClasses(Family):
    """A score for each class, which must meet these ascending `demands` of `KeslerRows`."""

    points: Points
    codes: Indices
    classes: int
    demands: Indices
    intercept: bool = True

    @cached_property
    def signed(self) -> KeslerRows:
        return KeslerRows(self.points, self.codes, self.classes, self.demands, self.intercept)

    def decide(self, engine: str, budget: Budget) -> Verdict:
        """A plane holds each class's normal and offset in turn; an overlap's rows are demands."""
        signs, width = np.ones(len(self.demands), np.int8), self.signed.width
        verdict = TwoClass(self.signed, signs, intercept=False).decide(engine, budget)
        if isinstance(verdict, Inseparable):
            return self.signed.invert(verdict.proof)
        if not isinstance(verdict, Separable):
            return verdict
        scores = np.zeros((self.classes, self.points.shape[1] + 1), dtype=object)
        scores[:-1, :width] = verdict.plane.ratio[0][:-1].reshape(-1, width)
        return Separable(Plane.from_integers(scores.ravel()))


RIVALS = 2
"""How many rivals of each row a pass may add to the pool."""
FIRST_STEPS = 8
LAST_STEPS = 1000
LEVEL = 2.0
"""The descent aims at leads of 1, and keeps an eye on those below this."""
SMALL_COLUMNS = 400
"""With up to this many coefficients in all, factorisations beat a long descent."""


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
    """`planes[k]` holds the normal and offset of class k's score.

    On every row of class a, its score is proved to exceed class b's by at least `leads[a, b]`.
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
        self._steps, self._stalled = FIRST_STEPS, False
        planes = nearest_mean(values, codes[rows], classes, self._whitening)
        self._survey(np.nan_to_num(planes, posinf=0, neginf=0), np.inf)

    @property
    def separates(self) -> bool:
        return bool(self.leads.min() > 0)

    def _survey(self, planes: Floats, level: float) -> None:
        """Take these scores, and list the worst demands outside the pool, with leads to `level`."""
        classes, pool = self._classes, self._pool
        if not self._intercept:
            planes[:, -1] = 0  # An overflow can leave offsets in a proposal.
        least, names, found = np.full((classes, classes), np.inf), [], []
        for start, leads in least_leads(self._points, self._codes, planes, self._budget):
            codes, rows = self._codes[start : start + len(leads)], np.arange(len(leads))
            order = np.argsort(codes)
            for members in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1):
                row = least[codes[members[0]]]
                np.minimum(row, leads[members].min(axis=0), out=row)
            first, last = np.searchsorted(pool, [start * classes, start * classes + leads.size])
            leads.put(pool[first:last] - start * classes, np.inf)
            for _ in range(RIVALS):
                rivals = leads.argmin(axis=1)
                low = np.flatnonzero(leads[rows, rivals] < level)
                names.append((start + low) * classes + rivals[low])
                found.append(leads[low, rivals[low]])
                leads[rows, rivals] = np.inf
        worst = lowest(fresh := np.concatenate(found), max(self._batch, len(pool)))
        self.planes, self.leads = planes, least
        self._fresh, self._complete = np.concatenate(names)[worst], not (fresh <= 0).any()

    def descend(self, most_steps: float) -> None:
        """Improve the scores until they separate, the loss stalls, or rounds grow too long."""
        while not (self.separates or self._stalled) and self._steps <= most_steps:
            self._budget.check(f"fitting scores for {self._classes:,} classes")
            self._pool = merge_rows(self._pool, self._fresh)
            descent = self._descent()
            halfway, self._stalled = np.inf, True
            for step in descent.steps(self._budget):
                if step == self._steps // 2:
                    halfway = descent.loss
                if step == self._steps or descent.slacks.max() < 0.5:
                    self._stalled = step == self._steps and descent.loss > 0.98 * halfway
                    break
            self._steps += self._steps // 3
            near = descent.slacks > 1 - LEVEL
            self._pool, self._slacks = self._pool[near], descent.slacks[near]
            if not np.isfinite(descent.direction).all():
                self._stalled = True
                return
            self._survey(descent.direction.reshape(self.planes.shape), LEVEL)

    def _descent(self) -> Descent:
        sources, rivals = np.divmod(self._pool, self._classes)
        rows, places = np.unique(sources, return_inverse=True)
        values, codes = self._points.floats(rows), self._codes[rows]
        demands = KeslerProducts(values, codes, places, rivals, self._classes, self._whitening)
        return Descent(demands, self.planes.ravel())

    def settle(self, engine: str) -> Verdict:
        """The verdict. A plane holds the scores in turn, and an overlap's rows are demands."""
        # Enclosures cannot prove a conflict among the equations of classes that take no part in it.
        if self._size > SMALL_COLUMNS or self._points.irrational:
            self.descend(np.inf)
            for kept in () if self.separates else self._confused_classes():
                if verdict := self._conflict_among(kept, engine):
                    return verdict
        return self._decide_pool(engine)

    def _confused_classes(self) -> Iterator[Indices]:
        """Ever larger sets of classes that carry the most loss. Fewer classes cost far less."""
        sources, rivals = np.divmod(self._pool, self._classes)
        losses = np.zeros(self.leads.shape)
        np.add.at(losses, (self._codes[sources], rivals), self._slacks.clip(0, 1e100))
        losses += losses.T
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
        """A proof that the `kept` classes alone have no joint classifier, if they have none."""
        subset = _ClassSubset(self._points, self._codes, self._classes, kept)
        search = JointSearch(subset.points, subset.codes, self._intercept, self._budget)
        search.descend(np.inf)
        verdict = search._decide_pool(engine)
        return subset.invert(verdict) if isinstance(verdict, Inseparable) else None

    def _balance(self) -> Inseparable | None:
        """Farkas multipliers on the pool's demands, from the slacks of least loss."""
        if self._points.irrational or not (self._stalled and self._size <= MOST_COLUMNS):
            return None
        points = centred(self._points) if self._intercept else self._points
        rows = KeslerRows(points, self._codes, self._classes, self._pool, self._intercept)
        if not (rows.sparse and len(self._pool)):
            return None
        descent, loss = self._descent(), np.inf
        for step in islice(descent.steps(self._budget), LAST_STEPS):
            if step % 20 == 0:
                before, loss = loss, descent.loss
                if not 0 < loss < (1 - 1e-7) * before:
                    break
        if not descent.slacks.max() > 1:
            return None
        found = prove_multipliers(rows, descent.slacks, self._budget)
        return rows.invert(found) if found else None

    def _decide_pool(self, engine: str) -> Verdict:
        """Decide the pool's rows as any other problem, until its scores meet the other demands."""
        if self.separates:
            return Separable(Plane.from_floats(self.planes.ravel()))
        if self._size > SMALL_COLUMNS and (conflict := self._balance()):
            return conflict
        while True:
            self._pool = pool = merge_rows(self._pool, self._fresh)
            family = SeveralClasses(self._points, self._codes, self._classes, pool, self._intercept)
            if not isinstance(verdict := family.decide(engine, self._budget), Separable):
                return verdict
            self._survey(verdict.plane.coefficients.reshape(self.planes.shape), np.inf)
            if self._complete:
                return verdict
