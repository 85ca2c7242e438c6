"""The cells of each row of a file, as its record says to read them.

Each reader yields one item for every row of data. It may yield None for a row that is not wanted.
Only Excel, Parquet and NumPy files need more than the standard library.
"""

import csv
import io
import os
import re
import zipfile
from collections.abc import Callable, Container, Iterator
from decimal import Decimal
from functools import partial
from itertools import chain, islice, repeat
from typing import IO, Any

from separability.checker.readers.memory import BLOCK_CELLS, Entries, Grid, block_rows
from separability.checker.readers.opening import unpacked
from separability.errors import InputError
from separability.evidence.reading import ReadSpec
from separability.support.files import parquet_files

Rows = Iterator[Entries | None]
Wanted = Container[int]
LABEL = -1
"""The key under which a LIBSVM row holds its label."""


def file_rows(content: str | bytes, record: ReadSpec, wanted: Wanted) -> Rows:
    """The rows of a path, or of these bytes."""
    if isinstance(content, str) and os.path.isdir(content):
        yield from _parquet(parquet_files(content), wanted)
        return
    with unpacked(content) as file:
        if record.format == "parquet":
            yield from _parquet([file], wanted)
        elif record.format == "excel":
            yield from _excel(file, record)
        elif record.format == "npy":
            yield from _npy(file, wanted)
        elif record.format == "npz":
            with zipfile.ZipFile(file).open(f"{record.sheet}.npy") as member:
                yield from _npy(member, wanted)
        else:
            text = io.TextIOWrapper(file, record.encoding, newline="")
            lines = chain([text.readline().removeprefix("\ufeff")], text)
            yield from _TEXT[record.format](islice(lines, record.skip, None), record, wanted)


def _delimited(lines: Iterator[str], record: ReadSpec, wanted: Wanted) -> Rows:
    separator, row = record.separator, 0
    for line in lines:
        cells: list[str] | None
        if (
            row not in wanted
            and line[:1] in _DIGITS
            and separator not in _DIGITS
            and '"' not in line
        ):
            cells = None
        elif separator == " ":
            words = re.findall(r'"((?:[^"]|"")*)"(?![^ \t\r\n])|([^ \t\r\n]+)', line)
            cells = [word or quoted.replace('""', '"') for quoted, word in words]
        elif '"' in line:
            cells = next(
                csv.reader(chain([line], lines), delimiter=separator, skipinitialspace=True)
            )
        else:
            cells = line.rstrip("\r\n").split(separator)
        if cells is not None:
            if not any(map(str.strip, cells)):
                continue
            if len(cells) == 1 and cells[0].startswith(("#", "```", "\x1a")):
                continue
            if separator == " " and line.startswith("# "):
                continue
        yield cells
        row += 1


_DIGITS = frozenset("0123456789+-")


def _libsvm(lines: Iterator[str], record: ReadSpec, wanted: Wanted) -> Rows:
    filled = filter(None, (line.partition("#")[0].strip() for line in lines))
    for row, line in enumerate(filled):
        if row not in wanted:
            yield None
            continue
        label, *pairs = line.split()
        entries = [pair.split(":") for pair in pairs if not pair.startswith("qid:")]
        cells = {int(index) - record.first_index: value for index, value in entries}
        if len(cells) < len(entries) or not all(0 <= j < record.width for j in cells):
            raise ValueError(f"row {row} has an index twice or out of range")
        yield cells | {LABEL: label}


_ARFF_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*" """.strip()


def _arff_values(text: str) -> list[str]:
    """Split at the commas outside quotes, up to a comment."""
    values = [""]
    for token in re.findall(rf"(?<![^\s,{{])(?:{_ARFF_QUOTED})|[^,%\s{{]+|.", text):
        if token == "%":
            break
        if token == ",":
            values.append("")
        else:
            values[-1] += token
    return [value.strip() for value in values]


def _unquoted(value: str) -> str:
    return re.sub(r"\\(.)", r"\1", value[1:-1]) if re.fullmatch(_ARFF_QUOTED, value) else value


