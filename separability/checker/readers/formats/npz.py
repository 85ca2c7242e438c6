"""NumPy's `.npz` archives: one of their arrays, or the sparse matrix that SciPy saved in them."""

from typing import IO

from separability.checker.readers.blocks import Rows, Wanted, grid_rows
from separability.checker.readers.content import archive
from separability.checker.readers.formats import npy
from separability.checker.readers.memory import Grid
from separability.evidence.reading import ReadSpec


def rows(file: IO[bytes], record: ReadSpec, wanted: Wanted) -> Rows:
    arrays = archive(file)
    if record.sheet:
        with arrays.open(f"{record.sheet}.npy") as member:
            yield from npy.rows(member, record, wanted)
        return
    from scipy.sparse import load_npz

    file.seek(0)
    matrix = load_npz(file)
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)
    if matrix.shape[1:] != (record.width,):
        raise ValueError(f"the sparse matrix does not have {record.width} columns")
    yield from grid_rows(Grid(matrix), wanted)
