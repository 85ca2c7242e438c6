"""Signed rows, and Gordan's alternative: a strict separator, or Farkas multipliers.

Row i becomes z_i = y_i (x_i, 1), or y_i x_i without an intercept. By Gordan's theorem either some
vector w has z_i · w > 0 on every row, or positive weights on some rows give Σ λ_i z_i = 0.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property

import numpy as np

from separability.evidence.vectors import Vector
from separability.families.peeling import ExactPeeling
from separability.families.two_class import TwoClass
from separability.points import Indices, Points, Signs, SubsetPoints
from separability.points.exact import over_common_denominator
from separability.points.integers import IntegerPoints
from separability.solver import Inseparable, Undecided
from separability.solver.prove.proofs import Plane, ProvedOverlap
from separability.solver.prove.separator import sides
from separability.support.budget import Budget, LimitReached

MANY_LEVELS = 100
"""With more columns of levels than this, sparse elimination is quicker than dense."""


def whole_numbers(entries: Mapping[int, Fraction] | Mapping[int, int]) -> Vector:
    """Scale a vector by a positive number to the smallest integers, and leave out its zeros.

    >>> whole_numbers({0: Fraction(2, 3), 1: Fraction(0), 4: Fraction(-4)})
    {0: 1, 4: -6}
    """
    scaled, _ = over_common_denominator([(v.numerator, v.denominator) for v in entries.values()])
    divisor = math.gcd(*scaled)
    return {i: value // divisor for i, value in zip(entries, scaled, strict=True) if value}


@dataclass(frozen=True)
class Strict:
    """A vector whose product with every row is positive."""

    vector: Vector


@dataclass(frozen=True)
class FarkasMultipliers:
    """Multipliers λ > 0 on some rows, with Σ λ_i z_i = 0."""

    proof: ProvedOverlap
    names: Indices
    """The caller's number for each row of the problem that the solver was given."""

    @property
    def rows(self) -> Indices:
        """The rows that may have a multiplier, by the caller's numbers."""
        return self.names[self.proof.rows]

    def weights(self, budget: Budget) -> Vector:
        """Compute the exact multipliers, which can cost far more than the verdict did."""
        overlap = self.proof.weights(budget)
        pairs = zip(overlap.rows, overlap.weights, strict=True)
        return whole_numbers({int(self.names[i]): weight for i, weight in pairs})

    def thinned(self, budget: Budget) -> "FarkasMultipliers":
        """These multipliers, with `rows` cut down to those whose exact weight is not 0.

        With many columns, the exact weights may use fewer rows than the solver's proof did.
        """
        rows = np.array(self.proof.weights(budget).rows)
        return FarkasMultipliers(replace(self.proof, rows=rows), self.names)


def _separate(
    points: Points, signs: Signs, intercept: bool, names: Indices, budget: Budget
) -> Strict | FarkasMultipliers:
    """Ask the solver. Raises `LimitReached` where it leaves the question undecided."""
    budget.check()
    verdict = TwoClass(points, signs, intercept).decide("auto", budget)
    if isinstance(verdict, Undecided):
        raise LimitReached(verdict.reason)
    if isinstance(verdict, Inseparable):
        return FarkasMultipliers(verdict.proof, names)
    return Strict(whole_numbers(dict(enumerate(verdict.plane.ratio[0]))))


def through_origin(signed: Points, names: Indices, budget: Budget) -> Strict | FarkasMultipliers:
    """Gordan's alternative for these signed rows, which the caller numbers as `names`.

    In an exact sparse matrix, rows that a column of one sign separates are peeled off first.
    """
    if not isinstance(signed, IntegerPoints):
        return _separate(signed, np.ones(len(names), np.int8), False, names, budget)
    peeling = ExactPeeling(signed)
    if not len(peeling.rest):
        return Strict(peeling.extend({}))
    rest = signed.take(peeling.rest)
    used = np.unique(rest.columns) if len(rest.columns) else np.arange(1)
    signs = np.ones(len(peeling.rest), np.int8)
    outcome = _separate(rest.take(columns=used), signs, False, names[peeling.rest], budget)
    if isinstance(outcome, FarkasMultipliers):
        return outcome
    return Strict(peeling.extend({int(used[k]): value for k, value in outcome.vector.items()}))


