"""A two-class problem in homogeneous form.

Row i becomes z_i = y_i (x_i, 1), or y_i x_i without an intercept. By Gordan's theorem either some
vector w has z_i · w > 0 on every row, or positive weights on some rows give Σ λ_i z_i = 0.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from separability.evidence.vectors import Vector
from separability.points import Indices, Points, Signs, SubsetPoints
from separability.points.derived import Signed, VStack, constant_points, with_ones
from separability.solver import Inseparable, Separable, Undecided, decide
from separability.solver.prove.plane import Plane
from separability.solver.prove.separator import sides
from separability.support.budget import Budget, LimitReached


def whole_numbers(entries: Mapping[int, Fraction] | Mapping[int, int]) -> Vector:
    """The smallest positive multiple with integer entries, without its zeros.

    >>> whole_numbers({0: Fraction(2, 3), 1: Fraction(0), 4: Fraction(-4)})
    {0: 1, 4: -6}
    """
    common = math.lcm(*{value.denominator for value in entries.values()})
    scaled = {i: v.numerator * (common // v.denominator) for i, v in entries.items() if v}
    divisor = math.gcd(*scaled.values())
    return {i: value // divisor for i, value in scaled.items()}


@dataclass(frozen=True)
class Strict:
    """A vector whose product with every row is positive."""

    vector: Vector


@dataclass(frozen=True)
class FarkasMultipliers:
    """Rows of which a positive combination is zero."""

    verdict: Inseparable
    names: Indices
    """What the caller calls each row that was decided. An added origin has no name."""

    @property
    def rows(self) -> Indices:
        rows = self.verdict.rows
        return self.names[rows[rows < len(self.names)]]

    def weights(self, budget: Budget) -> Vector:
        """The combination. It can cost far more than the verdict."""
        overlap = self.verdict.overlap(budget)
        pairs = zip(overlap.rows, overlap.weights, strict=True)
        return whole_numbers({int(self.names[i]): w for i, w in pairs if i < len(self.names)})

    def thinned(self, budget: Budget) -> "FarkasMultipliers":
        """The same on only the rows that `weights` uses, which for many columns may be fewer."""
        rows = np.array(self.verdict.overlap(budget).rows)
        return FarkasMultipliers(Inseparable(replace(self.verdict.proof, rows=rows)), self.names)


def _settled(points: Points, signs: Signs, engine: str, budget: Budget) -> Separable | Inseparable:
    budget.check()
    verdict = decide(points, signs, engine, budget)
    if isinstance(verdict, Undecided):
        raise LimitReached(verdict.reason)
    return verdict


def through_origin(
    signed: Points, names: Indices, budget: Budget, engine: str = "auto"
) -> Strict | FarkasMultipliers:
    """Gordan's alternative for these rows: separate them from the origin."""
    count, columns = signed.shape
    origin = constant_points(np.zeros((1, columns), np.int8), signed)
    signs = np.append(np.ones(count, np.int8), np.int8(-1))
    verdict = _settled(VStack(signed, origin), signs, engine, budget)
    if isinstance(verdict, Inseparable):
        return FarkasMultipliers(verdict, names)
    # The offset is negative, so the rows stay positive without it.
    return Strict(whole_numbers(dict(enumerate(verdict.plane.ratio[0][:-1]))))


def signs_along(points: Points, vector: Vector, budget: Budget) -> Signs:
    """The exact sign of each row's product with the vector."""
    if not vector:
        return np.zeros(points.shape[0], np.int8)
    columns = sorted(vector)
    if len(columns) < points.shape[1]:
        points = SubsetPoints(points, columns=np.array(columns))
    plane = Plane.from_integers(np.array([*map(vector.get, columns), 0], dtype=object))
    return sides(points, plane, budget)


class Problem:
    """Points with signs. In `signed` and in every vector, the intercept is the last column."""

    def __init__(self, points: Points, signs: Signs, intercept: bool = True) -> None:
        self.points, self.signs, self.intercept = points, signs, intercept
        self.signed = Signed(with_ones(points) if intercept else points, signs)
        self.all_rows = np.arange(len(signs))

    def separate(
        self, budget: Budget, rows: Indices | None = None, columns: Indices | None = None
    ) -> Strict | FarkasMultipliers:
        """Gordan's alternative on some rows and features. None keeps all."""
        whole = rows is None and columns is None
        points = self.points if whole else SubsetPoints(self.points, rows, columns)
        names = self.all_rows if rows is None else rows
        places = list(range(points.shape[1])) if columns is None else columns.tolist()
        if self.intercept:
            # The affine form lets the solver centre the columns.
            verdict = _settled(points, self.signs[names], "auto", budget)
            if isinstance(verdict, Inseparable):
                return FarkasMultipliers(verdict, names)
            entries = dict(
                zip([*places, self.points.shape[1]], verdict.plane.ratio[0], strict=True)
            )
            return Strict(whole_numbers(entries))
        outcome = through_origin(Signed(points, self.signs[names]), names, budget)
        if isinstance(outcome, FarkasMultipliers):
            return outcome
        return Strict({places[j]: value for j, value in outcome.vector.items()})
