"""The quick way to read a large delimited file: pyarrow parses it, and rounds correctly.

The result must equal that of reading row by row. So this way gives up on a file that it might read
differently, and passes every doubtful cell to the ordinary rules.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from separability.errors import InputError, Option
from separability.points import Floats, Indices
from separability.tables.cells.arrays import are_exact_doubles, check_dense
from separability.tables.cells.columns import BadCell, Cells, Column, Distinct, Numbers
from separability.tables.cells.labels import Coded, join_coded
from separability.tables.cells.numbers import plain_number
from separability.tables.column_names import MAX_GUESSED_CLASSES, find_columns
from separability.tables.formats.arrow_columns import code_arrow, to_numpy
from separability.tables.formats.csv.bulk_rows import TEXT, Irregular, RawRows
from separability.tables.options import ReadOptions
from separability.tables.source import Source

_MAX_PARSES = 6
_PLAIN_CHARACTERS = re.compile("[-+.0-9eE]*")
_INNER_COMMA = re.compile(",(?<=[0-9],)[0-9]")


class _PieceSummary(NamedTuple):
    """What one piece of the file holds in a numeric column."""

    nulls: Indices
    not_finite: Indices
    is_exact: bool
    """Whether all the numbers are integers that doubles hold exactly."""
    has_zero: bool


@dataclass(eq=False)
class _NumberColumn(Column):
    """A column that Arrow has read as numbers."""

    raw: RawRows
    position: int
    length: int
    """The number of cells in a row."""
    values: Floats
    parts: Sequence[_PieceSummary]
    first: Column
    """The first rows of the column, as the ordinary rules read them."""

    def sample(self) -> Sequence[Any]:
        return self.first.sample()

    def coded(self) -> Coded:
        types = [TEXT if j == self.position else None for j in range(self.length)]
        return join_coded(self.raw.parse(types, lambda _, table: code_arrow(table.column(0))))

    def nulls(self) -> Indices:
        return np.concatenate([part.nulls for part in self.parts])

    def numbers(self) -> Numbers:
        missing = self.nulls()
        if all(part.is_exact for part in self.parts):
            return Numbers(self.values, missing)
        doubtful = np.concatenate([part.not_finite for part in self.parts])
        if any(part.has_zero for part in self.parts):  # 1e-999999999 is parsed as 0
            doubtful = np.union1d(doubtful, self.raw.long_exponents)
        if len(doubtful):
            cells = Cells(self._cells(doubtful), self.raw.record.decimal)
            try:
                missing = np.union1d(missing, doubtful[cells.numbers().missing])
            except BadCell as fault:
                raise BadCell(int(doubtful[fault.row]), fault.reason, fault.is_word) from None
        return Numbers(self.values, missing, self._exact, self.first.numbers().rounding)

    def _cells(self, rows: Indices) -> list[str]:
        return [cells[self.position] for cells in self.raw.rows(rows)]

    def _exact(self, rows: Indices) -> Sequence[str | None]:
        cells, decimal = self._cells(rows), self.raw.record.decimal
        # Arrow has read these cells as numbers. If they have no other characters, they are plain.
        if decimal == "." and _PLAIN_CHARACTERS.fullmatch("".join(cells)):
            return cells
        return [plain_number(cell, decimal) for cell in cells]


def _likely_types(sample: Source, options: ReadOptions) -> list[Any]:
    """The Arrow type to try for each column, judged from the first rows.

    A column that may be the label is kept as text, so that `1` and `1.00000000000000001` stay
    different classes.
    """
    edges = (0, sample.record.width - 1)
    text = find_columns(sample, options.categorical, Option("categorical"))
    if options.labels is None and options.label is not None:
        text |= find_columns(sample, [options.label], Option("label"))
    elif options.labels is None:
        text |= {j for j in edges if len(set(sample.column(j).sample())) <= MAX_GUESSED_CLASSES}
    types = []
    for j, column in enumerate(sample.columns):
        try:
            numbers = None if j in text or column.is_text() else column.numbers()
        except BadCell:
            numbers = None
        has_symbols = re.search("[%$€£¥₹()]", "".join(column.sample()))
        if numbers is None or len(numbers.missing) == sample.count or has_symbols:
            types.append(TEXT)
        else:
            types.append(pa.float64() if numbers.exact else pa.int64())
    return types


def _store(matrix: Floats, start: int, table: Any) -> list[Coded | _PieceSummary]:
    """Write a piece's numbers into their rows of the matrix, and describe each column."""
    targets, found = iter(matrix[start : start + len(table)].T), list[Coded | _PieceSummary]()
    for array in table.columns:
        if array.type == TEXT:
            found.append(code_arrow(array))
            continue
        values, nulls = to_numpy(array)
        next(targets)[:] = values
        if values.dtype.kind == "i":
            is_exact = are_exact_doubles(values)
            found.append(_PieceSummary(nulls + start, nulls[:0], is_exact, has_zero=False))
        else:
            not_finite = np.flatnonzero(~np.isfinite(values))
            found.append(_PieceSummary(nulls + start, not_finite + start, False, not values.all()))
    return found


