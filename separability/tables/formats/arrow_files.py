"""Parquet files and folders, and Arrow's IPC files and streams.

Feather files, and the files that Hugging Face's datasets save, are Arrow IPC. In a folder of
Parquet files, each level of subfolders named `name=value` gives one more column.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import Any

import pyarrow as pa
from pyarrow import ipc, parquet

from separability.errors import InputError
from separability.evidence.reading import ReadSpec
from separability.support.files import (
    parquet_files,
    partition_values,
    saved_shards,
    unnamed_parquet_files,
)
from separability.support.text import counted, quoted_list
from separability.tables.formats.arrow_batches import Group, batch_source
from separability.tables.formats.content import Content, read_start, reading_as
from separability.tables.formats.hugging_face import class_names, refuse_splits, shard_warnings
from separability.tables.options import ReadOptions
from separability.tables.source import Source


def _open_parquet(file: Content) -> Any:
    # A small buffer, so that a huge row group is read page by page.
    stream = file if isinstance(file, str) else pa.BufferReader(file)
    return parquet.ParquetFile(stream, buffer_size=1 << 16, pre_buffer=False)


@dataclass
class _RowGroup(Group):
    """One row group of a Parquet file."""

    file: Content
    index: int
    size: int
    constants: Mapping[str, str | None]
    """The value of each column that comes from the names of the file's folders."""

    def tables(self, step: int, names: Sequence[str] | None) -> Iterator[Any]:
        stored = None if names is None else [name for name in names if name not in self.constants]
        with reading_as("Parquet"), _open_parquet(self.file) as file:
            for batch in file.iter_batches(step, [self.index], stored, use_threads=False):
                table = pa.Table.from_batches([batch])
                for name, value in self.constants.items():
                    if names is None or name in names:
                        column = pa.repeat(pa.scalar(value, pa.string()), len(batch))
                        table = table.append_column(name, column)
                yield table


def read_parquet(data: Content, options: ReadOptions, of_labels: bool) -> Source:
    """Read a Parquet file, a folder of them, or a file's bytes."""
    folder = data if isinstance(data, str) and os.path.isdir(data) else None
    files: dict[Content, dict[str, str | None]] = {data: {}}
    if folder:
        files = {file: partition_values(folder, file) for file in parquet_files(folder)}
    if folder and not files:
        refuse_splits(folder)
        raise InputError("it is a folder without Parquet files; name a file")
    first, groups = next(iter(files)), []
    with reading_as("Parquet"):
        schema = _open_parquet(first).schema_arrow
        added = [name for name in files[first] if name not in schema.names]
        for path, values in files.items():
            file = _open_parquet(path)
            if _structure(file.schema_arrow, values) != _structure(schema, files[first]):
                raise InputError(
                    f"{path!s} has other columns, types or partitions than {first!s}; give all "
                    "one schema"
                )
            constants = {name: values[name] for name in added}
            for index in range(file.num_row_groups):
                size = file.metadata.row_group(index).num_rows
                groups.append(_RowGroup(path, index, size, constants))
    for name in added:
        schema = schema.append(pa.field(name, pa.string()))
    record = ReadSpec("parquet", len(schema), version=2 if files[first] else 1)
    source = batch_source(record, schema, groups, options.scheduler)
    source.notes.insert(0, f"Parquet in {counted(len(files), 'file')}" if folder else "Parquet")
    source.warnings += shard_warnings(data)
    if added:
        source.untyped_columns = range(len(schema) - len(added), len(schema))
        source.notes.append(f"{quoted_list(added)} from the names of subfolders")
    if folder and (others := [f for f in unnamed_parquet_files(folder) if f not in files]):
        source.warnings.append(
            f"{counted(len(others), 'Parquet file')} left out, such as {others[0]}; end their "
            "names in .parquet if they belong to the table"
        )
    return source


def _structure(schema: Any, partitions: Mapping[str, Any]) -> tuple[Any, ...]:
    """What all the files in a folder must have in common."""
    return schema.names, schema.types, class_names(schema), list(partitions)


@contextmanager
def _ipc_reader(data: Content, fields: list[int] | None = None) -> Iterator[Any]:
    """Open an IPC file or stream, to read all its columns or those at the positions `fields`."""
    options = ipc.IpcReadOptions(use_threads=False, included_fields=fields)
    open_bytes = pa.OSFile if isinstance(data, str) else pa.BufferReader
    open_reader = ipc.open_file if read_start(data).startswith(b"ARROW1") else ipc.open_stream
    with reading_as("Arrow"), open_bytes(data) as file:
        yield open_reader(file, options=options)


@dataclass
class _Batches(Group):
    """One batch of an IPC file, or all the batches of an IPC stream."""

    data: Content
    index: int | None
    """The number of the batch. It is None for a stream, which can be read only from its start."""
    size: int
    names: list[str]

    def tables(self, step: int, names: Sequence[str] | None) -> Iterator[Any]:
        fields = None if names is None else sorted(map(self.names.index, names))
        with _ipc_reader(self.data, fields) as reader:
            for batch in reader if self.index is None else [reader.get_batch(self.index)]:
                batch.validate(full=True)  # Arrow would trust the buffers of a damaged file
                yield pa.Table.from_batches([batch])


def read_arrow(data: Content, options: ReadOptions, of_labels: bool) -> Source:
    """Read an Arrow IPC file or stream, or a folder that Hugging Face's `save_to_disk` wrote."""
    folder = data if isinstance(data, str) and os.path.isdir(data) else None
    files: Sequence[Content] = saved_shards(folder) if folder else [data]
    if absent := [file for file in files if folder and not os.path.isfile(file)]:
        raise InputError(f"its shard {absent[0]!s} is missing; copy the whole folder")
    schemas, groups = zip(*map(_ipc_groups, files), strict=True)
    for file, schema in zip(files[1:], schemas[1:], strict=True):
        if _structure(schema, {}) != _structure(schemas[0], {}):
            raise InputError(
                f"{file!s} has other columns or types than {files[0]!s}; save it again"
            )
    record = ReadSpec("arrow", len(schemas[0]), version=3 if folder else 1)
    source = batch_source(record, schemas[0], list(chain(*groups)), None)
    source.notes.insert(0, f"Arrow in {counted(len(files), 'file')}" if folder else "Arrow")
    source.warnings += shard_warnings(data)
    return source


def _ipc_groups(data: Content) -> tuple[Any, list[_Batches]]:
    """The schema of one IPC file or stream, and its parts."""
    with _ipc_reader(data) as reader:
        schema = reader.schema
    # The rows are counted in one flat column, which is the cheapest to read.
    flat = [j for j, kind in enumerate(schema.types) if not pa.types.is_nested(kind)]
    with _ipc_reader(data, flat[:1]) as reader:
        sizes: dict[int | None, int]
        if hasattr(reader, "get_batch"):
            sizes = {i: len(reader.get_batch(i)) for i in range(reader.num_record_batches)}
        else:
            sizes = {None: sum(map(len, reader))}
    return schema, [_Batches(data, index, size, schema.names) for index, size in sizes.items()]
