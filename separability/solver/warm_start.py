"""Many related problems on the same labels: warm restarts, and the least width that separates."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from separability.points import Points, Signs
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

SMALL_WORK = 6e8
"""Up to this many rows x columns x pivots, a compiled call ends before anyone misses Ctrl-C."""


class Nested(Protocol):
    """Points whose first columns are Points too."""

    shape: tuple[int, int]

    def first(self, width: int) -> Points: ...


@dataclass(frozen=True)
class MinimalWidth:
    """Widths between the two are undecided. `separable_from` is None if no width is proved."""

    inseparable_up_to: int
    separable_from: int | None


class WarmStartSolver:
    """Gives the verdicts of `decide`, each search starting from the support of the last."""

    def __init__(self, signs: Signs, budget: Budget | None = None) -> None:
        self._signs = np.array(signs, dtype=np.int8)
        self._budget = budget or Budget()
        self._start = np.empty(0, dtype=np.intp)

    def _propose(self, points: Points) -> Proposal | None:
        count, columns = points.shape
        if points.sparse or count * columns * min(count, columns) > SMALL_WORK or count > 5000:
            return None
        values = np.require(points.floats(slice(None)), requirements=["C", "W"])
        found, plane, support, weights = compiled_active_set.solve(values, self._signs, self._start)
        # The lightest rows of a large support mostly leave, which costs more than entering again.
        self._start = support[np.argsort(-weights)[: 8 + 7 * len(support) // 8]]
        used = weights > 0
        return Proposal(plane if found else None, support[used], weights[used])

    @ieee_arithmetic()
    def _prove(self, points: Points, proposal: Proposal | None) -> Verdict:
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
        """A proved verdict."""
        return self._prove(points, self._propose(points))

    def minimal_width(self, features: Nested, near: int | None = None) -> MinimalWidth:
        """More columns never hurt, so one overlap and one separator settle every width.

        The search starts from `near`, which changes only its time.
        """
        widest = features.shape[1]
        proposals: dict[int, Proposal] = {}
        low, high = 0, widest + 1
        while high - low > 1:
            width = _between(low, high, near)
            if (proposal := self._propose(features.first(width))) is None:
                break
            proposals[width] = proposal
            low, high = (width, high) if proposal.direction is None else (low, width)
        # Prove the two widths that floats point to. Only if they misled does the search go on.
        guesses = [high, low] if high - low == 1 else []
        low, high = 0, widest + 1
        while high - low > 1:
            width = guesses.pop() if guesses else _between(low, high, near)
            if low < width < high:
                verdict = self._prove(features.first(width), proposals.get(width))
                if isinstance(verdict, Undecided):
                    break
                low, high = (low, width) if isinstance(verdict, Separable) else (width, high)
        return MinimalWidth(low, high if high <= widest else None)


def _between(low: int, high: int, near: int | None) -> int:
    """Bisect, but gallop away from `near`, or else from below: the widest problem may be huge."""
    middle = (low + high) // 2
    if near is None:
        return min(middle, 2 * low + 24)
    if low < near < high:
        return near
    step = 4 + near // 32
    return (
        min(middle, 2 * low - near + step) if near <= low else max(middle, 2 * high - near - step)
    )
