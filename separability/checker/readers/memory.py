"""The cells of arrays, tensors, DataFrames and lists, taken through their own methods."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from separability.errors import InvalidCertificate

Entries = Sequence[Any] | dict[int, Any]
"""The cells of one row. A sparse row is a dict by position, without its zeros."""

BLOCK_CELLS = 1 << 18
"""About how many cells are converted to Python values at a time."""


def _is_row(value: Any) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | bytes)


def _array_or_list(data: Any) -> Any:
    """A NumPy array or a list with exactly the values of a tensor or another container."""
    if hasattr(data, "detach"):
        data = data.detach()
        data = data.cpu() if hasattr(data, "cpu") else data
        data = data.to_dense() if "sparse" in str(getattr(data, "layout", "")) else data
        data = data.float() if re.search("bfloat16|float8", str(data.dtype)) else data
        data = data.numpy() if hasattr(data, "numpy") else data
    if not hasattr(data, "__array__"):
        return data
    import numpy

    if "list" in str(getattr(data, "type", None) or getattr(data, "dtype", "")).lower():
        lists = data.to_pylist() if hasattr(data, "to_pylist") else data.to_list()
        return numpy.fromiter(lists, object, len(lists))
    values, mask = numpy.asanyarray(data), getattr(data, "mask", None)
    if isinstance(mask, numpy.ndarray) and mask.shape == values.shape and mask.dtype == bool:
        return numpy.ma.masked_array(values, mask)
    declared = getattr(data, "dtype", None)
    if values.dtype.kind == "f" and not (
        isinstance(declared, numpy.dtype) and declared.kind == "f"
    ):
        for method in ("to_pylist", "to_list", "tolist"):  # the conversion may have rounded
            if hasattr(data, method):
                return getattr(data, method)()
    if values.dtype.type.__module__ == "ml_dtypes":
        return values.astype("f4")
    return values if hasattr(values, "mask") else numpy.asarray(values)


def _cells(row: Any) -> list[Any]:
    """One row of a list of rows, as a list of cells."""
    if type(row) not in (list, tuple) and (hasattr(row, "shape") or hasattr(row, "__array__")):
        row = _array_or_list(row)
        row = row.tolist() if hasattr(row, "tolist") else row
    if not _is_row(row):
        return [row]
    return [cell.tolist() if hasattr(cell, "detach") else cell for cell in row]


class Grid:
    """A matrix `X` in any container, which is read in blocks of rows. A vector is one column."""

    def __init__(self, X: Any) -> None:
        if hasattr(X, "dask") and not hasattr(X, "numblocks"):
            X = X.compute()
        if hasattr(X, "tocsr"):
            X = X.tocsr(copy=True)
            X.sum_duplicates()
        elif hasattr(X, "iloc"):
            X = X.to_frame() if X.ndim == 1 else X
        elif hasattr(X, "__arrow_c_stream__") and hasattr(X, "columns"):
            import pyarrow

            X = pyarrow.table(X)
        elif not hasattr(X, "dask"):
            X = _array_or_list(X)
        if not (hasattr(X, "shape") or (isinstance(X, Sequence) and _is_row(X))):
            raise InvalidCertificate("X is not an array, a list or a DataFrame")
        if not hasattr(X, "shape"):
            X = list(map(_cells, X))
        elif len(X.shape) == 1:
            X = X[:, None]
        shape = X.shape if hasattr(X, "shape") else (len(X), len(X[0]) if X else 0)
        if len(shape) != 2:
            raise InvalidCertificate(f"X has shape {shape}, not rows and columns")
        self.values, self.count, self.width = X, int(shape[0]), int(shape[1])

    def spans(self) -> Iterator[tuple[int, int]]:
        """The first row of each block, and the row after its last."""
        if hasattr(self.values, "dask"):
            ends = [sum(self.values.chunks[0][:k]) for k in range(self.values.numblocks[0] + 1)]
            return pairwise(ends)
        step = 4096 if hasattr(self.values, "tocsr") else BLOCK_CELLS // max(self.width, 1) + 1
        return pairwise([*range(0, self.count, step), self.count])

    def block(self, start: int, stop: int) -> Any:
        """The rows from `start` up to `stop`, in the matrix's own container."""
        block = getattr(self.values, "iloc", self.values)[start:stop]
        return block.compute() if hasattr(block, "dask") else block

    def blocks(self) -> Iterator[tuple[int, Any]]:
        """Each block, with the number of its first row."""
        return ((start, self.block(start, stop)) for start, stop in self.spans())


def block_rows(block: Any) -> Sequence[Entries]:
    """The rows of a block, with each cell as a Python value."""
    if hasattr(block, "tocsr"):
        columns, values = block.indices.tolist(), block.data.tolist()
        spans = pairwise(block.indptr.tolist())
        return [dict(zip(columns[a:b], values[a:b], strict=True)) for a, b in spans]
    if hasattr(block, "iloc"):
        return list(zip(*(series.tolist() for _, series in block.items()), strict=True))
    if hasattr(block, "schema"):
        return list(zip(*(column.to_pylist() for column in block.columns), strict=True))
    return block if isinstance(block, list) else block.tolist()


def nonzero_doubles(block: Any, width: int) -> tuple[Any, Any] | None:
    """The row-major positions and the values of a block's cells that are not zero.

    The result is None unless every cell is exactly a finite double.
    """
    types: list[Any] = (
        list(block.dtypes) if hasattr(block, "iloc") else [getattr(block, "dtype", None)]
    )
    if hasattr(block, "mask") and not hasattr(block, "iloc"):
        return None
    if not all(getattr(t, "char", "O") in "?bBhHiIlLqQefd" for t in types):
        return None
    import numpy

    if hasattr(block, "tocsr"):
        entries = block.tocoo()
        values, places = entries.data.astype(float), entries.row.astype("i8") * width + entries.col
        stored = values != 0
        values, places = values[stored], places[stored]
    else:
        values = numpy.asarray(block, float).ravel()
        places = numpy.flatnonzero(values != 0)
        values = values if len(places) == len(values) else values[places]
    bound = numpy.inf if all(t.kind == "f" for t in types) else 2.0**53
    return (places, values) if (numpy.abs(values) < bound).all() else None


def label_blocks(y: Any) -> Iterator[list[Any]]:
    """The labels in `y`, as a list for each block of rows."""
    y = y.compute() if hasattr(y, "dask") else y
    grid = Grid(y)
    if grid.width != 1:
        raise InvalidCertificate("y does not hold one label a row")
    for _, block in grid.blocks():
        flat = hasattr(block, "ravel")
        yield block.ravel().tolist() if flat else [row[0] for row in block_rows(block)]
