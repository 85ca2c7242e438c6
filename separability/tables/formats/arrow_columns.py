"""Arrow arrays as the columns of a `Source`.

The arrays' buffers are read directly, because Arrow's own conversions to NumPy import pandas, which
takes longer than reading most files.
"""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from separability.errors import Option
from separability.evidence.reading import ReadSpec
from separability.points import Indices
from separability.tables.cells.arrays import check_dense
from separability.tables.cells.columns import (
    NO_ROWS,
    BadCell,
    Cells,
    Column,
    Distinct,
    Native,
    Numbers,
)
from separability.tables.cells.labels import Coded, code_array, code_values, join_coded
from separability.tables.cells.vectors import VectorColumn, with_vectors, wrong_length
from separability.tables.column_names import unique_names
from separability.tables.formats.content import reading_as
from separability.tables.formats.hugging_face import with_class_names
from separability.tables.source import Source, Unusable


def chunks(array: Any) -> list[Any]:
    """The chunks of an array that are not empty. An array without chunks is its own only chunk."""
    return [chunk for chunk in getattr(array, "chunks", [array]) if len(chunk)]


def native_type(kind: Any) -> np.dtype[Any] | None:
    """The NumPy type for an Arrow type of booleans, integers or floats, and None for any other."""
    if pa.types.is_boolean(kind):
        return np.dtype(bool)
    for test, letter in (
        (pa.types.is_floating, "f"),
        (pa.types.is_signed_integer, "i"),
        (pa.types.is_unsigned_integer, "u"),
    ):
        if test(kind):
            return np.dtype(f"{letter}{kind.bit_width // 8}")
    return None


def _bits(buffer: Any, chunk: Any) -> NDArray[np.bool_]:
    """The booleans that one of a chunk's buffers holds as packed bits."""
    bits = np.unpackbits(np.frombuffer(buffer, np.uint8), bitorder="little")
    return bits[chunk.offset : chunk.offset + len(chunk)].view(bool)


def to_numpy(array: Any) -> tuple[NDArray[Any], Indices]:
    """The values of a boolean or numeric array, with 0 for each null, and the rows of the nulls."""
    dtype = np.dtype(native_type(array.type))
    parts, nulls, start = [], [np.zeros(0, np.intp)], 0
    for chunk in chunks(array):
        validity, data = chunk.buffers()
        if dtype.kind == "b":
            values = _bits(data, chunk)
        else:
            values = np.frombuffer(data, dtype, len(chunk), chunk.offset * dtype.itemsize)
        if chunk.null_count:
            valid = _bits(validity, chunk)
            values = np.where(valid, values, dtype.type(0))
            nulls.append(np.flatnonzero(~valid) + start)
        parts.append(values)
        start += len(chunk)
    whole = parts[0] if len(parts) == 1 else np.concatenate([np.zeros(0, dtype), *parts])
    return whole, np.concatenate(nulls)


def _with_nulls(coded: Coded, nulls: Indices) -> Coded:
    """Coded values with None in the rows `nulls`, and without the values that no row has."""
    values, codes = coded
    if len(nulls):
        values, codes = [*values, None], codes.astype(np.int32)
        codes[nulls] = len(values) - 1
    used, codes = code_array(codes)
    return [values[i] for i in used], codes


def _code_chunk(chunk: Any) -> Coded:
    if native_type(chunk.type):
        values, nulls = to_numpy(chunk)
        return _with_nulls(code_array(values), nulls) if len(nulls) else code_array(values)
    if pa.types.is_dictionary(chunk.type):
        indices, nulls = to_numpy(chunk.indices)
        return _with_nulls((chunk.dictionary.to_pylist(), indices), nulls)
    if pa.types.is_string(chunk.type) or pa.types.is_large_string(chunk.type):
        return _code_chunk(chunk.dictionary_encode())
    return code_values(chunk.to_pylist())


def code_arrow(array: Any) -> Coded:
    """The distinct values of an array of any flat type, and which one each row has."""
    return join_coded(map(_code_chunk, chunks(array)))


class Nullable(Native):
    """A boolean or numeric column with nulls."""

    def __init__(self, values: NDArray[Any], nulls: Indices) -> None:
        super().__init__(values)
        self.nulls = nulls

    def coded(self) -> Coded:
        return _with_nulls(super().coded(), self.nulls)

    def numbers(self) -> Numbers:
        numbers = super().numbers()
        missing = np.union1d(numbers.missing, self.nulls)
        return replace(numbers, missing=missing)


def _storage(kind: Any) -> Any:
    """The type in which an extension type, such as a tensor, is stored."""
    return getattr(kind, "storage_type", kind)


def is_nested(kind: Any) -> bool:
    return bool(pa.types.is_nested(_storage(kind)))


def is_binary(kind: Any) -> bool:
    return "binary" in str(kind) and not is_nested(kind)


def is_vector(kind: Any) -> bool:
    """Whether an Arrow type holds a list of numbers in each row."""
    kind = _storage(kind)
    if not isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
        return False
    return bool(native_type(kind.value_type) or pa.types.is_decimal(kind.value_type))


