"""Rows from data that is loaded a block at a time, where only some rows may be wanted."""

from collections.abc import Callable, Container, Iterator
from functools import partial
from itertools import repeat
from typing import Any

from separability.checker.readers.doubles import lazy_rows
from separability.checker.readers.memory import BLOCK_CELLS, Entries, Grid, block_rows

Rows = Iterator[Entries | None]
"""The cells of each row in turn. A row that is not wanted may be None."""
Wanted = Container[int]
"""The numbers of the wanted rows: a frozenset for some rows, or a range for all."""


def block(first: int, count: int, wanted: Wanted, load: Callable[[], Any]) -> Rows:
    """The `count` rows of the block that starts at row `first`.

    `load` gives the block. It is not called if none of the rows is wanted.
    """
    if not isinstance(wanted, frozenset):
        yield from lazy_rows(load())
    elif wanted.isdisjoint(range(first, first + count)):
        yield from repeat(None, count)
    else:
        loaded = load()
        loaded = getattr(loaded, "iloc", loaded)
        for i in range(count):
            yield block_rows(loaded[i : i + 1])[0] if first + i in wanted else None


def grid_rows(grid: Grid, wanted: Wanted) -> Rows:
    """The rows of data in memory."""
    for start, stop in grid.spans():
        yield from block(start, stop - start, wanted, partial(grid.block, start, stop))


def array_rows(
    shape: tuple[int, ...], load: Callable[[int, int], Any], one_hot: bool, wanted: Wanted
) -> Rows:
    """The rows of a stored array. `load(start, count)` gives a block of them."""
    if len(shape) not in (1, 2):
        raise ValueError("the array is not rows by columns")
    count, width = (*shape, 1)[:2]
    step = BLOCK_CELLS // max(width, 1) + 1
    for start in range(0, count, step):
        size = min(step, count - start)
        for row in block(start, size, wanted, partial(load, start, size)):
            yield [_hot_position(row)] if one_hot and row is not None else row


def _hot_position(row: Any) -> int:
    """The position of the 1 in a one-hot row."""
    if row.count(1) != 1 or row.count(0) != len(row) - 1:
        raise ValueError("the labels are not one-hot")
    return int(row.index(1))
