"""The rows of binary tables whose columns have types: Arrow, Parquet and Stata."""

import json
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from typing import IO, Any

from separability.checker.readers.blocks import Rows, Wanted, block
from separability.checker.readers.cells import is_absent, without_codes
from separability.checker.readers.memory import BLOCK_CELLS
from separability.evidence.reading import ClassName, ReadSpec, Verbatim, class_names_of
from separability.support.files import parquet_files, partition_values, table_files


def _ipc_reader(file: IO[bytes]) -> Any:
    from pyarrow import ipc

    is_stream = file.read(6) != b"ARROW1"
    file.seek(0)
    return ipc.open_stream(file) if is_stream else ipc.open_file(file)


def arrow_names(file: IO[bytes], record: ReadSpec) -> list[str]:
    return list(_ipc_reader(file).schema.names)


def arrow_rows(file: IO[bytes], record: ReadSpec, wanted: Wanted) -> Rows:
    """The rows of an Arrow IPC file or stream, such as a Feather file."""
    return _batch_rows(_ipc_batches(file), record, wanted)


def _ipc_batches(file: IO[bytes]) -> Iterator[tuple[Any, Sequence[Any]]]:
    batches = _ipc_reader(file)
    if hasattr(batches, "get_batch"):
        batches = map(batches.get_batch, range(batches.num_record_batches))
    return ((batch, ()) for batch in batches)


def _shard_batches(folder: str) -> Iterator[tuple[Any, Sequence[Any]]]:
    """The batches of a folder that Hugging Face saved: of the same files that its digest covers."""
    for shard in table_files(folder):
        with open(shard, "rb") as file:
            yield from _ipc_batches(file)


@lru_cache(64)
def _class_names(metadata: bytes, column: str) -> list[ClassName]:
    """The names that Hugging Face's metadata gives to the numbers in a `ClassLabel` column."""
    return class_names_of(json.loads(metadata)["info"]["features"][column]["names"])


def named_classes(rows: Rows, schema: Any, record: ReadSpec) -> Rows:
    """The rows of an Arrow table, with names for the numbers in its `ClassLabel` columns."""
    classes = {
        j: _class_names(schema.metadata[b"huggingface"], schema.names[j]) for j in record.verbatim
    }
    for row in rows:
        if row is not None and classes:
            row = list(row)
            for j, names in classes.items():
                row[j] = None if row[j] is None or row[j] < 0 else names[row[j]]
        yield row


def _rows_per_block(record: ReadSpec) -> int:
    return BLOCK_CELLS // max(record.width + sum(record.vectors.values()), 1) + 1


def _batch_rows(
    batches: Iterable[tuple[Any, Sequence[Any]]], record: ReadSpec, wanted: Wanted
) -> Rows:
    """The rows of Arrow batches. Each batch comes with cells to append to every one of its rows."""
    first, step = 0, _rows_per_block(record)
    for batch, constants in batches:
        batch.validate(full=True)
        binary = [j for j, kind in enumerate(batch.schema.types) if "binary" in str(kind)]
        binary = binary if record.version > 1 else []
        for start in range(0, len(batch), step):
            size = min(step, len(batch) - start)
            rows = block(first, size, wanted, partial(batch.slice, start, size))
            for row in named_classes(rows, batch.schema, record):
                if row is not None and (binary or constants):
                    row = [*row, *constants]
                    for j in binary:
                        row[j] = _from_bytes(row[j])
                yield row
            first += size


def _from_bytes(cell: Any) -> Any:
    """A binary cell as its text if it is plain UTF-8, and otherwise as hexadecimal digits."""
    if not isinstance(cell, bytes):
        return cell
    text = cell.decode("utf-8", "surrogateescape")
    plain = text.isprintable() and text == text.strip() and text[:2] not in ("0x", "0X")
    return text if plain else "0x" + cell.hex()


def parquet_names(file: IO[bytes] | str, record: ReadSpec) -> list[str]:
    from pyarrow import parquet

    return list(parquet.ParquetFile(file).schema_arrow.names)


def folder_names(folder: str, record: ReadSpec) -> list[str]:
    """The column names of a folder, with those that its subfolders give."""
    first = table_files(folder)[0]
    if record.format == "arrow":
        with open(first, "rb") as file:
            return arrow_names(file, record)
    stored = parquet_names(first, record)
    added = [name for name in partition_values(folder, first) if name not in stored]
    return (stored + added)[: record.width]


def parquet_rows(file: IO[bytes], record: ReadSpec, wanted: Wanted) -> Rows:
    return _batch_rows(_parquet_batches({file: {}}, record), record, wanted)


def folder_rows(folder: str, record: ReadSpec, wanted: Wanted) -> Rows:
    """The rows of a folder of Parquet files, or of one that Hugging Face saved.

    From version 2 of the record on, subfolders named `name=value` give further columns.
    """
    if record.format == "arrow":
        return _batch_rows(_shard_batches(folder), record, wanted)
    files = {
        file: partition_values(folder, file) if record.version > 1 else {}
        for file in parquet_files(folder)
    }
    if len({tuple(values) for values in files.values()}) > 1:
        raise ValueError("its files are not all partitioned by the same names")
    return _batch_rows(_parquet_batches(files, record), record, wanted)


def _parquet_batches(
    files: Mapping[Any, Mapping[str, str | None]], record: ReadSpec
) -> Iterator[tuple[Any, list[str | None]]]:
    """The batches of each file, each with the values that the file's subfolders give."""
    from pyarrow import parquet

    for file, values in files.items():
        table = parquet.ParquetFile(file, buffer_size=1 << 16, pre_buffer=False)
        constants = [
            value for name, value in values.items() if name not in table.schema_arrow.names
        ]
        for group in range(table.num_row_groups):
            for batch in table.iter_batches(_rows_per_block(record), [group], use_threads=False):
                yield batch, constants


def stata_names(file: IO[bytes], record: ReadSpec) -> list[str]:
    from pandas.io.stata import StataReader

    with StataReader(file) as reader, warnings.catch_warnings(action="ignore"):
        return list(reader.variable_labels())


def stata_rows(file: IO[bytes], record: ReadSpec, wanted: Wanted) -> Rows:
    """The rows of a Stata file. In the record's `verbatim` columns, codes become their labels."""
    from pandas.io.stata import StataReader

    reader: Any = StataReader(file, convert_dates=False, convert_categoricals=False)
    with reader, warnings.catch_warnings(action="ignore"):  # pandas warns about encodings
        columns = [series.tolist() for _, series in reader.read().items()]
        label_sets, names = reader.value_labels(), reader._lbllist
    for j in record.verbatim:
        labels = {int(code): text for code, text in label_sets[names[j]].items()}
        texts = list(labels.values())
        if len(set(texts)) < len(texts) or not all(texts):
            labels = {code: f"{code} {text}".strip() for code, text in labels.items()}
        codes = map(without_codes(record.na_values, "."), columns[j])
        columns[j] = [None if is_absent(code) else Verbatim(labels[code]) for code in codes]
    return zip(*columns, strict=True)
