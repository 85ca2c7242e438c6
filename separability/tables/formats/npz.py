"""NumPy's `.npz` archives, and the sparse matrices that SciPy saves in them."""

from functools import partial
from typing import Any
from zipfile import ZipFile

from separability.errors import InputError
from separability.evidence.reading import ReadSpec
from separability.tables.formats import npy
from separability.tables.formats.arrays import Archive, Shapes, Stored
from separability.tables.formats.content import Content, member, members, open_content, reading_as
from separability.tables.matrix_source import sparse_source
from separability.tables.options import ReadOptions
from separability.tables.source import Source

_SPARSE_PARTS = {"data", "shape", "format", "_is_array"}
_SPARSE_PLACES = {"indices", "indptr", "row", "col", "coords", "offsets"}


def shapes(data: Content) -> Shapes:
    """The shape of each array, in the order in which they were saved."""
    with reading_as("a NumPy archive"), open_content(data) as file, ZipFile(file) as archive:
        return {
            name.removesuffix(".npy"): npy.read_header(archive.open(name))[0]
            for name in members(data)
        }


def _locate(data: Content, name: str) -> Stored:
    return npy.locate(member(data, f"{name}.npy"))


def read(data: Content, options: ReadOptions, of_labels: bool) -> Source:
    archive = Archive("npz", shapes(data), partial(_locate, data))
    names = archive.shapes.keys()
    if of_labels or options.sheet or not ({"data", "shape"} <= names and names & _SPARSE_PLACES):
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
            "it is a sparse matrix without labels; name their file with --labels, or their column "
            "with --label"
        )
    return source


def _sparse_matrix(data: Content) -> Any:
    from scipy.sparse import load_npz

    with reading_as("a SciPy sparse matrix"), open_content(data) as file:
        matrix = load_npz(file)
        if hasattr(matrix, "check_format"):  # SciPy's kernels trust the indices
            matrix.check_format(full_check=True)
    return matrix
