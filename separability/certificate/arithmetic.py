"""The checker's two sums, in integers over a common denominator."""

import math
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import compress, repeat
from operator import add, mul

from separability.certificate.dataset import Dataset, Row
from separability.certificate.evidence import Hyperplane
from separability.certificate.numerals import MOST_BITS, MOST_DIGITS
from separability.errors import InvalidCertificate


def common_denominator(numbers: Iterable[Fraction | int | float]) -> tuple[list[int], int]:
    """The numerators of these numbers over their least common denominator, and that.

    >>> common_denominator([Fraction(1, 6), 0.25, 2])
    ([2, 3, 24], 12)
    """
    ratios = [number.as_integer_ratio() for number in numbers]
    factors = dict.fromkeys(bottom for _, bottom in ratios)
    common = 1
    for bottom in factors:
        common = math.lcm(common, bottom)
        if common.bit_length() > MOST_BITS:
            raise InvalidCertificate(
                f"a common denominator has more than {MOST_DIGITS:,} digits, which is the limit"
            )
    scale = {bottom: common // bottom for bottom in factors}
    return [top * scale[bottom] for top, bottom in ratios], common


def dot(vector: Sequence[int], row: Row) -> int:
    """`vector · row`, times the row's denominator."""
    values = row.numerators
    if row.columns is not None:
        return sum(map(mul, map(vector.__getitem__, row.columns), values))
    # Pixels and ReLU features are mostly zeros, which are cheaper to skip than to multiply.
    return sum(map(mul, compress(vector, values), filter(None, values)))


def heights(hyperplane: Hyperplane, data: Dataset) -> Iterator[tuple[int, int, int]]:
    """For each row: its number, and `normal · x + offset` as numerator and positive denominator."""
    if len(hyperplane.normal) != data.columns:
        raise InvalidCertificate(
            f"expected a normal of {data.columns} numbers, one for each column, "
            f"found {len(hyperplane.normal)}"
        )
    (*normal, offset), common = common_denominator([*hyperplane.normal, hyperplane.offset])
    for number in data.classes:
        row = data.row(number)
        yield number, dot(normal, row) + offset * row.denominator, common * row.denominator


def weighted_sum(
    data: Dataset, rows: Sequence[int], weights: Sequence[int]
) -> tuple[list[int], int]:
    """The sum of `weights[k]` times row `rows[k]`, as numerators over a positive denominator."""
    chosen = [data.row(number) for number in rows]
    common = math.lcm(*{row.denominator for row in chosen})
    total = [0] * data.columns
    for row, weight in zip(chosen, weights, strict=True):
        factor = weight * (common // row.denominator)
        if row.columns is None:
            total = list(map(add, total, map(mul, row.numerators, repeat(factor))))
        else:
            for column, value in zip(row.columns, row.numerators, strict=True):
                total[column] += factor * value
    return total, common
