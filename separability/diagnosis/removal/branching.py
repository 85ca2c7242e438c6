"""The lower bound, by branch and cut for the smallest set of rows that meets every overlap.

HiGHS solves the linear relaxation of this hitting-set problem on the overlaps known so far. Its
dual values only propose a share for each overlap. The bound that the shares prove is computed in
integers, by the rule that the checker uses.
"""

import heapq
import itertools
from dataclasses import dataclass

import highspy
import numpy as np

from separability.diagnosis.blocks import KnownMultipliers
from separability.diagnosis.removal.search import BoundNode, RemovalSearch
from separability.evidence.diagnosis import packing_bound
from separability.families.signed import FarkasMultipliers
from separability.points import Floats
from separability.support.budget import Budget

_TOLERANCE = 1e-6
_SHARE_SCALE = 1 << 20
"""Dual values are multiplied by this, and rounded down to whole shares."""
_CUT_ROUNDS = 6
"""How often a case looks for new overlaps before it is split. The root looks more often."""


@dataclass(frozen=True)
class _Case:
    """A node of the tree, with the rows that its branch has decided to remove or to keep."""

    node: BoundNode
    removed: frozenset[int] = frozenset()
    kept: frozenset[int] = frozenset()


class BranchAndCut:
    """A best-first search. The least bound of any open case is the bracket's lower end."""

    def __init__(self, search: RemovalSearch) -> None:
        self.search, self.count = search, len(search.problem.signs)
        self.random = np.random.default_rng(0)
        self.highs = highspy.Highs()
        self.highs.silent()
        self.highs.addVars(self.count, np.zeros(self.count), np.full(self.count, np.inf))
        self.order = itertools.count()
        self.cases: list[tuple[int | float, int, _Case]] = []

    def run(self, budget: Budget) -> None:
        """Go on until the bracket closes. Raises `LimitReached`, and can then be run again."""
        search = self.search
        if not self.cases:
            self.root = search.proof = BoundNode(search.lower, search.proof.shares)
            self._open(_Case(self.root))
        while not search.is_closed:
            budget.check(f"between {search.lower:,} and {search.upper:,} rows must go")
            case = self.cases[0][2]
            row = self._tighten(case, budget)
            heapq.heappop(self.cases)
            if row is None:
                self._open(case)
            else:
                self._split(case, row)
            search.lower = int(min(self.cases[0][0], search.upper))

    def _open(self, case: _Case) -> None:
        heapq.heappush(self.cases, (case.node.bound, -next(self.order), case))

    def _split(self, case: _Case, row: int) -> None:
        # The children start without shares: until both prove more, the parent's shares are used.
        removed, kept = BoundNode(case.node.bound, {}), BoundNode(case.node.bound, {})
        case.node.split = row, removed, kept
        self._open(_Case(kept, case.removed, case.kept | {row}))
        self._open(_Case(removed, case.removed | {row}, case.kept))

    def _tighten(self, case: _Case, budget: Budget) -> int | None:
        """Try to raise the case's bound. Gives a row to split the case on if that fails."""
        search, node = self.search, case.node
        costs = np.ones(self.count)
        costs[list(case.removed)], costs[list(case.kept)] = 0, search.upper + 1
        self.highs.changeColsCost(self.count, np.arange(self.count, dtype=np.int32), costs)
        free = costs == 1
        rounds = _CUT_ROUNDS * (10 if node is self.root else 1)
        for attempt in itertools.count():
            fractions, duals = self._relax(budget)
            shares = {
                int(k): int(duals[k] * _SHARE_SCALE)
                for k in np.flatnonzero(duals * _SHARE_SCALE >= 1)
            }
            overlaps = {k: search.overlaps[k] for k in shares}
            bound = packing_bound(shares, overlaps, case.removed, case.kept)
            if bound > node.bound:
                node.bound, node.shares = bound, shares
                return None
            fractions[list(case.removed)] = 1
            if search.is_closed:
                return None
            if attempt >= rounds or not self._cut(fractions, budget):
                break
        if search.is_closed:
            return None
        return int(np.argmax(np.where(free, np.minimum(fractions, 1 - fractions / 2), -1)))

    def _relax(self, budget: Budget) -> tuple[Floats, Floats]:
        """Solve the relaxation: the removed fraction of each row, and each overlap's dual value."""
        budget.check()
        for rows in self.search.overlaps[self.highs.getNumRow() :]:
            self.highs.addRow(1, np.inf, len(rows), np.array(rows, np.int32), np.ones(len(rows)))
        self.highs.setOptionValue("time_limit", self.highs.getRunTime() + min(budget.remaining, 5))
        self.highs.run()
        solution = self.highs.getSolution()
        fractions = np.nan_to_num(np.resize(solution.col_value, self.count))
        return fractions, np.nan_to_num(solution.row_dual, posinf=0)

    def _cut(self, fractions: Floats, budget: Budget) -> bool:
        """Add overlaps that the relaxed solution violates, and say whether any was found.

        An overlap is violated if the removed fractions of its rows add up to less than 1. It is
        sought among the rows whose fraction is 0. While those are separable, rows with larger and
        larger fractions are allowed too.
        """
        search, found = self.search, False
        allowed = fractions < _TOLERANCE
        waiting = np.flatnonzero(~allowed & (fractions < 1 - _TOLERANCE))
        priorities = fractions[waiting] * self.random.uniform(0.5, 1, len(waiting))
        waiting = waiting[np.argsort(priorities)]
        step = 1 + len(waiting) // 12
        for _ in range(12):
            outcome = search.problem.separate(budget, np.flatnonzero(allowed))
            if isinstance(outcome, FarkasMultipliers):
                rows = outcome.rows
                if fractions[rows].sum() < 1 - _TOLERANCE:
                    search.add(KnownMultipliers(outcome.weights(budget)))
                    found = True
                # Leaving out one of its rows makes the next overlap a different one.
                tie_breaks = _TOLERANCE * self.random.random(len(rows))
                allowed[rows[np.argmax(fractions[rows] + tie_breaks)]] = False
                continue
            search.offer(outcome.vector, budget)
            if not len(waiting):
                break
            allowed[waiting[:step]] = True
            waiting = waiting[step:]
        return found
