"""The dialect of delimited text: how its lines split into cells, and its decimal mark."""

import csv
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from separability.errors import InputError, Option, option_name
from separability.support import limits
from separability.support.text import quoted
from separability.tables.cells.numbers import kind, plain_number
from separability.tables.cells.vectors import are_vectors
from separability.tables.formats.csv.header import Line, filled_length

SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
"""The separators that are recognised without being named, and what notes call them."""
_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_WORD = re.compile(r'"((?:[^"]|"")*)"(?=[ \t]|$)|([^ \t]+)')
_NAME = re.compile(r"[^\W\d][\w.-]*")
_ONE_VECTOR = re.compile(r"\s*(\[[^\[\]]*\]\s*)?")
_COMMENT_STARTS = ("#", "```", "\x1a")
_TOP_ROWS = 45
_MAX_TOP_LINES = 5000
_AMBIGUOUS_NUMBER = re.compile(r"[^0-9]*[1-9][0-9]{0,2}[.,][0-9]{3}[^0-9]*")
"""A number such as 1,234, whose mark may be the decimal one or may set off thousands."""


def named_separator(name: str) -> str:
    """The separator that the user gave as a character, or by a name such as `tab`."""
    separator = _NAMES.get(name.lower(), name)
    if len(separator) != 1 or separator in '"\r\n':
        raise InputError(
            f"{option_name('separator')} is {name!r}; give one character, 'tab' or 'space'"
        )
    return separator


def split_rows(lines: Iterable[str], separator: str, skip: int = 0) -> Iterator[Line]:
    """The rows of cells after the first `skip` lines, without blank lines and comments."""
    lines, number = islice(lines, min(skip, sys.maxsize), None), skip
    for line in lines:
        number += 1
        start, text = number, line.rstrip("\r\n")
        if separator == " ":
            cells = [bare or inner.replace('""', '"') for inner, bare in _WORD.findall(text)]
        elif '"' not in text:
            cells = text.split(separator)
        else:
            cells, spanned = _split_quoted(line, lines, separator, start)
            number += spanned - 1
        is_long_line = len(text) > limits.FIELD_CHARACTERS
        if is_long_line and any(len(cell) > limits.FIELD_CHARACTERS for cell in cells):
            raise _long_field(start)
        if not filled_length(cells):
            continue
        if separator == " " and text.startswith("# ") and start > skip + 1:
            continue
        if len(cells) > 1 or not cells[0].startswith(_COMMENT_STARTS):
            yield start, cells


def _split_quoted(
    line: str, rest: Iterator[str], separator: str, start: int
) -> tuple[list[str], int]:
    """The cells of a row that has quotes, and the number of lines that the row takes.

    A quoted cell may go on past the end of `line`, and then takes further lines from `rest`.
    """
    unclosed = f"line {start} opens a quote that is never closed; close or remove it"
    taken = [line]

    def lines() -> Iterator[str]:
        yield line
        for following in rest:
            taken.append(following)
            yield following
        raise InputError(unclosed)

    try:
        cells = next(csv.reader(lines(), delimiter=separator, skipinitialspace=True))
    except csv.Error:
        raise _long_field(start) from None
    if len(taken) > 1:
        # A stray quote would otherwise swallow the rows up to the next quoted field.
        try:
            next(csv.reader(taken, delimiter=separator, skipinitialspace=True, strict=True))
        except csv.Error:
            raise InputError(unclosed) from None
    return cells, len(taken)


def _long_field(line: int) -> InputError:
    return InputError(
        f"line {line} has a field of more than the limit of {limits.FIELD_CHARACTERS:,} "
        "characters; shorten it, or close its quote"
    )


def top_lines(lines: Iterable[str]) -> list[str]:
    """The lines of the first few dozen rows, from which the separator is guessed.

    An indented line inside quotes continues its row, because NumPy prints a long vector on hundreds
    of such lines.
    """
    top, rows, quotes = [], 0, 0
    for line in islice(lines, _MAX_TOP_LINES):
        continues_row = quotes % 2 == 1 and line.startswith(" ")
        if not continues_row:
            rows += 1
        if rows > _TOP_ROWS:
            break
        top.append(line)
        quotes += line.count('"')
    return top


def find_separator(lines: list[str], spaces: bool) -> str:
    """Guess the separator from the first lines. `spaces` says whether it may be the space.

    The best separator gives rows of equal length, many cells that are numbers, and few cells that
    contain another separator.
    """
    text = "".join(lines)
    is_one_column_of_vectors = (
        "[" in text and lines[1:] and all(map(_ONE_VECTOR.fullmatch, lines[1:]))
    )
    if is_one_column_of_vectors and "\t" not in text:
        return "\t"  # which leaves each line whole
    present = [mark for mark in SEPARATORS if mark in text and mark != " "]
    if spaces and (" " in text or "\t" in text):
        present.append(" ")
    if len(present) < 2:
        return present[0] if present else ","
    samples = {mark: _sample(lines, mark) for mark in present}
    for mark, rows in samples.items():
        if mark != " " and _separates_vectors(rows):
            return mark
    return max(present, key=lambda mark: _score(samples[mark], mark))


