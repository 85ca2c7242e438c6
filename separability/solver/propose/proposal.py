"""What every engine takes and returns, and how labelled data is prepared for one.

An engine sees only well-scaled signed rows. Each class here that transforms the rows also maps a
direction back.
"""

import math
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from scipy.linalg import lapack, solve_triangular
from scipy.linalg.blas import dsyrk

from separability.points import Floats, Indices, Matrix, Signs
from separability.support.budget import Budget


@dataclass(frozen=True)
class Proposal:
    """An engine's guess at a separator, at an overlap, at both, or at neither."""

    direction: Floats | None = None
    """A vector whose product with every signed row seems positive, if one was found."""
    support: Indices = field(default_factory=lambda: np.empty(0, dtype=np.intp))
    """The rows that have weight."""
    weights: Floats = field(default_factory=lambda: np.empty(0))
    """Positive weights that bring the sum of those rows as near to zero as the engine could."""
    at_vertex: bool = True
    """Whether the support is minimal, as that of a basic solution of a linear program is."""


class Engine(Protocol):
    """A method that proposes an answer to "is there a w with `rows @ w > 0`?"."""

    def __call__(self, rows: Floats, start: Floats | None, budget: Budget, /) -> Proposal:
        """`rows` are finite, with lengths near 1. `start` is an earlier direction, or None."""


def from_multipliers(direction: Floats | None, rows: Floats, multipliers: Floats) -> Proposal:
    """A proposal from a solver's primal and dual solutions. A direction that fails is dropped."""
    if direction is not None and not (rows @ direction).min() > 0:
        direction = None
    support = (multipliers > 0).nonzero()[0]
    return Proposal(direction, support, multipliers[support])


class ScaledRows:
    """Standardised signed rows: `sign * ((x - centre) / spread, 1)`, divided by a common length.

    Columns that are constant, or that have an entry that overflowed, are left out.
    """

    def __init__(self, values: Floats, signs: Signs) -> None:
        count, self._width = values.shape
        centre = values.sum(axis=0) / count
        rows = np.empty((count, self._width + 1))
        np.subtract(values, centre, out=rows[:, :-1])
        rows[:, -1] = 1
        spread = np.sqrt(np.einsum("ij,ij->j", rows, rows) / count)
        # The standard deviation is unreliable where squares overflow or underflow, or where it is
        # as small as the mean's rounding error. Use the largest distance from the first row there.
        extreme = ~(spread[:-1] > 1e-12 * np.abs(centre) + 1e-150) | (spread[:-1] > 1e150)
        if len(extreme := extreme.nonzero()[0]):
            centre[extreme] = values[0, extreme]
            rows[:, extreme] = values[:, extreme] - centre[extreme]
            spread[extreme] = np.abs(rows[:, extreme]).max(axis=0)
        usable = (spread > 1e-300) & (spread < np.inf)
        self._columns = usable[:-1].nonzero()[0]
        self._centre = centre[self._columns]
        self._scale = 1 / (spread[usable] * math.sqrt(len(self._columns) + 1))
        self.rows = rows if usable.all() else rows.compress(usable, axis=1)
        self.rows *= self._scale
        self.rows *= signs[:, None]

    def direction(self, coefficients: Floats | None) -> Floats | None:
        """Convert a plane's normal and offset, in the data's units, to a direction for `rows`."""
        if coefficients is None:
            return None
        normal = coefficients[self._columns]
        direction = np.append(normal, coefficients[-1] + normal @ self._centre) / self._scale
        return direction if np.isfinite(direction).all() else None

    def coefficients(self, direction: Floats) -> Floats:
        """Convert a direction for `rows` to a plane's normal and offset, in the data's units."""
        scaled = direction * self._scale
        coefficients = np.zeros(self._width + 1)
        coefficients[self._columns] = scaled[:-1]
        coefficients[-1] = scaled[-1] - scaled[:-1] @ self._centre
        return coefficients


