"""An exact hyperplane that also has a float approximation."""

from fractions import Fraction
from functools import cached_property
from typing import Self

import numpy as np

from separability.evidence.geometry import Hyperplane
from separability.points import ExactRows, Floats
from separability.points.exact import Integers, over_common_denominator


class Plane:
    """`coefficients` holds the nearest doubles to the exact normal, followed by the offset."""

    def __init__(self, coefficients: Floats, ratio: tuple[Integers, int] | None) -> None:
        self.coefficients = coefficients
        self._ratio = ratio

    @classmethod
    def from_floats(cls, coefficients: Floats) -> Self:
        """The plane with exactly these finite coefficients."""
        return cls(coefficients, None)

    @classmethod
    def from_integers(cls, integers: Integers) -> Self:
        """The plane with these coefficients, scaled by a power of two to at most 1."""
        denominator = 1 << max(abs(value).bit_length() for value in integers)
        return cls((integers / denominator).astype(np.float64), (integers, denominator))

    @classmethod
    def from_exact(cls, hyperplane: Hyperplane) -> Self:
        """A positive multiple of this hyperplane."""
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
        integers, denominator = self.ratio
        *normal, offset = (Fraction(value, denominator) for value in integers)
        return Hyperplane(tuple(normal), offset)
