"""Which function reads each file format for the checker.

A reader guesses nothing: the certificate's record states every choice. It yields the cells of each
row of data, and may yield None in place of a row that is not wanted. Only the readers of binary
formats need more than the standard library.
"""

import os

from separability.checker.readers import array_files, text_files, typed_tables, workbooks
from separability.checker.readers.blocks import Rows, Wanted
from separability.checker.readers.content import unpacked
from separability.evidence.reading import ReadSpec

_ROW_READERS = {
    "arff": text_files.arff_rows,
    "arrow": typed_tables.arrow_rows,
    "delimited": text_files.delimited_rows,
    "excel": workbooks.workbook_rows,
    "jsonl": text_files.json_rows,
    "libsvm": text_files.libsvm_rows,
    "npy": array_files.npy_rows,
    "npz": array_files.npz_rows,
    "parquet": typed_tables.parquet_rows,
    "safetensors": array_files.safetensors_rows,
    "stata": typed_tables.stata_rows,
}
_NAME_READERS = {
    "arff": text_files.arff_names,
    "arrow": typed_tables.arrow_names,
    "jsonl": text_files.json_names,
    "parquet": typed_tables.parquet_names,
    "stata": typed_tables.stata_names,
}
"""For the formats that store the names of their columns apart from the rows."""


def _folder_formats(record: ReadSpec) -> tuple[str, ...]:
    return ("parquet", "arrow") if record.version > 2 else ("parquet",)


def file_rows(content: str | bytes, record: ReadSpec, wanted: Wanted) -> Rows:
    """The cells of each row. `content` is the path of a file or folder, or a file's bytes."""
    is_folder = isinstance(content, str) and os.path.isdir(content)
    if record.format not in (_folder_formats(record) if is_folder else _ROW_READERS):
        raise ValueError(f"it is not in the format {record.format!r}")
    if is_folder:
        yield from typed_tables.folder_rows(str(content), record, wanted)
        return
    with unpacked(content) as file:
        yield from _ROW_READERS[record.format](file, record, wanted)


def column_names(content: str | bytes, record: ReadSpec) -> list[str]:
    """The column names that the format stores, or an empty list if it stores none."""
    if isinstance(content, str) and os.path.isdir(content):
        return typed_tables.folder_names(content, record)
    if record.format not in _NAME_READERS:
        return []
    with unpacked(content) as file:
        return _NAME_READERS[record.format](file, record)
