"""NumPy's `.npy` files and `.npz` archives, and the sparse matrices that SciPy saves as `.npz`.

Nothing is ever unpickled.
"""

import io
import math
from functools import partial
from typing import IO, Any
from zipfile import ZipFile

from numpy.lib import format as npy_format

from separability.errors import InputError, Option
from separability.evidence.reading import ReadSpec
from separability.tables.formats.arrays import Archive, Shapes, StoredArray
from separability.tables.formats.content import Content, member, members, open_content, reading_as
from separability.tables.matrix_source import sparse_source
from separability.tables.options import ReadOptions
from separability.tables.source import Source

_SPARSE_PARTS = {"data", "shape", "format", "_is_array"}
_SPARSE_PLACES = {"indices", "indptr", "row", "col", "coords", "offsets"}
"""The arrays that say where a sparse matrix has its entries, in any of SciPy's layouts."""


def _read_header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, Any]:
    """The shape, whether the values are stored by column, and their type."""
    with reading_as("a NumPy array"):
        if npy_format.read_magic(file) == (1, 0):
            return npy_format.read_array_header_1_0(file)
        return npy_format.read_array_header_2_0(file)


def locate(data: Content, name: str | None = None) -> StoredArray:
    """Where the array of an `.npy` file lies, or the named one of an archive."""
    data = data if name is None else member(data, f"{name}.npy")
    with open_content(data) as file:
        shape, by_column, dtype = _read_header(file)
        origin, length = file.tell(), file.seek(0, io.SEEK_END)
    has_valid_sizes = min(shape, default=0) >= 0 and dtype.itemsize > 0
    is_complete = has_valid_sizes and origin + math.prod(shape) * dtype.itemsize <= length
    if not (is_complete or dtype.hasobject):  # pickled objects are refused later, as such
        raise InputError("it is shorter than its header says; copy or save it again")
    return StoredArray(data, origin, shape, dtype, by_column)


def read_npy(data: Content, options: ReadOptions, of_labels: bool) -> Source:
    """Read an `.npy` file as a table, or as labels."""
    array, record = locate(data), ReadSpec("npy", 0)
    if of_labels and options.label is None:
        return array.labels(record)
    source = array.source(record, options)
    source.notes.insert(0, "NumPy array")
    return source


def npz_shapes(data: Content) -> Shapes:
    """The shape of each array in an archive, in the order in which they were saved."""
    with reading_as("a NumPy archive"), open_content(data) as file, ZipFile(file) as archive:
        return {
            name.removesuffix(".npy"): _read_header(archive.open(name))[0] for name in members(data)
        }


def read_npz(data: Content, options: ReadOptions, of_labels: bool) -> Source:
    """Read an `.npz` archive of named arrays, or of the parts of one sparse matrix."""
    archive = Archive("npz", npz_shapes(data), partial(locate, data))
    names = archive.shapes.keys()
    is_sparse = {"data", "shape"} <= names and bool(names & _SPARSE_PLACES)
    if of_labels or options.sheet or not is_sparse:
        return archive.read(options, of_labels)
    if "format" not in names:
        raise InputError(
            "it holds the parts of a sparse matrix but not their layout; save the matrix with "
            "scipy.sparse.save_npz"
        )
    matrix = _sparse_matrix(data)
    source = sparse_source(matrix, ReadSpec("npz", matrix.shape[-1], version=2))
    source.notes.append("SciPy sparse matrix")
    others = [name for name in names if name not in _SPARSE_PARTS | _SPARSE_PLACES]
    source = archive.with_labels(source, others, options)
    if source.label_source is None and options.labels is None and options.label is None:
        raise InputError(
            f"it is a sparse matrix without labels; name their file with {Option('labels')}, or "
            f"their column with {Option('label')}"
        )
    return source


def _sparse_matrix(data: Content) -> Any:
    from scipy.sparse import load_npz

    with reading_as("a SciPy sparse matrix"), open_content(data) as file:
        matrix = load_npz(file)
        if hasattr(matrix, "check_format"):  # SciPy's kernels trust the indices
            matrix.check_format(full_check=True)
    return matrix
