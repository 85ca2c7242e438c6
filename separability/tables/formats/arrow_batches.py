"""Tables that are stored as Arrow batches, as in Parquet and Feather files.

A small table is loaded. A large one is streamed: one pass checks its cells, and each later pass of
the solver reads it again.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from separability.errors import InputError
from separability.evidence.reading import ReadSpec
from separability.points import Indices, Points, streamed
from separability.points.streamed import Pieces, StreamedPoints, block_rows, keep_rows
from separability.tables.cells.arrays import check_dense
from separability.tables.cells.columns import NO_ROWS, SAMPLE, BadCell, Column, Distinct, Numbers
from separability.tables.cells.labels import Coded, join_coded
from separability.tables.column_names import unique_names
from separability.tables.feature_matrix import encode, feature_count
from separability.tables.formats.arrow_columns import (
    Lists,
    arrow_column,
    code_arrow,
    index_columns,
    is_binary,
    is_nested,
    is_vector,
    native_type,
    table_source,
)
from separability.tables.formats.hugging_face import class_names, named_classes, with_class_names
from separability.tables.source import Source, Survey, interpreted

_ENTRIES_PER_CELL = 4
"""In deciding whether to stream, this many entries of a vector count as one cell.

Vectors take little memory once they are loaded, and are slow to decode again for each pass.
"""


class Group(ABC):
    """Consecutive rows of a file that can be read without the others."""

    size: int

    @abstractmethod
    def tables(self, step: int, names: Sequence[str] | None) -> Iterator[Any]:
        """The named columns, or all for None, in Arrow tables of about `step` rows."""

    def batches(self, step: int, names: Sequence[str] | None) -> Iterator[Any]:
        """The named columns in tables of exactly `step` rows. Only the last may be shorter."""
        rest = None
        for table in map(_binary_as_text, self.tables(step, names)):
            rest = pa.concat_tables([rest, table]) if rest else table
            while len(rest) >= step:
                yield rest.slice(0, step)
                rest = rest.slice(step)
        if rest:
            yield rest


def _bytes_as_text(value: bytes | None) -> str | None:
    """A binary value as its text if it is plain UTF-8, and otherwise as hexadecimal digits."""
    if value is None:
        return None
    text = value.decode("utf-8", "surrogateescape")
    is_plain = text.isprintable() and text == text.strip() and not text.lower().startswith("0x")
    return text if is_plain else f"0x{value.hex()}"


def _binary_as_text(table: Any) -> Any:
    """The table with each binary column turned into text."""
    for j, column in enumerate(table.schema):
        if is_binary(column.type):
            texts = pa.array(map(_bytes_as_text, table.column(j).to_pylist()), pa.string())
            if pa.types.is_dictionary(column.type):
                texts = texts.dictionary_encode()
            table = table.set_column(j, column.name, texts)
    return table


@dataclass
class _Groups(Pieces):
    groups: Sequence[Group]
    sizes: Sequence[int]

    def content(self, index: int) -> Group:
        return self.groups[index]


def batch_source(
    record: ReadSpec, schema: Any, groups: Sequence[Group], scheduler: str | None
) -> Source:
    """The table that these groups hold together: loaded if it is small, and otherwise streamed."""
    if any(map(is_binary, schema.types)):
        record = replace(record, version=2)
    groups = [group for group in groups if group.size]
    sizes, width = [group.size for group in groups], float(len(schema))
    if groups and any(map(is_vector, schema.types)):
        width += sum(_vector_lengths(_first_rows(groups[0])).values()) / _ENTRIES_PER_CELL
    if groups and (scheduler or sum(sizes) * width > streamed.STREAM_CELLS):
        source = _stream(record, schema, _Groups(groups, sizes), scheduler)
    else:
        has_vectors = width > len(schema)
        step = block_rows(math.ceil(width) * _ENTRIES_PER_CELL) if has_vectors else 1 << 20
        source = _load(record, schema, groups, step)
    source.index_columns = index_columns(schema)
    return with_class_names(source, schema)


def _load(record: ReadSpec, schema: Any, groups: Sequence[Group], step: int) -> Source:
    """Load a table. Vectors are copied batch by batch, which halves the memory that they need."""
    count, tables = sum(group.size for group in groups), []
    lists = {
        j: Lists(pa.chunked_array([], kind), count=count)
        for j, kind in enumerate(schema.types)
        if is_vector(kind)
    }
    for table in (table for group in groups for table in group.tables(step, None)):
        for j, column in lists.items():
            column.extend(table.column(j))
            table = table.set_column(j, schema.names[j], pa.nulls(len(table)))
        tables.append(_binary_as_text(table))
    source = table_source(pa.concat_tables(tables or [schema.empty_table()]), record)
    if source.count != count:
        raise InputError(f"it holds {source.count:,} rows but says {count:,}; save it again")
    source.columns = [lists.get(j, column) for j, column in enumerate(source.columns)]
    return source


def _stream(record: ReadSpec, schema: Any, pieces: Pieces, scheduler: str | None) -> Source:
    """A source that reads the table again for each pass, on a cluster if a scheduler is named."""
    if len(set(schema.names)) < len(schema):
        raise InputError("two columns have one name, so it cannot be streamed; rename one")
    if scheduler:
        from separability.tables.formats.cluster import OnCluster

        pieces = OnCluster(pieces, scheduler)
    notes = ["streamed on the cluster" if scheduler else "streamed"]
    header = unique_names(schema.names)
    return _StreamedSource(
        record, sum(pieces.sizes), (), header, notes=notes, pieces=pieces, schema=schema
    )


def _first_rows(group: Group) -> Any:
    return next(group.batches(SAMPLE, None))


def _vector_lengths(table: Any) -> dict[str, int]:
    """The length of the vectors in each column that has them."""
    pairs = zip(table.column_names, table.columns, strict=True)
    return {name: Lists(array).length for name, array in pairs if is_vector(array.type)}


def _code_column(name: str, group: Group) -> Coded:
    """The distinct values of one column in a group, and which of them each row has."""
    return join_coded(code_arrow(batch.column(0)) for batch in group.batches(1 << 20, [name]))


def _column(record: ReadSpec, batch: Any, name: str, length: int | None) -> Column:
    """One column of a batch. `length` is the length of its vectors, if it holds any."""
    array = batch.column(name)
    column = Lists(array, length) if is_vector(array.type) else arrow_column(array, name)
    return interpreted(column, record, vectors=bool(length))


@dataclass
class _BatchSummary:
    """What one numeric column holds in one batch. Rows count from the batch's first row."""

    missing: Indices
    rounded: bool = False
    rounding: float = 0.0
    fault: BadCell | None = None


