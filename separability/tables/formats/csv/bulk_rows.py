"""The rows of a large delimited file, found in its bytes and parsed by pyarrow piece by piece."""

import codecs
import os
import re
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from itertools import islice, pairwise
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
from pyarrow import csv

from separability.evidence.reading import ReadSpec
from separability.points import Indices
from separability.support import limits
from separability.tables.formats.csv.dialect import split_rows

T = TypeVar("T")

TEXT = pa.dictionary(pa.int32(), pa.string())
"""The Arrow type of a column that is kept as text."""
PIECE_BYTES = 1 << 22
_NULLS = ["NA", "N/A", "#N/A", "NaN", "nan", "NULL", "null", "?"]
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)")
_MAX_THREADS = 8
_SEARCH_BYTES = 1 << 20
_WINDOW_BYTES = limits.DIGITS // 2


class Irregular(Exception):
    """Pyarrow might read this file differently from `dialect.split_rows`, so must not be used."""


def _in_threads(work: Callable[[Any], T], items: Iterable[Any]) -> list[T]:
    # `core_count` is more exact, but importing joblib costs more than a few spare threads do.
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_THREADS)) as pool:
        return list(pool.map(work, items))


class RawRows:
    """Where each row of data starts and ends in the bytes of a file.

    Every line that is not empty, from the first row of data on, is taken to be one row.
    """

    def __init__(self, data: bytes, record: ReadSpec) -> None:
        self.data, self.record = data, record
        self.origin = 0
        for line in islice(_LINE.finditer(data), record.skip):
            self.origin = line.end()
        ends = np.append(self._positions("\n"), len(data))
        starts = np.append(self.origin, ends[:-1] + 1)
        lengths = ends - starts
        if self.has(b"\r"):
            returns = (lengths > 0) & (np.frombuffer(data, np.uint8)[ends - 1] == ord("\r"))
            if len(self._positions("\r")) > returns.sum():
                raise Irregular  # a carriage return ends a line by itself
            lengths -= returns
        filled = np.flatnonzero(lengths)
        self.starts, self.ends = starts[filled], ends[filled]
        self.lines = filled + record.skip + 1
        self._last: tuple[Indices, list[Sequence[str]]] = (filled[:0], [])
        if lengths.max() > limits.DIGITS and self._has_long_field():
            raise Irregular

    def has(self, text: bytes) -> bool:
        """Whether the rows have these bytes. The quicker search for one byte comes first."""
        find = self.data.find
        return find(text[-1:], self.origin) >= 0 and find(text, self.origin) >= 0

    def _positions(self, character: str, mask: int = 0) -> Indices:
        """The offsets of the bytes that equal a character once the bits of `mask` are set."""
        raw = np.frombuffer(self.data, np.uint8)

        def search(start: int) -> Indices:
            chunk = raw[start : start + _SEARCH_BYTES]
            return np.flatnonzero((chunk | mask if mask else chunk) == ord(character)) + start

        return np.concatenate(_in_threads(search, range(self.origin, len(raw), _SEARCH_BYTES)))

    def _has_long_field(self) -> bool:
        """Whether a field may be longer than the limit on digits.

        Such a field would cover a whole window of half that length, leaving it without a separator.
        """
        separator, find = self.record.separator.encode(), self.data.find
        starts = range(self.origin, len(self.data) - _WINDOW_BYTES, _WINDOW_BYTES)
        return any(find(separator, start, start + _WINDOW_BYTES) < 0 for start in starts)

    @cached_property
    def long_exponents(self) -> Indices:
        """The rows in which an `e` may be followed by five digits, with or without a sign."""
        if not (self.has(b"e") or self.has(b"E")):
            return self.starts[:0]
        raw = np.frombuffer(self.data, np.uint8)
        places = self._positions("e", mask=32)  # that bit turns E into e
        # With or without a sign, these four bytes are digits. The farther ones rule out the most.
        for offset in (4, 5, 3, 2):
            places = places[raw.take(places + offset, mode="clip") - np.uint8(ord("0")) < 10]
        return np.unique(np.searchsorted(self.ends, places))

    def rows(self, rows: Indices) -> list[Sequence[str]]:
        """The cells of some rows. The last answer is kept, since each column asks for the same."""
        known, split = self._last
        if not np.array_equal(known, rows):
            spans = zip(self.starts[rows].tolist(), self.ends[rows].tolist(), strict=True)
            lines = [self.data[start:end].decode() for start, end in spans]
            split = [cells for _, cells in split_rows(lines, self.record.separator)]
            self._last = rows.copy(), split
        return split

    def parse(self, types: Sequence[Any], take: Callable[[int, Any], T]) -> list[T]:
        """Parse the file in pieces, and return `take(first_row, table)` for each piece.

        `types` has an Arrow type for each column, or None for a column that is not wanted.
        """
        names = [str(j) for j in range(len(types))]
        wanted = {name: kind for name, kind in zip(names, types, strict=True) if kind is not None}
        read = partial(
            csv.read_csv,
            parse_options=csv.ParseOptions(delimiter=self.record.separator),
            convert_options=csv.ConvertOptions(
                column_types=wanted,
                include_columns=list(wanted),
                null_values=_NULLS if self.record.separator == " " else [*_NULLS, ""],
                decimal_point=self.record.decimal,
            ),
        )

        def parse_piece(rows: tuple[int, int]) -> T:
            # The last line end is included, so that a quote that is open there shows in its cell.
            start = int(self.starts[rows[0]])
            end = min(int(self.ends[rows[1] - 1]) + 1, len(self.data))
            options = csv.ReadOptions(
                column_names=names, use_threads=False, block_size=end - start + 1
            )
            table = read(
                pa.BufferReader(pa.py_buffer(self.data).slice(start, end - start)), options
            )
            if len(table) != rows[1] - rows[0] or self.data[start : start + 3] == codecs.BOM_UTF8:
                raise Irregular
            return take(rows[0], table)

        cuts = np.searchsorted(self.starts, np.arange(0, len(self.data), PIECE_BYTES)).tolist()
        return _in_threads(parse_piece, pairwise(sorted({*cuts, len(self.starts)})))
