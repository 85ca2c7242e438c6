"""NumPy's `.npy` files. Nothing is ever unpickled."""

import io
import math
from typing import IO, Any

from numpy.lib import format as npy

from separability.errors import InputError
from separability.evidence.reading import ReadSpec
from separability.tables.formats.arrays import Stored
from separability.tables.formats.content import Content, open_content, reading_as
from separability.tables.options import ReadOptions
from separability.tables.source import Source


def read_header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, Any]:
    """The shape, whether the values are stored by column, and their type."""
    with reading_as("a NumPy array"):
        first_version = npy.read_magic(file) == (1, 0)
        return (npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0)(file)


def locate(data: Content) -> Stored:
    with open_content(data) as file:
        shape, by_column, dtype = read_header(file)
        origin, length = file.tell(), file.seek(0, io.SEEK_END)
    if not dtype.hasobject and not (
        min(shape, default=0) >= 0 < dtype.itemsize
        and origin + math.prod(shape) * dtype.itemsize <= length
    ):
        raise InputError("it is shorter than its header says; copy or save it again")
    return Stored(data, origin, shape, dtype, by_column)


def read(data: Content, options: ReadOptions, of_labels: bool) -> Source:
    array, record = locate(data), ReadSpec("npy", 0)
    if of_labels and options.label is None:
        return array.labels(record)
    source = array.source(record, options)
    source.notes.insert(0, "NumPy array")
    return source
