"""Verdicts with their evidence. Rows are numbered as in the Points that were decided."""

from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from typing import ClassVar, Literal

import numpy as np

from separability.evidence.geometry import BalancedShares, HullPoints, Hyperplane
from separability.points import Indices
from separability.points.arithmetic import ieee_arithmetic
from separability.solver.prove.proofs import Plane, ProvedOverlap
from separability.support.budget import Budget

OUT_OF_MEMORY = "memory ran out; allow more to go on"


@dataclass(frozen=True)
class Separable:
    """Every row is proved to be strictly on its side of the plane."""

    name: ClassVar[Literal["separable"]] = "separable"
    plane: Plane

    @property
    def hyperplane(self) -> Hyperplane:
        """The separator with exact coefficients."""
        return self.plane.exact


@dataclass(frozen=True)
class Inseparable:
    """The convex hulls of the two classes are proved to meet."""

    name: ClassVar[Literal["inseparable"]] = "inseparable"
    proof: ProvedOverlap

    @property
    def rows(self) -> Indices:
        """Rows that alone cannot be separated, in ascending order. `overlap` uses only these."""
        return self.proof.rows

    @ieee_arithmetic()
    def overlap(self, budget: Budget | None = None) -> HullPoints:
        """Compute the exact weights. This can cost far more than the verdict did, and may raise
        `LimitReached`.
        """
        return self.proof.weights(budget or Budget())


@dataclass(frozen=True)
class Undecided:
    """A limit was reached, which `reason` names. Nothing is claimed about the data."""

    name: ClassVar[Literal["undecided"]] = "undecided"
    reason: str


Verdict = Separable | Inseparable | Undecided


@dataclass(frozen=True)
class Bracket:
    """Proved bounds on the maximum margin, as decimals of 11 digits that are rounded outwards.

    Every row is at least `lower` from `hyperplane`, on its own side. The two `hull_points`, one in
    the hull of each class, are at most `2 * upper` apart, and their rows are the support vectors.
    If the bracket is wider than its target, `limit` names the limit that stopped the search.
    """

    lower: Fraction
    upper: Fraction
    hyperplane: Hyperplane
    hull_points: HullPoints
    limit: str | None = None


@dataclass(frozen=True, eq=False)
class HingeBracket:
    """Proved bounds on the least hinge loss, as decimals that are rounded outwards."""

    lower: Fraction
    upper: Fraction
    plane: Plane | None = None
    """A hyperplane whose loss is at most `upper`. None if the verdict was separable."""
    wrong_rows: Indices = field(default_factory=lambda: np.arange(0))
    """The rows that are strictly on the wrong side of `plane`, the furthest first."""
    shares: Callable[[Budget], BalancedShares] | None = None
    """Computes the evidence for a positive `lower`, which can cost far more than the proof did."""
    limit: str | None = None
    """The limit that left the bracket wider than a relative 1e-6, if one did."""


NO_HINGE_LOSS = HingeBracket(Fraction(0), Fraction(0))
