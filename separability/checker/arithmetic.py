"""The checker's two sums, in integers over a common denominator."""

import math
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction

from separability.checker.dataset import LabelledRows
from separability.checker.readers import Row
from separability.errors import InvalidCertificate
from separability.evidence.geometry import Hyperplane
from separability.support.limits import CERTIFICATE_DIGITS

_MOST_BITS = math.ceil(CERTIFICATE_DIGITS * math.log2(10))


def common_denominator(numbers: Iterable[Fraction | int | float]) -> tuple[list[int], int]:
    """The numerators of these numbers over their least common denominator, and that.

    >>> common_denominator([Fraction(1, 6), 0.25, 2])
    ([2, 3, 24], 12)
    """
    ratios = [number.as_integer_ratio() for number in numbers]
    bottoms = {bottom for _, bottom in ratios}
    common = 1
    for bottom in bottoms:
        common = math.lcm(common, bottom)
        if common.bit_length() > _MOST_BITS:
            raise InvalidCertificate(
                f"a common denominator has more than {CERTIFICATE_DIGITS:,} digits, the limit"
            )
    scale = {bottom: common // bottom for bottom in bottoms}
    return [top * scale[bottom] for top, bottom in ratios], common


def heights(hyperplane: Hyperplane, data: LabelledRows) -> Iterator[tuple[int, int, int, int]]:
    """Each row's class, its number, and `normal · x + offset` over a positive denominator."""
    if len(hyperplane.normal) != data.columns:
        raise InvalidCertificate(
            f"expected a normal of {data.columns} numbers, one for each column, "
            f"found {len(hyperplane.normal)}"
        )
    (*normal, offset), common = common_denominator([*hyperplane.normal, hyperplane.offset])
    for code, row in data.rows():
        yield code, row.number, row.dot(normal) + offset * row.denominator, common * row.denominator


def weighted_sum(
    rows: Sequence[Row], weights: Sequence[int], columns: int
) -> tuple[list[int], int]:
    """The sum of `weights[k] * rows[k]`, as numerators over a positive denominator."""
    common = math.lcm(*{row.denominator for row in rows})
    total = [0] * columns
    for row, weight in zip(rows, weights, strict=True):
        factor = weight * (common // row.denominator)
        places = range(columns) if row.indices is None else row.indices
        for column, value in zip(places, row.numerators, strict=True):
            if value:
                total[column] += factor * value
    return total, common
