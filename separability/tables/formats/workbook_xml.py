"""What the XML of a sheet shows and calamine does not: the cells that look empty but are not."""

import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from xml.etree import ElementTree

from separability.errors import InputError
from separability.tables.formats.content import Content, member, members, open_content

Place = tuple[int, int]
"""The row and the column of a cell, counting from 0."""

_MAX_SPARSE_GRID_CELLS = 1 << 24
"""A sheet that spans more cells than this is refused unless a hundredth of them are filled."""
_CELL = rb'<(?:\w+:)?c\s(?=[^>]*?\br="([A-Z]{1,3})([0-9]{1,9})")'
_FILLED = re.compile(_CELL + rb"[^>]*+(?<!/)>(?!</)")
_ERROR = re.compile(_CELL + rb'[^>]*?\bt="e"')
_FORMULA = re.compile(
    _CELL
    + rb"([^>]*+)>\s*<(?:\w+:)?f\b[^>]*+>(?:[^<]*</(?:\w+:)?f>)?\s*(<(?:\w+:)?v\b[^>]*>[^<]*)?"
)
_UNPLACED_FORMULA = re.compile(rb'<(?:\w+:)?c\b(?![^>]*\br=")[^>]*+>\s*<(?:\w+:)?f\b')
_XLS_UNSAVED = b"\3\0\0\0\0\0\xff\xff"
"""How an `.xls` stores a formula's result when that is empty."""
_UNSAVED = "formulas without saved values"
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


@dataclass(frozen=True)
class Markup:
    """What was found in the XML of one sheet."""

    unsaved: list[Place] = field(default_factory=list)
    """The formulas that were saved without their values."""
    merged: list[tuple[Place, Place]] = field(default_factory=list)
    """The corners of the merged ranges that calamine does not report."""
    errors: list[Place] = field(default_factory=list)
    """The cells with an error, such as #DIV/0!."""
    hidden_in_blanks: str = ""
    """For a warning: what an empty cell may really be, if the file does not show which are."""
    ordinary: bool = False
    """Whether this is an `.xlsx` of the usual kind, without errors or escaped characters."""


def cell_name(row: int, column: int) -> str:
    """The name of a cell, from its row and column counting from 0.

    >>> cell_name(0, 0), cell_name(9, 27)
    ('A1', 'AB10')
    """
    letters = ""
    while column >= 0:
        letters = chr(ord("A") + column % 26) + letters
        column = column // 26 - 1
    return f"{letters}{row + 1}"


def _place(letters: bytes, number: bytes) -> Place:
    """The place of the cell with these letters and this number, such as AB and 10."""
    column = 0
    for letter in letters:
        column = 26 * column + letter - ord("A") + 1
    return int(number) - 1, column - 1


def sheet_markup(data: Content, name: str) -> Markup:
    """Examine the XML of the sheet with this name."""
    # Names of parts ignore letter case, and some programs write them with backslashes.
    parts = {part.replace("\\", "/").lower(): part for part in members(data)}

    def load(part: str) -> bytes:
        return member(data, parts.get(part.lower(), part))

    if "content.xml" in parts:
        return _ods_markup(load("content.xml"), name)
    books = [part for part in parts if part.endswith("workbook.xml")]
    if not books and "_rels/.rels" in parts:
        books = [part for part in _linked(load, "", "Type", "officeDocument") if ".xml" in part]
    if not books:
        if parts:  # an .xlsb
            return Markup(hidden_in_blanks="merged cells")
        with open_content(data) as file:
            return Markup(hidden_in_blanks=_UNSAVED if _XLS_UNSAVED in file.read() else "")
    book = load(books[0])
    sheet = load(_linked(load, books[0], "Id", _sheet_key(book, name))[0])
    _refuse_far_cells(sheet)
    errors = [_place(*found) for found in _ERROR.findall(sheet)] if b't="e"' in sheet else []
    strings = b"".join(load(part) for part in parts if "sharedstrings" in part)
    usual = parts[books[0].lower()] == "xl/workbook.xml" and b"purl.oclc.org" not in book
    ordinary = usual and not errors and b"_x0" not in strings and b"_x0" not in sheet
    hidden_in_blanks = _UNSAVED if _UNPLACED_FORMULA.search(sheet) else ""
    return Markup(
        _unsaved(sheet, book), errors=errors, hidden_in_blanks=hidden_in_blanks, ordinary=ordinary
    )


