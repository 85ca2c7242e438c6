"""Telling whether a row near the top of a table is a header, a row of data or a comment."""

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

_PROBED_ROWS = 9
"""About how many rows are examined to tell which columns are numeric."""
_PROBED_CELLS = 50
"""How many cells of a row are examined for vectors."""
_FEW_NUMBERS = 4
"""Up to this many numbers in a row are too few to show a pattern."""
_YEAR = re.compile(r"(18|19|20)[0-9][0-9](\.0)?")
_DASHES = re.compile("[-=:–—]*")


def filled_length(cells: Sequence[Any]) -> int:
    """The number of cells up to the last that is not blank."""
    end = len(cells)
    while end and isinstance(cells[end - 1], str) and not cells[end - 1].strip():
        end -= 1
    return end


def texts_of(cells: Sequence[Any]) -> list[str]:
    """The cells as strings, without the spaces around them."""
    return [str(cell).strip() for cell in cells]


def filled_count(cells: Sequence[Any]) -> int:
    """The number of cells that are not blank."""
    return sum(map(bool, texts_of(cells)))


def _are_monotone(texts: Sequence[str]) -> bool:
    """Whether these numbers strictly increase or strictly decrease."""
    values = list(map(float, texts))
    return sorted(set(values)) in (values, values[::-1])


def _counts_from_one(texts: Sequence[str]) -> bool:
    return all(text == str(number) for number, text in enumerate(texts, 1))


