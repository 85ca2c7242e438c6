"""Exact rows, stored as integers with one denominator for each column."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from separability.points.arithmetic import ieee_arithmetic

Integers = NDArray[np.object_]
"""An array of Python integers, which never overflow."""


def to_fraction(number: Any) -> Fraction:
    """The exact value of an int, float, Fraction, Decimal or NumPy scalar.

    >>> to_fraction(np.int64(2**62)) * 4 == 2**64
    True
    """
    if isinstance(number, np.integer | np.bool_):
        return Fraction(int(number))
    top, bottom = number.as_integer_ratio()
    return Fraction(int(top), int(bottom))


def nearest_float(numerator: int, denominator: int) -> float:
    """The correctly rounded quotient, which is infinite beyond the range of doubles."""
    try:
        return numerator / denominator
    except OverflowError:
        return math.inf if (numerator > 0) == (denominator > 0) else -math.inf


def over_common_denominator(ratios: Sequence[tuple[int, int]]) -> tuple[list[int], int]:
    """The numerators of these (numerator, denominator) pairs over their least common denominator.

    >>> over_common_denominator([(1, 2), (-2, 3)])
    ([3, -4], 6)
    """
    common = math.lcm(*{bottom for _, bottom in ratios})
    return [top * (common // bottom) for top, bottom in ratios], common


@dataclass(frozen=True)
class ExactRows:
    """Entry (i, j) is `numerators[i, j] / denominators[j]`. Denominators are positive."""

    numerators: Integers
    denominators: Sequence[int]

    @classmethod
    @ieee_arithmetic()
    def from_floats(cls, values: NDArray[np.float64]) -> Self:
        """The exact values of a (k, d) array of finite doubles.

        >>> ExactRows.from_floats(np.array([[0.75, 8.0]])).fractions()
        [[Fraction(3, 4), Fraction(8, 1)]]
        """
        fractions, exponents = np.frexp(values)
        mantissas = np.ldexp(fractions, 53).astype(np.int64)
        # `m & -m` is the lowest set bit of m, which gives the number of trailing zero bits.
        trailing = np.maximum(np.frexp(mantissas & -mantissas)[1] - 1, 0)
        lowest_bit = np.where(mantissas == 0, 0, exponents - 53 + trailing)
        # Each column needs as many binary places as its finest entry has.
        places = -lowest_bit.min(axis=0, initial=0)
        if (exponents + places).max(initial=0) < 63:
            numerators = np.ldexp(values, places).astype(np.int64).astype(object)
        else:
            odd_parts = (mantissas >> trailing).astype(object)
            numerators = odd_parts << (lowest_bit + places).astype(object)
        return cls(numerators, [1 << p for p in places.tolist()])

    @classmethod
    def from_ratios(cls, rows: Sequence[Sequence[tuple[int, int]]], columns: int) -> Self:
        """From rows of (numerator, positive denominator) pairs of Python integers."""
        numerators = np.empty((len(rows), columns), dtype=object)
        denominators = [1] * columns
        for j, column in enumerate(zip(*rows, strict=True)):
            numerators[:, j], denominators[j] = over_common_denominator(column)
        return cls(numerators, denominators)

    @classmethod
    @ieee_arithmetic()
    def from_numbers(cls, numbers: NDArray[Any]) -> Self:
        """From a (k, d) array of any numeric type, or of objects that `to_fraction` takes."""
        if numbers.dtype.kind in "iub":
            whole = numbers.astype(np.int8) if numbers.dtype.kind == "b" else numbers
            return cls(whole.astype(object), [1] * numbers.shape[1])
        if numbers.dtype.kind == "f" and numbers.dtype.itemsize <= 8:
            return cls.from_floats(numbers.astype(np.float64, copy=False))
        ratios = [[to_fraction(x).as_integer_ratio() for x in row] for row in numbers]
        return cls.from_ratios(ratios, numbers.shape[1])

    def select(self, columns: NDArray[np.intp] | None) -> "ExactRows":
        """These columns only, or all columns for None."""
        if columns is None:
            return self
        kept = [self.denominators[j] for j in columns.tolist()]
        return ExactRows(self.numerators[:, columns], kept)

    def common(self) -> tuple[Integers, int]:
        """The numerators over one denominator for all columns, and that denominator."""
        common = math.lcm(*set(self.denominators))
        factors = np.array([common // bottom for bottom in self.denominators], dtype=object)
        return self.numerators * factors, common

    def fractions(self) -> list[list[Fraction]]:
        """Every entry as a Fraction. This is slow, so use it for a few rows only."""
        return [list(map(Fraction, row, self.denominators)) for row in self.numerators.tolist()]

    def rounded(self) -> NDArray[np.float64]:
        """The nearest doubles."""
        bottoms = np.array(self.denominators, dtype=object)
        with np.errstate(all="ignore"):
            try:
                quotients = self.numerators / bottoms
            except OverflowError:
                quotients = np.frompyfunc(nearest_float, 2, 1)(self.numerators, bottoms)
        return quotients.astype(np.float64)


@ieee_arithmetic()
def column_sums(values: NDArray[np.float64]) -> list[Fraction]:
    """The exact sum of each column of finite doubles, for fewer than 2^31 rows.

    The mantissas that share a column and an exponent are added in two halves, as 64-bit integers.

    >>> column_sums(np.array([[1e30, 0.5], [1.0, 0.25], [-1e30, 0.0]]))
    [Fraction(1, 1), Fraction(3, 4)]
    """
    totals = []
    for column in values.T:
        fractions, exponents = np.frexp(column)
        mantissas, least = np.ldexp(fractions, 53).astype(np.int64), int(exponents.min())
        high, low = np.zeros((2, exponents.max() - least + 1), np.int64)
        np.add.at(high, exponents - least, mantissas >> 32)
        np.add.at(low, exponents - least, mantissas & 0xFFFFFFFF)
        used = np.flatnonzero(high | low).tolist()
        total = sum(((int(high[k]) << 32) + int(low[k])) << k for k in used)
        totals.append(total * Fraction(2) ** (least - 53))
    return totals
