"""`Points`, the one interface between data and the solver, and its views of subsets and stacks."""

import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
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
"""A float64 array or, for sparse points, a SciPy CSR array without repeated entries."""
T = TypeVar("T")

ROUNDING = sys.float_info.epsilon / 2
"""The unit roundoff u = 2⁻⁵³, which bounds the relative error of one rounded operation."""
UNDERFLOW = sys.float_info.min
"""The smallest normal double, τ = 2⁻¹⁰²². An operation that underflows is off by far less."""
BLOCK_ENTRIES = 1 << 20
"""A pass over dense points reads about this many entries at a time."""
MIN_THREADED_BLOCKS = 8
"""A pass over fewer blocks than this is not worth starting threads for."""


def dense(matrix: Matrix) -> Floats:
    """A dense or sparse matrix as a NumPy array. A dense one is not copied."""
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def as_signs(positive: Flags | Indices) -> Signs:
    """+1 where `positive` is true or 1, and -1 where it is false or 0."""
    return np.where(positive, 1, -1).astype(np.int8)


def map_in_threads(work: Callable[[Any], T], items: Sequence[Any], min_items: int) -> Iterator[T]:
    """Yield `work(item)` in order. Threads are used, if allowed, for at least `min_items` items."""
    threads = scan_threads() if len(items) >= min_items else 1
    if threads == 1:
        yield from map(work, items)
        return
    with single_threaded_blas(), ThreadPoolExecutor(threads) as pool:
        yield from pool.map(work, items)


