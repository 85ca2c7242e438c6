"""Turning the cells of a row into its exact features."""

import math
import re
from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property, lru_cache
from operator import itemgetter
from typing import Any

from separability.checker.readers import cells
from separability.checker.readers.cells import integers
from separability.checker.readers.doubles import LazyCells
from separability.checker.readers.memory import Entries
from separability.evidence.reading import ReadSpec

_SHORT_DECIMAL = re.compile(r"-?[0-9]{1,99}(?:\.[0-9]{1,99})?")
"""The usual spelling of a number, which needs none of the general rules."""


def features_of(record: ReadSpec, position: int) -> int:
    """The number of features that the column at this position gives."""
    if position in record.levels:
        return len(record.coded_levels(position))
    return record.vectors.get(position, 1)


def cell_at(entries: Entries, position: int) -> Any:
    """One cell of a dense or sparse row."""
    return entries.get(position, 0) if isinstance(entries, dict) else entries[position]


class Encoder:
    """Encodes rows as a record says.

    A number is one feature, a vector gives one for each entry, and text gives a 0/1 feature for
    each of its levels.
    """

    def __init__(self, record: ReadSpec) -> None:
        self.record = record
        self.clean = cells.without_codes(record.na_values, record.decimal)
        self.plain = record.label is record.counts is record.ids is None and not (
            record.dropped or record.levels or record.vectors or record.filled
        )
        """Whether every column is one feature, as it stands."""
        self._cached_variable = lru_cache(1 << 17)(self._variable)
        self.feature_of: dict[int, int] = {}
        """The first feature of each column of numbers or vectors."""
        self.indices: list[int] = []
        """The features that come from numbers or vectors, if there is also text."""
        self.levels: dict[int, dict[str, int | None]] = {}
        """For each text column, the feature of each level; None for a reference level."""
        count = 0
        for j in () if self.plain else record.features():
            end = count + features_of(record, j)
            if j in record.levels:
                self.levels[j] = dict.fromkeys(record.levels[j])
                self.levels[j].update(zip(record.coded_levels(j), range(count, end), strict=True))
            else:
                self.feature_of[j] = count
                if record.levels:
                    self.indices += range(count, end)
            count = end
        self.pick = itemgetter(*self.feature_of) if len(self.feature_of) > 1 else None

    def features(self, entries: Entries) -> tuple[Sequence[int], int, list[int] | None] | None:
        """A row's numerators, denominator and feature indices, as `Row` holds them.

        The result is None if a number is missing.
        """
        record = self.record
        if type(entries) is LazyCells:
            only_numbers = not (record.levels or record.vectors or record.na_values)
            if only_numbers and (scaled := entries.integers(self.positions)):
                return *scaled, None
            entries = entries[:]
        indices: list[int] | None = None
        if isinstance(entries, dict):
            if record.vectors or (record.na_values and self.clean(0) is None):
                raise ValueError("sparse rows have neither vectors nor missing zeros")
            used = [j for j in entries if j in self.feature_of or (self.plain and j >= 0)]
            values: Sequence[Any] = [entries[j] for j in used]
            indices = used if self.plain else [self.feature_of[j] for j in used]
        elif self.plain:
            values = entries[: record.width]
        elif record.vectors:
            values = []
            for j in self.feature_of:
                values += self._vector(entries[j], j) if j in record.vectors else [entries[j]]
        else:
            values = self.pick(entries) if self.pick else [entries[j] for j in self.feature_of]
        if record.na_values:
            values = list(map(self.clean, values))
        if (exact := integers(values, record.decimal)) is None:
            return None
        numerators, denominator = exact
        if not self.levels:
            return numerators, denominator, indices
        hot = [features[self._level(entries[j])] for j, features in self.levels.items()]
        ones = [feature for feature in hot if feature is not None]
        indices = [*(self.indices if indices is None else indices), *ones]
        return [*numerators, *[denominator] * len(ones)], denominator, indices

    def variables(self, entries: Entries) -> list[Any] | None:
        """The value in each used column of a row: a level, a ratio or a list of ratios.

        The result is None if a value is missing.
        """
        values = []
        for j in self.positions:
            cell = cell_at(entries, j)
            convert = self._cached_variable if type(cell) in (str, int) else self._variable
            values.append(convert(cell, j))
        if None in values:
            return None
        for j, value in zip(self.positions, values, strict=True):
            if j in self.levels and value not in self.levels[j]:
                raise ValueError(f"{value[:40]!r} is not among the levels")
        return values

    @cached_property
    def positions(self) -> list[int]:
        """The positions of the columns that give features."""
        return self.record.features()

    def _variable(self, cell: Any, position: int) -> Any:
        if position in self.levels:
            level = self._level(cell)
            return level if level or level in self.levels[position] else None
        if position not in self.record.vectors:
            return self._ratio(cell)
        ratios = list(map(self._ratio, self._vector(cell, position)))
        return None if None in ratios else ratios

    def _ratio(self, cell: Any) -> cells.Ratio | None:
        """A number in lowest terms, or None if it is missing."""
        cell, decimal = self.clean(cell) if self.record.na_values else cell, self.record.decimal
        if type(cell) is float and cell - cell == 0:
            return cell.as_integer_ratio()
        if type(cell) is str and decimal == "." and _SHORT_DECIMAL.fullmatch(cell):
            return Decimal(cell).as_integer_ratio()
        if (exact := integers([cell], decimal)) is None:
            return None
        common = math.gcd(exact[0][0], exact[1])
        return exact[0][0] // common, exact[1] // common

    def _level(self, cell: Any) -> str:
        return cells.level(self.clean(cell) if self.record.na_values else cell)

    def _vector(self, cell: Any, position: int) -> Sequence[Any]:
        entries = cells.vector(self.clean(cell) if self.record.na_values else cell)
        if entries is None:
            return [None]
        if len(entries) != (length := self.record.vectors[position]):
            raise ValueError(f"a vector has {len(entries)} entries, not {length}")
        if self.record.decimal == ",":  # inside a vector, the decimal mark is always a point
            return [e.replace(".", ",") if isinstance(e, str) else e for e in entries]
        return entries
