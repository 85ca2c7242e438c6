"""A verdict joined to its table: what `verify` computes, in Python and in the shell."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Self

import numpy as np

from separability.api.certificates import certify
from separability.errors import InputError
from separability.evidence.certificate import Certificate
from separability.evidence.geometry import HullPoints, Hyperplane
from separability.evidence.network import Network
from separability.evidence.numerals import decimal_text
from separability.evidence.two_class import MarginClaim, TwoClassClaim
from separability.features.maps import apply_maps
from separability.points import Points
from separability.solver import (
    Bracket,
    Inseparable,
    Separable,
    Undecided,
    Verdict,
    bracket_margin,
    decide,
)
from separability.support.budget import Budget, LimitReached
from separability.tables import Table, TwoClasses

ROUNDINGS = 8
"""Stored numbers are often the end of a few rounded operations, not of one."""
ROWS_WEIGHED = 64


@dataclass(frozen=True, eq=False)
class Decision:
    """Two classes. `verdict` and `bracket` count the rows of `points`; all else, the input's."""

    question: TwoClasses
    points: Points
    """What was decided: the question's rows, or the network's features of them."""
    verdict: Verdict
    network: Network | None = None
    bracket: Bracket | None = None

    @property
    def table(self) -> Table:
        """The rows that take part."""
        return self.question.table

    @property
    def reason(self) -> str | None:
        """The limit that left the verdict undecided."""
        return self.verdict.reason if isinstance(self.verdict, Undecided) else None

    @property
    def hyperplane(self) -> Hyperplane | None:
        if self.bracket is not None:
            return self.bracket.hyperplane
        return self.verdict.hyperplane if isinstance(self.verdict, Separable) else None

    @property
    def witnesses(self) -> list[int]:
        """The rows of `points` that overlap, or that support the margin, in ascending order."""
        if isinstance(self.verdict, Inseparable):
            return self.verdict.rows.tolist()
        return [] if self.bracket is None else sorted(self.bracket.hull_points.rows)

    @cached_property
    def warnings(self) -> list[str]:
        """Why the margin may not mean what it seems to."""
        if self.bracket is None:
            return []
        found = []
        if self.bracket.limit is not None:
            found.append(f"the margin's ends are proved, but far apart: {self.bracket.limit}")
        if self.bracket.upper <= ROUNDINGS * self._rounding_reach(self.bracket):
            found.append(
                f"the margin, at most {decimal_text(self.bracket.upper, 2, up=True)}, is so thin "
                "that rounding the input to floating point could have made it; the verdict is "
                "exact for the numbers as stored, but may not hold for those they stand for"
            )
        return found

    def with_margin(self, budget: Budget) -> Self:
        """The same with a bracket, if it is separable."""
        if not isinstance(self.verdict, Separable):
            return self
        bracket = bracket_margin(self.points, self.question.signs, self.verdict, budget)
        return replace(self, bracket=bracket)

    def with_exact_overlap(self, budget: Budget) -> Self:
        """The same with only the witnesses that carry weight. Raises `LimitReached`."""
        if not isinstance(self.verdict, Inseparable):
            return self
        rows = np.array(sorted(self.verdict.overlap(budget).rows), np.intp)
        return replace(self, verdict=Inseparable(replace(self.verdict.proof, rows=rows)))

    def claim(self, budget: Budget) -> TwoClassClaim:
        """Raises `LimitReached` if there is no verdict, or no time for an overlap's weights."""
        if isinstance(self.verdict, Undecided):
            raise LimitReached(self.verdict.reason)
        if isinstance(self.verdict, Inseparable):
            return TwoClassClaim(self._in_source(self.verdict.overlap(budget)))
        if (bracket := self.bracket) is None:
            return TwoClassClaim(self.verdict.hyperplane)
        margin = MarginClaim(bracket.lower, bracket.upper, self._in_source(bracket.hull_points))
        return TwoClassClaim(bracket.hyperplane, margin)

    def certificate(self, budget: Budget) -> Certificate:
        return certify(self.claim(budget), self.question, [self.network])

    def _in_source(self, points: HullPoints) -> HullPoints:
        return replace(points, rows=tuple(self.table.source_rows(points.rows)))

    def _rounding_reach(self, bracket: Bracket) -> Fraction:
        """How far one rounding of each entry can move a support row along the unit normal."""
        if not (rounding := self.table.rounding):
            return Fraction(0)
        largest = max(map(abs, bracket.hyperplane.normal))
        normal = np.array([abs(entry) / largest for entry in bracket.hyperplane.normal], float)
        rows = np.array(bracket.hull_points.rows[:ROWS_WEIGHED], np.intp)
        with np.errstate(all="ignore"):
            reach = (abs(self.points.floats(rows)) @ (rounding * normal)).max()
        return Fraction(reach / np.linalg.norm(normal) if math.isfinite(reach) else 0)


def features(points: Points, network: Network | None) -> Points:
    """The network's true features of these points; without a network, the points."""
    if network is None:
        return points
    if not isinstance(network, Network):
        raise InputError(
            f"the network is a {type(network).__name__}; make one with Network, random_network "
            "or load_network"
        )
    return apply_maps(points, [network])


def decide_two(
    question: TwoClasses, network: Network | None, engine: str, budget: Budget
) -> Decision:
    """The verdict, without the margin."""
    points = features(question.points, network)
    return Decision(question, points, decide(points, question.signs, engine, budget), network)