class RowSpace:
    """Wide rows in an orthonormal basis of their own span.

    The inner products stay the same, and there are no more columns than rows.
    """

    def __init__(self, rows: Matrix) -> None:
        is_dense = isinstance(rows, np.ndarray)
        gram = dsyrk(1.0, rows.T, trans=1, lower=1) if is_dense else (rows @ rows.T).toarray()
        factor, order, rank, _ = lapack.dpstrf(gram, lower=1, tol=1e-14 * gram.diagonal().max())
        self._whole, self._basis = rows, order[:rank] - 1
        self.rows = np.empty((len(gram), rank))
        self.rows[order - 1] = np.tril(factor[:, :rank])

    def lift(self, direction: Floats) -> Floats:
        """Convert a direction in the new basis to one in the original columns."""
        mix = np.zeros(len(self.rows))
        mix[self._basis] = solve_triangular(
            self.rows[self._basis], direction, trans=1, lower=True, check_finite=False
        )
        return mix @ self._whole


def propose_plane(
    engine: Engine, values: Floats, signs: Signs, start: Floats | None, budget: Budget
) -> Proposal:
    """Run an engine on labelled floats.

    `start` and the direction of the result are a plane's normal and offset, in the data's units.
    """
    cone = ScaledRows(values, signs)
    count, size = cone.rows.shape
    if size > 2 * count + 100:
        span = RowSpace(cone.rows)
        proposal = engine(span.rows, None, budget)
        direction = None if proposal.direction is None else span.lift(proposal.direction)
    else:
        proposal = engine(cone.rows, cone.direction(start), budget)
        direction = proposal.direction
    coefficients = None if direction is None else cone.coefficients(direction)
    return Proposal(coefficients, proposal.support, proposal.weights, proposal.at_vertex)


class Peeling:
    """Removes the rows on which a column is nonzero, if all its signed entries have one sign.

    No overlap can put weight on such rows. Pixels, ReLU features and one-hot columns give many of
    them. Left in, they get weights that are almost but not quite zero, which hides the true
    support. Removing rows can leave more columns with one sign, so the step is repeated. `rest`
    lists the rows that remain.
    """

    def __init__(self, values: Matrix, signs: Signs) -> None:
        self._values, self._signs = values, signs
        self._rounds: list[tuple[Indices, Floats]] = []
        remaining = np.ones(len(signs), dtype=bool)
        positives, negatives = self._count(np.arange(len(signs)))
        while (column_signs := np.sign(positives) - np.sign(negatives)).any():
            touched = (values[:, np.flatnonzero(column_signs)] != 0).sum(axis=1) > 0
            rows = np.flatnonzero(touched & remaining)
            self._rounds.append((rows, column_signs.astype(np.float64)))
            remaining[rows] = False
            removed_positives, removed_negatives = self._count(rows)
            positives, negatives = positives - removed_positives, negatives - removed_negatives
        self.rest = np.flatnonzero(remaining)

    def _count(self, rows: Indices) -> tuple[Indices, Indices]:
        """For each column, how many of these signed rows are positive, and how many negative."""
        plus, minus = (self._values[rows[self._signs[rows] == sign]] for sign in (1, -1))
        return (
            (plus > 0).sum(axis=0) + (minus < 0).sum(axis=0),
            (plus < 0).sum(axis=0) + (minus > 0).sum(axis=0),
        )

    def extend(self, coefficients: Floats) -> Floats:
        """Turn a plane that separates the rows in `rest` into one that separates all rows."""
        coefficients = coefficients.copy()
        for rows, column_signs in reversed(self._rounds):
            values, signs = self._values[rows], self._signs[rows]
            scores = signs * (values @ coefficients[:-1] + coefficients[-1])
            gains = signs * (values @ column_signs)
            coefficients[:-1] += column_signs * np.max((1 - 2 * scores) / gains, initial=0.0)
        return coefficients
