"""The spellings of a missing value that a user adds, such as -999."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from separability.errors import InputError, option_name
from separability.evidence.reading import ClassName
from separability.support.text import quoted
from separability.tables.cells import numbers as spelling
from separability.tables.cells.columns import BadCell, Column, Distinct, Numbers, nearest_double
from separability.tables.cells.labels import Coded


def _value(code: str) -> float | None:
    """The number that a code spells, with either decimal mark; None if the code is a word."""
    number = spelling.plain_number(code) or spelling.plain_number(code, ",")
    return None if number is None else float(number)


def spelled_codes(given: Iterable[Any]) -> tuple[str, ...]:
    """Spell the user's codes as text, and add each number as a 32-bit float would hold it.

    >>> spelled_codes([-999, " none ", -99.9])
    ('-999', 'none', '-99.9', '-99.9000015258789')
    """
    codes = []
    for code in (spelling.tidy(str(code)) for code in given if code is not None):
        codes.append(code)
        if (value := _value(code)) is None:
            continue
        if math.isinf(value):
            raise InputError(
                f"{option_name('na_values')} has {quoted(code)}, which is too large for a code"
            )
        with np.errstate(over="ignore"):
            single = np.float32(value)
        prints_as_code = float(str(single)) == value
        if prints_as_code and float(single) != value:
            codes.append(repr(float(single)))
    return tuple(dict.fromkeys(codes))


class MissingCodes:
    """The user's codes for a missing value.

    A number matches the cells that round to the same double, and a word matches in any letter case.
    """

    def __init__(self, codes: Sequence[str], decimal: str = ".") -> None:
        self.codes, self.decimal = codes, decimal
        self.words = {code.casefold() for code in codes if _value(code) is None}
        self.doubles = [value for value in map(_value, codes) if value is not None]
        self.doubles += [float(word) for word in self.words & {"inf", "-inf"}]

    def matches(self, cell: Any) -> bool:
        if spelling.is_absent(cell):
            return False
        if isinstance(cell, ClassName):
            return cell.is_among(self.codes)
        if isinstance(cell, spelling.NUMBER_TYPES):
            return nearest_double(cell) in self.doubles
        text = spelling.tidy(spelling.as_text(cell))
        number = spelling.plain_number(text, self.decimal)
        return text.casefold() in self.words if number is None else float(number) in self.doubles


class WithCodes(Column):
    """A view of a column in which the cells that match the user's codes are missing."""

    def __init__(self, column: Column, codes: MissingCodes) -> None:
        self.column, self.codes = column, codes
        self.holds_vectors = column.holds_vectors
        self.categories, self.ordered = column.categories, column.ordered

    @cached_property
    def _distinct(self) -> Distinct:
        values, rows = self.column.coded()
        values = [None if self.codes.matches(value) else value for value in values]
        return Distinct((values, rows), self.codes.decimal, getattr(self.column, "text", None))

    def sample(self) -> Sequence[Any]:
        return [None if self.codes.matches(cell) else cell for cell in self.column.sample()]

    def coded(self) -> Coded:
        return self._distinct.coded()

    def is_text(self) -> bool:
        return self.column.is_text() and self._distinct.is_text()

    def numbers(self) -> Numbers:
        try:
            numbers = self.column.numbers()
        except BadCell:  # the cell may be a code that is a word
            if self.holds_vectors:
                raise
            return self._distinct.numbers()
        coded = np.isin(numbers.values.astype(np.float64, copy=False), self.codes.doubles)
        rows = np.flatnonzero(coded.any(axis=1) if coded.ndim > 1 else coded)
        return replace(numbers, missing=np.union1d(numbers.missing, rows))
