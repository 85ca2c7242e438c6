"""Parquet files and folders of them: loaded if they are small, and otherwise streamed."""

import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from separability.errors import InputError
from separability.evidence.reading import ReadSpec
from separability.points import Indices, Points
from separability.support.files import parquet_files
from separability.support.text import counted
from separability.tables import streamed
from separability.tables.arrow import Nested, arrow_column, code_arrow, native_type
from separability.tables.columns import NO_ROWS, SAMPLE, BadCell, Column, Distinct, Numbers
from separability.tables.encoding import check_dense, encode, feature_count
from separability.tables.labels import Coded, join_coded
from separability.tables.layout import unique_names
from separability.tables.opening import reading_as
from separability.tables.options import ReadOptions
from separability.tables.source import Source, Survey
from separability.tables.streamed import Pieces, StreamedPoints, block_rows, keep_rows

Group = tuple[str | bytes, int]
"""A file, or its bytes, and one of its row groups."""


def _open(file: str | bytes) -> Any:
    # A small buffer, so that a huge row group is read page by page.
    stream = file if isinstance(file, str) else pa.BufferReader(file)
    return parquet.ParquetFile(stream, buffer_size=1 << 16, pre_buffer=False)


def _batches(group: Group, step: int, names: Sequence[str]) -> Iterator[Any]:
    """The named columns of a row group, in batches of exactly `step` rows but for the last."""
    with reading_as("Parquet"), _open(group[0]) as file:
        rest = None
        for batch in file.iter_batches(step, [group[1]], list(names), use_threads=False):
            table = pa.Table.from_batches([batch])
            rest = pa.concat_tables([rest, table]) if rest else table
            if len(rest) >= step:
                yield rest.slice(0, step)
                rest = rest.slice(step)
        if rest:
            yield rest


def _columns_source(table: Any, record: ReadSpec) -> Source:
    columns = list(map(arrow_column, table.columns, table.column_names))
    return Source(record, table.num_rows, columns, unique_names(table.column_names))


def arrow_source(frame: Any) -> Source:
    """A table of pyarrow or polars in memory."""
    table = pa.table(frame)
    return _columns_source(table, ReadSpec("arrays", table.num_columns))


def read_parquet(data: str | bytes, options: ReadOptions) -> Source:
    """Read a file, a folder, or a file's bytes."""
    folder = isinstance(data, str) and os.path.isdir(data)
    files: Sequence[str | bytes] = parquet_files(str(data)) if folder else [data]
    if not files:
        raise InputError("it is a folder without Parquet files; name a file")
    groups, sizes = [], []
    with reading_as("Parquet"):
        schema = _open(files[0]).schema_arrow
        for name in files:
            file = _open(name)
            if (file.schema_arrow.names, file.schema_arrow.types) != (schema.names, schema.types):
                raise InputError(
                    f"{name!s} has other columns or types than {files[0]!s}; give all one schema"
                )
            for index in range(file.num_row_groups):
                if size := file.metadata.row_group(index).num_rows:
                    groups.append((name, index))
                    sizes.append(size)
        index = (schema.pandas_metadata or {}).get("index_columns", ())
    record = ReadSpec("parquet", len(schema))
    if sizes and (options.scheduler or sum(sizes) * len(schema) > streamed.STREAM_CELLS):
        source: Source = _stream(record, schema, _Groups(groups, sizes), options.scheduler)
    else:
        with reading_as("Parquet"):
            source = _columns_source(pa.concat_tables(_open(f).read() for f in files), record)
    source.index_columns = {j for j, name in enumerate(schema.names) if name in index}
    source.notes.insert(0, "Parquet" + f" in {counted(len(files), 'file')}" * folder)
    if folder and any("=" in os.path.dirname(os.path.relpath(str(f), str(data))) for f in files):
        source.warnings.append(
            "values in the names of subfolders (name=value) are not read; if they are features, "
            "save the table without partitioning"
        )
    return source


def _stream(record: ReadSpec, schema: Any, pieces: Pieces, scheduler: str | None) -> Source:
    if len(set(schema.names)) < len(schema):
        raise InputError("two columns have one name, so it cannot be streamed; rename one")
    if scheduler:
        from separability.tables.cluster import OnCluster

        pieces = OnCluster(pieces, scheduler)
    notes = ["streamed" + " on the cluster" * bool(scheduler)]
    header = unique_names(schema.names)
    return _Stream(record, sum(pieces.sizes), (), header, notes=notes, pieces=pieces, schema=schema)


@dataclass
class _Groups(Pieces):
    groups: Sequence[Group]
    sizes: Sequence[int]

    def content(self, index: int) -> Group:
        return self.groups[index]


