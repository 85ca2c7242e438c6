"""Signed rows that one column separates, found and extended to a separator exactly."""

import math

import numpy as np

from separability.evidence.vectors import Vector, combine
from separability.points import Indices
from separability.points.integers import IntegerPoints

_MOST_ROUNDS = 30


class ExactPeeling:
    """Where a column has one sign, its rows are separated. They go, round after round.

    `rest` lists the rows that remain. An equality has both signs.
    """

    def __init__(self, signed: IntegerPoints, equalities: Indices | None = None) -> None:
        self._signed = signed
        self._rounds: list[tuple[Indices, Vector]] = []
        rows, columns, signs = signed.rows, signed.columns, signed.signs
        remains, is_free = np.ones(signed.shape[0], bool), np.ones(signed.shape[1], bool)
        if equalities is not None:
            is_free[signed.take(equalities).columns] = False
        for _ in range(_MOST_ROUNDS):
            leaning = np.zeros(signed.shape[1], int)
            leaning[columns[signs > 0]] += 1
            leaning[columns[signs < 0]] -= 1
            if not len(chosen := np.flatnonzero(leaning * is_free)):
                break
            peeled = np.unique(rows[(leaning * is_free)[columns] != 0])
            self._rounds.append((peeled, {j: int(leaning[j]) for j in chosen.tolist()}))
            remains[peeled] = False
            kept = remains[rows]
            rows, columns, signs = rows[kept], columns[kept], signs[kept]
        self.rest = np.flatnonzero(remains)

    def extend(self, vector: Vector) -> Vector:
        """Make a vector that is strict on the rest strict on all rows."""
        for rows, leaning in reversed(self._rounds):
            both = IntegerPoints.of_columns([vector, leaning], self._signed.shape[1], [1, 1])
            products = (self._signed.take(rows) @ both).exact(np.arange(len(rows)))
            scores, gains = products.common()[0].T
            vector = combine([(1, vector), (max((-scores // gains).max() + 1, 1), leaning)])
        divisor = math.gcd(*vector.values())
        return {j: value // divisor for j, value in vector.items()}
