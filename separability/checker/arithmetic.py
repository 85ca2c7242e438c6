"""The checker's sums, in integers over a common denominator."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction

from separability.checker.readers import Row
from separability.checker.readers.doubles import ScaledRow
from separability.errors import InvalidCertificate
from separability.support import limits

BITS_PER_DIGIT = math.log2(10)


def require_affordable(count: int, bits: int) -> None:
    """Refuse to make `count` integers of so many bits, if a few bytes could cost hours that way."""
    if bits > limits.SHORT_DIGITS * BITS_PER_DIGIT or count * bits > limits.GROWTH_BITS:
        raise InvalidCertificate(
            f"checking it would take numbers of {bits / BITS_PER_DIGIT:,.0f} digits, {count:,} "
            "at a time, which is beyond the limit"
        )


def common_denominator(numbers: Iterable[Fraction | int | float]) -> tuple[list[int], int]:
    """The numerators of these numbers over their least common denominator, and that.

    >>> common_denominator([Fraction(1, 6), 0.25, 2])
    ([2, 3, 24], 12)
    """
    ratios = [number.as_integer_ratio() for number in numbers]
    bottoms = {bottom for _, bottom in ratios}
    common = max(bottoms, default=1)
    # The weights of each class share one determinant, so two denominators cover a real proof.
    most_bits = 2 * common.bit_length() + limits.SHORT_DIGITS * BITS_PER_DIGIT
    for bottom in bottoms:
        common = math.lcm(common, bottom)
        if common.bit_length() > most_bits:
            raise InvalidCertificate("a common denominator is far longer than any of its parts")
    if (bits := common.bit_length()) * len(ratios) > limits.GROWTH_BITS:
        grown = sum(top != 0 and 8 * bottom.bit_length() < bits for top, bottom in ratios)
        if grown * bits > limits.GROWTH_BITS:
            raise InvalidCertificate("a list over its common denominator is beyond the limit")
    scale = {bottom: common // bottom for bottom in bottoms}
    return [top * scale[bottom] for top, bottom in ratios], common


def times(vector: Sequence[int]) -> Callable[[Row], int]:
    """`Row.dot` with one vector, which is found for a whole block of doubles at once."""
    block: object = None
    products: list[int] = []

    def product(row: Row) -> int:
        nonlocal block, products
        if type(numerators := row.numerators) is not ScaledRow:
            return row.dot(vector)
        if numerators.block is not block:
            block, products = numerators.block, numerators.block.products(vector)
        return products[numerators.number]

    return product


def weighted_sum(rows: Sequence[Row], weights: Sequence[int]) -> tuple[dict[int, int], int]:
    """The sum of `weights[k] * rows[k]`: numerators by column, over a positive denominator."""
    common = math.lcm(*{row.denominator for row in rows})
    total: dict[int, int] = defaultdict(int)
    for row, weight in zip(rows, weights, strict=True):
        factor = weight * (common // row.denominator)
        places = range(len(row.numerators)) if row.indices is None else row.indices
        for column, value in zip(places, row.numerators, strict=True):
            if value:
                total[column] += factor * value
    return total, common
