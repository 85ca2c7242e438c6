"""Where a table starts in a text file or a sheet, whether it has a header, and its decimal mark."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from separability.errors import InputError
from separability.tables.choosing import LABEL_NAMES, LIKELY_NAMES, plain_name
from separability.tables.numbers import kind, plain_number, tidy
from separability.tables.options import ReadOptions
from separability.tables.wording import counted, quoted

Line = tuple[int, Sequence[Any]]
"""The number of the line on which a row starts, and its cells. A blank cell is a string."""

_TOP = 60
_PROBE = 9


@dataclass(frozen=True)
class Layout:
    first: int
    """The index of the first row of data."""
    width: int
    header: tuple[str, ...]
    notes: tuple[str, ...]
    warnings: tuple[str, ...]


def filled_length(cells: Sequence[Any]) -> int:
    """The number of cells up to the last that is not blank."""
    end = len(cells)
    while end and isinstance(cells[end - 1], str) and not cells[end - 1].strip():
        end -= 1
    return end


def _texts(cells: Sequence[Any]) -> list[str]:
    return [str(cell).strip() for cell in cells]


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
        self.used = max(sum(map(bool, _texts(cells))) for cells in probe)
        self.label_names = LABEL_NAMES | LIKELY_NAMES | {plain_name(str(options.label))} - {"none"}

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

    def is_full(self, cells: Sequence[Any]) -> bool:
        """Titles and notes fill fewer cells than headers and data do."""
        return 2 * sum(map(bool, _texts(cells))) > self.used or (
            len(cells) == self.length == 2 and bool(_texts(cells)[1])
        )

    def is_header(self, cells: Sequence[Any]) -> bool:
        numbers, words = self.tally(cells)
        if words > numbers:
            return True
        if not numbers:
            familiar = self.familiar(cells)
            return 4 * sum(familiar) < len(familiar)
        # Years, wavelengths and positions name columns too.
        texts = _texts(cells[: self.length])
        for j, text in enumerate(texts):
            if kind(text) == "word" and plain_name(text) in self.label_names:
                unique = len(set(texts)) == len(texts) and not self.recurs(cells, j)
                return unique and (self.numeric[j] or len(self.rows) > 3 or len(text) > 1)
        counting = [text for text in texts if text.isdigit()]
        if counting != [str(j) for j in range(len(counting))] or len(counting) < len(texts) - 2:
            return False
        if len(counting) == len(texts) or not texts[0]:
            return (
                len(counting) > 2 and len(self.rows) > 3 and not self.recurs(cells, len(texts) - 1)
            )
        return len(counting) > 1 and (words > 0 or not any(self.familiar(cells)))

    def is_data(self, cells: Sequence[Any]) -> bool:
        """For a row below the header: rows of units have neither numbers nor known words."""
        return self.tally(cells)[0] > 0 or any(self.familiar(cells)) or not any(self.numeric)


def _is_remark(cells: Sequence[Any]) -> bool:
    return str(cells[0]).lstrip().startswith("#")


def _find_header(top: Sequence[Sequence[Any]], body: _Body) -> tuple[int | None, int]:
    """The indices of the header, if any, and of the first row of data."""
    header, first = None, 0
    for first, cells in enumerate(top):
        if header is not None and body.is_data(cells) and not body.tally(cells)[1] > 1:
            if not (any(body.numeric) and body.tally(cells) == (0, 1) and _is_remark(top[header])):
                break
        elif not body.is_full(cells):
            continue
        elif not body.is_header(cells):
            if header is not None or not _is_remark(cells):
                break
            continue
        if header is None or _naming(cells, body) > _naming(top[header], body):
            header = first
    else:
        first = 0 if header is None else header + 1
    if header is None:
        # A short or incomplete first row is still data, and is reported as such.
        while (
            first
            and not _is_remark(top[first - 1])
            and 0 == body.tally(top[first - 1])[1] < sum(body.tally(top[first - 1]))
        ):
            first -= 1
    return header, first


def _naming(cells: Sequence[Any], body: _Body) -> tuple[bool, bool, int]:
    """How well a row serves as the header, among rows of group names, names and units."""
    return len(cells) == body.length, not _is_remark(cells), len(set(_texts(cells)) - {""})


def find_layout(lines: Sequence[Line], options: ReadOptions) -> Layout:
    """Lay out the first rows of a file, none of them blank."""
    if not lines:
        raise InputError("there are no rows of data; give a table with a row of each class")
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
    if passed := [(n, cells) for i, (n, cells) in enumerate(lines[:first]) if i != at]:
        notes.append(f"{counted(len(passed), 'line')} above the data skipped")
    for number, cells in passed:
        if (at is not None and number > lines[at][0]) or any(kind(c) == "number" for c in cells):
            text = quoted(" ".join(filter(None, _texts(cells))))
            warnings.append(
                f"line {number} ({text}) was taken for a note and skipped; --skip N "
                "says how many lines stand above the table"
            )
    if at is None:
        return Layout(first, body.filled, (), tuple(notes), tuple(warnings))
    names = _names(top[at], [cells for _, cells in lines[first:]], body)
    width = max(filled_length(names), min(body.filled, len(names)))
    return Layout(first, width, unique_names(names[:width]), tuple(notes), tuple(warnings))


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


_EITHER_WAY = re.compile(r"[^0-9]*[1-9][0-9]{0,2}[.,][0-9]{3}[^0-9]*")


def find_decimal(lines: Iterable[Line], separator: str, warnings: list[str]) -> str:
    """The decimal mark that most numbers show. `1,234` and `1.234` show neither."""
    votes = {".": 0, ",": 0}
    doubtful: dict[str, tuple[int, str]] = {}
    marked, bare, ungrouped = set(), set(), False
    for number, cells in lines:
        for j, cell in enumerate(cells):
            if not isinstance(cell, str):
                continue
            if "." not in cell and "," not in cell:
                if (digits := cell.strip(" +-")).isdigit():
                    bare.add(j)
                    ungrouped |= len(digits) > 3
                continue
            readings = [mark for mark in votes if plain_number(cell, mark)]
            if len(readings) == 1:
                votes[readings[0]] += 1
            elif readings and _EITHER_WAY.fullmatch(cell):
                doubtful.setdefault("." if "." in cell else ",", (number, cell))
                marked.add(j)
        if max(votes.values()) > 50:
            break
    if any(votes.values()) or not doubtful:
        return "," if votes[","] > votes["."] else "."
    number, cell = doubtful.get(",") or doubtful["."]
    question = f"line {number} has {quoted(cell)}, whose mark may be decimal or set off thousands"
    remedy = "--decimal . or --decimal , says which is the decimal mark"
    if "," in doubtful:
        if separator != "," or "." in doubtful:
            raise InputError(f"{question}; {remedy}")
        warnings.append(f"{question}; it was read as thousands, and {remedy}")
    elif separator == ";" and not ungrouped:
        if marked & bare:
            raise InputError(f"{question}; {remedy}")
        warnings.append(f"{question}; it was read as decimal, and {remedy}")
    return "."