def _summarise(
    record: ReadSpec, lengths: Mapping[str, int | None], group: Group
) -> list[tuple[int, list[_BatchSummary]]]:
    """For each batch of a group, its number of rows and a summary of each column in `lengths`."""

    def summarise(batch: Any, name: str) -> _BatchSummary:
        try:
            numbers = _column(record, batch, name, lengths[name]).numbers()
        except BadCell as fault:
            return _BatchSummary(NO_ROWS, fault=fault)
        return _BatchSummary(numbers.missing, numbers.exact is not None, numbers.rounding)

    batches = group.batches(block_rows(sum(n or 1 for n in lengths.values())), list(lengths))
    return [(len(batch), [summarise(batch, name) for name in lengths]) for batch in batches]


def _read_blocks(
    record: ReadSpec, schema: Any, group: Group, step: int, rows: Indices | None
) -> Iterator[Points]:
    """The features of a group in blocks of `step` rows; only those in `rows`, if that is given."""
    features, start, names, classes = record.features(), 0, schema.names, class_names(schema)
    for batch in group.batches(step, [names[j] for j in features]):
        kept, end = None, start + len(batch)
        if rows is not None:
            kept = rows[np.searchsorted(rows, start) : np.searchsorted(rows, end)] - start
        if kept is None or len(kept):
            columns = {j: _column(record, batch, names[j], record.vectors.get(j)) for j in features}
            for j in classes.keys() & columns.keys():
                named = named_classes(code_arrow(batch.column(names[j])), classes[j])
                columns[j] = interpreted(named, record)
            parts = {
                j: c.levels() if j in record.levels else c.numbers() for j, c in columns.items()
            }
            yield encode(parts, record, len(batch), kept)
        if rows is not None and end > rows[-1]:
            return
        start = end


