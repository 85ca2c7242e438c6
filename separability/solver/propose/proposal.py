"""What every engine takes and gives."""

from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np
from scipy.linalg import lapack, solve_triangular
from scipy.linalg.blas import dsyrk

from separability.points import Floats, Indices, Matrix, Signs
from separability.support.budget import Budget


@dataclass(frozen=True)
class Proposal:
    """A guess at either side of Gordan's alternative, or at both, or at neither.

    `direction` seems to be positive on every row. Positive `weights` on the rows in `support`
    bring their sum as near to zero as the engine could. At a vertex, no row could be spared.
    """

    direction: Floats | None = None
    support: Indices = field(default_factory=lambda: np.empty(0, dtype=np.intp))
    weights: Floats = field(default_factory=lambda: np.empty(0))
    at_vertex: bool = True


class Engine(Protocol):
    def __call__(self, rows: Floats, start: Floats | None, budget: Budget, /) -> Proposal:
        """For (m, D) finite rows of length about 1, from a direction that was good before."""


def from_multipliers(direction: Floats | None, rows: Floats, multipliers: Floats) -> Proposal:
    """The direction if it seems to separate, and the rows with positive multipliers."""
    if direction is not None and not (rows @ direction).min() > 0:
        direction = None
    support = np.flatnonzero(multipliers > 0)
    return Proposal(direction, support, multipliers[support])


class Cone:
    """Rows `sign * ((x - centre) / spread, 1)`, divided by a common length.

    Constant columns, and any with an entry that overflowed, are left out.
    """

    def __init__(self, values: Floats, signs: Signs) -> None:
        count, self._width = values.shape
        centre = values.mean(axis=0)
        rows = np.empty((count, self._width + 1))
        np.subtract(values, centre, out=rows[:, :-1])
        rows[:, -1] = 1
        spread = np.sqrt(np.einsum("ij,ij->j", rows, rows) / count)
        # Squares overflow and underflow long before entries do, and a mean may be inexact.
        odd = np.flatnonzero(
            ~(spread[:-1] > 1e-12 * np.abs(centre) + 1e-150) | (spread[:-1] > 1e150)
        )
        if len(odd):
            centre[odd] = values[0, odd]
            rows[:, odd] = values[:, odd] - centre[odd]
            spread[odd] = np.abs(rows[:, odd]).max(axis=0)
        usable = (spread > 1e-300) & (spread < np.inf)
        self._columns = np.flatnonzero(usable[:-1])
        self._centre = centre[self._columns]
        self._scale = 1 / (spread[usable] * np.sqrt(len(self._columns) + 1))
        self.rows = rows if usable.all() else rows.compress(usable, axis=1)
        self.rows *= self._scale
        self.rows *= signs[:, None]

    def direction(self, coefficients: Floats | None) -> Floats | None:
        """A plane's coefficients as a direction for these rows."""
        if coefficients is None:
            return None
        normal = coefficients[self._columns]
        direction = np.append(normal, coefficients[-1] + normal @ self._centre) / self._scale
        return direction if np.isfinite(direction).all() else None

    def coefficients(self, direction: Floats) -> Floats:
        """A direction as the normal and offset of a plane, in the units of the data."""
        scaled = direction * self._scale
        coefficients = np.zeros(self._width + 1)
        coefficients[self._columns] = scaled[:-1]
        coefficients[-1] = scaled[-1] - scaled[:-1] @ self._centre
        return coefficients


class RowSpace:
    """Rows in an orthonormal basis of their own span: few columns, the same inner products."""

    def __init__(self, rows: Floats) -> None:
        gram = dsyrk(1.0, rows.T, trans=1, lower=1)
        factor, order, rank, _ = lapack.dpstrf(gram, lower=1, tol=1e-14 * gram.diagonal().max())
        self._whole, self._basis = rows, order[:rank] - 1
        self.rows = np.empty((len(rows), rank))
        self.rows[order - 1] = np.tril(factor[:, :rank])

    def lift(self, direction: Floats) -> Floats:
        """The same direction among the original columns."""
        mix = np.zeros(len(self.rows))
        mix[self._basis] = solve_triangular(
            self.rows[self._basis], direction, trans=1, lower=True, check_finite=False
        )
        return mix @ self._whole


def propose_plane(
    engine: Engine, values: Floats, signs: Signs, start: Floats | None, budget: Budget
) -> Proposal:
    """Run an engine on labelled floats. Directions, given and found, are a plane's coefficients."""
    cone = Cone(values, signs)
    count, size = cone.rows.shape
    if size > 2 * count + 100:
        span = RowSpace(cone.rows)
        proposal = engine(span.rows, None, budget)
        direction = None if proposal.direction is None else span.lift(proposal.direction)
    else:
        proposal = engine(cone.rows, cone.direction(start), budget)
        direction = proposal.direction
    coefficients = None if direction is None else cone.coefficients(direction)
    return replace(proposal, direction=coefficients)


class Peeling:
    """Remove such rows, round after round; `rest` lists those that remain."""

    def __init__(self, values: Matrix, signs: Signs) -> None:
        self._values, self._signs = values, signs
        self._rounds: list[tuple[Indices, Floats]] = []
        remaining = np.ones(len(signs), dtype=bool)
        pulls, pushes = self._count(np.arange(len(signs)))
        while (leaning := np.sign(pulls) - np.sign(pushes)).any():
            touched = (values[:, np.flatnonzero(leaning)] != 0).sum(axis=1) > 0
            rows = np.flatnonzero(touched & remaining)
            self._rounds.append((rows, leaning.astype(np.float64)))
            remaining[rows] = False
            fewer_pulls, fewer_pushes = self._count(rows)
            pulls, pushes = pulls - fewer_pulls, pushes - fewer_pushes
        self.rest = np.flatnonzero(remaining)

    def _count(self, rows: Indices) -> tuple[Indices, Indices]:
        """For each column, how many of these rows are positive, and negative, after signing."""
        ours, theirs = (self._values[rows[self._signs[rows] == sign]] for sign in (1, -1))
        return (
            (ours > 0).sum(axis=0) + (theirs < 0).sum(axis=0),
            (ours < 0).sum(axis=0) + (theirs > 0).sum(axis=0),
        )

    def extend(self, coefficients: Floats) -> Floats:
        """Make a plane that separates the rest separate the removed rows too."""
        coefficients = coefficients.copy()
        for rows, leaning in reversed(self._rounds):
            values, signs = self._values[rows], self._signs[rows]
            scores = signs * (values @ coefficients[:-1] + coefficients[-1])
            gains = signs * (values @ leaning)
            coefficients[:-1] += leaning * np.max((1 - 2 * scores) / gains, initial=0.0)
        return coefficients
