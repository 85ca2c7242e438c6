"""The two kinds of evidence for a verdict: an exact `Plane`, and a `ProvedOverlap`."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, partial
from typing import Self

import numpy as np
from flint import fmpz

from separability.evidence.geometry import HullPoints, Hyperplane
from separability.evidence.numerals import unreduced
from separability.points import ExactRows, Floats, Indices
from separability.points.exact import Integers, over_common_denominator
from separability.support.budget import Budget


class Plane:
    """A hyperplane with exact coefficients: the normal, followed by the offset.

    `coefficients` holds the nearest doubles, and `ratio` the exact values.
    """

    def __init__(self, coefficients: Floats, ratio: tuple[Integers, int] | None) -> None:
        self.coefficients = coefficients
        self._ratio = ratio

    @classmethod
    def from_floats(cls, coefficients: Floats) -> Self:
        """The plane with exactly these finite coefficients."""
        return cls(coefficients, None)

    @classmethod
    def from_integers(cls, integers: Integers) -> Self:
        """The plane with these coefficients, divided by a power of two so that none exceeds 1."""
        denominator = 1 << max(abs(value).bit_length() for value in integers)
        return cls((integers / denominator).astype(np.float64), (integers, denominator))

    @classmethod
    def from_exact(cls, hyperplane: Hyperplane) -> Self:
        """The plane whose coefficients are a positive multiple of this hyperplane's."""
        values = (*hyperplane.normal, hyperplane.offset)
        integers, _ = over_common_denominator([value.as_integer_ratio() for value in values])
        return cls.from_integers(np.array(integers, dtype=object))

    @property
    def ratio(self) -> tuple[Integers, int]:
        """The exact coefficients, as integers over one positive denominator."""
        if self._ratio is None:
            column = ExactRows.from_floats(self.coefficients[:, None])
            self._ratio = column.numerators[:, 0], column.denominators[0]
        return self._ratio

    @cached_property
    def exact(self) -> Hyperplane:
        """The plane as a `Hyperplane` of fractions."""
        integers, denominator = self.ratio
        *normal, offset = (Fraction(value, denominator) for value in integers)
        return Hyperplane(tuple(normal), offset)


@dataclass(frozen=True)
class ProvedOverlap:
    """Rows, in ascending order, on which the hulls are proved to meet.

    `weights` is a function that computes exact weights, which can cost far more than the proof did.
    Some overlap has positive weight on every one of `rows`, but the computed one may use fewer.
    """

    rows: Indices
    weights: Callable[[Budget], HullPoints]

    @classmethod
    def on_rows(cls, rows: Indices, weights: Callable[[Budget], HullPoints]) -> "ProvedOverlap":
        """An overlap on these ascending rows, where `weights` works on a copy of only those."""
        return cls(rows, partial(_renumbered_weights, weights, rows))

    def renumbered(self, numbers: Indices) -> "ProvedOverlap":
        """This proof with row i called `numbers[i]`, for the inverse of a reduction.

        The numbers must ascend.
        """
        return ProvedOverlap(
            numbers[self.rows], partial(_renumbered_weights, self.weights, numbers)
        )


class ComputedOnce:
    """Calls `compute(*arguments, budget)` when its weights are first wanted, and keeps them."""

    def __init__(self, compute: Callable[..., HullPoints], *arguments: object) -> None:
        self._compute = partial(compute, *arguments)
        self._result: HullPoints | None = None

    def __call__(self, budget: Budget) -> HullPoints:
        if self._result is None:
            budget.check("computing the overlap's exact weights")
            self._result = self._compute(budget)
        return self._result


def _renumbered_weights(
    weights: Callable[[Budget], HullPoints], numbers: Indices, budget: Budget
) -> HullPoints:
    found = weights(budget)
    return HullPoints(tuple(numbers[list(found.rows)].tolist()), found.weights)


def _known_weights(rows: Indices, weights: Integers, budget: Budget) -> HullPoints:
    return hull_points(rows, weights)


def exact_overlap(rows: Indices, weights: Integers) -> ProvedOverlap:
    """The overlap given by integer weights that are already known to balance these rows."""
    return ProvedOverlap(np.sort(rows[weights > 0]), partial(_known_weights, rows, weights))


def shares(weights: Sequence[int], total: int) -> tuple[Fraction, ...]:
    """Each positive weight over a positive total, in lowest terms.

    >>> shares([2, 3], 6)
    (Fraction(1, 3), Fraction(1, 2))
    """
    # A factor that a weight shares with the total divides their product too. So one greatest common
    # divisor of long numbers serves all the weights.
    product, modulus = fmpz(1), fmpz(total)
    for weight in weights:
        product = product * weight % modulus
    shared = int(product.gcd(modulus))
    factors = (math.gcd(weight, shared) for weight in weights)
    return tuple(unreduced(w // f, total // f) for w, f in zip(weights, factors, strict=True))


def hull_points(rows: Indices, weights: Integers) -> HullPoints:
    """Scale integer weights, whose sums in the two classes are equal, to sum to 1 in each. Rows
    with weight 0 are dropped.
    """
    total = weights.sum() // 2
    used = [i for i in np.argsort(rows).tolist() if weights[i]]
    return HullPoints(tuple(rows[used].tolist()), shares(weights[used].tolist(), total))