def _sheet_key(book: bytes, name: str) -> str:
    """The id by which the workbook's relationships refer to a sheet."""
    sheets = ElementTree.fromstring(book).findall("{*}sheets/{*}sheet")
    sheet = next(sheet for sheet in sheets if sheet.get("name") == name)
    return next(value for attribute, value in sheet.items() if attribute.endswith("}id"))


def _linked(load: Callable[[str], bytes], part: str, attribute: str, value: str) -> list[str]:
    """The parts that `part` links to, by relationships whose `attribute` ends in `value`."""
    folder, file = posixpath.split(part)
    links = ElementTree.fromstring(load(posixpath.join(folder, "_rels", f"{file}.rels")))
    return [
        posixpath.normpath(posixpath.join(folder, link.attrib["Target"])).lstrip("/")
        for link in links
        if link.get(attribute, "").rpartition("/")[2] == value
    ]


def _unsaved(sheet: bytes, book: bytes) -> list[Place]:
    """The cells whose formulas were saved without their values.

    A library that cannot compute formulas writes no value, or else writes 0 for every formula and
    asks the spreadsheet program to recompute them.
    """
    if not re.search(rb"[<:]f[\s>]", sheet):
        return []
    formulas = _FORMULA.findall(sheet)
    values = [value.partition(b">")[2].strip() for *_, value in formulas]
    are_placeholders = re.search(rb'fullCalcOnLoad="(1|true)"', book) and set(values) <= {b"", b"0"}
    return [
        _place(letters, number)
        for (letters, number, attributes, tag), value in zip(formulas, values, strict=True)
        if are_placeholders or not (value or (tag and b't="str"' in attributes))
    ]


def _refuse_far_cells(sheet: bytes) -> None:
    """Refuse a vast and nearly empty sheet, because calamine would allocate every cell of it."""
    columns, last_row, count = set(), 0, 0
    for letters, number in (match.groups() for match in _FILLED.finditer(sheet)):
        columns.add(letters)
        last_row, count = max(last_row, int(number)), count + 1
    width = max((_place(letters, b"1")[1] + 1 for letters in columns), default=0)
    if last_row * width > max(_MAX_SPARSE_GRID_CELLS, 100 * count):
        raise InputError(
            f"a sheet reaches as far as {cell_name(last_row - 1, width - 1)} but is nearly empty; "
            "clear the cells that stand apart from the table"
        )


def _ods_markup(content: bytes, name: str) -> Markup:
    """The merged ranges and unsaved formulas of a sheet in an OpenDocument workbook."""
    markup, row = Markup(), 0
    if not re.search(rb"-spanned=|:formula=", content):
        return markup
    tables = ElementTree.fromstring(content).iter(f"{_TABLE}table")
    table = next(table for table in tables if table.get(f"{_TABLE}name") == name)
    for line in table.iter(f"{_TABLE}table-row"):
        column = 0
        for cell in line:
            height, width = _ods_count(cell, "rows-spanned"), _ods_count(cell, "columns-spanned")
            if height * width > 1:
                markup.merged.append(((row, column), (row + height - 1, column + width - 1)))
            has_value = len(cell) or any(key.endswith("value") for key in cell.attrib)
            if cell.get(f"{_TABLE}formula") and not has_value:
                markup.unsaved.append((row, column))
            column += _ods_count(cell, "columns-repeated")
        row += _ods_count(line, "rows-repeated")
    return markup


def _ods_count(element: ElementTree.Element, what: str) -> int:
    """How many rows or columns an element spans, or how often it is repeated."""
    return max(int(element.get(f"{_TABLE}number-{what}", 1)), 1)  # pandas writes 0 for 1
