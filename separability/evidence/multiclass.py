"""The claims about several classes: one classifier for all, each pair, each against the rest."""

import itertools
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, ClassVar, Self

from separability.checker.arithmetic import common_denominator, weighted_sum
from separability.checker.dataset import LabelledRows, row_name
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
    """`pairs` are in the order (0, 1), (0, 2), ..., (1, 2), ...; the later class is positive."""

    kind: ClassVar[str] = "several-classes"
    joint: tuple[Hyperplane, ...] | KeslerMultipliers
    pairs: tuple[TwoClassClaim, ...]
    one_vs_rest: tuple[TwoClassClaim, ...]

    @property
    def verdict(self) -> str:
        return "inseparable" if isinstance(self.joint, KeslerMultipliers) else "separable"

    def to_json(self) -> dict[str, Any]:
        fields: dict[str, Any] = {}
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
        return cls(joint, pairs, tuple(map(_read_comparison, f.items(fields, "one_vs_rest", dict))))

    def check(self, data: LabelledRows) -> str:
        count = data.class_count
        if (len(self.pairs), len(self.one_vs_rest)) != (count * (count - 1) // 2, count):
            raise InvalidCertificate(
                f"expected a claim for every pair and every one of {count} classes, "
                f"found {len(self.pairs)} and {len(self.one_vs_rest)}"
            )
        data = _held(data)
        if isinstance(self.joint, KeslerMultipliers):
            _check_conflict(self.joint, data)
            proved = f"no linear classifier gets {len(set(self.joint.rows)):,} of the rows right"
        else:
            proved = (
                f"one linear classifier gets all {_check_scores(self.joint, data):,} rows right"
            )
        for (low, high), claim in zip(
            itertools.combinations(range(count), 2), self.pairs, strict=True
        ):
            _check_comparison(claim, data.versus(high, low), f"class {high} against class {low}")
        for code, claim in enumerate(self.one_vs_rest):
            _check_comparison(claim, data.versus(code), f"class {code} against the rest")
        pairs, rest = (
            sum(claim.verdict == "separable" for claim in claims)
            for claims in (self.pairs, self.one_vs_rest)
        )
        return (
            f"{proved}; exactly {pairs} of the {len(self.pairs)} pairs are separable, "
            f"and {rest} of the {count} classes from the rest"
        )


def _read_comparison(fields: f.Fields) -> TwoClassClaim:
    claim = TwoClassClaim.from_json(fields)
    if f.field(fields, "verdict", str) != claim.verdict:
        raise InvalidCertificate("a comparison's verdict is not the one that its evidence is for")
    return claim


def _held(data: LabelledRows) -> LabelledRows:
    """The same rows from memory, since every comparison makes a pass."""
    rows = list(data.rows())
    return LabelledRows(
        data.columns,
        data.class_count,
        lambda wanted: (pair for pair in rows if wanted is None or pair[1].number in wanted),
    )


def _check_comparison(claim: TwoClassClaim, data: LabelledRows, name: str) -> None:
    try:
        claim.check(data)
    except InvalidCertificate as error:
        raise InvalidCertificate(f"{name} (classes count from 0): {error}") from None


def _check_scores(scores: tuple[Hyperplane, ...], data: LabelledRows) -> int:
    if [len(score.normal) for score in scores] != [data.columns] * data.class_count:
        raise InvalidCertificate(
            f"expected {data.class_count} scores, each with a normal of {data.columns} numbers"
        )
    numbers, _ = common_denominator(x for score in scores for x in (*score.normal, score.offset))
    width = data.columns + 1
    blocks = [numbers[start : start + width] for start in range(0, len(numbers), width)]
    affine = [(block[:-1], block[-1]) for block in blocks]
    count = 0
    for code, row in data.rows():
        values = [row.dot(normal) + offset * row.denominator for normal, offset in affine]
        own = values.pop(code)
        if own <= max(values):
            raise InvalidCertificate(f"{row_name(row.number)} does not score most for its class")
        count += 1
    return count


def _check_conflict(conflict: KeslerMultipliers, data: LabelledRows) -> None:
    if not 0 < len(conflict.rows) == len(conflict.rivals) == len(conflict.weights):
        raise InvalidCertificate("a conflict needs rows, and a rival and a weight for each")
    weights, _ = common_denominator(conflict.weights)
    chosen = data.select(conflict.rows)
    factors = [[0] * len(chosen) for _ in range(data.class_count)]
    for k, ((code, row), rival) in enumerate(zip(chosen, conflict.rivals, strict=True)):
        if weights[k] <= 0 or rival == code or not 0 <= rival < data.class_count:
            raise InvalidCertificate(
                f"{row_name(row.number)} needs a positive weight, and another class as its rival"
            )
        factors[code][k], factors[rival][k] = weights[k], -weights[k]
    rows = [row for _, row in chosen]
    for code, own in enumerate(factors):
        if sum(own) or (any(own) and any(weighted_sum(rows, own, data.columns)[0])):
            raise InvalidCertificate(f"the conflict's weights do not cancel for class {code}")
