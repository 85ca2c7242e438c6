"""Removing, in exact arithmetic, the signed rows that a single column separates."""

import math

import numpy as np

from separability.evidence.vectors import Vector, combine
from separability.points import Indices
from separability.points.integers import IntegerPoints

_MAX_PEELING_ROUNDS = 30


class ExactPeeling:
    """Removes the rows on which a column is nonzero, if all its nonzero entries have one sign.

    A large enough coefficient on that column separates those rows and changes no other row.
    Removing them can leave more columns with one sign, so the step is repeated. `rest` lists the
    rows that remain. A row among `equalities` stands for both z and -z, so its columns have both
    signs.
    """

    def __init__(self, signed: IntegerPoints, equalities: Indices | None = None) -> None:
        self._signed = signed
        self._rounds: list[tuple[Indices, Vector]] = []
        rows, columns, signs = signed.rows, signed.columns, signed.signs
        remains, is_free = np.ones(signed.shape[0], bool), np.ones(signed.shape[1], bool)
        if equalities is not None:
            is_free[signed.take(equalities).columns] = False
        for _ in range(_MAX_PEELING_ROUNDS):
            # This becomes +1 or -1 for a column with entries of that sign only, and 0 otherwise.
            column_signs = np.zeros(signed.shape[1], int)
            column_signs[columns[signs > 0]] += 1
            column_signs[columns[signs < 0]] -= 1
            if not len(chosen := np.flatnonzero(column_signs * is_free)):
                break
            peeled = np.unique(rows[(column_signs * is_free)[columns] != 0])
            self._rounds.append((peeled, {j: int(column_signs[j]) for j in chosen.tolist()}))
            remains[peeled] = False
            kept = remains[rows]
            rows, columns, signs = rows[kept], columns[kept], signs[kept]
        self.rest = np.flatnonzero(remains)

    def extend(self, vector: Vector) -> Vector:
        """Turn a vector that is positive on the rows in `rest` into one that is positive on all
        rows.
        """
        for rows, column_signs in reversed(self._rounds):
            both = IntegerPoints.of_columns([vector, column_signs], self._signed.shape[1], [1, 1])
            products = (self._signed.take(rows) @ both).exact(np.arange(len(rows)))
            scores, gains = products.common()[0].T
            # Add the smallest whole multiple of the columns' signs that makes these rows positive.
            vector = combine([(1, vector), (max((-scores // gains).max() + 1, 1), column_signs)])
        divisor = math.gcd(*vector.values())
        return {j: value // divisor for j, value in vector.items()}