def _sample(lines: list[str], separator: str) -> list[Sequence[str]]:
    """The rows that these lines give with this separator, up to the first that cannot be split."""
    rows = []
    try:
        for _, cells in split_rows(lines, separator):
            rows.append(cells)
    except InputError:  # the sample may end inside quotes
        pass
    return rows


def _separates_vectors(rows: Sequence[Sequence[str]]) -> bool:
    """Whether splitting has given rows of equal length with a column of vectors.

    If so, the separator is the true one, even though the commas or spaces inside the vectors would
    get a better score.
    """
    rows = [cells for cells in rows if len(cells) > 1]
    if not rows or any(len(cells) != len(rows[0]) for cells in rows) or len(rows[0]) > 1000:
        return False
    has_words = any(_NAME.fullmatch(cell.strip()) for cell in rows[0])
    columns = zip(*(rows[1:6] or rows), strict=True)  # the first row may be a header
    # Without a word, "1,5 2 0" may as well be three numbers with a decimal comma.
    return any(are_vectors(cells) and (has_words or "[" in cells[0]) for cells in columns)


def _score(rows: Sequence[Sequence[str]], separator: str) -> float:
    """How well a separator has split the first lines into `rows`. Higher is better."""
    rows = rows[len(rows) // 3 :]  # titles and notes stand at the top
    lengths = Counter(len(cells) for cells in rows if len(cells) > 1)
    if 2 * lengths.total() <= len(rows):
        return -2.0
    cells = [cell for row in rows[-10:] for cell in (*row[:10], *row[10:][-10:])]
    others = re.compile("[" + "\t;|,".replace(separator, "") + "]")
    # "1," passes for a number with a decimal comma, but is what splitting "1, 2" at spaces leaves.
    numbers = [kind(cell) == "number" and not cell.endswith(",") for cell in cells]
    mixed = [
        not number and bool(others.search(cell)) and (separator == " " or ", " not in cell)
        for cell, number in zip(cells, numbers, strict=True)
    ]
    # Splitting at spaces hides empty cells, so it must do clearly better than a true separator.
    bonus = 0.001 if separator != " " else 0.0
    regular = max(lengths.values()) / len(rows)
    return 2 * regular + (sum(numbers) - sum(mixed)) / len(cells) + bonus


def find_decimal(
    lines: Iterable[Line], separator: str, warnings: list[str], of_labels: bool
) -> str:
    """The decimal mark that most of the numbers show.

    Numbers such as `1,234` and `1.234` could have either. If there are only such numbers, the file
    is refused, or is read with a decimal point and a warning is added to `warnings`.
    """
    votes = {".": 0, ",": 0}
    doubtful: dict[str, tuple[int, str]] = {}
    columns_with_marks, columns_without_marks, ungrouped = set(), set(), False
    for number, cells in lines:
        for j, cell in enumerate(cells):
            if not isinstance(cell, str):
                continue
            if "." not in cell and "," not in cell:
                if (digits := cell.strip(" +-")).isdigit():
                    columns_without_marks.add(j)
                    ungrouped |= len(digits) > 3
                continue
            readings = [mark for mark in votes if plain_number(cell, mark)]
            if len(readings) == 1:
                votes[readings[0]] += 1
            elif readings and _AMBIGUOUS_NUMBER.fullmatch(cell):
                doubtful.setdefault("." if "." in cell else ",", (number, cell))
                columns_with_marks.add(j)
        if max(votes.values()) > 50:
            break
    if any(votes.values()) or not doubtful:
        return "," if votes[","] > votes["."] else "."
    number, cell = doubtful.get(",") or doubtful["."]
    question = f"line {number} has {quoted(cell)}, whose mark may be decimal or set off thousands"
    remedy = f"{Option('decimal', '.')} or {Option('decimal', ',')} says which is the decimal mark"
    if of_labels:  # those options are for the data
        remedy = "a number without thousands marks, and with a decimal point, leaves no doubt"
    if "," in doubtful:
        if separator != "," or "." in doubtful:
            raise InputError(f"{question}; {remedy}")
        warnings.append(f"{question}; it was read as thousands, and {remedy}")
    elif separator == ";" and not ungrouped:
        if columns_with_marks & columns_without_marks:
            raise InputError(f"{question}; {remedy}")
        warnings.append(f"{question}; it was read as decimal, and {remedy}")
    return "."
