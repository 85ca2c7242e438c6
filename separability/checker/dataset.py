"""Labelled data as the checks see it: streamed rows, rows held in memory, and signed rows."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import repeat
from typing import Self

from separability.checker.arithmetic import PackedRows, product_with
from separability.checker.readers import Data, Row
from separability.checker.readers.doubles import ScaledRow
from separability.errors import InvalidCertificate
from separability.evidence.vectors import Vector, combine
from separability.support.budget import Budget

Wanted = Collection[int] | None
"""The numbers of the rows to read, or None for all rows."""
_MAX_PASSES_BY_ROWS = 6
"""Up to this many products with all rows are quicker than transposing the rows first."""


@dataclass(frozen=True)
class LabelledRows:
    """A stream of exact rows, each with the code of its class.

    Codes count from 0. Of two classes, 1 is the positive one.
    """

    columns: int
    class_count: int
    stream: Callable[[Wanted], Iterator[tuple[int, Row]]]
    sources: Callable[[], Sequence[int]] | None = None
    """The table's column behind each feature. None where each feature is a column of its own."""

    @classmethod
    def of(cls, data: Data, classes: Sequence[str | None], budget: Budget) -> Self:
        """The rows with these labels. None stands for every label that is not named.

        Only a question about two classes may leave other classes out.
        """
        if not classes:
            raise InvalidCertificate("'classes': expected two or more different labels")
        codes = {label: code for code, label in enumerate(classes)}

        def stream(wanted: Wanted) -> Iterator[tuple[int, Row]]:
            for row in data.rows(wanted):
                budget.check()
                if (code := codes.get(row.label, codes.get(None))) is not None:
                    yield code, row
                elif len(classes) > 2:
                    raise InvalidCertificate(f"the class {row.label!r:.40} is not accounted for")

        return cls(data.columns, len(classes), stream, data.feature_columns)

    def rows(self, wanted: Wanted = None) -> Iterator[tuple[int, Row]]:
        """Every row, or each wanted row, after the code of its class."""
        return self.stream(wanted)

    def select(self, numbers: Sequence[int]) -> list[tuple[int, Row]]:
        """The rows with these numbers, in this order. Refuses a number that takes no part."""
        found = {row.number: (code, row) for code, row in self.rows(set(numbers))}
        for number in numbers:
            if number not in found:
                raise InvalidCertificate(f"{row_name(number)} is not among the rows compared")
        return [found[number] for number in numbers]


class HeldRows:
    """Rows held in memory by class, so that comparing two classes reads only their rows."""

    def __init__(self, data: LabelledRows) -> None:
        self._data, self.columns = data, data.columns
        self._by_number = {
            row.number: (code, row._replace(numerators=list(row.numerators)))
            for code, row in data.rows()
        }
        self.by_class: list[list[Row]] = [[] for _ in range(data.class_count)]
        for code, row in self._by_number.values():
            self.by_class[code].append(row)
        if [] in self.by_class:
            raise InvalidCertificate(
                f"class {self.by_class.index([])} (counting from 0) has no rows"
            )

    @cached_property
    def packed(self) -> list[PackedRows]:
        """The rows of each class, packed for testing against many hyperplanes."""
        return list(map(PackedRows, self.by_class))

    def all(self) -> LabelledRows:
        """All rows, with the codes that they were given."""
        return self._recoded({code: code for code in range(self._data.class_count)})

    def versus(self, positive: int, negative: int | None = None) -> LabelledRows:
        """One class against another, or against all the rest."""
        others = range(self._data.class_count) if negative is None else [negative]
        return self._recoded(dict.fromkeys(others, 0) | {positive: 1})

    def _recoded(self, codes: dict[int, int]) -> LabelledRows:
        """The rows of the classes in `codes`, which maps each old code to a new one."""

        def stream(wanted: Wanted) -> Iterator[tuple[int, Row]]:
            if wanted is None:
                for old, new in codes.items():
                    yield from zip(repeat(new), self.by_class[old])
            else:
                found = (self._by_number[i] for i in wanted if i in self._by_number)
                yield from ((codes[old], row) for old, row in found if old in codes)

        return replace(self._data, class_count=max(codes.values()) + 1, stream=stream)


def row_name(number: int) -> str:
    """How a message names a row, by the number that a certificate gives it."""
    return f"row {number} (data rows count from 0)"


