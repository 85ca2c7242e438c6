"""The rows of stored arrays: `.npy`, `.npz` and safetensors."""

import io
import json
import math
import struct
import zipfile
from functools import cache
from typing import IO, Any

from separability.checker.readers.blocks import Rows, Wanted, array_rows, grid_rows
from separability.checker.readers.content import archive
from separability.checker.readers.memory import Grid
from separability.evidence.reading import ReadSpec


def npy_rows(file: IO[bytes], record: ReadSpec, wanted: Wanted) -> Rows:
    """The rows of a NumPy `.npy` file."""
    import numpy
    from numpy.lib import format as npy

    first_version = npy.read_magic(file) == (1, 0)
    header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
    shape, by_column, dtype = header(file)
    if dtype.hasobject:
        raise ValueError("the array is not a table of plain values")
    (count, width), origin = (*shape, 1)[:2], file.tell()
    if by_column and isinstance(file, zipfile.ZipExtFile):  # each seek would read it again
        file, origin = io.BytesIO(file.read()), 0

    def read(offset: int, length: int) -> Any:
        file.seek(origin + offset * dtype.itemsize)
        return numpy.frombuffer(file.read(length * dtype.itemsize), dtype, length)

    def load(start: int, size: int) -> Any:
        if by_column:
            return numpy.column_stack([read(j * count + start, size) for j in range(width)])
        return read(start * width, size * width).reshape(size, width)

    return array_rows(shape, load, record.one_hot, wanted)


def npz_rows(file: IO[bytes], record: ReadSpec, wanted: Wanted) -> Rows:
    """The rows of one array in an `.npz` archive, or of a sparse matrix that SciPy saved."""
    arrays = archive(file)
    if record.sheet:
        with arrays.open(f"{record.sheet}.npy") as member:
            yield from npy_rows(member, record, wanted)
        return
    from scipy.sparse import load_npz

    file.seek(0)
    matrix = load_npz(file)
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)
    if matrix.shape[1:] != (record.width,):
        raise ValueError(f"the sparse matrix does not have {record.width} columns")
    yield from grid_rows(Grid(matrix), wanted)


_MAX_HEADER_BYTES = 100_000_000
_STRUCT_LETTERS = {"BOOL": "?", "F16": "e", "F32": "f", "F64": "d", "BF16": "H"}
_STRUCT_LETTERS |= {"I8": "b", "I16": "h", "I32": "i", "I64": "q"}
_STRUCT_LETTERS |= {"U8": "B", "U16": "H", "U32": "I", "U64": "Q"}
_SMALL_FLOATS = {
    # Bits of exponent, bits of fraction, bias, and the codes of infinity and NaN.
    "BF16": (8, 7, 127, {*range(0x7F80, 0x8000), *range(0xFF80, 0x10000)}),
    "F8_E4M3": (4, 3, 7, {0x7F, 0xFF}),
    "F8_E5M2": (5, 2, 15, {*range(0x7C, 0x80), *range(0xFC, 0x100)}),
    "F8_E4M3FNUZ": (4, 3, 8, {0x80}),
    "F8_E5M2FNUZ": (5, 2, 16, {0x80}),
    "F4": (2, 1, 1, set()),
}
_INFINITIES = {"BF16": (0x7F80, 0xFF80), "F8_E5M2": (0x7C, 0xFC)}


@cache
def _code_values(kind: str) -> list[float]:
    """The value of every bit pattern of a small float type."""
    if kind == "F8_E8M0":
        return [*(2.0 ** (code - 127) for code in range(255)), math.nan]
    exponent_bits, fraction_bits, bias, special = _SMALL_FLOATS[kind]
    values = [
        sign * math.ldexp(fraction / 2**fraction_bits + (exponent > 0), max(exponent, 1) - bias)
        for sign in (1, -1)
        for exponent in range(2**exponent_bits)
        for fraction in range(2**fraction_bits)
    ]
    for code in special:
        values[code] = math.inf if code in _INFINITIES.get(kind, ()) else math.nan
    return values


def safetensors_rows(file: IO[bytes], record: ReadSpec, wanted: Wanted) -> Rows:
    """The rows of one tensor of a safetensors file, decoded with the standard library alone."""
    length = int.from_bytes(file.read(8), "little")
    tensor = json.loads(file.read(min(length, _MAX_HEADER_BYTES)))[record.sheet]
    kind, shape, (begin, end) = tensor["dtype"], tensor["shape"], tensor["data_offsets"]
    width, letter = math.prod(shape[1:]), _STRUCT_LETTERS.get(kind, "B")
    bits = 4 if kind == "F4" else 8 * struct.calcsize(letter)
    if min(begin, *shape) < 0 or 8 * (end - begin) != bits * math.prod(shape) or not width:
        raise ValueError("the tensor's bytes do not fit its shape")

    def load(start: int, size: int) -> list[Any]:
        first, count = start * width, size * width
        file.seek(8 + length + begin + first * bits // 8)
        if kind == "F4":  # two values a byte, the first in its low half
            halves = [half for byte in file.read(count // 2 + 1) for half in (byte & 15, byte >> 4)]
            flat: Any = halves[first % 2 :]
        else:
            flat = struct.unpack(f"<{count}{letter}", file.read(count * bits // 8))
        if kind == "BF16" or kind not in _STRUCT_LETTERS:
            flat = list(map(_code_values(kind).__getitem__, flat))
        return [flat[at : at + width] for at in range(0, count, width)]

    return array_rows(tuple(shape), load, record.one_hot, wanted)
