"""The checker's sums and products, in integers over a common denominator."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from itertools import chain
from operator import mul

from separability.checker.readers import Row
from separability.checker.readers.doubles import ScaledRow
from separability.errors import InvalidCertificate
from separability.support import limits

BITS_PER_DIGIT = math.log2(10)
_MAX_SLOT_BITS = 1024
"""With wider slots, packing rows takes memory and saves no time."""
_SPARE_SLOT_BITS = 32
"""Room for a later hyperplane with slightly longer numbers, which saves packing the rows again."""


def require_affordable(count: int, bits: int) -> None:
    """Refuse to compute `count` integers of this many bits, if that is beyond the limits.

    Without the limits, a certificate of a few bytes could cost hours.
    """
    if bits > limits.SHORT_DIGITS * BITS_PER_DIGIT or count * bits > limits.GROWTH_BITS:
        raise InvalidCertificate(
            f"checking it would take numbers of {bits / BITS_PER_DIGIT:,.0f} digits, {count:,} "
            "at a time, which is beyond the limit"
        )


def common_denominator(numbers: Iterable[Fraction | int | float]) -> tuple[list[int], int]:
    """The numerators of these numbers over their least common denominator, and the denominator.

    >>> common_denominator([Fraction(1, 6), 0.25, 2])
    ([2, 3, 24], 12)
    """
    ratios = [number.as_integer_ratio() for number in numbers]
    bottoms = {bottom for _, bottom in ratios}
    common = max(bottoms, default=1)
    # In a real proof, the weights of each class have one determinant as their denominator. So the
    # common denominator is at most about twice as long as the longest.
    max_bits = 2 * common.bit_length() + limits.SHORT_DIGITS * BITS_PER_DIGIT
    for bottom in bottoms:
        common = math.lcm(common, bottom)
        if common.bit_length() > max_bits:
            raise InvalidCertificate("a common denominator is far longer than any of its parts")
    if (bits := common.bit_length()) * len(ratios) > limits.GROWTH_BITS:
        # Count only the entries that become far longer than they were written.
        grown = sum(top != 0 and 8 * bottom.bit_length() < bits for top, bottom in ratios)
        if grown * bits > limits.GROWTH_BITS:
            raise InvalidCertificate(
                "the numerators over a common denominator are beyond the limit"
            )
    scale = {bottom: common // bottom for bottom in bottoms}
    return [top * scale[bottom] for top, bottom in ratios], common


def product_with(vector: Sequence[int]) -> Callable[[Row], int]:
    """A function that gives `row.dot(vector)` for a row.

    Rows of doubles come in blocks. The products of a whole block are computed at its first row.
    """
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


class PackedRows:
    """Rows that are tested against a hyperplane all at once, with each column in one long integer.

    With slots of s bits, column j is P_j = Σ_i x_ij 2^(s i). So Σ_j w_j P_j = Σ_i h_i 2^(s i),
    where h_i is the hyperplane's value at row i. If every |h_i| < 2^(s-1), then adding 2^(s-1) - 1
    to each slot leaves it between 0 and 2^s, with no carry, and its top bit is set exactly if
    h_i > 0.
    """

    def __init__(self, rows: Sequence[Row]) -> None:
        self._rows = rows
        self._columns: list[tuple[int, ...]] = []
        if all(row.indices is None for row in rows):
            self._columns = list(zip(*([*r.numerators, r.denominator] for r in rows), strict=True))
        self._entry_bits = max(map(int.bit_length, chain(*self._columns)), default=0)
        self._slot_bits = self._top_bits = self._slot_offsets = 0
        self._packed: list[int] = []

    def all_positive(self, plane: Sequence[int]) -> bool:
        """Whether `normal · x + offset > 0` in every row; `plane` ends with the offset."""
        bits = self._entry_bits + sum(map(abs, plane)).bit_length() + 1
        if not self._columns or bits > _MAX_SLOT_BITS:
            normal, offset = plane[:-1], plane[-1]
            return all(row.dot(normal) + offset * row.denominator > 0 for row in self._rows)
        if bits > self._slot_bits:
            self._pack((bits + _SPARE_SLOT_BITS) // 8 + 1)
        slots = sum(map(mul, plane, self._packed), self._slot_offsets)
        return slots & self._top_bits == self._top_bits

    def _pack(self, slot_bytes: int) -> None:
        """Pack the columns. Entries are shifted by half a slot so that none is negative."""

        def packed(values: Sequence[int]) -> int:
            return int.from_bytes(b"".join([value.to_bytes(slot_bytes) for value in values]))

        self._slot_bits, ones = 8 * slot_bytes, packed([1] * len(self._rows))
        half = 1 << self._slot_bits - 1
        self._top_bits, self._slot_offsets = half * ones, (half - 1) * ones
        self._packed = [packed([x + half for x in each]) - self._top_bits for each in self._columns]