class Points(ABC):
    """Rows of exact numbers, with float approximations that are cheap to get.

    Every finite approximation `v` of an entry `x` in column `j` satisfies

        |x - v| <= relative_error * |v| + absolute_error[j].

    Where an approximation or an error bound is infinite or NaN, nothing is promised, and the solver
    asks for exact rows. A caller must not change the arrays that these methods return.
    """

    shape: tuple[int, int]
    """The numbers of rows and columns."""
    relative_error: float = 0.0
    absolute_error: float | Floats = 0.0
    sparse: bool = False
    """Whether `floats` returns CSR arrays. An entry that these do not store is exactly zero."""
    irrational: bool = False
    """Whether the entries have no exact form, so that `exact` raises `NoExactRows`. See
    `points/enclosures.py`.
    """

    @abstractmethod
    def floats(self, rows: slice | Indices) -> Matrix:
        """Approximations of these rows, in the order given."""

    @abstractmethod
    def exact(self, rows: Indices, columns: Indices | None = None) -> ExactRows:
        """These rows exactly, in the order given. This is costly, but most proofs need few rows."""

    def error_by_column(self) -> Floats:
        """`absolute_error`, with an entry for each column."""
        return np.broadcast_to(self.absolute_error, self.shape[1])

    def blocks(self) -> list[slice]:
        """Consecutive slices that cover all rows, each small enough to hold in memory as floats."""
        count, columns = self.shape
        step = max(count if self.sparse else BLOCK_ENTRIES // max(columns, 1), 1)
        return [slice(start, min(start + step, count)) for start in range(0, count, step)]

    def scan(self, work: Callable[[int, Matrix], T]) -> Iterator[T]:
        """One pass over the data: `work(first row, approximations)` for each block, in order.

        `work` may run in other threads or processes, so it must be pure and picklable.
        """

        def visit(block: slice) -> T:
            return work(block.start, self.floats(block))

        yield from map_in_threads(visit, self.blocks(), MIN_THREADED_BLOCKS)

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
        """These rows, renumbered from 0, and unaffected if the user later changes their array."""
        return SubsetPoints(self, rows)

    def precise(self, rows: Indices) -> "Points":
        """These ascending rows, renumbered from 0, with floats that may have smaller errors.

        Points whose floats come from a long computation repeat it here in higher precision.
        """
        return SubsetPoints(self, rows)

    def original(self) -> "Points":
        """The points before any change of basis, or else these points.

        They have the same overlaps, and their exact numbers have fewer digits.
        """
        return self

    def varying_columns(self, rows: Indices) -> Indices:
        """The columns that may vary on these rows. All others are *exactly* constant there."""
        values = self.floats(rows)
        if self.sparse:
            # An entry that a sparse matrix does not store is exactly zero.
            return np.unique(values.indices).astype(np.intp)
        varies = (values != values[0]).any(axis=0)
        if not varies.all() and (self.relative_error or np.any(self.absolute_error)):
            # Different numbers can round to one double, so compare them exactly.
            doubtful = np.flatnonzero(~varies)
            numerators = self.exact(rows, doubtful).numerators
            varies[doubtful] = (numerators != numerators[0]).any(axis=0)
        return np.flatnonzero(varies)

    def equations(self, rows: Indices) -> tuple[Floats, Floats]:
        """Midpoints and radii of the columns that an overlap on these rows has to balance.

        On `rows`, every true column is an affine function of the returned columns, so weights that
        balance the returned columns balance all. A verified solve needs exactly two more rows than
        columns, so a subclass should leave out every column that it can.
        """
        columns = self.varying_columns(rows)
        values = self.floats(rows)
        values = dense(values[:, columns]) if self.sparse else values.take(columns, axis=1)
        absolute = self.error_by_column()[columns]
        # The last factor covers the roundings in computing the radii themselves.
        return values, (self.relative_error * np.abs(values) + absolute) * (1 + 8 * ROUNDING)


class View(Points):
    """Points in which each entry is an entry of other points, its negative, or a constant.

    A view must keep those other points as its attributes. `points/enclosures.py` relies on this: it
    rounds a view of irrational points by copying the view and rounding each such attribute.
    """

    @property
    def irrational(self) -> bool:  # type: ignore[override]
        return any(part.irrational for part in vars(self).values() if isinstance(part, Points))


class SubsetPoints(View):
    """Some rows and columns of other points, renumbered from 0. None keeps all."""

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

    def precise(self, rows: Indices) -> Points:
        in_whole = rows if self.rows is None else self.rows[rows]
        chosen, order = np.unique(in_whole, return_inverse=True)
        return SubsetPoints(self.whole.precise(chosen), order, self.columns)


def row_numbers(rows: slice | Indices, count: int) -> Indices:
    """The row numbers that a slice or an array selects from `count` rows."""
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
        in_bottom = rows >= split
        if not in_bottom.any():
            return self.top.floats(rows)
        parts = [self.top.floats(rows[~in_bottom]), self.bottom.floats(rows[in_bottom] - split)]
        if self.sparse:
            from scipy.sparse import vstack

            values = vstack(parts, format="csr")
        else:
            values = np.vstack(parts)
        if (in_bottom[:-1] <= in_bottom[1:]).all():
            return values
        # The rows were asked for in mixed order, so undo their grouping into top and bottom.
        return values[np.argsort(np.argsort(in_bottom, kind="stable"))]

    def exact(self, rows: Indices, columns: Indices | None = None) -> ExactRows:
        split = self.top.shape[0]
        in_bottom = rows >= split
        if not in_bottom.any():
            return self.top.exact(rows, columns)
        bottom = self.bottom.exact(rows[in_bottom] - split, columns)
        if in_bottom.all():
            return bottom
        top = self.top.exact(rows[~in_bottom], columns)
        common = list(map(math.lcm, top.denominators, bottom.denominators))
        numerators = np.empty((len(rows), len(common)), dtype=object)
        for selected, part in ((~in_bottom, top), (in_bottom, bottom)):
            factors = [c // d for c, d in zip(common, part.denominators, strict=True)]
            numerators[selected] = part.numerators * np.array(factors, dtype=object)
        return ExactRows(numerators, common)

    def precise(self, rows: Indices) -> Points:
        split = self.top.shape[0]
        if not rows[0] < split:
            return self.bottom.precise(rows - split)
        top = self.top.precise(rows[rows < split])
        if rows[-1] < split:
            return top
        return VStack(top, self.bottom.precise(rows[rows >= split] - split))


def used_columns(points: Points, rows: Indices) -> Indices:
    """The columns that may be nonzero on these rows. Every other column is exactly zero there."""
    if points.sparse:
        return np.unique(points.floats(rows).indices).astype(np.intp)
    return np.arange(points.shape[1])


def row_batches(points: Points, rows: Indices) -> list[Indices]:
    """Split the rows into batches that are small enough to hold exactly on their `used_columns`."""
    step = max((1 << 18) // max(points.shape[1], 1), 64 if points.sparse else 1)
    return [rows[start : start + step] for start in range(0, len(rows), step)]
