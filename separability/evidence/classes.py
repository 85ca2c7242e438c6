"""The claims that `verify` makes: about two classes, several classes, and the least degree."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Annotated, Any, ClassVar, Self

from separability.errors import InvalidCertificate
from separability.evidence.codec import (
    Codec,
    JsonObject,
    Placement,
    Stored,
    codec_for,
    read_key,
    under_one_key,
)
from separability.evidence.geometry import BalancedShares, HullPoints, Hyperplane
from separability.evidence.numerals import decimal_text

MARGIN_DIGITS = 13
"""The significant digits with which the ends of a margin are shown."""

_Intercept = Annotated[bool, Placement(first=True, omit_default=True)]


@dataclass(frozen=True)
class MarginClaim:
    """The maximum margin is between `lower` and `upper`."""

    lower: Fraction
    """No row is nearer than this to the separating hyperplane."""
    upper: Fraction
    hull_points: HullPoints
    """The evidence for `upper`: a point in each class's hull, at most `2 * upper` apart."""


@dataclass(frozen=True)
class HingeLossClaim:
    """The least hinge loss is between `lower` and `upper`."""

    lower: Fraction
    upper: Fraction
    hyperplane: Hyperplane
    """The evidence for `upper`: a hyperplane whose loss is no more than that."""
    balance: BalancedShares
    """The evidence for `lower`."""


@dataclass(frozen=True)
class TwoClassClaim(Stored):
    """Two classes are separable, as a hyperplane shows, or inseparable, as an overlap shows."""

    kind: ClassVar[str] = "two-class"
    evidence: Annotated[
        Hyperplane | HullPoints,
        under_one_key(hyperplane=Hyperplane, overlap=HullPoints),
        Placement(inline=True),
    ]
    margin: Annotated[MarginClaim | None, Placement(omit_default=True)] = None
    """Only with a hyperplane, and only if the margin was computed."""
    intercept: _Intercept = True
    """False if the claim is about hyperplanes through the origin."""
    hinge_loss: Annotated[HingeLossClaim | None, Placement(omit_default=True)] = None
    """Only with an overlap, and only if it was asked for. A separator shows that the loss is 0."""

    @property
    def format(self) -> int:
        if self.hinge_loss is not None:
            return 3
        return 1 if self.intercept else 2

    @property
    def verdict(self) -> str:
        return "separable" if isinstance(self.evidence, Hyperplane) else "inseparable"


@dataclass(frozen=True)
class KeslerMultipliers:
    """Evidence that no linear classifier gets every row right.

    Each k stands for a constraint: the row `rows[k]` must score more for its own class than for
    the class `rivals[k]`. With the positive `weights`, these differences of scores sum to zero for
    every classifier, so they cannot all be positive.
    """

    rows: tuple[int, ...]
    rivals: tuple[int, ...]
    weights: tuple[Fraction, ...]


def _write_comparison(claim: TwoClassClaim) -> dict[str, Any]:
    return {"verdict": claim.verdict, **claim.to_json()}


def _read_comparison(stored: Any, key: str) -> TwoClassClaim:
    claim = codec_for(TwoClassClaim).read(stored, key)
    if read_key(stored, "verdict", str) != claim.verdict:
        raise InvalidCertificate("a comparison's verdict is not the one that its evidence is for")
    return claim


_Comparison = Annotated[TwoClassClaim, Codec(_write_comparison, _read_comparison)]
"""A two-class claim inside a claim about several classes. It is stored with its own verdict."""


@dataclass(frozen=True)
class ClassesClaim(Stored):
    """Whether one linear classifier separates several classes, and which of them are separable."""

    kind: ClassVar[str] = "several-classes"
    joint: Annotated[
        tuple[Hyperplane, ...] | KeslerMultipliers,
        under_one_key(scores=tuple[Hyperplane, ...], conflict=KeslerMultipliers),
        Placement(inline=True),
    ]
    """A score for each class, such that every row scores most for its own; or why none exist."""
    pairs: tuple[_Comparison, ...]
    """The pairs of classes in the order (0, 1), (0, 2), ..., (1, 2), ...; the later is positive.

    This may be empty if `joint` holds scores, since the difference of two scores separates a pair.
    """
    one_vs_rest: tuple[_Comparison, ...]
    """Each class, as the positive one, against all the others."""
    intercept: _Intercept = True
    """False if the scores, and every comparison, are through the origin."""

    @property
    def format(self) -> int:
        own_format = 1 if self.intercept and self.pairs else 2
        return max([own_format, *(each.format for each in (*self.pairs, *self.one_vs_rest))])

    @property
    def verdict(self) -> str:
        return "inseparable" if isinstance(self.joint, KeslerMultipliers) else "separable"


@dataclass(frozen=True)
class LeastDegreeClaim:
    """The degree of the certificate's polynomial map is the least at which the classes separate."""

    kind: ClassVar[str] = "least-degree"
    at_degree: TwoClassClaim | ClassesClaim
    """The claim that the monomials up to that degree separate the classes."""
    below: TwoClassClaim | ClassesClaim
    """The claim that the monomials up to one degree less do not."""

    @property
    def format(self) -> int:
        return max(2, self.at_degree.format, self.below.format)

    @property
    def verdict(self) -> str:
        return self.at_degree.verdict

    @property
    def intercept(self) -> bool:
        return self.at_degree.intercept

    def to_json(self) -> dict[str, Any]:
        return {**self.at_degree.to_json(), "one_degree_less": self.below.to_json()}

    @classmethod
    def from_json(cls, stored: JsonObject) -> Self:
        kind = ClassesClaim if "one_vs_rest" in stored else TwoClassClaim
        below = read_key(stored, "one_degree_less", kind)
        return cls(kind.from_json(stored), below)


def margin_ends(lower: Fraction, upper: Fraction) -> tuple[str, str]:
    """The two ends of a margin or a hinge loss as decimals, rounded outwards to stay true."""
    return decimal_text(lower, MARGIN_DIGITS), decimal_text(upper, MARGIN_DIGITS, up=True)


def margin_text(lower: Fraction, upper: Fraction) -> str:
    """The two ends of a margin, worded to follow "the margin is".

    >>> margin_text(Fraction(1, 4), Fraction(1, 3))
    'between 0.25 and 0.3333333333334'
    """
    low, high = margin_ends(lower, upper)
    return f"exactly {low}" if low == high else f"between {low} and {high}"
