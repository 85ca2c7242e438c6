"""Points that are larger than memory, and are read again from their pieces for each pass."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, pairwise
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from separability.points import ExactRows, Floats, Indices, Matrix, Points, SubsetPoints, dense
from separability.points.base import BLOCK_ENTRIES, ROUNDING, UNDERFLOW, map_in_threads, row_numbers

T = TypeVar("T")
Task = tuple[int, Callable[[Any], T]]
"""The index of a piece, and a function to call on the piece's content."""

STREAM_CELLS = 1 << 24
"""Files with more cells than this are streamed."""
CACHE_CELLS = 1 << 23
"""Rows that have been asked for are kept in memory, up to this many cells."""
PIECE_CELLS = 1 << 25
"""When rows are asked for in order, the current piece is kept if it has at most this many cells."""


class Pieces(ABC):
    """Consecutive ranges of rows, each of which can be read without the others."""

    sizes: Sequence[int]

    @abstractmethod
    def content(self, index: int) -> Any:
        """A small, picklable object from which a task can read the rows of this piece."""

    def run(self, tasks: Sequence[Task[T]]) -> Iterator[T]:
        """Run the tasks, in threads if that is allowed, and yield their results in order."""

        def perform(task: Task[T]) -> T:
            index, work = task
            return work(self.content(index))

        return map_in_threads(perform, tasks, min_items=2)


Reader = Callable[[Any, int, Indices | None], Iterator[Points]]
"""`reader(content, step, rows)` yields a piece in blocks of `step` rows.

It yields only the `rows` of the piece, unless those are None.
"""


def _scan(
    reader: Reader, step: int, start: int, work: Callable[[int, Matrix], T], content: Any
) -> list[T]:
    results = []
    for block in reader(content, step, None):
        results.append(work(start, dense(block.floats(slice(None)))))
        start += block.shape[0]
    return results


def _floats(reader: Reader, step: int, rows: Indices | None, content: Any) -> Floats:
    blocks = [dense(block.floats(slice(None))) for block in reader(content, step, rows)]
    return blocks[0] if len(blocks) == 1 else np.concatenate(blocks)


def _ratios(reader: Reader, step: int, rows: Indices, content: Any) -> list[list[tuple[int, int]]]:
    ratios = []
    for block in reader(content, step, rows):
        exact = block.exact(np.arange(block.shape[0]))
        ratios += [
            list(zip(row, exact.denominators, strict=True)) for row in exact.numerators.tolist()
        ]
    return ratios


