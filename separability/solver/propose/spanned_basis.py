"""Least squares and shortest solutions that keep the digits of columns in unlike units."""

import numpy as np
from scipy.linalg import lapack

from separability.points import Floats


class SpannedBasis:
    """An orthonormal basis for the span of some rows, by Householder's QR.

    `rows` holds them in that basis. The columns are sorted by size, largest first, so that the
    small ones keep their digits too. `RowSpace` is faster, but loses them.
    """

    def __init__(self, rows: Floats) -> None:
        count, self._width = rows.shape
        self._order = np.argsort(-np.einsum("ij,ij->j", rows, rows))
        padded = np.zeros((count, max(self._width, count)))
        padded[:, : self._width] = rows[:, self._order]
        self._factors, self._reflectors, _, _ = lapack.dgeqrf(
            padded.T, lwork=32 * count + 32, overwrite_a=True
        )
        dependent = np.flatnonzero(self._factors.diagonal() == 0)
        self._factors[dependent, dependent] = 1e-60

    @property
    def rows(self) -> Floats:
        return np.triu(self._factors[: self._factors.shape[1]]).T

    def lift(self, direction: Floats) -> Floats:
        """Convert a direction in the new basis to one in the original columns."""
        padded, lifted = np.zeros(len(self._factors)), np.empty(self._width)
        padded[: len(direction)] = direction
        rotated = lapack.dormqr("L", "N", self._factors, self._reflectors, padded, 1)[0]
        lifted[self._order] = rotated[: self._width]
        return lifted

    def shortest_solution(self, targets: Floats) -> tuple[Floats, Floats]:
        """The shortest vector with these products with the rows, and the mix of rows that it is."""
        direction = lapack.dtrtrs(self._factors, targets, trans=1)[0]
        return self.lift(direction), lapack.dtrtrs(self._factors, direction)[0]

    def nearest_mix(self, vector: Floats) -> Floats:
        """The mix of the rows that is nearest to the vector."""
        padded = np.zeros(len(self._factors))
        padded[: self._width] = vector[self._order]
        rotated = lapack.dormqr("L", "T", self._factors, self._reflectors, padded, 1)[0]
        return lapack.dtrtrs(self._factors, rotated)[0][: self._factors.shape[1]]
