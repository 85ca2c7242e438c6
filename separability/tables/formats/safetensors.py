"""Safetensors: a JSON header that names the tensors, and then their bytes."""

import io
import json
import math
import re
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from separability.errors import InputError
from separability.tables.formats.arrays import Archive, Shapes, Stored
from separability.tables.formats.content import Content, open_content, reading_as
from separability.tables.options import ReadOptions
from separability.tables.source import Source

_LONGEST_HEADER = 100_000_000
"""The format's own limit."""
_NATIVE = {"BOOL": "?"} | {
    f"{letter.upper()}{8 * size}": f"<{letter}{size}"
    for letter, sizes in (("i", (1, 2, 4, 8)), ("u", (1, 2, 4, 8)), ("f", (2, 4, 8)))
    for size in sizes
}


def _meanings(kind: str) -> NDArray[np.float32] | None:
    """The value of each code of a float type that NumPy lacks. Singles hold them all exactly."""
    codes = np.arange(256, dtype=np.uint16)
    match kind:
        case "BF16":  # the upper half of a single
            return (np.arange(1 << 16, dtype=np.uint32) << 16).view(np.float32)
        case "F8_E5M2":  # the upper half of a half
            return (codes << 8).view(np.float16).astype(np.float32)
        case "F8_E4M3":
            values, nans = _small_floats(4, 3, bias=7), [0x7F, 0xFF]
        case "F8_E4M3FNUZ":
            values, nans = _small_floats(4, 3, bias=8), [0x80]
        case "F8_E5M2FNUZ":
            values, nans = _small_floats(5, 2, bias=16), [0x80]
        case "F8_E8M0":
            values, nans = np.ldexp(1.0, np.arange(-127, 129)), [0xFF]
        case "F4":
            values, nans = _small_floats(2, 1, bias=1), []
        case _:
            return None
    values[nans] = np.nan
    return values.astype(np.float32)


def _small_floats(exponent_bits: int, fraction_bits: int, bias: int) -> NDArray[np.float64]:
    exponents, fractions = np.divmod(
        np.arange(1 << exponent_bits + fraction_bits), 1 << fraction_bits
    )
    whole = fractions + (exponents > 0) * (1 << fraction_bits)
    positive = np.ldexp(whole.astype(float), np.maximum(exponents, 1) - bias - fraction_bits)
    return np.concatenate([positive, -positive])


def _header(data: Content) -> tuple[dict[str, Any], int, int]:
    """The tensors' descriptions, and where their bytes begin and end."""
    with reading_as("safetensors"), open_content(data) as file:
        length = int.from_bytes(file.read(8), "little")
        tensors = json.loads(file.read(min(length, _LONGEST_HEADER)))
        tensors.pop("__metadata__", None)
        for tensor in tensors.values():
            begin, end = tensor["data_offsets"]
            if not all(type(n) is int and n >= 0 for n in (*tensor["shape"], begin, end)):
                raise ValueError("a shape or an offset is not a whole number")
        return tensors, 8 + length, file.seek(0, io.SEEK_END)


def shapes(data: Content) -> Shapes:
    """The shape of each tensor. The format keeps no order, so `layer2` comes before `layer10`."""
    tensors = _header(data)[0]
    names = sorted(tensors, key=partial(re.sub, "[0-9]+", lambda digits: digits[0].zfill(20)))
    return {name: tuple(tensors[name]["shape"]) for name in names}


def _locate(data: Content, name: str) -> Stored:
    tensors, origin, length = _header(data)
    kind, shape = str(tensors[name].get("dtype")), tuple(tensors[name]["shape"])
    begin, end = (origin + offset for offset in tensors[name]["data_offsets"])
    meanings = _meanings(kind)
    if meanings is None and kind not in _NATIVE:
        raise InputError(f"its type {kind[:20]!r} is not read; save it as real 32-bit floats")
    dtype = np.dtype(_NATIVE.get(kind, "<u2" if kind == "BF16" else "u1"))
    bits = 4 if kind == "F4" else 8 * dtype.itemsize
    if end > length or 8 * (end - begin) != bits * math.prod(shape):
        raise InputError("it is not as long as its header says; copy or save it again")
    if kind == "F4":  # two values a byte, the first in its low half
        pairs = Stored(data, begin, (end - begin,), dtype).values()
        data, begin = np.column_stack([pairs & 15, pairs >> 4]).tobytes(), 0
    return Stored(data, begin, shape, dtype, meanings=meanings)


def read(data: Content, options: ReadOptions, of_labels: bool) -> Source:
    return Archive("safetensors", shapes(data), partial(_locate, data)).read(options, of_labels)
