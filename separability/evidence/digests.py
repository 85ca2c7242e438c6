"""Digests that tie a certificate to a file's bytes or to an array's values."""

import hashlib
import json
import os
import sys
from array import array
from collections.abc import Callable
from typing import Any

from separability.checker.readers import cells, memory
from separability.checker.readers.opening import parquet_files, readable

_LARGEST = int(sys.float_info.max)


def bytes_digest(data: bytes) -> str:
    """SHA-256, as `sha256sum` gives it."""
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def path_digest(path: str) -> str:
    """The digest of a file; for a folder, of the digests of its Parquet files in order."""
    if os.path.isdir(path):
        return bytes_digest("\n".join(map(path_digest, parquet_files(path))).encode())
    with readable(path), open(path, "rb") as file:
        return f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"


def joint_digest(data: Callable[[], str], labels: Callable[[], str]) -> str:
    """The digest of data whose labels are in a second file."""
    return bytes_digest(f"{data()}\n{labels()}".encode())


def values_digest(X: Any, y: Any) -> str:
    """A digest of the values alone: the same for a list, an array of any type, or a sparse matrix.

    It covers the place and value of each cell that is not zero, and the class of each row.
    """
    places, doubles, others, classes = (hashlib.sha256() for _ in range(4))
    grid = memory.Grid(X)
    for start, block in grid.blocks():
        if (found := memory.nonzero_doubles(block, grid.width)) is not None:
            places.update((found[0] + start * grid.width).astype("<i8"))
            doubles.update(found[1].astype("<f8", copy=False))
            continue
        at, values = array("q"), array("d")
        for row, entries in enumerate(memory.block_rows(block), start):
            for column, cell in (
                entries.items() if isinstance(entries, dict) else enumerate(entries)
            ):
                place, value = row * grid.width + column, _double_or_text(cell)
                if isinstance(value, str):
                    others.update(json.dumps([place, value]).encode())
                elif value:
                    at.append(place)
                    values.append(value)
        places.update(at)
        doubles.update(values)
    spelled: dict[Any, bytes] = {}
    for labels in memory.label_blocks(y) if y is not None else ():
        for label in set(labels).difference(spelled):
            spelled[label] = json.dumps(cells.given_class(label)).encode()
        classes.update(b"".join(map(spelled.__getitem__, labels)))
    parts = [part.hexdigest() for part in (places, doubles, others, classes)]
    return bytes_digest(json.dumps([grid.count, grid.width, *parts]).encode())


def _double_or_text(cell: Any) -> float | str:
    if type(cell) is float and cell - cell == 0:
        return cell
    if not cells.is_number(cell) or (value := cells.number(cell)) is None:
        return "missing" if cells.is_absent(cell) else f"text {cells.text(cell)}"
    top, bottom = value
    if abs(top) <= bottom * _LARGEST:
        double = top / bottom
        if double.as_integer_ratio() == value:
            return double
    return f"{top:x}/{bottom:x}"
