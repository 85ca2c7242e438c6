"""Exact sparse matrices, for data of which every entry is needed exactly."""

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
"""Rows, columns and integers. These are int32 where all are small, and else Python's own."""

_SMALL = 1 << 18
"""Sums of up to 2^26 products of two integers below this fit in int64."""
_CHUNK = 1 << 21


def _narrowed(values: NDArray[Any]) -> NDArray[Any]:
    is_small = not len(values) or -_SMALL < values.min() <= values.max() < _SMALL
    return values.astype(np.int32 if is_small else object, copy=False)


def runs(starts: Indices, lengths: Indices) -> Indices:
    """Consecutive numbers from each start.

    >>> runs(np.array([7, 2]), np.array([2, 3])).tolist()
    [7, 8, 2, 3, 4]
    """
    return np.repeat(starts - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())


class IntegerPoints(Points):
    """Entry (i, j) is an integer over `denominators[j]`. Zeros are not stored."""

    relative_error = ROUNDING
    absolute_error = UNDERFLOW

    def __init__(self, entries: Entries, count: int, denominators: Sequence[int]) -> None:
        """The entries are in row-major order, without zeros or repeats."""
        self.rows: NDArray[Any] = entries[0].astype(np.int32, copy=False)
        self.columns: NDArray[Any] = entries[1].astype(np.int32, copy=False)
        self.values = _narrowed(entries[2])
        self.denominators, self.shape = list(denominators), (count, len(denominators))
        self.starts = np.append(0, np.cumsum(np.bincount(self.rows, minlength=count)))
        self.sparse = self.shape[1] > 100 and 8 * len(self.values) < count * self.shape[1]

    @classmethod
    def summing(cls, parts: Sequence[Entries], count: int, denominators: Sequence[int]) -> Self:
        """From entries in any order. Those at one place are added."""
        nothing, width = np.arange(0), np.int64(len(denominators))
        keys = np.concatenate([nothing, *(rows * width + columns for rows, columns, _ in parts)])
        values = np.concatenate([_narrowed(nothing), *(_narrowed(part[2]) for part in parts)])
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
        """From each row's integers by column."""
        return cls.summing([_listed(rows)], len(rows), denominators)

    @classmethod
    def of_columns(
        cls, columns: Sequence[Mapping[int, int]], count: int, denominators: Sequence[int]
    ) -> Self:
        """From each column's integers by row."""
        own, rows, values = _listed(columns)
        return cls.summing([(rows, own, values)], count, denominators)

    @property
    def entries(self) -> Entries:
        return self.rows, self.columns, self.values

    @cached_property
    def signs(self) -> NDArray[np.int8]:
        """The sign of each entry."""
        return np.where(self.values > 0, np.int8(1), np.int8(-1))

    @cached_property
    def _rounded(self) -> Any:
        if self.values.dtype != object and max(self.denominators, default=1) < 2**53:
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
        own, places, values = self._gather(rows)
        if columns is not None:
            position = np.full(self.shape[1], -1)
            position[columns] = np.arange(len(columns))
            kept = position[places] >= 0
            own, places, values = own[kept], position[places[kept]], values[kept]
        chosen = range(self.shape[1]) if columns is None else columns.tolist()
        numerators = np.zeros((len(rows), len(chosen)), object)
        numerators[own, places] = values.astype(object)
        return ExactRows(numerators, [self.denominators[j] for j in chosen])

    def _gather(self, rows: Indices) -> Entries:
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
        """Some rows and columns, copied. If `signs` are given, each of `rows` is times its sign."""
        taken = self
        if rows is not None:
            own, places, values = self._gather(rows)
            values = values if signs is None else values * signs[own].astype(values.dtype)
            taken = IntegerPoints((own, places, values), len(rows), self.denominators)
        return taken if columns is None else taken._take_columns(columns)

    def _take_columns(self, columns: Indices) -> "IntegerPoints":
        """These columns, which are in ascending order."""
        position = np.full(self.shape[1], -1)
        position[columns] = np.arange(len(columns))
        rows, own, values = _masked(self.entries, position[self.columns] >= 0)
        denominators = [self.denominators[j] for j in columns.tolist()]
        return IntegerPoints((rows, position[own], values), self.shape[0], denominators)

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
        """Each row's integers by column."""
        columns, values = self.columns.tolist(), self.values.tolist()
        spans = pairwise(self.starts.tolist())
        return [dict(zip(columns[a:b], values[a:b], strict=True)) for a, b in spans]

    def products(self, vector: Mapping[int, int]) -> NDArray[np.object_]:
        """Each row's product with the vector, all times one positive number."""
        product = self @ IntegerPoints.of_columns([vector], self.shape[1], [1])
        found = np.zeros(self.shape[0], object)
        found[product.rows] = product.values.astype(object)
        return found

    def __matmul__(self, other: "IntegerPoints") -> "IntegerPoints":
        """The exact product. Small entries are multiplied by SciPy, and the others one by one."""
        is_used = np.zeros(self.shape[1], bool)
        is_used[self.columns] = True
        # Dividing first makes the product's denominators independent of this matrix's rows.
        right = other._over(self.denominators)
        right = right._part(is_used[right.rows])
        left = self._part((np.diff(right.starts) > 0)[self.columns])
        (small, large), (below, above) = left._by_size(), right._by_size()
        product = (small._scipy() @ below._scipy()).tocoo()
        parts = [*_long_products(large.entries, right), *_long_products(small.entries, above)]
        parts.append((product.row, product.col, product.data))
        return IntegerPoints.summing(parts, self.shape[0], right.denominators)

    def _part(self, mask: NDArray[np.bool_]) -> "IntegerPoints":
        if mask.all():
            return self
        return IntegerPoints(_masked(self.entries, mask), self.shape[0], self.denominators)

    def _by_size(self) -> tuple["IntegerPoints", "IntegerPoints"]:
        is_small = np.abs(self.values) < _SMALL
        return self._part(is_small), self._part(~is_small)

    def _over(self, divisors: Sequence[int]) -> "IntegerPoints":
        """Each row over its divisor."""
        divided = np.flatnonzero(np.array([d != 1 for d in divisors], bool)[self.rows])
        if not len(divided):
            return self
        values, bottoms = self.values.astype(object), np.array(divisors, object)[self.rows]
        factors = np.ones(self.shape[1], object)
        for k, j in zip(divided.tolist(), self.columns[divided].tolist(), strict=True):
            factors[j] = math.lcm(factors[j], bottoms[k] // math.gcd(bottoms[k], values[k]))
        entries = self.rows, self.columns, values * factors[self.columns] // bottoms
        return IntegerPoints(entries, self.shape[0], factors * np.array(self.denominators, object))

    def _scipy(self) -> Any:
        starts = self.starts.astype(np.int32)
        return sparse.csr_array((self.values.astype(np.int64), self.columns, starts), self.shape)


def _masked(entries: Entries, mask: NDArray[np.bool_]) -> Entries:
    return entries[0][mask], entries[1][mask], entries[2][mask]


def _listed(vectors: Sequence[Mapping[int, int]]) -> Entries:
    own = np.repeat(np.arange(len(vectors)), [len(vector) for vector in vectors])
    values = np.array([value for vector in vectors for value in vector.values()], object)
    return own, np.fromiter(chain.from_iterable(vectors), np.intp), values


def _long_products(left: Entries, right: IntegerPoints) -> list[Entries]:
    """The product in Python's integers, as parts that are each summed to save memory."""
    if not len(right.values):
        return []
    lengths = np.diff(right.starts)[left[1]]
    left, ends = _masked(left, lengths > 0), np.cumsum(lengths[lengths > 0])
    if not len(ends):
        return []
    cuts = [0, *np.searchsorted(ends, np.arange(_CHUNK, ends[-1], _CHUNK)), len(ends)]
    parts = []
    for a, b in pairwise(cuts):
        own, columns, values = right._gather(left[1][a:b])
        terms = left[0][a:b][own], columns, left[2][a:b][own].astype(object) * values
        parts.append(IntegerPoints.summing([terms], 0, right.denominators).entries)
    return parts
