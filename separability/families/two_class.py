"""Two classes, separated by any hyperplane or by a hyperplane through the origin."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from separability.evidence.geometry import HullPoints
from separability.families import Family
from separability.points import Indices, Points, Signs
from separability.points.enclosures import rounded
from separability.points.transforms import Signed, with_ones
from separability.solver import (
    Bracket,
    Separable,
    Undecided,
    Verdict,
    bracket_margin,
    decide,
)
from separability.solver.prove.margin_bounds import decimal_root
from separability.solver.reductions import ThroughOrigin
from separability.solver.rounding import RoundedColumn, rests_on_rounding
from separability.solver.simple_planes import with_integer_weights
from separability.support.budget import Budget

_ROUNDING_BITS = 64
"""The precision to which `any_gap` rounds irrational features."""


@dataclass(eq=False)
class TwoClass(Family):
    """Points with a sign y, +1 or -1, for each row.

    Without an intercept, every offset is 0, and the weights λ of `HullPoints` sum to 1 over all
    rows rather than in each class. The point Σ λ y x is then the origin for an overlap, and within
    `upper` of the origin for a margin.
    """

    points: Points
    signs: Signs
    intercept: bool = True
    hardest_rows: Indices | None = None
    """Rows from which the search starts, if there is an intercept. See `solver.decide`."""

    @cached_property
    def signed(self) -> Points:
        """The rows y (x, 1), or y x without an intercept."""
        return Signed(with_ones(self.points) if self.intercept else self.points, self.signs)

    def decide(self, engine: str, budget: Budget) -> Verdict:
        """Whether a hyperplane has every row strictly on the side of its sign."""
        if self.intercept:
            return decide(self.points, self.signs, engine, budget, hardest_rows=self.hardest_rows)
        posed = ThroughOrigin(self.signed)
        verdict = decide(posed.points, posed.signs, engine, budget, last_row_is_origin=True)
        return posed.invert(verdict)

    def bracket(self, verdict: Separable, budget: Budget) -> Bracket:
        """Proved bounds on the maximum margin. The hyperplane has small integer weights if such
        weights attain the lower bound.
        """
        return with_integer_weights(self.points, self.signs, self._bracket(verdict, budget))

    def rounded_columns(self, verdict: Verdict, budget: Budget) -> list[RoundedColumn]:
        """The columns that are collinear up to rounding, if the separation depends on them."""
        if not isinstance(verdict, Separable):
            return []
        posed = self if self.intercept else ThroughOrigin(self.signed)
        return rests_on_rounding(posed.points, posed.signs, verdict, budget, self.intercept)

    def any_gap(self) -> Fraction:
        """An upper bound on the margin that needs no verdict: half the distance between one row of
        each class.
        """
        ends, common = (
            rounded(self.points, _ROUNDING_BITS, Budget()).exact(self._one_of_each()).common()
        )
        gap = ends[0] - ends[1]
        slack = Fraction(len(gap), 1 << _ROUNDING_BITS) if self.points.irrational else 0
        return decimal_root(Fraction(gap.dot(gap), 4 * common**2), 3, upward=True) + slack

    def _bracket(self, verdict: Separable, budget: Budget) -> Bracket:
        if self.intercept:
            return bracket_margin(self.points, self.signs, verdict, budget)
        posed = ThroughOrigin(self.signed)
        # The search must start from a strict separator, and the origin is on the verdict's plane.
        start = decide(posed.points, posed.signs, budget=budget, last_row_is_origin=True)
        if isinstance(start, Undecided):
            ends = HullPoints(tuple(self._one_of_each().tolist()), (Fraction(1, 2),) * 2)
            return Bracket(Fraction(0), self.any_gap(), verdict.hyperplane, ends, start.reason)
        assert isinstance(start, Separable)
        return posed.invert_margin(bracket_margin(posed.points, posed.signs, start, budget))

    def _one_of_each(self) -> Indices:
        return np.sort([self.signs.argmax(), self.signs.argmin()])
