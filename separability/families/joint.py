"""One linear classifier for all classes: descend on their scores, and prove by the scores' leads.

The search sees a pool of demands, named as in `KeslerRows`. Each pass over the data either proves
that the scores meet all demands, or adds those that they meet worst.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from separability.families.kesler import KeslerRows, SeveralClasses
from separability.points import Floats, Indices, Points, SubsetPoints
from separability.points.centred import centred
from separability.points.derived import spread_sample
from separability.solver import Inseparable, Separable, Verdict
from separability.solver.farkas import MOST_COLUMNS, prove_multipliers
from separability.solver.propose.active_set import lowest
from separability.solver.propose.descent import Descent, Whitening
from separability.solver.propose.scores import KeslerProducts, nearest_mean
from separability.solver.prove.plane import Plane
from separability.solver.prove.scores import least_leads
from separability.solver.sampling import merge_rows
from separability.support.budget import Budget

RIVALS = 2
"""How many rivals of each row a pass may add to the pool."""
FIRST_STEPS = 8
LAST_STEPS = 1000
LEVEL = 2.0
"""The descent aims at leads of 1, and keeps an eye on those below this."""
SMALL_COLUMNS = 400
"""With up to this many coefficients in all, factorisations beat a long descent."""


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
        rows = np.flatnonzero(np.isin(self._codes, kept))
        codes = np.searchsorted(kept, self._codes[rows])
        part = JointSearch(SubsetPoints(self._points, rows), codes, self._intercept, self._budget)
        part.descend(np.inf)
        if not isinstance(verdict := part._decide_pool(engine), Inseparable):
            return None
        return Inseparable(verdict.proof.among((rows[:, None] * self._classes + kept).ravel()))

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
        return Inseparable(found.among(self._pool)) if found else None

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
