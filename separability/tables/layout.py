"""Where a table starts in a text file or a sheet, and whether it has a header."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from separability.errors import InputError
from separability.support.text import counted, quoted
from separability.tables.choosing import LABEL_NAMES, LIKELY_NAMES, MOST_CLASSES, plain_name
from separability.tables.numbers import PLAIN, kind, tidy
from separability.tables.options import ReadOptions
from separability.tables.transposed import has_row_names

Line = tuple[int, Sequence[Any]]
"""The number of the line on which a row starts, and its cells. A blank cell is a string."""

_TOP = 60
_PROBE = 9
_FEW = 4
_YEAR = re.compile(r"(18|19|20)[0-9][0-9](\.0)?")
_GROUP_NAMES = {"group", "condition", "phenotype", "type"}
_RULE = re.compile("[-=:–—]*")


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


def filled_length(cells: Sequence[Any]) -> int:
    """The number of cells up to the last that is not blank."""
    end = len(cells)
    while end and isinstance(cells[end - 1], str) and not cells[end - 1].strip():
        end -= 1
    return end


def _texts(cells: Sequence[Any]) -> list[str]:
    return [str(cell).strip() for cell in cells]


def _filled(cells: Sequence[Any]) -> int:
    return sum(map(bool, _texts(cells)))


def _are_monotone(texts: Sequence[str]) -> bool:
    values = list(map(float, texts))
    return sorted(set(values)) in (values, values[::-1])


class _Body:
    """What the rows of data look like, judged from the later ones."""

    def __init__(self, lines: Sequence[Line], options: ReadOptions) -> None:
        lengths = Counter(len(cells) for _, cells in lines)
        self.length = max(lengths, key=lambda length: (length > 1) * lengths[length])
        self.rows = [cells for _, cells in lines if len(cells) == self.length]
        later = self.rows[len(self.rows) // 2 :]
        probe = later[:: max(len(later) // _PROBE, 1)]
        self.numeric = []
        for j in range(self.length):
            kinds = [kind(cells[j]) for cells in probe[: 3 if self.length > 50 else None]]
            self.numeric.append(kinds.count("number") >= max(kinds.count("word"), 1))
        self.filled = max(map(filled_length, self.rows))
        self.used = max(_filled(cells) for cells in probe)
        self.label_names = LABEL_NAMES | LIKELY_NAMES | {plain_name(str(options.label))} - {"none"}
        self.label = str(options.label)

    def recurs(self, cells: Sequence[Any], j: int) -> bool:
        """Whether another row has this cell in the same column."""
        text = str(cells[j]).strip().casefold()
        return any(row is not cells and str(row[j]).strip().casefold() == text for row in self.rows)

    def tally(self, cells: Sequence[Any]) -> tuple[int, int]:
        """The numbers and the words that this row has in the numeric columns."""
        kinds = [kind(cell) for cell, numeric in zip(cells, self.numeric, strict=False) if numeric]
        return kinds.count("number"), kinds.count("word")

    def familiar(self, cells: Sequence[Any]) -> list[bool]:
        """For each word of this row in a text column, whether other rows have it too."""
        return [
            self.recurs(cells, j)
            for j, numeric in enumerate(self.numeric[: len(cells)])
            if not numeric and kind(cells[j]) == "word"
        ]

    def stray_word(self, cells: Sequence[Any]) -> str | None:
        """A word of this row that no other has, in a column whose other words all come again."""
        for j, numeric in enumerate(self.numeric[: len(cells)]):
            if not numeric and kind(cells[j]) == "word" and not self.recurs(cells, j):
                others = Counter(str(row[j]).strip() for row in self.rows if row is not cells)
                if len(others) > 1 and min(others.values()) > 1:
                    return str(cells[j]).strip()
        return None

    def could_be_header(self, cells: Sequence[Any]) -> bool:
        """Whether a first row of data has a stray word beside a new series, such as doses."""
        numbers = [j for j, numeric in enumerate(self.numeric[: len(cells)]) if numeric]
        texts = [str(cells[j]).strip() for j in numbers]
        if not (self.stray_word(cells) and all(map(PLAIN.fullmatch, texts))):
            return False
        is_series = len(texts) > 2 or (texts and all(map(_YEAR.fullmatch, texts)))
        return bool(is_series) and _are_monotone(texts) and not self.recurs(cells, numbers[-1])

    def is_full(self, cells: Sequence[Any]) -> bool:
        """Titles and notes fill fewer cells than headers and data do."""
        return 2 * _filled(cells) > self.used or (
            len(cells) == self.length == 2 and bool(_texts(cells)[1])
        )

    def is_header(self, cells: Sequence[Any]) -> bool:
        numbers, words = self.tally(cells)
        if words > numbers:
            return True
        if not numbers:
            familiar = self.familiar(cells)
            return 4 * sum(familiar) < len(familiar)
        return self._numbers_are_names(cells, words)

    def _numbers_are_names(self, cells: Sequence[Any], words: int) -> bool:
        """Years, wavelengths and positions name columns too. `words` stand above numbers."""
        texts = _texts(cells[: self.length])
        if len(set(texts) - {""}) < _filled(texts):
            return False
        numbers = [j for j, text in enumerate(texts) if kind(text) == "number"]
        usual = self._is_usual(cells, numbers)
        for j, text in enumerate(texts):
            if kind(text) == "word" and plain_name(text) in self.label_names:
                sure = self.numeric[j] or len(text) > 1 or (len(self.rows) > 3 and not usual)
                return sure and not self.recurs(cells, j)
        whole = [float(texts[j]) for j in numbers if texts[j].isdecimal()]
        rising = len(whole) == len(numbers) and whole == sorted(whole)
        if (
            rising
            and self.label in texts
            and self.label.isdecimal()
            and not any(self.familiar(cells))
        ):
            # The label that was asked for is no position, or the row is no data anyway.
            is_new = not self.recurs(cells, texts.index(self.label))
            if float(self.label) > self.length and is_new:
                return True
            if words >= len(numbers) or (words and is_new and len(numbers) <= _FEW):
                return True
        years = [texts[j] for j in numbers]
        if (
            all(map(_YEAR.fullmatch, years))
            and _are_monotone(years)
            and not any(self.familiar(cells))
        ):
            below = [row[j] for row in self.rows[len(self.rows) // 2 :] for j in numbers]
            again = sum(bool(_YEAR.fullmatch(str(cell).strip())) for cell in below)
            if len(self.rows) > 3 and (words or self.stray_word(cells)):
                return 2 * again < len(below)
            if len(years) > 1:
                return not again
        counting = [text for text in texts if text.isdigit()]
        if counting != [str(j) for j in range(len(counting))] or len(counting) < len(texts) - 2:
            return False
        if len(counting) == len(texts) or not texts[0]:
            return (
                len(counting) > 2 and len(self.rows) > 3 and not self.recurs(cells, len(texts) - 1)
            )
        return len(counting) > 1 and (words > 0 or not (usual or any(self.familiar(cells))))

    def _is_usual(self, cells: Sequence[Any], numbers: Sequence[int]) -> bool:
        """A truth table's first row may be 0, 1 and its own name, or the only one of its class."""
        sizes = (
            len({str(row[j]).strip() for row in self.rows})
            for j, numeric in enumerate(self.numeric)
            if not numeric
        )
        return (
            len(numbers) < 3
            and all(self.recurs(cells, j) for j in numbers)
            and any(size in (2, len(self.rows)) for size in sizes)
        )

    def could_be_data(self, cells: Sequence[Any]) -> bool:
        """Whether a header is mostly numbers, and too short for their pattern to settle it."""
        numbers, words = self.tally(cells)
        names = [plain_name(text) for text in _texts(cells) if kind(text) != "number"]
        return (
            max(words, 1) <= numbers <= _FEW and self.label_names.isdisjoint(names) and all(names)
        )

    def is_data(self, cells: Sequence[Any]) -> bool:
        """Below a header, more names, units and rules of dashes have no numbers or known words."""
        texts = _texts(cells)
        if all(map(_RULE.fullmatch, texts)) and (any(self.numeric) or "---" in "".join(texts[:2])):
            return False
        numbers, words = self.tally(cells)
        if numbers or any(familiar := self.familiar(cells)) or not any(self.numeric):
            return True
        # One word alone is more likely a slip in the only numeric column than its unit.
        is_unit = words > 1 or (words == 1 and (not familiar or len(self.rows) > 3))
        return not (is_unit or any(text.startswith(("(", "[")) for text in texts))

    def is_remark(self, cells: Sequence[Any]) -> bool:
        """A comment, and not a spreadsheet's error value such as #DIV/0!."""
        return bool(re.match(r"\s*#(?![A-Z/0]+[!?]|N/A)", str(cells[0])))


