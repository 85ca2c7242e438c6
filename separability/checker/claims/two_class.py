"""The checks of a separator, an overlap and a margin."""

from fractions import Fraction

from separability.checker.arithmetic import common_denominator, heights, weighted_sum
from separability.checker.dataset import LabelledRows, row_name
from separability.errors import InvalidCertificate
from separability.evidence.geometry import HullPoints, Hyperplane
from separability.evidence.numerals import decimal_text
from separability.evidence.two_class import MARGIN_DIGITS, MarginClaim, TwoClassClaim, margin_text

_CLASSES = ("negative", "positive")


def check_two_class(claim: TwoClassClaim, data: LabelledRows) -> str:
    if data.class_count != 2:
        raise InvalidCertificate(f"expected two classes, found {data.class_count}")
    if isinstance(claim.evidence, HullPoints):
        if claim.margin is not None:
            raise InvalidCertificate("an overlap has no margin")
        check_overlap(claim.evidence, data, claim.intercept)
        if not claim.intercept:
            return (
                f"a weighted average of {len(claim.evidence.rows):,} rows, those of the negative "
                "class negated, is zero, so no hyperplane through the origin separates"
            )
        return (
            f"a weighted average of each class, over {len(claim.evidence.rows):,} rows in all, "
            "gives the same point"
        )
    if claim.evidence.offset and not claim.intercept:
        raise InvalidCertificate("the hyperplane does not pass through the origin")
    count, nearest, distance_squared = check_separator(claim.evidence, data)
    proved = f"all {count:,} rows are strictly on their side of the hyperplane"
    proved += "" if claim.intercept else " through the origin"
    if claim.margin is None:
        return proved
    _check_margin(claim.margin, nearest, distance_squared, data, claim.intercept)
    ends = margin_text(claim.margin.lower, claim.margin.upper)
    return f"{proved}, and the maximum margin is {ends}"


def check_separator(hyperplane: Hyperplane, data: LabelledRows) -> tuple[int, int, Fraction]:
    """Confirm that `y (normal · x + offset) > 0` in every row, and that both classes occur.

    Returns the number of rows, the nearest row, and its squared distance from the hyperplane.
    """
    sizes = [0, 0]
    nearest, least_top, least_bottom = 0, 1, 0  # 1/0 is larger than any height
    for code, number, height, bottom in heights(hyperplane, data):
        sizes[code] += 1
        if (top := height if code else -height) <= 0:
            place = "on" if top == 0 else "on the wrong side of"
            raise InvalidCertificate(f"{row_name(number)} lies {place} the hyperplane")
        if top < least_top if bottom == least_bottom else top * least_bottom < least_top * bottom:
            nearest, least_top, least_bottom = number, top, bottom
    if 0 in sizes:
        raise InvalidCertificate(f"the {_CLASSES[sizes.index(0)]} class has no rows")
    # The normal is not zero, since the hyperplane took both signs.
    normal, common = common_denominator(hyperplane.normal)
    length_squared = sum(entry * entry for entry in normal)
    distance_squared = Fraction((least_top * common) ** 2, least_bottom**2 * length_squared)
    return sum(sizes), nearest, distance_squared


def check_overlap(points: HullPoints, data: LabelledRows, intercept: bool) -> None:
    """Confirm that the two hull points are one. No hyperplane has it strictly on both sides."""
    gap, _ = _hull_gap(points, data, intercept)
    for column, difference in enumerate(gap):
        if difference:
            raise InvalidCertificate(
                f"the weighted averages of the two classes differ in feature {column + 1}, "
                "so they are no overlap"
            )


def _hull_gap(points: HullPoints, data: LabelledRows, intercept: bool) -> tuple[list[int], int]:
    """Σ λ y x, the positive hull point minus the negative one, over a denominator."""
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
    totals = {f"the {name} class": total for name, total in zip(_CLASSES, sums, strict=True)}
    for name, total in totals.items() if intercept else [("all rows", sum(sums))]:
        if total != common:
            raise InvalidCertificate(
                f"the weights of {name} sum to {'more' if total > common else 'less'} than 1"
            )
    gap, denominator = weighted_sum(rows, signed, data.columns)
    return gap, denominator * common


def _check_margin(
    claim: MarginClaim,
    nearest: int,
    distance_squared: Fraction,
    data: LabelledRows,
    intercept: bool,
) -> None:
    if min(claim.lower, claim.upper) < 0:
        raise InvalidCertificate("an end of the margin is negative")
    if distance_squared < claim.lower**2:
        raise InvalidCertificate(
            f"{row_name(nearest)} is nearer to the hyperplane than the margin's lower end, "
            f"{decimal_text(claim.lower, MARGIN_DIGITS)}"
        )
    gap, denominator = _hull_gap(claim.hull_points, data, intercept)
    top, bottom = claim.upper.as_integer_ratio()
    reach = top * denominator * (2 if intercept else 1)
    if sum(entry * entry for entry in gap) * bottom**2 > reach**2:
        raise InvalidCertificate(
            "the bound that the hull points give is more than the margin's upper end, "
            f"{decimal_text(claim.upper, MARGIN_DIGITS, up=True)}"
        )
