"""The rows of a sheet in a workbook.

Version 1 of the record sees cells as openpyxl does, and version 2 as calamine does.
"""

import datetime
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import islice
from typing import IO, Any
from xml.etree import ElementTree

from separability.checker.readers.blocks import Rows, Wanted
from separability.checker.readers.content import archive
from separability.errors import InputError
from separability.evidence.reading import ReadSpec

_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def workbook_rows(file: IO[bytes], record: ReadSpec, wanted: Wanted) -> Rows:
    if zipfile.is_zipfile(file):
        archive(file)
    values = None
    if record.version == 1:
        # Calamine is used instead if openpyxl is not installed or cannot open the workbook.
        with suppress(Exception):
            values = _by_openpyxl(file, record)
    for row in islice(values or _by_calamine(file, record), record.skip, None):
        if _has_values(row):
            yield [*map(_cell, row), *[""] * (record.width - len(row))]


def _has_values(row: Sequence[Any]) -> bool:
    return any(cell is not None and str(cell).strip() for cell in row)


def _cell(value: Any) -> str | Decimal:
    """A value as a cell. A number is the shortest decimal that gives its double."""
    if type(value) in (int, float):
        return Decimal(repr(float(value)))
    if type(value) is datetime.date:
        return f"{value} 00:00:00"
    return "" if value is None else str(value)


def _by_openpyxl(file: IO[bytes], record: ReadSpec) -> Iterator[Sequence[Any]]:
    import openpyxl

    sheet = openpyxl.load_workbook(file, read_only=True, data_only=True)[record.sheet]
    sheet.reset_dimensions()
    return iter(sheet.iter_rows(values_only=True))


def _by_calamine(file: IO[bytes], record: ReadSpec) -> Iterable[Sequence[Any]]:
    """The values of the sheet. From version 2 on, merged cells all get their range's value."""
    try:
        from python_calamine import CalamineWorkbook
    except ImportError:
        raise InputError("checking this workbook needs python-calamine; install it") from None

    file.seek(0)
    sheet = CalamineWorkbook.from_filelike(file).get_sheet_by_name(record.sheet)
    grid = sheet.to_python(skip_empty_area=False)
    merged: Any = sheet.merged_cell_ranges if record.version > 1 else None
    if merged is None and record.version > 1 and zipfile.is_zipfile(file):
        merged = _merged_in_ods(archive(file), record.sheet)
    for (top, left), (bottom, right) in sorted(merged or ()):
        if record.skip <= top < len(grid) and left < min(record.width, len(grid[top])):
            for row in filter(_has_values, grid[top : bottom + 1]):
                if _cell(row[left]) not in ("", _cell(grid[top][left])):
                    break  # the range is taken to end above a different value
                for j in range(left, min(right + 1, record.width, len(row))):
                    row[j] = grid[top][left] if row[j] == "" else row[j]
    return grid


def _merged_in_ods(parts: zipfile.ZipFile, sheet: str) -> Iterator[Any]:
    """The first and last cell of each merged range, which calamine does not report for `.ods`."""
    if "content.xml" not in parts.namelist():
        return
    top = 0
    for table in ElementTree.parse(parts.open("content.xml")).iter(f"{_ODS}table"):
        for row in table.iter(f"{_ODS}table-row") if table.get(f"{_ODS}name") == sheet else ():
            left = 0
            for cell in row:
                down = max(int(cell.get(f"{_ODS}number-rows-spanned", 1)) - 1, 0)
                across = max(int(cell.get(f"{_ODS}number-columns-spanned", 1)) - 1, 0)
                if down or across:
                    yield (top, left), (top + down, left + across)
                left += int(cell.get(f"{_ODS}number-columns-repeated", 1))
            top += int(row.get(f"{_ODS}number-rows-repeated", 1))
