"""Workbooks. A number is the shortest decimal that gives the stored double: what was typed."""

import io
import warnings
from collections.abc import Iterator
from decimal import Decimal
from itertools import islice
from typing import Any

from separability.errors import InputError
from separability.evidence.reading import ReadSpec
from separability.support.text import quoted, quoted_list
from separability.tables.columns import SAMPLE
from separability.tables.csv.reader import grid_source
from separability.tables.encoding import check_dense
from separability.tables.layout import Line, filled_length, find_layout
from separability.tables.numbers import kind
from separability.tables.opening import members, optional, reading_as
from separability.tables.options import ReadOptions
from separability.tables.source import Source

_MOST_ROWS = 1 << 20
"""No spreadsheet program writes more."""


def _cell(value: Any) -> str | Decimal:
    if type(value) in (int, float):
        return Decimal(repr(float(value)).removesuffix(".0"))
    return "" if value is None else str(value)


def _lines(sheet: Any, skip: int = 0) -> Iterator[Line]:
    sheet.reset_dimensions()  # some programs state them wrongly
    cells_read = 0
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        check_dense(1, cells_read := cells_read + len(values))
        if number > _MOST_ROWS:
            raise InputError(f"the sheet has more than {_MOST_ROWS:,} rows; save it as CSV")
        cells = list(map(_cell, values))
        if number > skip and (length := filled_length(cells)):
            yield number, cells[:length]


def _likeness(sheet: Any) -> int:
    """2 for a table with numbers, 1 for a table of words, 0 for notes."""
    rows = [cells for _, cells in islice(_lines(sheet), 50) if sum(c != "" for c in cells) > 1]
    with_numbers = sum(any(kind(cell) == "number" for cell in cells) for cells in rows)
    return 2 if with_numbers > 1 else int(len(rows) > 1)


def _choose_sheet(book: Any, wanted: str | None) -> Any:
    sheets = book.worksheets
    if wanted is None:
        shown = [sheet for sheet in sheets if sheet.sheet_state == "visible"] or sheets
        scores = list(map(_likeness, shown))
        sheets = [sheet for sheet, score in zip(shown, scores, strict=True) if score == max(scores)]
        if len(sheets) == 1 or not max(scores):
            return sheets[0]
        problem = "several sheets hold tables"
    else:
        titles = [sheet.title.casefold() for sheet in sheets]
        for names in (titles, [str(k + 1) for k in range(len(sheets))]):
            if wanted.casefold() in names:
                return sheets[names.index(wanted.casefold())]
        problem = f"no sheet is named {quoted(wanted)}"
    raise InputError(
        f"{problem}; name one of {quoted_list([s.title for s in sheets])} with --sheet"
    )


def read_excel(data: str | bytes, options: ReadOptions) -> Source:
    """Read one sheet. A formula counts as the value that was saved with it."""
    assert isinstance(data, bytes)
    members(data)
    openpyxl = optional("openpyxl", "excel")
    with reading_as("an Excel workbook"), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # they are about styles
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        sheet = _choose_sheet(book, options.sheet)
        lines = list(_lines(sheet, options.skip or 0))
    width = max((len(cells) for _, cells in lines), default=0)
    check_dense(len(lines), width)
    lines = [(number, [*cells, *[""] * (width - len(cells))]) for number, cells in lines]
    layout = find_layout(lines[:SAMPLE], options)
    record = ReadSpec("excel", layout.width, sheet=sheet.title)
    return grid_source(
        record, lines[layout.first :], layout, options, [f"sheet {quoted(sheet.title)}"]
    )
