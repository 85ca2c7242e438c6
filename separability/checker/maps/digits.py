"""Exact products of large matrices of integers, through NumPy's product of doubles.

Both matrices are cut into digits so short that every sum of their products is an integer of at most
53 bits. Doubles hold those exactly, so nothing is rounded. docs/proofs/networks.md has the proof.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np

from separability.checker.arithmetic import common_denominator
from separability.evidence.network import Vector

MAX_DIGITS = 256
"""The most digits in a weight. This many sums below 2^53, and a carry, fit in 64 bits."""
_MAX_DIGIT_BITS = 24
"""A digit must fit in four bytes, wherever in a byte it starts."""
_MAX_KEPT_DIGITS = 4
"""Longer weights are cut again for each product, since all their digits would fill the memory."""
_MAX_SUMS = 1 << 24
"""About the most sums of digits' products that are held at one time."""


class DigitMatrix:
    """A matrix of rationals, as integers over one denominator that are cut into digits."""

    def __init__(self, rows: Sequence[Vector]) -> None:
        self._shape = len(rows), len(rows[0])
        self._bits = min((53 - self._shape[1].bit_length()) // 2, _MAX_DIGIT_BITS)
        self._doubles: Any = None
        if set(map(type, chain.from_iterable(rows))) == {float}:
            self._doubles = np.array(rows)
            self._places, self.length = _places_and_length(self._doubles)
            self.denominator = 1 << self._places
        else:
            self._integers, self.denominator = common_denominator(chain.from_iterable(rows))
            self.length = _length(self._integers)
        self.digit_count = self.length // self._bits + 1
        self._kept = list(self._digits()) if self.digit_count <= _MAX_KEPT_DIGITS else None

    def _digits(self) -> Iterator[tuple[int, Any]]:
        """The place of each digit, and the matrix of those digits."""
        if self._doubles is None:
            for place, digit in enumerate(_cut(self._integers, self.digit_count, self._bits)):
                yield place, digit.reshape(self._shape)
            return
        # From the top down, each digit is some leading bits of a double, and leaves the others.
        rest = self._doubles
        for place in reversed(range(self.digit_count)):
            exponent = place * self._bits - self._places
            with np.errstate(under="ignore"):
                digit = np.trunc(np.ldexp(rest, -exponent))
                rest = rest - np.ldexp(digit, exponent)
            yield place, digit

    def products(self, vectors: Sequence[Sequence[int]]) -> Iterator[list[int]]:
        """For each vector, its product with the numerators of each row of the matrix."""
        step = _MAX_SUMS // (self.digit_count * self._shape[0]) + 1
        for start in range(0, len(vectors), step):
            yield from self._products(vectors[start : start + step])

    def _products(self, vectors: Sequence[Sequence[int]]) -> list[list[int]]:
        (width, inputs), entries = self._shape, list(chain.from_iterable(vectors))
        count = _length(entries) // self._bits + 1
        stacked = np.concatenate(list(_cut(entries, count, self._bits))).reshape(-1, inputs)
        # The further places hold what a sum over the inputs adds to the length, and the sign.
        places = count + self.digit_count + (inputs.bit_length() + 1) // self._bits + 1
        sums = np.zeros((places, len(vectors) * width), np.int64)
        for place, digit in self._kept or self._digits():
            sums[place : place + count] += (stacked @ digit.T).astype(np.int64).reshape(count, -1)
        joined = _join(sums, self._bits)
        return [joined[start : start + width] for start in range(0, len(joined), width)]


def _length(integers: Sequence[int]) -> int:
    """The number of bits in the largest magnitude."""
    return max(max(integers), -min(integers)).bit_length()


def _places_and_length(doubles: Any) -> tuple[int, int]:
    """The power of two that scales all these doubles to integers, and the longest one's bits."""
    fractions, exponents = np.frexp(doubles)
    mantissas = (fractions * 2.0**53).astype(np.int64)
    # m & -m is the lowest set bit of m, so this is the exponent of each double's last 1.
    last_ones = exponents - 54 + np.frexp(mantissas & -mantissas)[1]
    places = -int(last_ones.min(where=mantissas != 0, initial=0))
    return places, int(exponents.max(where=mantissas != 0, initial=-places)) + places


def _four_bytes(table: Any, bit: int) -> Any:
    """From each row of bytes, the four that start with the byte of this bit, as one integer."""
    return table[:, bit // 8 : bit // 8 + 4].view("<u4")[:, 0]


def _cut(integers: Iterable[int], count: int, bits: int) -> Iterator[Any]:
    """The digits of integers in two's complement, lowest first. Only the last can be negative."""
    size = count * bits // 8 + 4
    content = b"".join([each.to_bytes(size, "little", signed=True) for each in integers])
    table = np.frombuffer(content, np.uint8).reshape(-1, size)
    for place in range(count):
        start = place * bits
        digit = (_four_bytes(table, start) >> start % 8 & (1 << bits) - 1).astype(float)
        yield digit if place < count - 1 else digit - (digit >= 2 ** (bits - 1)) * 2.0**bits


def _join(sums: Any, bits: int) -> list[int]:
    """The integer Σ sums[place] 2^(place bits) of each column, which must fit in these places."""
    # Half the range is added to each integer, so that none is negative, and taken off at the end.
    half = 1 << len(sums) * bits - 1
    sums[-1] += 1 << bits - 1
    size = len(sums) * bits // 8 + 4
    table, carry = np.zeros((sums.shape[1], size), np.uint8), 0
    for place, part in enumerate(sums):
        total, start = part + carry, place * bits
        carry = total >> bits
        window = _four_bytes(table, start)
        window |= (total & (1 << bits) - 1).astype(np.uint32) << start % 8
    pieces = table[:, ::-1].copy().view(f"V{size}").ravel().tolist()
    return [number - half for number in map(int.from_bytes, pieces)]
