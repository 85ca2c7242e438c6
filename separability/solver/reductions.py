"""Reductions: each poses one question as another, and maps the answer back with `invert`.

A search never guesses what was done to its input. Whoever poses the smaller or simpler problem
keeps the reduction, and passes the answer through it.
"""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial

import numpy as np

from separability.evidence.geometry import HullPoints, Hyperplane
from separability.points import Indices, Points, Signs, SubsetPoints
from separability.points.base import VStack
from separability.points.transforms import constant_points
from separability.solver.prove.proofs import Plane, ProvedOverlap
from separability.solver.verdicts import Bracket, Inseparable, Separable, Verdict
from separability.support.budget import Budget


@dataclass(frozen=True, eq=False)
class RowSubset:
    """A two-class problem restricted to some of its `rows`, which are in ascending order.

    An overlap of the subset is an overlap of the whole. A separator of the subset proves nothing
    about the other rows, so only overlaps are mapped back.
    """

    all_points: Points
    all_signs: Signs
    rows: Indices
    columns: Indices | None = None
    """The columns to keep, or None for all. Each other column must be constant on `rows`."""

    @property
    def points(self) -> Points:
        return SubsetPoints(self.all_points, self.rows, self.columns)

    @property
    def signs(self) -> Signs:
        return self.all_signs[self.rows]

    def invert(self, verdict: Inseparable) -> Inseparable:
        """Turn an overlap of the subset into one of the whole problem."""
        return Inseparable(verdict.proof.renumbered(self.rows))


class ThroughOrigin:
    """Poses "is z · w > 0 for every signed row z?" as a problem of two classes.

    The solver's hyperplanes have a free offset. A hyperplane through the origin has all signed rows
    on its positive side exactly when some hyperplane separates them from the origin. So in `points`
    and `signs` the signed rows are the positive class, and one more row, the origin, is the
    negative class.
    """

    def __init__(self, signed: Points) -> None:
        count, columns = signed.shape
        self._origin_row = count
        self.points = VStack(signed, constant_points(np.zeros((1, columns), np.int8), signed))
        self.signs: Signs = np.append(np.ones(count, np.int8), np.int8(-1))

    def invert(self, verdict: Verdict) -> Verdict:
        """Turn a verdict on the two classes into a verdict on the signed rows."""
        if isinstance(verdict, Separable):
            # The origin is on the negative side, so the offset is negative, and the rows stay
            # positive without it.
            return Separable(Plane.from_integers(np.append(verdict.plane.ratio[0][:-1], 0)))
        if isinstance(verdict, Inseparable):
            return Inseparable(self.invert_overlap(verdict.proof))
        return verdict

    def invert_overlap(self, overlap: ProvedOverlap) -> ProvedOverlap:
        """Drop the origin, which leaves weights that sum to 1 and combine the rows to zero."""
        weights = partial(_weights_without_origin, overlap, self._origin_row)
        return ProvedOverlap(overlap.rows[:-1], weights)

    def invert_margin(self, bracket: Bracket) -> Bracket:
        """Turn the margin of the two classes into the margin through the origin, which is double.

        The best separator of the two classes lies halfway between the origin and the rows' hull.
        """
        return replace(
            bracket,
            lower=2 * bracket.lower,
            upper=2 * bracket.upper,
            hyperplane=Hyperplane(bracket.hyperplane.normal, Fraction(0)),
            hull_points=_without_origin(bracket.hull_points, self._origin_row),
        )


def _weights_without_origin(overlap: ProvedOverlap, origin_row: int, budget: Budget) -> HullPoints:
    return _without_origin(overlap.weights(budget), origin_row)


def _without_origin(points: HullPoints, origin_row: int) -> HullPoints:
    pairs = zip(points.rows, points.weights, strict=True)
    rows, weights = zip(*(pair for pair in pairs if pair[0] != origin_row), strict=True)
    return HullPoints(rows, weights)
