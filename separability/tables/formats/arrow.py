"""Arrow's IPC files and streams: Feather, and what Hugging Face's datasets save."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from pyarrow import ipc

from separability.evidence.reading import ReadSpec
from separability.tables.formats.arrow_batches import Group, batch_source
from separability.tables.formats.content import Content, read_start, reading_as
from separability.tables.options import ReadOptions
from separability.tables.source import Source


@contextmanager
def _reader(data: Content, fields: list[int] | None = None) -> Iterator[Any]:
    options = ipc.IpcReadOptions(use_threads=False, included_fields=fields)
    kind = ipc.open_file if read_start(data).startswith(b"ARROW1") else ipc.open_stream
    with reading_as("Arrow"), (pa.OSFile if isinstance(data, str) else pa.BufferReader)(data) as f:
        yield kind(f, options=options)


@dataclass
class _Batches(Group):
    data: Content
    index: int | None
    """One batch of a file; None for a whole stream, which can be read only from its start."""
    size: int
    names: list[str]

    def tables(self, step: int, names: Sequence[str] | None) -> Iterator[Any]:
        fields = None if names is None else sorted(map(self.names.index, names))
        with _reader(self.data, fields) as reader:
            for batch in reader if self.index is None else [reader.get_batch(self.index)]:
                batch.validate(full=True)  # its buffers are used as they lie in the file
                yield pa.Table.from_batches([batch])


def read(data: Content, options: ReadOptions, of_labels: bool) -> Source:
    with _reader(data) as reader:
        schema = reader.schema
    flat = [j for j, kind in enumerate(schema.types) if not pa.types.is_nested(kind)]
    with _reader(data, flat[:1]) as reader:
        sizes: dict[int | None, int]
        if hasattr(reader, "get_batch"):
            sizes = {i: len(reader.get_batch(i)) for i in range(reader.num_record_batches)}
        else:
            sizes = {None: sum(map(len, reader))}
    groups = [_Batches(data, index, size, schema.names) for index, size in sizes.items()]
    source = batch_source(ReadSpec("arrow", len(schema)), schema, groups, None)
    source.notes.insert(0, "Arrow")
    return source
