"""The cells of each row of a file, as its record says to read them.

Each format has a module here, named as in `ReadSpec.format`. It defines `rows(file, record,
wanted)`, which yields one item for every row of data, and may yield None for a row not wanted.
A format that states the names of its columns also defines `names(file, record)`. Only binary
formats need more than the standard library.
"""

import os
from importlib import import_module

from separability.checker.readers.blocks import Rows, Wanted, grid_rows
from separability.checker.readers.content import unpacked
from separability.checker.readers.formats.libsvm import LABEL
from separability.checker.readers.formats.parquet import folder_names, folder_rows
from separability.evidence.reading import FILE_FORMATS, ReadSpec

__all__ = ["LABEL", "Rows", "Wanted", "column_names", "file_rows", "grid_rows"]


def file_rows(content: str | bytes, record: ReadSpec, wanted: Wanted) -> Rows:
    """The rows of a path, or of these bytes."""
    is_folder = isinstance(content, str) and os.path.isdir(content)
    if record.format not in (("parquet",) if is_folder else FILE_FORMATS):
        raise ValueError(f"it is not in the format {record.format!r}")
    if is_folder:
        yield from folder_rows(str(content), record, wanted)
        return
    with unpacked(content) as file:
        yield from import_module(f"{__name__}.{record.format}").rows(file, record, wanted)


def column_names(content: str | bytes, record: ReadSpec) -> list[str]:
    """The names that the format itself gives its columns, if it does."""
    if isinstance(content, str) and os.path.isdir(content):
        return folder_names(content, record)
    if (names := getattr(import_module(f"{__name__}.{record.format}"), "names", None)) is None:
        return []
    with unpacked(content) as file:
        return list(names(file, record))
