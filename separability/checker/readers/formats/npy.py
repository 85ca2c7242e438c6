"""NumPy's `.npy` files."""

import io
import zipfile
from typing import IO, Any

from separability.checker.readers.blocks import Rows, Wanted, array_rows
from separability.evidence.reading import ReadSpec


def rows(file: IO[bytes], record: ReadSpec, wanted: Wanted) -> Rows:
    import numpy
    from numpy.lib import format as npy

    first_version = npy.read_magic(file) == (1, 0)
    header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
    shape, by_column, dtype = header(file)
    if dtype.hasobject:
        raise ValueError("the array is not a table of plain values")
    (count, width), origin = (*shape, 1)[:2], file.tell()
    if by_column and isinstance(file, zipfile.ZipExtFile):  # which seeks by reading from its start
        file, origin = io.BytesIO(file.read()), 0

    def read(offset: int, length: int) -> Any:
        file.seek(origin + offset * dtype.itemsize)
        return numpy.frombuffer(file.read(length * dtype.itemsize), dtype, length)

    def load(start: int, size: int) -> Any:
        if by_column:
            return numpy.column_stack([read(j * count + start, size) for j in range(width)])
        return read(start * width, size * width).reshape(size, width)

    return array_rows(shape, load, record.one_hot, wanted)