def _spans(chunk: Any) -> tuple[Indices, NDArray[np.bool_]]:
    """The bounds of a chunk's lists in `chunk.values`, and which of the lists are not null.

    List i runs from bound i to bound i + 1.
    """
    if isinstance(chunk.type, pa.FixedSizeListType):
        starts = (chunk.offset + np.arange(len(chunk) + 1)) * chunk.type.list_size
    else:
        offsets = np.dtype(np.int64 if isinstance(chunk.type, pa.LargeListType) else np.int32)
        origin = chunk.offset * offsets.itemsize
        starts = np.frombuffer(chunk.buffers()[1], offsets, len(chunk) + 1, origin).astype(np.intp)
    if chunk.null_count:
        return starts, _bits(chunk.buffers()[0], chunk)
    return starts, np.ones(len(chunk), bool)


class Lists(VectorColumn):
    """A column with a list of numbers in each row.

    The lists are copied into a matrix only when the numbers are asked for, or when `extend` adds
    rows.
    """

    def __init__(self, array: Any, length: int | None = None, count: int | None = None) -> None:
        """Start from the lists in `array`.

        `length` is the length of each list, if it is known already. `count` is the final number of
        rows, if `extend` will add more.
        """
        self.dtype = native_type(_storage(array.type).value_type) or np.dtype(object)
        self.count, self.filled = count or len(array), 0
        self.waiting = [getattr(chunk, "storage", chunk) for chunk in chunks(array)]
        self.fault: BadCell | None = None
        self.length = length or self._first_length()

    def _first_length(self) -> int:
        """The length of the first waiting list that has entries, or 0 if none has."""
        lengths = (np.diff(starts)[valid] for starts, valid in map(_spans, self.waiting))
        return next((int(n[n > 0][0]) for n in lengths if n.any()), 0)

    def extend(self, array: Any) -> None:
        """Copy more rows into the matrix at once, so that their batch need not be kept."""
        self.waiting += Lists(array, 1).waiting
        self.length = self.length or self._first_length()
        if self.length:
            self._copy_waiting()

    @cached_property
    def _matrix(self) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        """The matrix of the vectors, and which of its rows are missing."""
        check_dense(self.count, self.length)
        return np.zeros((self.count, self.length or 1), self.dtype), np.zeros(self.count, bool)

    def _copy_waiting(self) -> None:
        values, missing = self._matrix
        for chunk in self.waiting:
            rows = slice(self.filled, self.filled + len(chunk))
            self.fault = self.fault or self._fill(chunk, values[rows], missing[rows])
            self.filled = rows.stop
        self.waiting = []

    def numbers(self) -> Numbers:
        self._copy_waiting()
        if self.fault:
            raise self.fault
        values, missing = self._matrix
        if self.dtype.kind == "O":
            values[missing] = None
            return with_vectors(Cells(values.tolist())).numbers()
        return VectorColumn(values, np.flatnonzero(missing)).numbers()

    def _fill(self, chunk: Any, values: NDArray[Any], missing: NDArray[Any]) -> BadCell | None:
        """Copy a chunk into its rows of the matrix, or return its first list of a wrong length.

        A cell is missing if its list is null or holds a null.
        """
        starts, valid = _spans(chunk)
        lengths, length = np.diff(starts), values.shape[1]
        wrong = np.flatnonzero(valid & (lengths != length))
        if len(wrong):
            return wrong_length(self.filled + int(wrong[0]), int(lengths[wrong[0]]), length)
        entries = chunk.values.slice(starts[0], starts[-1] - starts[0])
        starts = starts - starts[0]
        if values.dtype.kind == "O":
            flat, nulls = np.array(entries.to_pylist(), object), NO_ROWS
        else:
            flat, nulls = to_numpy(entries)
        if valid.all():
            values[:] = flat.reshape(values.shape)
        else:
            values[valid] = flat[starts[:-1][valid, None] + np.arange(length)]
        missing[:] = ~valid
        missing[np.searchsorted(starts, nulls, "right") - 1] = True
        return None


def arrow_column(array: Any, name: str) -> Column:
    """An Arrow array as a column. A dictionary-encoded one is categorical, whatever its values."""
    if is_vector(array.type):
        return Lists(array)
    if is_nested(array.type):
        is_spark = getattr(array.type, "names", None) == ["type", "size", "indices", "values"]
        how = " with pyspark.ml.functions.vector_to_array" if is_spark else ""
        return Unusable(
            f"column {name!r} holds lists or structures that are not plain vectors of numbers; "
            f"flatten them to such vectors{how}, or leave the column out with {Option('drop')}"
        )
    if native_type(array.type):
        values, nulls = to_numpy(array)
        return Nullable(values, nulls) if len(nulls) else Native(values)
    column = Distinct(code_arrow(array), text=pa.types.is_dictionary(array.type) or None)
    if column.text:
        declared = (value for chunk in chunks(array) for value in chunk.dictionary.to_pylist())
        column.categories, column.ordered = list(dict.fromkeys(declared)), array.type.ordered
    return column


def index_columns(schema: Any) -> set[int]:
    """The positions of the columns that pandas has marked as its index."""
    with reading_as("a table of pandas"):
        index = (schema.pandas_metadata or {}).get("index_columns", ())
    return {j for j, name in enumerate(schema.names) if name in index}


def table_source(table: Any, record: ReadSpec) -> Source:
    """An Arrow table as a `Source`."""
    columns = list(map(arrow_column, table.columns, table.column_names))
    return Source(record, table.num_rows, columns, unique_names(table.column_names))


def arrow_source(frame: Any) -> Source:
    """A pyarrow or polars table in memory as a `Source`."""
    table = pa.table(frame)
    source = table_source(table, ReadSpec("arrays", table.num_columns))
    source.index_columns = index_columns(table.schema)
    return with_class_names(source, table.schema)