def signs_along(points: Points, vector: Vector, budget: Budget) -> Signs:
    """The exact sign of each row's product with the vector."""
    if not vector:
        return np.zeros(points.shape[0], np.int8)
    if isinstance(points, IntegerPoints):
        budget.check()
        signs: Signs = np.sign(points.products(vector)).astype(np.int8)
        return signs
    columns = sorted(vector)
    if len(columns) < points.shape[1]:
        points = SubsetPoints(points, columns=np.array(columns))
    plane = Plane.from_integers(np.array([*map(vector.get, columns), 0], dtype=object))
    return sides(points, plane, budget)


@dataclass(eq=False)
class Problem(TwoClass):
    """The signed rows that a diagnosis examines: points, each times the sign of its class.

    In `signed` and in every vector, the intercept is the last column. A regression family builds
    its own signed rows, and passes them to `of_rows`.
    """

    equalities: Indices = field(default_factory=lambda: np.arange(0))
    """The rows that stand for both z and -z, and so require z · w = 0."""
    absorbed: int = 0
    """The number of leading columns that are fixed effects, and so are not reported."""

    @classmethod
    def of_rows(cls, signed: Points, equalities: Indices, absorbed: int) -> "Problem":
        """A problem whose rows are already signed, and need no further intercept."""
        signs = np.ones(signed.shape[0], np.int8)
        return cls(signed, signs, False, equalities=equalities, absorbed=absorbed)

    @cached_property
    def signed(self) -> Points:
        return super().signed if self.integer_rows is None else self.integer_rows

    @cached_property
    def integer_rows(self) -> IntegerPoints | None:
        """The signed rows as an exact sparse matrix, or None if the points are not stored as one.

        The algorithms that use the structure of factors need this form.
        """
        if not isinstance(points := self.points, IntegerPoints):
            return None
        if self.intercept:
            count, width = points.shape
            ones = self.all_rows, np.full(count, width), np.ones(count, int)
            points = IntegerPoints.summing([points.entries, ones], count, [*points.denominators, 1])
        return points if (self.signs > 0).all() else points.take(self.all_rows, self.signs)

    @cached_property
    def all_rows(self) -> Indices:
        return np.arange(len(self.signs))

    @cached_property
    def levels(self) -> Indices:
        """The sparse columns of 0, 1 and -1, which are eliminated without a dense matrix.

        They are the fixed effects, or else the rare levels of factors, if those are many.
        """
        if self.absorbed or (signed := self.integer_rows) is None:
            return np.arange(self.absorbed)
        is_level = np.array([bottom == 1 for bottom in signed.denominators], bool)
        is_level &= 20 * np.bincount(signed.columns, minlength=len(is_level)) < signed.shape[0]
        is_level[signed.columns[signed.values != signed.signs]] = False
        return np.flatnonzero(is_level & (is_level.sum() > MANY_LEVELS))

    def only(self, columns: Indices) -> "Problem":
        """The problem on some columns, which are in ascending order and hold all fixed effects."""
        return Problem.of_rows(self.signed.take(columns=columns), self.equalities, self.absorbed)

    def separate(
        self, budget: Budget, rows: Indices | None = None, columns: Indices | None = None
    ) -> Strict | FarkasMultipliers:
        """Gordan's alternative on some rows and features, taking equalities as inequalities."""
        names = self.all_rows if rows is None else rows
        if self.intercept:
            # The affine form lets the solver centre the columns.
            points = self.points.take(rows, columns=columns)
            outcome = _separate(points, self.signs[names], True, names, budget)
        else:
            outcome = through_origin(self.signed.take(rows, columns=columns), names, budget)
        if isinstance(outcome, FarkasMultipliers) or columns is None:
            return outcome
        places = [*columns.tolist(), self.points.shape[1]]
        return Strict({places[j]: value for j, value in outcome.vector.items()})
