"""Arrow's IPC files and streams, which Feather files are too."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import IO, Any

from separability.checker.readers.blocks import Rows, Wanted, block
from separability.checker.readers.memory import BLOCK_CELLS
from separability.evidence.reading import ReadSpec


def _reader(file: IO[bytes]) -> Any:
    from pyarrow import ipc

    is_stream = file.read(6) != b"ARROW1"
    file.seek(0)
    return ipc.open_stream(file) if is_stream else ipc.open_file(file)


def names(file: IO[bytes], record: ReadSpec) -> list[str]:
    return list(_reader(file).schema.names)


def rows(file: IO[bytes], record: ReadSpec, wanted: Wanted) -> Rows:
    batches = _reader(file)
    if hasattr(batches, "get_batch"):
        batches = map(batches.get_batch, range(batches.num_record_batches))
    return batch_rows(((batch, ()) for batch in batches), record, wanted)


def rows_a_block(record: ReadSpec) -> int:
    return BLOCK_CELLS // max(record.width + sum(record.vectors.values()), 1) + 1


def batch_rows(
    batches: Iterable[tuple[Any, Sequence[Any]]], record: ReadSpec, wanted: Wanted
) -> Rows:
    """The rows of Arrow batches, each of which comes with more cells for all its rows."""
    first, step = 0, rows_a_block(record)
    for batch, more in batches:
        batch.validate(full=True)
        binary = [j for j, kind in enumerate(batch.schema.types) if "binary" in str(kind)]
        binary = binary if record.version > 1 else []
        for start in range(0, len(batch), step):
            size = min(step, len(batch) - start)
            for row in block(first, size, wanted, partial(batch.slice, start, size)):
                if row is not None and (binary or more):
                    row = [*row, *more]
                    for j in binary:
                        row[j] = _from_bytes(row[j])
                yield row
            first += size


def _from_bytes(cell: Any) -> Any:
    """Bytes that are plain text count as that text, and any others as their hexadecimal digits."""
    if not isinstance(cell, bytes):
        return cell
    text = cell.decode("utf-8", "surrogateescape")
    plain = text.isprintable() and text == text.strip() and text[:2] not in ("0x", "0X")
    return text if plain else "0x" + cell.hex()
