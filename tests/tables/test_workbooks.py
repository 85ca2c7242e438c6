"""Workbooks as different programs save them."""

import datetime
import re
import shutil
import zipfile
from dataclasses import replace
from fractions import Fraction as F
from pathlib import Path

import pytest

from separability.checker.readers import file_data
from separability.errors import InputError

openpyxl = pytest.importorskip("openpyxl")
pytest.importorskip("python_calamine")
INPUTS = Path(__file__).parents[1] / "inputs"
SHEET = "xl/worksheets/sheet1.xml"


def workbook(path, merged=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
        for cells in merged:
            sheet.merge_cells(cells)
    book.save(path)
    return path


def edited(path, part, old, new):
    """A workbook in one part of which a pattern is replaced."""
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    parts[part], count = re.subn(old, new, parts[part])
    assert count
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in parts.items():
            archive.writestr(name, data)
    return path


def test_cells_of_a_workbook_are_what_was_typed(read, content, tmp_path):
    day = datetime.datetime(2024, 1, 5)
    rows = [
        ["Trial"],
        [],
        [None, "x", "day", "label"],
        [None, 0.1, day, 1],
        [None, "2,5", None, "0"],
    ]
    table = read(workbook(tmp_path / "a.xlsx", notes=[["Read me"]], data=rows))
    assert content(table) == ([[F(1, 10), 1, 0], [F(5, 2), 0, 1]], ["1", "0"])
    assert (table.lines([0, 1]), table.notes[0]) == ([4, 5], "sheet 'data'")


def test_two_tables_in_a_workbook_need_the_flag(read, tmp_path):
    rows = [["x", "label"], [1, 0], [2, 1]]
    path = workbook(tmp_path / "a.xlsx", train=rows, test=[*rows, [3, 1]])
    with pytest.raises(InputError, match="'train', 'test' with --sheet"):
        read(path)
    table = read(path, sheet="Test")
    assert (len(table.codes), table.record.version) == (3, 1)
    with pytest.raises(InputError, match="cannot be read"):
        read(path.read_bytes()[:-40])


def test_merged_cells_among_the_data_share_their_value(read, content, tmp_path):
    rows = [["Trial"], ["site", "dose", "label"], ["n", 1, "x"], [None, None, "y"], ["s", 2, None]]
    merged = ["A1:C1", "A3:A4", "B3:B4", "C4:C6"]
    table = read(path := workbook(tmp_path / "a.xlsx", merged, data=rows))
    assert content(table) == ([[1, 0, 1], [1, 0, 1], [0, 1, 2]], ["x", "y", "y"])
    first_rules = file_data(path, replace(table.record, version=1, drop_rows=True))
    assert [row.number for row in first_rules.rows()] == [0]


@pytest.mark.parametrize("stand_in", [b"<v />", b"<v>0</v>", b""])
def test_formulas_without_saved_values(read, content, tmp_path, stand_in):
    rows = [["x", "twice", "label"], [1, "=2*A2", 0], [2, "=2*A3", 1]]
    path = edited(workbook(tmp_path / "a.xlsx", data=rows), SHEET, b"<v />|<v></v>", stand_in)
    with pytest.raises(
        InputError, match=r"formulas without saved values \(from B2\).*--drop twice"
    ):
        read(path)
    assert read(path, drop=["twice"]).columns == ["x"]
    path = edited(path, SHEET, b"</f>" + stand_in, b"</f><v>4</v>")
    assert content(read(path))[0] == [[1, 4], [2, 4]]


def test_errors_are_named(read, tmp_path):
    path = workbook(tmp_path / "a.xlsx", data=[["x", "label"], [1, 0], ["#DIV/0!", 1], [2, 1]])
    assert any("errors" in w and "A3" in w for w in read(path, missing="drop-rows").warnings)


def test_a_workbook_whose_styles_openpyxl_rejects(read, tmp_path):
    path = workbook(tmp_path / "a.xlsx", data=[["x", "label"], [1, 0], [2, 1]])
    assert read(edited(path, "xl/styles.xml", b'<family val="2"', b'<family val="34"')).classes


def test_a_far_cell_is_refused_before_it_takes_all_memory(read, tmp_path):
    path = workbook(tmp_path / "a.xlsx", data=[["x", "label"], [1, 0], [2, 1]])
    with pytest.raises(InputError, match="as far as XFD1048576"):
        read(edited(path, SHEET, b'r="B3"', b'r="XFD1048576"'))


def test_xls_and_ods_hold_the_table_of_the_csv(read, content):
    rows = content(read(INPUTS / "list_in_cell.csv"))[0]
    assert content(read(INPUTS / "table.xls"))[0] == content(read(INPUTS / "table.ods"))[0] == rows


def test_merged_cells_and_formulas_in_ods(read, content, tmp_path):
    def cell(value, more=""):
        return f'<table:table-cell office:value-type="float" office:value="{value}" {more}/>'

    as_pandas_writes = 'table:number-rows-spanned="14" table:number-columns-spanned="0"'
    rows = [
        cell(5, 'table:number-columns-repeated="2"') + cell(7, as_pandas_writes),
        cell(1) + cell(2) + "<table:covered-table-cell/>",
        cell(3) + cell(4) + cell(8, 'table:number-rows-spanned="2"'),
        cell(6) + cell(6) + "<table:table-cell/>",
    ]
    added = "".join(f"<table:table-row>{row}{cell(0)}</table:table-row>" for row in rows)
    path = Path(shutil.copy(INPUTS / "table.ods", tmp_path))
    edited(path, "content.xml", b"</table:table>", f"{added}</table:table>".encode())
    assert content(read(path))[0][-4:] == [[5, 5, 7], [1, 2, 7], [3, 4, 8], [6, 6, 8]]
    formula = b'<table:table-cell table:formula="of:=1+1"/>'
    with pytest.raises(InputError, match=r"'c' holds formulas without saved values \(from C15"):
        read(edited(path, "content.xml", b"<table:covered-table-cell/>", formula))


@pytest.mark.parametrize(
    ("old", "new", "in_links"),
    [("/", "\\", False), ("sheet1", "Sheet1", False), ("workbook.xml", "book.xml", True)],
)
def test_unusual_names_of_parts(read, content, tmp_path, old, new, in_links):
    rows = [["x", "label", "twice"], [1, 0, "=2*A2"], [2, 1, "=2*A3"]]
    with (
        zipfile.ZipFile(workbook(tmp_path / "a.xlsx", data=rows)) as usual,
        zipfile.ZipFile(path := tmp_path / "b.xlsx", "w") as unusual,
    ):
        for name in usual.namelist():
            text = usual.read(name).decode()
            unusual.writestr(name.replace(old, new), text.replace(old, new) if in_links else text)
    with pytest.raises(InputError, match="formulas without saved values"):
        read(path)
    assert content(read(path, drop=["twice"])) == ([[1], [2]], ["0", "1"])


def test_formulas_in_cells_without_an_address(read, tmp_path):
    rows = [["x", "label", "twice"], [1, 0, "=2*A2"], [2, 1, "=2*A3"]]
    path = edited(workbook(tmp_path / "a.xlsx", data=rows), SHEET, rb' r="\w+"', b"")
    assert "formulas without saved values" in read(path).warnings[0]
