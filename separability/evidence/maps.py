"""Feature maps as data. `features/` applies them for the solver, and `checker/maps/` again."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, Self

from separability.errors import InputError
from separability.evidence.codec import Stored, encode
from separability.support import limits


class FeatureMap(Protocol):
    """A map from rows to rows, stated exactly, so that a certificate can carry it."""

    kind: ClassVar[str]

    def describe(self) -> str:
        """The map in a few words, such as "34 -> 200, relu"."""

    def to_json(self) -> dict[str, Any]:
        """The stored form, with its `kind`."""

    @classmethod
    def from_json(cls, stored: Any) -> Self:
        """The inverse of `to_json`."""


@dataclass(frozen=True)
class Polynomial(Stored):
    """The monomials of degree 1 to `degree`, by degree and then in lexicographic order.

    For the columns a and b at degree 2, they are a, b, a², ab and b².
    """

    kind: ClassVar[str] = "polynomial"
    degree: int

    def __post_init__(self) -> None:
        if not 1 <= self.degree <= limits.DEGREE:
            raise InputError(
                f"the degree is {self.degree}; give one from 1 to the limit of {limits.DEGREE}"
            )

    def width(self, columns: int) -> int:
        """The number of monomials in this many columns. Raises `InputError` past the limit."""
        count = math.comb(columns + self.degree, self.degree) - 1
        if self.degree > 1 and count > limits.MONOMIALS:
            raise InputError(
                f"{columns:,} columns have more than the limit of {limits.MONOMIALS:,} monomials "
                f"up to degree {self.degree}; use a lower degree or fewer columns"
            )
        return count

    def describe(self) -> str:
        return f"monomials up to degree {self.degree}"

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind, **encode(self)}