def _arff(lines: Iterator[str], record: ReadSpec, wanted: Wanted) -> Rows:
    zeros = []
    for line in map(str.strip, lines):
        if line.lower().startswith("@data"):
            break
        if match := re.match(rf"(?i)@attribute\s+(?:{_ARFF_QUOTED}|[^\s{{]+)\s*(\{{.*\}})?", line):
            zeros.append(_unquoted(_arff_values(match[1][1:-1])[0]) if match[1] else "0")
    for line in map(str.strip, lines):
        if line.startswith("{"):
            cells = list(zeros)
            for pair in filter(None, _arff_values(line[1 : line.rindex("}")])):
                index, value = pair.split(None, 1)
                cells[int(index)] = _unquoted(value)
            yield cells
        elif line and not line.startswith("%"):
            yield [_unquoted(value) for value in _arff_values(line)]


_TEXT: dict[str, Callable[[Iterator[str], ReadSpec, Wanted], Rows]] = {
    "delimited": _delimited,
    "libsvm": _libsvm,
    "arff": _arff,
}


def _excel(file: IO[bytes], record: ReadSpec) -> Rows:
    try:
        import openpyxl
    except ImportError:
        raise InputError("checking a workbook needs openpyxl; install it") from None

    sheet = openpyxl.load_workbook(file, read_only=True, data_only=True)[record.sheet]
    sheet.reset_dimensions()
    for row in islice(sheet.iter_rows(values_only=True), record.skip, None):
        cells = [
            Decimal(repr(float(cell)))
            if type(cell) in (int, float)
            else str("" if cell is None else cell)
            for cell in row
        ]
        if any(str(cell).strip() for cell in cells):
            yield cells + [""] * (record.width - len(cells))


def _block(first: int, count: int, wanted: Wanted, load: Callable[[], Any]) -> Rows:
    """The rows of one block, which is converted only as far as it is wanted."""
    if not isinstance(wanted, frozenset):
        yield from block_rows(load())
    elif wanted.isdisjoint(range(first, first + count)):
        yield from repeat(None, count)
    else:
        block = load()
        block = getattr(block, "iloc", block)
        for i in range(count):
            yield block_rows(block[i : i + 1])[0] if first + i in wanted else None


def grid_rows(grid: Grid, wanted: Wanted) -> Rows:
    """The rows of data in memory."""
    for start, stop in grid.spans():
        yield from _block(start, stop - start, wanted, partial(grid.block, start, stop))


def _parquet(files: list[Any], wanted: Wanted) -> Rows:
    from pyarrow import parquet

    first = 0
    for file in files:
        table = parquet.ParquetFile(file, buffer_size=1 << 16, pre_buffer=False)
        for group in range(table.num_row_groups):
            step = BLOCK_CELLS // max(table.metadata.num_columns, 1) + 1
            for batch in table.iter_batches(step, [group], use_threads=False):
                yield from _block(first, len(batch), wanted, batch.slice)
                first += len(batch)


def _npy(file: IO[bytes], wanted: Wanted) -> Rows:
    import numpy
    from numpy.lib import format as npy

    first_version = npy.read_magic(file) == (1, 0)
    header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
    shape, by_column, dtype = header(file)
    if dtype.hasobject or len(shape) not in (1, 2):
        raise ValueError("the array is not a table of plain values")
    (count, width), origin = (*shape, 1)[:2], file.tell()
    if by_column and isinstance(file, zipfile.ZipExtFile):  # which seeks by reading from its start
        file, origin = io.BytesIO(file.read()), 0

    def read(offset: int, length: int) -> Any:
        file.seek(origin + offset * dtype.itemsize)
        return numpy.frombuffer(file.read(length * dtype.itemsize), dtype, length)

    def load(start: int, rows: int) -> Any:
        if by_column:
            return numpy.column_stack([read(j * count + start, rows) for j in range(width)])
        return read(start * width, rows * width).reshape(rows, width)

    step = BLOCK_CELLS // max(width, 1) + 1
    for start in range(0, count, step):
        rows = min(step, count - start)
        yield from _block(start, rows, wanted, partial(load, start, rows))
