"""Arrays that are stored in files, and the choice of features and labels among named arrays.

The readers of NumPy's files and of safetensors find where an array lies, and leave the rest to this
module.
"""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from separability.errors import InputError, Option, Remedy, option_name
from separability.evidence.reading import ReadSpec
from separability.points import streamed
from separability.points.streamed import Pieces, block_rows
from separability.support.text import quoted, quoted_list
from separability.tables.cells.arrays import is_native
from separability.tables.cells.columns import Native
from separability.tables.column_names import MAX_GUESSED_CLASSES
from separability.tables.formats.content import Content, reading_as
from separability.tables.matrix_source import (
    MatrixSource,
    array_source,
    check_shape,
    streamed_matrix,
)
from separability.tables.options import ReadOptions
from separability.tables.source import Source

_DATA_NAMES = ("x|data|features|embeddings",)
_LABEL_NAMES = ("y|labels?|targets?|classes", r"(.*[\W_])?(y|labels?|targets?)([\W_].*)?")
"""Patterns for the usual names of arrays. Each is tried only if those before it match none."""
Shapes = Mapping[str, tuple[int, ...]]
"""The shape of each array in an archive, by name."""


@dataclass(frozen=True)
class StoredArray:
    """An array in a file, or in a file's bytes, whose values have not been read yet."""

    data: Content
    origin: int
    """The offset of the first value, in bytes."""
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    by_column: bool = False
    """Whether the values are stored in Fortran order."""
    code_values: NDArray[Any] | None = None
    """For a float type that NumPy lacks: the value of each bit pattern, which `dtype` holds."""

    def source(self, record: ReadSpec, options: ReadOptions) -> Source:
        """The array as a table. A vector is one column; a large matrix in a file is streamed."""
        matrix = self._as_matrix()
        count, width = matrix.shape
        record = replace(record, width=width)
        large = isinstance(self.data, str) and count * width > streamed.STREAM_CELLS
        if large and is_native(self.dtype):
            dtype = self.dtype if self.code_values is None else self.code_values.dtype
            source: Source = streamed_matrix(_RowRanges(matrix), record, dtype)
            source.notes.append("streamed")
        else:
            source = array_source(matrix.values(), record, bool(options.categorical) or width == 1)
        if self.code_values is not None and isinstance(source, MatrixSource):
            # The unit roundoff of the stored type: half the gap between 1 and the next value.
            source.precision = float(self.code_values[self.code_values > 1].min() - 1) / 2
        return source

    def labels(self, record: ReadSpec) -> Source:
        """The array as labels. The label of a one-hot row is the position of its 1."""
        values = self._as_matrix().values()
        if values.shape[1] == 1:
            return array_source(values, replace(record, width=1), by_column=True)
        ones = values == 1
        if not ((ones | (values == 0)).all() and (ones.sum(axis=1) == 1).all()):
            raise InputError(
                f"it has {values.shape[1]:,} columns that are not one-hot; save one label a row: "
                "y.argmax(axis=1) if they are scores, or one column if they are several labels"
            )
        spec = replace(record, width=1, one_hot=True)
        return Source(spec, len(values), [Native(ones.argmax(axis=1))], notes=["one-hot labels"])

    def values(self) -> NDArray[Any]:
        """The whole array, read into memory."""
        load: Any = np.fromfile if isinstance(self.data, str) else np.frombuffer
        flat = load(self.data, self.dtype, math.prod(self.shape), offset=self.origin)
        return self.decoded(flat).reshape(self.shape, order="F" if self.by_column else "C")

    def decoded(self, codes: NDArray[Any]) -> NDArray[Any]:
        """The numbers that some stored entries stand for."""
        return codes if self.code_values is None else self.code_values[codes]

    def _as_matrix(self) -> "StoredArray":
        if self.dtype.hasobject:
            raise InputError(
                "it holds pickled Python objects, which are never loaded; save the array after "
                ".astype(float), or labels after .astype(str)"
            )
        shape = (*self.shape, 1) if len(self.shape) == 1 else self.shape
        check_shape(shape, "it")
        return replace(self, shape=shape)


@dataclass(frozen=True)
class _RowRange:
    """Some consecutive rows of a stored matrix, which NumPy reads when it converts them.

    Only these rows are mapped into memory, so that a pass needs little address space.
    """

    matrix: StoredArray
    start: int
    count: int

    def __array__(self, *_: Any, **__: Any) -> NDArray[Any]:
        matrix, (height, width) = self.matrix, self.matrix.shape
        size = matrix.dtype.itemsize
        with reading_as("an array"), open(matrix.data, "rb") as file:
            if not matrix.by_column:
                offset = matrix.origin + self.start * width * size
                rows = np.memmap(file, matrix.dtype, "r", offset, (self.count, width))
                return matrix.decoded(np.asarray(rows))
            columns = np.empty((width, self.count), matrix.dtype)
            for j in range(width):
                file.seek(matrix.origin + (j * height + self.start) * size)
                columns[j] = np.frombuffer(file.read(self.count * size), matrix.dtype)
            return columns.T


