"""One column of a source, as numbers or as text."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import cached_property, partial
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from separability.errors import Option
from separability.evidence.reading import Verbatim
from separability.points import Indices, nearest_float
from separability.support import limits
from separability.support.text import quoted
from separability.tables.cells import numbers as spelling
from separability.tables.cells.arrays import EXACT_INTEGERS, are_exact_doubles, binary_rounding
from separability.tables.cells.labels import Coded, code_array, code_type, code_values

SAMPLE = 1000
"""How many of the first rows are examined for warnings, and for guesses that are checked later."""
NO_ROWS: Indices = np.zeros(0, np.intp)

_PLAIN_CHARACTERS = re.compile(r"[0-9eE.+\- \n]*")
_LONG_EXPONENT = re.compile(r"e[+-]?[0-9]{5}")


class BadCell(Exception):
    """A cell that cannot be read as a number. `Source.refusal` adds its line and column.

    `reason` continues a sentence about the cell. `is_word` says that it could be a category.
    """

    def __init__(self, row: int, reason: str, is_word: bool = False) -> None:
        super().__init__(row, reason, is_word)
        self.row, self.reason, self.is_word = row, reason, is_word


@dataclass(frozen=True, eq=False)
class Numbers:
    """A column of numbers, or of vectors of one length, without infinities."""

    values: NDArray[Any]
    """The numbers, in a type whose cast to float64 rounds correctly; a matrix for vectors.

    The values in missing rows are arbitrary.
    """
    missing: Indices
    """The rows whose cell is missing."""
    exact: Callable[[Indices], Iterable[Any]] | None = None
    """Gives the exact numbers or vectors of some rows; None if the doubles are exact."""
    rounding: float = 0.0
    """The relative error with which the numbers were stored, if they come from floats."""
    doubt: str = ""
    """Why the cells may not be numbers after all, as the end of a sentence."""


class Column(ABC):
    """One raw column, which can be read as numbers, as distinct values or as categories."""

    holds_vectors = False
    categories: Sequence[Any] = ()
    """The values in the order in which the source declares them, if it does."""
    ordered = False
    """Whether that order is declared to be a ranking."""

    @abstractmethod
    def sample(self) -> Sequence[Any]:
        """The first `SAMPLE` cells."""

    @abstractmethod
    def coded(self) -> Coded:
        """The distinct cells, and which one each row has."""

    @abstractmethod
    def numbers(self) -> Numbers:
        """The cells as numbers; raises `BadCell`."""

    def is_text(self) -> bool:
        """Whether the column is meant as categories."""
        return False

    def levels(self, declared: bool = False) -> Coded:
        """The cells as categories, sorted or in the `declared` order. Missing is "", and last."""
        values, codes = self.coded()
        spelling.require_distinct_text(values)
        names = [level_name(value) for value in values]
        levels = sorted(set(names), key=_level_order)
        if declared:
            place = {level_name(value): i for i, value in enumerate(self.categories)}
            levels.sort(key=lambda level: place.get(level, len(place)))
        rank = {level: i for i, level in enumerate(levels)}
        return levels, np.array([rank[name] for name in names], code_type(len(levels)))[codes]


def level_name(value: Any) -> str:
    """A cell as a category; "" if it is missing."""
    if isinstance(value, Verbatim):
        return str(value)
    if spelling.is_absent(value):
        return ""
    if isinstance(value, spelling.NUMBER_TYPES) and not spelling.is_infinite(value):
        return spelling.number_key(value)
    text = spelling.tidy(spelling.as_text(value))
    return "" if text.lower() in spelling.MISSING else text


def _level_order(level: str) -> tuple[bool, float, str]:
    """Sort numbers first and by value, then words, and the missing level last."""
    number = spelling.plain_number(level)
    return not level, math.inf if number is None else float(number), level


def written_rounding(cells: Sequence[Any]) -> float:
    """The relative precision of cells that are floats or were printed from them; else 0.

    Text is taken for printed doubles if its longest numbers have 15 to 21 significant digits.
    """
    digits = 0
    for cell in cells[:50]:
        if isinstance(cell, float | np.floating):
            return binary_rounding(np.result_type(cell))
        text = str(cell) if isinstance(cell, str | Decimal) else ""
        if len(text) > 15 and "." in text:
            mantissa = text.lower().partition("e")[0]
            digits = max(digits, len(mantissa.replace(".", "").strip(" +-0")))
    return max(5 * 10.0**-digits, 2.0**-53) if 15 <= digits <= 21 else 0.0


class Native(Column):
    """A NumPy array of booleans, integers or floats of at most 64 bits. NaN is a missing cell."""

    def __init__(self, values: NDArray[Any]) -> None:
        self.values = values

    def sample(self) -> Sequence[Any]:
        return self.values[:SAMPLE].tolist()

    def coded(self) -> Coded:
        return code_array(self.values)

    def numbers(self) -> Numbers:
        values = self.values
        if values.dtype.kind != "f":
            return Numbers(values, NO_ROWS, None if are_exact_doubles(values) else values.take)
        missing = np.flatnonzero(~np.isfinite(values))
        infinite = missing[np.isinf(values[missing])]
        if len(infinite):
            raise infinite_cell(int(infinite[0]))
        return Numbers(values, missing, rounding=binary_rounding(values.dtype))


def infinite_cell(row: int) -> BadCell:
    """The fault of a cell in this row that is infinite."""
    return BadCell(row, "is infinite")


class Distinct(Column):
    """Cells of any type, held as their distinct values and an index for each row.

    If `text` is given, it says whether they are categories, whatever they look like.
    """

    def __init__(self, coded: Coded, decimal: str = ".", text: bool | None = None) -> None:
        self.values, self.codes = coded
        self.decimal, self.text = decimal, text

    def sample(self) -> Sequence[Any]:
        return [self.values[code] for code in self.codes[:SAMPLE].tolist()]

    def coded(self) -> Coded:
        return self.values, self.codes

    def is_text(self) -> bool:
        if self.text is not None:
            return self.text
        counts = np.bincount(self.codes, minlength=len(self.values))
        kinds = np.array([spelling.kind(value) for value in self.values])
        numbers, words = (counts[kinds == kind].sum() for kind in ("number", "word"))
        if words > numbers:
            return not spelling.are_quantities(list(compress(self.values, kinds == "word")))
        if numbers:
            return False
        # Cells such as "-" and "none" are missing among numbers, but by themselves are levels.
        levels, _ = self.levels()
        return levels != [""]

    def numbers(self) -> Numbers:
        exact = np.zeros(len(self.values), object)
        doubles = np.full(len(self.values), np.nan)
        faults = {}
        for i, value in enumerate(self.values):
            try:
                if (number := self._number(value)) is not None:
                    exact[i], doubles[i] = number, nearest_double(number)
            except BadCell as fault:
                faults[i] = fault
        if faults:
            row = int(np.isin(self.codes, list(faults)).argmax())
            first = faults[int(self.codes[row])]
            raise BadCell(row, first.reason, first.is_word)
        values = doubles[self.codes]
        are_doubles = all(map(_is_double, exact))
        return Numbers(
            values,
            np.flatnonzero(np.isnan(values)),
            None if are_doubles else exact[self.codes].take,
            written_rounding(exact[self.codes[:50]].tolist()),
            spelling.possible_misreading(self.values, doubles),
        )

    def _number(self, value: Any) -> Any:
        """The exact number in a cell, or None if it is missing. The caller sets a fault's row."""
        if spelling.is_absent(value):
            return None
        if spelling.is_infinite(value):
            raise infinite_cell(0)
        if not isinstance(value, spelling.NUMBER_TYPES):
            text = spelling.as_text(value).strip()
            if (value := spelling.plain_number(text, self.decimal)) is None:
                if text.lower() in spelling.NO_NUMBER:
                    return None
                raise self._not_a_number(text)
        if isinstance(value, str | Decimal) and (reason := spelling.beyond_limits(str(value))):
            raise BadCell(0, f"is {quoted(str(value))}, which {reason}")
        return value

    def _not_a_number(self, text: str) -> BadCell:
        if spelling.INFINITE.fullmatch(text):
            return infinite_cell(0)
        if spelling.kind(text) == "number":
            return BadCell(
                0,
                f"is {quoted(text)}, but the decimal mark is {self.decimal!r}; write all numbers "
                f"one way, or name the mark with {Option('decimal')}",
            )
        what = "a number with a unit" if spelling.QUANTITY.fullmatch(text) else "among numbers"
        return BadCell(0, f"is {quoted(text)}, {what}", is_word=True)