class _StreamedColumn(Column):
    """A column of a streamed table.

    Only labels and text are held in memory, as one small code a row. For numbers, `numbers` says
    which rows are missing, but holds no values.
    """

    def __init__(self, stream: "_StreamedSource", position: int) -> None:
        self.stream, self.field = stream, stream.schema.field(position)
        kind, self.first = self.field.type, stream.first_rows.column(position)
        self.holds_vectors = is_vector(kind)
        self.length = (Lists(self.first).length or 1) if self.holds_vectors else None
        if pa.types.is_dictionary(kind):
            declared = arrow_column(self.first, self.field.name)
            self.categories, self.ordered = declared.categories, declared.ordered
        self.is_numeric = bool(self.length or native_type(kind) or pa.types.is_decimal(kind))

    @cached_property
    def _in_memory(self) -> Distinct:
        coded = join_coded(self.stream.each(partial(_code_column, self.field.name)))
        return Distinct(coded, text=pa.types.is_dictionary(self.field.type) or None)

    def sample(self) -> Sequence[Any]:
        return arrow_column(self.first, self.field.name).sample()

    def coded(self) -> Coded:
        return Lists(self.first).coded() if self.length else self._in_memory.coded()

    def is_text(self) -> bool:
        return not self.is_numeric and self._in_memory.is_text()

    def numbers(self) -> Numbers:
        if not self.is_numeric:
            return self._in_memory.numbers()
        summaries = self.stream.summaries[self.field.name]
        for start, summary in summaries:
            if summary.fault:
                raise BadCell(start + summary.fault.row, summary.fault.reason)
        self.stream.rounded |= any(summary.rounded for _, summary in summaries)
        missing = np.concatenate([start + summary.missing for start, summary in summaries])
        no_values = np.zeros((0, self.length) if self.length else 0)
        return Numbers(no_values, missing, rounding=summaries[0][1].rounding)


@dataclass(eq=False, kw_only=True)
class _StreamedSource(Source):
    """A table that stays in its files, and is read again for each pass."""

    pieces: Pieces
    schema: Any
    rounded: bool = False

    def __post_init__(self) -> None:
        (self.first_rows,) = self.pieces.run([(0, _first_rows)])
        self.columns = [
            arrow_column(self.first_rows.column(j), field.name)
            if is_nested(field.type) and not is_vector(field.type)
            else _StreamedColumn(self, j)
            for j, field in enumerate(self.schema)
        ]
        self.summaries: dict[str, list[tuple[int, _BatchSummary]]] = {}

    def each(self, task: Any) -> Iterator[Any]:
        """Make one pass, and yield the result of the task for each group."""
        return self.pieces.run([(i, task) for i in range(len(self.pieces.sizes))])

    def survey(self, unused: Collection[int], categorical: Collection[int]) -> Survey:
        """Check all the numeric columns in one pass, and then survey them as any source does."""
        lengths = {
            column.field.name: column.length
            for j, column in enumerate(self.columns)
            if isinstance(column, _StreamedColumn) and column.is_numeric
            if j not in unused and j not in categorical
        }
        # The dictionary is changed in place. A copy of this source shares its columns, which read
        # the summaries of the original.
        self.summaries.update({name: [] for name in lengths})
        if lengths:
            start, summarise = 0, partial(_summarise, self.record, lengths)
            for size, summaries in chain.from_iterable(self.each(summarise)):
                for name, summary in zip(lengths, summaries, strict=True):
                    self.summaries[name].append((start, summary))
                start += size
        return super().survey(unused, categorical)

    def points(self, record: ReadSpec, found: Survey, kept: Indices | None) -> Points:
        columns = feature_count(record)
        check_dense(SAMPLE, columns)
        rounded = self.rounded or any(numbers.exact for numbers in found.numbers.values())
        reader = partial(_read_blocks, record, self.schema)
        return keep_rows(StreamedPoints(self.pieces, reader, columns, rounded), kept)
