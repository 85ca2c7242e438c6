"""The rows of a large delimited file as bytes, and pyarrow's parse of them, a piece at a time."""

import codecs
import os
import re
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from itertools import pairwise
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
PIECE_BYTES = 1 << 22
_NULLS = ["NA", "N/A", "#N/A", "NaN", "nan", "NULL", "null", "?"]
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)")
_MOST_THREADS = 8
_CHUNK = 1 << 20
_WINDOW = limits.DIGITS // 2


class Irregular(Exception):
    """Arrow might read this file otherwise than `splitting` does."""


def _in_threads(work: Callable[[Any], T], items: Iterable[Any]) -> list[T]:
    # `core_count` is more exact, but importing joblib costs more than a few spare threads do.
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
        return list(pool.map(work, items))


class Body:
    """One row on each line that is not empty, from the first row of data on."""

    def __init__(self, data: bytes, record: ReadSpec) -> None:
        self.data, self.record = data, record
        self.origin = 0
        for _, line in zip(range(record.skip), _LINE.finditer(data), strict=False):
            self.origin = line.end()
        ends = np.append(self._positions("\n"), len(data))
        starts = np.append(self.origin, ends[:-1] + 1)
        lengths = ends - starts
        if self.has(b"\r"):
            returns = (lengths > 0) & (np.frombuffer(data, np.uint8)[ends - 1] == ord("\r"))
            if len(self._positions("\r")) > returns.sum():
                raise Irregular
            lengths -= returns
        filled = np.flatnonzero(lengths)
        self.starts, self.ends = starts[filled], ends[filled]
        self.lines = filled + record.skip + 1
        self._last: tuple[Indices, list[Sequence[str]]] = (filled[:0], [])
        if lengths.max() > limits.DIGITS and self._has_long_field():
            raise Irregular

    def has(self, text: bytes) -> bool:
        """Whether the rows contain these bytes. Looking for the last one alone is far quicker."""
        find = self.data.find
        return find(text[-1:], self.origin) >= 0 and find(text, self.origin) >= 0

    def _positions(self, character: str, mask: int = 0) -> Indices:
        raw = np.frombuffer(self.data, np.uint8)

        def search(start: int) -> Indices:
            chunk = raw[start : start + _CHUNK]
            return np.flatnonzero((chunk | mask if mask else chunk) == ord(character)) + start

        return np.concatenate(_in_threads(search, range(self.origin, len(raw), _CHUNK)))

    def _has_long_field(self) -> bool:
        """A field beyond the limit on digits covers a whole window."""
        separator, find = self.record.separator.encode(), self.data.find
        starts = range(self.origin, len(self.data) - _WINDOW, _WINDOW)
        return any(find(separator, start, start + _WINDOW) < 0 for start in starts)

    @cached_property
    def long_exponents(self) -> Indices:
        """The rows in which an `e` may be followed by five digits, with or without a sign."""
        if not (self.has(b"e") or self.has(b"E")):
            return self.starts[:0]
        raw, places = np.frombuffer(self.data, np.uint8), self._positions("e", mask=32)
        for offset in (4, 5, 3, 2):
            places = places[raw.take(places + offset, mode="clip") - np.uint8(ord("0")) < 10]
        return np.unique(np.searchsorted(self.ends, places))

    def rows(self, rows: Indices) -> list[Sequence[str]]:
        """The cells of some rows. Every column asks for the same rows, so the last are kept."""
        known, split = self._last
        if not np.array_equal(known, rows):
            spans = zip(self.starts[rows].tolist(), self.ends[rows].tolist(), strict=True)
            lines = [self.data[start:end].decode() for start, end in spans]
            split = [cells for _, cells in split_rows(lines, self.record.separator)]
            self._last = rows.copy(), split
        return split

    def parse(self, types: Sequence[Any], take: Callable[[int, Any], T]) -> list[T]:
        """`take(first row, table)` for each piece. A column whose type is None is passed over."""
        names = [str(j) for j in range(len(types))]
        wanted = {name: kind for name, kind in zip(names, types, strict=True) if kind is not None}
        read = partial(
            csv.read_csv,
            parse_options=csv.ParseOptions(delimiter=self.record.separator),
            convert_options=csv.ConvertOptions(
                column_types=wanted,
                include_columns=list(wanted),
                null_values=_NULLS + [""] * (self.record.separator != " "),
                decimal_point=self.record.decimal,
            ),
        )

        def parse_piece(rows: tuple[int, int]) -> T:
            # With the last line end, so that a quote that goes on past it shows in its cell.
            start, end = (
                int(self.starts[rows[0]]),
                min(int(self.ends[rows[1] - 1]) + 1, len(self.data)),
            )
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
