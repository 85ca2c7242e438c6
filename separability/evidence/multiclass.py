"""The claims about several classes: one classifier for all, each pair, each against the rest."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any, ClassVar, Self

from separability.errors import InvalidCertificate
from separability.evidence import fields as f
from separability.evidence.geometry import Hyperplane
from separability.evidence.numerals import rational_text
from separability.evidence.two_class import TwoClassClaim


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
