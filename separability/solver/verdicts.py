"""Verdicts, each with its evidence. Rows are numbered as in the Points that were decided."""

from dataclasses import dataclass
from fractions import Fraction
from typing import ClassVar, Literal

from separability.evidence.geometry import HullPoints, Hyperplane
from separability.points import Indices
from separability.points.arithmetic import ieee_arithmetic
from separability.solver.prove.proofs import Plane, ProvedOverlap
from separability.support.budget import Budget


@dataclass(frozen=True)
class Separable:
    """Every row is proved to be strictly on its side of the plane."""

    name: ClassVar[Literal["separable"]] = "separable"
    plane: Plane

    @property
    def hyperplane(self) -> Hyperplane:
        return self.plane.exact


@dataclass(frozen=True)
class Inseparable:
    """The hulls of the two classes are proved to meet, already on a few rows."""

    name: ClassVar[Literal["inseparable"]] = "inseparable"
    proof: ProvedOverlap

    @property
    def rows(self) -> Indices:
        """Rows that already cannot be separated, in ascending order. They hold `overlap`."""
        return self.proof.rows

    @ieee_arithmetic()
    def overlap(self, budget: Budget | None = None) -> HullPoints:
        """The exact weights. They can cost far more than the verdict; raises `LimitReached`."""
        return self.proof.weights(budget or Budget())


@dataclass(frozen=True)
class Undecided:
    """A limit was reached. Nothing is claimed."""

    name: ClassVar[Literal["undecided"]] = "undecided"
    reason: str


Verdict = Separable | Inseparable | Undecided


@dataclass(frozen=True)
class Bracket:
    """Proved ends of the maximum margin, as decimals of 11 digits, rounded outwards.

    Every row is at least `lower` from `hyperplane`, on its own side, and the two `hull_points` are
    at most `2 * upper` apart. Their rows are the support. `limit` says why the bracket is wider
    than asked for, if it is.
    """

    lower: Fraction
    upper: Fraction
    hyperplane: Hyperplane
    hull_points: HullPoints
    limit: str | None = None
