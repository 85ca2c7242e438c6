"""Parquet files, and folders of them."""

from collections.abc import Iterator, Mapping
from typing import IO, Any

from separability.checker.readers.blocks import Rows, Wanted
from separability.checker.readers.formats.arrow import batch_rows, rows_a_block
from separability.evidence.reading import ReadSpec
from separability.support.files import parquet_files, partition_values


def names(file: IO[bytes] | str, record: ReadSpec) -> list[str]:
    from pyarrow import parquet

    return list(parquet.ParquetFile(file).schema_arrow.names)


def folder_names(folder: str, record: ReadSpec) -> list[str]:
    first = parquet_files(folder)[0]
    stored = names(first, record)
    added = [name for name in partition_values(folder, first) if name not in stored]
    return (stored + added)[: record.width]


def rows(file: IO[bytes], record: ReadSpec, wanted: Wanted) -> Rows:
    return batch_rows(_batches({file: {}}, record), record, wanted)


def folder_rows(folder: str, record: ReadSpec, wanted: Wanted) -> Rows:
    """From version 2 on, the `name=value` subfolders of a file give its rows more columns."""
    files = {
        file: partition_values(folder, file) if record.version > 1 else {}
        for file in parquet_files(folder)
    }
    if len({tuple(values) for values in files.values()}) > 1:
        raise ValueError("its files are not all partitioned by the same names")
    return batch_rows(_batches(files, record), record, wanted)


def _batches(
    files: Mapping[Any, Mapping[str, str | None]], record: ReadSpec
) -> Iterator[tuple[Any, list[str | None]]]:
    from pyarrow import parquet

    for file, values in files.items():
        table = parquet.ParquetFile(file, buffer_size=1 << 16, pre_buffer=False)
        more = [value for name, value in values.items() if name not in table.schema_arrow.names]
        for group in range(table.num_row_groups):
            for batch in table.iter_batches(rows_a_block(record), [group], use_threads=False):
                yield batch, more