def _widened(types: list[Any]) -> list[Any]:
    """The types, with doubles in place of integers."""
    return [pa.float64() if kind == pa.int64() else kind for kind in types]


def _parse(raw: RawRows, sample: Source, types: list[Any]) -> list[Column]:
    """Parse the file. While some cell does not fit its column's type, widen the type and retry."""
    if raw.has(b"0x") or raw.has(b"0X"):  # Arrow takes 0x10 for an integer
        types = _widened(types)
    for _ in range(_MAX_PARSES):
        matrix = np.empty((len(raw.starts), len(types) - types.count(TEXT)))
        try:
            pieces = raw.parse(types, partial(_store, matrix))
        except pa.ArrowException as error:
            culprit = re.match(r"In CSV column #(\d+)", str(error))
            if not culprit:
                break
            j = int(culprit[1])
            if types[j] == TEXT:
                break
            if types[j] == pa.int64():
                types = _widened(types)
            else:
                types = [*types[:j], TEXT, *types[j + 1 :]]
            continue
        values = iter(matrix.T)
        return [
            Distinct(join_coded(parts), raw.record.decimal)
            if types[j] == TEXT
            else _NumberColumn(raw, j, len(types), next(values), parts, sample.column(j))
            for j, parts in enumerate(zip(*pieces, strict=True))
        ]
    raise Irregular


def _has_blank_row(columns: Sequence[Column], count: int) -> bool:
    """Whether some row has only blank cells. The ordinary rules would skip such a row."""
    blank = np.ones(count, bool)
    for column in columns:
        if isinstance(column, _NumberColumn):
            is_null = np.zeros(count, bool)
            is_null[column.nulls()] = True
            blank &= is_null
        else:
            values, codes = column.coded()
            blank &= np.array([not value.strip() for value in values])[codes]
        if not blank.any():
            return False
    return True


def _is_doubtful(cell: str, spaced: bool, decimal_unknown: bool) -> bool:
    """Whether this text cell shows that the ordinary rules might read the file differently.

    They might split its line elsewhere, or find in it that the decimal mark is a comma.
    """
    if decimal_unknown and "," in cell and _INNER_COMMA.search(cell):
        return True
    if spaced:
        return not cell
    return "\n" in cell or "\r" in cell or (cell[:1] == " " and cell.lstrip(" ")[:1] == '"')


def _read(data: bytes, sample: Source, options: ReadOptions) -> Source:
    """Read the whole file, or raise `Irregular`."""
    record, spaced = sample.record, sample.record.separator == " "
    raw = RawRows(data, record)
    count = len(raw.starts)
    check_dense(count, record.width)
    if not record.separator.isascii() or (spaced and any(map(raw.has, (b"\t", b'"', b"#")))):
        raise Irregular
    try:
        first, *_ = raw.rows(np.array([0, count - 1]))
    except (InputError, UnicodeError):  # such as a quote that goes on past its line
        raise Irregular from None
    types = _likely_types(sample, options)
    columns = _parse(raw, sample, types + [TEXT] * (len(first) - record.width))

    # The sample may not have shown which mark is the decimal one.
    decimal_unknown = not (options.decimal or record.decimal == "," or pa.float64() in types)
    text = (value for column in columns if isinstance(column, Distinct) for value in column.values)
    if any(_is_doubtful(value, spaced, decimal_unknown) for value in text):
        raise Irregular
    beyond_header = (value for column in columns[record.width :] for value in column.coded()[0])
    if any(map(str.strip, beyond_header)) or _has_blank_row(columns, count):
        raise Irregular
    return replace(sample, count=count, columns=columns[: record.width], line_of=raw.lines.take)


def read_in_bulk(data: bytes, sample: Source, options: ReadOptions) -> Source | None:
    """Read a whole file that is laid out like `sample`, its first rows. None if it is irregular."""
    try:
        return _read(data, sample, options)
    except Irregular:
        return None
