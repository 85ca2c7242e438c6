"""The claim that two classes can, or cannot, be separated; and its check."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any, ClassVar, Self

from separability.checker.arithmetic import common_denominator, heights, weighted_sum
from separability.checker.dataset import LabelledRows, row_name
from separability.errors import InvalidCertificate
from separability.evidence import fields as f
from separability.evidence.geometry import HullPoints, Hyperplane
from separability.evidence.numerals import decimal_text, rational_text

MARGIN_DIGITS = 13
_CLASSES = ("negative", "positive")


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

    @property
    def verdict(self) -> str:
        return "separable" if isinstance(self.evidence, Hyperplane) else "inseparable"

    def to_json(self) -> dict[str, Any]:
        if isinstance(self.evidence, HullPoints):
            return {"overlap": f.hull_points_json(self.evidence)}
        fields = {"hyperplane": f.hyperplane_json(self.evidence)}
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
        margin = None
        if fields.get("margin") is not None:
            ends = f.field(fields, "margin", dict)
            points = f.read_hull_points(f.field(ends, "hull_points", dict))
            margin = MarginClaim(f.number(ends, "lower"), f.number(ends, "upper"), points)
        if "overlap" in fields:
            return cls(f.read_hull_points(f.field(fields, "overlap", dict)), margin)
        return cls(f.read_hyperplane(f.field(fields, "hyperplane", dict)), margin)

    def check(self, data: LabelledRows) -> str:
        if data.class_count != 2:
            raise InvalidCertificate(f"expected two classes, found {data.class_count}")
        if isinstance(self.evidence, HullPoints):
            if self.margin is not None:
                raise InvalidCertificate("an overlap has no margin")
            check_overlap(self.evidence, data)
            return (
                f"a weighted average of each class, over {len(self.evidence.rows):,} rows in all, "
                "gives the same point"
            )
        count, nearest, distance_squared = check_separator(self.evidence, data)
        proved = f"all {count:,} rows are strictly on their side of the hyperplane"
        if self.margin is None:
            return proved
        _check_margin(self.margin, nearest, distance_squared, data)
        ends = margin_text(self.margin.lower, self.margin.upper)
        return f"{proved}, and the maximum margin is {ends}"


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


def check_overlap(points: HullPoints, data: LabelledRows) -> None:
    """Confirm that the two hull points are one. No hyperplane has it strictly on both sides."""
    gap, _ = _hull_gap(points, data)
    for column, difference in enumerate(gap):
        if difference:
            raise InvalidCertificate(
                f"the weighted averages of the two classes differ in feature {column + 1}, "
                "so they are no overlap"
            )


def _hull_gap(points: HullPoints, data: LabelledRows) -> tuple[list[int], int]:
    """The positive hull point minus the negative one, as numerators over a denominator."""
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
    for name, total in zip(_CLASSES, sums, strict=True):
        if total != common:
            raise InvalidCertificate(
                f"the weights of the {name} class sum to "
                f"{'more' if total > common else 'less'} than 1"
            )
    gap, denominator = weighted_sum(rows, signed, data.columns)
    return gap, denominator * common


def _check_margin(
    claim: MarginClaim, nearest: int, distance_squared: Fraction, data: LabelledRows
) -> None:
    if min(claim.lower, claim.upper) < 0:
        raise InvalidCertificate("an end of the margin is negative")
    if distance_squared < claim.lower**2:
        raise InvalidCertificate(
            f"{row_name(nearest)} is nearer to the hyperplane than the margin's lower end, "
            f"{decimal_text(claim.lower, MARGIN_DIGITS)}"
        )
    gap, denominator = _hull_gap(claim.hull_points, data)
    top, bottom = claim.upper.as_integer_ratio()
    if sum(entry * entry for entry in gap) * bottom**2 > (2 * top * denominator) ** 2:
        raise InvalidCertificate(
            "half the distance between the hull points is more than the margin's upper end, "
            f"{decimal_text(claim.upper, MARGIN_DIGITS, up=True)}"
        )
