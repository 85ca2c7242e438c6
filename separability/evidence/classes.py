"""The claim that two classes can, or cannot, be separated."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any, ClassVar, Self

from separability.errors import InvalidCertificate
from separability.evidence import codec as f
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


@dataclass(frozen=True)
class KeslerMultipliers:
    """Positive weights on demands "`rows[k]` scores more for its own class than for `rivals[k]`".

    The weighted sum of those differences is zero whatever the scores, so not all are positive.
    """

    rows: tuple[int, ...]
    rivals: tuple[int, ...]
    weights: tuple[Fraction, ...]


@dataclass(frozen=True)
class ClassesClaim:
    """`pairs` are in the order (0, 1), (0, 2), ..., (1, 2), ...; the later class is positive.

    Where `joint` separates, `pairs` may be empty: the difference of two scores separates each pair.
    """

    kind: ClassVar[str] = "several-classes"
    joint: tuple[Hyperplane, ...] | KeslerMultipliers
    pairs: tuple[TwoClassClaim, ...]
    one_vs_rest: tuple[TwoClassClaim, ...]
    intercept: bool = True
    """False if the scores, and every comparison, are through the origin."""

    @property
    def format(self) -> int:
        parts = (*self.pairs, *self.one_vs_rest)
        return max([1 if self.intercept and self.pairs else 2, *(part.format for part in parts)])

    @property
    def verdict(self) -> str:
        return "inseparable" if isinstance(self.joint, KeslerMultipliers) else "separable"

    def to_json(self) -> dict[str, Any]:
        fields: dict[str, Any] = {} if self.intercept else {"intercept": False}
        if isinstance(self.joint, KeslerMultipliers):
            fields["conflict"] = {
                "rows": list(self.joint.rows),
                "rivals": list(self.joint.rivals),
                "weights": list(map(rational_text, self.joint.weights)),
            }
        else:
            fields["scores"] = list(map(f.hyperplane_json, self.joint))
        for key, claims in (("pairs", self.pairs), ("one_vs_rest", self.one_vs_rest)):
            fields[key] = [{"verdict": claim.verdict, **claim.to_json()} for claim in claims]
        return fields

    @classmethod
    def from_json(cls, fields: f.Fields) -> Self:
        if ("scores" in fields) == ("conflict" in fields):
            raise InvalidCertificate("expected exactly one of the keys 'scores' and 'conflict'")
        joint: tuple[Hyperplane, ...] | KeslerMultipliers
        if "scores" in fields:
            joint = tuple(map(f.read_hyperplane, f.items(fields, "scores", dict)))
        else:
            part = f.field(fields, "conflict", dict)
            rows, rivals = f.items(part, "rows", int), f.items(part, "rivals", int)
            joint = KeslerMultipliers(rows, rivals, f.numbers(part, "weights"))
        pairs = tuple(map(_read_comparison, f.items(fields, "pairs", dict)))
        rest = tuple(map(_read_comparison, f.items(fields, "one_vs_rest", dict)))
        return cls(joint, pairs, rest, f.read_intercept(fields))


def _read_comparison(fields: f.Fields) -> TwoClassClaim:
    claim = TwoClassClaim.from_json(fields)
    if f.field(fields, "verdict", str) != claim.verdict:
        raise InvalidCertificate("a comparison's verdict is not the one that its evidence is for")
    return claim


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
