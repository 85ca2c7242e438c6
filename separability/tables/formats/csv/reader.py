"""CSV, TSV and their kin."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from separability.errors import InputError
from separability.evidence.reading import ReadSpec
from separability.support.text import quoted
from separability.tables.cells.arrays import check_dense
from separability.tables.cells.columns import SAMPLE, Cells
from separability.tables.column_names import plain_name, transposed_as
from separability.tables.formats.content import text_lines
from separability.tables.formats.csv.dialect import (
    SEPARATORS,
    find_decimal,
    find_separator,
    named_separator,
    split_rows,
    top_lines,
)
from separability.tables.formats.csv.header import Line
from separability.tables.formats.csv.layout import Layout, find_layout, fit
from separability.tables.options import ReadOptions
from separability.tables.source import Source

BULK_BYTES = 2 << 20
"""Larger files repay the time that pyarrow takes to import."""
_WIDEST_BULK = 5000
"""Arrow spends more on each column of each piece than wider rows can repay."""
_SAMPLE_CELLS = 200_000


class _Opened(NamedTuple):
    record: ReadSpec
    layout: Layout
    lines: list[Line]
    """The first rows of data."""
    rest: Iterator[Line]
    notes: list[str]


def _open(data: bytes, options: ReadOptions, spaces: bool) -> _Opened:
    skip = options.skip or 0
    top = top_lines(islice(text_lines(data), min(skip, len(data)), None))
    declared = re.fullmatch(r'"?sep=([^"\r\n])"?[,;\t]*\s*', top[0]) if top else None
    if options.separator is not None:
        separator = named_separator(options.separator)
    else:
        separator = declared[1] if declared else find_separator(top, spaces)
    rows = split_rows(text_lines(data), separator, skip + bool(declared))
    lines = list(islice(rows, 70))
    widest = max((len(cells) for _, cells in lines), default=1)
    lines += islice(rows, min(SAMPLE, _SAMPLE_CELLS // widest))
    layout = find_layout(lines, options)
    notes = [f"separated by {SEPARATORS.get(separator, repr(separator))}"]
    record = ReadSpec("delimited", layout.width, separator=separator)
    return _Opened(record, layout, lines[layout.first :], rows, notes)


def _in_bulk(data: bytes, opened: _Opened, options: ReadOptions) -> Source | None:
    if not opened.lines or opened.layout.width > _WIDEST_BULK:
        return None
    from separability.tables.formats.csv.bulk import read_in_bulk

    sample = grid_source(opened.record, opened.lines, opened.layout, options, opened.notes)
    return read_in_bulk(data, sample, options)


def read_delimited(data: bytes, options: ReadOptions, of_labels: bool) -> Source:
    """Read delimited text that is in UTF-8.

    Spaces never separate the cells of a file of labels, since a label may be several words.
    """
    record, layout, lines, rest, notes = opened = _open(data, options, spaces=not of_labels)
    if len(data) >= BULK_BYTES and (source := _in_bulk(data, opened, options)):
        return source
    if record.separator == "," and b'"' not in data:  # so no number has a comma
        options = replace(options, decimal=options.decimal or ".")
    return grid_source(record, [*lines, *rest], layout, options, notes)


def grid_source(
    record: ReadSpec, lines: Sequence[Line], layout: Layout, options: ReadOptions, notes: list[str]
) -> Source:
    """The rows of data of a text file or a sheet, as columns."""
    check_dense(len(lines), layout.width)
    rows = [line[1] if len(line[1]) == layout.width else fit(line, layout) for line in lines]
    warnings = list(layout.warnings)
    if row := layout.label_row:
        cause = transposed_as(record, row.below_header, row_names=True)
        warnings.append(f"line {row.line} ({quoted(row.name)}) may hold the labels: {cause}")
        has_classes = 2 * len({cells[-1] for cells in rows}) <= len(rows)
        if plain_name(str(options.label or ("" if has_classes else row.name))) == plain_name(
            row.name
        ):
            raise InputError(warnings[-1])
    decimal = options.decimal or find_decimal(lines, record.separator, warnings)
    numbers = np.array([number for number, _ in lines], np.intp)
    return Source(
        replace(record, decimal=decimal, skip=lines[0][0] - 1 if lines else 0),
        len(rows),
        [Cells(cells, decimal) for cells in zip(*rows, strict=True)],
        layout.header,
        numbers.take,
        [*notes, *["decimal commas"] * (decimal == ","), *layout.notes],
        warnings,
    )
