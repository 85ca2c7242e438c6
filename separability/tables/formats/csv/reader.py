"""Reading CSV, TSV and other delimited text as a `Source`."""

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
from separability.tables.column_names import plain_name, transpose_advice_for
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
from separability.tables.formats.csv.layout import Layout, find_layout, fitted_cells
from separability.tables.options import ReadOptions
from separability.tables.source import Source

BULK_BYTES = 2 << 20
"""A file of this size is parsed by pyarrow, which then saves more time than its import takes."""
_MAX_BULK_COLUMNS = 5000
"""Wider files are slower in pyarrow, which has a fixed cost for each column of each piece."""
_SAMPLE_CELLS = 200_000


class _Start(NamedTuple):
    """What the first rows of a file show, and the rows that are still to be read."""

    record: ReadSpec
    layout: Layout
    lines: list[Line]
    """The first rows of data."""
    rest: Iterator[Line]
    notes: list[str]
    of_labels: bool


def _read_start(data: bytes, options: ReadOptions, of_labels: bool) -> _Start:
    """Find the separator and the layout. `of_labels` says that the file holds only labels."""
    skip = options.skip or 0
    top = top_lines(islice(text_lines(data), min(skip, len(data)), None))
    # Excel reads a first line such as "sep=;" as a statement of the separator.
    declared = re.fullmatch(r'"?sep=([^"\r\n])"?[,;\t]*\s*', top[0]) if top else None
    if options.separator is not None:
        separator = named_separator(options.separator)
    else:
        separator = declared[1] if declared else find_separator(top, not of_labels)
    rows = split_rows(text_lines(data), separator, skip + 1 if declared else skip)
    lines = list(islice(rows, 70))
    widest = max((len(cells) for _, cells in lines), default=1)
    lines += islice(rows, min(SAMPLE, _SAMPLE_CELLS // widest))
    layout = find_layout(lines, options, of_labels)
    notes = [f"separated by {SEPARATORS.get(separator, repr(separator))}"]
    record = ReadSpec("delimited", layout.width, separator=separator)
    return _Start(record, layout, lines[layout.first :], rows, notes, of_labels)


def _try_bulk(data: bytes, start: _Start, options: ReadOptions) -> Source | None:
    """The whole file as pyarrow parses it, or None if it must be read row by row."""
    if not start.lines or start.layout.width > _MAX_BULK_COLUMNS:
        return None
    from separability.tables.formats.csv.bulk import read_in_bulk

    sample = grid_source(
        start.record, start.lines, start.layout, options, start.notes, start.of_labels
    )
    return read_in_bulk(data, sample, options)


def read_delimited(data: bytes, options: ReadOptions, of_labels: bool) -> Source:
    """Read delimited text that is in UTF-8.

    Spaces never separate the cells of a file of labels, since a label may be several words.
    """
    start = _read_start(data, options, of_labels)
    if len(data) >= BULK_BYTES and (source := _try_bulk(data, start, options)):
        return source
    if start.record.separator == "," and b'"' not in data:  # so no number has a comma
        options = replace(options, decimal=options.decimal or ".")
    return grid_source(
        start.record, [*start.lines, *start.rest], start.layout, options, start.notes, of_labels
    )


def grid_source(
    record: ReadSpec,
    lines: Sequence[Line],
    layout: Layout,
    options: ReadOptions,
    notes: list[str],
    of_labels: bool = False,
) -> Source:
    """The rows of data of a text file or a sheet, as a `Source`."""
    check_dense(len(lines), layout.width)
    rows = [
        line[1] if len(line[1]) == layout.width else fitted_cells(line, layout) for line in lines
    ]
    warnings = list(layout.warnings)
    if row := layout.label_row:
        cause = transpose_advice_for(record, row.below_header, row_names=True)
        warnings.append(f"line {row.line} ({quoted(row.name)}) may hold the labels: {cause}")
        has_classes = 2 * len({cells[-1] for cells in rows}) <= len(rows)
        # The table is refused if the row is what was asked for, or if no column could be the label.
        is_asked_for = plain_name(str(options.label or "")) == plain_name(row.name)
        if is_asked_for or not (options.label or has_classes):
            raise InputError(warnings[-1])
    decimal = options.decimal or find_decimal(lines, record.separator, warnings, of_labels)
    if decimal == ",":
        notes = [*notes, "decimal commas"]
    numbers = np.array([number for number, _ in lines], np.intp)
    return Source(
        replace(record, decimal=decimal, skip=lines[0][0] - 1 if lines else 0),
        len(rows),
        [Cells(cells, decimal) for cells in zip(*rows, strict=True)],
        layout.header,
        numbers.take,
        [*notes, *layout.notes],
        warnings,
    )