class _RowRanges(Pieces):
    """A stored matrix, cut into pieces for streaming."""

    def __init__(self, matrix: StoredArray) -> None:
        count, width = matrix.shape
        self.matrix, self.step = matrix, block_rows(width)
        self.sizes = [min(self.step, count - start) for start in range(0, count, self.step)]

    def content(self, index: int) -> _RowRange:
        return _RowRange(self.matrix, index * self.step, self.sizes[index])


@dataclass(frozen=True)
class Archive:
    """A file of named arrays, of which one holds the features and another may hold the labels."""

    format: str
    shapes: Shapes
    locate: Callable[[str], StoredArray]

    def read(self, options: ReadOptions, of_labels: bool) -> Source:
        """The features with their labels or, for a file of labels, the labels alone."""
        if of_labels:
            wanted = None if self._is_position(options.label) else options.label
            return self._labels(wanted, list(self.shapes))
        rest = {name: shape for name, shape in self.shapes.items() if name != options.label}
        fitting = feature_arrays(rest) or list(rest or self.shapes)
        if _named(fitting, _LABEL_NAMES) == fitting:  # a single feature, with one-hot labels
            fitting = _named(list(rest), _DATA_NAMES) or fitting
        name = self._choose(options.sheet, _named(fitting, _DATA_NAMES) or fitting, "sheet")
        source = self._source(name, lambda array, record: array.source(record, options))
        source.notes.insert(0, f"array {quoted(name)}")
        return self.with_labels(source, [other for other in self.shapes if other != name], options)

    def with_labels(self, source: Source, others: list[str], options: ReadOptions) -> Source:
        """Attach labels to the features, if one of the `others` among the arrays holds them."""
        wanted, by_position = options.label, self._is_position(options.label)
        as_long = [name for name in others if source.count in self.shapes[name][:2]]
        likely = self._likely_labels(as_long) or self._likely_labels(others)
        if options.labels is None and not by_position and (likely or wanted is not None):
            source.label_source = self._labels(wanted, likely)
            source.notes += source.label_source.notes
        return source

    def _is_position(self, label: Any) -> bool:
        """Whether the user named the label by a column's position, and not by an array's name."""
        return str(label).lstrip("-").isdigit() and str(label) not in self.shapes

    def _likely_labels(self, names: list[str]) -> list[str]:
        """The arrays that are named like labels or, failing those, that are shaped like labels."""
        arrays = [name for name in names if self.shapes[name]]
        return _named(arrays, _LABEL_NAMES) or list(filter(self._could_be_labels, arrays))

    def _could_be_labels(self, name: str) -> bool:
        """Whether an array is a vector, a single column, or one-hot rows."""
        shape = self.shapes[name]
        if len(shape) == 2 and 1 < shape[1] <= MAX_GUESSED_CLASSES:
            with suppress(InputError):
                return bool(self.locate(name).labels(ReadSpec(self.format, 0, sheet=name)))
        return shape[1:] in ((), (1,))

    def _labels(self, wanted: Any, names: list[str]) -> Source:
        name = self._choose(wanted, self._likely_labels(names), "label")
        remedy = f"or name another array with {Option('label')}"
        source = self._source(name, StoredArray.labels, [remedy])
        source.header = [name]
        return source

    def _source(
        self,
        name: str,
        read: Callable[[StoredArray, ReadSpec], Source],
        remedies: Sequence[Remedy] = (),
    ) -> Source:
        """Read the named array with `read`, and name the array in any error."""
        try:
            return read(self.locate(name), ReadSpec(self.format, 0, sheet=name))
        except InputError as error:
            raise InputError(f"array {quoted(name)}: {error}", remedies=remedies) from None

    def _choose(self, wanted: Any, likely: list[str], option: str) -> str:
        """The array that the user `wanted` by this option, or else the only `likely` one."""
        if not self.shapes:
            raise InputError("it holds no arrays; save the features and the labels in it")
        if wanted is None and len(likely) == 1:
            return likely[0]
        if wanted is None:
            what = "labels" if option == "label" else "features"
            problem = f"it is not clear which array holds the {what}"
        elif str(wanted) in self.shapes:
            return str(wanted)
        else:
            problem = f"{option_name(option)}: no array is named {quoted(str(wanted))}"
        names = quoted_list(list(self.shapes))
        raise InputError(f"{problem}; name one of {names} with {Option(option)}")


def feature_arrays(shapes: Shapes) -> list[str]:
    """The names of the arrays that could hold features: those of several columns.

    Arrays that are named like labels are left out, unless no others remain.
    """
    matrices = [name for name, shape in shapes.items() if math.prod(shape[1:]) > 1]
    return [name for name in matrices if not _named([name], _LABEL_NAMES)] or matrices


def _named(names: list[str], patterns: tuple[str, ...]) -> list[str]:
    """The names that match the first pattern that any of them matches."""
    for pattern in patterns:
        if found := [name for name in names if re.fullmatch(pattern, name.lower())]:
            return found
    return []
