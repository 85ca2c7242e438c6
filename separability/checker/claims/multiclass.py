"""The checks of the claims about several classes."""

import itertools
from collections import defaultdict

from separability.checker.arithmetic import common_denominator, weighted_sum
from separability.checker.claims.two_class import check_two_class
from separability.checker.dataset import HeldRows, LabelledRows, row_name
from separability.checker.readers import Row
from separability.errors import InvalidCertificate
from separability.evidence.geometry import Hyperplane
from separability.evidence.multiclass import ClassesClaim, KeslerMultipliers
from separability.evidence.two_class import TwoClassClaim


def check_classes(claim: ClassesClaim, data: LabelledRows) -> str:
    count = data.class_count
    pair_count = count * (count - 1) // 2
    implied = not claim.pairs and claim.verdict == "separable"
    if len(claim.one_vs_rest) != count or not (implied or len(claim.pairs) == pair_count):
        raise InvalidCertificate(
            f"expected a claim for every pair and every one of {count} classes, "
            f"found {len(claim.pairs)} and {len(claim.one_vs_rest)}"
        )
    if any(each.intercept != claim.intercept for each in (*claim.pairs, *claim.one_vs_rest)):
        raise InvalidCertificate("some comparisons have an intercept, and some have none")
    held = HeldRows(data)
    data = held.all()
    if isinstance(claim.joint, KeslerMultipliers):
        _check_conflict(claim.joint, data, claim.intercept)
        proved = f"no linear classifier gets {len(set(claim.joint.rows)):,} of the rows right"
    else:
        if not claim.intercept and any(score.offset for score in claim.joint):
            raise InvalidCertificate("a score does not pass through the origin")
        proved = f"one linear classifier gets all {_check_scores(claim.joint, data):,} rows right"
    proved = proved if claim.intercept else f"through the origin, {proved}"
    for pair, (low, high) in zip(
        claim.pairs, itertools.combinations(range(count), 2), strict=False
    ):
        _check_comparison(pair, held.versus(high, low), f"class {high} against class {low}")
    for code, alone in enumerate(claim.one_vs_rest):
        _check_comparison(alone, held.versus(code), f"class {code} against the rest")
    pairs, rest = (
        sum(each.verdict == "separable" for each in claims)
        for claims in (claim.pairs, claim.one_vs_rest)
    )
    return (
        f"{proved}; exactly {pair_count if implied else pairs} of the {pair_count} pairs are "
        f"separable, and {rest} of the {count} classes from the rest"
    )


def _check_comparison(claim: TwoClassClaim, data: LabelledRows, name: str) -> None:
    try:
        check_two_class(claim, data)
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


def _check_conflict(conflict: KeslerMultipliers, data: LabelledRows, intercept: bool) -> None:
    if not 0 < len(conflict.rows) == len(conflict.rivals) == len(conflict.weights):
        raise InvalidCertificate("a conflict needs rows, and a rival and a weight for each")
    weights, _ = common_denominator(conflict.weights)
    chosen = data.select(conflict.rows)
    terms: dict[int, list[tuple[Row, int]]] = defaultdict(list)
    for (code, row), rival, weight in zip(chosen, conflict.rivals, weights, strict=True):
        if weight <= 0 or rival == code or not 0 <= rival < data.class_count:
            raise InvalidCertificate(
                f"{row_name(row.number)} needs a positive weight, and another class as its rival"
            )
        terms[code].append((row, weight))
        terms[rival].append((row, -weight))
    for code, own in terms.items():
        rows, factors = zip(*own, strict=True)
        if (intercept and sum(factors)) or any(weighted_sum(rows, factors)[0].values()):
            raise InvalidCertificate(f"the conflict's weights do not cancel for class {code}")
