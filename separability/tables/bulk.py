"""Large delimited files, parsed by pyarrow, which rounds correctly.

This is only ever a short cut. It gives up on a file that it might read otherwise than
`splitting` does, and hands every cell that it has doubts about to the ordinary rules.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv

from separability import limits
from separability.errors import InputError
from separability.points import Indices
from separability.tables.arrow import code_arrow, to_numpy
from separability.tables.choosing import MOST_CLASSES, find_columns
from separability.tables.columns import BadCell, Cells, Column, Distinct, Native, Numbers
from separability.tables.encoding import check_dense
from separability.tables.labels import Coded
from separability.tables.numbers import plain_number
from separability.tables.opening import text_lines
from separability.tables.options import ReadOptions
from separability.tables.source import Source
from separability.tables.splitting import split_rows

_TEXT = pa.dictionary(pa.int32(), pa.string())
_NULLS = ["NA", "N/A", "#N/A", "NaN", "nan", "NULL", "null", "?"]
_CHUNK = 1 << 19
_WINDOW = limits.DIGITS // 2
_ATTEMPTS = 6


class _Body:
    """The rows of data as bytes, one on each line that is not empty."""

    def __init__(self, data: bytes, sample: Source) -> None:
        self.data, self.record = data, sample.record
        above = islice(text_lines(data), self.record.skip)
        self.origin = sum(len(line.encode()) for line in above)
        raw = np.frombuffer(data, np.uint8)
        ends = np.append(self._positions("\n"), len(data))
        starts = np.append(self.origin, ends[:-1] + 1)
        returns = (ends > starts) & (raw[ends - 1] == ord("\r"))
        filled = np.flatnonzero(ends - returns > starts)
        self.starts, self.ends = starts[filled], ends[filled]
        self.lines = filled + self.record.skip + 1
        self.lone_returns = b"\r" in data and len(self._positions("\r")) > returns.sum()
        self._last: tuple[Indices, list[Sequence[str]]] = (filled[:0], [])

    def _positions(self, character: str, mask: int = 0) -> Indices:
        raw, found = np.frombuffer(self.data, np.uint8), []
        for start in range(self.origin, len(raw), _CHUNK):
            chunk = raw[start : start + _CHUNK]
            found.append(
                np.flatnonzero((chunk | mask if mask else chunk) == ord(character)) + start
            )
        return np.concatenate(found)

    def cells(self, rows: Indices, position: int) -> list[str]:
        """One column's cells in some rows. The rows are split once for all columns."""
        known, split = self._last
        if not np.array_equal(known, rows):
            spans = zip(self.starts[rows].tolist(), self.ends[rows].tolist(), strict=True)
            lines = [self.data[start:end].decode() for start, end in spans]
            split = [cells for _, cells in split_rows(lines, self.record.separator)]
            self._last = rows.copy(), split
        return [cells[position] for cells in split]

    def has_long_field(self) -> bool:
        """A field beyond the limit on digits covers a whole window."""
        if (self.ends - self.starts).max() <= limits.DIGITS:
            return False
        separator, find = self.record.separator.encode(), self.data.find
        starts = range(self.origin, len(self.data) - _WINDOW, _WINDOW)
        return any(find(separator, start, start + _WINDOW) < 0 for start in starts)

    @cached_property
    def long_exponents(self) -> Indices:
        """The rows in which an `e` is followed by five digits, or by a sign and five digits."""
        if self.data.find(b"e", self.origin) < 0 and self.data.find(b"E", self.origin) < 0:
            return self.starts[:0]
        raw, places = np.frombuffer(self.data, np.uint8), self._positions("e", mask=32)
        for offset in (4, 5, 3, 2):
            places = places[raw.take(places + offset, mode="clip") - np.uint8(ord("0")) < 10]
        return np.unique(np.searchsorted(self.ends, places))

    def parse(self, types: Sequence[Any], only: int | None = None) -> Any:
        """An Arrow table whose columns are named by their positions."""
        separator = self.record.separator
        (_, first), *_ = split_rows([self.data[self.starts[0] : self.ends[0]].decode()], separator)
        names = [str(j) for j in range(len(first))]
        longest = int((self.ends - self.starts).max())
        return csv.read_csv(
            pa.BufferReader(pa.py_buffer(self.data).slice(self.origin)),
            csv.ReadOptions(column_names=names, block_size=max(1 << 22, 256 * longest)),
            csv.ParseOptions(delimiter=separator),
            csv.ConvertOptions(
                column_types=dict.fromkeys(names, _TEXT) | dict(zip(names, types, strict=False)),
                null_values=_NULLS + [""] * (separator != " "),
                decimal_point=self.record.decimal,
                include_columns=None if only is None else [str(only)],
                check_utf8=False,
            ),
        )


