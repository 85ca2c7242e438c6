"""Large delimited files, parsed by pyarrow, which rounds correctly.

This is only ever a short cut. It gives up on a file that it might read otherwise than
`splitting` does, and hands every cell that it has doubts about to the ordinary rules.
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
from separability.tables.cells.arrays import EXACT_INTEGERS, check_dense
from separability.tables.cells.columns import BadCell, Cells, Column, Distinct, Numbers
from separability.tables.cells.labels import Coded, join_coded
from separability.tables.cells.numbers import plain_number
from separability.tables.column_names import MAX_GUESSED_CLASSES, find_columns
from separability.tables.formats.arrow_columns import code_arrow, to_numpy
from separability.tables.formats.csv.bulk_rows import TEXT, Body, Irregular
from separability.tables.options import ReadOptions
from separability.tables.source import Source

_ATTEMPTS = 6
_INNER_COMMA = re.compile(",(?<=[0-9],)[0-9]")


class _Part(NamedTuple):
    """What one piece of the file holds in a numeric column."""

    nulls: Indices
    not_finite: Indices
    is_exact: bool
    has_zero: bool


@dataclass(eq=False)
class _Parsed(Column):
    """A column that Arrow has read as numbers."""

    body: Body
    position: int
    length: int
    values: Floats
    parts: Sequence[_Part]
    first: Column

    def sample(self) -> Sequence[Any]:
        return self.first.sample()

    def coded(self) -> Coded:
        types = [TEXT if j == self.position else None for j in range(self.length)]
        return join_coded(self.body.parse(types, lambda _, table: code_arrow(table.column(0))))

    def nulls(self) -> Indices:
        return np.concatenate([part.nulls for part in self.parts])

    def numbers(self) -> Numbers:
        missing = self.nulls()
        if all(part.is_exact for part in self.parts):
            return Numbers(self.values, missing)
        doubtful = np.concatenate([part.not_finite for part in self.parts])
        if any(part.has_zero for part in self.parts):  # as 1e-999999999 has become
            doubtful = np.union1d(doubtful, self.body.long_exponents)
        if len(doubtful):
            cells = Cells(self._cells(doubtful), self.body.record.decimal)
            try:
                missing = np.union1d(missing, doubtful[cells.numbers().missing])
            except BadCell as fault:
                raise BadCell(int(doubtful[fault.row]), fault.reason, fault.is_word) from None
        return Numbers(self.values, missing, self._exact, self.first.numbers().rounding)

    def _cells(self, rows: Indices) -> list[str]:
        return [cells[self.position] for cells in self.body.rows(rows)]

    def _exact(self, rows: Indices) -> list[str | None]:
        return [plain_number(cell, self.body.record.decimal) for cell in self._cells(rows)]


def _likely_types(sample: Source, options: ReadOptions) -> list[Any]:
    """Whatever may be the label is kept as text, where `1` and `1.00000000000000001` differ."""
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
        dressed = re.search("[%$€£¥₹()]", "".join(column.sample()))
        if numbers is None or len(numbers.missing) == sample.count or dressed:
            types.append(TEXT)
        else:
            types.append(pa.float64() if numbers.exact else pa.int64())
    return types


def _store(matrix: Floats, start: int, table: Any) -> list[Coded | _Part]:
    """Write a piece's numbers into their rows of the matrix, and describe each column."""
    targets, found = iter(matrix[start : start + len(table)].T), list[Coded | _Part]()
    for array in table.columns:
        if array.type == TEXT:
            found.append(code_arrow(array))
            continue
        values, nulls = to_numpy(array)
        next(targets)[:] = values
        if values.dtype.kind == "i":
            is_exact = max(-int(values.min()), int(values.max())) <= EXACT_INTEGERS
            found.append(_Part(nulls + start, nulls[:0], is_exact, has_zero=False))
        else:
            not_finite = np.flatnonzero(~np.isfinite(values))
            found.append(_Part(nulls + start, not_finite + start, False, not values.all()))
    return found


def _widened(types: list[Any]) -> list[Any]:
    return [pa.float64() if kind == pa.int64() else kind for kind in types]


def _parse(body: Body, sample: Source, types: list[Any]) -> list[Column]:
    """Parse, and widen the types while some cell does not fit."""
    if body.has(b"0x") or body.has(b"0X"):  # Arrow takes 0x10 for an integer
        types = _widened(types)
    for _ in range(_ATTEMPTS):
        matrix = np.empty((len(body.starts), len(types) - types.count(TEXT)))
        try:
            pieces = body.parse(types, partial(_store, matrix))
        except pa.ArrowException as error:
            culprit = re.match(r"In CSV column #(\d+)", str(error))
            if not culprit or types[j := int(culprit[1])] == TEXT:
                break
            types = (
                _widened(types) if types[j] == pa.int64() else [*types[:j], TEXT, *types[j + 1 :]]
            )
            continue
        values = iter(matrix.T)
        return [
            Distinct(join_coded(parts), body.record.decimal)
            if types[j] == TEXT
            else _Parsed(body, j, len(types), next(values), parts, sample.column(j))
            for j, parts in enumerate(zip(*pieces, strict=True))
        ]
    raise Irregular


def _has_blank_row(columns: Sequence[Column], count: int) -> bool:
    blank = np.ones(count, bool)
    for column in columns:
        if isinstance(column, _Parsed):
            nulls = column.nulls()
            blank, before = np.zeros(count, bool), blank
            blank[nulls] = before[nulls]
        else:
            values, codes = column.coded()
            blank &= np.array([not value.strip() for value in values])[codes]
        if not blank.any():
            return False
    return True


def _is_unsure(cell: str, spaced: bool, any_mark: bool) -> bool:
    """Whether the ordinary rules might split a line, or read a number, otherwise for this cell."""
    if any_mark and "," in cell and _INNER_COMMA.search(cell):
        return True
    if spaced:
        return not cell
    return "\n" in cell or "\r" in cell or (cell[:1] == " " and cell.lstrip(" ")[:1] == '"')


def _read(data: bytes, sample: Source, options: ReadOptions) -> Source:
    record, spaced = sample.record, sample.record.separator == " "
    body = Body(data, record)
    check_dense(count := len(body.starts), record.width)
    if not record.separator.isascii() or (spaced and any(map(body.has, (b"\t", b'"', b"#")))):
        raise Irregular
    try:
        first, *_ = body.rows(np.array([0, count - 1]))
    except (InputError, UnicodeError):  # such as a quote that goes on past its line
        raise Irregular from None
    types = _likely_types(sample, options)
    columns = _parse(body, sample, types + [TEXT] * (len(first) - record.width))

    # The sample may not have shown which mark is the decimal one.
    any_mark = not (options.decimal or record.decimal == "," or pa.float64() in types)
    text = (value for column in columns if isinstance(column, Distinct) for value in column.values)
    surplus = (value for column in columns[record.width :] for value in column.coded()[0])
    if any(_is_unsure(value, spaced, any_mark) for value in text) or any(map(str.strip, surplus)):
        raise Irregular
    if _has_blank_row(columns, count):
        raise Irregular
    return replace(sample, count=count, columns=columns[: record.width], line_of=body.lines.take)


def read_in_bulk(data: bytes, sample: Source, options: ReadOptions) -> Source | None:
    """The whole file, laid out like the sample of its first rows; or None."""
    try:
        return _read(data, sample, options)
    except Irregular:
        return None
