"""The state of the search for the fewest rows: both bounds, and the evidence for each."""

import math
from dataclasses import dataclass

import numpy as np

from separability.diagnosis.blocks import KnownMultipliers
from separability.evidence.diagnosis import Case, RemovalEvidence
from separability.evidence.vectors import Vector
from separability.families.signed import FarkasMultipliers, Problem, Strict, signs_along
from separability.points import Indices
from separability.support.budget import Budget

_MAX_DISCARDED_OVERLAPS = 6


@dataclass
class BoundNode:
    """A node of the branch-and-bound tree that proves the lower bound."""

    bound: int | float
    """At least this many rows must go in this node's case. Its children may prove more."""
    shares: Vector
    """A weight for each overlap, by its number: the fractional packing that proves `bound`."""
    split: "tuple[int, BoundNode, BoundNode] | None" = None
    """A row, the case where it is removed, and the case where it is kept."""


class RemovalSearch:
    """`separator` misclassifies only `rows`, and `proof` shows that `lower` rows must go."""

    def __init__(self, problem: Problem, overlap: FarkasMultipliers | KnownMultipliers) -> None:
        self.problem = problem
        self.identical: list[list[int]] = []
        self.overlaps: list[list[int]] = []
        self._weights: list[FarkasMultipliers | KnownMultipliers] = []
        self.lower, self.proof = 1, BoundNode(1, {self.add(overlap): 1})
        self.separator: Vector = {}
        self.rows = problem.all_rows
        if problem.intercept:
            majority = 1 if problem.signs.sum(dtype=int) > 0 else -1
            self.separator = {problem.points.shape[1]: majority}
            self.rows = np.flatnonzero(problem.signs != majority)

    @property
    def upper(self) -> int:
        return len(self.rows)

    @property
    def is_closed(self) -> bool:
        return self.lower == self.upper

    def offer(self, vector: Vector, budget: Budget) -> None:
        """Keep this vector if it misses fewer rows than the best so far."""
        missed = np.flatnonzero(signs_along(self.problem.signed, vector, budget) <= 0)
        if len(missed) < self.upper:
            self.separator, self.rows = vector, missed

    def add(self, overlap: FarkasMultipliers | KnownMultipliers) -> int:
        """Remember an overlap, and give its number."""
        self.overlaps.append(overlap.rows.tolist())
        self._weights.append(overlap)
        return len(self.overlaps) - 1

    def discard(self, budget: Budget) -> None:
        """Lower the upper bound by removing a few whole overlaps, until the rest is separable.

        This uses only the exact solver, so it also works where doubles are too coarse.
        """
        rows, dropped = self.problem.all_rows, np.array(self.overlaps[0])
        for _ in range(_MAX_DISCARDED_OVERLAPS):
            rows = np.setdiff1d(rows, dropped, assume_unique=True)
            if len(self.problem.signs) - len(rows) >= self.upper:
                return
            outcome = self.problem.separate(budget, rows)
            if isinstance(outcome, Strict):
                self.offer(outcome.vector, budget)
                return
            dropped = outcome.rows

    def pack(self, budget: Budget) -> None:
        """Raise the lower bound by finding disjoint overlaps, each of which must lose a row.

        Every overlap contains a row that the best hyperplane misclassifies. So each is built from
        as few of those as possible, together with `spare` rows that are classified correctly.
        """
        problem, shares = self.problem, dict[int, int]()
        unused = np.ones(len(problem.signs), dtype=bool)

        def take(overlap: Vector) -> None:
            shares[self.add(KnownMultipliers(overlap))] = 1
            unused[list(overlap)] = False
            if len(shares) > self.lower:
                self.lower, self.proof = len(shares), BoundNode(len(shares), shares)

        for group in self.identical:
            classes = ([i for i in group if problem.signs[i] == sign] for sign in (1, -1))
            for pair in zip(*classes, strict=False):
                take(dict.fromkeys(pair, 1))
        spare = np.random.default_rng(0).permutation(np.setdiff1d(problem.all_rows, self.rows))
        spare = spare[unused[spare]]
        carried: Indices = np.arange(0)
        for row in self._deepest_first(self.rows[unused[self.rows]]).tolist():
            carried = np.append(carried[unused[carried]], row)
            size = 6 * problem.signed.shape[1] + 20
            outcome = problem.separate(budget, np.concatenate([carried, spare[:size]]))
            while isinstance(outcome, Strict) and size < min(len(spare), 100 * len(self.rows)):
                size *= 4
                outcome = problem.separate(budget, np.concatenate([carried, spare[:size]]))
            if isinstance(outcome, FarkasMultipliers):
                take(outcome.weights(budget))
                spare = spare[unused[spare]]

    def _deepest_first(self, rows: Indices) -> Indices:
        """Sort misclassified rows, the worst first, since those most easily form an overlap."""
        unit = 1 << max(map(int.bit_length, self.separator.values()), default=0)
        direction = np.zeros(self.problem.signed.shape[1])
        direction[list(self.separator)] = [value / unit for value in self.separator.values()]
        return rows[np.argsort(self.problem.signed.floats(rows) @ direction)]

    def evidence(self, budget: Budget) -> RemovalEvidence:
        """The proof of both bounds. The tree is cut off wherever it already proves `lower`."""
        cases: list[Case] = []
        numbers: dict[int, int] = {}
        waiting = [self.proof]
        while waiting:
            node = waiting.pop()
            if node.bound >= self.lower or node.split is None:
                divisor = math.gcd(*node.shares.values())
                for k in node.shares:  # the proof numbers only the overlaps that it uses
                    numbers.setdefault(k, len(numbers))
                cases.append({numbers[k]: share // divisor for k, share in node.shares.items()})
            else:
                row, removed, kept = node.split
                cases.append(row)
                waiting += [kept, removed]
        return RemovalEvidence(
            rows=tuple(self.rows.tolist()),
            separator=self.separator,
            lower=self.lower,
            overlaps=tuple(self._weights[k].weights(budget) for k in numbers),
            cases=tuple(cases),
            identical=tuple(map(tuple, self.identical)),
        )
