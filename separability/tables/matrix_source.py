"""Sources that are one matrix of numbers: dense, sparse or streamed."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from separability.errors import InputError, option_name
from separability.evidence.reading import ReadSpec
from separability.points import ArrayPoints, Indices, Matrix, Points, dense
from separability.points.streamed import Pieces, StreamedPoints, keep_rows
from separability.support import limits
from separability.tables.cells.arrays import (
    EXACT_INTEGERS,
    binary_rounding,
    check_dense,
    is_native,
    surely_finite,
)
from separability.tables.cells.columns import SAMPLE, Cells, Column, Native, infinite_cell
from separability.tables.cells.labels import Coded, code_array, join_coded
from separability.tables.cells.missing import MissingCodes
from separability.tables.source import Source, Survey


def _bad_entries(
    codes: list[float], start: int, block: Matrix
) -> tuple[Indices, Indices, NDArray[np.bool_]] | None:
    """Find the entries of a block that are NaN, infinite, or one of the missing-value `codes`.

    The block begins at row `start`. Returns the rows and columns of those entries, and whether each
    is an infinity that is no code; or None if there are no such entries.
    """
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
    """Code one column of a block of doubles, with its distinct values in their original type."""
    # Python converts the values, since a cast would wrap the double nearest to 2^64 - 1 to 0.
    values, codes = code_array(dense(block[:, [position]])[:, 0])
    python_type = {"b": bool, "f": float}.get(dtype.kind, int)
    return [python_type(value) for value in values], codes


class _MatrixColumn(Native):
    """A column of a matrix, for use as a label or in the test for ids.

    It holds only the first rows, and scans the matrix when all are needed.
    """

    def __init__(self, source: "MatrixSource", position: int) -> None:
        first = source.first_rows[:, [position]]
        super().__init__(dense(first)[:, 0])
        self.source, self.position = source, position

    def coded(self) -> Coded:
        source = self.source
        coded = join_coded(source.whole.scan(partial(_code_column, self.position, source.dtype)))
        if source.dtype.kind in "iu" and max(map(abs, coded[0])) >= EXACT_INTEGERS:
            raise InputError(
                "labels past 2^53 cannot be a column of this array; give them separately"
            )
        return coded


@dataclass(eq=False, kw_only=True)
class MatrixSource(Source):
    """A source whose columns are all numbers, and stay together in one matrix."""

    whole: Points
    """All the columns, including a label."""
    dtype: np.dtype[Any]
    """The type in which the numbers were stored."""
    rounding: float | None = None
    """The precision of the written numbers, if the matrix was parsed from text; else None."""
    precision: float = 0.0
    """The relative rounding error of a coarser float type from which the matrix was converted."""

    def __post_init__(self) -> None:
        self.first_rows = self.whole.floats(slice(0, min(self.count, SAMPLE)))

    def column(self, position: int) -> Column:
        return _MatrixColumn(self, position)

    def survey(self, unused: Collection[int], categorical: Collection[int]) -> Survey:
        if categorical:
            raise InputError(
                f"{option_name('categorical')} does not apply to sparse or streamed numbers; "
                "omit it"
            )
        stored_rounding = self.precision or binary_rounding(self.dtype)
        found = Survey(rounding=stored_rounding if self.rounding is None else self.rounding)
        codes = MissingCodes(self.record.na_values).doubles if self.record.na_values else []
        if self.whole.sparse and 0 in codes:
            raise InputError(
                f"{option_name('na_values')} cannot make the zeros of sparse data missing; "
                "omit the 0"
            )
        if not codes and self._is_surely_finite():
            return found
        bad_blocks = list(filter(None, self.whole.scan(partial(_bad_entries, codes))))
        if not bad_blocks:
            return found
        rows, columns, infinite = map(np.concatenate, zip(*bad_blocks, strict=True))
        used = ~np.isin(columns, list(unused))
        if self.rounding is not None:  # in parsed text, an infinity is a huge but finite decimal
            used &= ~infinite
        else:
            faulty, firsts = np.unique(columns[used & infinite], return_index=True)
            for j, row in zip(faulty.tolist(), rows[used & infinite][firsts].tolist(), strict=True):
                found.faults[j] = self.fault(infinite_cell(row), j)
            used &= ~np.isin(columns, faulty)
        rows, columns = rows[used], columns[used]
        order = np.argsort(columns, kind="stable")
        positions, starts = np.unique(columns[order], return_index=True)
        found.gaps = dict(zip(positions.tolist(), np.split(rows[order], starts[1:]), strict=False))
        return found

    def _is_surely_finite(self) -> bool:
        """Whether all entries are known to be finite without converting the matrix to doubles."""
        if self.dtype.kind != "f":
            return True
        if isinstance(self.whole, ArrayPoints) and type(self.whole.values) is np.ndarray:
            return surely_finite(self.whole.values)
        is_all_in_first_rows = self.count <= SAMPLE and not self.whole.sparse
        return is_all_in_first_rows and surely_finite(self.first_rows)

    def points(self, record: ReadSpec, found: Survey, kept: Indices | None) -> Points:
        points = self.whole
        if not record.dropped and (record.label, record.counts, record.ids) == (None, None, None):
            return keep_rows(points, kept)
        features = np.array(record.features(), np.intp)
        if type(points) is ArrayPoints and not isinstance(points.values, np.memmap):
            return keep_rows(ArrayPoints(points.values[:, features]), kept)
        return keep_rows(points, kept, features)


def check_shape(shape: tuple[int, ...], name: str) -> None:
    """Refuse an array that is not two-dimensional, or that has too many columns."""
    if len(shape) != 2:
        raise InputError(
            f"{name} has shape {shape}, not a row for each point and a column for each feature; "
            "reshape it if the further axes are pixels, average over an axis of tokens, or give "
            "one slice at a time if an axis counts layers"
        )
    if shape[1] > limits.COLUMNS:
        raise InputError(
            f"{name} has {shape[1]:,} columns, more than the limit of {limits.COLUMNS:,}; number "
            "the columns in use consecutively"
        )


def array_source(values: NDArray[Any], record: ReadSpec, by_column: bool = False) -> Source:
    """Make a source of a two-dimensional array. Numbers are not copied, unless `by_column`."""
    count, width = values.shape
    if is_native(values.dtype) and not by_column:
        return MatrixSource(record, count, whole=ArrayPoints(values), dtype=values.dtype)
    check_dense(count, width)
    return Source(record, count, [vector_column(values[:, j]) for j in range(width)])


def sparse_source(X: Any, record: ReadSpec) -> Source:
    """Make a source of a SciPy sparse matrix. Repeated entries count as their sum."""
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
    """Make a column of a one-dimensional array of any type."""
    if is_native(values.dtype):
        return Native(values)
    if values.dtype.kind in "cV":
        raise InputError(f"values of type {values.dtype} are not real numbers; convert them")
    return Cells(values.tolist())


def _read_blocks(content: Any, step: int, rows: Indices | None) -> Iterator[Points]:
    """Yield one piece of a streamed matrix in blocks of `step` rows, or yield only its `rows`."""
    values = np.asarray(content)
    if rows is not None:
        yield ArrayPoints(values[rows])
        return
    for start in range(0, len(values), step):
        yield ArrayPoints(values[start : start + step])


def streamed_matrix(pieces: Pieces, record: ReadSpec, dtype: np.dtype[Any]) -> MatrixSource:
    """Make a source of a matrix that is read in pieces, each of which converts to an array."""
    rounded = dtype.kind in "iu" and dtype.itemsize == 8  # doubles cannot hold all of these
    points = StreamedPoints(pieces, _read_blocks, record.width, rounded)
    return MatrixSource(record, points.shape[0], whole=points, dtype=dtype)
