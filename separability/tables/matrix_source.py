"""Sources that are one matrix of numbers: dense, sparse or streamed."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from separability.errors import InputError
from separability.evidence.reading import ReadSpec
from separability.points import ArrayPoints, Indices, Matrix, Points, dense
from separability.points.streamed import Pieces, StreamedPoints, keep_rows
from separability.support import limits
from separability.tables.cells.arrays import binary_rounding, check_dense, is_native, surely_finite
from separability.tables.cells.columns import SAMPLE, Cells, Column, Native, infinite_cell
from separability.tables.cells.labels import Coded, code_array, join_coded
from separability.tables.cells.missing import MissingCodes
from separability.tables.source import Source, Survey


def _holes(
    codes: list[float], start: int, block: Matrix
) -> tuple[Indices, Indices, NDArray[np.bool_]] | None:
    """The rows and columns of the `codes` and entries not finite, and which are infinite."""
    stored = block if isinstance(block, np.ndarray) else block.data
    if not codes and surely_finite(stored):
        return None
    bad = ~np.isfinite(stored)
    if codes:
        bad |= np.isin(stored, codes)
    if not bad.any():
        return None
    if stored is block:
        rows, columns = np.nonzero(bad)
    else:
        rows = np.searchsorted(block.indptr, np.flatnonzero(bad), "right") - 1
        columns = block.indices[bad]
    return rows + start, columns, np.isinf(stored[bad]) & ~np.isin(stored[bad], codes)


def _code_column(position: int, dtype: np.dtype[Any], _: int, block: Matrix) -> Coded:
    # Python converts them, since a cast would wrap the double nearest to 2^64 - 1 around to 0.
    values, codes = code_array(dense(block[:, [position]])[:, 0])
    return list(map({"b": bool, "f": float}.get(dtype.kind, int), values)), codes


class _MatrixColumn(Native):
    """A column that is only ever a label or a suspected id, so it is never copied out whole."""

    def __init__(self, source: "MatrixSource", position: int) -> None:
        first = source.first_rows[:, [position]]
        super().__init__(dense(first)[:, 0])
        self.source, self.position = source, position

    def coded(self) -> Coded:
        source = self.source
        coded = join_coded(source.whole.scan(partial(_code_column, self.position, source.dtype)))
        if source.dtype.kind in "iu" and max(map(abs, coded[0])) >= 2**53:
            raise InputError("labels past 2^53 cannot be a column of this array; give them apart")
        return coded


@dataclass(eq=False, kw_only=True)
class MatrixSource(Source):
    whole: Points
    dtype: np.dtype[Any]
    rounding: float | None = None
    """Given where the matrix was parsed, and has been checked, already."""
    precision: float = 0.0
    """The rounding of a coarser type of float, from which the matrix was widened."""

    def __post_init__(self) -> None:
        self.first_rows = self.whole.floats(slice(0, min(self.count, SAMPLE)))

    def column(self, position: int) -> Column:
        return _MatrixColumn(self, position)

    def survey(self, unused: Collection[int], categorical: Collection[int]) -> Survey:
        if categorical:
            raise InputError("--categorical does not apply to sparse or streamed numbers; omit it")
        own = self.precision or binary_rounding(self.dtype)
        found = Survey(rounding=own if self.rounding is None else self.rounding)
        codes = MissingCodes(self.record.na_values).doubles
        if self.whole.sparse and 0 in codes:
            raise InputError("--na-values cannot make the zeros of sparse data missing; omit the 0")
        if self.dtype.kind != "f" and not codes:
            return found
        if not (holes := list(filter(None, self.whole.scan(partial(_holes, codes))))):
            return found
        rows, columns, infinite = map(np.concatenate, zip(*holes, strict=True))
        used = ~np.isin(columns, list(unused))
        if self.rounding is not None:  # there, infinity is the rounding of a finite decimal
            used &= ~infinite
        elif len(first := np.flatnonzero(used & infinite)):
            raise self.refusal(infinite_cell(int(rows[first[0]])), int(columns[first[0]]))
        rows, columns = rows[used], columns[used]
        order = np.argsort(columns, kind="stable")
        positions, starts = np.unique(columns[order], return_index=True)
        found.gaps = dict(zip(positions.tolist(), np.split(rows[order], starts[1:]), strict=False))
        return found

    def points(self, record: ReadSpec, found: Survey, kept: Indices | None) -> Points:
        points = self.whole
        if not record.dropped and record.label is record.counts is record.ids is None:
            return keep_rows(points, kept)
        features = np.array(record.features(), np.intp)
        if type(points) is ArrayPoints and not isinstance(points.values, np.memmap):
            return keep_rows(ArrayPoints(points.values[:, features]), kept)
        return keep_rows(points, kept, features)


def check_shape(shape: tuple[int, ...], name: str) -> None:
    """Refuse what is not rows by columns."""
    if len(shape) != 2:
        raise InputError(
            f"{name} has shape {shape}; give one row a point, such as X.reshape(len(X), -1)"
        )
    if shape[1] > limits.COLUMNS:
        raise InputError(
            f"{name} has {shape[1]:,} columns, more than the limit of {limits.COLUMNS:,}; number "
            "the columns in use consecutively"
        )


def array_source(values: NDArray[Any], record: ReadSpec, by_column: bool = False) -> Source:
    """A two-dimensional array of any type. Numbers are not copied unless it is read `by_column`."""
    count, width = values.shape
    if is_native(values.dtype) and not by_column:
        return MatrixSource(record, count, whole=ArrayPoints(values), dtype=values.dtype)
    check_dense(count, width)
    return Source(record, count, [vector_column(values[:, j]) for j in range(width)])


def sparse_source(X: Any, record: ReadSpec) -> Source:
    """A sparse matrix of SciPy. Repeated entries count as their sum."""
    from scipy.sparse import csr_array

    check_shape(X.shape, "X")
    if not is_native(X.dtype):
        raise InputError(f"the sparse matrix has type {X.dtype}; convert it with .astype(float)")
    values = csr_array(X)
    if not values.has_canonical_format:
        values = values.copy()
        values.sum_duplicates()
    return MatrixSource(record, X.shape[0], whole=ArrayPoints(values), dtype=values.dtype)


def vector_column(values: NDArray[Any]) -> Column:
    """A one-dimensional array of any type."""
    if is_native(values.dtype):
        return Native(values)
    if values.dtype.kind in "cV":
        raise InputError(f"values of type {values.dtype} are not real numbers; convert them")
    return Cells(values.tolist())


def _read_blocks(content: Any, step: int, rows: Indices | None) -> Iterator[Points]:
    values = np.asarray(content)
    if rows is not None:
        yield ArrayPoints(values[rows])
        return
    for start in range(0, len(values), step):
        yield ArrayPoints(values[start : start + step])


def streamed_matrix(pieces: Pieces, record: ReadSpec, dtype: np.dtype[Any]) -> MatrixSource:
    """A matrix of native numbers, each of whose pieces can be made an array."""
    rounded = dtype.kind in "iu" and dtype.itemsize == 8
    points = StreamedPoints(pieces, _read_blocks, record.width, rounded)
    return MatrixSource(record, points.shape[0], whole=points, dtype=dtype)
