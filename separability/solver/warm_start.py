"""Deciding many related problems with the same labels, such as the widths of one network.

Each search starts from the support of the one before, in the compiled active set.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from separability.points import Indices, Points, Signs
from separability.points.arithmetic import ieee_arithmetic
from separability.points.enclosures import NoExactRows
from separability.solver.ladder import decide
from separability.solver.propose import compiled_active_set
from separability.solver.propose.proposal import Proposal
from separability.solver.prove.overlap import prove_overlap
from separability.solver.prove.proofs import Plane
from separability.solver.prove.separator import separates
from separability.solver.verdicts import Inseparable, Separable, Undecided, Verdict
from separability.support.budget import Budget, LimitReached

MAX_COMPILED_WORK = 6e8
"""Compiled code cannot be interrupted. Up to this many rows x columns x pivots, it ends promptly.
"""


class NestedFeatures(Protocol):
    """Features of which any number of first columns can be taken as Points."""

    shape: tuple[int, int]

    def first(self, width: int) -> Points: ...


@dataclass(frozen=True)
class MinimalWidth:
    """What is proved about the least width at which the features are separable.

    Any widths between the two fields are undecided.
    """

    inseparable_up_to: int
    """Every width up to this one is proved inseparable. It is 0 if no width is."""
    separable_from: int | None
    """Every width from this one on is proved separable. It is None if no width is."""


class WarmStartSolver:
    """Gives the same verdicts as `decide`, faster, when each problem resembles the one before."""

    def __init__(self, signs: Signs, budget: Budget | None = None) -> None:
        self._signs = np.array(signs, dtype=np.int8)
        self._budget = budget or Budget()
        self._start = np.empty(0, dtype=np.intp)

    @property
    def last_support(self) -> Indices:
        """The rows on which the last search rested, and from which the next starts; maybe none."""
        return self._start

    def _propose(self, points: Points) -> Proposal | None:
        """A proposal from the compiled active set, or None if the problem is too large for it."""
        count, columns = points.shape
        if (
            points.sparse
            or count * columns * min(count, columns) > MAX_COMPILED_WORK
            or count > 5000
        ):
            return None
        values = np.require(points.floats(slice(None)), requirements=["C", "W"])
        found, plane, support, weights = compiled_active_set.solve(values, self._signs, self._start)
        # Leave the lightest eighth of the support out of the next start. Most of those rows would
        # be dropped, and dropping a row costs more than adding it again.
        self._start = support[np.argsort(-weights)[: 8 + 7 * len(support) // 8]]
        used = weights > 0
        return Proposal(plane if found else None, support[used], weights[used])

    @ieee_arithmetic()
    def _prove(self, points: Points, proposal: Proposal | None) -> Verdict:
        """Prove the proposal, or fall back on the general solver."""
        signs, budget = self._signs, self._budget
        try:
            budget.check()
            if proposal is not None and proposal.direction is not None:
                if separates(points, signs, plane := Plane.from_floats(proposal.direction), budget):
                    return Separable(plane)
            elif proposal is not None:
                proof = prove_overlap(points, signs, proposal.support, proposal.weights, budget)
                if proof:
                    return Inseparable(proof)
        except NoExactRows:
            pass
        except LimitReached as limit:
            return Undecided(str(limit))
        return decide(points, signs, budget=budget)

    def decide(self, points: Points) -> Verdict:
        """The proved verdict on these points, with the solver's labels."""
        return self._prove(points, self._propose(points))

    def minimal_width(self, features: NestedFeatures, near: int | None = None) -> MinimalWidth:
        """Find the least number of first columns that separate the classes.

        Adding a column never destroys separability, so an overlap at one width and a separator at
        the next settle every width. A guess `near` changes only the time taken.
        """
        widest = features.shape[1]
        proposals: dict[int, Proposal] = {}
        low, high = 0, widest + 1
        while high - low > 1 and self._budget.remaining:
            width = _next_width(low, high, near)
            if (proposal := self._propose(features.first(width))) is None:
                break
            proposals[width] = proposal
            low, high = (width, high) if proposal.direction is None else (low, width)
        # So far nothing is proved. Prove the two widths that floats point to, and bisect with
        # proofs only if floats were wrong.
        guesses = [high, low] if high - low == 1 else []
        low, high = 0, widest + 1
        while high - low > 1:
            width = guesses.pop() if guesses else _next_width(low, high, near)
            if low < width < high:
                verdict = self._prove(features.first(width), proposals.get(width))
                if isinstance(verdict, Undecided):
                    break
                low, high = (low, width) if isinstance(verdict, Separable) else (width, high)
        return MinimalWidth(low, high if high <= widest else None)


def _next_width(low: int, high: int, near: int | None) -> int:
    """The next width to try, strictly between `low` and `high`.

    The widest problem may be huge, so the steps double outwards from `near`, or upwards from 0
    without a guess. They never pass the middle of the interval.
    """
    middle = (low + high) // 2
    if near is None:
        return min(middle, 2 * low + 24)
    if low < near < high:
        return near
    step = 4 + near // 32
    if near <= low:
        return min(middle, 2 * low - near + step)
    return max(middle, 2 * high - near - step)