class _Parsed(Column):
    """A column that Arrow has read as numbers."""

    def __init__(self, body: _Body, position: int, array: Any, sample: Column) -> None:
        self.body, self.position, self.first = body, position, sample
        self.values, self.nulls = to_numpy(array)

    def sample(self) -> Sequence[Any]:
        return self.first.sample()

    def coded(self) -> Coded:
        return code_arrow(self.body.parse([], self.position).column(0))

    def numbers(self) -> Numbers:
        values = self.values
        if values.dtype.kind == "i":
            return replace(Native(values).numbers(), missing=self.nulls)
        doubtful = np.flatnonzero(~np.isfinite(values))
        if not values.all():  # 1e-999999999 has become 0
            doubtful = np.union1d(doubtful, self.body.long_exponents)
        missing = self.nulls
        if len(doubtful):
            cells = Cells(self.body.cells(doubtful, self.position), self.body.record.decimal)
            try:
                missing = np.union1d(missing, doubtful[cells.numbers().missing])
            except BadCell as fault:
                raise BadCell(int(doubtful[fault.row]), fault.reason, fault.is_word) from None
        return Numbers(values, missing, self.exact, self.first.numbers().rounding)

    def exact(self, rows: Indices) -> list[str | None]:
        decimal = self.body.record.decimal
        return [plain_number(cell, decimal) for cell in self.body.cells(rows, self.position)]


def _likely_types(sample: Source, options: ReadOptions) -> list[Any]:
    """Whatever may be the label is kept as text, where `1` and `1.00000000000000001` differ."""
    width = sample.record.width
    text = find_columns(sample, options.categorical, "--categorical")
    if options.label is not None and options.labels is None:
        text |= find_columns(sample, [options.label], "--label")
    else:
        text |= {j for j in (0, width - 1) if len(set(sample.column(j).sample())) <= MOST_CLASSES}
    types = []
    for j, column in enumerate(sample.columns):
        try:
            numbers = None if j in text or column.is_text() else column.numbers()
        except BadCell:
            numbers = None
        if numbers is None or len(numbers.missing) == sample.count or _is_dressed(column):
            types.append(_TEXT)
        else:
            types.append(pa.float64() if numbers.exact else pa.int64())
    return types


def _is_dressed(column: Column) -> bool:
    return bool(re.search("[%$€£¥₹()]", "".join(column.sample())))


def _parse(body: _Body, types: list[Any]) -> Any:
    """Parse, and widen the types while some cell does not fit; None if that does not help."""
    data = body.data
    # Arrow takes 0x10 for an integer.
    if any(data.find(x, body.origin) >= 0 and b"0" + x in data for x in (b"x", b"X")):
        types = [pa.float64() if kind == pa.int64() else kind for kind in types]
    for _ in range(_ATTEMPTS):
        try:
            return body.parse(types)
        except pa.ArrowException as error:
            if not (culprit := re.match(r"In CSV column #(\d+)", str(error))):
                return None
            if types[int(culprit[1])] == pa.int64():
                types = [pa.float64() if kind == pa.int64() else kind for kind in types]
            else:
                types[int(culprit[1])] = _TEXT
    return None


def _is_ordinary(text: Distinct, separator: str) -> bool:
    """Whether Arrow has split these cells as `splitting` would."""
    odd = r'^$|[\t"]' if separator == " " else r'^ +"|\n'
    return not any(map(re.compile(odd).search, text.values))


def _has_blank_row(columns: Sequence[Column], count: int) -> bool:
    blank = np.ones(count, bool)
    for column in columns:
        if isinstance(column, _Parsed):
            blank &= np.bincount(column.nulls, minlength=count) > 0
        else:
            values, codes = column.coded()
            blank &= np.array([not value.strip() for value in values])[codes]
        if not blank.any():
            return False
    return True


def read_in_bulk(data: bytes, sample: Source, options: ReadOptions) -> Source | None:
    """The whole file, laid out like the sample of its first rows; or None."""
    record = sample.record
    if not record.separator.isascii():
        return None
    body = _Body(data, sample)
    check_dense(count := len(body.starts), record.width)
    if body.lone_returns or body.has_long_field():
        return None
    if record.separator == " " and any(mark in data for mark in (b"\t", b"\n#")):
        return None
    types = _likely_types(sample, options)
    try:
        table = _parse(body, list(types))
    except InputError:  # the first row goes on past its line
        return None
    if table is None or table.num_rows != count:
        return None
    columns = [
        Distinct(code_arrow(array), record.decimal)
        if array.type == _TEXT
        else _Parsed(body, j, array, sample.column(j))
        for j, array in enumerate(table.columns)
    ]
    text = [column for column in columns if isinstance(column, Distinct)]
    if not all(_is_ordinary(column, record.separator) for column in text):
        return None
    # The sample may not have shown which mark is the decimal one.
    mark_is_known = options.decimal or record.decimal == "," or pa.float64() in types
    values = (value for column in text for value in column.values)
    if not mark_is_known and any(re.search("[0-9],[0-9]", value) for value in values):
        return None
    surplus = [value for column in columns[record.width :] for value in column.coded()[0]]
    if any(map(str.strip, surplus)) or _has_blank_row(columns, count):
        return None
    return replace(sample, count=count, columns=columns[: record.width], line_of=body.lines.take)
