"""Excel and OpenDocument workbooks, read by calamine.

A number is taken as the shortest decimal that gives the stored double, which is what was typed.
"""

import datetime
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from functools import cache
from itertools import islice
from typing import Any

from separability.errors import InputError, Option
from separability.evidence.reading import ReadSpec
from separability.support.text import column_phrase, quoted, quoted_list
from separability.tables.cells.arrays import check_dense
from separability.tables.cells.columns import SAMPLE
from separability.tables.cells.numbers import kind
from separability.tables.formats.content import Content, open_content, optional, reading_as
from separability.tables.formats.csv.header import Line, filled_length
from separability.tables.formats.csv.layout import find_layout
from separability.tables.formats.csv.reader import grid_source
from separability.tables.formats.workbook_xml import Markup, cell_name, sheet_markup
from separability.tables.options import ReadOptions
from separability.tables.source import Source, Unusable

_RECALCULATE = "open the workbook in a spreadsheet program and save it"


def _cell(value: Any) -> str | Decimal:
    if type(value) in (int, float):
        return Decimal(repr(float(value)).removesuffix(".0"))
    return f"{value} 00:00:00" if type(value) is datetime.date else str(value)


def _lines(grid: list[list[Any]], skip: int = 0) -> Iterator[Line]:
    """The rows that are not blank, each with its number in the sheet."""
    for number, values in enumerate(grid[skip:], skip + 1):
        if length := filled_length(values):
            yield number, [*map(_cell, values[:length])]


def _table_score(grid: list[list[Any]]) -> int:
    """How much a sheet looks like data: 2 for a table with numbers, 1 for words, 0 for notes."""
    rows = [cells for _, cells in islice(_lines(grid), 50) if sum(c != "" for c in cells) > 1]
    with_numbers = sum(any(kind(cell) == "number" for cell in cells) for cells in rows)
    if with_numbers > 1:
        return 2
    return 1 if len(rows) > 1 else 0


class _Workbook:
    """An open workbook, each of whose sheets is loaded at most once."""

    def __init__(self, data: Content) -> None:
        calamine = optional("python_calamine", "excel")
        self.markup = cache(lambda name: sheet_markup(data, name))
        try:
            with open_content(data) as file:
                self.book = calamine.CalamineWorkbook.from_filelike(file)
        except calamine.PasswordError:
            raise InputError("it has a password; save it without one") from None
        sheets = [s for s in self.book.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
        self.names = [sheet.name for sheet in sheets]
        self.shown = [s.name for s in sheets if s.visible == calamine.SheetVisibleEnum.Visible]
        self.sheet = cache(self._sheet)

    def _sheet(self, name: str) -> tuple[list[list[Any]], Any]:
        """The values of a sheet, from cell A1 on, and its merged ranges."""
        markup = self.markup(name)  # refuses a sheet whose grid would not fit in memory
        sheet = self.book.get_sheet_by_name(name)
        check_dense(*(end + 1 for end in sheet.end or (0, 0)))
        return sheet.to_python(skip_empty_area=False), sheet.merged_cell_ranges or markup.merged

    def choose(self, wanted: str | None) -> str:
        """The sheet that the user named or numbered, or else the one that looks most like data."""
        names = self.names
        if wanted is None:
            scores = {name: _table_score(self.sheet(name)[0]) for name in self.shown or names}
            best = max(scores.values())
            names = [name for name, score in scores.items() if score == best]
            if len(names) == 1 or not best:
                return str(names[0])
            problem = "several sheets hold tables"
        else:
            folded_names = [name.casefold() for name in names]
            numbers = [str(k + 1) for k in range(len(names))]
            for keys in (folded_names, numbers):
                if wanted.casefold() in keys:
                    return str(names[keys.index(wanted.casefold())])
            problem = f"no sheet is named {quoted(wanted)}"
        raise InputError(f"{problem}; name one of {quoted_list(names)} with {Option('sheet')}")


def _fill_merged(lines: list[Line], merged: Any, width: int) -> list[str]:
    """Give every blank cell of a merged range the range's value.

    The result names the first cell of each range that was filled.
    """
    rows: dict[int, Any] = {number - 1: cells for number, cells in lines}
    filled = []
    for (top, left), (bottom, right) in sorted(merged):
        if top in rows and left < width and rows[top][left] != "":
            for cells in filter(None, map(rows.get, range(top, min(bottom + 1, lines[-1][0])))):
                if cells[left] not in ("", rows[top][left]):
                    break  # pandas writes ranges that are too long in .ods files
                for j in range(left, min(right + 1, width)):
                    if cells[j] == "":
                        cells[j] = rows[top][left]
            filled.append(cell_name(top, left))
    return filled


def _mark_unknown(source: Source, markup: Markup) -> None:
    """Refuse or warn about cells that look empty but are not, such as formulas without values."""
    first = source.record.skip
    unsaved: dict[int, str] = {}
    for row, j in markup.unsaved:
        if row >= first:
            unsaved.setdefault(j, f"formulas without saved values (from {cell_name(row, j)})")
    columns = source.columns = list(source.columns)
    for j, what in unsaved.items():
        if j >= len(columns):
            raise InputError(f"it holds {what}; {_RECALCULATE}")
        columns[j] = Unusable(
            f"{column_phrase(source.header, j)} holds {what}; {_RECALCULATE}, or pass "
            f"{Option('drop', [source.reference(j)])}"
        )
    if errors := [cell_name(row, j) for row, j in markup.errors if row >= first]:
        source.warnings.append(f"cells with errors are read as missing ({quoted_list(errors)})")
    blank = [j for j, column in enumerate(columns) if "" in column.sample()]
    if markup.hidden_in_blanks and blank:
        source.warnings.append(
            f"the blanks in {column_phrase(source.header, *blank)} may be "
            f"{markup.hidden_in_blanks}, which are read as missing in this format; if so, open the "
            "workbook and save it as .xlsx"
        )


def read(data: Content, options: ReadOptions, of_labels: bool) -> Source:
    """Read one sheet. A formula counts as the value that was saved with it."""
    with reading_as("a workbook", "save it as .xlsx or CSV"):
        book = _Workbook(data)
        name = book.choose(options.sheet)
        (grid, merged), markup = book.sheet(name), book.markup(name)
    lines = list(_lines(grid, options.skip or 0))
    if markup.unsaved and len(lines) < 2:
        raise InputError(f"it holds formulas without saved values; {_RECALCULATE}")
    width = max((len(cells) for _, cells in lines), default=0)
    lines = [(number, [*cells, *[""] * (width - len(cells))]) for number, cells in lines]
    layout = find_layout(lines[:SAMPLE], options)
    lines, notes = lines[layout.first :], [f"sheet {quoted(name)}"]
    if filled := _fill_merged(lines, merged, layout.width):
        notes.append(f"merged cells filled with their value (from {quoted_list(filled)})")
    source = grid_source(ReadSpec("excel", layout.width, sheet=name), lines, layout, options, notes)
    _mark_unknown(source, markup)
    # The checker reads version 1 of the record with openpyxl, which agrees with calamine only
    # about plain numbers and words.
    types = {type(value) for row in grid[source.record.skip :] for value in row}
    if filled or not markup.ordinary or not types <= {str, int, float, bool}:
        source.record = replace(source.record, version=2)
    return source
