"""The checks of a separator, an overlap and a margin."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from separability.checker.arithmetic import common_denominator, product_with, weighted_sum
from separability.checker.claims.hinge import check_hinge_loss
from separability.checker.dataset import LabelledRows, row_name
from separability.checker.readers import Row
from separability.errors import InvalidCertificate
from separability.evidence.classes import MARGIN_DIGITS, MarginClaim, TwoClassClaim, margin_text
from separability.evidence.geometry import HullPoints, Hyperplane
from separability.evidence.numerals import decimal_text
from separability.support.text import counted

_CLASSES = ("negative", "positive")
_ZERO = Fraction(0)


class TwoClassTests(NamedTuple):
    """The functions that confirm each kind of evidence.

    The exact ones are in this module. `irrational.py` and `large_network.py` pass others.
    """

    separator: Callable[[Hyperplane, LabelledRows, Fraction], int]
    overlap: Callable[[HullPoints, LabelledRows, bool], None]
    upper_end: Callable[[MarginClaim, LabelledRows, bool], None]


def check_two_class(
    claim: TwoClassClaim, data: LabelledRows, tests: TwoClassTests | None = None
) -> str:
    """Confirm a separator and any margin, or an overlap and any hinge loss. Say what is proved."""
    if claim.hinge_loss is not None:
        if tests is not None or isinstance(claim.evidence, Hyperplane):
            raise InvalidCertificate("only an overlap of rational features has a hinge loss")
        proved = check_two_class(replace(claim, hinge_loss=None), data)
        return f"{proved}, and {check_hinge_loss(claim.hinge_loss, data, claim.intercept)}"
    tests = tests or TwoClassTests(_check_separator, check_overlap, check_upper_end)
    if data.class_count != 2:
        raise InvalidCertificate(f"expected two classes, found {data.class_count}")
    if isinstance(claim.evidence, HullPoints):
        if claim.margin is not None:
            raise InvalidCertificate("an overlap has no margin")
        tests.overlap(claim.evidence, data, claim.intercept)
        if not claim.intercept:
            return (
                f"a weighted average of {counted(len(claim.evidence.rows), 'row')}, with the "
                "negative class negated, is zero, so no hyperplane through the origin separates"
            )
        return (
            f"a weighted average of each class, over {len(claim.evidence.rows):,} rows in all, "
            "gives the same point"
        )
    if claim.evidence.offset and not claim.intercept:
        raise InvalidCertificate("the hyperplane does not pass through the origin")
    if claim.margin is not None and min(claim.margin.lower, claim.margin.upper) < 0:
        raise InvalidCertificate("an end of the margin is negative")
    count = tests.separator(claim.evidence, data, claim.margin.lower if claim.margin else _ZERO)
    proved = f"all {count:,} rows are strictly on their side of the hyperplane"
    proved += "" if claim.intercept else " through the origin"
    if claim.margin is None:
        return proved
    tests.upper_end(claim.margin, data, claim.intercept)
    ends = margin_text(claim.margin.lower, claim.margin.upper)
    return f"{proved}, and the maximum margin is {ends}"


def _check_separator(hyperplane: Hyperplane, data: LabelledRows, margin: Fraction) -> int:
    """Confirm that `y (normal · x + offset) > 0` in every row, and count the rows.

    Both classes must occur, and no row may be nearer to the hyperplane than `margin`.
    """
    plane = integer_plane(hyperplane, data.columns)
    return count_both_classes(check_sides(plane, data.rows(), margin))


def integer_plane(hyperplane: Hyperplane, columns: int) -> list[int]:
    """The numerators of the normal, which must have this many, and then of the offset."""
    if len(hyperplane.normal) != columns:
        raise InvalidCertificate(
            f"expected a normal of {columns} numbers, one for each column, "
            f"found {len(hyperplane.normal)}"
        )
    return common_denominator([*hyperplane.normal, hyperplane.offset])[0]


def count_both_classes(sizes: Counter[int]) -> int:
    """The number of rows in the two classes, each of which must have some."""
    for code, name in enumerate(_CLASSES):
        if not sizes[code]:
            raise InvalidCertificate(f"the {name} class has no rows")
    return sizes.total()


def check_sides(
    plane: Sequence[int], rows: Iterable[tuple[int, Row]], margin: Fraction
) -> Counter[int]:
    """Confirm that these rows are strictly on their sides, by `margin`. Count them by class."""
    *normal, offset = plane
    sizes: Counter[int] = Counter()
    product = product_with(normal)
    # The nearest row so far, and its signed value as a fraction. 1/0 is larger than any value.
    nearest, least_top, least_bottom = 0, 1, 0
    for code, row in rows:
        sizes[code] += 1
        value = product(row) + offset * row.denominator
        if (top := value if code else -value) <= 0:
            place = "on" if top == 0 else "on the wrong side of"
            raise InvalidCertificate(f"{row_name(row.number)} lies {place} the hyperplane")
        if margin and top * least_bottom < least_top * row.denominator:
            nearest, least_top, least_bottom = row.number, top, row.denominator
    # The nearest row's distance is its value over the normal's length. Squares avoid the root.
    top, bottom = margin.as_integer_ratio()
    if top and (least_top * bottom) ** 2 < (least_bottom * top) ** 2 * _squared_length(normal):
        raise InvalidCertificate(
            f"{row_name(nearest)} is nearer to the hyperplane than the margin's lower end, "
            f"{decimal_text(margin, MARGIN_DIGITS)}"
        )
    return sizes


def check_overlap(points: HullPoints, data: LabelledRows, intercept: bool) -> None:
    """Confirm that the two hull points are equal. No hyperplane has a point on both its sides."""
    gap, _ = _hull_gap(points, data, intercept)
    if columns := [column for column, difference in gap.items() if difference]:
        raise InvalidCertificate(
            f"the weighted averages of the two classes differ in feature {min(columns) + 1}, "
            "so they are no overlap"
        )


def _squared_length(entries: Iterable[int]) -> int:
    return sum(entry * entry for entry in entries)


def signed_weights(
    points: HullPoints, data: LabelledRows, intercept: bool
) -> tuple[list[Row], list[int], int]:
    """The weighted rows, the numerator of λ y for each, and their common denominator.

    Refuses weights λ that are negative, or that do not sum to 1 in each class. Without an
    intercept, they must sum to 1 over all rows.
    """
    if len(points.rows) != len(points.weights):
        raise InvalidCertificate(
            f"expected {len(points.rows)} weights, one for each row, found {len(points.weights)}"
        )
    if len(set(points.rows)) != len(points.rows):
        raise InvalidCertificate("a row is listed twice")
    weights, common = common_denominator(points.weights)
    sums, rows, signed = [0, 0], [], []
    for (code, row), weight in zip(data.select(points.rows), weights, strict=True):
        if weight < 0:
            raise InvalidCertificate(f"{row_name(row.number)} has a negative weight")
        sums[code] += weight
        rows.append(row)
        signed.append(weight if code else -weight)
    if intercept:
        totals = {f"the {name} class": total for name, total in zip(_CLASSES, sums, strict=True)}
    else:
        totals = {"all rows": sum(sums)}
    for name, total in totals.items():
        if total != common:
            raise InvalidCertificate(
                f"the weights of {name} sum to {'more' if total > common else 'less'} than 1"
            )
    return rows, signed, common


def _hull_gap(
    points: HullPoints, data: LabelledRows, intercept: bool
) -> tuple[dict[int, int], int]:
    """Σ λ y x, the positive hull point minus the negative one, as numerators and a denominator."""
    rows, signed, common = signed_weights(points, data, intercept)
    gap, denominator = weighted_sum(rows, signed)
    return gap, denominator * common


def check_upper_end(claim: MarginClaim, data: LabelledRows, intercept: bool) -> None:
    """Confirm that the hull points are at most `2 * upper` apart; `upper` without an intercept."""
    gap, denominator = _hull_gap(claim.hull_points, data, intercept)
    top, bottom = claim.upper.as_integer_ratio()
    max_gap = top * denominator * (2 if intercept else 1)
    if _squared_length(gap.values()) * bottom**2 > max_gap**2:
        raise InvalidCertificate(
            "the bound that the hull points give is more than the margin's upper end, "
            f"{decimal_text(claim.upper, MARGIN_DIGITS, up=True)}"
        )
