"""Safetensors files: a JSON header that describes named tensors, followed by their bytes."""

import io
import json
import math
import re
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from separability.errors import InputError
from separability.tables.formats.arrays import Archive, Shapes, StoredArray
from separability.tables.formats.content import Content, open_content, reading_as
from separability.tables.options import ReadOptions
from separability.tables.source import Source

_MAX_HEADER_BYTES = 100_000_000
"""The format's own limit."""
_NATIVE = {"BOOL": "?"} | {
    f"{letter.upper()}{8 * size}": f"<{letter}{size}"
    for letter, sizes in (("i", (1, 2, 4, 8)), ("u", (1, 2, 4, 8)), ("f", (2, 4, 8)))
    for size in sizes
}
"""NumPy's type for each type of safetensors that NumPy has."""
_SMALL_FLOATS = {
    "BF16": "bfloat16",
    "F8_E4M3": "float8_e4m3fn",
    "F8_E4M3FNUZ": "float8_e4m3fnuz",
    "F8_E5M2": "float8_e5m2",
    "F8_E5M2FNUZ": "float8_e5m2fnuz",
    "F8_E8M0": "float8_e8m0fnu",
    "F4": "float4_e2m1fn",
}
"""The types of float that NumPy lacks, with their names in ml_dtypes."""


def _code_values(kind: str) -> NDArray[np.float32]:
    """The value of every bit pattern of a small float type. float32 holds them all exactly."""
    import ml_dtypes

    dtype = np.dtype(getattr(ml_dtypes, _SMALL_FLOATS[kind]))
    codes = np.arange(1 << ml_dtypes.finfo(dtype).bits, dtype=f"u{dtype.itemsize}")
    return codes.view(dtype).astype(np.float32)


class _Header(NamedTuple):
    tensors: dict[str, Any]
    """The description of each tensor, by name."""
    origin: int
    """The offset at which the tensors' bytes begin."""
    file_size: int
    metadata: Any


def _header(data: Content) -> _Header:
    with reading_as("safetensors"), open_content(data) as file:
        length = int.from_bytes(file.read(8), "little")
        tensors = json.loads(file.read(min(length, _MAX_HEADER_BYTES)))
        metadata = tensors.pop("__metadata__", None)
        for tensor in tensors.values():
            begin, end = tensor["data_offsets"]
            if not all(type(n) is int and n >= 0 for n in (*tensor["shape"], begin, end)):
                raise ValueError("a shape or an offset is not a whole number")
        return _Header(tensors, 8 + length, file.seek(0, io.SEEK_END), metadata)


def shapes(data: Content) -> Shapes:
    """The shape of each tensor, by name.

    The format keeps no order, so the names are sorted naturally: `layer2` before `layer10`.
    """
    tensors = _header(data).tensors
    names = sorted(tensors, key=partial(re.sub, "[0-9]+", lambda digits: digits[0].zfill(20)))
    return {name: tuple(tensors[name]["shape"]) for name in names}


def left_out(data: Content) -> list[str]:
    """The tensors that `save_model` did not save, because they share memory with another."""
    tensors, _, _, metadata = _header(data)
    notes = metadata.items() if isinstance(metadata, dict) else ()
    return [name for name, kept in notes if str(kept) in tensors]


def locate(data: Content, name: str) -> StoredArray:
    """Where the named tensor lies."""
    tensors, origin, length, _ = _header(data)
    kind, shape = str(tensors[name].get("dtype")), tuple(tensors[name]["shape"])
    begin, end = (origin + offset for offset in tensors[name]["data_offsets"])
    code_values = _code_values(kind) if kind in _SMALL_FLOATS else None
    if code_values is None and kind not in _NATIVE:
        raise InputError(f"its type {kind[:20]!r} is not read; save it as real 32-bit floats")
    dtype = np.dtype(_NATIVE.get(kind, "<u2" if kind == "BF16" else "u1"))
    bits = 4 if kind == "F4" else 8 * dtype.itemsize
    if end > length or 8 * (end - begin) != bits * math.prod(shape):
        raise InputError("it is not as long as its header says; copy or save it again")
    if kind == "F4":  # two values a byte, the first in its low half
        pairs = StoredArray(data, begin, (end - begin,), dtype).values()
        data, begin = np.column_stack([pairs & 15, pairs >> 4]).tobytes(), 0
    return StoredArray(data, begin, shape, dtype, code_values=code_values)


def read(data: Content, options: ReadOptions, of_labels: bool) -> Source:
    """Read the tensor that holds the features, with the one that holds the labels."""
    return Archive("safetensors", shapes(data), partial(locate, data)).read(options, of_labels)
