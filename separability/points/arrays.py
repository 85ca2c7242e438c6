"""Points that are held in memory."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from separability.points.base import ROUNDING, UNDERFLOW, Floats, Indices, Matrix, Points, dense
from separability.points.exact import ExactRows, nearest_float


class ArrayPoints(Points):
    """The exact values of an array of finite numbers. The array is not copied.

    It holds booleans, integers or floats of at most 64 bits. It is dense (memory-mapped or not), or
    a CSR array without repeated entries.
    """

    def __init__(self, values: Any) -> None:
        self.values = values
        self.shape = values.shape
        self.sparse = not isinstance(values, np.ndarray)
        # Of all these types, only 64-bit integers can be rounded on their way to doubles.
        if values.dtype.kind in "iu" and values.dtype.itemsize == 8:
            self.relative_error = ROUNDING

    def floats(self, rows: slice | Indices) -> Matrix:
        count = self.shape[0]
        is_every_row = isinstance(rows, slice) and rows.indices(count) == (0, count, 1)
        part = self.values if is_every_row else self.values[rows]
        return part.astype(np.float64, copy=False) if self.sparse else np.asarray(part, np.float64)

    def exact(self, rows: Indices, columns: Indices | None = None) -> ExactRows:
        part = self.values[rows]
        return ExactRows.from_numbers(dense(part if columns is None else part[:, columns]))

    def snapshot(self, rows: Indices) -> Points:
        return ArrayPoints(self.values[rows])


class RoundedPoints(Points):
    """Correctly rounded doubles, with a function that gives the exact rows behind them.

    Entries may have overflowed to infinity or underflowed to zero. A sparse matrix stores every
    entry that is not exactly zero, including those that round to zero.
    """

    relative_error = ROUNDING
    absolute_error: float | Floats = UNDERFLOW

    def __init__(
        self, values: Matrix, exact: Callable[[Indices, Indices | None], ExactRows]
    ) -> None:
        self._rounded = ArrayPoints(values)
        self._exact = exact
        self.shape = values.shape
        self.sparse = self._rounded.sparse

    def floats(self, rows: slice | Indices) -> Matrix:
        return self._rounded.floats(rows)

    def exact(self, rows: Indices, columns: Indices | None = None) -> ExactRows:
        return self._exact(rows, columns)


class _RowsInMemory:
    """Serves exact rows from memory. A class, not a closure, so that it can be pickled."""

    def __init__(self, rows: ExactRows) -> None:
        self.rows = rows

    def __call__(self, rows: Indices, columns: Indices | None) -> ExactRows:
        return ExactRows(self.rows.numerators[rows], self.rows.denominators).select(columns)


def rational_points(numbers: ExactRows | NDArray[Any], *, sparse: bool = False) -> Points:
    """Points from exact rows, or from a (n, d) array of int, float, Fraction or Decimal."""
    rows = numbers if isinstance(numbers, ExactRows) else ExactRows.from_numbers(numbers)
    return RoundedPoints(_rounded_sparsely(rows) if sparse else rows.rounded(), _RowsInMemory(rows))


def _rounded_sparsely(rows: ExactRows) -> Matrix:
    """The nearest doubles as a CSR array that stores every entry that is not exactly zero."""
    from scipy.sparse import csr_array

    places = np.nonzero(rows.numerators)
    divisors = np.array(rows.denominators, dtype=object)[places[1]]
    values = np.fromiter(map(nearest_float, rows.numerators[places], divisors), float)
    return csr_array((values, places), rows.numerators.shape)
