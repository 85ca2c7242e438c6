"""The one abstraction between data and the solver."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from separability.points.exact import ExactRows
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
    """If so, `exact` raises `NoExactRows`; see `points/irrational.py`."""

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

    def snapshot(self, rows: Indices) -> "Points":
        """These rows, numbered from 0, and safe from later changes to a caller's array."""
        from separability.points.views import SubsetPoints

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
