"""Many rows against one hyperplane at once, by packing each column into one long integer.

With slots of s bits, column j is P_j = Σ_i x_ij 2^(s i). So Σ_j w_j P_j = Σ_i h_i 2^(s i), where
h_i is the height of row i. If every |h_i| < 2^(s-1), then adding 2^(s-1) - 1 to each slot leaves
it between 0 and 2^s, with no carry, and its top bit is set exactly if h_i > 0.
"""

from collections.abc import Sequence
from itertools import chain
from operator import mul

from separability.checker.readers import Row

_WIDEST_BITS = 1024
"""Beyond this, packing takes memory and saves no time."""
_SPARE_BITS = 32
"""Room for a later hyperplane with slightly longer numbers, which saves packing again."""


class PackedRows:
    """Rows that many hyperplanes are tried on."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self._rows = rows
        self._columns: list[tuple[int, ...]] = []
        if all(row.indices is None for row in rows):
            self._columns = list(zip(*([*r.numerators, r.denominator] for r in rows), strict=True))
        self._entry_bits = max(map(int.bit_length, chain(*self._columns)), default=0)
        self._slot_bits = self._tops = self._filling = 0
        self._packed: list[int] = []

    def all_positive(self, plane: Sequence[int]) -> bool:
        """Whether `normal · x + offset > 0` in every row; `plane` ends with the offset."""
        bits = self._entry_bits + sum(map(abs, plane)).bit_length() + 1
        if not self._columns or bits > _WIDEST_BITS:
            normal, offset = plane[:-1], plane[-1]
            return all(row.dot(normal) + offset * row.denominator > 0 for row in self._rows)
        if bits > self._slot_bits:
            self._pack((bits + _SPARE_BITS) // 8 + 1)
        return sum(map(mul, plane, self._packed), self._filling) & self._tops == self._tops

    def _pack(self, size: int) -> None:
        def packed(values: Sequence[int]) -> int:
            return int.from_bytes(b"".join([value.to_bytes(size) for value in values]))

        self._slot_bits, ones = 8 * size, packed([1] * len(self._rows))
        half = 1 << self._slot_bits - 1
        self._tops, self._filling = half * ones, (half - 1) * ones
        self._packed = [packed([x + half for x in each]) - self._tops for each in self._columns]