def _first_rows(names: Sequence[str], group: Group) -> Any:
    return next(_batches(group, SAMPLE, names))


def _code(name: str, group: Group) -> Coded:
    return join_coded(code_arrow(batch.column(0)) for batch in _batches(group, 1 << 20, [name]))


@dataclass
class _Tally:
    """What one column holds in one batch. Rows count from the batch's first."""

    missing: Indices
    rounded: bool = False
    rounding: float = 0.0
    fault: BadCell | None = None


def _tally(names: Sequence[str], group: Group) -> list[tuple[int, list[_Tally]]]:
    def tally(array: Any) -> _Tally:
        try:
            numbers = arrow_column(array, "").numbers()
        except BadCell as fault:
            return _Tally(NO_ROWS, fault=fault)
        return _Tally(numbers.missing, numbers.exact is not None, numbers.rounding)

    batches = _batches(group, block_rows(len(names)), names)
    return [(len(batch), list(map(tally, batch.columns))) for batch in batches]


def _read_blocks(
    record: ReadSpec, names: Sequence[str], group: Group, step: int, rows: Indices | None
) -> Iterator[Points]:
    features, start = record.features(), 0
    for batch in _batches(group, step, [names[j] for j in features]):
        kept, end = None, start + len(batch)
        if rows is not None:
            kept = rows[np.searchsorted(rows, start) : np.searchsorted(rows, end)] - start
        if kept is None or len(kept):
            columns = {j: arrow_column(batch.column(names[j]), names[j]) for j in features}
            parts = {
                j: c.levels() if j in record.levels else c.numbers() for j, c in columns.items()
            }
            yield encode(parts, record, len(batch), kept)
        if rows is not None and end > rows[-1]:
            return
        start = end


class _StreamedColumn(Column):
    """Only labels and text are ever held in memory, as one small code a row."""

    def __init__(self, stream: "_Stream", position: int) -> None:
        self.stream, self.field = stream, stream.schema.field(position)
        self.is_numeric = bool(native_type(self.field.type) or pa.types.is_decimal(self.field.type))

    @cached_property
    def _held(self) -> Distinct:
        coded = join_coded(self.stream.each(partial(_code, self.field.name)))
        return Distinct(coded, text=pa.types.is_dictionary(self.field.type) or None)

    def sample(self) -> Sequence[Any]:
        return self.stream.first_rows.column(self.field.name).to_pylist()

    def coded(self) -> Coded:
        return self._held.coded()

    def is_text(self) -> bool:
        return not self.is_numeric and self._held.is_text()

    def numbers(self) -> Numbers:
        if not self.is_numeric:
            return self._held.numbers()
        tallies = self.stream.tallies[self.field.name]
        for start, tally in tallies:
            if tally.fault:
                raise BadCell(start + tally.fault.row, tally.fault.reason)
        self.stream.rounded |= any(tally.rounded for _, tally in tallies)
        missing = np.concatenate([start + tally.missing for start, tally in tallies])
        return Numbers(np.zeros(0), missing, rounding=tallies[0][1].rounding)


@dataclass(eq=False, kw_only=True)
class _Stream(Source):
    pieces: Pieces
    schema: Any
    rounded: bool = False

    def __post_init__(self) -> None:
        self.columns = [
            Nested(field.name) if pa.types.is_nested(field.type) else _StreamedColumn(self, j)
            for j, field in enumerate(self.schema)
        ]
        (self.first_rows,) = self.pieces.run([(0, partial(_first_rows, self.schema.names))])
        self.tallies: dict[str, list[tuple[int, _Tally]]] = {}

    def each(self, task: Any) -> Iterator[Any]:
        """One pass: the task's result for every row group."""
        return self.pieces.run([(i, task) for i in range(len(self.pieces.sizes))])

    def survey(self, unused: Collection[int], categorical: Collection[int]) -> Survey:
        names = [
            column.field.name
            for j, column in enumerate(self.columns)
            if isinstance(column, _StreamedColumn) and column.is_numeric
            if j not in unused and j not in categorical
        ]
        self.tallies, start = {name: [] for name in names}, 0
        for batches in self.each(partial(_tally, names)) if names else ():
            for size, tallies in batches:
                for name, tally in zip(names, tallies, strict=True):
                    self.tallies[name].append((start, tally))
                start += size
        return super().survey(unused, categorical)

    def points(self, record: ReadSpec, found: Survey, kept: Indices | None) -> Points:
        columns = feature_count(record)
        check_dense(SAMPLE, columns)
        rounded = self.rounded or any(numbers.exact for numbers in found.numbers.values())
        reader = partial(_read_blocks, record, self.schema.names)
        return keep_rows(StreamedPoints(self.pieces, reader, columns, rounded), kept)
