"""NumPy's `.npy` files and `.npz` archives. Nothing is ever unpickled."""

import io
import math
import os
import zipfile
from dataclasses import dataclass, replace
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from separability.errors import InputError
from separability.evidence.reading import ReadSpec
from separability.support.text import quoted, quoted_list
from separability.tables import streamed
from separability.tables.matrix import array_source, check_shape, is_native, streamed_matrix
from separability.tables.opening import members, reading_as
from separability.tables.options import ReadOptions
from separability.tables.source import Source
from separability.tables.streamed import Pieces, block_rows

_DATA_NAMES = ("x", "data", "features", "embeddings")
_LABEL_NAMES = ("y", "label", "labels", "target", "targets", "classes")


@dataclass(frozen=True)
class _Header:
    shape: tuple[int, ...]
    by_column: bool
    dtype: np.dtype[Any]
    origin: int

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def order(self) -> Any:
        return "F" if self.by_column else "C"


def _header(file: IO[bytes], length: int) -> _Header:
    with reading_as("a NumPy array"):
        first_version = npy.read_magic(file) == (1, 0)
        read = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
        header = _Header(*read(file), file.tell())
    if not header.dtype.hasobject and not (
        min(header.shape, default=0) >= 0 < header.dtype.itemsize
        and header.origin + header.size * header.dtype.itemsize <= length
    ):
        raise InputError("it is shorter than its header says; copy or save it again")
    return header


def _matrix_header(header: _Header) -> _Header:
    """A vector is one column."""
    if header.dtype.hasobject:
        raise InputError(
            "it holds pickled Python objects, which are never loaded; save the array after "
            ".astype(float), or labels after .astype(str)"
        )
    shape = (*header.shape, 1) if len(header.shape) == 1 else header.shape
    check_shape(shape, "it")
    return replace(header, shape=shape)


def _loaded(data: bytes, record: ReadSpec, options: ReadOptions) -> Source:
    header = _matrix_header(_header(io.BytesIO(data), len(data)))
    flat = np.frombuffer(data, header.dtype, header.size, header.origin)
    return _source(flat.reshape(header.shape, order=header.order), record, options)


def _source(values: NDArray[Any], record: ReadSpec, options: ReadOptions) -> Source:
    by_column = bool(options.categorical) or values.shape[1] == 1
    return array_source(values, replace(record, width=values.shape[1]), by_column)


@dataclass(frozen=True)
class _Window:
    """Some rows of a file. Only they are mapped, so address space and memory both stay small."""

    path: str
    header: _Header
    start: int
    count: int

    def __array__(self, *_: Any, **__: Any) -> NDArray[Any]:
        header, (height, width) = self.header, self.header.shape
        size = header.dtype.itemsize
        with reading_as("a NumPy array"), open(self.path, "rb") as file:
            if not header.by_column:
                offset = header.origin + self.start * width * size
                return np.asarray(np.memmap(file, header.dtype, "r", offset, (self.count, width)))
            columns = np.empty((width, self.count), header.dtype)
            for j in range(width):
                file.seek(header.origin + (j * height + self.start) * size)
                columns[j] = np.frombuffer(file.read(self.count * size), header.dtype)
            return columns.T


class _Windows(Pieces):
    def __init__(self, path: str, header: _Header) -> None:
        count, width = header.shape
        self.path, self.header, self.step = path, header, block_rows(width)
        self.sizes = [min(self.step, count - start) for start in range(0, count, self.step)]

    def content(self, index: int) -> _Window:
        return _Window(self.path, self.header, index * self.step, self.sizes[index])


def read_npy(data: str | bytes, options: ReadOptions, of_labels: bool) -> Source:
    """Read a path, or a file's bytes."""
    record = ReadSpec("npy", 0)
    if isinstance(data, bytes):
        source = _loaded(data, record, options)
    else:
        with open(data, "rb") as file:
            header = _matrix_header(_header(file, os.path.getsize(data)))
            if header.size > streamed.STREAM_CELLS and is_native(header.dtype):
                record = replace(record, width=header.shape[1])
                source = streamed_matrix(_Windows(data, header), record, header.dtype)
                source.notes.append("streamed")
            else:
                flat = np.fromfile(file, header.dtype, header.size)
                source = _source(flat.reshape(header.shape, order=header.order), record, options)
    if of_labels and source.record.width > 1 and options.label is None:
        raise InputError(
            f"it has {source.record.width} columns; save one label a row, such as "
            "y.argmax(axis=1) of one-hot labels, or name the column with --label"
        )
    source.notes.insert(0, "NumPy array")
    return source


def _choose(
    wanted: Any, fitting: list[str], names: list[str], usual: tuple[str, ...], flag: str
) -> str:
    if wanted is not None:
        if str(wanted) in names:
            return str(wanted)
        problem = f"{flag}: no array is named {quoted(str(wanted))}"
    else:
        likely = [name for name in fitting if name.lower() in usual] or fitting
        if len(likely) == 1:
            return likely[0]
        what = "labels" if flag == "--label" else "features"
        problem = f"it is not clear which array holds the {what}"
    raise InputError(f"{problem}; name one of {quoted_list(names)} with {flag}")


def read_npz(data: str | bytes, options: ReadOptions, of_labels: bool) -> Source:
    """Read the array of features, and with it the array of labels if there is one."""
    assert isinstance(data, bytes)
    names = [name.removesuffix(".npy") for name in members(data)]
    if {"indptr", "format", "shape"} <= set(names):
        raise InputError("it is a saved sparse matrix; pass it in Python, or save it as LIBSVM")
    archive = zipfile.ZipFile(io.BytesIO(data))

    def load(name: str) -> Source:
        with reading_as("a NumPy archive"):
            content = archive.read(f"{name}.npy")
        try:
            return _loaded(content, ReadSpec("npz", 0, sheet=name), options)
        except InputError as error:
            raise InputError(f"array {quoted(name)}: {error}") from None

    with reading_as("a NumPy archive"):
        entries = {name: archive.getinfo(f"{name}.npy") for name in names}
        shapes = {n: _header(archive.open(e), e.file_size).shape for n, e in entries.items()}
    vectors = [name for name, shape in shapes.items() if shape and shape[1:] in ((), (1,))]
    if of_labels:
        return load(_choose(None, vectors, names, _LABEL_NAMES, "--label"))
    matrices = [name for name, shape in shapes.items() if len(shape) > 1 and shape[1] > 1]
    name = _choose(options.sheet, matrices or names, names, _DATA_NAMES, "--sheet")
    source = load(name)
    source.notes.append(f"NumPy array {quoted(name)}")
    others = [other for other in vectors if other != name]
    others = [other for other in others if shapes[other][0] == source.count] or others
    by_position = str(options.label).lstrip("-").isdigit() and str(options.label) not in names
    if options.labels is None and not by_position and (others or options.label is not None):
        label = _choose(options.label, others, names, _LABEL_NAMES, "--label")
        source.label_source = load(label)
        source.label_source.header = [label] * source.label_source.record.width
    return source
