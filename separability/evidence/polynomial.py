"""The map to monomials, and the claim that a degree is the least that separates."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from separability.errors import InputError
from separability.evidence import fields as f
from separability.evidence.multiclass import ClassesClaim
from separability.evidence.two_class import TwoClassClaim
from separability.support import limits


@dataclass(frozen=True)
class Polynomial:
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
        return {"kind": self.kind, "degree": self.degree}

    @classmethod
    def from_json(cls, stored: Any) -> Self:
        return cls(f.field(stored, "degree", int))


@dataclass(frozen=True)
class LeastDegreeClaim:
    """Separable on the certificate's monomials, and inseparable on those of one degree less."""

    kind: ClassVar[str] = "least-degree"
    format: ClassVar[int] = 2
    at_degree: TwoClassClaim | ClassesClaim
    below: TwoClassClaim | ClassesClaim

    @property
    def verdict(self) -> str:
        return self.at_degree.verdict

    @property
    def intercept(self) -> bool:
        return self.at_degree.intercept

    def to_json(self) -> dict[str, Any]:
        return {**self.at_degree.to_json(), "one_degree_less": self.below.to_json()}

    @classmethod
    def from_json(cls, fields: f.Fields) -> Self:
        kind = ClassesClaim if "one_vs_rest" in fields else TwoClassClaim
        below = kind.from_json(f.field(fields, "one_degree_less", dict))
        return cls(kind.from_json(fields), below)
