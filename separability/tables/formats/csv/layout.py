"""Where a table starts in a text file or a sheet, and whether it has a header."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from separability.errors import InputError
from separability.support.text import counted, quoted
from separability.tables.cells.numbers import kind
from separability.tables.column_names import (
    MAX_GUESSED_CLASSES,
    has_row_names,
    plain_name,
    unique_names,
)
from separability.tables.formats.csv.header import (
    DataRows,
    Line,
    filled_count,
    filled_length,
    texts_of,
)
from separability.tables.options import ReadOptions

_TOP = 60
_GROUP_NAMES = {"group", "condition", "phenotype", "type"}


@dataclass(frozen=True)
class Layout:
    first: int
    """The index of the first row of data."""
    width: int
    header: tuple[str, ...]
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    label_row: "LabelRow | None" = None


class LabelRow(NamedTuple):
    """A row that is named and filled like a column of labels, as in a transposed table."""

    line: int
    name: str
    below_header: bool


def _find_header(top: Sequence[Sequence[Any]], body: DataRows) -> tuple[int | None, int]:
    """The indices of the header, if any, and of the first row of data."""
    header, first = None, len(top)
    # Pairs such as "Rows,40" above a complete header are details of the export.
    start = next((i for i, cells in enumerate(top) if filled_count(cells) > 2), 0)
    if start and not (filled_count(top[start]) >= body.used and body.is_header(top[start])):
        start = 0
    for i, cells in enumerate(top[start:], start):
        is_name = body.is_full(cells) and body.is_header(cells)
        if header is None:
            is_data = not is_name and body.is_full(cells) and not body.is_remark(cells)
        else:
            is_data = body.is_data(cells) and not (is_name and body.is_remark(top[header]))
        if is_data:
            first = i
            break
        if is_name and (header is None or _naming(cells, body) > _naming(top[header], body)):
            header = i
    if first == len(top):
        return header, 0 if header is None else header + 1
    # A short or incomplete first row is still data, and is reported as such.
    while header is None and first and not body.is_remark(top[first - 1]):
        numbers, words = body.tally(top[first - 1])
        if words or not (numbers or any(body.familiar(top[first - 1]))):
            break
        first -= 1
    return header, first


def _naming(cells: Sequence[Any], body: DataRows) -> tuple[bool, bool, int]:
    """How well a row serves as the header, among rows of group names, names and units."""
    return len(cells) == body.length, not body.is_remark(cells), len(set(texts_of(cells)) - {""})


def find_layout(lines: Sequence[Line], options: ReadOptions) -> Layout:
    """Lay out the first rows of a file, none of them blank."""
    if not lines:
        raise InputError("there are no rows of data; give at least one row of each class")
    body = DataRows(lines, options)
    top = [cells for _, cells in lines[:_TOP]]
    if options.header is None:
        at, first = _find_header(top, body)
        if options.skip is not None:
            at, first = (0, 1) if at is not None else (None, 0)
    else:
        start = 0 if options.skip is not None else [*map(body.is_full, top), True].index(True)
        start %= len(top)
        at, first = (start, start + 1) if options.header else (None, start)
    notes, warnings = ["no header" if at is None else f"header on line {lines[at][0]}"], []
    label_row = _label_row(lines, at, body) if options.labels is None else None
    if passed := [(n, cells) for i, (n, cells) in enumerate(lines[:first]) if i != at]:
        notes.append(f"{counted(len(passed), 'line')} above the data skipped")
    for number, cells in passed:
        near_data = len(cells) == body.length if at is None else number > lines[at][0]
        if near_data or any(kind(cell) == "number" for cell in cells):
            text = quoted(" ".join(filter(None, texts_of(cells))))
            warnings.append(
                f"line {number} ({text}) was taken for a note and skipped; --skip N "
                "says how many lines stand above the table"
            )
    if at is None:
        if options.header is None and first < len(top) and body.could_be_header(top[first]):
            warnings.append(
                f"line {lines[first][0]} ({quoted(' '.join(texts_of(top[first])))}) was read as "
                "data; pass --header if it names the columns"
            )
        return Layout(first, body.filled, (), tuple(notes), tuple(warnings), label_row)
    if options.header is None and body.could_be_data(top[at]):
        warnings.append(
            f"line {lines[at][0]} ({quoted(' '.join(texts_of(top[at])))}) was taken for the "
            "header; pass --no-header if it is a row of data"
        )
    names = _names(top[at], [cells for _, cells in lines[first:]], body)
    width = max(filled_length(names), min(body.filled, len(names)))
    return Layout(
        first, width, unique_names(names[:width]), tuple(notes), tuple(warnings), label_row
    )


def _label_row(lines: Sequence[Line], header: int | None, body: DataRows) -> LabelRow | None:
    names = [plain_name(str(cells[0])) for _, cells in lines]
    found = [i for i, name in enumerate(names) if name in body.label_names | _GROUP_NAMES]
    for i in found:
        number, cells = lines[i]
        values = texts_of(cells[1 : filled_length(cells)])
        if not 1 < len(set(values)) <= min(len(values) / 2, MAX_GUESSED_CLASSES):
            continue
        columns = [] if header is None or header == i else texts_of(lines[header][1][1:])
        others = [row[0] for row in body.rows[bool(columns) :]]
        if body.label_names.isdisjoint(map(plain_name, columns)) and has_row_names(others):
            return LabelRow(number, str(cells[0]).strip(), bool(columns))
    return None


def _names(cells: Sequence[Any], rows: Sequence[Sequence[Any]], body: DataRows) -> list[str]:
    names = texts_of(cells)
    if names[0] == "#" and len(names) > body.length:  # as numpy.savetxt writes it
        return names[1:]
    names[0] = names[0].removeprefix("# ")
    one_short = all(filled_length(row) == len(names) + 1 for row in rows)
    # R writes no name above its row names, which are words or count the rows.
    row_names = not body.numeric[0] or all(str(row[0]).isdigit() for row in rows)
    if one_short and row_names and len({row[0] for row in rows}) == len(rows) > 2:
        return ["", *names]
    return names


def fit(line: Line, layout: Layout) -> Sequence[Any]:
    """A row's cells without surplus blanks; raises on a ragged row."""
    number, cells = line
    if len(cells) < layout.width or filled_length(cells) > layout.width:
        has = len(cells) if len(cells) < layout.width else filled_length(cells)
        others = "the header has" if layout.header else "the other rows have"
        raise InputError(
            f"line {number} has {counted(has, 'field')} but {others} {layout.width}; correct the "
            "line, or name the separator with --separator"
        )
    return cells[: layout.width]
