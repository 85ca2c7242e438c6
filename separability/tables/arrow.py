"""Arrow arrays as columns.

Arrow's own conversions to NumPy import pandas, which takes longer than reading most files.
"""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from separability.errors import InputError
from separability.points import Indices
from separability.tables.columns import Column, Distinct, Native, Numbers
from separability.tables.labels import Coded, code_array, code_values, join_coded


def chunks(array: Any) -> list[Any]:
    """The parts of an array that hold any rows."""
    return [chunk for chunk in getattr(array, "chunks", [array]) if len(chunk)]


def native_type(kind: Any) -> np.dtype[Any] | None:
    """NumPy's type for Arrow's booleans, integers and floats; None for all others."""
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
    bits = np.unpackbits(np.frombuffer(buffer, np.uint8), bitorder="little")
    return bits[chunk.offset : chunk.offset + len(chunk)].view(bool)


def to_numpy(array: Any) -> tuple[NDArray[Any], Indices]:
    """The values of an array of a native type, with 0 for nulls, and the rows of the nulls."""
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
    """The same with None in these rows, and without values that no row has."""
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
    """A native vector with nulls."""

    def __init__(self, values: NDArray[Any], nulls: Indices) -> None:
        super().__init__(values)
        self.nulls = nulls

    def coded(self) -> Coded:
        return _with_nulls(super().coded(), self.nulls)

    def numbers(self) -> Numbers:
        numbers = super().numbers()
        missing = np.union1d(numbers.missing, self.nulls)
        return Numbers(numbers.values, missing, numbers.exact, numbers.rounding)


class Nested(Column):
    """Lists or structures in cells. Such a column can only be left out."""

    def __init__(self, name: str) -> None:
        self.name = name

    def sample(self) -> list[Any]:
        return list(range(1000))  # so that it is never guessed to be the label

    def coded(self) -> Coded:
        raise self._refusal()

    def numbers(self) -> Numbers:
        raise self._refusal()

    def _refusal(self) -> InputError:
        return InputError(
            f"column {self.name!r} holds lists or structures; give each number a column of its "
            "own, save the vectors as .npy, or leave the column out with --drop"
        )


def arrow_column(array: Any, name: str) -> Column:
    """Dictionary-encoded columns are categories, whatever their values."""
    if pa.types.is_nested(array.type):
        return Nested(name)
    if native_type(array.type):
        values, nulls = to_numpy(array)
        return Nullable(values, nulls) if len(nulls) else Native(values)
    return Distinct(code_arrow(array), text=pa.types.is_dictionary(array.type) or None)
