"""Exact sparse matrices, for algorithms that need every entry exactly, such as those on factors."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import chain, pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from separability.points.base import ROUNDING, UNDERFLOW, Indices, Matrix, Points
from separability.points.exact import ExactRows, nearest_float
from separability.support.budget import Budget

Entries = tuple[Indices, Indices, NDArray[Any]]
"""The row, the column and the integer of each entry. The integers are int32 if all are small, and
Python integers otherwise.
"""

_SMALL = 1 << 18
"""Integers below this are small: a sum of up to 2²⁶ products of two of them fits in int64."""
_PRODUCTS_PER_CHUNK = 1 << 21
"""Products of long integers are summed after about this many, to bound the memory."""


def _compact(values: NDArray[Any]) -> NDArray[Any]:
    """The integers as int32 if all are small, and as Python integers otherwise."""
    is_small = not len(values) or -_SMALL < values.min() <= values.max() < _SMALL
    return values.astype(np.int32 if is_small else object, copy=False)


def runs(starts: Indices, lengths: Indices) -> Indices:
    """For each start, `length` consecutive numbers from it, all joined in one array.

    >>> runs(np.array([7, 2]), np.array([2, 3])).tolist()
    [7, 8, 2, 3, 4]
    """
    return np.repeat(starts - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())


class IntegerPoints(Points):
    """A matrix whose entry (i, j) is an integer over `denominators[j]`. Zeros are not stored."""

    relative_error = ROUNDING
    absolute_error = UNDERFLOW

    def __init__(self, entries: Entries, count: int, denominators: Sequence[int]) -> None:
        """Take `count` rows from entries in row-major order, without zeros or repeats."""
        self.rows: NDArray[Any] = entries[0].astype(np.int32, copy=False)
        self.columns: NDArray[Any] = entries[1].astype(np.int32, copy=False)
        self.values = _compact(entries[2])
        self.denominators, self.shape = list(denominators), (count, len(denominators))
        self.starts = np.append(0, np.cumsum(np.bincount(self.rows, minlength=count)))
        self.sparse = self.shape[1] > 100 and 8 * len(self.values) < count * self.shape[1]

    @classmethod
    def summing(cls, parts: Sequence[Entries], count: int, denominators: Sequence[int]) -> Self:
        """Build a matrix from entries in any order. Entries in the same cell are added."""
        nothing, width = np.arange(0), np.int64(len(denominators))
        keys = np.concatenate([nothing, *(rows * width + columns for rows, columns, _ in parts)])
        values = np.concatenate([_compact(nothing), *(_compact(part[2]) for part in parts)])
        values = values[np.argsort(keys, kind="stable")]
        keys.sort(kind="stable")
        if (keys[1:] == keys[:-1]).any():
            firsts = np.flatnonzero(np.diff(keys, prepend=-1))
            exact = object if values.dtype == object else np.int64
            keys, values = keys[firsts], np.add.reduceat(values, firsts, dtype=exact)
        keys, values = keys[values != 0], values[values != 0]
        return cls(((keys // width).astype(np.int32), keys % width, values), count, denominators)

    @classmethod
    def of_rows(cls, rows: Sequence[Mapping[int, int]], denominators: Sequence[int]) -> Self:
        """Build a matrix from one mapping {column: numerator} for each row."""
        return cls.summing([_entries_of(rows)], len(rows), denominators)

    @classmethod
    def of_columns(
        cls, columns: Sequence[Mapping[int, int]], count: int, denominators: Sequence[int]
    ) -> Self:
        """Build a matrix from one mapping {row: numerator} for each column."""
        positions, rows, values = _entries_of(columns)
        return cls.summing([(rows, positions, values)], count, denominators)

    @property
    def entries(self) -> Entries:
        return self.rows, self.columns, self.values

    @cached_property
    def signs(self) -> NDArray[np.int8]:
        """The sign of each stored entry."""
        return np.where(self.values > 0, np.int8(1), np.int8(-1))

    @cached_property
    def _rounded(self) -> Any:
        """The nearest doubles to all entries."""
        if self.values.dtype != object and max(self.denominators, default=1) < 2**53:
            # Both operands are exact doubles, so the quotient is correctly rounded.
            values = self.values / np.array(self.denominators, float)[self.columns]
        else:
            tops, bottoms = self.values.astype(object), np.array(self.denominators, object)
            try:
                values = (tops / bottoms[self.columns]).astype(float)
            except OverflowError:
                values = np.fromiter(map(nearest_float, tops, bottoms[self.columns]), float)
        matrix = sparse.csr_array((values, self.columns.astype(np.intp), self.starts), self.shape)
        return matrix if self.sparse else matrix.toarray()

    def floats(self, rows: slice | Indices) -> Matrix:
        return self._rounded[rows]

    def exact(self, rows: Indices, columns: Indices | None = None) -> ExactRows:
        positions, places, values = self._gather(rows)
        if columns is not None:
            position = np.full(self.shape[1], -1)
            position[columns] = np.arange(len(columns))
            kept = position[places] >= 0
            positions, places, values = positions[kept], position[places[kept]], values[kept]
        chosen = range(self.shape[1]) if columns is None else columns.tolist()
        numerators = np.zeros((len(rows), len(chosen)), object)
        numerators[positions, places] = values.astype(object)
        return ExactRows(numerators, [self.denominators[j] for j in chosen])

    def _gather(self, rows: Indices) -> Entries:
        """The entries of these rows, with the rows renumbered from 0."""
        lengths = self.starts[rows + 1] - self.starts[rows]
        at = runs(self.starts[rows], lengths)
        return (
            np.repeat(np.arange(len(rows), dtype=np.int32), lengths),
            self.columns[at],
            self.values[at],
        )

    def take(
        self,
        rows: Indices | None = None,
        signs: NDArray[Any] | None = None,
        *,
        columns: Indices | None = None,
    ) -> "IntegerPoints":
        """A copy of some rows and columns. Each of `rows` is multiplied by its sign."""
        taken = self
        if rows is not None:
            positions, places, values = self._gather(rows)
            values = values if signs is None else values * signs[positions].astype(values.dtype)
            taken = IntegerPoints((positions, places, values), len(rows), self.denominators)
        return taken if columns is None else taken._take_columns(columns)

    def _take_columns(self, columns: Indices) -> "IntegerPoints":
        """These columns, which are in ascending order."""
        position = np.full(self.shape[1], -1)
        position[columns] = np.arange(len(columns))
        rows, positions, values = _masked(self.entries, position[self.columns] >= 0)
        denominators = [self.denominators[j] for j in columns.tolist()]
        return IntegerPoints((rows, position[positions], values), self.shape[0], denominators)

    def stack(self, other: Points) -> Points:
        """These rows, followed by those of `other`. Integer points must share denominators."""
        if not isinstance(other, IntegerPoints):
            return super().stack(other)
        if other.denominators != self.denominators:
            raise ValueError("rows with other denominators cannot be stacked")
        below = other.rows + self.shape[0], other.columns, other.values
        rows, columns, values = map(np.concatenate, zip(self.entries, below, strict=True))
        count = self.shape[0] + other.shape[0]
        return IntegerPoints((rows, columns, values), count, self.denominators)

    def weighted_sum(
        self, weights: Mapping[int, int], columns: Indices, budget: Budget
    ) -> list[Fraction]:
        product = IntegerPoints.of_rows([weights], [1] * self.shape[0]) @ self
        return product.exact(np.arange(1), columns).fractions()[0]

    def transposed(self) -> "IntegerPoints":
        """The transpose of the numerators."""
        entries = self.columns, self.rows, self.values
        return IntegerPoints.summing([entries], self.shape[1], [1] * self.shape[0])

    def numerators(self) -> list[dict[int, int]]:
        """One mapping {column: numerator} for each row."""
        columns, values = self.columns.tolist(), self.values.tolist()
        spans = pairwise(self.starts.tolist())
        return [dict(zip(columns[a:b], values[a:b], strict=True)) for a, b in spans]

    def products(self, vector: Mapping[int, int]) -> NDArray[np.object_]:
        """The product of each row with the vector. All are scaled by one positive number."""
        product = self @ IntegerPoints.of_columns([vector], self.shape[1], [1])
        found = np.zeros(self.shape[0], object)
        found[product.rows] = product.values.astype(object)
        return found

    def __matmul__(self, other: "IntegerPoints") -> "IntegerPoints":
        """The exact product. SciPy multiplies the small entries, and Python the long ones."""
        is_used = np.zeros(self.shape[1], bool)
        is_used[self.columns] = True
        # Move this matrix's denominators to the right factor before dropping its unused rows. The
        # product's denominators then do not depend on which rows this matrix holds.
        right = other._rows_divided_by(self.denominators)
        right = right._keeping(is_used[right.rows])
        left = self._keeping((np.diff(right.starts) > 0)[self.columns])
        (small, large), (right_small, right_large) = left._split_by_size(), right._split_by_size()
        product = (small._as_int64_csr() @ right_small._as_int64_csr()).tocoo()
        parts = [*_long_products(large.entries, right), *_long_products(small.entries, right_large)]
        parts.append((product.row, product.col, product.data))
        return IntegerPoints.summing(parts, self.shape[0], right.denominators)

    def _keeping(self, mask: NDArray[np.bool_]) -> "IntegerPoints":
        """A matrix of the same shape with only the stored entries that the mask selects."""
        if mask.all():
            return self
        return IntegerPoints(_masked(self.entries, mask), self.shape[0], self.denominators)

    def _split_by_size(self) -> tuple["IntegerPoints", "IntegerPoints"]:
        """Two matrices that add up to this one: its small entries, and its long ones."""
        is_small = np.abs(self.values) < _SMALL
        return self._keeping(is_small), self._keeping(~is_small)

    def _rows_divided_by(self, divisors: Sequence[int]) -> "IntegerPoints":
        """Each row divided by its divisor, exactly."""
        divided = np.flatnonzero(np.array([d != 1 for d in divisors], bool)[self.rows])
        if not len(divided):
            return self
        values, bottoms = self.values.astype(object), np.array(divisors, object)[self.rows]
        factors = np.ones(self.shape[1], object)
        for k, j in zip(divided.tolist(), self.columns[divided].tolist(), strict=True):
            factors[j] = math.lcm(factors[j], bottoms[k] // math.gcd(bottoms[k], values[k]))
        entries = self.rows, self.columns, values * factors[self.columns] // bottoms
        return IntegerPoints(entries, self.shape[0], factors * np.array(self.denominators, object))

    def _as_int64_csr(self) -> Any:
        starts = self.starts.astype(np.int32)
        return sparse.csr_array((self.values.astype(np.int64), self.columns, starts), self.shape)


def _masked(entries: Entries, mask: NDArray[np.bool_]) -> Entries:
    return entries[0][mask], entries[1][mask], entries[2][mask]


def _entries_of(vectors: Sequence[Mapping[int, int]]) -> Entries:
    """The entries of a matrix that has one of these sparse vectors in each row."""
    positions = np.repeat(np.arange(len(vectors)), [len(vector) for vector in vectors])
    values = np.array([value for vector in vectors for value in vector.values()], object)
    return positions, np.fromiter(chain.from_iterable(vectors), np.intp), values


def _long_products(left: Entries, right: IntegerPoints) -> list[Entries]:
    """`left @ right` in Python integers, as parts that add up to the product."""
    if not len(right.values):
        return []
    lengths = np.diff(right.starts)[left[1]]  # the number of products that each left entry gives
    left, ends = _masked(left, lengths > 0), np.cumsum(lengths[lengths > 0])
    if not len(ends):
        return []
    chunk_ends = np.arange(_PRODUCTS_PER_CHUNK, ends[-1], _PRODUCTS_PER_CHUNK)
    cuts = [0, *np.searchsorted(ends, chunk_ends), len(ends)]
    parts = []
    for start, end in pairwise(cuts):
        rows, inner, factors = (array[start:end] for array in left)
        positions, columns, values = right._gather(inner)
        terms = rows[positions], columns, factors[positions].astype(object) * values
        parts.append(IntegerPoints.summing([terms], 0, right.denominators).entries)
    return parts