class DataRows:
    """What the rows of data look like, so that a row at the top can be compared with them.

    It is judged from the later half of the given lines, which is unlikely to hold titles or notes.
    """

    def __init__(self, lines: Sequence[Line], options: ReadOptions) -> None:
        lengths = Counter(len(cells) for _, cells in lines)
        self.length = max(lengths, key=lambda length: lengths[length] if length > 1 else 0)
        """The usual number of cells in a row."""
        self.rows = [cells for _, cells in lines if len(cells) == self.length]
        later = self.rows[len(self.rows) // 2 :]
        probe = later[:: max(len(later) // _PROBED_ROWS, 1)]
        self.numeric = []
        """For each column, whether it mostly holds numbers."""
        for_kinds = probe[:3] if self.length > 50 else probe  # wide rows take long to examine
        for j in range(self.length):
            kinds = [kind(cells[j]) for cells in for_kinds]
            self.numeric.append(kinds.count("number") >= max(kinds.count("word"), 1))
        self.filled = max(map(filled_length, self.rows))
        """The number of columns up to the last one that holds anything."""
        self.used = max(filled_count(cells) for cells in probe)
        """The most cells that a row of data fills."""
        self.label_names = LABEL_NAMES | LIKELY_NAMES | {plain_name(str(options.label))} - {"none"}
        self.label = str(options.label)

    def recurs(self, cells: Sequence[Any], j: int) -> bool:
        """Whether another row has the same text as this row in column `j`."""
        text = str(cells[j]).strip().casefold()
        return any(row is not cells and str(row[j]).strip().casefold() == text for row in self.rows)

    def count_kinds(self, cells: Sequence[Any]) -> tuple[int, int]:
        """How many numbers and how many words this row has in the numeric columns."""
        kinds = [kind(cell) for cell, numeric in zip(cells, self.numeric, strict=False) if numeric]
        return kinds.count("number"), kinds.count("word")

    def known_words(self, cells: Sequence[Any]) -> list[bool]:
        """For each word that this row has in a text column, whether another row has it too."""
        return [
            self.recurs(cells, j)
            for j, numeric in enumerate(self.numeric[: len(cells)])
            if not numeric and kind(cells[j]) == "word"
        ]

    def unique_word(self, cells: Sequence[Any]) -> str | None:
        """A word that only this row has, in a column where every other word is repeated."""
        for j, numeric in enumerate(self.numeric[: len(cells)]):
            if not numeric and kind(cells[j]) == "word" and not self.recurs(cells, j):
                others = Counter(str(row[j]).strip() for row in self.rows if row is not cells)
                if len(others) > 1 and min(others.values()) > 1:
                    return str(cells[j]).strip()
        return None

    def could_be_header(self, cells: Sequence[Any]) -> bool:
        """Whether a row that was read as data might be a header, and so deserves a warning.

        Such a row has a unique word beside an ordered series of numbers, such as doses or years,
        or its numbers count from 1.
        """
        numbers = [j for j, numeric in enumerate(self.numeric[: len(cells)]) if numeric]
        texts = [str(cells[j]).strip() for j in numbers]
        if len(texts) > _FEW_NUMBERS and _counts_from_one(texts):
            return True
        if not (self.unique_word(cells) and all(map(PLAIN.fullmatch, texts))):
            return False
        is_series = len(texts) > 2 or (texts and all(map(_YEAR.fullmatch, texts)))
        return bool(is_series) and _are_monotone(texts) and not self.recurs(cells, numbers[-1])

    def is_full(self, cells: Sequence[Any]) -> bool:
        """Whether a row fills enough cells to be a header or data, and not a title or a note."""
        return 2 * filled_count(cells) > self.used or (
            len(cells) == self.length == 2 and bool(texts_of(cells)[1])
        )

    def is_header(self, cells: Sequence[Any]) -> bool:
        """Whether a row looks like the names of the columns."""
        pairs = zip(cells, self.rows[-1], strict=False)
        if any(
            isinstance(a, str) and (" " in a or "," in a) and are_vectors([a, b])
            for a, b in islice(pairs, _PROBED_CELLS)
        ):
            return False  # it holds a vector, as the last row does
        numbers, words = self.count_kinds(cells)
        if words > numbers:
            return True
        if not numbers:
            known_words = self.known_words(cells)
            return 4 * sum(known_words) < len(known_words)
        return self._numbers_are_names(cells, words)

    def _numbers_are_names(self, cells: Sequence[Any], words: int) -> bool:
        """Whether a row that is mostly numbers is a header, as of years, wavelengths or positions.

        `words` is how many words the row has in numeric columns.
        """
        texts = texts_of(cells[: self.length])
        if len(set(texts) - {""}) < filled_count(texts):
            return False  # names are distinct
        numbers = [j for j, text in enumerate(texts) if kind(text) == "number"]
        is_truth_table = self._is_truth_table_row(cells, numbers)
        # A header may have a usual name for the label.
        for j, text in enumerate(texts):
            if kind(text) == "word" and plain_name(text) in self.label_names:
                # A single letter such as "y" may also be a value in a small column of text.
                is_small_table = len(self.rows) <= 3 or is_truth_table
                may_be_value = len(text) == 1 and not self.numeric[j] and is_small_table
                return not (may_be_value or self.recurs(cells, j))
        if self._has_label_number(cells, texts, numbers, words):
            return True
        # A header may have years in order, if the rows below it mostly have none.
        years = [texts[j] for j in numbers]
        are_years = all(map(_YEAR.fullmatch, years)) and _are_monotone(years)
        if are_years and not any(self.known_words(cells)):
            below = [row[j] for row in self.rows[len(self.rows) // 2 :] for j in numbers]
            years_below = sum(bool(_YEAR.fullmatch(str(cell).strip())) for cell in below)
            if len(self.rows) > 3 and (words or self.unique_word(cells)):
                return 2 * years_below < len(below)
            if len(years) > 1:
                return not years_below
        # A header may count 1, 2, 3 and so on beside a blank corner, as R names columns.
        if not texts[0] and len(texts) > 2 and _counts_from_one(texts[1:]):
            return len(self.rows) > 2
        # A header may count 0, 1, 2 and so on, as pandas names columns.
        counting = [text for text in texts if text.isdigit()]
        if counting != [str(j) for j in range(len(counting))] or len(counting) < len(texts) - 2:
            return False
        if len(counting) == len(texts) or not texts[0]:
            is_large_enough = len(counting) > 2 and len(self.rows) > 3
            return is_large_enough and not self.recurs(cells, len(texts) - 1)
        if len(counting) < 2:
            return False
        return words > 0 or not (is_truth_table or any(self.known_words(cells)))

    def _has_label_number(
        self, cells: Sequence[Any], texts: Sequence[str], numbers: Sequence[int], words: int
    ) -> bool:
        """Whether a row of rising whole numbers is a header with the label that the user named.

        The user's number may also be a position, so there must be a further sign of a header.
        """
        if not self.label.isdecimal() or self.label not in texts:
            return False
        whole = [float(texts[j]) for j in numbers if texts[j].isdecimal()]
        if len(whole) < len(numbers) or whole != sorted(whole) or any(self.known_words(cells)):
            return False
        if words >= len(numbers):
            return True
        if self.recurs(cells, texts.index(self.label)):
            return False
        is_beyond_last_column = float(self.label) > self.length
        return is_beyond_last_column or (words > 0 and len(numbers) <= _FEW_NUMBERS)

    def _is_truth_table_row(self, cells: Sequence[Any], numbers: Sequence[int]) -> bool:
        """Whether a row such as `0, 1, name` could be the first row of a small table of data.

        It could if its numbers recur below, and if a text column has a different word in every row
        or only two words. Its own word then need not recur. `numbers` are the positions of its
        numbers.
        """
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
        """Whether a row that was taken for the header might be data, and so deserves a warning.

        Such a row is mostly numbers, and has too few of them to show a pattern.
        """
        numbers, words = self.count_kinds(cells)
        names = [plain_name(text) for text in texts_of(cells) if kind(text) != "number"]
        return (
            max(words, 1) <= numbers <= _FEW_NUMBERS
            and self.label_names.isdisjoint(names)
            and all(names)
        )

    def is_data(self, cells: Sequence[Any]) -> bool:
        """Whether a row below the header is data.

        A second row of names, a row of units and a row of dashes are not: they have neither numbers
        nor words that other rows have.
        """
        texts = texts_of(cells)
        are_dashes = all(map(_DASHES.fullmatch, texts))
        if are_dashes and (any(self.numeric) or "---" in "".join(texts[:2])):
            return False
        numbers, words = self.count_kinds(cells)
        if numbers or not any(self.numeric):
            return True
        known_words = self.known_words(cells)
        if any(known_words):
            return True
        # In a tiny table, a word in the only numeric column is more likely a typo than a unit.
        is_unit = words > 1 or (words == 1 and (not known_words or len(self.rows) > 3))
        return not (is_unit or any(text.startswith(("(", "[")) for text in texts))

    def is_comment(self, cells: Sequence[Any]) -> bool:
        """Whether a row starts with `#`, and not with a spreadsheet's error such as #DIV/0!."""
        return bool(re.match(r"\s*#(?![A-Z/0]+[!?]|N/A)", str(cells[0])))
