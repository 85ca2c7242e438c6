"""The checks of the claims about several classes."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import combinations, permutations
from operator import sub
from typing import NamedTuple

from separability.checker.arithmetic import PackedRows, common_denominator, weighted_sum
from separability.checker.claims.two_class import TwoClassTests, check_two_class
from separability.checker.dataset import HeldRows, LabelledRows, row_name
from separability.checker.readers import Row
from separability.errors import InvalidCertificate
from separability.evidence.classes import ClassesClaim, KeslerMultipliers, TwoClassClaim
from separability.evidence.geometry import Hyperplane
from separability.support.text import counted


class Term(NamedTuple):
    """The constraint that a row scores more for its own class than for a rival, with a weight."""

    row: Row
    own: int
    rival: int
    weight: int


class ClassesTests(NamedTuple):
    """The functions that confirm each kind of evidence.

    The exact ones are in this module. `irrational.py` and `large_network.py` pass others.
    """

    scores: Callable[[Sequence[Hyperplane], HeldRows], object]
    conflict: Callable[[list[Term], bool], None]
    comparisons: TwoClassTests | None = None
    """For each pair, and each class against the rest. None stands for the exact tests."""


def check_classes(
    claim: ClassesClaim, data: LabelledRows, tests: ClassesTests | None = None
) -> str:
    """Confirm the joint claim, each pair, and each class against the rest. Say what is proved."""
    tests = tests or ClassesTests(_check_scores, check_conflict)
    count, pair_count = data.class_count, math.comb(data.class_count, 2)
    pairs_follow = not claim.pairs and claim.verdict == "separable"
    if len(claim.one_vs_rest) != count or not (pairs_follow or len(claim.pairs) == pair_count):
        raise InvalidCertificate(
            f"expected a claim for every pair and every one of {count} classes, "
            f"found {len(claim.pairs)} and {len(claim.one_vs_rest)}"
        )
    if any(each.intercept != claim.intercept for each in (*claim.pairs, *claim.one_vs_rest)):
        raise InvalidCertificate("some comparisons have an intercept, and some have none")
    held = HeldRows(data)
    proved = _check_joint(claim, held, tests)
    for pair, (low, high) in zip(claim.pairs, combinations(range(count), 2), strict=False):
        _check_comparison(pair, held, high, low, tests.comparisons)
    for code, alone in enumerate(claim.one_vs_rest):
        _check_comparison(alone, held, code, None, tests.comparisons)
    pairs = pair_count if pairs_follow else _count_separable(claim.pairs)
    rest = _count_separable(claim.one_vs_rest)
    losses = sum(each.hinge_loss is not None for each in (*claim.pairs, *claim.one_vs_rest))
    proved_too = f"; the hinge loss is as stated for {counted(losses, 'overlap')}" if losses else ""
    return (
        f"{proved}; exactly {pairs} of the {pair_count} pairs are "
        f"separable, and {rest} of the {count} classes from the rest{proved_too}"
    )


def _count_separable(claims: Sequence[TwoClassClaim]) -> int:
    return sum(each.verdict == "separable" for each in claims)


def _check_joint(claim: ClassesClaim, held: HeldRows, tests: ClassesTests) -> str:
    """Confirm the claim about one linear classifier for all classes."""
    classifier = "linear classifier" + ("" if claim.intercept else " through the origin")
    if isinstance(claim.joint, KeslerMultipliers):
        tests.conflict(_terms(claim.joint, held.all()), claim.intercept)
        rows = counted(len(set(claim.joint.rows)), "row")
        return f"every {classifier} makes an error within a set of {rows}"
    if not claim.intercept and any(score.offset for score in claim.joint):
        raise InvalidCertificate("a score does not pass through the origin")
    tests.scores(claim.joint, held)
    return f"one {classifier} gets all {sum(map(len, held.by_class)):,} rows right"


def _check_comparison(
    claim: TwoClassClaim, held: HeldRows, high: int, low: int | None, tests: TwoClassTests | None
) -> None:
    """Confirm a claim about the class `high` against `low`, or against the rest for None."""
    if tests is None and claim.hinge_loss is None and _packed_rows_confirm(claim, held, high, low):
        return
    try:
        check_two_class(claim, held.versus(high, low), tests)
    except InvalidCertificate as error:
        other = "the rest" if low is None else f"class {low}"
        raise InvalidCertificate(
            f"class {high} against {other} (classes count from 0): {error}"
        ) from None


def _packed_rows_confirm(claim: TwoClassClaim, held: HeldRows, high: int, low: int | None) -> bool:
    """Whether the claim is a separator without a margin, and the packed rows confirm it.

    This is only a fast path. If it fails, `check_two_class` decides, and names the row at fault.
    """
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


def integer_scores(scores: Sequence[Hyperplane], classes: int, columns: int) -> list[list[int]]:
    """The normal and the offset of each class's score, over one denominator."""
    if [len(score.normal) for score in scores] != [columns] * classes:
        raise InvalidCertificate(
            f"expected {classes} scores, each with a normal of {columns} numbers"
        )
    numbers, _ = common_denominator(x for score in scores for x in (*score.normal, score.offset))
    return [numbers[start : start + columns + 1] for start in range(0, len(numbers), columns + 1)]


def _check_scores(scores: Sequence[Hyperplane], held: HeldRows) -> None:
    """Confirm that every row scores more for its own class than for any other."""
    planes = integer_scores(scores, len(held.by_class), held.columns)
    for code, rival in permutations(range(len(planes)), 2):
        difference = list(map(sub, planes[code], planes[rival]))
        if not held.packed[code].all_positive(difference):
            row = next(
                x for x in held.by_class[code] if not PackedRows([x]).all_positive(difference)
            )
            raise InvalidCertificate(f"{row_name(row.number)} does not score most for its class")


def _terms(conflict: KeslerMultipliers, data: LabelledRows) -> list[Term]:
    """The conflict's constraints, with their rows read and their weights made integers."""
    if not 0 < len(conflict.rows) == len(conflict.rivals) == len(conflict.weights):
        raise InvalidCertificate("a conflict needs rows, and a rival and a weight for each")
    weights, _ = common_denominator(conflict.weights)
    chosen, terms = data.select(conflict.rows), []
    for (code, row), rival, weight in zip(chosen, conflict.rivals, weights, strict=True):
        if weight <= 0 or rival == code or not 0 <= rival < data.class_count:
            raise InvalidCertificate(
                f"{row_name(row.number)} needs a positive weight, and another class as its rival"
            )
        terms.append(Term(row, code, rival, weight))
    return terms


def check_conflict(terms: list[Term], intercept: bool) -> None:
    """Confirm that the weighted differences of scores sum to zero for every classifier."""
    by_class: dict[int, list[tuple[Row, int]]] = defaultdict(list)
    for row, own, rival, weight in terms:
        by_class[own].append((row, weight))
        by_class[rival].append((row, -weight))
    for code, parts in by_class.items():
        rows, factors = zip(*parts, strict=True)
        if (intercept and sum(factors)) or any(weighted_sum(rows, factors)[0].values()):
            raise InvalidCertificate(f"the conflict's weights do not cancel for class {code}")
