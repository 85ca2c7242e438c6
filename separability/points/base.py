"""The one abstraction between data and the solver."""

import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from separability.points.exact import ExactRows
from separability.support.budget import Budget
from separability.support.parallel import scan_threads, single_threaded_blas

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]
Signs = NDArray[np.int8]
"""+1 for each row of the positive class, -1 for each row of the negative class."""
Matrix: TypeAlias = Any
"""A float64 array, or a SciPy CSR array without repeated entries where the points are sparse."""
T = TypeVar("T")

ROUNDING = sys.float_info.epsilon / 2
"""The relative error of one correctly rounded operation."""
UNDERFLOW = sys.float_info.min
"""Far more than the absolute error of one operation that underflows."""
BLOCK_ENTRIES = 1 << 20
THREADED_BLOCKS = 8


def dense(matrix: Matrix) -> Floats:
    """The same rows as an ordinary array."""
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def as_signs(positive: Flags | Indices) -> Signs:
    """+1 where `positive` is true or 1, and -1 where it is false or 0."""
    return np.where(positive, 1, -1).astype(np.int8)


class Points(ABC):
    """Rows of exact numbers, with cheap float approximations.

    Every finite approximation `v` of an entry `x` in column `j` satisfies

        |x - v| <= relative_error * |v| + absolute_error[j].

    An infinite or NaN approximation, or error, promises nothing: the solver then asks for exact
    rows. Arrays that are handed out must not be changed.
    """

    shape: tuple[int, int]
    relative_error: float = 0.0
    absolute_error: float | Floats = 0.0
    sparse: bool = False
    irrational: bool = False
    """If so, `exact` raises `NoExactRows`; see `points/enclosures.py`."""

    @abstractmethod
    def floats(self, rows: slice | Indices) -> Matrix:
        """Approximations of these rows, in the order given."""

    @abstractmethod
    def exact(self, rows: Indices, columns: Indices | None = None) -> ExactRows:
        """These rows exactly, in the order given. Costly: most proofs need only a few."""

    def error_by_column(self) -> Floats:
        """`absolute_error`, with an entry for each column."""
        return np.broadcast_to(self.absolute_error, self.shape[1])

    def blocks(self) -> list[slice]:
        """Consecutive ranges of rows that cover all, each small enough for memory."""
        count, columns = self.shape
        step = max(count if self.sparse else BLOCK_ENTRIES // max(columns, 1), 1)
        return [slice(start, min(start + step, count)) for start in range(0, count, step)]

    def scan(self, work: Callable[[int, Matrix], T]) -> Iterator[T]:
        """One pass over the data: `work(first row, approximations)` for each block, in order.

        `work` may run in other threads or processes, so it must be pure and picklable.
        """
        blocks = self.blocks()

        def visit(block: slice) -> T:
            return work(block.start, self.floats(block))

        if len(blocks) < THREADED_BLOCKS or (threads := scan_threads()) == 1:
            yield from map(visit, blocks)
            return
        with single_threaded_blas(), ThreadPoolExecutor(threads) as pool:
            yield from pool.map(visit, blocks)

    def take(self, rows: Indices | None = None, *, columns: Indices | None = None) -> "Points":
        """Some rows, and some columns in ascending order, renumbered from 0. None keeps all."""
        return self if rows is None and columns is None else SubsetPoints(self, rows, columns)

    def stack(self, other: "Points") -> "Points":
        """These rows, followed by those of `other`, which has the same columns."""
        return VStack(self, other)

    def weighted_sum(
        self, weights: Mapping[int, int], columns: Indices, budget: Budget
    ) -> list[Fraction]:
        """The exact sum of `weights[i]` times row i, in these columns."""
        total = [Fraction(0)] * len(columns)
        for rows in row_batches(self, np.array(list(weights), dtype=np.intp)):
            budget.check()
            used = np.flatnonzero(np.isin(columns, used_columns(self, rows)))
            exact = self.exact(rows, columns[used])
            sums = np.array([weights[i] for i in rows.tolist()], dtype=object) @ exact.numerators
            for k, top, bottom in zip(used.tolist(), sums, exact.denominators, strict=True):
                total[k] += Fraction(top, bottom)
        return total

    def snapshot(self, rows: Indices) -> "Points":
        """These rows, numbered from 0, and safe from later changes to a caller's array."""
        return SubsetPoints(self, rows)

    def original(self) -> "Points":
        """The points before any change of basis: the same overlaps, in shorter exact numbers."""
        return self

    def varying_columns(self, rows: Indices) -> Indices:
        """All columns but some that are *exactly* constant on these rows."""
        values = self.floats(rows)
        if self.sparse:
            # An entry that a sparse matrix does not store is exactly zero.
            return np.unique(values.indices).astype(np.intp)
        varies = (values != values[0]).any(axis=0)
        if not varies.all() and (self.relative_error or np.any(self.absolute_error)):
            doubtful = np.flatnonzero(~varies)
            numerators = self.exact(rows, doubtful).numerators
            varies[doubtful] = (numerators != numerators[0]).any(axis=0)
        return np.flatnonzero(varies)

    def equations(self, rows: Indices) -> tuple[Floats, Floats]:
        """Midpoints and radii of columns that stand for all columns on these rows.

        On `rows`, every true column is an affine function of the enclosed columns. So weights that
        balance these balance all. The fewer there are, the more often a verified solve applies.
        """
        columns = self.varying_columns(rows)
        values = self.floats(rows)
        values = dense(values[:, columns]) if self.sparse else values.take(columns, axis=1)
        absolute = self.error_by_column()[columns]
        return values, (self.relative_error * np.abs(values) + absolute) * (1 + 8 * ROUNDING)


class View(Points):
    """Points in which each entry is an entry of other points, its negative, or a constant.

    Those other points are its attributes, so whatever stands in for them stands in for it.
    """

    @property
    def irrational(self) -> bool:  # type: ignore[override]
        return any(part.irrational for part in vars(self).values() if isinstance(part, Points))


class SubsetPoints(View):
    """Some rows and columns of other points, numbered afresh from 0. None keeps all."""

    def __init__(
        self, whole: Points, rows: Indices | None = None, columns: Indices | None = None
    ) -> None:
        self.whole, self.rows, self.columns = whole, rows, columns
        self.shape = (
            whole.shape[0] if rows is None else len(rows),
            whole.shape[1] if columns is None else len(columns),
        )
        self.sparse = whole.sparse
        self.relative_error = whole.relative_error
        self.absolute_error = whole.absolute_error
        if columns is not None and isinstance(whole.absolute_error, np.ndarray):
            self.absolute_error = whole.absolute_error[columns]

    def floats(self, rows: slice | Indices) -> Matrix:
        values = self.whole.floats(rows if self.rows is None else self.rows[rows])
        return values if self.columns is None else values[:, self.columns]

    def exact(self, rows: Indices, columns: Indices | None = None) -> ExactRows:
        if self.columns is not None:
            columns = self.columns if columns is None else self.columns[columns]
        return self.whole.exact(rows if self.rows is None else self.rows[rows], columns)

    def snapshot(self, rows: Indices) -> Points:
        kept = self.whole.snapshot(rows if self.rows is None else self.rows[rows])
        return SubsetPoints(kept, columns=self.columns)


def row_numbers(rows: slice | Indices, count: int) -> Indices:
    """A slice or an array of rows, as an array."""
    return np.arange(*rows.indices(count)) if isinstance(rows, slice) else np.asarray(rows)


class VStack(View):
    """The rows of `top`, then those of `bottom`. Both are sparse, or neither."""

    def __init__(self, top: Points, bottom: Points) -> None:
        self.top, self.bottom = top, bottom
        self.shape, self.sparse = (top.shape[0] + bottom.shape[0], top.shape[1]), top.sparse
        self.relative_error = max(top.relative_error, bottom.relative_error)
        self.absolute_error = np.maximum(top.error_by_column(), bottom.error_by_column())

    def floats(self, rows: slice | Indices) -> Matrix:
        rows, split = row_numbers(rows, self.shape[0]), self.top.shape[0]
        low = rows >= split
        if not low.any():
            return self.top.floats(rows)
        parts = [self.top.floats(rows[~low]), self.bottom.floats(rows[low] - split)]
        if self.sparse:
            from scipy.sparse import vstack

            values = vstack(parts, format="csr")
        else:
            values = np.vstack(parts)
        if (low[:-1] <= low[1:]).all():
            return values
        return values[np.argsort(np.argsort(low, kind="stable"))]

    def exact(self, rows: Indices, columns: Indices | None = None) -> ExactRows:
        split = self.top.shape[0]
        low = rows >= split
        if not low.any():
            return self.top.exact(rows, columns)
        bottom = self.bottom.exact(rows[low] - split, columns)
        if low.all():
            return bottom
        top = self.top.exact(rows[~low], columns)
        common = list(map(math.lcm, top.denominators, bottom.denominators))
        numerators = np.empty((len(rows), len(common)), dtype=object)
        for own, part in ((~low, top), (low, bottom)):
            factors = [c // d for c, d in zip(common, part.denominators, strict=True)]
            numerators[own] = part.numerators * np.array(factors, dtype=object)
        return ExactRows(numerators, common)


def used_columns(points: Points, rows: Indices) -> Indices:
    """All columns but some that are exactly zero on these rows."""
    if points.sparse:
        return np.unique(points.floats(rows).indices).astype(np.intp)
    return np.arange(points.shape[1])


def row_batches(points: Points, rows: Indices) -> list[Indices]:
    """The rows in runs that are small enough to hold exactly, on their `used_columns`."""
    step = max((1 << 18) // max(points.shape[1], 1), 64 if points.sparse else 1)
    return [rows[start : start + step] for start in range(0, len(rows), step)]
