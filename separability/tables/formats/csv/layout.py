"""Where a table starts in a text file or a sheet, and whether it has a header."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from separability.errors import InputError, Option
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
from separability.tables.source import RaggedLine

_MAX_ROWS_ABOVE_DATA = 60
_GROUP_NAMES = {"group", "condition", "phenotype", "type"}
_PLAIN_COLUMN = "if that is wrong, save only a name and then one value on each line"


@dataclass(frozen=True)
class Layout:
    """Where the data is among the rows of a file, and what its columns are called."""

    first: int
    """The index of the first row of data."""
    width: int
    header: tuple[str, ...]
    """The names of the columns. It is empty if there is no header."""
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    label_row: "LabelRow | None" = None


class LabelRow(NamedTuple):
    """A row that looks like a column of labels, which suggests that the table is transposed."""

    line: int
    name: str
    below_header: bool


def _find_header(top: Sequence[Sequence[Any]], body: DataRows) -> tuple[int | None, int]:
    """The index of the header, or None, and the index of the first row of data."""
    header, first = None, len(top)
    # Pairs such as "Rows,40" above a complete header describe the export, and are skipped.
    start = next((i for i, cells in enumerate(top) if filled_count(cells) > 2), 0)
    if start and not (filled_count(top[start]) >= body.used and body.is_header(top[start])):
        start = 0
    for i, cells in enumerate(top[start:], start):
        is_header = body.is_full(cells) and body.is_header(cells)
        if header is None:
            is_data = not is_header and body.is_full(cells) and not body.is_comment(cells)
        else:
            is_data = body.is_data(cells) and not (is_header and body.is_comment(top[header]))
        if is_data:
            first = i
            break
        if is_header and (
            header is None or _header_rank(cells, body) > _header_rank(top[header], body)
        ):
            header = i
    if first == len(top):
        return header, 0 if header is None else header + 1
    # A short or incomplete first row is still data, so that it is reported and not skipped.
    while header is None and first and not body.is_comment(top[first - 1]):
        numbers, words = body.count_kinds(top[first - 1])
        if words or not (numbers or any(body.known_words(top[first - 1]))):
            break
        first -= 1
    return header, first


def _header_rank(cells: Sequence[Any], body: DataRows) -> tuple[bool, bool, int]:
    """A sort key that picks the header from among rows of group names, names and units."""
    return len(cells) == body.length, not body.is_comment(cells), len(set(texts_of(cells)) - {""})


def find_layout(lines: Sequence[Line], options: ReadOptions, of_labels: bool = False) -> Layout:
    """Find the header and the first row of data among the first rows, none of which is blank."""
    if not lines:
        raise InputError("there are no rows of data; give at least one row of each class")
    body = DataRows(lines, options)
    top = [cells for _, cells in lines[:_MAX_ROWS_ABOVE_DATA]]
    if options.header is None:
        header_at, first = _find_header(top, body)
        if options.skip is not None:
            header_at, first = (0, 1) if header_at is not None else (None, 0)
    else:
        full_rows = (i for i, cells in enumerate(top) if body.is_full(cells))
        start = 0 if options.skip is not None else next(full_rows, 0)
        header_at, first = (start, start + 1) if options.header else (None, start)
    notes = ["no header" if header_at is None else f"header on line {lines[header_at][0]}"]
    warnings = []

    def warn(doubt: str, remedy: str) -> None:
        # The options for reading text are for the data, and may not reach a file of labels.
        warnings.append(f"{doubt}; {_PLAIN_COLUMN if of_labels else remedy}")

    label_row = _label_row(lines, header_at, body) if options.labels is None else None
    if skipped := [(n, cells) for i, (n, cells) in enumerate(lines[:first]) if i != header_at]:
        notes.append(f"{counted(len(skipped), 'line')} above the data skipped")
    for number, cells in skipped:
        near_data = len(cells) == body.length if header_at is None else number > lines[header_at][0]
        if near_data or any(kind(cell) == "number" for cell in cells):
            text = quoted(" ".join(filter(None, texts_of(cells))))
            warn(
                f"line {number} ({text}) was taken for a note and skipped",
                f"{Option('skip')} says how many lines stand above the table",
            )
    if header_at is None:
        if options.header is None and first < len(top) and body.could_be_header(top[first]):
            warn(
                f"line {lines[first][0]} ({_shown(top[first])}) was read as data",
                f"pass {Option('header', True)} if it names the columns",
            )
        return Layout(first, body.filled, (), tuple(notes), tuple(warnings), label_row)
    if options.header is None and body.could_be_data(top[header_at]):
        warn(
            f"line {lines[header_at][0]} ({_shown(top[header_at])}) was taken for the header",
            f"pass {Option('header', False)} if it is a row of data",
        )
    names = _names(top[header_at], [cells for _, cells in lines[first:]], body)
    width = max(filled_length(names), min(body.filled, len(names)))
    return Layout(
        first, width, unique_names(names[:width]), tuple(notes), tuple(warnings), label_row
    )


def _shown(cells: Sequence[Any]) -> str:
    """A row as a warning quotes it."""
    return quoted(" ".join(texts_of(cells)))


def _label_row(lines: Sequence[Line], header: int | None, body: DataRows) -> LabelRow | None:
    """A row that starts with a usual name for labels and has few distinct values, if any."""
    names = [plain_name(str(cells[0])) for _, cells in lines]
    found = [i for i, name in enumerate(names) if name in body.label_names | _GROUP_NAMES]
    for i in found:
        number, cells = lines[i]
        values = texts_of(cells[1 : filled_length(cells)])
        if not 1 < len(set(values)) <= min(len(values) / 2, MAX_GUESSED_CLASSES):
            continue
        columns = [] if header is None or header == i else texts_of(lines[header][1][1:])
        others = [row[0] for row in (body.rows[1:] if columns else body.rows)]
        if body.label_names.isdisjoint(map(plain_name, columns)) and has_row_names(others):
            return LabelRow(number, str(cells[0]).strip(), bool(columns))
    return None


def _names(cells: Sequence[Any], rows: Sequence[Sequence[Any]], body: DataRows) -> list[str]:
    """The names in a header row, lined up with the columns of the data."""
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


def fitted_cells(line: Line, layout: Layout) -> Sequence[Any]:
    """A row's cells without the blank ones beyond the table. A row of another length is refused."""
    number, cells = line
    if len(cells) < layout.width or filled_length(cells) > layout.width:
        has = len(cells) if len(cells) < layout.width else filled_length(cells)
        others = "the header has" if layout.header else "the other rows have"
        raise RaggedLine(
            f"line {number} has {counted(has, 'field')} but {others} {layout.width}",
            remedies=["correct the line", f"name the separator with {Option('separator')}"],
        )
    return cells[: layout.width]
