"""Whether a row near the top of a table holds names, data or a remark."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import Any

from separability.tables.cells.numbers import PLAIN, kind
from separability.tables.cells.vectors import are_vectors
from separability.tables.column_names import (
    LABEL_NAMES,
    LIKELY_NAMES,
    plain_name,
)
from separability.tables.options import ReadOptions

Line = tuple[int, Sequence[Any]]
"""The number of the line on which a row starts, and its cells. A blank cell is a string."""

_PROBE = 9
_TOP_CELLS = 50
_FEW = 4
_YEAR = re.compile(r"(18|19|20)[0-9][0-9](\.0)?")
_RULE = re.compile("[-=:–—]*")


def filled_length(cells: Sequence[Any]) -> int:
    """The number of cells up to the last that is not blank."""
    end = len(cells)
    while end and isinstance(cells[end - 1], str) and not cells[end - 1].strip():
        end -= 1
    return end


def texts_of(cells: Sequence[Any]) -> list[str]:
    return [str(cell).strip() for cell in cells]


def filled_count(cells: Sequence[Any]) -> int:
    return sum(map(bool, texts_of(cells)))


def _are_monotone(texts: Sequence[str]) -> bool:
    values = list(map(float, texts))
    return sorted(set(values)) in (values, values[::-1])


class DataRows:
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
        self.used = max(filled_count(cells) for cells in probe)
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
        return 2 * filled_count(cells) > self.used or (
            len(cells) == self.length == 2 and bool(texts_of(cells)[1])
        )

    def is_header(self, cells: Sequence[Any]) -> bool:
        pairs = zip(cells, self.rows[-1], strict=False)
        if any(
            isinstance(a, str) and (" " in a or "," in a) and are_vectors([a, b])
            for a, b in islice(pairs, _TOP_CELLS)
        ):
            return False
        numbers, words = self.tally(cells)
        if words > numbers:
            return True
        if not numbers:
            familiar = self.familiar(cells)
            return 4 * sum(familiar) < len(familiar)
        return self._numbers_are_names(cells, words)

    def _numbers_are_names(self, cells: Sequence[Any], words: int) -> bool:
        """Years, wavelengths and positions name columns too. `words` stand above numbers."""
        texts = texts_of(cells[: self.length])
        if len(set(texts) - {""}) < filled_count(texts):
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
        names = [plain_name(text) for text in texts_of(cells) if kind(text) != "number"]
        return (
            max(words, 1) <= numbers <= _FEW and self.label_names.isdisjoint(names) and all(names)
        )

    def is_data(self, cells: Sequence[Any]) -> bool:
        """Below a header, more names, units and rules of dashes have no numbers or known words."""
        texts = texts_of(cells)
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