class SignedRows:
    """Signed rows z_i, with the products and sums that the checks of a diagnosis take of them."""

    dimension: int
    numerators: dict[int, Vector]
    denominators: dict[int, int]
    """z_i is `numerators[i]` over `denominators[i]`."""
    signs: dict[int, int]
    """The sign y_i that each row has been multiplied by."""

    def row_name(self, number: int) -> str:
        return row_name(number)

    def require(self, rows: Iterable[int]) -> None:
        """Confirm that these rows take part."""
        for number in rows:
            if number not in self.signs:
                name = self.row_name(number)
                raise InvalidCertificate(f"{name} is not among the rows compared")

    def sides(self, vector: Vector) -> tuple[set[int], set[int]]:
        """The rows whose product with the vector is positive, and those where it is negative."""
        if not all(0 <= j < self.dimension for j in vector):
            raise InvalidCertificate(f"a vector has a column outside 0 to {self.dimension - 1}")
        products = self._products(vector) if vector else {}
        right = {number for number, product in products.items() if product > 0}
        return right, products.keys() - right

    def _products(self, vector: Vector) -> Vector:
        """The product of each row's numerators with the vector, where it is not zero."""
        return combine((value, self._columns[j]) for j, value in vector.items())

    @cached_property
    def _columns(self) -> dict[int, Vector]:
        """The rows transposed, so that a product costs only the columns that its vector uses."""
        columns: dict[int, Vector] = defaultdict(dict)
        for number in self.signs:
            for j, x in self.numerators[number].items():
                columns[j][number] = x
        return columns

    def weakly_separated(self, vector: Vector) -> set[int]:
        """The rows on which the vector is strict. Refuses it if any row is on the wrong side."""
        right, wrong = self.sides(vector)
        if wrong:
            name = self.row_name(min(wrong))
            raise InvalidCertificate(f"{name} is on the wrong side of a separator")
        return right

    def weighted_sum(self, weights: Vector) -> tuple[Vector, int]:
        """Σ λ_i z_i, as numerators and a positive denominator. The weights must be positive."""
        self.require(weights)
        for number, weight in weights.items():
            if weight <= 0:
                raise InvalidCertificate(f"the weight of {self.row_name(number)} is not positive")
        common = math.lcm(*{self.denominators[i] for i in weights})
        # Most rows may share one long weight, so rows are added up before they are multiplied.
        groups = defaultdict(list)
        for i, weight in weights.items():
            groups[weight, self.denominators[i]].append(i)
        terms = (
            (weight * (common // denominator), self._sum(rows))
            for (weight, denominator), rows in groups.items()
        )
        return combine(terms), common

    def _sum(self, rows: Sequence[int]) -> Vector:
        """The sum of the numerators of these rows."""
        return combine((1, self.numerators[i]) for i in rows)

    def check_multipliers(self, weights: Vector, columns: set[int] | None = None) -> None:
        """Confirm that Σ λ_i z_i is zero in these columns, or in all of them.

        Then no vector that uses only those columns is strict on all the weighted rows.
        """
        if not weights:
            raise InvalidCertificate("an overlap has no rows")
        for column in self.weighted_sum(weights)[0]:
            if columns is None or column in columns:
                raise InvalidCertificate(
                    f"the weighted rows do not cancel in column {column} (columns count from 0)"
                )


class TwoClassRows(SignedRows):
    """The signed rows z_i = y_i (x_i, 1) of two classes, or z_i = y_i x_i without an intercept.

    Here i is the row's number in the input.
    """

    def __init__(self, data: LabelledRows, intercept: bool) -> None:
        if data.class_count != 2:
            raise InvalidCertificate(f"expected two classes, found {data.class_count}")
        self._features, self._intercept, self._passes = data.columns, intercept, 0
        self.dimension = data.columns + int(intercept)
        self._rows: dict[int, Row] = {}
        self.numerators, self.denominators, self.signs = _OnDemand(self._numerators_of), {}, {}
        for code, row in data.rows():
            self._rows[row.number], self.signs[row.number] = row, 1 if code else -1
            self.denominators[row.number] = row.denominator
        if len(set(self.signs.values())) < 2:
            raise InvalidCertificate("one of the two classes has no rows")

    def _numerators_of(self, number: int) -> Vector:
        row, sign = self._rows[number], self.signs[number]
        places = range(self._features) if row.indices is None else row.indices
        entries = {j: sign * x for j, x in zip(places, row.numerators, strict=True) if x}
        if self._intercept:
            entries[self._features] = sign * row.denominator
        return entries

    def _products(self, vector: Vector) -> Vector:
        self._passes += 1
        if self._passes > _MAX_PASSES_BY_ROWS:
            return super()._products(vector)
        product = product_with([vector.get(j, 0) for j in range(self._features)])
        offset = vector.get(self._features, 0)
        heights = {i: product(row) + offset * row.denominator for i, row in self._rows.items()}
        return {i: self.signs[i] * height for i, height in heights.items() if height}

    def _sum(self, rows: Sequence[int]) -> Vector:
        parts, in_blocks = [], defaultdict(list)
        for i in rows:
            row, sign = self._rows[i], self.signs[i]
            if type(row.numerators) is ScaledRow:
                in_blocks[row.numerators.block, sign, row.denominator].append(row.numerators.number)
            else:
                parts.append((1, self.numerators[i]))
        for (block, sign, denominator), numbers in in_blocks.items():
            ones = [denominator * len(numbers)] if self._intercept else []
            parts.append((sign, dict(enumerate([*block.sum_of(numbers), *ones]))))
        return combine(parts)


class _OnDemand(dict[int, Vector]):
    """Rows that are converted when they are first looked up. Most checks need only a few."""

    def __init__(self, convert: Callable[[int], Vector]) -> None:
        self._convert = convert

    def __missing__(self, number: int) -> Vector:
        self[number] = self._convert(number)
        return self[number]