class StreamedPoints(Points):
    """Points that are read from `pieces` by `reader` whenever they are needed.

    A scan is one pass over the pieces. Fetching scattered rows costs at most one pass, and those
    rows are then cached. `rounded` says that the doubles are not the exact values.
    """

    def __init__(self, pieces: Pieces, reader: Reader, columns: int, rounded: bool) -> None:
        self.pieces, self.reader = pieces, reader
        self.starts = np.array([0, *accumulate(pieces.sizes)], np.intp)
        self.shape = (int(self.starts[-1]), columns)
        self.step = block_rows(columns)
        if rounded:
            self.relative_error, self.absolute_error = ROUNDING, UNDERFLOW
        self._lock = threading.Lock()
        self._rows: Indices = np.zeros(0, np.intp)
        self._values: Floats = np.zeros((0, columns))
        self._piece: tuple[int, Floats] = (-1, self._values)
        self._ratios: dict[int, list[tuple[int, int]]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.pieces, self.reader, self.shape[1], bool(self.relative_error))

    def blocks(self) -> list[slice]:
        return [
            slice(start, min(start + self.step, end))
            for first, end in pairwise(self.starts.tolist())
            for start in range(first, end, self.step)
        ]

    def scan(self, work: Callable[[int, Matrix], T]) -> Iterator[T]:
        starts = self.starts[:-1].tolist()
        tasks = [(i, partial(_scan, self.reader, self.step, s, work)) for i, s in enumerate(starts)]
        for results in self.pieces.run(tasks):
            yield from results

    def floats(self, rows: slice | Indices) -> Matrix:
        wanted = row_numbers(rows, self.shape[0])
        with self._lock:
            new = np.setdiff1d(wanted, self._rows)
            if self._is_long_run(new):
                return self._from_whole_pieces(wanted)
            if (len(self._rows) + len(new)) * self.shape[1] > CACHE_CELLS:
                self._rows, self._values, new = self._rows[:0], self._values[:0], np.unique(wanted)
            if len(new):
                fetched = self.pieces.run(self._tasks(_floats, new))
                known = np.concatenate([self._rows, new])
                order = known.argsort()
                self._rows, self._values = known[order], np.vstack([self._values, *fetched])[order]
            return self._values[np.searchsorted(self._rows, wanted)]

    def exact(self, rows: Indices, columns: Indices | None = None) -> ExactRows:
        values = self.floats(rows)
        if not self.relative_error:
            return ExactRows.from_floats(values if columns is None else values[:, columns])
        with self._lock:
            if len(self._ratios) * self.shape[1] > CACHE_CELLS // 8:
                self._ratios.clear()
            new = np.setdiff1d(rows, np.fromiter(self._ratios, np.intp))
            fetched = [row for part in self.pieces.run(self._tasks(_ratios, new)) for row in part]
            self._ratios.update(zip(new.tolist(), fetched, strict=True))
            ratios = [self._ratios[row] for row in rows.tolist()]
        return ExactRows.from_ratios(ratios, self.shape[1]).select(columns)

    def _tasks(self, fetch: Callable[..., T], rows: Indices) -> list[Task[T]]:
        """One task for each piece that holds some of these rows, given in increasing order."""
        cuts = pairwise(np.searchsorted(rows, self.starts).tolist())
        return [
            (i, partial(fetch, self.reader, self.step, rows[low:high] - self.starts[i]))
            for i, (low, high) in enumerate(cuts)
            if low < high
        ]

    def _is_long_run(self, rows: Indices) -> bool:
        """Whether these rows are a long, nearly unbroken run.

        Such runs are asked for when a view of the points, such as a network's features, makes a
        pass of its own. They are served from whole pieces, and are not cached row by row.
        """
        fits = max(self.pieces.sizes) * self.shape[1] <= PIECE_CELLS
        return fits and len(rows) > 2048 and rows[-1] - rows[0] < 8 * len(rows)

    def _from_whole_pieces(self, rows: Indices) -> Floats:
        values = np.empty((len(rows), self.shape[1]))
        owners = np.searchsorted(self.starts, rows, "right") - 1
        for i in np.unique(owners).tolist():
            if self._piece[0] != i:
                (whole,) = self.pieces.run([(i, partial(_floats, self.reader, self.step, None))])
                self._piece = i, whole
            values[owners == i] = self._piece[1][rows[owners == i] - self.starts[i]]
        return values


def block_rows(columns: int) -> int:
    """The number of rows in one block of a pass."""
    return max(BLOCK_ENTRIES // max(columns, 1), 1)


@dataclass(frozen=True)
class _OnSubset:
    """Applies `work`, which expects a block of a subset, to a block of all the points."""

    work: Callable[[int, Matrix], Any]
    masks: dict[int, tuple[int, NDArray[np.uint8]]] | None
    """By the first row of each block: its first row in the subset, and a bit mask of its rows."""
    columns: Indices | None

    def __call__(self, start: int, block: Matrix) -> list[Any]:
        if self.masks is not None:
            start, bits = self.masks[start]
            block = block[np.unpackbits(bits, count=len(block)).view(bool)]
        if self.columns is not None:
            block = block.take(self.columns, axis=1)
        return [self.work(start, block)] if len(block) else []


class _StreamedSubset(SubsetPoints):
    """Some rows of streamed points, in increasing order. Their scan is one scan of the whole."""

    def scan(self, work: Callable[[int, Matrix], T]) -> Iterator[T]:
        masks = None
        if self.rows is not None:
            masks = {}
            for block in self.whole.blocks():
                low, high = np.searchsorted(self.rows, [block.start, block.stop]).tolist()
                mask = np.zeros(block.stop - block.start, bool)
                mask[self.rows[low:high] - block.start] = True
                masks[block.start] = low, np.packbits(mask)
        for results in self.whole.scan(_OnSubset(work, masks, self.columns)):
            yield from results


def keep_rows(points: Points, rows: Indices | None, columns: Indices | None = None) -> Points:
    """A view of some rows, in increasing order, and of some columns. None stands for all."""
    if rows is None and columns is None:
        return points
    if isinstance(points, _StreamedSubset) and columns is None:
        rows = rows if points.rows is None else points.rows[rows]
        return _StreamedSubset(points.whole, rows, points.columns)
    view = _StreamedSubset if isinstance(points, StreamedPoints) else SubsetPoints
    return view(points, rows, columns)
