"""The digest that ties a certificate to data in memory."""

import hashlib
import json
import sys
from array import array
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from separability.checker.readers import cells, memory
from separability.evidence.digests import bytes_digest

_MAX_DOUBLE = int(sys.float_info.max)


def values_digest(X: Any, y: Any) -> str:
    """A digest of the values in `X` and `y`, whatever containers and types hold them.

    It covers the position and value of every cell that is not zero, and the class of every row. So
    a list, an array and a sparse matrix with equal values have equal digests.
    """
    places, doubles, others, classes = (hashlib.sha256() for _ in range(4))
    grid, encode_cached = memory.Grid(X), lru_cache(1 << 17)(_encoded)
    for start, block in grid.blocks():
        if (found := memory.nonzero_doubles(block, grid.width)) is not None:
            places.update((found[0] + start * grid.width).astype("<i8"))
            doubles.update(found[1].astype("<f8", copy=False))
            continue
        positions, values = array("q"), array("d")
        for row, entries in enumerate(memory.block_rows(block), start):
            by_column = entries.items() if isinstance(entries, dict) else enumerate(entries)
            for column, cell in by_column:
                value = cell
                if type(cell) is not float or cell - cell:  # x - x is 0 only for a finite x
                    value = (encode_cached if type(cell) in (str, int) else _encoded)(cell)
                place = row * grid.width + column
                if isinstance(value, bytes):
                    others.update(b"[%d, %b]" % (place, value))
                elif value:
                    positions.append(place)
                    values.append(value)
        places.update(positions)
        doubles.update(values)
    spelled = lru_cache(1024, typed=True)(lambda cell: json.dumps(cells.given_class(cell)).encode())
    for labels in memory.label_blocks(y) if y is not None else ():
        classes.update(b"".join(map(spelled, labels)))
    parts = [part.hexdigest() for part in (places, doubles, others, classes)]
    return bytes_digest(json.dumps([grid.count, grid.width, *parts]).encode())


def _encoded(cell: Any) -> float | bytes:
    """A cell as a double if it equals one, and otherwise as bytes that identify its value."""
    value = _double_or_text(cell)
    return json.dumps(value).encode() if isinstance(value, str) else value


def _vector_digest(entries: Sequence[Any]) -> str:
    if set(map(type, entries)) != {float}:
        entries = list(map(_double_or_text, entries))
    if set(map(type, entries)) == {float}:
        return f"doubles {hashlib.sha256(array('d', entries)).hexdigest()}"
    return f"vector {entries}"


def _double_or_text(cell: Any) -> float | str:
    """A cell as a double if it equals one, and otherwise as text that identifies its value."""
    if type(cell) is float and cell - cell == 0:
        return cell
    if cells.is_sequence(cell) and not isinstance(cell, tuple):
        return _vector_digest(cells.vector(cell) or ())
    if not cells.is_number(cell) or (value := cells.number(cell)) is None:
        return "missing" if cells.is_absent(cell) else f"text {cells.text(cell)}"
    top, bottom = value
    if abs(top) <= bottom * _MAX_DOUBLE:
        double = top / bottom
        if double.as_integer_ratio() == value:
            return double
    return f"{top:x}/{bottom:x}"
