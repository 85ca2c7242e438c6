"""Two classes, by any hyperplane or by one through the origin.

The solver's hyperplanes have a free offset. One through the origin separates the classes exactly
when some hyperplane separates the rows y x from the origin, and its margin is twice that one's.
"""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, partial

import numpy as np

from separability.evidence.geometry import HullPoints, Hyperplane
from separability.families import Family
from separability.points import Indices, Points, Signs
from separability.points.enclosures import rounded
from separability.points.transforms import Signed, against_origin, with_ones
from separability.solver import (
    Bracket,
    Inseparable,
    Separable,
    Undecided,
    Verdict,
    bracket_margin,
    decide,
)
from separability.solver.prove.margin_bounds import decimal_root
from separability.solver.prove.proofs import Plane, ProvedOverlap
from separability.solver.rounding import RoundedColumn, rests_on_rounding
from separability.solver.simple_planes import with_whole_weights
from separability.support.budget import Budget

_BITS = 64


@dataclass(eq=False)
class TwoClass(Family):
    """Through the origin, offsets are 0, and the weights λ of `HullPoints` sum to 1 over all rows.

    The point Σ λ y x is then the origin in an overlap, and within `upper` of it in a margin.
    """

    points: Points
    signs: Signs
    intercept: bool = True

    @cached_property
    def signed(self) -> Points:
        """The rows y (x, 1), or y x without an intercept."""
        return Signed(with_ones(self.points) if self.intercept else self.points, self.signs)

    def decide(self, engine: str, budget: Budget) -> Verdict:
        """Whether a hyperplane has every row strictly on the side of its sign."""
        if self.intercept:
            return decide(self.points, self.signs, engine, budget)
        verdict = decide(*against_origin(self.signed), engine, budget)
        if isinstance(verdict, Separable):
            # The offset is negative, so the rows stay positive without it.
            return Separable(Plane.from_integers(np.append(verdict.plane.ratio[0][:-1], 0)))
        if isinstance(verdict, Inseparable):
            weights = partial(self._multipliers, verdict)
            return Inseparable(ProvedOverlap(verdict.rows[:-1], weights))
        return verdict

    def bracket(self, verdict: Separable, budget: Budget) -> Bracket:
        """Proved ends of the maximum margin, with small whole weights if they attain it."""
        return with_whole_weights(self.points, self.signs, self._bracket(verdict, budget))

    def rounded_columns(self, verdict: Verdict, budget: Budget) -> list[RoundedColumn]:
        """The columns that depend on others but for rounding, if a separation rests on them."""
        if not isinstance(verdict, Separable):
            return []
        posed = (self.points, self.signs) if self.intercept else against_origin(self.signed)
        return rests_on_rounding(*posed, verdict, budget, self.intercept)

    def any_gap(self) -> Fraction:
        """A bound on the margin that needs no verdict: from one row of each class."""
        ends, common = rounded(self.points, _BITS, Budget()).exact(self._one_of_each()).common()
        gap = ends[0] - ends[1]
        slack = Fraction(len(gap), 1 << _BITS) if self.points.irrational else 0
        return decimal_root(Fraction(gap.dot(gap), 4 * common**2), 3, upward=True) + slack

    def _bracket(self, verdict: Separable, budget: Budget) -> Bracket:
        if self.intercept:
            return bracket_margin(self.points, self.signs, verdict, budget)
        posed = against_origin(self.signed)
        start = decide(*posed, budget=budget)  # the origin is on `verdict`'s plane
        if isinstance(start, Undecided):
            ends = HullPoints(tuple(self._one_of_each().tolist()), (Fraction(1, 2),) * 2)
            return Bracket(Fraction(0), self.any_gap(), verdict.hyperplane, ends, start.reason)
        assert isinstance(start, Separable)
        half = bracket_margin(*posed, start, budget)
        return replace(
            half,
            lower=2 * half.lower,
            upper=2 * half.upper,
            hyperplane=Hyperplane(half.hyperplane.normal, Fraction(0)),
            hull_points=self._without_origin(half.hull_points),
        )

    def _one_of_each(self) -> Indices:
        return np.sort([self.signs.argmax(), self.signs.argmin()])

    def _multipliers(self, verdict: Inseparable, budget: Budget) -> HullPoints:
        return self._without_origin(verdict.overlap(budget))

    def _without_origin(self, points: HullPoints) -> HullPoints:
        pairs = zip(points.rows, points.weights, strict=True)
        rows, weights = zip(*(pair for pair in pairs if pair[0] < len(self.signs)), strict=True)
        return HullPoints(rows, weights)