def _find_header(top: Sequence[Sequence[Any]], body: _Body) -> tuple[int | None, int]:
    """The indices of the header, if any, and of the first row of data."""
    header, first = None, len(top)
    # Pairs such as "Rows,40" above a complete header are details of the export.
    start = next((i for i, cells in enumerate(top) if _filled(cells) > 2), 0)
    if start and not (_filled(top[start]) >= body.used and body.is_header(top[start])):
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


def _naming(cells: Sequence[Any], body: _Body) -> tuple[bool, bool, int]:
    """How well a row serves as the header, among rows of group names, names and units."""
    return len(cells) == body.length, not body.is_remark(cells), len(set(_texts(cells)) - {""})


def find_layout(lines: Sequence[Line], options: ReadOptions) -> Layout:
    """Lay out the first rows of a file, none of them blank."""
    if not lines:
        raise InputError("there are no rows of data; give at least one row of each class")
    body = _Body(lines, options)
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
            text = quoted(" ".join(filter(None, _texts(cells))))
            warnings.append(
                f"line {number} ({text}) was taken for a note and skipped; --skip N "
                "says how many lines stand above the table"
            )
    if at is None:
        if options.header is None and first < len(top) and body.could_be_header(top[first]):
            warnings.append(
                f"line {lines[first][0]} ({quoted(' '.join(_texts(top[first])))}) was read as "
                "data; pass --header if it names the columns"
            )
        return Layout(first, body.filled, (), tuple(notes), tuple(warnings), label_row)
    if options.header is None and body.could_be_data(top[at]):
        warnings.append(
            f"line {lines[at][0]} ({quoted(' '.join(_texts(top[at])))}) was taken for the header; "
            "pass --no-header if it is a row of data"
        )
    names = _names(top[at], [cells for _, cells in lines[first:]], body)
    width = max(filled_length(names), min(body.filled, len(names)))
    return Layout(
        first, width, unique_names(names[:width]), tuple(notes), tuple(warnings), label_row
    )