def nearest_double(number: Any) -> float:
    """Round a number, or a plain number's text, correctly."""
    if isinstance(number, int | Fraction | np.longdouble):
        return nearest_float(*spelling.ratio(number))
    return float(number)


def _is_double(number: Any) -> bool:
    """A quick test that a double holds this number exactly. It may miss some that one does."""
    if isinstance(number, str):
        return len(number) < 16 and number.lstrip("+-").rstrip(".").isdigit()
    return isinstance(number, float) or (isinstance(number, int) and abs(number) <= EXACT_INTEGERS)


def _pick(cells: Sequence[Any], rows: Indices) -> list[Any]:
    return [cells[row] for row in rows.tolist()]


class Cells(Column):
    """Cells of any type, held as a sequence with one for each row."""

    def __init__(self, cells: Sequence[Any], decimal: str = ".", text: bool | None = None) -> None:
        self.cells, self.decimal, self.text = cells, decimal, text

    @cached_property
    def _distinct(self) -> Distinct:
        return Distinct(code_values(self.cells), self.decimal, self.text)

    @cached_property
    def _plain(self) -> Numbers | None:
        """The column converted in one step, if it is all floats or plain numbers; else None."""
        cells = self.cells
        if len(cells) and type(cells[0]) is float and set(map(type, cells)) == {float}:
            return Native(np.array(cells)).numbers() if math.inf not in map(abs, cells) else None
        try:
            joined = "\n".join(cells).lower()
            if not _PLAIN_CHARACTERS.fullmatch(joined) or _LONG_EXPONENT.search(joined):
                return None
            values = np.fromiter(map(float, cells), np.float64, len(cells))
        except (TypeError, ValueError):
            return None
        longest = max(map(len, cells), default=0)
        if longest > limits.DIGITS or (self.decimal != "." and "." in joined):
            return None
        if longest < 16 and "." not in joined and "e" not in joined:
            return Numbers(values, NO_ROWS)  # integers of at most 15 digits are exact
        rounding = written_rounding(cells) if longest > 15 else 0.0
        return Numbers(values, NO_ROWS, partial(_pick, cells), rounding)

    def sample(self) -> Sequence[Any]:
        return self.cells[:SAMPLE]

    def coded(self) -> Coded:
        return self._distinct.coded()

    def is_text(self) -> bool:
        return self.text or (self._plain is None and self._distinct.is_text())

    def numbers(self) -> Numbers:
        return self._plain or self._distinct.numbers()
