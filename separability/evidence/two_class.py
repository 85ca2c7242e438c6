"""The claim that two classes can, or cannot, be separated."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any, ClassVar, Self

from separability.errors import InvalidCertificate
from separability.evidence import fields as f
from separability.evidence.geometry import HullPoints, Hyperplane
from separability.evidence.numerals import decimal_text, rational_text

MARGIN_DIGITS = 13


@dataclass(frozen=True)
class MarginClaim:
    """No row is nearer to the hyperplane than `lower`; the hull points are within `2 * upper`."""

    lower: Fraction
    upper: Fraction
    hull_points: HullPoints


@dataclass(frozen=True)
class TwoClassClaim:
    """A separating hyperplane, perhaps with the margin, or an overlap."""

    kind: ClassVar[str] = "two-class"
    evidence: Hyperplane | HullPoints
    margin: MarginClaim | None = None
    intercept: bool = True
    """False if the claim is about hyperplanes through the origin."""

    @property
    def format(self) -> int:
        return 1 if self.intercept else 2

    @property
    def verdict(self) -> str:
        return "separable" if isinstance(self.evidence, Hyperplane) else "inseparable"

    def to_json(self) -> dict[str, Any]:
        fields: dict[str, Any] = {} if self.intercept else {"intercept": False}
        if isinstance(self.evidence, HullPoints):
            return fields | {"overlap": f.hull_points_json(self.evidence)}
        fields["hyperplane"] = f.hyperplane_json(self.evidence)
        if self.margin is not None:
            fields["margin"] = {
                "lower": rational_text(self.margin.lower),
                "upper": rational_text(self.margin.upper),
                "hull_points": f.hull_points_json(self.margin.hull_points),
            }
        return fields

    @classmethod
    def from_json(cls, fields: f.Fields) -> Self:
        if ("hyperplane" in fields) == ("overlap" in fields):
            raise InvalidCertificate("expected exactly one of the keys 'hyperplane' and 'overlap'")
        margin, intercept = None, f.read_intercept(fields)
        if fields.get("margin") is not None:
            ends = f.field(fields, "margin", dict)
            points = f.read_hull_points(f.field(ends, "hull_points", dict))
            margin = MarginClaim(f.number(ends, "lower"), f.number(ends, "upper"), points)
        if "overlap" in fields:
            return cls(f.read_hull_points(f.field(fields, "overlap", dict)), margin, intercept)
        return cls(f.read_hyperplane(f.field(fields, "hyperplane", dict)), margin, intercept)


def margin_ends(lower: Fraction, upper: Fraction) -> tuple[str, str]:
    """Both ends as decimals, rounded outwards."""
    return decimal_text(lower, MARGIN_DIGITS), decimal_text(upper, MARGIN_DIGITS, up=True)


def margin_text(lower: Fraction, upper: Fraction) -> str:
    """Both ends inside a sentence.

    >>> margin_text(Fraction(1, 4), Fraction(1, 3))
    'between 0.25 and 0.3333333333334'
    """
    low, high = margin_ends(lower, upper)
    return f"exactly {low}" if low == high else f"between {low} and {high}"
