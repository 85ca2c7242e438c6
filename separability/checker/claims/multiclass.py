"""The checks of the claims about several classes."""

import math
from collections import defaultdict
from itertools import combinations, permutations
from operator import sub

from separability.checker.arithmetic import common_denominator, weighted_sum
from separability.checker.claims.two_class import check_two_class
from separability.checker.dataset import HeldRows, LabelledRows, row_name
from separability.checker.packed import PackedRows
from separability.checker.readers import Row
from separability.errors import InvalidCertificate
from separability.evidence.geometry import Hyperplane
from separability.evidence.multiclass import ClassesClaim, KeslerMultipliers
from separability.evidence.two_class import TwoClassClaim


def check_classes(claim: ClassesClaim, data: LabelledRows) -> str:
    count, pair_count = data.class_count, math.comb(data.class_count, 2)
    implied = not claim.pairs and claim.verdict == "separable"
    if len(claim.one_vs_rest) != count or not (implied or len(claim.pairs) == pair_count):
        raise InvalidCertificate(
            f"expected a claim for every pair and every one of {count} classes, "
            f"found {len(claim.pairs)} and {len(claim.one_vs_rest)}"
        )
    if any(each.intercept != claim.intercept for each in (*claim.pairs, *claim.one_vs_rest)):
        raise InvalidCertificate("some comparisons have an intercept, and some have none")
    held = HeldRows(data)
    proved = _check_joint(claim, held)
    for pair, (low, high) in zip(claim.pairs, combinations(range(count), 2), strict=False):
        _check_comparison(pair, held, high, low)
    for code, alone in enumerate(claim.one_vs_rest):
        _check_comparison(alone, held, code, None)
    pairs, rest = (
        sum(each.verdict == "separable" for each in claims)
        for claims in (claim.pairs, claim.one_vs_rest)
    )
    return (
        f"{proved}; exactly {pair_count if implied else pairs} of the {pair_count} pairs are "
        f"separable, and {rest} of the {count} classes from the rest"
    )


def _check_joint(claim: ClassesClaim, held: HeldRows) -> str:
    classifier = "linear classifier" + ("" if claim.intercept else " through the origin")
    if isinstance(claim.joint, KeslerMultipliers):
        _check_conflict(claim.joint, held.all(), claim.intercept)
        return f"no {classifier} gets {len(set(claim.joint.rows)):,} of the rows right"
    if not claim.intercept and any(score.offset for score in claim.joint):
        raise InvalidCertificate("a score does not pass through the origin")
    _check_scores(claim.joint, held)
    return f"one {classifier} gets all {sum(map(len, held.by_class)):,} rows right"


def _check_comparison(claim: TwoClassClaim, held: HeldRows, high: int, low: int | None) -> None:
    if _plainly_separates(claim, held, high, low):
        return
    try:
        check_two_class(claim, held.versus(high, low))
    except InvalidCertificate as error:
        other = "the rest" if low is None else f"class {low}"
        raise InvalidCertificate(
            f"class {high} against {other} (classes count from 0): {error}"
        ) from None


def _plainly_separates(claim: TwoClassClaim, held: HeldRows, high: int, low: int | None) -> bool:
    """The quick way to accept a bare separator. The slow way then names any row at fault."""
    found = claim.evidence
    if not isinstance(found, Hyperplane) or claim.margin or len(found.normal) != held.columns:
        return False
    plane, _ = common_denominator([*found.normal, found.offset])
    negated = [-entry for entry in plane]
    others = [*held.packed[:high], *held.packed[high + 1 :]] if low is None else [held.packed[low]]
    return (
        (claim.intercept or not found.offset)
        and held.packed[high].all_positive(plane)
        and all(rows.all_positive(negated) for rows in others)
    )


def _check_scores(scores: tuple[Hyperplane, ...], held: HeldRows) -> None:
    if [len(score.normal) for score in scores] != [held.columns] * len(held.packed):
        raise InvalidCertificate(
            f"expected {len(held.packed)} scores, each with a normal of {held.columns} numbers"
        )
    numbers, _ = common_denominator(x for score in scores for x in (*score.normal, score.offset))
    width = held.columns + 1
    planes = [numbers[start : start + width] for start in range(0, len(numbers), width)]
    for code, rival in permutations(range(len(planes)), 2):
        lead = list(map(sub, planes[code], planes[rival]))
        if not held.packed[code].all_positive(lead):
            row = next(x for x in held.by_class[code] if not PackedRows([x]).all_positive(lead))
            raise InvalidCertificate(f"{row_name(row.number)} does not score most for its class")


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