def _label_row(lines: Sequence[Line], header: int | None, body: _Body) -> LabelRow | None:
    names = [plain_name(str(cells[0])) for _, cells in lines]
    found = [i for i, name in enumerate(names) if name in body.label_names | _GROUP_NAMES]
    for i in found:
        number, cells = lines[i]
        values = _texts(cells[1 : filled_length(cells)])
        if not 1 < len(set(values)) <= min(len(values) / 2, MOST_CLASSES):
            continue
        columns = [] if header is None or header == i else _texts(lines[header][1][1:])
        others = [row[0] for row in body.rows[bool(columns) :]]
        if body.label_names.isdisjoint(map(plain_name, columns)) and has_row_names(others):
            return LabelRow(number, str(cells[0]).strip(), bool(columns))
    return None


def _names(cells: Sequence[Any], rows: Sequence[Sequence[Any]], body: _Body) -> list[str]:
    names = _texts(cells)
    if names[0] == "#" and len(names) > body.length:  # as numpy.savetxt writes it
        return names[1:]
    names[0] = names[0].removeprefix("# ")
    one_short = all(filled_length(row) == len(names) + 1 for row in rows)
    # R writes no name above its row names, which are words or count the rows.
    row_names = not body.numeric[0] or all(str(row[0]).isdigit() for row in rows)
    if one_short and row_names and len({row[0] for row in rows}) == len(rows) > 2:
        return ["", *names]
    return names


def unique_names(names: Iterable[Any]) -> tuple[str, ...]:
    """Tidy column names; one that is used again gets its position."""
    seen: set[str] = set()
    unique = []
    for position, name in enumerate(names, 1):
        text = tidy(str(name))
        unique.append(f"{text} (column {position})" if text and text in seen else text)
        seen.add(text)
    return tuple(unique)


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
