"""Signed rows, as the checker builds them.

Row i stands as z_i = y_i (x_i, 1), or as y_i x_i without an intercept.
"""

import math
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from separability.checker.dataset import LabelledRows, row_name
from separability.errors import InvalidCertificate
from separability.evidence.vectors import Vector, combine


class SignedRows:
    """z_i is `numerators[i]` over `denominators[i]`, by the input's row numbers."""

    def __init__(self, data: LabelledRows, intercept: bool) -> None:
        if data.class_count != 2:
            raise InvalidCertificate(f"expected two classes, found {data.class_count}")
        self.dimension = data.columns + intercept
        self.numerators: dict[int, Vector] = {}
        self.denominators: dict[int, int] = {}
        self.signs: dict[int, int] = {}
        for code, row in data.rows():
            sign = self.signs[row.number] = 1 if code else -1
            places = range(data.columns) if row.indices is None else row.indices
            entries = {j: sign * x for j, x in zip(places, row.numerators, strict=True) if x}
            if intercept:
                entries[data.columns] = sign * row.denominator
            self.numerators[row.number], self.denominators[row.number] = entries, row.denominator
        if len(set(self.signs.values())) < 2:
            raise InvalidCertificate("one of the two classes has no rows")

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
        products = combine((value, self._columns[j]) for j, value in vector.items())
        right = {number for number, product in products.items() if product > 0}
        return right, products.keys() - right

    @cached_property
    def _columns(self) -> dict[int, Vector]:
        """So that a product costs only the columns that its vector uses."""
        columns: dict[int, Vector] = defaultdict(dict)
        for number, row in self.numerators.items():
            for j, x in row.items():
                columns[j][number] = x
        return columns

    def weakly_separated(self, vector: Vector) -> set[int]:
        """Confirm that no row is on the wrong side, and give those strictly on their own."""
        right, wrong = self.sides(vector)
        if wrong:
            name = self.row_name(min(wrong))
            raise InvalidCertificate(f"{name} is on the wrong side of a separator")
        return right

    def weighted_sum(self, weights: Vector) -> tuple[Vector, int]:
        """Σ λ_i z_i over a positive denominator, for weights that must be positive."""
        self.require(weights)
        for number, weight in weights.items():
            if weight <= 0:
                raise InvalidCertificate(f"the weight of {self.row_name(number)} is not positive")
        common = math.lcm(*{self.denominators[i] for i in weights})
        terms = (
            (weight * (common // self.denominators[i]), self.numerators[i])
            for i, weight in weights.items()
        )
        return combine(terms), common

    def check_multipliers(self, weights: Vector, columns: set[int] | None = None) -> None:
        """Confirm Σ λ_i z_i = 0 on these columns, so that no vector on them is strict on all."""
        if not weights:
            raise InvalidCertificate("an overlap has no rows")
        for column in self.weighted_sum(weights)[0]:
            if columns is None or column in columns:
                raise InvalidCertificate(
                    f"the weighted rows do not cancel in column {column} (columns count from 0)"
                )
